//! Delivering nothing, as the forge will do the merge. Each branch is judged on the remote's target alone.

use super::advance::Advanced;
use super::delivery::{Delivery, RoundStart, Shipment};
use crate::error::Result;
use crate::git::Oid;
use crate::land::evaluate::temporary_merge::TemporaryMerger;

/// The check of `land --pr`.
pub(super) struct Trial {
    pub(super) base: Oid,
}

impl Delivery for Trial {
    fn start(&mut self, _merger: &mut TemporaryMerger) -> Result<RoundStart> {
        Ok(RoundStart { local: None, remote: Some(self.base), commit: self.base })
    }

    fn deliver(&mut self, _start: &RoundStart, _shipment: &Shipment) -> Result<Advanced> {
        Ok(Advanced::Done)
    }
}
