//! File operations that several layers need.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use crate::error::{AtPath, Kind, Result, bail};

/// Starts the name of a file that is still being written, and that a kill may leave behind.
pub(crate) const UNFINISHED: &str = ".boop-tmp-";

pub(crate) const OWNER_ONLY: u32 = 0o600;
/// As far as the umask allows.
pub(crate) const WORLD_READABLE: u32 = 0o644;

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
    let mut bytes = Vec::new();
    file.take(limit + 1).read_to_end(&mut bytes).at("read", path)?;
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
    Ok(Some(bytes))
}

pub(crate) fn make_parent(path: &Path) -> Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).at("create", parent)?;
    Ok(parent)
}

/// Readers see the old content or the new, never a part. A link at `path` is replaced, not followed.
pub(crate) fn replace(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let (mut builder, permissions) = (tempfile::Builder::new(), Permissions::from_mode(mode));
    builder.prefix(UNFINISHED).permissions(permissions.clone());
    let mut file = builder.tempfile_in(make_parent(path)?).at("write", path)?;
    file.write_all(content).at("write", path)?;
    if mode != WORLD_READABLE {
        file.as_file().set_permissions(permissions).at("write", path)?;
    }
    file.persist(path).map(drop).map_err(|failure| failure.error).at("write", path)
}

/// Opens a log that only its owner can read.
pub(crate) fn append_to(path: &Path) -> Result<File> {
    make_parent(path)?;
    OpenOptions::new().create(true).read(true).append(true).mode(OWNER_ONLY).open(path).at("open", path)
}

/// Waits for the lock on an existing file, which is held until every copy of the handle is closed.
pub(crate) fn open_locked(path: &Path) -> Result<File> {
    File::open(path).and_then(|file| file.lock().map(|()| file)).at("lock", path)
}

pub(crate) fn rename(from: &Path, to: &Path) -> Result<()> {
    make_parent(to)?;
    fs::rename(from, to).at(&format!("move {} to", from.display()), to)
}

/// Removes a file or a whole directory, read-only parts included. Links are never followed.
pub(crate) fn remove(path: &Path) -> Result<()> {
    if !is_real_directory(path) {
        return if_present(fs::remove_file(path)).map(drop).at("remove", path);
    }
    if fs::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    // Go's module cache, for one, makes its directories read-only.
    for entry in walkdir::WalkDir::new(path).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
        let _ = fs::set_permissions(entry.path(), Permissions::from_mode(0o700));
    }
    if_present(fs::remove_dir_all(path)).map(drop).at("remove", path)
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
    let text = String::from_utf8_lossy(&bytes);
    let all: Vec<_> = text.trim_end().lines().collect();
    Ok(all[all.len().saturating_sub(lines)..].join("\n"))
}

/// An XDG base directory, such as `XDG_CONFIG_HOME` with its default of `.config` in the home directory.
pub(crate) fn xdg_directory(variable: &str, in_home: &str) -> Option<PathBuf> {
    let absolute = |name: &str| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    absolute(variable).or_else(|| Some(absolute("HOME")?.join(in_home)))
}
