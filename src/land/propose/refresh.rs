//! Asking the forge how a pull request stands, storing that, and following its merge.

use indexmap::IndexMap;

use crate::branch::base;
use crate::error::{Context, Kind, Result};
use crate::forge::{Check, Connection, Pull, PullEdit, Review};
use crate::git::{Branch, MergeResult, Merger, Oid};
use crate::land::deliver::advance;
use crate::store::ledger::is_untouched_for;
use crate::store::{CheckState, Number, Proposal, PullRequest, PullState, ReviewState, StateChange};
use crate::workspace::Workspace;
use crate::worktree::relations::Relations;
use crate::worktree::stack;

/// A pull request as it is now.
pub(crate) struct Look {
    /// As it is stored from now on.
    pub(crate) summary: PullRequest,
    pub(super) pull: Pull,
    /// These two are empty unless it is open.
    pub(super) checks: Vec<Check>,
    /// The last of each reviewer who has write access.
    pub(super) reviews: Vec<Review>,
}

/// Refreshes the open pull requests of the branches that are `wanted`. A forge that does not answer is only a warning.
pub(crate) fn refresh_all(workspace: &Workspace, wanted: impl Fn(&Branch) -> bool) {
    let refresh_each = || -> Result<()> {
        let mut open = Vec::new();
        for Proposal { branch, pull_request, .. } in workspace.store.proposals()? {
            if workspace.repo.tip(&branch)?.is_some() {
                open.extend(pull_request.filter(|it| it.is_open() && wanted(&branch)).map(|it| (branch, it.number)));
            } else if is_untouched_for(&workspace.store.proposal_file(&branch), workspace.config.cleanup.keep)
                && !workspace.store.is_unconfirmed_fork(&branch)?
            {
                workspace.store.forget_proposal(&branch);
            }
        }
        let Some(forge) = (!open.is_empty()).then(|| Connection::find(workspace)).transpose()?.flatten() else {
            return Ok(());
        };
        for (branch, number) in open {
            match refresh(workspace, &forge, &branch, number) {
                Err(error) if Kind::of(&error) == Kind::NotFound => workspace.reporter.warn(format!("{error:#}")),
                refreshed => drop(refreshed?),
            }
        }
        Ok(())
    };
    workspace.reporter.warn_once_on_error(refresh_each().context("going by what is known of the pull requests"));
}

pub(super) fn refresh(workspace: &Workspace, forge: &Connection, branch: &Branch, number: Number) -> Result<Look> {
    let (pull, known) = (forge.pull(number)?, workspace.store.proposal(branch)?.pull_request);
    let (mut summary, mut checks, mut reviews) = (pull.summary(), Vec::new(), Vec::new());
    match known.filter(|known| known.number == number) {
        _ if summary.is_open() => {
            (checks, reviews) = (forge.checks(&pull)?, standing_reviews(forge, &pull)?);
            summary.checks = checks.iter().map(|check| check.state).max().unwrap_or(CheckState::None);
            summary.review = reviews.iter().map(|review| review.state).max().unwrap_or(ReviewState::None);
            summary.conflicts = pull.may_conflict && conflicts(workspace, forge, &pull)?;
        }
        Some(known) if known.state == PullState::Merged => summary = known,
        known => {
            if let Some(known) = known {
                (summary.checks, summary.review) = (known.checks, known.review);
            }
            // It is stored as merged only after this, so that a kill or a failure has it repeated.
            if summary.state == PullState::Merged {
                summary.head = merged_head(forge, &pull)?;
                follow_merge(workspace, forge, branch, &summary)?;
            }
        }
    }
    workspace.store.update_proposal(branch, |proposal| {
        // Another command may have pushed, or seen the merge, while this one was asking.
        if proposal.pull_request.as_ref().is_none_or(|stored| stored.as_of <= summary.as_of) {
            proposal.pull_request = Some(summary.clone());
        }
        // Right after a push, a quick check may be the only one there is, so the whole says nothing.
        let has_passed = |name: &String| {
            checks.iter().filter(|check| check.name == *name).map(|check| check.state).max() == Some(CheckState::Passed)
        };
        proposal.failed_checks.retain(|(name, _)| !has_passed(name));
    })?;
    Ok(Look { summary, pull, checks, reviews })
}

