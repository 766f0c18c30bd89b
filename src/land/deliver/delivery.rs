//! What the queue needs from a way to deliver.

use super::advance::Advanced;
use crate::error::Result;
use crate::git::Oid;
use crate::land::evaluate::temporary_merge::TemporaryMerger;
use crate::store::ledger::Landing;

/// Where a round of the queue starts.
pub(crate) struct RoundStart {
    /// The local target's tip, unless there is no such branch yet.
    pub(crate) local: Option<Oid>,
    /// With `--push`, the tip of the remote's branch.
    pub(crate) remote: Option<Oid>,
    /// What the round's branches are merged onto.
    pub(crate) commit: Oid,
}

/// One way to bring commits to one target.
pub(crate) trait Delivery {
    /// Where the target stands now.
    fn start(&mut self, merger: &mut TemporaryMerger) -> Result<RoundStart>;

    /// Brings the target from `start` to `after`, which has the `landings` and has passed the check.
    fn deliver(&mut self, start: &RoundStart, after: Oid, landings: &[Landing]) -> Result<Advanced>;
}
