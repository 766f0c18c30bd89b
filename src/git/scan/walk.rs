//! Going through a checkout's directories beside its index: one `fstatat` for each file, and no link followed.

use std::collections::HashSet;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use foldhash::fast::RandomState;
use gix::index::Entry;
use gix::index::entry::Mode as EntryMode;
use rayon::prelude::*;
use rustix::fs::{self as at, AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use super::stamped_index::StampedIndex;
use crate::git::command::path;

/// A directory with more files below it shares them between the cores.
const FILES_FOR_ONE_CORE: usize = if cfg!(test) { 4 } else { 20_000 };

/// Where the files and the index differ, by paths from the top.
#[derive(Default)]
pub(super) struct Differences<'a> {
    pub(super) changed: Vec<PathBuf>,
    /// Regular files of the right size and mode, whose times do not show that they are unchanged.
    pub(super) touched: Vec<(PathBuf, &'a Entry)>,
    /// Each with whether it is a directory.
    pub(super) untracked: Vec<(PathBuf, bool)>,
}

struct Walk<'a> {
    index: &'a StampedIndex,
}

/// Compares those `entries` of the index. `None` if something cannot be read, or is for git to judge.
pub(super) fn walk<'a>(top: &Path, index: &'a StampedIndex, entries: &'a [Entry]) -> Option<Differences<'a>> {
    let mut found = Differences::default();
    Walk { index }.directory(open(at::CWD, top).ok()?, b"", entries, &mut found)?;
    Some(found)
}

fn open(parent: BorrowedFd, name: impl rustix::path::Arg) -> Result<OwnedFd, Errno> {
    at::openat(parent, name, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
}

/// Calls `each` for all that the directory holds. The type may be unknown.
#[allow(clippy::while_let_on_iterator, reason = "`RawDir` is no iterator")]
fn list(directory: OwnedFd, mut each: impl FnMut(&[u8], FileType) -> Option<()>) -> Option<()> {
    // Each request makes ext4 find its place again, and `Dir` begins with small ones.
    #[cfg(target_os = "linux")]
    let mut buffer = [std::mem::MaybeUninit::uninit(); 32 << 10];
    #[cfg(target_os = "linux")]
    let mut entries = at::RawDir::new(directory, &mut buffer);
    #[cfg(not(target_os = "linux"))]
    let mut entries = at::Dir::new(directory).ok()?;
    while let Some(entry) = entries.next() {
        let entry = entry.ok()?;
        let name = entry.file_name().to_bytes();
        if name != b"." && name != b".." {
            each(name, entry.file_type())?;
        }
    }
    Some(())
}

impl<'a> Walk<'a> {
    fn name(&self, entry: &'a Entry) -> &'a [u8] {
        entry.path(&self.index.state)
    }

    /// `entries` are all those whose names begin with `prefix`, which is empty or ends in a slash.
    fn directory(
        &self,
        opened: OwnedFd,
        prefix: &[u8],
        entries: &'a [Entry],
        found: &mut Differences<'a>,
    ) -> Option<()> {
        let mut tracked = HashSet::with_capacity_and_hasher(entries.len().min(1024), RandomState::default());
        let (mut inner, mut rest) = (Vec::new(), entries);
        while let Some(first) = rest.first() {
            let below = self.name(first).strip_prefix(prefix)?;
            let slash = below.iter().position(|&byte| byte == b'/');
            let name = &below[..slash.unwrap_or(below.len())];
            // An agent can write any index.
            if matches!(name, b"" | b"." | b"..") {
                return None;
            }
            tracked.insert(name);
            if slash.is_some() {
                let own = &self.name(first)[..=prefix.len() + name.len()];
                let count = rest.iter().take_while(|entry| self.name(entry).starts_with(own)).count();
                inner.push((name, own, rest.split_off(..count)?));
            } else {
                self.file(opened.as_fd(), name, rest.split_off_first()?, found)?;
            }
        }
        let enter = |(name, own, entries): (&[u8], &[u8], &'a [Entry]), found: &mut Differences<'a>| {
            match open(opened.as_fd(), name) {
                Ok(directory) => return self.directory(directory, own, entries, found),
                Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => found.changed.push(path(&own[..own.len() - 1])),
                Err(_) => return None,
            }
            Some(())
        };
        if entries.len() > FILES_FOR_ONE_CORE {
            let apart = |directory| {
                let mut own = Differences::default();
                enter(directory, &mut own).map(|()| own)
            };
            for part in inner.into_par_iter().map(apart).collect::<Option<Vec<_>>>()? {
                found.changed.extend(part.changed);
                found.touched.extend(part.touched);
                found.untracked.extend(part.untracked);
            }
        } else {
            inner.into_iter().try_for_each(|directory| enter(directory, found))?;
        }
        list(opened, |name, kind| {
            let is_own_git = name == b".git" && prefix.is_empty();
            if !tracked.contains(name) && !is_own_git {
                let is_usual = matches!(kind, FileType::Directory | FileType::RegularFile | FileType::Symlink);
                (is_usual && !name.eq_ignore_ascii_case(b".git")).then_some(())?;
                found.untracked.push((path(&[prefix, name].concat()), kind == FileType::Directory));
            }
            Some(())
        })
    }

    fn file(&self, parent: BorrowedFd, name: &[u8], entry: &'a Entry, found: &mut Differences<'a>) -> Option<()> {
        let whole_name = || path(self.name(entry));
        if entry.mode == EntryMode::COMMIT {
            // A submodule that is not checked out is an empty directory.
            if open(parent, name).ok().and_then(|directory| list(directory, |_, _| None)).is_none() {
                found.changed.push(whole_name());
            }
            return Some(());
        }
        match at::statat(parent, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) if has_shape_of(&stat, entry) && self.index.has_times_of(&stat, entry) => {}
            Ok(stat) if has_shape_of(&stat, entry) && entry.mode != EntryMode::SYMLINK => {
                found.touched.push((whole_name(), entry))
            }
            Ok(_) | Err(Errno::NOENT) => found.changed.push(whole_name()),
            Err(_) => return None,
        }
        Some(())
    }
}

/// Whether the type, the execute bit and the size are right.
fn has_shape_of(stat: &Stat, entry: &Entry) -> bool {
    let mode = match FileType::from_raw_mode(stat.st_mode) {
        FileType::Symlink => EntryMode::SYMLINK,
        FileType::RegularFile if stat.st_mode & 0o100 != 0 => EntryMode::FILE_EXECUTABLE,
        FileType::RegularFile => EntryMode::FILE,
        _ => return false,
    };
    // A size of zero is also git's mark on an entry that it does not trust.
    mode == entry.mode && stat.st_size == i64::from(entry.stat.size) && (stat.st_size != 0 || entry.id.is_empty_blob())
}
