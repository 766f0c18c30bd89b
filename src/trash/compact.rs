//! Dropping from a trashed worktree what git can check out again, and filling it back in.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::directory::TrashDir;
use crate::error::{Result, bail};
use crate::files::{self, Access};
use crate::git::{DroppedFile, KnownBlobs, Repo, TrashedCheckout};
use crate::store::document;
use crate::store::ledger::Removal;
use crate::{crash, text};

/// Written before anything in it is deleted.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// By the top of their checkout: the empty path, or a submodule's.
    files: BTreeMap<PathBuf, Vec<DroppedFile>>,
    /// The modes of the directories that go if they end up empty.
    directories: BTreeMap<PathBuf, u32>,
}

impl document::Document for Manifest {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

/// The worktree at `place` and each of its submodules, by their paths in it.
fn checkouts(repo: &Repo, trashed: &TrashDir, removal: &Removal, place: &Path) -> BTreeMap<PathBuf, TrashedCheckout> {
    let top = files::resolve(place);
    let mut found = BTreeMap::new();
    for submodule in removal.worktree.iter().flat_map(|worktree| &worktree.submodules) {
        if submodule.has_directory()
            && let Ok(trashed) =
                TrashedCheckout::at_head(top.join(&submodule.path), trashed.git_dir().join(&submodule.git_dir))
        {
            found.insert(submodule.path.clone(), trashed);
        }
    }
    if let Some(branch) = &removal.branch {
        found
            .insert(PathBuf::new(), TrashedCheckout { top, git_dir: repo.common_dir().to_owned(), commit: branch.tip });
    }
    found
}

/// Deletes nothing if `must_stop` cuts the search short. `keep` may move a file away instead, and then says so.
pub(crate) fn drop_tracked_files(
    repo: &Repo,
    trashed: &TrashDir,
    removal: &Removal,
    place: &Path,
    known: &KnownBlobs,
    must_stop: &(dyn Fn() -> bool + Sync),
    keep: &dyn Fn(&Path) -> bool,
) -> Result<()> {
    let mut manifest: Manifest = document::read(&trashed.dropped())?.unwrap_or_default();
    let mut due = Vec::new();
    for (within, trashed) in checkouts(repo, trashed, removal, place) {
        // A filter's own store, as LFS has, may be pruned of what only unmerged commits need.
        let found = trashed.reproducible_files(!removal.holds_work, known, must_stop)?;
        due.extend(found.iter().map(|file| within.join(&file.path)));
        // After a kill, what is still there is judged anew: it may have been edited meanwhile.
        let listed = manifest.files.entry(within).or_default();
        listed.retain(|file| !files::exists(&trashed.top.join(&file.path)));
        listed.extend(found);
    }
    for directory in due.iter().flat_map(|file| file.ancestors().skip(1)).filter(|path| *path != Path::new("")) {
        if !manifest.directories.contains_key(directory) {
            let mode = place.join(directory).symlink_metadata()?.permissions().mode() & 0o7777;
            manifest.directories.insert(directory.to_owned(), mode);
        }
    }
    document::write(&trashed.dropped(), &manifest)?;
    crash::point("sweep-listed");
    // What a read-only directory holds simply stays.
    files::remove_files(&Vec::from_iter(due.iter().filter(|file| !keep(file)).map(|file| place.join(file))));
    crash::point("sweep-files-dropped");
    for directory in manifest.directories.keys().rev().map(|directory| place.join(directory)) {
        if directory.parent().is_some_and(is_writable) && is_writable(&directory) {
            files::remove_if_empty(&directory);
        }
    }
    Ok(())
}

fn is_writable(directory: &Path) -> bool {
    directory.symlink_metadata().is_ok_and(|found| found.permissions().mode() & 0o200 != 0)
}

/// Makes the worktree at `place` whole again.
pub(crate) fn refill(repo: &Repo, trashed: &TrashDir, removal: &Removal, place: &Path) -> Result<()> {
    let Some(manifest) = document::read::<Manifest>(&trashed.dropped())? else { return Ok(()) };
    for (directory, &mode) in &manifest.directories {
        let directory = place.join(directory);
        if !files::exists(&directory) {
            files::make_directory(&directory, Access::Exactly(mode))?;
        }
    }
    let checkouts = checkouts(repo, trashed, removal, place);
    for (within, dropped) in &manifest.files {
        let Some(trashed) = checkouts.get(within) else {
            bail!("the repository of its submodule {} cannot be read", within.display());
        };
        let changed = trashed.reproduce(dropped)?;
        if !changed.is_empty() {
            repo.reporter.warn(format!(
                "git's filters or line endings have changed, so these committed files of {} differ or are missing: {}",
                removal.name,
                text::list(changed.iter().map(|path| within.join(path).display().to_string()))
            ));
        }
    }
    // The list is the only way to write them again, should a power cut leave them empty.
    let written =
        manifest.files.iter().flat_map(|(within, dropped)| dropped.iter().map(move |file| within.join(&file.path)));
    files::sync::files(&Vec::from_iter(written.map(|file| place.join(file))))?;
    crash::point("undo-refilled");
    files::remove(&trashed.dropped())
}

/// For when the list of dropped files is lost: writes all that the commit has and the worktree at `place` lacks.
pub(crate) fn refill_without_list(repo: &Repo, trashed: &TrashDir, removal: &Removal, place: &Path) -> Result<()> {
    for submodule in removal.worktree.iter().flat_map(|worktree| &worktree.submodules) {
        files::make_directories(&files::resolve(place).join(&submodule.path))?;
    }
    checkouts(repo, trashed, removal, place).values().try_for_each(TrashedCheckout::write_missing)?;
    files::sync::file_system(place)
}
