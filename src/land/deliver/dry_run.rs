//! Delivering only in thought, so that later rounds start where earlier ones would have ended.

use super::advance::Advanced;
use super::delivery::{Delivery, RoundStart};
use super::local;
use super::remote_target::RemoteTarget;
use crate::error::Result;
use crate::git::{Branch, Oid};
use crate::land::deliver::delivery::Shipment;
use crate::land::evaluate::temporary_merge::TemporaryMerger;
use crate::workspace::Workspace;

/// `land --dry-run` and `--verify-only`.
pub(super) struct DryRun<'a> {
    workspace: &'a Workspace,
    target: &'a Branch,
    remote: Option<RemoteTarget<'a>>,
    /// Where the target would be by now.
    reached: Option<Oid>,
}

impl<'a> DryRun<'a> {
    pub(super) fn new(workspace: &'a Workspace, target: &'a Branch, remote: Option<RemoteTarget<'a>>) -> Self {
        DryRun { workspace, target, remote, reached: None }
    }
}

impl Delivery for DryRun<'_> {
    fn start(&mut self, merger: &mut TemporaryMerger) -> Result<RoundStart> {
        match (self.reached, &mut self.remote) {
            (Some(commit), _) => Ok(RoundStart { local: self.workspace.repo.tip(self.target)?, remote: None, commit }),
            (None, Some(remote)) => remote.start(merger),
            (None, None) => local::start(self.workspace, self.target),
        }
    }

    fn deliver(&mut self, _start: &RoundStart, shipment: &Shipment) -> Result<Advanced> {
        self.reached = Some(shipment.after);
        Ok(Advanced::Done)
    }
}
