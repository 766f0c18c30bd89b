//! Dropping things from the trash for good: on expiry, and on `--purge`.

use std::collections::HashSet;
use std::path::Path;

use super::directory::{self, TrashDir};
use super::{sweeper, undo_journal};
use crate::branch::merged;
use crate::error::{Kind, Result};
use crate::files::{self, Access};
use crate::git::RefEdit;
use crate::store::ledger::{Landing, Removal, is_untouched_for};
use crate::store::{EntryId, EntryLock, Store};
use crate::workspace::Workspace;
use crate::{crash, text};

/// Drops what is older than `cleanup.keep` and holds no work. The running command's entry is `spared`.
pub(crate) fn expire(workspace: &Workspace, spared: &EntryId) -> Result<()> {
    let (store, keep) = (&workspace.store, workspace.config.cleanup.keep);
    // A hook or a long run cleans up often, and should not look at every entry each time.
    let stamp = store.path("expired");
    if stamp
        .metadata()
        .and_then(|found| found.modified())
        .is_ok_and(|time| time.elapsed().is_ok_and(|since| since < keep / 100))
    {
        return Ok(());
    }
    if !store.path("").exists() {
        return Ok(());
    }
    // On a full disk, expiry is needed most.
    let _ = files::replace(&stamp, b"", Access::Private);
    for entry in store.entries_untouched_for(keep)?.iter().filter(|entry| entry.id != *spared) {
        if (entry.removals.iter().any(|removal| !removal.holds_work)
            || !entry.moves.is_empty()
            || !entry.syncs.is_empty())
            && let Some(lock) = store.entry_lock(&entry.id).try_acquire()?
        {
            expire_entry(workspace, &lock, &entry.id)?;
            lock.delete();
        }
    }
    let passes = files::children(&store.path("passed"))?;
    passes.iter().filter(|pass| is_untouched_for(pass, keep)).try_for_each(|pass| files::remove(pass))
}

/// Drops the entry's removals that hold no work, and forgets its landings.
fn expire_entry(workspace: &Workspace, lock: &EntryLock, id: &EntryId) -> Result<()> {
    let store = &workspace.store;
    let entry = store.entry(id)?;
    let mut due = Vec::new();
    // Until the sweeper has looked into its caches, a removal may hold work that nobody knows of.
    let is_settled = |removal: &Removal| removal.restoring.is_none() && TrashDir::of(store, id, removal).is_swept();
    for removal in entry.removals.into_iter().filter(|removal| !removal.holds_work && is_settled(removal)) {
        if is_last_copy(workspace, &removal)? {
            store.mark_as_work(id, removal.slot)?;
        } else {
            due.push(removal);
        }
    }
    drop_removals(workspace, lock, id, &due)?;
    forget_landings(workspace, entry.moves.iter().flat_map(|step| &step.landings).collect())?;
    store.update_entry(id, |entry| (entry.moves, entry.syncs) = (Vec::new(), Vec::new()))
}

/// A landing's own record serves for as long as its branch is there, or in the trash.
fn forget_landings(workspace: &Workspace, landings: Vec<&Landing>) -> Result<()> {
    if landings.is_empty() {
        return Ok(());
    }
    let repo = &workspace.repo;
    let tips: Vec<_> = landings.iter().map(|landing| landing.tip).filter(|&tip| repo.has_commit(tip)).collect();
    let trashed = Vec::from_iter(repo.refs_under("refs/boop/trash/")?.into_values());
    // If the trash cannot be read, it may have them all.
    let Ok(outside) = (!trashed.is_empty()).then(|| repo.graph(&tips, &trashed)).transpose() else { return Ok(()) };
    for Landing { branch, tip, .. } in landings {
        let is_in_trash = tips.contains(tip) && outside.as_ref().is_some_and(|outside| !outside.contains(*tip));
        if !is_in_trash && !repo.tip(branch)?.map_or(Ok(false), |head| repo.contains(head, *tip))? {
            files::remove(&workspace.store.landing_file(*tip))?;
        }
    }
    Ok(())
}

/// Whether a branch that was merged when it went no longer is, as after a reset of its target.
fn is_last_copy(workspace: &Workspace, removal: &Removal) -> Result<bool> {
    let Some(branch) = removal.branch.as_ref().filter(|branch| branch.deleted) else { return Ok(false) };
    let repo = &workspace.repo;
    Ok(repo.has_commit(branch.tip)
        && merged::find(workspace, &branch.target, &[branch.tip])?.is_empty()
        && !repo.is_reachable(branch.tip)?)
}

