//! File operations that several layers need: looking here, changing in `change`.

mod change;
mod dir;
mod patterns;
pub(crate) mod sync;

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

pub(crate) use change::*;
pub(crate) use dir::{Access, Dir, SHARED};
pub(crate) use patterns::Patterns;

use crate::error::{AtPath, Kind, Result, bail};
use crate::text;

/// Starts the name of a file that is still being written, and that a kill may leave behind.
pub(crate) const UNFINISHED: &str = ".boop-tmp-";

/// Turns "there is no such file" into `None`.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// True for a dangling link too.
pub(crate) fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub(crate) fn is_real_directory(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// Whether no directory above the absolute `path` is a link. It may be one itself.
pub(crate) fn is_behind_no_link(path: &Path) -> bool {
    path.parent().is_some_and(|parent| resolve(parent) == parent)
}

/// Whether both are spellings of one name, on a file system that folds case or accents.
pub(crate) fn is_same_place(one: &Path, other: &Path) -> bool {
    let fold = |path: &Path| text::folded(&path.to_string_lossy());
    let identity = |path: &Path| path.symlink_metadata().ok().map(|found| (found.dev(), found.ino()));
    one == other || (fold(one) == fold(other) && identity(one).is_some_and(|found| Some(found) == identity(other)))
}

/// Whether a rename could go from one to the other. Neither need exist yet.
pub(crate) fn is_on_one_device(one: &Path, other: &Path) -> bool {
    let device = |path: &Path| path.ancestors().find_map(|above| above.metadata().ok()).map(|found| found.dev());
    device(one) == device(other)
}

pub(crate) fn is_missing_or_empty(path: &Path) -> bool {
    !exists(path) || (is_real_directory(path) && fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none()))
}

/// What a directory holds, sorted. A missing one holds nothing.
pub(crate) fn children(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = if_present(fs::read_dir(directory)).at("list", directory)?.into_iter().flatten();
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>().at("list", directory)?;
    paths.sort();
    Ok(paths)
}

/// Reads a text file that a user wrote, refusing one that is larger than `limit` bytes.
pub(crate) fn read_limited(path: &Path, limit: u64, kind: Kind) -> Result<Option<Vec<u8>>> {
    let Some(file) = if_present(File::open(path)).at("read", path)? else { return Ok(None) };
    read_opened(file, path, limit, kind).map(Some)
}

/// Like [`read_limited`], for a file that is open already.
pub(crate) fn read_opened(file: impl Read, path: &Path, limit: u64, kind: Kind) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(limit + 1).read_to_end(&mut bytes).at("read", path)?;
    require_text(bytes, path, limit, kind)
}

/// Refuses what [`read_limited`] would, were it the content of `path`.
pub(crate) fn require_text(bytes: Vec<u8>, path: &Path, limit: u64, kind: Kind) -> Result<Vec<u8>> {
    if bytes.len() as u64 > limit {
        bail!(kind.because(format!("{} is larger than the limit of {} KiB", path.display(), limit / 1024)));
    }
    if bytes.contains(&0) {
        bail!(
            kind.because(format!("{} holds NUL bytes: it is binary or UTF-16", path.display()))
                .hint("save it as UTF-8")
        );
    }
    if bytes.trim_ascii_end().contains(&b'\r') && !bytes.contains(&b'\n') {
        bail!(
            kind.because(format!("the lines of {} end in carriage returns alone", path.display()))
                .hint("save it with LF or CRLF line ends")
        );
    }
    Ok(bytes)
}

/// Waits for the lock on an existing file, which is held until every copy of the handle is closed.
pub(crate) fn open_locked(path: &Path) -> Result<File> {
    File::open(path).and_then(|file| file.lock().map(|()| file)).at("lock", path)
}

/// A directory for temporary files, with no link in its path. It goes when it is dropped.
pub(crate) fn scratch_directory() -> Result<tempfile::TempDir> {
    let place = resolve(&std::env::temp_dir());
    tempfile::tempdir_in(&place).at("write in", &place)
}

/// `path` with the links above it followed, for a place that the user chose, such as a linked hooks directory.
pub(crate) fn resolve_parent(path: &Path) -> PathBuf {
    path.parent().zip(path.file_name()).map_or(path.to_owned(), |(parent, name)| resolve(parent).join(name))
}

/// Where `path` leads, if it is itself a link.
pub(crate) fn follow_own_link(path: PathBuf) -> PathBuf {
    if path.is_symlink() { resolve(&path) } else { path }
}

/// The absolute `path` as git would spell it, though its last parts may not exist yet.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    if let Ok(existing) = path.canonicalize() {
        return existing;
    }
    let mut resolved = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    resolved
}

/// The last `lines` lines of a file of any size.
pub(crate) fn tail(mut file: &File, lines: usize) -> io::Result<String> {
    const WINDOW: u64 = 16 * 1024;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(WINDOW)))?;
    let mut bytes = Vec::new();
    file.take(WINDOW).read_to_end(&mut bytes)?;
    Ok(text::last_lines(&String::from_utf8_lossy(&bytes), lines))
}

/// An XDG base directory, such as `XDG_CONFIG_HOME` with its default of `.config` in the home directory.
pub(crate) fn xdg_directory(variable: &str, in_home: &str) -> Option<PathBuf> {
    let absolute = |name: &str| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    absolute(variable).or_else(|| Some(absolute("HOME")?.join(in_home)))
}

/// The bytes that are free on the file system of `path`. With no inode left, none are.
pub(crate) fn free_space(path: &Path) -> Option<u64> {
    let space = rustix::fs::statvfs(path).ok().filter(|space| space.f_blocks > 0)?;
    let lacks_inodes = space.f_files > 0 && space.f_favail == 0;
    Some(if lacks_inodes { 0 } else { space.f_bavail.saturating_mul(space.f_frsize) })
}
