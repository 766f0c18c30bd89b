//! Settling what killed commands left, before any command begins. When all is well, it costs four looks at the disk.

use crate::error::{Context, Result};
use crate::project::Project;
use crate::store::{Name, Step};
use crate::worktree::switch;
use crate::{cleanup, land, notice};

/// Gives whether a landing or a removal that had been cut short was taken back. A failure is only a warning.
pub(crate) fn recover(project: &Project) -> bool {
    if project.repo.is_shared() {
        notice::warn_on_error(project.store.share_with_group());
    }
    // First, so that no git of a killed command is still at work while its journal is read.
    notice::warn_on_error(project.repo.settle_killed_writers());
    let landing = notice::warn_on_error(land::advance::recover_if_interrupted(project));
    let removal = notice::warn_on_error(cleanup::restore::recover_if_interrupted(project));
    for name in notice::warn_on_error(project.store.names_with_steps()).unwrap_or_default() {
        let failed = || format!("cannot finish what an interrupted command began in {name}");
        notice::warn_on_error(settle_step(project, &name).with_context(failed));
    }
    landing == Some(true) || removal == Some(true)
}

fn settle_step(project: &Project, name: &Name) -> Result<()> {
    let store = &project.store;
    let Some(_claim) = store.claim_lock(name).try_acquire()? else { return Ok(()) };
    let Some(record) = store.find(name)? else { return store.end_step(name) };
    match store.step_in(&record.site)? {
        Some(step @ (Step::Merge { .. } | Step::TakeBack { .. })) => land::take_back::finish(project, &record, &step),
        Some(step @ Step::Switch { .. }) => switch::settle(project, &record, &step).map(drop),
        None => store.end_step(name),
    }
}
