//! An open directory that was reached without following a link. Every write and deletion goes through one.
//!
//! A path is walked one part at a time with `O_NOFOLLOW`, and `..` is refused. So a path that was joined to a
//! worktree's top cannot leave it, whatever links a commit or an agent has put there, even at this very moment.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path};

use rustix::fs::{self as at, AtFlags, FileType, Mode, OFlags, Timespec, Timestamps};
use rustix::io::Errno;

/// Passing through a directory needs no right to list it, where the system allows that.
#[cfg(target_os = "linux")]
const PASSING: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const PASSING: OFlags = OFlags::RDONLY;

/// The set-group-id and group-write bits, which `core.sharedRepository` gives git's directories.
pub(crate) const SHARED: u32 = 0o2020;

/// Who may use a new file or directory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// Whoever the umask allows, as for the files of a checkout.
    ByUmask,
    /// Whoever the umask allows, and the group of a shared directory.
    Usual,
    /// Its owner, and the group of a shared directory.
    Private,
    Exactly(u32),
}

impl Access {
    fn is_for_others(self) -> bool {
        matches!(self, Access::ByUmask | Access::Usual)
    }
}

/// An open directory. What is done through it follows no link below it.
pub(crate) struct Dir(OwnedFd);

fn mode(bits: u32) -> Mode {
    // The type is narrower on macOS.
    Mode::from_raw_mode((bits & 0o7777) as at::RawMode)
}

/// The name, if it is one plain part of a path.
fn plain(name: &OsStr) -> io::Result<&OsStr> {
    if Path::new(name).file_name() == Some(name) {
        Ok(name)
    } else {
        Err(io::Error::new(io::ErrorKind::InvalidInput, format!("'{}' leads out of its directory", name.display())))
    }
}

impl Dir {
    /// Opens the absolute `path`. A link on the way gives the error `NotADirectory`.
    pub(crate) fn open(path: &Path) -> io::Result<Dir> {
        Dir::walk(path, |directory, name| directory.enter(name))
    }

