//! Hearing from the system which files have changed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use notify::event::{CreateKind, ModifyKind};
use notify::{Config, Event, EventKind, EventKindMask, PathOp, RecommendedWatcher, RecursiveMode, Watcher};

use crate::files;
use crate::git::Checkout;

/// A build may change more files between two looks than are worth remembering.
const MOST_PATHS: usize = 20_000;
/// inotify watches one directory at a time, and macOS a whole tree.
const IS_BY_DIRECTORY: bool = cfg!(target_os = "linux");

/// What has happened since the last look.
#[derive(Default)]
pub(super) struct Changed {
    pub(super) paths: HashSet<PathBuf>,
    /// Those that may be new directories.
    pub(super) arrivals: HashSet<PathBuf>,
    /// Some changes are not among the paths.
    pub(super) is_incomplete: bool,
}

/// The watches of one command.
pub(super) struct Notifications {
    /// `None` where the system gives no more.
    watcher: Option<RecommendedWatcher>,
    changed: Arc<(Mutex<Changed>, Condvar)>,
    /// How many more directories of worktrees may be watched.
    room: usize,
}

impl Notifications {
    pub(super) fn new() -> Notifications {
        let changed = Arc::<(Mutex<Changed>, Condvar)>::default();
        let shared = Arc::clone(&changed);
        let note = move |event: notify::Result<Event>| {
            shared.0.lock().unwrap_or_else(PoisonError::into_inner).add(event.ok());
            shared.1.notify_one();
        };
        let config = Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
        // The limit is the user's, whose editor needs its share.
        let limit =
            std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok().and_then(|it| it.trim().parse().ok());
        Notifications {
            watcher: RecommendedWatcher::new(note, config).ok(),
            changed,
            room: limit.unwrap_or(usize::MAX) / 2,
        }
    }

    pub(super) fn watch(&mut self, directory: &Path, mode: RecursiveMode) -> bool {
        self.watcher.as_mut().is_some_and(|watcher| watcher.watch(directory, mode).is_ok())
    }

    /// Watches the directories of a worktree that git tracks or does not ignore. `watched` counts them.
    pub(super) fn watch_worktree(&mut self, checkout: &Checkout, watched: &mut usize) -> bool {
        let top = &checkout.path;
        if !IS_BY_DIRECTORY {
            return self.watch(top, RecursiveMode::Recursive);
        }
        let mut walk = ignore::WalkBuilder::new(top);
        walk.hidden(false).ignore(false).parents(false);
        walk.filter_entry(|entry| entry.file_name() != ".git" && entry.file_type().is_some_and(|kind| kind.is_dir()));
        let tracked = checkout.committed_directories().into_iter().flatten().map(|directory| top.join(directory));
        let mut directories: HashSet<_> = walk.build().flatten().map(ignore::DirEntry::into_path).collect();
        let ignored: Vec<_> = tracked
            .filter(|directory| !directories.contains(directory) && files::is_real_directory(directory))
            .collect();
        directories.extend(ignored);
        let Some((watcher, room)) =
            self.watcher.as_mut().zip(self.room.saturating_add(*watched).checked_sub(directories.len()))
        else {
            return false;
        };
        (self.room, *watched) = (room, directories.len());
        let mut left: Vec<_> = directories.into_iter().map(PathOp::watch_non_recursive).collect();
        while let Err(error) = watcher.update_paths(left) {
            // Any other directory has just been deleted, or cannot be read.
            if matches!(error.source.kind, notify::ErrorKind::MaxFilesWatch) {
                return false;
            }
            left = error.remaining;
        }
        true
    }

    /// The watches of a worktree that is gone end with its directories.
    pub(super) fn give_back(&mut self, watched: usize) {
        self.room = self.room.saturating_add(watched);
    }

    /// Returns as soon as anything has changed.
    pub(super) fn wait(&self, at_most: Duration) {
        let changed = self.changed.0.lock().unwrap_or_else(PoisonError::into_inner);
        drop(self.changed.1.wait_timeout_while(changed, at_most, |changed| changed.is_empty()));
    }

    pub(super) fn take(&self) -> Changed {
        std::mem::take(&mut self.changed.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Changed {
    fn is_empty(&self) -> bool {
        self.paths.is_empty() && !self.is_incomplete
    }

    fn add(&mut self, event: Option<Event>) {
        let Some(event) = event.filter(|event| !event.need_rescan() && self.paths.len() < MOST_PATHS) else {
            self.is_incomplete = true;
            return;
        };
        if matches!(event.kind, EventKind::Create(CreateKind::Folder) | EventKind::Modify(ModifyKind::Name(_))) {
            self.arrivals.extend(event.paths.iter().cloned());
        }
        self.paths.extend(event.paths);
    }
}
