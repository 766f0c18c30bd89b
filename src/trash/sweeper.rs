//! The sweeper: a background process that frees the trash's disk space, so that no command waits for it.

use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use super::compact;
use super::directory::TrashDir;
use super::entry_list::EntryList;
use crate::error::Result;
use crate::git::{self, KnownBlobs, Repo};
use crate::store::ledger::Removal;
use crate::store::{EntryId, Store};
use crate::workspace::Workspace;
use crate::{files, process};

pub(crate) const ROLE: &str = "sweep";
const AT_ONCE: usize = 3;

/// What is renamed into this directory is as good as deleted.
pub(crate) fn doomed_directory(store: &Store) -> PathBuf {
    store.path("doomed")
}

/// Deletes it, leaving the directory, which on a full disk could not be made again.
pub(crate) fn finish_deletions(store: &Store) -> Result<()> {
    let results: Vec<_> = files::children(&doomed_directory(store))?.iter().map(|path| files::remove(path)).collect();
    results.into_iter().collect()
}

fn has_work(store: &Store) -> Result<bool> {
    Ok(!EntryList::Unswept.list(store)?.is_empty() || !files::children(&doomed_directory(store))?.is_empty())
}

/// Starts the sweeper if there is work, be it new or left by one that was killed.
pub(crate) fn start_if_needed(workspace: &Workspace) -> Result<()> {
    if has_work(&workspace.store)? && !workspace.store.sweeper_lock().is_held()? {
        let mut sweeper = process::helper(&workspace.program.path()?, ROLE, workspace.repo.common_dir())?;
        process::reap_later(process::start(&mut sweeper)?);
    }
    Ok(())
}

/// The sweeper's whole life.
pub(crate) fn sweep(repo: &Repo) -> Result<()> {
    let store = Store::of(repo);
    let _ = rustix::process::nice(19);
    // Work that arrives as the lock is released finds no sweeper, so it looks once more.
    while has_work(&store)? {
        let _lock = store.sweeper_lock().acquire()?;
        // One failure holds up none of the rest.
        let mut results = sweep_batch(repo, &store)?;
        results.push(finish_deletions(&store));
        results.into_iter().collect::<Result<()>>()?;
    }
    Ok(())
}

/// Sweeps the removals that are in the trash now, after one sync for them all.
fn sweep_batch(repo: &Repo, store: &Store) -> Result<Vec<Result<()>>> {
    let due_in = |id: EntryId| {
        let removals = store.entry(&id).map(|entry| entry.removals).unwrap_or_default();
        let slots: Vec<_> = removals.iter().filter(|removal| is_due(store, &id, removal)).map(|it| it.slot).collect();
        (id, slots)
    };
    let batch: Vec<_> = EntryList::Unswept.list(store)?.into_iter().map(due_in).collect();
    if batch.iter().any(|(_, slots)| !slots.is_empty()) {
        // The files may be the only whole copy: git has not synced the objects that are to replace them.
        files::sync::file_system(&repo.common_dir().join("objects"))?;
    }
    let known = KnownBlobs::default();
    Ok(batch.iter().map(|(id, slots)| sweep_entry(repo, store, id, slots, &known)).collect())
}

fn is_due(store: &Store, id: &EntryId, removal: &Removal) -> bool {
    removal.restoring.is_none() && !TrashDir::of(store, id, removal).is_swept()
}

/// A removal that joins the entry meanwhile is not among the `synced` slots, and waits for the next batch.
fn sweep_entry(repo: &Repo, store: &Store, id: &EntryId, synced: &[usize], known: &KnownBlobs) -> Result<()> {
    let sweeper_pause = store.sweeper_pause();
    loop {
        sweeper_pause.wait_until_free()?;
        let lock = store.entry_lock(id).acquire()?;
        let mut due = store.entry(id)?.removals;
        due.retain(|removal| is_due(store, id, removal));
        if due.is_empty() {
            EntryList::Unswept.remove(store, id)?;
            lock.delete();
            return Ok(());
        }
        due.retain(|removal| synced.contains(&removal.slot));
        if due.is_empty() {
            return Ok(());
        }
        // While one waits for git or the disk, the others use the cores. `undo` waits for no more than these.
        due.truncate(AT_ONCE);
        thread::scope(|scope| {
            let sweep = |removal| scope.spawn(move || sweep_removal(repo, store, id, removal, known));
            let threads = Vec::from_iter(due.iter().map(sweep));
            threads.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
        })?;
    }
}

/// Leaves it unswept if a command has asked the sweeper to pause.
fn sweep_removal(repo: &Repo, store: &Store, id: &EntryId, removal: &Removal, known: &KnownBlobs) -> Result<()> {
    let (trashed, has_stopped) = (TrashDir::of(store, id, removal), AtomicBool::new(false));
    if let Some(place) = trashed.files_if_ours().filter(|place| files::is_real_directory(place)) {
        drop_caches(store, id, removal, &place)?;
        let must_stop = || {
            has_stopped.fetch_or(store.sweeper_pause().is_held().unwrap_or(false), Ordering::Relaxed);
            has_stopped.load(Ordering::Relaxed)
        };
        // What cannot be slimmed is kept whole.
        let _ = compact::drop_tracked_files(repo, &trashed, removal, &place, known, &must_stop, &|_| false);
    }
    if has_stopped.into_inner() { Ok(()) } else { trashed.mark_swept() }
}

/// Caches are too large to search while the user waits, so a repository inside one is found only here.
fn drop_caches(store: &Store, id: &EntryId, removal: &Removal, place: &Path) -> Result<()> {
    let top = files::resolve(place);
    for cache in removal.caches.iter().map(|cache| top.join(cache)).filter(|cache| files::is_behind_no_link(cache)) {
        if git::repositories_in(&cache).any(|top| !git::is_clean_clone(&top)) {
            store.mark_as_work(id, removal.slot)?;
        } else {
            let _ = files::remove(&cache);
        }
    }
    Ok(())
}