    /// Like [`Dir::open`], making the directories that are missing.
    pub(crate) fn make(path: &Path, access: Access) -> io::Result<Dir> {
        Dir::walk(path, |directory, name| match directory.enter(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => match directory.make_child(name, access) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
                _ => directory.enter(name),
            },
            entered => entered,
        })
    }

    fn walk(path: &Path, step: impl Fn(&Dir, &OsStr) -> io::Result<Dir>) -> io::Result<Dir> {
        let mut parts = path.components();
        if parts.next() != Some(Component::RootDir) {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "the path is not absolute"));
        }
        let top = Dir(at::open("/", PASSING | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?);
        parts.try_fold(top, |directory, part| step(&directory, part.as_os_str()))
    }

    fn enter(&self, name: &OsStr) -> io::Result<Dir> {
        match self.open_child(name, PASSING | OFlags::DIRECTORY) {
            Err(_) if self.type_of(name).is_ok_and(FileType::is_symlink) => Err(io::Error::new(
                io::ErrorKind::NotADirectory,
                format!("{} is a link, and boop writes through none", name.display()),
            )),
            opened => opened.map(|file| Dir(file.into())),
        }
    }

    fn type_of(&self, name: &OsStr) -> io::Result<FileType> {
        Ok(FileType::from_raw_mode(at::statat(&self.0, plain(name)?, AtFlags::SYMLINK_NOFOLLOW)?.st_mode))
    }

    /// Opens an existing file. A link is an error.
    pub(super) fn open_child(&self, name: &OsStr, flags: OFlags) -> io::Result<File> {
        Ok(at::openat(&self.0, plain(name)?, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?.into())
    }

    /// Makes a file that must not exist yet, open for reading and as `flags` say.
    pub(super) fn create(&self, name: &OsStr, flags: OFlags, access: Access) -> io::Result<File> {
        let flags = flags | OFlags::RDWR | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let first = if access.is_for_others() { 0o666 } else { 0o600 };
        let file = File::from(at::openat(&self.0, plain(name)?, flags, mode(first))?);
        match access {
            Access::Exactly(bits) => at::fchmod(&file, mode(bits))?,
            Access::Usual | Access::Private if self.is_shared()? => {
                at::fchmod(&file, mode(file.metadata()?.mode() | 0o060))?
            }
            _ => {}
        }
        Ok(file)
    }

    pub(crate) fn make_child(&self, name: &OsStr, access: Access) -> io::Result<()> {
        at::mkdirat(&self.0, plain(name)?, mode(if access.is_for_others() { 0o777 } else { 0o700 }))?;
        match access {
            Access::Exactly(bits) => self.change_mode(name, |_| bits),
            Access::Usual | Access::Private if self.is_shared()? => {
                self.change_mode(name, |bits| bits | SHARED | 0o070)
            }
            _ => Ok(()),
        }
    }

    fn is_shared(&self) -> io::Result<bool> {
        Ok(Mode::from_raw_mode(at::fstat(&self.0)?.st_mode).contains(mode(SHARED)))
    }

    pub(super) fn change_mode(&self, name: &OsStr, change: impl FnOnce(u32) -> u32) -> io::Result<()> {
        let file = self.open_child(name, OFlags::RDONLY | OFlags::NONBLOCK)?;
        Ok(at::fchmod(&file, mode(change(file.metadata()?.mode())))?)
    }

    /// Sets the times of `name` itself, be it a link.
    pub(crate) fn set_time(&self, name: &OsStr, time: Timespec) -> io::Result<()> {
        let times = Timestamps { last_access: time, last_modification: time };
        Ok(at::utimensat(&self.0, plain(name)?, &times, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    pub(crate) fn make_link(&self, name: &OsStr, target: &Path) -> io::Result<()> {
        Ok(at::symlinkat(target, &self.0, plain(name)?)?)
    }

    /// Makes `name` a copy of `original`, with its mode. They share their blocks where the file system can do that.
    pub(crate) fn make_copy(&self, name: &OsStr, original: &Path) -> io::Result<()> {
        let mut original = File::open(original)?;
        #[cfg(target_vendor = "apple")]
        if at::fclonefileat(&original, &self.0, plain(name)?, at::CloneFlags::NOFOLLOW).is_ok() {
            return Ok(());
        }
        let mut copy = self.create(name, OFlags::empty(), Access::Exactly(original.metadata()?.mode()))?;
        io::copy(&mut original, &mut copy).map(drop)
    }

    pub(super) fn rename(&self, name: &OsStr, to: &Dir, new_name: &OsStr) -> io::Result<()> {
        Ok(at::renameat(&self.0, plain(name)?, &to.0, plain(new_name)?)?)
    }

    pub(super) fn remove_empty_directory(&self, name: &OsStr) -> io::Result<()> {
        Ok(at::unlinkat(&self.0, plain(name)?, AtFlags::REMOVEDIR)?)
    }

    pub(super) fn remove_file(&self, name: &OsStr) -> io::Result<()> {
        Ok(at::unlinkat(&self.0, plain(name)?, AtFlags::empty())?)
    }

    /// Removes a file, a link or a whole directory. One that is gone already is no error.
    pub(super) fn remove(&self, name: &OsStr) -> io::Result<()> {
        let removed = match self.type_of(name) {
            Ok(FileType::Directory) => self.remove_directory(name),
            Ok(_) => self.remove_file(name),
            Err(error) => Err(error),
        };
        removed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }

    fn remove_directory(&self, name: &OsStr) -> io::Result<()> {
        let open = || self.open_child(name, OFlags::RDONLY | OFlags::DIRECTORY);
        let directory = match open() {
            Err(error) if Errno::from_io_error(&error) == Some(Errno::ACCESS) => {
                at::chmodat(&self.0, name, Mode::RWXU, AtFlags::empty())?;
                open()?
            }
            opened => opened?,
        };
        // Go's module cache, for one, makes its directories read-only.
        if directory.metadata()?.mode() & 0o700 != 0o700 {
            at::fchmod(&directory, Mode::RWXU)?;
        }
        let entries = at::Dir::read_from(&directory)?.collect::<Result<Vec<_>, _>>()?;
        let mut children: Vec<_> =
            entries.iter().map(|entry| OsStr::from_bytes(entry.file_name().to_bytes())).collect();
        children.retain(|child| *child != "." && *child != "..");
        // Last, so that a checkout whose removal is cut short can still be told from a stranger's directory.
        children.sort_by_key(|child| *child == ".git");
        let directory = Dir(directory.into());
        children.into_iter().try_for_each(|child| directory.remove(child))?;
        self.remove_empty_directory(name)
    }
}
