//! Saved states of a worktree: its commits, and its uncommitted files that git does not ignore.
//!
//! Each is a document and a pack of what the target lacks. They lie in the record's directory, and so go into the trash with it.

mod saver;
mod thinning;

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::git::SavedWork;
use crate::store::{Name, Store, document};
pub(crate) use saver::{Present, Saver};

/// Counts a worktree's checkpoints from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct CheckpointId(u32);

impl fmt::Display for CheckpointId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl FromStr for CheckpointId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<CheckpointId, &'static str> {
        text.parse().map(CheckpointId).map_err(|_| "expected a checkpoint's number, as --list shows it")
    }
}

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
    bytes: u64,
}

impl document::Document for Checkpoint {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

impl CheckpointId {
    fn document(self, directory: &Path) -> PathBuf {
        directory.join(format!("{self}.json"))
    }

    pub(crate) fn pack(self, directory: &Path) -> PathBuf {
        directory.join(format!("{self}.pack"))
    }
}

/// Oldest first.
pub(crate) fn list(store: &Store, name: &Name) -> Result<Vec<Checkpoint>> {
    let mut all: Vec<Checkpoint> = document::read_all(&store.record_dir(name).checkpoints(), &store.reporter)?;
    all.sort_by_key(|checkpoint| checkpoint.id);
    Ok(all)
}
