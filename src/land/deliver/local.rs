//! Delivering by moving the local target.

use super::advance::{self, Advanced, MoveJournal};
use super::delivery::{Delivery, RoundStart};
use super::post_land;
use crate::branch::base;
use crate::error::{Context, Result};
use crate::git::{Branch, Oid};
use crate::land::evaluate::temporary_merge::TemporaryMerger;
use crate::store::ledger::{Landing, Move};
use crate::store::{EntryId, QueueLock};
use crate::workspace::Workspace;

/// Plain `land`.
pub(super) struct Local<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) target: &'a Branch,
    pub(super) queue: &'a QueueLock,
    /// The entry of the ledger that records the moves.
    pub(super) entry: &'a EntryId,
}

/// The start of a round that does not look at the remote.
pub(super) fn start(workspace: &Workspace, target: &Branch) -> Result<RoundStart> {
    let local = workspace.repo.tip(target)?;
    let commit = if local.is_some() { local } else { base::target_tip(workspace, target)? };
    Ok(RoundStart { local, remote: None, commit: commit.with_context(|| format!("there is no branch {target}"))? })
}

impl Local<'_> {
    pub(super) fn journal(&self, start: &RoundStart, after: Oid, landings: &[Landing], pushed: bool) -> MoveJournal {
        let step =
            Move { target: self.target.clone(), before: start.local, after, pushed, landings: landings.to_vec() };
        MoveJournal { entry: self.entry.clone(), step, is_undo: false }
    }
}

impl Delivery for Local<'_> {
    fn start(&mut self, _merger: &mut TemporaryMerger) -> Result<RoundStart> {
        start(self.workspace, self.target)
    }

    fn deliver(&mut self, start: &RoundStart, after: Oid, landings: &[Landing]) -> Result<Advanced> {
        post_land::owe(self.workspace, landings)?;
        let advanced = advance::advance(self.workspace, self.queue, &self.journal(start, after, landings, false))?;
        if matches!(advanced, Advanced::Overtaken) {
            self.workspace.reporter.progress(format!("{} moved meanwhile; merging again", self.target));
        }
        Ok(advanced)
    }
}
