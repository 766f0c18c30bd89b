//! Freeing the trash's disk space: in the background after a removal, on expiry, and on `--purge`.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::trash::{self, Pending, Slot};
use crate::error::Result;
use crate::git::{Checkout, Dropped, RefEdit, Repo};
use crate::project::Project;
use crate::store::ledger::{Entry, EntryId, Removal};
use crate::store::{Store, document};
use crate::{crash, files, process, text};

pub(crate) const ROLE: &str = "sweep";

#[derive(Serialize, Deserialize)]
pub(super) struct DroppedFiles {
    pub(super) files: Vec<Dropped>,
}

/// Written once a removal has been swept.
#[derive(Serialize, Deserialize)]
struct Swept {
    bytes: u64,
}

fn swept_file(slot: &Slot) -> PathBuf {
    slot.0.join("swept.json")
}

/// What is renamed into this directory is as good as deleted.
fn doomed(store: &Store) -> PathBuf {
    store.path("doomed")
}

fn has_work(store: &Store) -> Result<bool> {
    Ok(!Pending::Unswept.list(store)?.is_empty() || !files::children(&doomed(store))?.is_empty())
}

/// Starts the sweeper if there is work, be it new or left by one that was killed.
pub(crate) fn start_if_needed(project: &Project) -> Result<()> {
    if has_work(&project.store)? && !project.store.lock("sweeper").is_held()? {
        process::reap_later(process::start(&mut process::helper(ROLE, project.repo.common_dir())?)?);
    }
    Ok(())
}

/// The sweeper's whole life.
pub(crate) fn sweep(repo: &Repo) -> Result<()> {
    let store = Store::at(repo.common_dir());
    let _ = rustix::process::nice(19);
    // Work that arrives as the lock is released finds no sweeper, so it looks once more.
    while has_work(&store)? {
        let _lock = store.lock("sweeper").acquire()?;
        let slimmed: Vec<_> = Pending::Unswept.list(&store)?.iter().map(|id| sweep_entry(repo, &store, id)).collect();
        files::children(&doomed(&store))?.iter().try_for_each(|path| files::remove(path))?;
        slimmed.into_iter().collect::<Result<()>>()?;
    }
    Ok(())
}

fn sweep_entry(repo: &Repo, store: &Store, id: &EntryId) -> Result<()> {
    // The lock is taken anew for each worktree, so that `undo` never waits long.
    loop {
        let lock = trash::entry_lock(store, id).acquire()?;
        let is_due = |removal: &Removal| {
            removal.worktree.is_some()
                && removal.restoring.is_none()
                && !swept_file(&Slot::of(store, id, removal)).exists()
        };
        let Some(removal) = store.entry(id)?.removals.into_iter().find(is_due) else {
            Pending::Unswept.remove(store, id)?;
            lock.delete();
            return Ok(());
        };
        let slot = Slot::of(store, id, &removal);
        // What cannot be slimmed is kept whole.
        let _ = slim(repo, &slot, &removal);
        document::write(&swept_file(&slot), &Swept { bytes: measure(&slot, &removal) })?;
    }
}

fn slim(repo: &Repo, slot: &Slot, removal: &Removal) -> Result<()> {
    let Some(place) = removal
        .worktree
        .as_ref()
        .and_then(|worktree| worktree.files.as_ref())
        .filter(|place| files::is_real_directory(place))
    else {
        return Ok(());
    };
    let trashed = Checkout { path: files::resolve(place), git_dir: slot.git_dir() };
    removal.caches.iter().try_for_each(|cache| files::remove(&place.join(cache)))?;
    let dropped = match document::read(&slot.dropped())? {
        Some(listed) => listed,
        None if trashed.has_index() => DroppedFiles { files: repo.reproducible_files(&trashed)? },
        None => return Ok(()),
    };
    document::write(&slot.dropped(), &dropped)?;
    crash::point("sweep-listed");
    dropped.files.iter().try_for_each(|file| files::remove(&place.join(&file.path)))
}

fn measure(slot: &Slot, removal: &Removal) -> u64 {
    let outside = removal
        .worktree
        .as_ref()
        .and_then(|worktree| worktree.files.as_deref())
        .filter(|place| !place.starts_with(&slot.0));
    let walk = |top: &Path| walkdir::WalkDir::new(top).follow_root_links(false).into_iter().flatten();
    [slot.0.as_path()]
        .into_iter()
        .chain(outside)
        .flat_map(walk)
        .filter_map(|entry| entry.metadata().ok())
        .map(|found| found.blocks() * 512)
        .sum()
}

