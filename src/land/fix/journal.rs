//! What is stored while an agent works on a fix, so that the fix is judged even if its command is killed.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::git::Oid;
use crate::store::{Worker, document};

/// `fix.json` in the directory of a worktree's record.
#[derive(Serialize, Deserialize)]
pub(crate) struct FixJournal {
    /// The branch's tip before the merge.
    pub(crate) tip: Oid,
    pub(crate) conflicts: Vec<PathBuf>,
    /// The branch's tip after the merge, and the worker from before the fix. The first release stored neither.
    pub(crate) merged_tip: Option<Oid>,
    pub(crate) worker: Option<Worker>,
}

impl document::Document for FixJournal {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}
