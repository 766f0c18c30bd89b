//! `worktree add`, `list`, `path`, `exec` and `warm`. Its `remove` is a [`super::cleanup`].

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use super::worktree_report::Worktrees;
use crate::branch::base::BaseOptions;
use crate::branch::resolve;
use crate::call::Call;
use crate::config::TrustScope;
use crate::error::{Context, Error, Kind, Result};
use crate::git::Head;
use crate::recycle::warm;
use crate::store::{Name, Record};
use crate::text::ShownPath;
use crate::workspace::Workspace;
use crate::worktree::add::{self, AddRequest};
use crate::worktree::environment::Environment;
use crate::worktree::visitors::{self, Visit};
use crate::worktree::{ownership, spare};
use crate::{files, process, text, worker};

pub(crate) fn add(call: &Call, request: &AddRequest) -> Result<Worktrees> {
    Ok(Worktrees::from_iter([add::add(&open(call)?, request)?]))
}

pub(crate) fn list(call: &Call) -> Result<Worktrees> {
    let workspace = open(call)?;
    let records = worker::observe_all(&workspace, &[])?;
    for record in &records {
        if let Err(broken) = ownership::verify(&workspace.repo, &record.worktree) {
            call.reporter.warn(broken.to_string());
        }
    }
    Ok(Worktrees::from_iter(records))
}

/// Where a worktree is. The main one is not among `worktrees`.
#[derive(Serialize, JsonSchema)]
pub(crate) struct PathReport {
    #[serde(flatten)]
    found: Worktrees,
    pub(crate) path: ShownPath,
}

pub(crate) fn path(call: &Call, word: &str) -> Result<PathReport> {
    let workspace = open(call)?;
    let is_main = |main: &&Path| {
        let is_branch =
            matches!(workspace.repo.main_head(), Ok(Head::Branch(branch)) if resolve::names_branch(word, &branch));
        is_branch
            || files::resolve(&call.directory.join(word)) == **main
            || (word == "." && call.directory.starts_with(main))
    };
    if resolve::find_worktree(&workspace, word)?.is_none()
        && let Some(main) = workspace.repo.main_checkout().filter(is_main)
    {
        return Ok(PathReport { found: Worktrees::default(), path: ShownPath(main.to_owned()) });
    }
    let record = resolve::worktree(&workspace, word)?;
    // After a `cd` into a broken one, git commands would act on the main checkout.
    let path = ShownPath(ownership::verify(&workspace.repo, &record.worktree)?.path);
    Ok(PathReport { found: Worktrees::from_iter([record]), path })
}

/// What `worktree exec` is asked to do.
pub(crate) struct ExecRequest {
    /// With none, every worktree, one after another.
    pub(crate) name: Option<String>,
    pub(crate) program: OsString,
    pub(crate) arguments: Vec<OsString>,
    /// The command's standard output goes to standard error, as the front end needs the former.
    pub(crate) spares_stdout: bool,
}

/// How the command ended in each worktree.
#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct ExecReport {
    results: Vec<ExecResult>,
    #[serde(skip)]
    pub(crate) failures: Vec<Error>,
}

#[derive(Serialize, JsonSchema)]
struct ExecResult {
    name: Name,
    /// Null if the command could not be run there.
    exit_code: Option<i32>,
}

pub(crate) fn exec(call: &Call, request: &ExecRequest) -> Result<ExecReport> {
    let (workspace, records) = open_for_exec(call, request)?;
    let (mut report, mut failed) = (ExecReport::default(), Vec::new());
    for record in &records {
        let name = record.name().clone();
        call.reporter.progress(format!("in {name}:"));
        let ran = command_in(&workspace, record, request)
            .and_then(|(mut command, _visit)| process::run(&mut command, &call.cancel));
        let exit_code = ran.as_ref().ok().copied().map(process::exit_code);
        report.failures.extend(ran.err());
        if let Some(code) = exit_code.filter(|&code| code != 0) {
            failed.push(format!("{name} (exit code {code})"));
        }
        report.results.push(ExecResult { name, exit_code });
    }
    if !failed.is_empty() {
        report.failures.push(Kind::Failed.because(format!("the command failed in {}", text::list(failed))).into());
    }
    Ok(report)
}

/// The command for the request's one worktree, for a front end that hands its whole process over to it.
pub(crate) fn exec_command(call: &Call, request: &ExecRequest) -> Result<(Command, Option<Visit>)> {
    let (workspace, records) = open_for_exec(call, request)?;
    command_in(&workspace, records.first().context("there is no worktree")?, request)
}

fn open_for_exec(call: &Call, request: &ExecRequest) -> Result<(Workspace, Vec<Record>)> {
    let workspace = open(call)?;
    workspace.config.require_trust(TrustScope::Worktree)?;
    let records = workspace.store.select(&resolve::names(&workspace, request.name.as_slice())?)?;
    Ok((workspace, records))
}

fn command_in(workspace: &Workspace, record: &Record, request: &ExecRequest) -> Result<(Command, Option<Visit>)> {
    let mut command = process::command(&request.program, &ownership::verify_on_branch(&workspace.repo, record)?.path);
    Environment::of(&workspace.repo, record).apply(&mut command).args(&request.arguments);
    if request.spares_stdout {
        command.stdout(io::stderr());
    }
    // On a full disk, the command may be what frees it.
    Ok((command, workspace.reporter.warn_on_error(visitors::begin(&workspace.store, record))))
}

/// What `worktree warm` is asked to do.
pub(crate) struct WarmRequest {
    /// How many spares there should be.
    pub(crate) count: usize,
    pub(crate) base: BaseOptions,
    pub(crate) dry_run: bool,
}

/// How many spares were made, and how many are ready now.
#[derive(Serialize, JsonSchema)]
pub(crate) struct WarmReport {
    pub(crate) made: usize,
    pub(crate) spares: usize,
}

pub(crate) fn warm(call: &Call, request: &WarmRequest) -> Result<WarmReport> {
    let workspace = open(call)?;
    let made = warm::warm(&workspace, request.count, &request.base, request.dry_run)?;
    Ok(WarmReport { made, spares: spare::count(&workspace.store)? })
}
