//! Writing, moving and deleting by absolute path. None of these follows a link, on the way or at the end.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::thread;

use rustix::fs::OFlags;

use super::dir::{Access, Dir};
use super::{UNFINISHED, if_present, sync};
use crate::error::{AtPath, Result};
use crate::text;

/// The directory that holds `path`, opened by `reach`, and the name in it.
fn split(path: &Path, reach: fn(&Path) -> io::Result<Dir>) -> io::Result<(Dir, &OsStr)> {
    let (parent, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    Ok((reach(parent)?, name))
}

fn make(directory: &Path) -> io::Result<Dir> {
    Dir::make(directory, Access::Usual)
}

pub(crate) fn make_directories(path: &Path) -> Result<()> {
    make(path).map(drop).at("create", path)
}

pub(crate) fn make_parent(path: &Path) -> Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    make_directories(parent).map(|()| parent)
}

/// Makes a directory that must not exist yet.
pub(crate) fn make_directory(path: &Path, access: Access) -> Result<()> {
    split(path, make).and_then(|(parent, name)| parent.make_child(name, access)).at("create", path)
}

pub(crate) fn make_link(path: &Path, target: &Path) -> Result<()> {
    split(path, make).and_then(|(parent, name)| parent.make_link(name, target)).at("link", path)
}

pub(crate) fn copy(original: &Path, path: &Path) -> Result<()> {
    let copied = split(path, make).and_then(|(parent, name)| parent.make_copy(name, original));
    copied.at(&format!("copy {} to", original.display()), path)
}

/// Makes a file that must not exist yet.
pub(crate) fn create(path: &Path, access: Access) -> io::Result<File> {
    split(path, make).and_then(|(parent, name)| parent.create(name, OFlags::empty(), access))
}

/// Readers see the old content or the new, never a part. A link at `path` is replaced.
pub(crate) fn replace(path: &Path, content: &[u8], access: Access) -> Result<()> {
    replace_by(path, access, |mut file| file.write_all(content))
}

/// Like [`replace`], and returns only when the file would survive a power cut.
pub(crate) fn replace_durably(path: &Path, content: &[u8], access: Access) -> Result<()> {
    replace_by(path, access, |mut file| file.write_all(content).and_then(|()| sync::flush(file)))?;
    sync::names(path)
}

/// Like [`replace_durably`], for a file of the user's, which keeps its mode. `access` is for a new one.
pub(crate) fn rewrite_durably(path: &Path, content: &[u8], access: Access) -> Result<()> {
    let kept = path.metadata().ok().map(|found| Access::Exactly(found.permissions().mode() & 0o777));
    replace_durably(path, content, kept.unwrap_or(access))
}

fn replace_by(path: &Path, access: Access, fill: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
    let (parent, name) = split(path, make).at("write", path)?;
    let draft = OsString::from(format!("{UNFINISHED}{}", text::random_hex(8)));
    let file = parent.create(&draft, OFlags::empty(), access).at("write", path)?;
    let written = fill(&file).and_then(|()| parent.rename(&draft, &parent, name));
    if written.is_err() {
        let _ = parent.remove_file(&draft);
    }
    written.at("write", path)
}

/// Opens a log for reading and appending, and makes it if need be.
pub(crate) fn append_to(path: &Path, access: Access) -> Result<File> {
    open_or_create(path, OFlags::APPEND, access).at("open", path)
}

/// Opens a file for reading and writing, and makes it if need be.
pub(crate) fn open_to_update(path: &Path) -> Result<File> {
    open_or_create(path, OFlags::empty(), Access::Usual).at("open", path)
}

fn open_or_create(path: &Path, flags: OFlags, access: Access) -> io::Result<File> {
    let (parent, name) = split(path, make)?;
    loop {
        if let Some(file) = if_present(parent.open_child(name, flags | OFlags::RDWR))? {
            return Ok(file);
        }
        match parent.create(name, flags, access) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => return created,
        }
    }
}

