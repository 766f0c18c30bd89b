//! A worktree's uncommitted work on the way into the queue: refused, or with `--commit` committed.

use crate::error::{Kind, Result};
use crate::git::Checkout;
use crate::land::candidate::Submission;
use crate::land::next_steps;
use crate::land::report::{LandCode, Verdict};
use crate::land::request::LandRequest;
use crate::store::Lock;
use crate::store::locks::Committing;
use crate::store::{Claim, Record};
use crate::workspace::Workspace;
use crate::worktree::leftovers::{self, Leftovers};
use crate::{text, worker};
use std::collections::BTreeSet;

pub(super) fn refusal(
    workspace: &Workspace,
    request: &LandRequest,
    submission: &Submission,
    checkout: &Checkout,
) -> Result<Option<Box<Verdict>>> {
    let (name, record) = (&submission.name, submission.record.as_ref());
    let again = format!("{} --commit", next_steps::land_again(request, submission));
    let mut leftovers = Leftovers::find(&workspace.repo, checkout, record)?;
    if request.commit {
        // A `git stash pop` leaves them with no operation in progress, and `git add` would take the markers.
        let conflicts = if leftovers.work.is_clean() { Vec::new() } else { checkout.unmerged()? };
        if !conflicts.is_empty() {
            let refusal = submission.refused(
                LandCode::UnresolvedConflicts,
                format!("it has unresolved conflicts: {}", text::list_paths(&conflicts)),
            );
            let there = next_steps::git_in(&checkout.path);
            return Ok(Some(refusal.then("# resolve them, then").then(format!("{there} add -u")).then(again).into()));
        }
        if !request.moves_targets() {
            if !leftovers.work.is_clean() {
                let files = text::count(leftovers.work.uncommitted().count(), "file");
                workspace.reporter.warn(format!("{name}: --commit would first commit {files}"));
            }
            return Ok(None);
        }
        if leftovers.needs_commit()? {
            let _claim = match record.map(|record| claim_if_idle(workspace, record)).transpose()? {
                Some(Err(reason)) => return Ok(Some(submission.refused(LandCode::Busy, reason).then(again).into())),
                claim => claim,
            };
            let message = request
                .message
                .clone()
                .unwrap_or_else(|| leftovers::message(workspace, name, &submission.branch, record));
            leftovers = match leftovers.commit(workspace, &message) {
                Err(error) if Kind::of(&error) == Kind::Refused => {
                    let refusal = submission.refused(LandCode::CommitRejected, format!("{error:#}"));
                    return Ok(Some(
                        refusal
                            .then("# fix what it reports; -m gives another message, and --fix hands it to the agent")
                            .then(again)
                            .into(),
                    ));
                }
                committed => committed?,
            };
        }
    }
    if !leftovers.work.is_clean() {
        let reason = format!("it has uncommitted changes: {}", text::list_paths(leftovers.work.uncommitted()));
        return Ok(Some(submission.refused(LandCode::Uncommitted, reason).then(again).into()));
    }
    leftovers.warn_of_left_out(name).map(|()| None)
}

/// Keeps a `resume` from starting an agent whose half-written files would be committed. The error is why not.
///
/// It does not wait: the holder of the claim may be in a hook that waits for this command.
fn claim_if_idle(workspace: &Workspace, record: &Record) -> Result<Result<Claim, String>> {
    let (repo, store) = (&workspace.repo, &workspace.store);
    let Some(claim) = store.try_claim(record.name())? else {
        return Ok(Err("another boop command is acting on it".to_owned()));
    };
    // A worker may have been started since the record was read.
    let now = worker::observe(repo, store, store.get(record.name())?)?;
    if now.worker.started != record.worker.started {
        return Ok(Err("its worker has just been resumed".to_owned()));
    }
    Ok(Ok(claim))
}

/// Of two commands that commit the same work, the second waits, and finds nothing left.
pub(super) fn lock_all(
    workspace: &Workspace,
    request: &LandRequest,
    submissions: &[Submission],
) -> Result<Vec<Lock<Committing>>> {
    let is_committing = request.commit && request.moves_targets();
    // In order, so that two commands cannot wait for each other.
    let branches: BTreeSet<_> =
        submissions.iter().filter(|_| is_committing).map(|submission| &submission.branch).collect();
    crate::process::allow_open_files(branches.len());
    let waiting = |branch| format!("waiting for another command that commits the work on {branch}");
    branches.into_iter().map(|branch| workspace.store.commit_lock(branch).acquire_saying(&waiting(branch))).collect()
}
