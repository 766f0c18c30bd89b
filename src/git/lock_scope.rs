//! Which of git's lock files a command may take.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// What some git commands write to.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct LockScope {
    /// The git directory of a checkout, which stands for its branch too, or of a remote on this machine.
    pub(super) git_dir: Option<PathBuf>,
    /// One that ends in a slash stands for all below it.
    pub(super) refs: Vec<String>,
}

impl LockScope {
    pub(crate) fn of(git_dir: &Path) -> LockScope {
        LockScope { git_dir: Some(git_dir.to_owned()), refs: Vec::new() }
    }

    pub(crate) fn with_refs(mut self, refs: impl IntoIterator<Item = String>) -> LockScope {
        self.refs.extend(refs);
        self
    }
}
