//! Switching the worktree for checks to another commit, so that nothing which the last check left passes for this one's.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files;
use crate::git::{Change, Checkout, Oid};
use crate::store::Worktree;
use crate::workspace::Workspace;
use crate::worktree::tool_directory::ToolDirectory;

pub(super) fn switch(
    workspace: &Workspace,
    worktree: &Worktree,
    checkout: &Checkout,
    commit: Oid,
    keeps_only_caches: bool,
) -> Result<()> {
    let repo = &workspace.repo;
    let before = repo.head_commit(checkout)?.filter(|&before| before != commit && repo.has_commit(before));
    let changes = repo.changes(&Vec::from_iter(before.map(|before| (before, commit))))?.concat();
    // Output may outlive its source, and stand in for it. This comes first, as only the old commit tells.
    if keeps_only_caches || changes.iter().any(|change| change.is_deleted || change.path.ends_with(".gitignore")) {
        remove_all_but_caches(workspace, worktree, checkout)?;
    }
    let second_of = |change: &Change| {
        checkout.path.join(&change.path).symlink_metadata().ok().filter(|it| it.is_file()).map(|it| it.mtime())
    };
    let seconds: Vec<_> = changes.iter().map(second_of).collect();
    repo.reset_to(checkout, commit)?;

    // Python and rsync take a file of the same size and the same second for unchanged.
    for (change, earlier) in changes.iter().zip(seconds) {
        if let Some((earlier, now)) = earlier.zip(second_of(change))
            && now <= earlier
        {
            files::set_time(&checkout.path.join(&change.path), earlier + 1)?;
        }
    }
    // With only a `__pycache__` in it, a deleted package can still be imported.
    let deleted = changes.iter().filter(|change| change.is_deleted);
    let emptied: BTreeSet<_> = deleted.flat_map(|change| change.path.ancestors().skip(1)).collect();
    if emptied.iter().any(|directory| *directory != "") {
        let is_unseeded = |top: &PathBuf| !worktree.seeded.iter().any(|seeded| seeded.starts_with(top));
        for top in
            checkout.untracked_tops()?.into_iter().filter(|top| emptied.contains(top.as_path()) && is_unseeded(top))
        {
            files::remove(&checkout.path.join(top))?;
        }
    }
    Ok(())
}

/// Removes the untracked files that are neither seeded nor in `cleanup.discard`.
fn remove_all_but_caches(workspace: &Workspace, worktree: &Worktree, checkout: &Checkout) -> Result<()> {
    // With no index, git would call every file untracked, and the checkout writes them all anyway.
    let tops = if checkout.has_index() { checkout.untracked_tops()? } else { Vec::new() };
    tops.iter().try_for_each(|top| remove_unless_kept(workspace, worktree, top))
}

fn remove_unless_kept(workspace: &Workspace, worktree: &Worktree, path: &Path) -> Result<()> {
    let place = worktree.path.join(path);
    if worktree.seeded.iter().any(|seeded| seeded == path) {
        return Ok(());
    }
    if !files::is_real_directory(&place) {
        return files::remove(&place);
    }
    if workspace.config.cleanup.is_cache(path) {
        return Ok(());
    }
    // Half of one, such as a virtual environment with only its `__pycache__`, would confuse its tool.
    if ToolDirectory::at(&place).is_some() || files::exists(&place.join(".git")) || !is_writable(&place) {
        return files::remove(&place);
    }
    for child in files::children(&place)? {
        remove_unless_kept(workspace, worktree, child.strip_prefix(&worktree.path)?)?;
    }
    files::remove_if_empty(&place);
    Ok(())
}

fn is_writable(directory: &Path) -> bool {
    directory.metadata().is_ok_and(|found| found.mode() & 0o700 == 0o700)
}