/// What `--purge` dropped.
#[derive(Default)]
pub(crate) struct Purged {
    pub(crate) names: Vec<String>,
    pub(crate) bytes: u64,
    /// The refs that kept fixes which were taken back.
    pub(crate) fixes: Vec<String>,
}

/// Empties the trash, work included.
pub(crate) fn purge(workspace: &Workspace, dry_run: bool) -> Result<Purged> {
    let store = &workspace.store;
    let mut purged = Purged::default();
    let _sweeper_pause = store.sweeper_pause().acquire()?;
    for listed in store.entries()?.iter().filter(|entry| !entry.removals.is_empty()) {
        let lock = store.entry_lock(&listed.id).acquire()?;
        let entry = store.entry(&listed.id)?;
        purged.names.extend(entry.removals.iter().map(|removal| removal.name.clone()));
        purged.bytes += directory::bytes_held(store, &entry);
        if !dry_run {
            // The files go first, as on a full disk nothing else can be done until they have.
            mark_files_for_deletion(store, &entry.id, &entry.removals)?;
            // What cannot be deleted is reported below, and holds up none of the rest.
            let _ = sweeper::finish_deletions(store);
            forget_removals(workspace, &entry.id, &entry.removals)?;
        }
        lock.delete();
    }
    purged.fixes = workspace.repo.refs_under("refs/boop/fixes/")?.into_keys().collect();
    if !dry_run {
        let deleted = sweeper::finish_deletions(store);
        let fixes = purged.fixes.iter().cloned().map(RefEdit::Forget);
        workspace.repo.edit_refs(&fixes.collect::<Vec<_>>(), "boop: purge")?;
        deleted.map_err(|error| {
            let place = text::quote(sweeper::doomed_directory(store).display());
            let hint =
                format!("a container may have left files of another user; delete what is in {place} as that user");
            Kind::Failed.because(format!("the trash is empty, but not all of its space is free: {error:#}")).hint(hint)
        })?;
    }
    Ok(purged)
}

pub(crate) fn drop_entry(workspace: &Workspace, id: &EntryId) -> Result<()> {
    let lock = workspace.store.entry_lock(id).acquire()?;
    drop_removals(workspace, &lock, id, &workspace.store.entry(id)?.removals)?;
    lock.delete();
    sweeper::start_if_needed(workspace)
}

/// Deletes removals for good. The entry changes last, so that a killed run can be repeated.
fn drop_removals(workspace: &Workspace, _lock: &EntryLock, id: &EntryId, due: &[Removal]) -> Result<()> {
    mark_files_for_deletion(&workspace.store, id, due)?;
    forget_removals(workspace, id, due)
}

fn mark_files_for_deletion(store: &Store, id: &EntryId, due: &[Removal]) -> Result<()> {
    for trashed in due.iter().map(|removal| TrashDir::of(store, id, removal)) {
        // Each goes by a rename first, so that `undo` never finds a part of it.
        if let Some(place) = trashed.files_outside() {
            remove_whole(&place)?;
        }
        if files::rename(&trashed.directory, &sweeper::doomed_directory(store).join(text::random_hex(12))).is_err() {
            remove_whole(&trashed.directory)?;
        }
    }
    crash::point("drop-files-doomed");
    Ok(())
}

/// Needs no room on the disk, and can be repeated.
fn remove_whole(directory: &Path) -> Result<()> {
    let renamed = directory.with_added_extension("doomed");
    if files::exists(directory) {
        files::rename(directory, &renamed)?;
    }
    files::remove(&renamed)
}

fn forget_removals(workspace: &Workspace, id: &EntryId, due: &[Removal]) -> Result<()> {
    let store = &workspace.store;
    if !due.is_empty() && undo_journal::read(store)?.is_some_and(|begun| begun.plan.id == *id) {
        undo_journal::close(store)?;
    }
    let refs: Vec<_> = due.iter().map(|removal| RefEdit::Forget(directory::keeping_ref(id, removal))).collect();
    workspace.repo.edit_refs(&refs, "boop: drop")?;
    let slots: HashSet<_> = due.iter().map(|removal| removal.slot).collect();
    store.update_entry(id, |entry| entry.removals.retain(|removal| !slots.contains(&removal.slot)))
}
