//! Moving worktrees and branches into the trash.
//!
//! A worktree's files, git directory and record are renamed, not copied, so nothing can be left out.
//! A ref keeps its commits and staged blobs from gc. The sweeper frees the space afterwards.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::directory::{TrashDir, keeping_ref};
use super::entry_list::EntryList;
use super::removal::PendingRemoval;
use super::restore;
use crate::crash;
use crate::error::{Context, Result};
use crate::files::{self, Access};
use crate::git::{Oid, RefEdit};
use crate::store::ledger::{Destination, FilesPlace, PortablePath, Removal, RemovedBranch, RemovedWorktree};
use crate::store::{EntryId, StateChange, Store};
use crate::workspace::Workspace;

/// Takes each of `group` whole or not at all.
pub(crate) fn take(workspace: &Workspace, id: &EntryId, group: &[&PendingRemoval]) -> Result<Vec<Result<()>>> {
    let (repo, store) = (&workspace.repo, &workspace.store);
    if group.is_empty() {
        return Ok(Vec::new());
    }
    let lock = store.entry_lock(id).acquire()?;
    let first_slot = store.entry(id)?.removals.iter().map(|removal| removal.slot + 1).max().unwrap_or(0);
    // The entry will hold copies of secrets.
    let directory = store.entry_directory(id);
    if !directory.exists() {
        files::make_directory(&directory, Access::Private)?;
    }
    let mut settings =
        if group.iter().any(|pending| pending.deletes_branch) { repo.branch_settings()? } else { HashMap::new() };
    let mut settings_of =
        |pending: &PendingRemoval| settings.remove(pending.removable.branch.as_str()).unwrap_or_default();
    let removals = group
        .iter()
        .zip(first_slot..)
        .map(|(pending, slot)| describe(workspace, id, pending, slot, settings_of(pending)))
        .collect::<Result<Vec<_>>>()?;
    let keep = |(pending, removal): (&&PendingRemoval, &Removal)| {
        Some(RefEdit::Set(keeping_ref(id, removal), pending.keep_commit?))
    };
    let keeping: Vec<_> = group.iter().zip(&removals).filter_map(keep).collect();
    let made = group
        .iter()
        .filter(|pending| pending.keep_commit != pending.removable.tip)
        .filter_map(|pending| pending.keep_commit);
    // With the branch gone and nothing else known, every object of the repository would count as new.
    let known =
        |pending: &&PendingRemoval| pending.removable.tip.or_else(|| repo.tip(&pending.removable.target).ok()?);
    repo.sync_objects(&Vec::from_iter(made), &Vec::from_iter(group.iter().filter_map(known)))?;
    EntryList::Unsettled.add(store, id)?;
    store.update_entry(id, |entry| entry.removals.extend(removals.iter().cloned()))?;
    crash::point("trash-recorded");
    repo.edit_refs(&keeping, "boop: trash")?;
    // Until these are on the disk, the branches are all that keeps their commits from gc.
    repo.sync_refs(&Vec::from_iter(keeping.iter().map(|edit| edit.name().to_owned())))?;
    crash::point("trash-refs-kept");

    let mut results = {
        let _registry = store.registry_lock().acquire()?;
        let mut results: Vec<_> =
            group.iter().zip(&removals).map(|(pending, removal)| move_in(workspace, id, pending, removal)).collect();
        crash::point("trash-moved");
        delete_branches(workspace, &removals, &mut results)?;
        results
    };
    crash::point("trash-branches-deleted");
    let taken: std::collections::HashSet<_> =
        removals.iter().zip(&results).filter(|(_, result)| result.is_ok()).map(|(removal, _)| removal.slot).collect();
    EntryList::Unswept.add(store, id)?;
    store.update_entry(id, |entry| {
        for removal in entry.removals.iter_mut().filter(|removal| taken.contains(&removal.slot)) {
            removal.restoring = None;
        }
    })?;
    let mut is_settled = true;
    for (removal, result) in removals.iter().zip(&mut results) {
        if result.is_err() {
            is_settled &= workspace.reporter.warn_on_error(restore::roll_back(workspace, &lock, id, removal)).is_some();
        } else if let Some(name) = &removal.recorded_as {
            store.log_event(name.as_str(), StateChange::Removed, None);
            if let Some(lock) = store.worker_lock(name).try_acquire()? {
                lock.delete();
            }
        }
    }
    // While the entry stays on this list, each command tries to put back what failed.
    if is_settled {
        EntryList::Unsettled.remove(store, id)?;
    }
    Ok(results)
}

