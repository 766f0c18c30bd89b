//! Putting a worktree back as it was before a fix. All that is taken out of it stays under a ref.

use super::journal::FixJournal;
use crate::error::{Result, bail};
use crate::git::{MergeResult, Merger, Oid};
use crate::store::{Claim, Record, State, Step, Worker, document};
use crate::workspace::Workspace;
use crate::worktree::fix_merges::FixMerges;
use crate::worktree::{managed_files, ownership};
use crate::{crash, files, text, worker};

/// Takes a fix back to `tip`, and says where the attempt is.
///
/// `worker` is the one from before the fix. If a kill cuts this short, it stands again, so that the command can be repeated.
pub(crate) fn take_back(
    workspace: &Workspace,
    claim: &Claim,
    record: &Record,
    tip: Oid,
    worker: Option<&Worker>,
) -> Result<String> {
    begin(workspace, record, tip, worker)?;
    let outcome = reset(workspace, claim, record, tip, None)?;
    workspace.store.end_step(record.name()).map(|()| outcome)
}

/// Like [`take_back`], for a fix that a killed command left unfinished, which was no fault of the worker's.
pub(crate) fn take_back_interrupted(
    workspace: &Workspace,
    claim: &Claim,
    record: &Record,
    tip: Oid,
    worker: Option<&Worker>,
) -> Result<()> {
    finish(workspace, claim, record, &begin(workspace, record, tip, worker)?)
}

fn begin(workspace: &Workspace, record: &Record, tip: Oid, worker: Option<&Worker>) -> Result<Step> {
    // What failed may have been ended by the interrupt, and then the fix may be good.
    workspace.cancel.check()?;
    ownership::verify(&workspace.repo, &record.worktree)?;
    let step = Step::TakeBack { from: workspace.repo.tip(&record.branch)?, tip, worker: worker.cloned().map(Box::new) };
    workspace.store.begin_step(&record.worktree, step.clone()).map(|()| step)
}

/// Takes back a merge that has just failed, as on a full disk. Nobody else has had the time to change anything.
pub(crate) fn take_back_merge(
    workspace: &Workspace,
    claim: &Claim,
    record: &Record,
    tip: Oid,
    theirs: Oid,
) -> Result<()> {
    workspace.cancel.check()?;
    let checkout = ownership::verify(&workspace.repo, &record.worktree)?;
    // Deleting comes first, as all else needs room.
    for file in workspace.repo.added_by_merge(tip, theirs)? {
        files::remove_file(&checkout.path.join(file));
    }
    workspace.store.use_reserve_if_full();
    reset(workspace, claim, record, tip, Some(theirs))?;
    workspace.store.end_step(record.name())
}

/// Finishes a merge or a taking back that was cut short.
pub(crate) fn finish(workspace: &Workspace, claim: &Claim, record: &Record, step: &Step) -> Result<()> {
    let (repo, name) = (&workspace.repo, record.name());
    let now = repo.tip(&record.branch)?;
    let outcome = match step {
        &Step::Merge { tip, theirs } if now != Some(tip) && !repo.was_moved_for_fix(&record.branch)? => {
            return leave_to_person(workspace, record, tip, Some(theirs));
        }
        &Step::Merge { tip, theirs } => reset(workspace, claim, record, tip, Some(theirs))?,
        &Step::TakeBack { from, tip, .. } if now != from && now != Some(tip) => {
            let merged = FixMerges::of(&workspace.store.record_dir(name))?.last().map(|merge| merge.theirs);
            return leave_to_person(workspace, record, tip, merged);
        }
        Step::TakeBack { tip, worker, .. } => {
            let outcome = reset(workspace, claim, record, *tip, None)?;
            revive(workspace, record, worker.as_deref())?;
            outcome
        }
        Step::Switch { .. } | Step::Move { .. } => bail!("it is not a step of a fix"),
    };
    workspace.reporter.warn(format!("took back an interrupted fix of {name}: {outcome}"));
    workspace.store.end_step(name)
}

/// A person has committed since the step was cut short. The journal of a fix has the next `land` look for markers.
fn leave_to_person(workspace: &Workspace, record: &Record, tip: Oid, merged: Option<Oid>) -> Result<()> {
    let conflicts = match merged.map(|theirs| Merger::new(&workspace.repo).merge(tip, theirs)).transpose()? {
        Some(MergeResult::Conflict(files)) => files,
        _ => Vec::new(),
    };
    let journal = FixJournal { tip, conflicts, merged_tip: Some(tip), worker: Some(record.worker.clone()) };
    document::write_anew(&workspace.store.record_dir(record.name()).fix(), &journal)?;
    workspace.store.end_step(record.name())
}

/// Can be repeated from any point. `merged` is the commit of a merge that may be half written.
fn reset(workspace: &Workspace, _claim: &Claim, record: &Record, tip: Oid, merged: Option<Oid>) -> Result<String> {
    let (repo, record_dir) = (&workspace.repo, workspace.store.record_dir(record.name()));
    let checkout = ownership::verify(repo, &record.worktree)?;
    let kept = format!("refs/boop/fixes/{}/{}", record.name(), text::random_hex(6));
    let written = merged.map(|theirs| repo.added_by_merge(tip, theirs)).transpose()?.unwrap_or_default();
    let managed = managed_files::visible(&checkout, &record.worktree)?;
    let snapshot = repo.snapshot_worktree(&checkout, &record.branch, &managed, &written)?;
    let is_kept = repo.keep_snapshot(snapshot, tip, &kept)?;
    crash::point("fix-shelved");
    repo.reset_from_snapshot(&checkout, snapshot, &record.branch, tip)?;
    crash::point("fix-reset");
    if let Some(theirs) = FixMerges::of(&record_dir)?.last().map(|merge| merge.theirs)
        && !repo.contains(tip, theirs)?
    {
        FixMerges::forget(&record_dir, theirs)?;
    }
    files::remove(&record_dir.fix())?;
    files::sync::names(&record_dir.fix())?;
    Ok(format!(
        "the branch is as it was{}",
        if is_kept { format!(", and the attempt is in {kept}") } else { String::new() }
    ))
}

/// Gives the worker back its state from before the fix. Only a person, or time, clears one that is blocked or limited.
fn revive(workspace: &Workspace, record: &Record, earlier: Option<&Worker>) -> Result<()> {
    worker::transition(&workspace.repo, &workspace.store, record.name(), |worker| {
        if let Some(earlier) = earlier.filter(|_| !matches!(worker.state, State::Blocked | State::Limited)) {
            (worker.state, worker.exit_code) = (earlier.state, earlier.exit_code);
            (worker.reason, worker.code) = (earlier.reason.clone(), earlier.code);
        }
    })
    .map(drop)
}
