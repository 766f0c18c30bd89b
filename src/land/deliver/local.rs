//! Delivering by moving the local target.

use super::advance::{self, Advanced, MoveJournal};
use super::delivery::{Delivery, RoundStart};
use super::post_land;
use crate::branch::base;
use crate::error::{Context, Result};
use crate::git::Branch;
use crate::land::deliver::delivery::Shipment;
use crate::land::evaluate::temporary_merge::TemporaryMerger;
use crate::store::EntryId;
use crate::store::ledger::Move;
use crate::workspace::Workspace;

/// Plain `land`.
pub(super) struct Local<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) target: &'a Branch,
    /// The entry of the ledger of the command that has the turn.
    pub(super) entry: &'a EntryId,
}

/// The start of a round that does not look at the remote.
pub(super) fn start(workspace: &Workspace, target: &Branch) -> Result<RoundStart> {
    let local = workspace.repo.tip(target)?;
    let commit = if local.is_some() { local } else { base::target_tip(workspace, target)? };
    Ok(RoundStart { local, remote: None, commit: commit.with_context(|| format!("there is no branch {target}"))? })
}

impl Local<'_> {
    pub(super) fn journal(&self, start: &RoundStart, shipment: &Shipment, pushed: bool) -> MoveJournal {
        let (target, landings) = (self.target.clone(), shipment.landings.clone());
        let step = Move { target, before: start.local, after: shipment.after, pushed, landings };
        MoveJournal { entry: self.entry.clone(), step, is_undo: false, shares: shipment.shares.clone() }
    }
}

impl Delivery for Local<'_> {
    fn start(&mut self, _merger: &mut TemporaryMerger) -> Result<RoundStart> {
        start(self.workspace, self.target)
    }

    fn deliver(&mut self, start: &RoundStart, shipment: &Shipment) -> Result<Advanced> {
        post_land::owe(self.workspace, &shipment.landings)?;
        let (lock, journal) = (advance::lock_moves(self.workspace)?, self.journal(start, shipment, false));
        let advanced = advance::advance(self.workspace, &lock, &journal, shipment.is_withdrawn)?;
        if matches!(advanced, Advanced::Overtaken) && !(shipment.is_withdrawn)() {
            self.workspace.reporter.progress(format!("{} moved meanwhile; merging again", self.target));
        }
        Ok(advanced)
    }
}
