//! Putting a worktree back as it was before a fix. All that is taken out of it stays under a ref.

use super::fix_journal::Journal;
use crate::error::{Result, bail};
use crate::git::{Merged, Merger, Oid};
use crate::process::interrupt;
use crate::project::Project;
use crate::store::{Record, State, Step, Worker, document};
use crate::worktree::merges::Merges;
use crate::worktree::{own_files, proof};
use crate::{crash, files, notice, text, worker};

/// Takes a fix back to `tip`, and says where the attempt is. The caller has claimed the worktree's name.
///
/// `worker` is the one from before the fix. If a kill cuts this short, it stands again, so that the command can be repeated.
pub(super) fn take_back(project: &Project, record: &Record, tip: Oid, worker: Option<&Worker>) -> Result<String> {
    begin(project, record, tip, worker)?;
    let outcome = reset(project, record, tip, None)?;
    project.store.end_step(record.name()).map(|()| outcome)
}

/// The same for a fix that a killed command left unfinished, which was no fault of the worker's.
pub(super) fn take_back_interrupted(
    project: &Project,
    record: &Record,
    tip: Oid,
    worker: Option<&Worker>,
) -> Result<()> {
    finish(project, record, &begin(project, record, tip, worker)?)
}

fn begin(project: &Project, record: &Record, tip: Oid, worker: Option<&Worker>) -> Result<Step> {
    // What failed may have been ended by the interrupt, and then the fix may be good.
    interrupt::check()?;
    proof::of_site(&project.repo, &record.site)?;
    let step = Step::TakeBack { from: project.repo.tip(&record.branch)?, tip, worker: worker.cloned().map(Box::new) };
    project.store.begin_step(&record.site, step.clone()).map(|()| step)
}

/// Takes back a merge that has just failed, as on a full disk. Nobody else has had the time to change anything.
pub(super) fn take_back_merge(project: &Project, record: &Record, tip: Oid, theirs: Oid) -> Result<()> {
    interrupt::check()?;
    let checkout = proof::of_site(&project.repo, &record.site)?;
    // Deleting comes first, as all else needs room.
    project.repo.added_by_merge(tip, theirs)?.iter().for_each(|file| _ = files::remove_file(&checkout.path.join(file)));
    project.store.use_reserve_if_full();
    reset(project, record, tip, Some(theirs))?;
    project.store.end_step(record.name())
}

/// Finishes a merge or a taking back that was cut short. The caller has claimed the worktree's name.
pub(crate) fn finish(project: &Project, record: &Record, step: &Step) -> Result<()> {
    let (repo, name) = (&project.repo, record.name());
    let now = repo.tip(&record.branch)?;
    let outcome = match step {
        &Step::Merge { tip, theirs } if now != Some(tip) && !repo.was_moved_for_fix(&record.branch)? => {
            return leave_to_person(project, record, tip, Some(theirs));
        }
        &Step::Merge { tip, theirs } => reset(project, record, tip, Some(theirs))?,
        &Step::TakeBack { from, tip, .. } if now != from && now != Some(tip) => {
            let merged = Merges::of(&project.store.folder(name))?.last().map(|merge| merge.theirs);
            return leave_to_person(project, record, tip, merged);
        }
        Step::TakeBack { tip, worker, .. } => {
            let outcome = reset(project, record, *tip, None)?;
            revive(project, record, worker.as_deref())?;
            outcome
        }
        Step::Switch { .. } => bail!("it is not a step of a fix"),
    };
    notice::warn(format!("took back an interrupted fix of {name}: {outcome}"));
    project.store.end_step(name)
}

/// A person has committed since the step was cut short. The journal of a fix has the next `land` look for markers.
fn leave_to_person(project: &Project, record: &Record, tip: Oid, merged: Option<Oid>) -> Result<()> {
    let conflicts = match merged.map(|theirs| Merger::new(&project.repo).merge(tip, theirs)).transpose()? {
        Some(Merged::Conflict(files)) => files,
        _ => Vec::new(),
    };
    let journal = Journal { tip, conflicts, merged_tip: Some(tip), worker: Some(record.worker.clone()) };
    document::write_anew(&project.store.folder(record.name()).fix(), &journal)?;
    project.store.end_step(record.name())
}

/// Can be repeated from any point. `merged` is the commit of a merge that may be half written.
fn reset(project: &Project, record: &Record, tip: Oid, merged: Option<Oid>) -> Result<String> {
    let (repo, folder) = (&project.repo, project.store.folder(record.name()));
    let checkout = proof::of_site(repo, &record.site)?;
    let kept = format!("refs/boop/fixes/{}/{}", record.name(), text::random_hex(6));
    let written = merged.map(|theirs| repo.added_by_merge(tip, theirs)).transpose()?.unwrap_or_default();
    let own = own_files::visible(&checkout, &record.site)?;
    let shelf = repo.shelve(&checkout, &record.branch, &own, &written)?;
    let is_kept = repo.keep_shelf(shelf, tip, &kept)?;
    crash::point("fix-shelved");
    repo.reset_from_shelf(&checkout, shelf, &record.branch, tip)?;
    crash::point("fix-reset");
    if let Some(theirs) = Merges::of(&folder)?.last().map(|merge| merge.theirs)
        && !repo.contains(tip, theirs)?
    {
        Merges::forget(&folder, theirs)?;
    }
    files::remove(&folder.fix())?;
    files::sync::names(&folder.fix())?;
    Ok(format!(
        "the branch is as it was{}",
        if is_kept { format!(", and the attempt is in {kept}") } else { String::new() }
    ))
}

/// Only a person, or time, clears a worker that is blocked or limited.
fn revive(project: &Project, record: &Record, earlier: Option<&Worker>) -> Result<()> {
    worker::transition(&project.repo, &project.store, record.name(), |worker| {
        if let Some(earlier) = earlier.filter(|_| !matches!(worker.state, State::Blocked | State::Limited)) {
            (worker.state, worker.exit_code, worker.reason) =
                (earlier.state, earlier.exit_code, earlier.reason.clone());
        }
    })
    .map(drop)
}
