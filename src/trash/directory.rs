//! Where the parts of a removal lie in the trash, and how much space they hold.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::files;
use crate::store::ledger::{Entry, FilesPlace, Removal};
use crate::store::{EntryId, Store, document};

/// The folder of one removal.
pub(crate) struct TrashDir {
    pub(crate) directory: PathBuf,
    place: Option<FilesPlace>,
    has_worktree: bool,
}

/// Written once a removal has been swept.
#[derive(Serialize, Deserialize)]
struct Swept {
    bytes: u64,
}

impl document::Document for Swept {
    const VERSION: u64 = 1;
}

impl TrashDir {
    pub(crate) fn of(store: &Store, id: &EntryId, removal: &Removal) -> TrashDir {
        TrashDir {
            directory: TrashDir::directory(store, id, removal.slot),
            place: removal.worktree.as_ref().and_then(|worktree| worktree.files.clone()),
            has_worktree: removal.worktree.is_some(),
        }
    }

    pub(crate) fn directory(store: &Store, id: &EntryId, slot: usize) -> PathBuf {
        store.entry_directory(id).join(slot.to_string())
    }

    /// The worktree's directory, if it had one.
    pub(crate) fn files(&self) -> Option<PathBuf> {
        self.place.as_ref().map(|place| match place {
            FilesPlace::InSlot => self.directory.join("files"),
            FilesPlace::Beside { path, .. } => path.clone(),
        })
    }

    /// Like [`TrashDir::files`], but not in a copy of the repository, whose entry names the original's files.
    pub(crate) fn files_if_ours(&self) -> Option<PathBuf> {
        match &self.place {
            Some(FilesPlace::Beside { owner, .. }) if *owner != self.directory && files::exists(owner) => None,
            _ => self.files(),
        }
    }

    pub(crate) fn files_outside(&self) -> Option<PathBuf> {
        self.files_if_ours().filter(|place| !place.starts_with(&self.directory))
    }

    pub(crate) fn git_dir(&self) -> PathBuf {
        self.directory.join("git-dir")
    }

    /// Boop's record of the worktree, with its task and log.
    pub(crate) fn record_dir(&self) -> PathBuf {
        self.directory.join("record")
    }

    /// Lists the files that the sweeper dropped.
    pub(crate) fn dropped(&self) -> PathBuf {
        self.directory.join("dropped.json")
    }

    fn swept(&self) -> PathBuf {
        self.directory.join("swept.json")
    }

    pub(crate) fn is_swept(&self) -> bool {
        !self.has_worktree || self.swept().exists()
    }

    pub(crate) fn mark_swept(&self) -> Result<()> {
        document::write(&self.swept(), &Swept { bytes: self.measure() })
    }

    fn settled_bytes(&self) -> Option<u64> {
        let swept = || document::read::<Swept>(&self.swept()).ok().flatten();
        if self.has_worktree { swept().map(|swept| swept.bytes) } else { Some(0) }
    }

    fn measure(&self) -> u64 {
        let walk = |top: &Path| walkdir::WalkDir::new(top).follow_root_links(false).into_iter().flatten();
        let all = walk(&self.directory).chain(self.files_outside().into_iter().flat_map(|top| walk(&top)));
        all.filter_map(|entry| entry.metadata().ok()).map(|found| found.blocks() * 512).sum()
    }
}

/// The space that an entry holds on disk now.
pub(crate) fn bytes_held(store: &Store, entry: &Entry) -> u64 {
    let slots = entry.removals.iter().map(|removal| TrashDir::of(store, &entry.id, removal));
    slots.map(|trashed| trashed.settled_bytes().unwrap_or_else(|| trashed.measure())).sum()
}

/// What is known of the trash's size without walking its files.
#[derive(Debug, Clone, Copy, Default, Serialize, JsonSchema)]
pub(crate) struct TrashSize {
    /// The disk space that the trash holds, apart from what the sweeper has yet to look at.
    #[serde(rename = "trash_bytes")]
    pub(crate) bytes: u64,
    #[serde(skip)]
    pub(crate) is_being_freed: bool,
}

pub(crate) fn size(store: &Store) -> Result<TrashSize> {
    let mut size = TrashSize::default();
    for entry in store.entries()? {
        for removal in &entry.removals {
            match TrashDir::of(store, &entry.id, removal).settled_bytes() {
                Some(bytes) => size.bytes += bytes,
                None => size.is_being_freed = true,
            }
        }
    }
    Ok(size)
}

/// The ref that keeps a removal's commits from `git gc`.
pub(crate) fn keeping_ref(id: &EntryId, removal: &Removal) -> String {
    format!("refs/boop/trash/{id}/{}", removal.slot)
}
