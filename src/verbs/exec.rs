//! `worktree exec`.

use std::ffi::OsString;
use std::io::{self, BufReader};
use std::num::NonZeroUsize;
use std::process::{Command, ExitStatus};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use crate::branch::resolve;
use crate::call::Call;
use crate::config::TrustScope;
use crate::error::{Context, Error, Kind, Result};
use crate::store::{Name, Record};
use crate::worker::output;
use crate::workspace::Workspace;
use crate::worktree::environment::Environment;
use crate::worktree::ownership;
use crate::worktree::visitors::{self, Visit};
use crate::{process, text};

/// What `worktree exec` is asked to do.
pub(crate) struct ExecRequest {
    /// With none, every worktree.
    pub(crate) name: Option<String>,
    pub(crate) program: OsString,
    pub(crate) arguments: Vec<OsString>,
    /// The command's standard output goes to standard error, as the front end needs the former.
    pub(crate) spares_stdout: bool,
    /// So many at a time, with each line of their output given to the front end.
    pub(crate) jobs: Option<NonZeroUsize>,
}

/// Where a command has written a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stream {
    Out,
    Error,
}

/// Takes a worktree's name, and a line with its line break.
type ShowLine<'a> = &'a (dyn Fn(&Name, Stream, &[u8]) + Sync);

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

pub(crate) fn exec(call: &Call, request: &ExecRequest, show: ShowLine) -> Result<ExecReport> {
    let (workspace, records) = open_for_exec(call, request)?;
    let run = |record: &Record| {
        let (mut command, _visit) = command_in(&workspace, record, request)?;
        if request.jobs.is_some() {
            return run_by_lines(call, command, |stream, line| show(record.name(), stream, line));
        }
        call.reporter.progress(format!("in {}:", record.name()));
        process::run(&mut command, &call.cancel)
    };
    let endings: Vec<_> = match request.jobs {
        Some(jobs) => {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.get().min(records.len().max(1))).build()?;
            pool.install(|| records.par_iter().with_max_len(1).map(run).collect())
        }
        None => records.iter().map(run).collect(),
    };
    let (mut report, mut failed) = (ExecReport::default(), Vec::new());
    for (record, ran) in records.iter().zip(endings) {
        let (name, exit_code) = (record.name().clone(), ran.as_ref().ok().copied().map(process::exit_code));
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

/// Like a shell's pipe, it also waits for whatever the command has left running with its output.
fn run_by_lines(call: &Call, mut command: Command, show: impl Fn(Stream, &[u8]) + Sync) -> Result<ExitStatus> {
    let ((out, out_end), (errors, errors_end)) = (io::pipe()?, io::pipe()?);
    command.stdout(out_end).stderr(errors_end);
    let pass_on = |stream, pipe| {
        let (mut reader, mut line) = (BufReader::new(pipe), Vec::new());
        while output::read_line(&mut reader, &mut line).is_ok() && !line.is_empty() {
            line.extend((!line.ends_with(b"\n")).then_some(b'\n'));
            show(stream, &std::mem::take(&mut line));
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| pass_on(Stream::Out, out));
        scope.spawn(|| pass_on(Stream::Error, errors));
        let ran = process::run(&mut command, &call.cancel);
        // It holds the pipes open.
        drop(command);
        ran
    })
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
