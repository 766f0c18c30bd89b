//! Holding a checkout's index while its files change, so that no git can stage or commit them half way.

use std::io;
use std::path::{Path, PathBuf};

use super::Checkout;
use super::changes::copy_index;
use crate::error::{AtPath, Result};
use crate::files::{self, Access, sync};

/// Git's own `index.lock`, with a copy of the index to change meanwhile. Dropping it releases the lock.
pub(super) struct IndexLock {
    index: PathBuf,
    lock: PathBuf,
    draft: PathBuf,
}

impl IndexLock {
    /// The inner error is the lock's file, which another git has.
    pub(super) fn try_take(checkout: &Checkout) -> Result<Result<IndexLock, PathBuf>> {
        let [index, lock, draft] = ["index", "index.lock", "index.boop.lock"].map(|name| checkout.git_dir.join(name));
        match files::create(&lock, Access::Usual) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(Err(lock)),
            created => created.at("create", &lock)?,
        };
        let held = IndexLock { index, lock, draft };
        files::remove(&held.draft)?;
        copy_index(&held.index, &files::create(&held.draft, Access::Usual).at("create", &held.draft)?)?;
        Ok(Ok(held))
    }

    /// For `GIT_INDEX_FILE`.
    pub(super) fn draft(&self) -> &Path {
        &self.draft
    }

    /// Makes the draft the index.
    pub(super) fn publish(&self) -> Result<()> {
        files::rename(&self.draft, &self.index).and_then(|()| sync::names(&self.index))
    }
}

impl Drop for IndexLock {
    fn drop(&mut self) {
        files::remove_file(&self.draft);
        files::remove_file(&self.lock);
    }
}
