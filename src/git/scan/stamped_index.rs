//! An index with the time of its writing, which together say that a file is unchanged without its being read.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use gix::index::{Entry, State};
use rustix::fs::Stat;

use crate::git::Oid;

/// An index as it was read.
pub(super) struct StampedIndex {
    pub(super) state: State,
    /// The second in which it was written. A file that is as new may have changed again unnoticed.
    written: u32,
}

impl StampedIndex {
    /// `like` is any id of the repository. `None` if the file cannot be read.
    pub(super) fn read(file: &Path, like: Oid) -> Option<StampedIndex> {
        let (mut file, mut bytes) = (File::open(file).ok()?, Vec::new());
        let written = file.metadata().ok()?.mtime() as u32;
        file.read_to_end(&mut bytes).ok()?;
        let options = gix::index::decode::Options { thread_limit: Some(1), ..Default::default() };
        let (state, _) = State::from_bytes(&bytes, UNIX_EPOCH.into(), like.0.kind(), options).ok()?;
        Some(StampedIndex { state, written })
    }

    /// The index keeps the low 32 bits of each.
    pub(super) fn has_times_of(&self, stat: &Stat, Entry { stat: known, .. }: &Entry) -> bool {
        (stat.st_mtime as u32, stat.st_mtime_nsec as u32) == (known.mtime.secs, known.mtime.nsecs)
            && (stat.st_ctime as u32, stat.st_ctime_nsec as u32) == (known.ctime.secs, known.ctime.nsecs)
            && (stat.st_ino as u32, stat.st_uid, stat.st_gid) == (known.ino, known.uid, known.gid)
            && known.mtime.secs < self.written
    }
}
