//! `worktree add`, `list`, `path`, `adopt` and `warm`. Its `remove` is a [`super::cleanup`].

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use super::worktree_report::Worktrees;
use crate::branch::base::{self, BaseOptions};
use crate::branch::resolve;
use crate::call::Call;
use crate::config::TrustScope;
use crate::error::{Error, Kind, Result};
use crate::recycle::warm;
use crate::store::{Name, Number, Record, TaskId};
use crate::text::ShownPath;
use crate::workspace::Workspace;
use crate::worktree::add::{self, AddRequest};
use crate::worktree::adopt::{self, OtherWorktree};
use crate::worktree::pull_request::{self, Confirm};
use crate::worktree::seed::Seeds;
use crate::worktree::{ownership, spare};
use crate::{files, text, worker};

pub(crate) fn add(call: &Call, request: &AddRequest) -> Result<Worktrees> {
    Ok(Worktrees::from_iter([add::add(&open(call)?, request)?]))
}

/// An agent allows names that boop does not, and cannot be asked for another. It removes its worktree by force
/// when it ends, so it never gets a worker's.
pub(crate) fn name_for_agent(call: &Call, word: String) -> Result<String> {
    let is_usable = match AddRequest::from_word(&word) {
        Ok(request) => open(call)?.store.find(&request.name)?.is_none_or(|record| record.task.is_none()),
        Err(_) => false,
    };
    Ok(if is_usable { word } else { format!("{}-{}", TaskId(word.clone()).slug(), &text::digest(word)[..6]) })
}

/// `worktree add --pr`. `confirm` is asked before anything may run on a fork's code.
pub(crate) fn add_pull_request(
    call: &Call,
    number: Number,
    request: &AddRequest,
    confirm: Confirm,
) -> Result<Worktrees> {
    Ok(Worktrees::from_iter([pull_request::check_out(&open(call)?, number, request, confirm)?]))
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
    pub(crate) found: Worktrees,
    pub(crate) path: ShownPath,
}

pub(crate) fn path(call: &Call, word: &str) -> Result<PathReport> {
    let workspace = open(call)?;
    find_place(&workspace, word)?.map_or_else(|| place_of(&workspace, resolve::worktree(&workspace, word)?), Ok)
}

/// One of boop's worktrees, or else the main one or another tool's, by its branch or its path.
pub(super) fn find_place(workspace: &Workspace, word: &str) -> Result<Option<PathReport>> {
    if let Some(record) = resolve::find_worktree(workspace, word)? {
        return place_of(workspace, record).map(Some);
    }
    let main = workspace.repo.main_worktree().map(|main| adopt::describe(&workspace.repo, main));
    let mut places = adopt::others(workspace)?.into_iter().chain(main);
    let found = places.find(|place| is_named(workspace, word, place));
    Ok(found.map(|place| PathReport { found: Worktrees::default(), path: place.path }))
}

fn is_named(workspace: &Workspace, word: &str, OtherWorktree { path, branch }: &OtherWorktree) -> bool {
    branch.as_ref().is_some_and(|branch| resolve::names_branch(word, branch))
        || (!word.is_empty() && files::resolve(&workspace.directory.join(word)) == path.0)
        || (word == "." && workspace.directory.starts_with(path))
}

fn place_of(workspace: &Workspace, record: Record) -> Result<PathReport> {
    // After a `cd` into a broken one, git commands would act on the main checkout.
    let path = ShownPath(ownership::verify(&workspace.repo, &record.worktree)?.path);
    Ok(PathReport { found: Worktrees::from_iter([record]), path })
}

/// What `worktree adopt` is asked to do.
pub(crate) struct AdoptRequest {
    /// Paths or branches. With none, every worktree that boop did not make.
    pub(crate) words: Vec<String>,
    pub(crate) base: BaseOptions,
    pub(crate) dry_run: bool,
}

/// Gives the worktrees that are boop's now, and an error for each that is not.
pub(crate) fn adopt(call: &Call, request: &AdoptRequest) -> Result<(Worktrees, Vec<Error>)> {
    let workspace = open(call)?;
    workspace.config.require_trust(TrustScope::Worktree)?;
    let (others, mut records, mut failures) = (adopt::others(&workspace)?, Vec::new(), Vec::new());
    for word in request.words.iter().filter(|word| !others.iter().any(|other| is_named(&workspace, word, other))) {
        let message = format!("{} is no linked worktree of this repository", text::quote(word));
        let unknown = Kind::NotFound.because(message).hint("`git boop status --all` lists them");
        records.push(resolve::find_worktree(&workspace, word)?.ok_or(unknown)?);
    }
    let (target, seeds) = (base::target_for(&workspace, &request.base)?, Seeds::find(&workspace)?);
    let is_wanted = |other: &&OtherWorktree| {
        request.words.is_empty() || request.words.iter().any(|word| is_named(&workspace, word, other))
    };
    for other in others.iter().filter(is_wanted) {
        match adopt::adopt(&workspace, other, &target, &seeds, request.dry_run) {
            Ok(record) => records.push(record),
            Err(error) => failures.push(error.context(format!("{} was not adopted", other.path))),
        }
    }
    if request.dry_run {
        call.reporter.progress("this was a dry run: nothing was adopted");
    } else if records.is_empty() && failures.is_empty() {
        call.reporter.progress("there is no other worktree");
    }
    Ok((Worktrees::from_iter(records), failures))
}

/// The worktree at `path`, adopted first if an agent made it by itself. `None` if nothing is there.
pub(crate) fn take_over(call: &Call, path: &Path, dry_run: bool) -> Result<Option<Name>> {
    let path = files::resolve(path);
    let own = open(call)?.store.records()?.into_iter().find(|record| record.worktree.path == path);
    if own.is_some() || !files::exists(&path) {
        return Ok(own.map(|record| record.worktree.name));
    }
    let base = BaseOptions { branch: None, offline: true };
    let (adopted, mut failures) =
        adopt(call, &AdoptRequest { words: vec![path.display().to_string()], base, dry_run })?;
    // A directory within a worktree stands for that worktree elsewhere, but is no reason to remove it.
    let found = adopted.worktrees.into_iter().find(|worktree| worktree.path.0 == path);
    let unknown = || Kind::NotFound.because(format!("{} is not the top of a worktree", path.display())).into();
    Ok(Some(found.ok_or_else(|| failures.pop().unwrap_or_else(unknown))?.name).filter(|_| !dry_run))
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
