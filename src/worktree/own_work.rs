//! Where a worktree's own work begins. Neither its target's commits nor those that it builds on count.

use super::relations::Relations;
use crate::branch::base;
use crate::error::{Context, Result};
use crate::git::Oid;
use crate::store::Record;
use crate::workspace::Workspace;

/// The commits against which a tip is measured.
pub(crate) struct Origin {
    /// The target's tip, or the remote's if the worktree has been brought up to that.
    pub(crate) target: Oid,
    /// The newest commit of the branch that is not its own.
    pub(crate) base: Oid,
}

pub(crate) fn origin(workspace: &Workspace, record: &Record, relations: &Relations, tip: Oid) -> Result<Origin> {
    let repo = &workspace.repo;
    let gone = || format!("its target {} is gone", record.target);
    let mut target = base::target_tip(workspace, &record.target)?.with_context(gone)?;
    // The target will catch up with the start, so what lies between is not this worktree's work.
    if record.owns_branch && base::is_start_ahead(workspace, &record.target, record.start, target)? {
        target = record.start;
    }
    let mut base = repo.merge_base(target, tip)?.with_context(|| {
        let cause = if repo.is_shallow() { ", as far as this shallow clone goes" } else { "" };
        format!("its history is unrelated to {}{cause}", record.target)
    })?;
    if let Some(below) = relations.built_on.filter(|below| repo.has_commit(*below))
        && repo.contains(tip, below)?
        && repo.contains(below, base)?
    {
        base = below;
    }
    Ok(Origin { target, base })
}