/// Opens a plain file for reading. A link or a pipe in its place, as an agent may leave one, counts as no file.
pub(crate) fn open_plain(path: &Path) -> Option<File> {
    let (parent, name) = split(path, Dir::open).ok()?;
    let file = parent.open_child(name, OFlags::RDONLY | OFlags::NONBLOCK).ok()?;
    file.metadata().ok()?.is_file().then_some(file)
}

/// Opens a named pipe without waiting for its other end. A link or any other file in its place is an error.
pub(crate) fn open_pipe(path: &Path, direction: OFlags) -> io::Result<File> {
    let (parent, name) = split(path, Dir::open)?;
    let pipe = parent.open_child(name, direction | OFlags::NONBLOCK)?;
    if !pipe.metadata()?.file_type().is_fifo() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    rustix::fs::fcntl_setfl(&pipe, OFlags::empty())?;
    Ok(pipe)
}

/// Makes a named pipe for its owner alone, in a directory that must not exist yet.
pub(crate) fn make_pipe(path: &Path) -> Result<()> {
    make_directory(path.parent().unwrap_or(path), Access::Private)?;
    let spelled = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: the path is a valid C string. rustix has no such call for macOS.
    if unsafe { libc::mkfifo(spelled.as_ptr(), 0o600) } == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error()).at("create", path)
    }
}

pub(crate) fn set_mode(path: &Path, bits: u32) -> Result<()> {
    split(path, Dir::open).and_then(|(parent, name)| parent.change_mode(name, |_| bits)).at("set the mode of", path)
}

/// Sets the time of modification, in seconds since 1970.
pub(crate) fn set_time(path: &Path, seconds: i64) -> Result<()> {
    let time = rustix::fs::Timespec { tv_sec: seconds, tv_nsec: 0 };
    split(path, Dir::open).and_then(|(parent, name)| parent.set_time(name, time)).at("date", path)
}

/// Makes the directory that is to hold `to`, if need be.
pub(crate) fn rename(from: &Path, to: &Path) -> Result<()> {
    let moved = split(from, Dir::open).and_then(|(old_parent, old_name)| {
        let (new_parent, new_name) = split(to, make)?;
        old_parent.rename(old_name, &new_parent, new_name)
    });
    moved.at(&format!("move {} to", from.display()), to)
}

/// Removes a file, a link or a whole directory, read-only parts included. What is missing or behind a link is left.
pub(crate) fn remove(path: &Path) -> Result<()> {
    let found = if_present(split(path, Dir::open)).at("remove", path)?;
    found.map_or(Ok(()), |(parent, name)| parent.remove(name).at("remove", path))
}

/// Gives whether there was a file or link that could be removed.
pub(crate) fn remove_file(path: &Path) -> bool {
    split(path, Dir::open).and_then(|(parent, name)| parent.remove_file(name)).is_ok()
}

/// Removes those of the files and links that can be. Several threads do it, as each mostly waits for the disk.
pub(crate) fn remove_files(paths: &[PathBuf]) {
    const THREADS: usize = 8;
    let remove_share = |share: &[PathBuf]| {
        for neighbours in share.chunk_by(|one, other| one.parent() == other.parent()) {
            if let Ok((parent, _)) = split(&neighbours[0], Dir::open) {
                neighbours.iter().filter_map(|path| path.file_name()).for_each(|name| drop(parent.remove_file(name)));
            }
        }
    };
    thread::scope(|scope| {
        for share in paths.chunks(paths.len().div_ceil(THREADS).max(64)) {
            scope.spawn(|| remove_share(share));
        }
    });
}

/// Gives whether there was an empty directory that could be removed.
pub(crate) fn remove_if_empty(path: &Path) -> bool {
    split(path, Dir::open).and_then(|(parent, name)| parent.remove_empty_directory(name)).is_ok()
}
