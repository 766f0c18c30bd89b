//! Whether a branch may enter the queue, by the state of its worktree and its history.

use std::collections::HashMap;

use rayon::prelude::*;

use super::seeded;
use crate::branch::base::target_tip;
use crate::error::{Result, bail};
use crate::git::{Checkout, Head};
use crate::land::candidate::{Admitted, Candidate, Submission};
use crate::land::next_steps;
use crate::land::report::{LandCode, Outcome, Verdict};
use crate::land::request::LandRequest;
use crate::store::{Claim, CreationStage, Record, State};
use crate::text::{self, quote};
use crate::worker;
use crate::workspace::Workspace;
use crate::worktree::fix_merges::{DroppedChanges, FixMerges};
use crate::worktree::{managed_files, ownership};

/// Looks at the worktrees side by side. With `--commit`, this is also where their uncommitted work is committed.
pub(crate) fn admit_all(
    workspace: &Workspace,
    request: &LandRequest,
    submissions: Vec<Submission>,
) -> Result<Vec<Admitted>> {
    let in_use: HashMap<_, _> = workspace.repo.branches_in_use()?.into_iter().collect();
    let admit = |submission: Submission| {
        // What could not be read is unknown, and so not fit to land.
        admit(workspace, request, &submission, in_use.get(&submission.branch))
            .unwrap_or_else(|error| Err(Box::new(submission.verdict(Outcome::Refused).due_to(LandCode::Error, &error))))
    };
    let mut admitted: Vec<_> = submissions.into_par_iter().map(admit).collect();
    seeded::refuse(workspace, request, &mut admitted)?;
    Ok(admitted)
}

fn admit(
    workspace: &Workspace,
    request: &LandRequest,
    submission: &Submission,
    in_use: Option<&Checkout>,
) -> Result<Admitted> {
    let (repo, name) = (&workspace.repo, quote(&submission.name));
    if submission.branch == submission.target {
        return Ok(Err(submission.refused(LandCode::IsTarget, "it is the target itself")));
    }
    if let Some(reason) = submission.record.as_ref().and_then(worker::busy_reason) {
        // Nothing tells when the agent of a lost worker ends.
        let is_lost = submission.record.as_ref().is_some_and(|record| record.worker.state == State::Lost);
        return Ok(Err(submission
            .refused(LandCode::Busy, reason)
            .then(format!("git boop {} {name}", if is_lost { "stop" } else { "wait" }))
            .then(next_steps::land_again(request, submission))
            .into()));
    }
    let checkout = match &submission.record {
        // `--commit` would take the files that are not written yet for deleted ones.
        Some(record) if record.stage == CreationStage::Making => bail!(ownership::half_made(record)),
        Some(record) => Some(ownership::verify(repo, &record.worktree)?),
        None => in_use.filter(|checkout| checkout.is_attached()).cloned(),
    };
    if let Some(record) = &submission.record {
        ownership::require_no_step(repo, record)?;
        if request.moves_targets() && workspace.store.record_dir(record.name()).fix().exists() {
            let refusal = submission
                .refused(LandCode::Busy, "a fix of it is under way, or was interrupted and has been edited since");
            return Ok(Err(refusal.then(format!("{} --commit", next_steps::land_again(request, submission))).into()));
        }
    }
    if let Some(checkout) = &checkout
        && let Some(refusal) = admit_checkout(workspace, request, submission, checkout)?
    {
        return Ok(Err(refusal));
    }
    let Some(tip) = repo.tip(&submission.branch)? else {
        return Ok(Err(submission.refused(LandCode::BranchGone, format!("its branch {} is gone", submission.branch))));
    };
    let Some(target) = target_tip(workspace, &submission.target)? else {
        return Ok(Err(submission
            .refused(LandCode::TargetGone, format!("its target {} is gone", submission.target))
            .then(format!("git boop land {name} --into BRANCH"))
            .into()));
    };
    if repo.merge_base(target, tip)?.is_none() {
        return Ok(Err(submission
            .refused(LandCode::UnrelatedHistory, format!("its history is unrelated to {}", submission.target))));
    }
    if let Some((record, checkout)) = submission.record.as_ref().zip(checkout.as_ref())
        && let Some(dropped) =
            FixMerges::of(&workspace.store.record_dir(record.name()))?.dropping_changes(repo, target, tip)?
    {
        return Ok(Err(drops_changes(request, submission, checkout, dropped)));
    }
    Ok(Ok(Candidate { submission: submission.clone(), tip, checkout }))
}

