//! Turning what the sweeper would delete from a removed worktree into a spare.

pub(crate) mod warm;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::cleanup::{self, Cleaned, CleanupRequest};
use crate::error::{Context, Result};
use crate::git::{Checkout, KnownBlobs};
use crate::store::EntryId;
use crate::store::ledger::Removal;
use crate::trash::directory::TrashDir;
use crate::trash::{compact, sweeper};
use crate::workspace::Workspace;
use crate::worktree::spare::{self, Spare, SpareLabel, SpareOwner};
use crate::worktree::tool_directory::{self, ToolDirectory};
use crate::{files, git, text};

/// Removes worktrees as `cleanup` does, undoably, and makes spares of them until there are `wanted`.
pub(crate) fn clean_and_recycle(
    workspace: &Workspace,
    request: &CleanupRequest,
    owner: SpareOwner,
    wanted: usize,
) -> Result<Cleaned> {
    let store = &workspace.store;
    cleanup::clean_by(workspace, request, |group, report| {
        // Taken only now, after the hooks: `undo` and `--purge` wait for it too.
        let _before_the_sweeper = store.sweeper_pause().acquire()?;
        let earlier = report.removed.len();
        cleanup::remove(workspace, request, group, report)?;
        let lock = store.entry_lock(&request.entry).acquire()?;
        let mut removals = store.entry(&request.entry)?.removals;
        removals.retain(|removal| report.removed[earlier..].iter().any(|item| item.name == removal.name));
        removals.truncate(wanted.saturating_sub(spare::count(store)?));
        if !removals.is_empty() {
            // As in the sweeper: the files go only once the disk has the objects that replace them.
            files::sync::file_system(&workspace.repo.common_dir().join("objects"))?;
        }
        let known = KnownBlobs::default();
        removals.par_iter().for_each(|removal| {
            workspace.reporter.warn_on_error(
                recycle(workspace, &request.entry, removal, owner, &known).context("cannot make a spare"),
            );
        });
        lock.delete();
        Ok(())
    })
}

fn recycle(
    workspace: &Workspace,
    id: &EntryId,
    removal: &Removal,
    owner: SpareOwner,
    known: &KnownBlobs,
) -> Result<()> {
    let trashed = TrashDir::of(&workspace.store, id, removal);
    let place = trashed.files().filter(|place| trashed.files_outside().is_none() && files::is_real_directory(place));
    let Some((place, branch)) = place.as_deref().map(files::resolve).zip(removal.branch.as_ref()) else {
        return Ok(());
    };
    let spare = Spare::begin(&workspace.store)?;
    // Git clones a submodule only into an empty directory.
    let is_in_submodule = |file: &Path| {
        removal
            .worktree
            .iter()
            .flat_map(|worktree| &worktree.submodules)
            .any(|inner| inner.has_directory() && file.starts_with(&inner.path))
    };

    // One that ignores itself from within is listed by its parts.
    let whole = |cache: &PathBuf| {
        cache.ancestors().find(|above| workspace.config.cleanup.is_cache(above)).unwrap_or(cache).to_owned()
    };
    let is_reusable = |cache: &&PathBuf| {
        let path = place.join(cache);
        !is_in_submodule(cache) && files::is_behind_no_link(&path) && git::repositories_in(&path).next().is_none()
    };
    let origin = removal.worktree.as_ref().context("it had no worktree")?.path.under(workspace.repo.root());
    let mut caches: Vec<_> = removal.caches.iter().filter(is_reusable).collect();
    caches.retain(|cache| !tool_directory::records_location(&place.join(whole(cache)), &origin));
    caches.sort();
    let mut label = SpareLabel::new(workspace, branch.tip, owner)?;
    for cache in caches {
        if label.caches.last() != Some(&whole(cache)) {
            label.caches.push(whole(cache));
        }
        let within = cache.strip_prefix(whole(cache))?;
        files::rename(
            &place.join(cache),
            &spare.cache(label.caches.len() - 1).join(within).components().collect::<PathBuf>(),
        )?;
    }

    for cache in (0..label.caches.len()).map(|number| spare.cache(number)) {
        if ToolDirectory::at(&cache) == Some(ToolDirectory::CargoTarget) {
            tool_directory::forget_local_crates(&cache, &origin)?;
        }
    }
    let usual = fs::metadata(spare.files())?.mode() & 0o777;
    let keep = |file: &Path| {
        let has_usual_mode =
            |found: fs::Metadata| found.nlink() == 1 && [usual, usual & 0o666].contains(&(found.mode() & 0o7777));
        place.join(file).symlink_metadata().is_ok_and(has_usual_mode)
            && !is_in_submodule(file)
            && files::rename(&place.join(file), &spare.files().join(file)).is_ok()
    };
    compact::drop_tracked_files(&workspace.repo, &trashed, removal, &place, known, &|| false, &keep)?;
    spare.finish(workspace, &label, Checkout { path: place, git_dir: trashed.git_dir() }.is_sparse())
}

/// Drops the spares of `owner`, or with none given all, the unfinished ones too. Gives how many.
pub(crate) fn drop_spares(workspace: &Workspace, owner: Option<SpareOwner>) -> Result<usize> {
    let store = &workspace.store;
    // Whoever has this lock may be gathering one.
    let _lock = store.sweeper_pause().acquire()?;
    let is_due =
        |label: &Option<SpareLabel>| label.as_ref().is_none_or(|label| owner.is_none_or(|owner| owner == label.owner));
    let mark_for_deletion = |spare: &Spare| {
        files::rename(spare.directory(), &sweeper::doomed_directory(store).join(text::random_hex(12))).is_ok()
    };
    Ok(spare::all(store)?.iter().filter(|(spare, label)| is_due(label) && mark_for_deletion(spare)).count())
}
