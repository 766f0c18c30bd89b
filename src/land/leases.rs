//! What the queue needs from a fleet, in which only the machine that has a task's lease may land it.

use std::fmt::Debug;

use crate::error::Result;
use crate::git::{Branch, Oid};
use crate::process::Cancel;
use crate::store::ledger::Landing;

/// One machine's leases on the tasks that it lands.
pub(crate) trait Leases: Debug + Send + Sync {
    /// Waits for the machines that have been waiting longer. This only saves checks: the push alone decides.
    fn await_turn(&self, was_overtaken: bool, cancel: &Cancel) -> Result<()>;

    fn end_turn(&self);

    /// As of the last look at the remote.
    fn holds(&self, branch: &Branch) -> Result<bool>;

    /// Moves the remote's target to `commit` and ends the leases, in one step. False if either has changed meanwhile.
    fn push(&self, commit: Oid, expected: Option<Oid>, landings: &[Landing]) -> Result<bool>;
}
