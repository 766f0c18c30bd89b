//! Keeping the agents' programs from any network but loopback.

use std::path::PathBuf;

pub(super) use crate::support::isolation::As;
use crate::support::isolation::{installed, is_rerun_with};

/// The folder of the pinned programs. No other agent on the machine is ever started.
pub(super) fn programs() -> PathBuf {
    installed("BOOP_TEST_AGENTS")
}

/// False in the second run, which is the one to do the work.
pub(super) fn is_rerun_isolated(user: As) -> bool {
    is_rerun_with(programs(), user)
}
