//! Settling what killed commands left, before any command begins. When all is well, it costs four looks at the disk.

use crate::error::{Context, Result};
use crate::store::{Name, Step};
use crate::workspace::Workspace;
use crate::worktree::{half_moved, switch};
use crate::{land, trash};

/// Gives whether a landing or a removal that had been cut short was taken back. A failure is only a warning.
pub(crate) fn recover(workspace: &Workspace) -> bool {
    if workspace.repo.is_shared() {
        workspace.reporter.warn_on_error(workspace.store.share_with_group());
    }
    // First, so that no git of a killed command is still at work while its journal is read.
    workspace.reporter.warn_on_error(workspace.repo.clean_up_killed_gits());
    let landing = workspace.reporter.warn_on_error(land::deliver::advance::recover_if_interrupted(workspace));
    let removal = workspace.reporter.warn_on_error(trash::restore::recover_if_interrupted(workspace));
    for name in workspace.reporter.warn_on_error(workspace.store.names_with_steps()).unwrap_or_default() {
        let failed = || format!("cannot finish what an interrupted command began in {name}");
        workspace.reporter.warn_on_error(recover_step(workspace, &name).with_context(failed));
    }
    landing == Some(true) || removal == Some(true)
}

fn recover_step(workspace: &Workspace, name: &Name) -> Result<()> {
    let store = &workspace.store;
    let Some(claim) = store.try_claim(name)? else { return Ok(()) };
    let Some(record) = store.find(name)? else { return store.end_step(name) };
    match store.step_in(&record.worktree)? {
        // A supervisor moves its own worktree without the claim.
        Some(Step::Move { .. }) if store.worker_lock(name).is_held()? => Ok(()),
        Some(step @ (Step::Merge { .. } | Step::TakeBack { .. })) => {
            land::fix::take_back::finish(workspace, &claim, &record, &step)
        }
        Some(step @ Step::Switch { .. }) => switch::finish_or_roll_back(workspace, &claim, &record, &step).map(drop),
        Some(step @ Step::Move { .. }) => half_moved::finish_or_roll_back(&workspace.repo, &record, &step),
        None => store.end_step(name),
    }
}
