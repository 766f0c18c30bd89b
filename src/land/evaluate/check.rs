//! The check's verdicts on commits, each found at most once in a command.

use std::collections::HashMap;
use std::path::PathBuf;

use super::check_run::CheckRun;
use crate::config::Hook;
use crate::error::Result;
use crate::files::{self, Access};
use crate::git::{Branch, Oid};
use crate::land::check_run;
use crate::land::report::FailedCheck;
use crate::store::Name;
use crate::text;
use crate::workspace::Workspace;
use crate::worktree::check_worktree::Reuse;
use crate::worktree::info_exclude;

/// The format version of the file names in `passed/`.
const PASS_VERSION: u64 = 1;

/// Runs the check, if there is one.
pub(crate) struct Checker<'a> {
    workspace: &'a Workspace,
    line: Option<&'a str>,
    worktree: Name,
    /// Whether a pass of the same tree in an earlier command counts.
    trusts_earlier_passes: bool,
    results: HashMap<Oid, Option<FailedCheck>>,
    pub(crate) runs: usize,
}

/// What the check says of a target by itself.
pub(crate) enum TargetHealth {
    Passes,
    /// It passes now that the worktree for checks is new, so earlier failures there mean nothing.
    PassesAfresh,
    Fails(FailedCheck),
}

impl<'a> Checker<'a> {
    pub(crate) fn new(workspace: &'a Workspace, line: Option<&'a str>) -> Checker<'a> {
        // In the hook of a `land --push`, the check has only just run.
        let trusts_earlier_passes = workspace.store.queue_lock().is_held_by_caller();
        let worktree = check_run::worktree_name(workspace, "check");
        Checker { workspace, line, worktree, trusts_earlier_passes, results: HashMap::new(), runs: 0 }
    }

    pub(crate) fn trusting_earlier_passes(mut self) -> Checker<'a> {
        self.trusts_earlier_passes = true;
        self
    }

    pub(crate) fn is_active(&self) -> bool {
        self.line.is_some()
    }

    /// How `commit` fails the check, if it does. `label` says what is being checked.
    pub(crate) fn failure(&mut self, commit: Oid, target: &Branch, label: &str) -> Result<Option<FailedCheck>> {
        match self.results.get(&commit) {
            Some(known) => Ok(known.clone()),
            None if self.trusts_earlier_passes && self.marker("v", commit)?.exists() => Ok(None),
            None => self.run(commit, target, label, Reuse::IgnoredFiles),
        }
    }

    /// A target is not called broken before it has failed in a worktree that no other check has used.
    pub(crate) fn health_of(&mut self, commit: Oid, target: &Branch) -> Result<TargetHealth> {
        let Some(failure) = self.failure(commit, target, &format!("{target} by itself"))? else {
            return Ok(TargetHealth::Passes);
        };
        // Starting anew costs every cache, so it is done once for each tree.
        let failed_afresh = self.marker("failed-v", commit)?;
        if failed_afresh.exists() {
            return Ok(TargetHealth::Fails(failure));
        }
        let Some(failure) =
            self.run(commit, target, &format!("{target} by itself, in a new worktree"), Reuse::Nothing)?
        else {
            self.results.retain(|_, failure| failure.is_none());
            return Ok(TargetHealth::PassesAfresh);
        };
        files::replace(&failed_afresh, b"", Access::Private)?;
        Ok(TargetHealth::Fails(failure))
    }

    /// What the user's checkout has that the worktree for checks lacks.
    pub(crate) fn differences(&self) -> Vec<String> {
        self.workspace
            .reporter
            .warn_on_error(check_run::differences(self.workspace, &self.worktree))
            .unwrap_or_default()
    }

    /// The file that remembers a result for this tree, this check and this `setup`.
    fn marker(&self, prefix: &str, commit: Oid) -> Result<PathBuf> {
        let (setup, line) =
            (self.workspace.config.hooks.line(Hook::Setup).unwrap_or_default(), self.line.unwrap_or_default());
        let key = text::digest(format!("{}\0{setup}\0{line}", self.workspace.repo.commit(commit)?.tree));
        Ok(self.workspace.store.path("passed").join(format!("{prefix}{PASS_VERSION}-{key}")))
    }

    fn run(&mut self, commit: Oid, target: &Branch, label: &str, reuse: Reuse) -> Result<Option<FailedCheck>> {
        let Some(line) = self.line else { return Ok(None) };
        self.workspace.reporter.progress(format!("checking {label}: {line}"));
        let failure =
            CheckRun { workspace: self.workspace, name: &self.worktree, line, commit, target, reuse }.run()?;
        self.runs += 1;
        if failure.is_none() {
            files::replace(&self.marker("v", commit)?, b"", Access::Private)?;
            files::remove(&self.marker("failed-v", commit)?)?;
        } else {
            files::remove(&self.marker("v", commit)?)?;
        }
        self.results.insert(commit, failure.clone());
        Ok(failure)
    }
}

impl Drop for Checker<'_> {
    fn drop(&mut self) {
        if self.runs > 0 {
            self.workspace.reporter.warn_on_error(info_exclude::prune(self.workspace));
        }
    }
}
