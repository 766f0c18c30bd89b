//! The number of a checkpoint, and the files that it names.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Counts a worktree's checkpoints from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct CheckpointId(pub(crate) u32);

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

impl CheckpointId {
    pub(crate) fn document(self, directory: &Path) -> PathBuf {
        directory.join(format!("{self}.json"))
    }

    pub(crate) fn pack(self, directory: &Path) -> PathBuf {
        directory.join(format!("{self}.pack"))
    }
}