/// The space that an entry holds on disk now.
pub(crate) fn bytes_held(store: &Store, entry: &Entry) -> u64 {
    entry
        .removals
        .iter()
        .map(|removal| {
            settled_bytes(store, entry, removal)
                .unwrap_or_else(|| measure(&Slot::of(store, &entry.id, removal), removal))
        })
        .sum()
}

fn settled_bytes(store: &Store, entry: &Entry, removal: &Removal) -> Option<u64> {
    let swept = || document::read::<Swept>(&swept_file(&Slot::of(store, &entry.id, removal))).ok().flatten();
    if removal.worktree.is_none() { Some(0) } else { swept().map(|swept| swept.bytes) }
}

/// The space that the swept part of the trash holds, and how many worktrees are still to be swept.
pub(crate) fn space(store: &Store) -> Result<(u64, usize)> {
    let entries = store.entries()?;
    let sizes: Vec<_> = entries
        .iter()
        .flat_map(|entry| entry.removals.iter().map(|removal| settled_bytes(store, entry, removal)))
        .collect();
    Ok((sizes.iter().flatten().sum(), sizes.iter().filter(|size| size.is_none()).count()))
}

/// Drops what is older than `cleanup.keep` and holds no work.
pub(super) fn expire(project: &Project) -> Result<()> {
    let (store, keep) = (&project.store, project.config.cleanup.keep);
    let is_old = |time: Timestamp| {
        std::time::Duration::try_from(Timestamp::now().duration_since(time)).is_ok_and(|age| age > keep)
    };
    for entry in store.entries()?.iter().filter(|entry| is_old(entry.time)) {
        let is_due = |removal: &Removal| !removal.holds_work && removal.restoring.is_none();
        if (entry.removals.iter().any(is_due) || !entry.moves.is_empty())
            && let Some(lock) = trash::entry_lock(store, &entry.id).try_acquire()?
        {
            drop_removals(project, &entry.id, is_due)?;
            // A landing's own record serves for as long as its branch is there.
            for landing in entry.moves.iter().flat_map(|step| &step.landings) {
                if project.repo.tip(&landing.branch)? != Some(landing.tip) {
                    files::remove(&store.landing_file(landing.tip))?;
                }
            }
            store.update_entry(&entry.id, |entry| entry.moves.clear())?;
            lock.delete();
        }
    }
    for pass in files::children(&store.path("passed"))? {
        if fs::metadata(&pass)
            .and_then(|found| found.modified())
            .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > keep))
        {
            files::remove(&pass)?;
        }
    }
    Ok(())
}

/// Empties the trash, work included. Gives the names that went, and the bytes that they held.
pub(crate) fn purge(project: &Project, dry_run: bool) -> Result<(Vec<String>, u64)> {
    let store = &project.store;
    let (mut names, mut bytes) = (Vec::new(), 0);
    for entry in store.entries()?.iter().filter(|entry| !entry.removals.is_empty()) {
        let lock = trash::entry_lock(store, &entry.id).acquire()?;
        names.extend(entry.removals.iter().map(|removal| removal.name.clone()));
        bytes += bytes_held(store, entry);
        if !dry_run {
            drop_removals(project, &entry.id, |_| true)?;
        }
        lock.delete();
    }
    if !dry_run {
        let fixes = project.repo.refs_under("refs/boop/fixes/")?.into_keys().map(RefEdit::Forget);
        project.repo.edit_refs(&fixes.collect::<Vec<_>>(), "boop: purge")?;
        let _lock = store.lock("sweeper").acquire()?;
        files::remove(&doomed(store))?;
    }
    Ok((names, bytes))
}

/// The caller holds the entry's lock.
fn drop_removals(project: &Project, id: &EntryId, is_due: impl Fn(&Removal) -> bool) -> Result<()> {
    let store = &project.store;
    let due: Vec<_> = store.entry(id)?.removals.into_iter().filter(is_due).collect();
    for removal in &due {
        let slot = Slot::of(store, id, removal);
        let outside = removal.worktree.as_ref().and_then(|worktree| worktree.files.as_ref());
        // In a copy of the repository, the path may still lead into the original's trash.
        let is_beside = |place: &&PathBuf| place.ends_with(format!(".boop-trash-{id}-{}", removal.slot));
        outside.filter(is_beside).map(|place| files::remove(place)).transpose()?;
        if files::exists(&slot.0) {
            files::rename(&slot.0, &doomed(store).join(text::random_hex(12)))?;
        }
    }
    project.repo.edit_refs(
        &due.iter().map(|removal| RefEdit::Forget(trash::keeping_ref(id, removal))).collect::<Vec<_>>(),
        "boop: drop",
    )?;
    let slots: HashSet<_> = due.iter().map(|removal| removal.slot).collect();
    store.update_entry(id, |entry| entry.removals.retain(|removal| !slots.contains(&removal.slot)))
}
