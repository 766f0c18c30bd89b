//! What is known of a checkpoint without opening its pack.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::git::SavedWork;
use crate::reporter::Reporter;
use crate::store::{CheckpointId, RecordDir, document};

/// `checkpoints/ID.json`, which is written after `ID.pack`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub(crate) id: CheckpointId,
    pub(crate) time: Timestamp,
    #[serde(flatten)]
    pub(crate) work: SavedWork,
    /// Beyond the target.
    pub(crate) commits: usize,
    /// Changed since the branch left the target, committed or not.
    pub(crate) files: usize,
    pub(crate) uncommitted: usize,
    /// Uncommitted files that were too large or too many.
    pub(crate) left_out: usize,
    pub(super) bytes: u64,
}

impl document::Document for Checkpoint {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

/// Oldest first.
pub(crate) fn list(record_dir: &RecordDir, reporter: &Reporter) -> Result<Vec<Checkpoint>> {
    let mut all: Vec<Checkpoint> = document::read_all(&record_dir.checkpoints(), reporter)?;
    all.sort_by_key(|checkpoint| checkpoint.id);
    Ok(all)
}
