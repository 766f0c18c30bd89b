//! `switch.json`: the worktree that `switch -` returns to.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::store::{Store, document};

/// Where the last `switch` came from.
#[derive(Serialize, Deserialize)]
pub(crate) struct LastVisit {
    path: PathBuf,
}

impl document::Document for LastVisit {
    const VERSION: u64 = 1;
}

pub(crate) fn note(store: &Store, path: PathBuf) -> Result<()> {
    document::write_anew(&store.path("switch.json"), &LastVisit { path })
}

pub(crate) fn read(store: &Store) -> Result<Option<PathBuf>> {
    Ok(document::read_or_report(&store.path("switch.json"), &store.reporter)?.map(|LastVisit { path }| path))
}