/// Such a merge would take other tasks' landed work off the target, with no conflict and perhaps no failing check.
fn drops_changes(
    request: &LandRequest,
    submission: &Submission,
    checkout: &Checkout,
    DroppedChanges { merge, theirs, files }: DroppedChanges,
) -> Box<Verdict> {
    let (there, target) = (next_steps::git_in(&checkout.path), &submission.target);
    let listed = text::list_paths(&files);
    let words: Vec<_> = files.iter().map(|file| quote(file.display())).collect();
    let refusal = submission
        .refused(
            LandCode::DropsChanges,
            format!(
                "its merge {} drops changes of {target} that nobody on the branch touched: {listed}",
                merge.short()
            ),
        )
        .then(format!("{there} restore --source {} --staged --worktree -- {}", theirs.short(), words.join(" ")))
        .then(format!("{there} commit -m {}", quote(format!("Bring back the changes of {target}"))))
        .then(next_steps::land_again(request, submission));
    Box::new(refusal.with_files(files))
}

fn admit_checkout(
    workspace: &Workspace,
    request: &LandRequest,
    submission: &Submission,
    checkout: &Checkout,
) -> Result<Option<Box<Verdict>>> {
    let repo = &workspace.repo;
    let there = next_steps::git_in(&checkout.path);
    if let Some(operation) = repo.operation_in(checkout)? {
        return Ok(Some(
            submission
                .refused(LandCode::OperationInProgress, format!("a {operation} is in progress in its worktree"))
                .then(format!("{there} status"))
                .into(),
        ));
    }
    let head = repo.head(&checkout.git_dir)?;
    if head != Head::Branch(submission.branch.clone()) {
        return left_branch(workspace, request, submission, checkout, &head).map(Some);
    }
    let mut changes = checkout.changes()?;
    let seeded = managed_files::with_seeded(submission.record.iter().map(|record| &record.worktree));
    let managed = changes.set_aside(&seeded);
    if request.commit && !changes.is_clean() {
        // A `git stash pop` leaves them with no operation in progress, and `git add` would take the markers.
        let conflicts = checkout.unmerged()?;
        if !conflicts.is_empty() {
            let files = text::list_paths(&conflicts);
            let refusal =
                submission.refused(LandCode::UnresolvedConflicts, format!("it has unresolved conflicts: {files}"));
            let again = format!("{} --commit", next_steps::land_again(request, submission));
            return Ok(Some(refusal.then("# resolve them, then").then(format!("{there} add -u")).then(again).into()));
        }
        if !request.moves_targets() {
            workspace.reporter.warn(format!(
                "{}: --commit would first commit {}",
                submission.name,
                text::count(changes.uncommitted().count(), "file")
            ));
            return Ok(None);
        }
        let _claim = match &submission.record {
            Some(record) => match claim_if_idle(workspace, record)? {
                Ok(claim) => Some(claim),
                Err(reason) => {
                    let again = format!("{} --commit", next_steps::land_again(request, submission));
                    return Ok(Some(submission.refused(LandCode::Busy, reason).then(again).into()));
                }
            },
            None => None,
        };
        repo.commit_all(checkout, &format!("Commit the uncommitted work of {}", submission.name), &managed)?;
        changes = checkout.changes()?;
        changes.set_aside(&seeded);
    }
    Ok((!changes.is_clean()).then(|| {
        let refusal = submission.refused(
            LandCode::Uncommitted,
            format!("it has uncommitted changes: {}", text::list_paths(changes.uncommitted())),
        );
        refusal.then(format!("{} --commit", next_steps::land_again(request, submission))).into()
    }))
}

/// The branch is stale, and must not land as if it were the work.
fn left_branch(
    workspace: &Workspace,
    request: &LandRequest,
    submission: &Submission,
    checkout: &Checkout,
    head: &Head,
) -> Result<Box<Verdict>> {
    let (repo, branch) = (&workspace.repo, &submission.branch);
    let (at, tip) = (repo.head_commit(checkout)?, repo.tip(branch)?);
    let stray = at.zip(tip).map(|(at, tip)| repo.commits_between(tip, at)).transpose()?.unwrap_or_default();
    let described = stray
        .iter()
        .map(|&id| Ok(format!("{} {}", id.short(), repo.commit(id)?.subject())))
        .collect::<Result<Vec<_>>>()?;
    let place = if let Head::Branch(other) = head { format!("on {other}") } else { "detached".to_owned() };
    let commits = if stray.is_empty() {
        String::new()
    } else {
        format!(", with commits that the branch lacks: {}", text::list(described))
    };
    let there = next_steps::git_in(&checkout.path);
    let mut refusal = submission
        .refused(LandCode::LeftBranch, format!("its HEAD has left {branch} and is {place}{commits}"))
        .then(format!("{there} switch {}{}", if tip.is_some() { "" } else { "--create " }, quote(branch)));
    refusal.next_steps.extend(stray.last().map(|at| format!("{there} merge --no-edit {}", at.short())));
    Ok(refusal.then(next_steps::land_again(request, submission)).into())
}

/// Keeps a `resume` from starting an agent whose half-written files would be committed. The error is why not.
///
/// It does not wait: the holder of the claim may be in a hook that waits for the queue.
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
