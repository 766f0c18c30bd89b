//! Turning what the sweeper would delete from a removed worktree into a spare.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::slot::Slot;
use super::{Report, Request, inspect, slim, sweep, trash};
use crate::error::{Context, Result};
use crate::project::Project;
use crate::store::ledger::{EntryId, Removal};
use crate::worktree::spare::{self, Keeper, Label, Spare};
use crate::{files, notice, text};

/// Removes worktrees as `cleanup` does, undoably, and makes spares of them until there are `wanted`.
pub(crate) fn clean_and_recycle(project: &Project, request: &Request, keeper: Keeper, wanted: usize) -> Result<Report> {
    let store = &project.store;
    super::clean_by(project, request, |group, report| {
        // Taken only now, after the hooks: `undo` and `--purge` wait for it too.
        let _before_the_sweeper = sweep::right_of_way(store).acquire()?;
        let earlier = report.removed.len();
        super::remove(project, request, group, report)?;
        let lock = trash::entry_lock(store, &request.entry).acquire()?;
        let mut removals = store.entry(&request.entry)?.removals;
        removals.retain(|removal| report.removed[earlier..].iter().any(|item| item.name == removal.name));
        removals.truncate(wanted.saturating_sub(spare::count(store)?));
        if !removals.is_empty() {
            // As in the sweeper: the files go only once the disk has the objects that replace them.
            files::sync::file_system(&project.repo.common_dir().join("objects"))?;
        }
        removals.par_iter().for_each(|removal| {
            notice::warn_on_error(recycle(project, &request.entry, removal, keeper).context("cannot make a spare"));
        });
        lock.delete();
        Ok(())
    })
}

fn recycle(project: &Project, id: &EntryId, removal: &Removal, keeper: Keeper) -> Result<()> {
    let slot = Slot::of(&project.store, id, removal);
    let place = slot.files().filter(|place| slot.files_outside().is_none() && files::is_real_directory(place));
    let Some((place, branch)) = place.as_deref().map(files::resolve).zip(removal.branch.as_ref()) else {
        return Ok(());
    };
    let spare = Spare::begin(&project.store)?;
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
        cache.ancestors().find(|above| project.config.cleanup.is_cache(above)).unwrap_or(cache).to_owned()
    };
    let is_reusable = |cache: &&PathBuf| {
        let path = place.join(cache);
        !is_in_submodule(cache) && files::is_behind_no_link(&path) && inspect::repository_in(&path).is_none()
    };
    let mut caches: Vec<_> = removal.caches.iter().filter(is_reusable).collect();
    caches.sort();
    let mut label = Label::new(project, branch.tip, keeper)?;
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

    let usual = fs::metadata(spare.files())?.mode() & 0o777;
    let keep = |file: &Path| {
        let has_usual_mode =
            |found: fs::Metadata| found.nlink() == 1 && [usual, usual & 0o666].contains(&(found.mode() & 0o7777));
        place.join(file).symlink_metadata().is_ok_and(has_usual_mode)
            && !is_in_submodule(file)
            && files::rename(&place.join(file), &spare.files().join(file)).is_ok()
    };
    slim::drop_tracked_files(&project.repo, &slot, removal, &place, &|| false, &keep)?;
    spare.finish(project, &label)
}

/// Drops the spares of `keeper`, or with none given all, the unfinished ones too. Gives how many.
pub(crate) fn drop_spares(project: &Project, keeper: Option<Keeper>) -> Result<usize> {
    let store = &project.store;
    // Whoever has this lock may be gathering one.
    let _lock = sweep::right_of_way(store).acquire()?;
    let is_due =
        |label: &Option<Label>| label.as_ref().is_none_or(|label| keeper.is_none_or(|keeper| keeper == label.keeper));
    let doom =
        |spare: &Spare| files::rename(spare.directory(), &sweep::doomed(store).join(text::random_hex(12))).is_ok();
    Ok(spare::all(store)?.iter().filter(|(spare, label)| is_due(label) && doom(spare)).count())
}
