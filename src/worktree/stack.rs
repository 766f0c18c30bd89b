//! Worktrees whose target is another worktree's branch. When that parent lands, they follow it to its target.

use serde::{Deserialize, Serialize};

use super::managed_files;
use crate::error::Result;
use crate::files;
use crate::git::{Branch, Oid};
use crate::store::ledger::Move;
use crate::store::{CreatedBy, Record, document};
use crate::workspace::Workspace;

/// `former-target.json` in the directory of a child's record, for an `undo` of its parent's landing.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct FormerTargets {
    /// Oldest first, each with the commit as which it landed.
    targets: Vec<(Branch, Oid)>,
}

impl document::Document for FormerTargets {
    const VERSION: u64 = 1;
}

/// A branch that boop did not make, such as `develop`, stays a target however often it lands.
pub(crate) fn is_child_of(child: &Record, parent: &Record) -> bool {
    // A `run` or `loop` decides where its own tasks land.
    child.target == parent.branch && parent.owns_branch && matches!(child.mode, CreatedBy::Spawn | CreatedBy::Worktree)
}

fn retarget(workspace: &Workspace, child: &Record, target: &Branch) -> Result<()> {
    let child = workspace.store.update(child.name(), |record| record.target = target.clone())?;
    workspace.reporter.progress(format!("{} now lands on {target}", child.name()));
    if child.worktree.path.exists() { managed_files::describe(&child) } else { Ok(()) }
}

/// Follows the landings of `step`. It can be repeated.
pub(crate) fn move_children(workspace: &Workspace, step: &Move) -> Result<()> {
    let records = workspace.store.records()?;
    for landing in step.landings.iter().filter(|landing| landing.reverts.is_none()) {
        // A landing with `--into`, as for a backport, is not the one that the children wait for.
        if let Some(parent) =
            records.iter().find(|record| record.branch == landing.branch && record.target == step.target)
        {
            follow(workspace, &records, parent, landing.commit)?;
        }
    }
    Ok(())
}

/// Sends the parent's children among `records` to its target, which has its work as of `commit`.
pub(crate) fn follow(workspace: &Workspace, records: &[Record], parent: &Record, commit: Oid) -> Result<()> {
    for child in records.iter().filter(|child| is_child_of(child, parent) && child.branch != parent.target) {
        let file = workspace.store.record_dir(child.name()).former_target();
        let mut former: FormerTargets = document::read(&file)?.unwrap_or_default();
        former.targets.push((parent.branch.clone(), commit));
        document::write(&file, &former)?;
        retarget(workspace, child, &parent.target)?;
    }
    Ok(())
}

/// Follows an `undo` of the landings of `step`. Otherwise a child would bring its parent's work back unasked.
pub(crate) fn put_children_back(workspace: &Workspace, step: &Move) -> Result<()> {
    for child in workspace.store.records()?.iter().filter(|record| record.target == step.target) {
        let file = workspace.store.record_dir(child.name()).former_target();
        let Some(FormerTargets { mut targets }) = document::read(&file)? else { continue };
        let is_undone = |(_, commit): &(Branch, Oid)| step.landings.iter().any(|landing| landing.commit == *commit);
        if let Some(first) = targets.iter().position(is_undone) {
            retarget(workspace, child, &targets[first].0)?;
            targets.truncate(first);
            if targets.is_empty() { files::remove(&file)? } else { document::write(&file, &FormerTargets { targets })? }
        }
    }
    Ok(())
}
