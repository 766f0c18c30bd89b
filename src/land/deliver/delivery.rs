//! What the queue needs from a way to deliver.

use super::advance::Advanced;
use crate::error::Result;
use crate::git::Oid;
use crate::land::deliver::advance::Share;
use crate::land::evaluate::temporary_merge::TemporaryMerger;
use crate::store::EntryId;
use crate::store::ledger::Landing;

/// Where a round of the queue starts.
#[derive(Clone, Copy)]
pub(crate) struct RoundStart {
    /// The local target's tip, unless there is no such branch yet, or it is not to follow.
    pub(crate) local: Option<Oid>,
    /// With `--push`, the tip of the remote's branch.
    pub(crate) remote: Option<Oid>,
    /// What the round's branches are merged onto.
    pub(crate) commit: Oid,
}

/// Commits that are ready for the target.
pub(crate) struct Shipment<'a> {
    /// It has the landings, and has passed the check.
    pub(crate) after: Oid,
    pub(crate) landings: Vec<Landing>,
    /// Whose those are, in order.
    pub(crate) shares: Vec<Share>,
    /// Whether a command that asked for a part of it has died or was interrupted since.
    pub(crate) is_withdrawn: &'a dyn Fn() -> bool,
}

impl Shipment<'_> {
    /// `is_start_checked` says whether the commit before the landing has passed the check by itself.
    pub(crate) fn add(&mut self, entry: &EntryId, landing: &Landing, is_start_checked: bool) {
        let is_start_checked = is_start_checked || self.landings.is_empty();
        self.landings.push(landing.clone());
        match self.shares.last_mut().filter(|share| share.entry == *entry) {
            Some(share) => share.landings += 1,
            None => self.shares.push(Share { entry: entry.clone(), landings: 1, is_start_checked }),
        }
    }
}

/// One way to bring commits to one target.
pub(crate) trait Delivery {
    /// Where the target stands now.
    fn start(&mut self, merger: &mut TemporaryMerger) -> Result<RoundStart>;

    /// Whether it is still this machine's to land.
    fn may_land(&self, _landing: &Landing) -> Result<bool> {
        Ok(true)
    }

    /// Brings the target from `start` to the end of the `shipment`.
    fn deliver(&mut self, start: &RoundStart, shipment: &Shipment) -> Result<Advanced>;
}
