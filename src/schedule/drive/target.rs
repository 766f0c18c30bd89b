//! The branch that a run lands on, given where earlier runs of the same tasks did.

use std::collections::{BTreeMap, BTreeSet};

use crate::branch::{base, merged};
use crate::error::{Context, Result};
use crate::git::{Branch, Oid};
use crate::land::deliver::remote_target;
use crate::land::{self, LandOptions, LandRequest, Selection};
use crate::schedule::options::ScheduleOptions;
use crate::schedule::run_store::RunStore;
use crate::schedule::task::{Attempt, Task};
use crate::store::{TaskId, TaskState};
use crate::text;
use crate::workspace::Workspace;
use crate::worktree::relations;

/// `--into`, or that of an earlier run, for as long as its branch exists and `--base` names no other.
pub(super) fn gathering_branch(
    workspace: &Workspace,
    options: &ScheduleOptions,
    run_store: &RunStore,
) -> Result<Option<Branch>> {
    match run_store.meta()?.into.filter(|_| options.into.is_none() && options.base.branch.is_none()) {
        Some(earlier) if exists(workspace, options, &earlier)? => {
            workspace.reporter.progress(format!("going on with --into {earlier}; --base names another target"));
            Ok(Some(earlier))
        }
        _ => Ok(options.into.clone()),
    }
}

/// Here, or on the remote. A remote-tracking branch alone is no proof, as it stays when a forge deletes its branch.
pub(super) fn exists(workspace: &Workspace, options: &ScheduleOptions, branch: &Branch) -> Result<bool> {
    let is_on_remote = || base::resolve_branch(workspace, branch, options.base.network(true)).is_ok();
    Ok(workspace.repo.tip(branch)?.is_some() || (base::target_tip(workspace, branch)?.is_some() && is_on_remote()))
}

/// A task that a person has landed without `--push` counts as landed, so the remote has to get it too.
pub(super) fn push_tasks_landed_here(
    workspace: &Workspace,
    options: &LandOptions,
    run_store: &RunStore,
    target: &Branch,
) -> Result<()> {
    let repo = &workspace.repo;
    let theirs = repo.read_ref(&remote_target::required_remote(workspace)?.tracking_ref(target))?;
    let Some(ours) = repo.tip(target)? else { return Ok(()) };
    if theirs.map_or(Ok(false), |theirs| repo.contains(theirs, ours))? {
        return Ok(());
    }
    let landed = landed_tips(run_store)?;
    let tips = still_there(workspace, &landed);
    let here = merged::among(workspace, ours, &tips)?;
    let there = theirs.map(|theirs| merged::among(workspace, theirs, &tips)).transpose()?.unwrap_or_default();
    let unpushed = landed.iter().filter(|(tip, _)| here.contains(tip) && !there.contains(tip));
    let unpushed = text::list(unpushed.map(|(_, id)| id));
    if unpushed.is_empty() {
        return Ok(());
    }
    workspace.reporter.progress(format!("pushing {target}, as {unpushed} landed only here"));
    let request = LandRequest::new(Selection::Named(Vec::new()), LandOptions { fix_rounds: 0, ..options.clone() });
    let results = land::land(workspace, &LandRequest { into: Some(target.clone()), ..request }, None)?;
    results.failure.map_or(Ok(()), Err).with_context(|| format!("{unpushed} landed here, but not on the remote"))
}

fn landed_tips(run_store: &RunStore) -> Result<Vec<(Oid, TaskId)>> {
    let landed = run_store.read_all()?.into_iter().filter(|progress| progress.state == TaskState::Landed);
    Ok(landed.filter_map(|progress| Some((progress.attempt?.tip?, progress.id))).collect())
}

/// The tip of a squashed task may have been pruned.
fn still_there(workspace: &Workspace, landed: &[(Oid, TaskId)]) -> Vec<Oid> {
    landed.iter().map(|(tip, _)| *tip).filter(|&tip| workspace.repo.has_commit(tip)).collect()
}

/// A landed task stays landed. A squash by hand can hide its work, so this is no reason to run it again.
pub(super) fn warn_of_work_elsewhere(
    workspace: &Workspace,
    run_store: &RunStore,
    target: &Branch,
    earlier: &Branch,
) -> Result<()> {
    let landed = landed_tips(run_store)?;
    let merged = merged::find(workspace, target, &still_there(workspace, &landed))?;
    let missing = text::list(landed.iter().filter(|(tip, _)| !merged.contains_key(tip)).map(|(_, id)| id));
    if !missing.is_empty() {
        workspace.reporter.warn(format!(
            "{target} seems to lack what landed on {earlier}: {missing}; merge {earlier}, or use `git boop task retry`"
        ));
    }
    Ok(())
}

/// `revert` and `undo` leave a task landed, so those that need it would start without a word.
pub(super) fn warn_of_needs_taken_back(
    workspace: &Workspace,
    run_store: &RunStore,
    target: &Branch,
    tasks: &[Task],
) -> Result<()> {
    let landed = run_store.read_all()?.into_iter().filter(|progress| progress.state == TaskState::Landed);
    let landed: BTreeMap<_, _> = landed.map(|progress| (progress.id, progress.attempt)).collect();
    let open = tasks.iter().filter(|task| !landed.contains_key(&task.id) && !task.is_held_back());
    let needed: BTreeSet<_> = open.flat_map(|task| &task.needs).collect();
    let work_of = |id| {
        let attempt = landed.get(id)?.as_ref()?;
        Some((id, attempt, attempt.tip.filter(|&tip| workspace.repo.has_commit(tip))?))
    };
    let needed = Vec::from_iter(needed.into_iter().filter_map(work_of));
    let merged = merged::find(workspace, target, &Vec::from_iter(needed.iter().map(|(_, _, tip)| *tip)))?;
    for (id, Attempt { branch, start, .. }, tip) in needed {
        let is_reverted = workspace.store.was_reverted(branch)
            && relations::landings_since(workspace, target, *start, |landing| landing.branch == *branch)?.0.is_empty();
        let is_merged = merged.contains_key(&tip) || workspace.store.pull_request_of(branch).is_some();
        if is_reverted || !is_merged {
            let retry = format!("`git boop task retry {}` does it again", text::quote(id));
            workspace
                .reporter
                .warn(format!("{target} seems to lack the work of {id}, which other tasks need; {retry}"));
        }
    }
    Ok(())
}
