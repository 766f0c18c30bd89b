//! `fleet`.

use super::open::open;
use crate::branch::base::BaseOptions;
use crate::call::Call;
use crate::error::Result;
use crate::schedule::fleet::machines::{self, Approval, FleetReport, Joining};
use crate::store::MachineId;

/// What `fleet` is asked to do.
pub(crate) enum FleetRequest {
    Join(Joining),
    Approve(Approval),
    List,
    Remove(Vec<MachineId>),
}

pub(crate) fn fleet(call: &Call, request: &FleetRequest, base: &BaseOptions, dry_run: bool) -> Result<FleetReport> {
    let workspace = open(call)?;
    match request {
        FleetRequest::Join(joining) => machines::join(&workspace, joining, base, dry_run),
        FleetRequest::Approve(approval) => machines::approve(&workspace, approval, base, dry_run),
        FleetRequest::List => machines::list(&workspace, base),
        FleetRequest::Remove(ids) => machines::remove(&workspace, ids, base, dry_run),
    }
}
