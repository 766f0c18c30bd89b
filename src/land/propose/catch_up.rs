//! Bringing a worktree up to what has happened on the remote, before its branch is pushed.

use super::publish::Destination;
use crate::branch::merged;
use crate::error::{Context, Result, bail};
use crate::git::{MergeResult, Merger, Oid};
use crate::land::candidate::Candidate;
use crate::land::evaluate::resolver::Resolver;
use crate::land::evaluate::temporary_merge::{Combined, TemporaryMerger};
use crate::land::next_steps;
use crate::land::report::{LandCode, Verdict};
use crate::land::request::LandRequest;
use crate::store::{Proposal, Record};
use crate::text::quote;
use crate::workspace::Workspace;
use crate::worktree::moving::{self, Move};
use crate::{text, worker};

/// What became of the commits that others have pushed to a branch.
pub(super) enum Theirs {
    /// The branch has them all, if there are any.
    Had,
    TakenIn,
    /// They are on top of all of its work, and it may not be moved.
    LeftThere,
    Refusal(Box<Verdict>),
}

pub(super) fn with_others(
    workspace: &Workspace,
    request: &LandRequest,
    candidate: &Candidate,
    proposal: &Proposal,
    destination: &Destination,
) -> Result<Theirs> {
    let (repo, submission, tip) = (&workspace.repo, &candidate.submission, candidate.tip());
    let (Destination { remote, branch, .. }, Some(foreign)) = (destination, destination.foreign) else {
        return Ok(Theirs::Had);
    };
    if repo.contains(tip, foreign)? {
        return Ok(Theirs::Had);
    }
    // Without a pull request, a branch of the same name is a stranger's, even where it has this work.
    if proposal.pull_request.is_none() || destination.tip != Some(foreign) || !repo.contains(foreign, tip)? {
        let reason = format!("{remote}/{branch} has commits that boop did not push, and that the branch lacks");
        let pull = format!("pull --no-rebase --no-edit {} {}", quote(remote), quote(branch));
        let next_steps = next_steps::on_branch(workspace, &submission.branch, candidate.checkout.as_ref(), |git| {
            vec![format!("{git} {pull}")]
        });
        let refusal = Verdict { next_steps, tip: Some(tip), ..*submission.refused(LandCode::ForeignCommits, reason) };
        return Ok(Theirs::Refusal(refusal.then(next_steps::land_again(request, submission)).into()));
    }
    // A branch with no worktree may be a target, which moves only through the queue.
    let Some(record) = submission.record.as_ref().filter(|_| request.moves_targets()) else {
        return Ok(Theirs::LeftThere);
    };
    move_to(workspace, record, (tip, foreign), format!("merge {remote}/{branch}: Fast-forward"))?;
    workspace.reporter.progress(format!("{}: took in what others have pushed to {remote}/{branch}", submission.name));
    Ok(Theirs::TakenIn)
}

/// Merges `base` into the branch if the forge could not, or would show work again that it has squashed.
///
/// Whether it has. A conflict that boop cannot settle either is left to the queue.
pub(super) fn with_base(
    workspace: &Workspace,
    request: &LandRequest,
    candidate: &Candidate,
    base: Oid,
) -> Result<bool> {
    let (repo, tip, target) = (&workspace.repo, candidate.tip(), &candidate.submission.target);
    let Some(record) = &candidate.submission.record else { return Ok(false) };
    let mut has_squashed_work = false;
    for commit in repo.commits_between(base, tip)? {
        has_squashed_work |= merged::landing_in(workspace, base, commit)?.is_some();
    }
    if repo.contains(tip, base)?
        || !(has_squashed_work || matches!(Merger::new(repo).merge(base, tip)?, MergeResult::Conflict(_)))
    {
        return Ok(false);
    }
    let message = format!("Merge branch '{target}' into {}\n", record.branch);
    let Combined::Commit(head, _) = TemporaryMerger::new(workspace, request, target)?.catch_up(tip, base, &message)?
    else {
        return Ok(false);
    };
    move_to(workspace, record, (tip, head), format!("merge {target}: Merge made by boop land"))?;
    workspace
        .reporter
        .progress(format!("{}: merged {target} into it, for the forge to merge it cleanly", record.name()));
    Ok(true)
}

/// Moves the worktree's branch from one commit to a later one.
fn move_to(workspace: &Workspace, record: &Record, (tip, head): (Oid, Oid), reason: String) -> Result<()> {
    let (repo, store) = (&workspace.repo, &workspace.store);
    let _claim = store.try_claim(record.name())?.context("another boop command is acting on it")?;
    let record = &worker::observe(repo, store, store.get(record.name())?)?;
    if worker::busy_reason(record).is_some() || repo.tip(&record.branch)? != Some(tip) {
        bail!("it has to take in commits from the remote, and is being worked on");
    }
    let (checkout, mut resolver) =
        (moving::require_at_rest(repo, record)?, Resolver::new(workspace, &record.target, true)?);
    let catch_up = Move { repo, record, reason, start: record.start, dry_run: false };
    match catch_up.to_commit(checkout, head, &mut |ours, theirs| resolver.merge(ours, theirs))? {
        Ok(_) => Ok(()),
        Err(files) => bail!("its uncommitted work conflicts with the remote's commits in {}", text::list_paths(files)),
    }
}

/// The local target lags behind, so only the record's start tells the commits of `base` from the worktree's own.
pub(super) fn note_start(workspace: &Workspace, candidate: &Candidate, base: Oid) -> Result<()> {
    let (repo, tip) = (&workspace.repo, candidate.tip());
    if let Some((record, shared)) = candidate.submission.record.as_ref().zip(repo.merge_base(base, tip)?)
        && record.owns_branch
        && ![tip, record.start].contains(&shared)
        && repo.contains(shared, record.start)?
    {
        workspace.store.update(record.name(), |record| record.start = shared)?;
    }
    Ok(())
}
