//! `switch`, and what `shell-init` answers.

use std::path::PathBuf;
use std::process::Command;

use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use super::worktree::{self, PathReport};
use super::worktree_report::Worktrees;
use crate::branch::base::BaseOptions;
use crate::branch::resolve;
use crate::call::Call;
use crate::config::TrustScope;
use crate::error::{Kind, Result, bail};
use crate::process;
use crate::store::{Number, Record};
use crate::text::{ShownPath, quote};
use crate::workspace::Workspace;
use crate::worktree::add::{self, AddRequest};
use crate::worktree::environment::Environment;
use crate::worktree::pull_request::{self, Confirm};
use crate::worktree::visitors::{self, Visit};
use crate::worktree::{adopt, last_visit};

/// Where `switch` is to go.
pub(crate) struct SwitchRequest {
    /// A worktree, `pr:N`, or `-` for the one that the last `switch` left.
    pub(crate) name: String,
    /// Make it from this base, if it does not exist.
    pub(crate) create: Option<BaseOptions>,
    pub(crate) dry_run: bool,
}

pub(crate) fn switch(call: &Call, request: &SwitchRequest, confirm: Confirm) -> Result<PathReport> {
    let workspace = open(call)?;
    let word = match request.name.as_str() {
        "-" => previous(&workspace)?.to_string_lossy().into_owned(),
        word => word.to_owned(),
    };
    let report = match (worktree::find_place(&workspace, &word)?, &request.create) {
        (Some(report), _) => report,
        (None, base) if let Some(number) = word.strip_prefix("pr:") => {
            let number: Number = number.parse().map_err(|why: String| Kind::InvalidInput.because(why))?;
            let (base, named) = (base.clone().unwrap_or_default(), AddRequest::from_word(&format!("pr-{number}"))?);
            let wanted = AddRequest { base, dry_run: request.dry_run, ..named };
            place_of(pull_request::check_out(&workspace, number, &wanted, confirm)?)
        }
        (None, Some(base)) => {
            let mut wanted =
                AddRequest { base: base.clone(), dry_run: request.dry_run, ..AddRequest::from_word(&word)? };
            wanted.branch = wanted.branch.or(local_branch(&workspace, &word));
            place_of(add::add(&workspace, &wanted)?)
        }
        (None, None) => {
            let error = resolve::worktree(&workspace, &word).err();
            let hint =
                error.as_ref().and_then(crate::error::hint_of).map(|hint| format!("{hint}; ")).unwrap_or_default();
            let message = format!("there is no worktree called {}", quote(&word));
            bail!(
                Kind::NotFound.because(message).hint(format!("{hint}`git boop switch -c {}` makes it", quote(&word)))
            );
        }
    };
    let here = workspace.repo.checkouts()?.into_iter().find(|it| it.git_dir == workspace.repo.current_git_dir());
    if let Some(here) = here.filter(|here| here.path != report.path.0 && !request.dry_run) {
        call.reporter.warn_on_error(last_visit::note(&workspace.store, here.path));
    }
    Ok(report)
}

fn place_of(record: Record) -> PathReport {
    PathReport { path: ShownPath(record.worktree.path.clone()), found: Worktrees::from_iter([record]) }
}

fn local_branch(workspace: &Workspace, word: &str) -> Option<crate::git::Branch> {
    word.parse().ok().filter(|branch| workspace.repo.tip(branch).is_ok_and(|tip| tip.is_some()))
}

fn previous(workspace: &Workspace) -> Result<PathBuf> {
    match last_visit::read(&workspace.store)? {
        Some(path) if path.is_dir() => Ok(path),
        Some(path) => bail!(Kind::NotFound.because(format!("the previous worktree, {}, is gone", path.display()))),
        None => bail!(Kind::NotFound.because("there has been no switch yet, so there is no previous worktree")),
    }
}

/// The user's shell line as a command at `place`, with the worktree's ports and variables.
pub(crate) fn command_at(call: &Call, place: &PathReport, line: &str) -> Result<(Command, Option<Visit>)> {
    let (workspace, mut command) = (open(call)?, process::shell(line, &place.path.0));
    let Some(worktree) = place.found.worktrees.first() else { return Ok((command, None)) };
    workspace.config.require_trust(TrustScope::Worktree)?;
    let record = workspace.store.get(&worktree.name)?;
    Environment::of(&workspace.repo, &record).apply(&mut command);
    Ok((command, workspace.reporter.warn_on_error(visitors::begin(&workspace.store, &record))))
}

/// The main worktree, and those that boop did not make.
pub(crate) fn other_places(call: &Call) -> Result<Vec<adopt::OtherWorktree>> {
    let workspace = open(call)?;
    let main = workspace.repo.main_worktree().map(|main| adopt::describe(&workspace.repo, main));
    Ok(main.into_iter().chain(adopt::others(&workspace)?).collect())
}

/// The definition of the function `boop`.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ShellFunction {
    pub(crate) script: String,
}
