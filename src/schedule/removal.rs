//! Moving the worktrees of tasks to the trash.

use crate::cleanup::{self, Cleaned, CleanupRequest};
use crate::error::{Kind, Result, bail};
use crate::recycle;
use crate::store::{EntryId, Name};
use crate::workspace::Workspace;
use crate::worktree::spare::SpareOwner;

/// Removes a worktree whatever it holds. Gives the entry that `undo` takes.
pub(super) fn discard(workspace: &Workspace, name: &Name) -> Result<Option<EntryId>> {
    let request = CleanupRequest { force: true, takes_unused: true, ..CleanupRequest::of(vec![name.to_string()]) };
    require_all_gone(cleanup::clean(workspace, &request)?)
}

/// Removes the worktrees of landed tasks, and recycles them until there are so many `spares`. One with work stays.
pub(super) fn remove_landed(workspace: &Workspace, names: Vec<String>, spares: usize) -> Result<()> {
    // With no name, the request would be for every worktree.
    if !names.is_empty() {
        let request = CleanupRequest { takes_unused: true, ..CleanupRequest::of(names) };
        require_all_gone(recycle::clean_and_recycle(workspace, &request, SpareOwner::Run, spares)?)?;
    }
    Ok(())
}

fn require_all_gone(cleaned: Cleaned) -> Result<Option<EntryId>> {
    if let Some(kept) = cleaned.kept.first() {
        bail!(Kind::Refused.because(format!("the worktree {} stays: {}", kept.name, kept.reason.text)));
    }
    Ok(cleaned.entry)
}
