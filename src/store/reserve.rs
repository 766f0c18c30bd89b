//! A little disk space that is kept back, since freeing a full disk takes a few writes first.

use std::fs::File;
use std::io::Read;

use super::Store;
use crate::files::{self, Access};

const BYTES: u64 = 256 << 10;

impl Store {
    fn is_nearly_full(&self) -> bool {
        files::free_space(&self.directory).is_some_and(|free| free < 2 * BYTES)
    }

    /// Sets the space aside, if it is not yet and there is room. Nothing depends on that having worked.
    pub(crate) fn keep_reserve(&self) {
        let file = self.path("reserve");
        if !files::exists(&file) && !self.is_nearly_full() {
            // Random, since a file system that compresses would store zeros in no space.
            let mut bytes = vec![0; BYTES as usize];
            if File::open("/dev/urandom").and_then(|mut random| random.read_exact(&mut bytes)).is_ok() {
                let _ = files::replace(&file, &bytes, Access::Private);
            }
        }
    }

    pub(crate) fn use_reserve_if_full(&self) {
        if self.is_nearly_full() {
            files::remove_file(&self.path("reserve"));
        }
    }
}