fn standing_reviews(forge: &Connection, pull: &Pull) -> Result<Vec<Review>> {
    let mut last = IndexMap::new();
    for review in forge.reviews(pull)? {
        if forge.is_writer(&review.author)? {
            last.insert(review.author.clone(), review);
        }
    }
    Ok(last.into_values().collect())
}

/// The remote's `branch`, fetched.
fn fetch_tip(workspace: &Workspace, forge: &Connection, branch: &Branch) -> Result<Option<Oid>> {
    let fetch = |tip| base::fetch(workspace, &forge.remote, branch, tip).map_err(|error| forge.cut_off(&error));
    forge.query_ref(&branch.to_ref())?.map(|tip| fetch(tip).map(|()| tip)).transpose()
}

/// Gitea also calls one unmergeable that is a draft, or that it has yet to look at. So git is asked.
fn conflicts(workspace: &Workspace, forge: &Connection, pull: &Pull) -> Result<bool> {
    let Some(base) = fetch_tip(workspace, forge, &pull.base)? else { return Ok(false) };
    forge.fetch_head(pull.number, pull.head)?;
    Ok(matches!(Merger::new(&workspace.repo).merge(base, pull.head)?, MergeResult::Conflict(_)))
}

/// What was merged. Gitea's API gives the branch's tip, even if that has moved since, but its ref stays.
fn merged_head(forge: &Connection, pull: &Pull) -> Result<Oid> {
    let Some(head) = forge.query_ref(&forge.pull_ref(pull.number))? else { return Ok(pull.head) };
    forge.fetch_head(pull.number, head).map(|()| head)
}

/// Notes what the branch has become, as for a landing of boop's own, and sends what is stacked on it to its base.
fn follow_merge(workspace: &Workspace, forge: &Connection, branch: &Branch, merged: &PullRequest) -> Result<()> {
    let (repo, store, commit) = (&workspace.repo, &workspace.store, merged.merge_commit.unwrap_or(merged.head));
    fetch_tip(workspace, forge, &merged.base)?;
    let records = store.records()?;
    let parent = records.iter().find(|record| record.branch == *branch);
    let mut related = vec![branch];
    for record in &records {
        if record.target == *branch || Relations::of(store, record)?.after.iter().any(|it| it.branch == *branch) {
            related.push(&record.branch);
        }
    }
    if repo.has_commit(merged.head) {
        let lock = advance::lock_moves(workspace)?;
        for tip in related.into_iter().filter_map(|branch| repo.tip(branch).transpose()) {
            // Only what is at or below the head has been merged.
            if let Some(shared) = repo.merge_base(tip?, merged.head)? {
                store.note_landing(&lock, shared, commit)?;
            }
        }
    }
    if let Some(parent) = parent.filter(|parent| parent.target == merged.base) {
        stack::follow(workspace, &records, parent, commit)?;
    }
    let pushed_as = store.proposal(branch)?.remote_branch;
    for child in store.proposals()? {
        let Some(stacked) = child.open_pull_request().filter(|it| it.base == pushed_as) else { continue };
        // A forge does it by itself if the merged branch is deleted. One that boop did not make, such as `develop`, goes on.
        if parent.is_some_and(|parent| parent.owns_branch) {
            let pull = forge.pull(stacked.number)?;
            if pull.state == PullState::Open && pull.base == pushed_as {
                forge.edit(&pull, &PullEdit { base: Some(&merged.base), ..PullEdit::default() })?;
            }
            store.update_proposal(&child.branch, |it| {
                it.pull_request.iter_mut().for_each(|it| it.base = merged.base.clone())
            })?;
        }
    }
    store.log_event(parent.map_or(branch.as_str(), |record| record.name().as_str()), StateChange::Landed, None);
    Ok(())
}
