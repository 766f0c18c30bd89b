//! Waiting until what was written would survive a power cut.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::thread;

use rustix::io::Errno;

use super::if_present;
use crate::error::{AtPath, Result};

/// A file system serves the requests that wait at one moment with one write of its journal.
const AT_ONCE: usize = 16;
/// Past this, flushing all that the file system holds is quicker.
const MAX_SINGLE_FILES: usize = 2000;

/// Some network and user-space file systems cannot sync, and then nothing more can be done.
fn unless_unsupported(synced: io::Result<()>) -> io::Result<()> {
    match synced.as_ref().err().and_then(Errno::from_io_error) {
        Some(Errno::INVAL | Errno::NOTSUP | Errno::NOSYS) => Ok(()),
        _ => synced,
    }
}

/// Hands the file to the drive. On macOS it may then still be in the drive's cache, which [`names`] empties.
pub(crate) fn flush(file: &File) -> io::Result<()> {
    unless_unsupported(rustix::fs::fsync(file).map_err(io::Error::from))
}

/// Syncs the directory that holds `path`, and so the making, renaming or deleting of that name.
pub(crate) fn names(path: &Path) -> Result<()> {
    let directory = path.parent().unwrap_or(path);
    unless_unsupported(File::open(directory).and_then(|opened| opened.sync_all())).at("sync", directory)
}

/// Syncs those of the files that exist, which are all on one file system, and their names.
pub(crate) fn files(paths: &[PathBuf]) -> Result<()> {
    let present: Vec<_> = paths.iter().filter(|path| path.symlink_metadata().is_ok_and(|it| it.is_file())).collect();
    let Some(first) = present.first() else { return Ok(()) };
    if present.len() > MAX_SINGLE_FILES {
        return file_system(first);
    }
    let directories: BTreeSet<_> = present.iter().filter_map(|path| path.parent()).collect();
    let all: Vec<&Path> = present.iter().map(|path| path.as_path()).chain(directories).collect();
    let flush_one = |path: &&Path| {
        if_present(File::open(path)).and_then(|file| file.as_ref().map_or(Ok(()), flush)).at("sync", path)
    };
    thread::scope(|scope| {
        let shares = all.chunks(all.len().div_ceil(AT_ONCE));
        let threads: Vec<_> = shares.map(|share| scope.spawn(|| share.iter().try_for_each(flush_one))).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    names(first)
}

/// Syncs everything on the file system of `path`. That takes long while others write, so a person should not wait for it.
pub(crate) fn file_system(path: &Path) -> Result<()> {
    #[cfg(target_os = "linux")]
    let synced = File::open(path).and_then(|file| Ok(rustix::fs::syncfs(file)?));
    #[cfg(not(target_os = "linux"))]
    let synced = {
        rustix::fs::sync();
        File::open(path).and_then(|file| file.sync_all())
    };
    unless_unsupported(synced).at("sync", path)
}
