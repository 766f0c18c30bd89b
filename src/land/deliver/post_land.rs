//! The `post-land` hook, which a kill must not cost a landing: repeating the command runs it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config::Hook;
use crate::error::Result;
use crate::files;
use crate::git::{Branch, Oid};
use crate::land::report::Verdict;
use crate::store::document;
use crate::store::ledger::Landing;
use crate::workspace::Workspace;
use crate::worktree::environment::Environment;
use crate::worktree::hooks;

/// Written before the target moves, and removed when the hook has ended.
#[derive(Serialize, Deserialize)]
pub(crate) struct OwedHook {
    commit: Oid,
}

impl document::Document for OwedHook {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

fn file(workspace: &Workspace, branch: &Branch) -> PathBuf {
    workspace.store.path("post-land").join(format!("{}.json", branch.key()))
}

pub(crate) fn owe(workspace: &Workspace, landings: &[Landing]) -> Result<()> {
    if workspace.config.hooks.line(Hook::PostLand).is_some() {
        for Landing { branch, commit, .. } in landings {
            document::write_anew(&file(workspace, branch), &OwedHook { commit: *commit })?;
        }
    }
    Ok(())
}

/// Whether an interrupted command may have landed `branch` without running the hook.
pub(crate) fn is_owed(workspace: &Workspace, branch: &Branch) -> bool {
    file(workspace, branch).exists()
}

/// Runs where the target is checked out, or else in the main worktree.
pub(crate) fn run_if_owed(workspace: &Workspace, verdict: &Verdict) -> Result<()> {
    let (repo, file) = (&workspace.repo, file(workspace, &verdict.branch));
    let Some(reached) = verdict.commit.filter(|_| verdict.is_on_target()) else { return Ok(()) };
    let Some(OwedHook { commit }) = document::read(&file)? else { return Ok(()) };
    // The move that it was noted for may never have happened.
    if !repo.contains(reached, commit)? {
        return files::remove(&file);
    }
    let environment = match &verdict.record {
        Some(record) => Environment::of(repo, record),
        None => Environment::of_repository(repo)
            .with("BOOP_NAME", &verdict.name)
            .with("BOOP_BRANCH", verdict.branch.as_str()),
    };
    let environment = environment.with("BOOP_TARGET", verdict.target.as_str()).with("BOOP_COMMIT", commit.to_string());
    let checkout = repo.checkouts_of(&verdict.target)?.into_iter().find(|checkout| checkout.is_attached());
    let directory = checkout.as_ref().map_or(repo.main_or_root(), |checkout| &checkout.path);
    let ran = hooks::run(workspace, Hook::PostLand, directory, &environment);
    workspace.cancel.check()?;
    files::remove(&file).and(ran)
}
