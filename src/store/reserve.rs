//! A little disk space that is kept back, since freeing a full disk takes a few writes first.

use super::Store;
use crate::files::{self, Access};

const BYTES: u64 = 256 << 10;

impl Store {
    fn is_nearly_full(&self) -> bool {
        let space = rustix::fs::statvfs(&self.directory);
        space.is_ok_and(|space| space.f_blocks > 0 && space.f_bavail.saturating_mul(space.f_frsize) < 2 * BYTES)
    }

    /// Sets the space aside, if it is not yet and there is room. Nothing depends on that having worked.
    pub(crate) fn keep_reserve(&self) {
        let file = self.path("reserve");
        if !files::exists(&file) && !self.is_nearly_full() {
            // Random, since a file system that compresses would store zeros in no space.
            let bytes: Vec<u8> = (0..BYTES / 16).flat_map(|_| uuid::Uuid::new_v4().into_bytes()).collect();
            let _ = files::replace(&file, &bytes, Access::Private);
        }
    }

    pub(crate) fn use_reserve_if_full(&self) {
        if self.is_nearly_full() {
            files::remove_file(&self.path("reserve"));
        }
    }
}