/// The removal as it is written down beforehand: bound for where it is now, should the command be killed.
fn describe(
    workspace: &Workspace,
    id: &EntryId,
    pending: &PendingRemoval,
    slot: usize,
    branch_settings: Vec<(String, String)>,
) -> Result<Removal> {
    let removable = &pending.removable;
    let (settings, reflog) = if pending.deletes_branch {
        (branch_settings, workspace.repo.reflog(&removable.branch)?)
    } else {
        Default::default()
    };
    let git_dir = removable.checkout.as_ref().map(|checkout| checkout.git_dir.clone());
    let portable = |path: &PathBuf| PortablePath::new(workspace.repo.root(), path);
    let worktree = removable.path.clone().map(|path| RemovedWorktree {
        files: pending.contents.has_files.then(|| place_for_files(&workspace.store, id, slot, &path)),
        path: portable(&path),
        git_dir_name: git_dir
            .as_ref()
            .and_then(|git_dir| git_dir.file_name())
            .map(|name| name.to_string_lossy().into_owned()),
        submodules: pending.contents.submodules.clone(),
    });
    let recorded_as = removable.record.as_ref().map(|record| record.name().clone());
    Ok(Removal {
        slot,
        name: removable.name.clone(),
        restoring: Some(Destination {
            name: recorded_as.clone(),
            branch: Some(removable.branch.clone()),
            path: removable.path.as_ref().map(portable),
            git_dir: git_dir.map(|git_dir| PortablePath::new(workspace.repo.common_dir(), &git_dir)),
        }),
        recorded_as,
        branch: removable.tip.map(|tip| RemovedBranch {
            name: removable.branch.clone(),
            tip,
            target: removable.target.clone(),
            deleted: pending.deletes_branch,
            settings,
            reflog,
        }),
        worktree,
        holds_work: pending.holds_work(),
        caches: pending.contents.caches.clone(),
    })
}

/// A rename cannot cross file systems, so files on another one stay beside where they were.
fn place_for_files(store: &Store, id: &EntryId, slot: usize, path: &Path) -> FilesPlace {
    let directory = store.entry_directory(id);
    let device = |path: &Path| path.symlink_metadata().ok().map(|found| found.dev());
    if device(&directory) == device(path) {
        FilesPlace::InSlot
    } else {
        let path = path.with_file_name(format!(".boop-trash-{id}-{slot}"));
        FilesPlace::Beside { path, owner: TrashDir::directory(store, id, slot) }
    }
}

/// One commit that reaches all of the objects which only this worktree or branch needs.
pub(crate) fn keep_commit(workspace: &Workspace, pending: &PendingRemoval) -> Result<Option<Oid>> {
    let (repo, removable, contents) = (&workspace.repo, &pending.removable, &pending.contents);
    let with_index = removable.checkout.as_ref().filter(|checkout| contents.may_have_staged && checkout.has_index());
    let parents: Vec<_> = removable.tip.into_iter().chain(contents.stray_commits.iter().copied()).collect();
    let tree = match (with_index, parents.as_slice()) {
        (Some(checkout), _) => repo.tree_of_staged(&checkout.git_dir).context("its index cannot be read")?,
        (None, [] | [_]) => return Ok(parents.first().copied()),
        (None, [first, ..]) => repo.commit(*first)?.tree,
    };
    repo.private_commit(tree, &parents, &format!("Keep {} for `git boop undo`", removable.name)).map(Some)
}

fn move_in(workspace: &Workspace, id: &EntryId, pending: &PendingRemoval, removal: &Removal) -> Result<()> {
    let trashed = TrashDir::of(&workspace.store, id, removal);
    // The git directory goes first: `git worktree prune` would delete a git directory that a kill left without its files.
    if let Some(checkout) = &pending.removable.checkout {
        files::rename(&checkout.git_dir, &trashed.git_dir())?;
        crash::point("trash-git-dir-moved");
    }
    if let Some((path, place)) = pending.removable.path.as_ref().zip(trashed.files()) {
        files::rename(path, &place)?;
        // Git would follow it to the git directory of whichever worktree gets that name next.
        if files::is_real_directory(&place) && place.join(".git").is_file() {
            files::remove(&place.join(".git"))?;
        }
        crash::point("trash-files-moved");
    }
    match &removal.recorded_as {
        Some(name) => files::rename(&workspace.store.record_dir(name).0, &trashed.record_dir()),
        None => Ok(()),
    }
}

/// Deletes each branch only at the commit that was judged, and only if nobody has checked it out since.
fn delete_branches(workspace: &Workspace, removals: &[Removal], results: &mut [Result<()>]) -> Result<()> {
    let repo = &workspace.repo;
    let in_use: std::collections::HashMap<_, _> = repo.branches_in_use()?.into_iter().collect();
    let mut due = Vec::new();
    for (removal, result) in removals.iter().zip(results).filter(|(_, result)| result.is_ok()) {
        match removal.branch.as_ref().filter(|branch| branch.deleted).map(|branch| (branch, in_use.get(&branch.name))) {
            Some((branch, Some(checkout))) => {
                *result =
                    Err(anyhow::anyhow!("{} has just been checked out in {}", branch.name, checkout.path.display()))
            }
            Some((branch, None)) => due.push((branch, result)),
            None => {}
        }
    }
    let deletion = |branch: &RemovedBranch| RefEdit::Delete(branch.name.to_ref(), branch.tip);
    if repo.edit_refs(&due.iter().map(|(branch, _)| deletion(branch)).collect::<Vec<_>>(), "boop: cleanup").is_err() {
        for (branch, result) in &mut due {
            let has_moved = repo.tip(&branch.name)? != Some(branch.tip);
            **result = if has_moved {
                Err(anyhow::anyhow!("its branch has just moved"))
            } else {
                repo.edit_refs(&[deletion(branch)], "boop: cleanup")
            };
        }
    }
    let with_settings = due.iter().filter(|(branch, result)| result.is_ok() && !branch.settings.is_empty());
    with_settings.into_iter().try_for_each(|(branch, _)| repo.remove_branch_settings(&branch.name))
}
