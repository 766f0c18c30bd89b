//! Bringing one removal back from the trash. Every step can be repeated, so a killed one can be finished.

use std::path::Path;

use super::compact;
use super::directory::{self, TrashDir};
use super::entry_list::EntryList;
use crate::compat::markers;
use crate::error::{Context, Kind, Result, bail};
use crate::git::{Branch, Checkout, Head, RefEdit};
use crate::store::ledger::{Destination, Removal, RemovedBranch, RemovedWorktree};
use crate::store::{CreationStage, EntryId, EntryLock, Name, Record, RecordDir, RegistryLock, StateChange, document};
use crate::workspace::Workspace;
use crate::worktree::ports::{OffsetChoice, Reservations, is_listening};
use crate::worktree::{info_exclude, managed_files, relations, seed};
use crate::{crash, files};

/// Puts a removal where its `restoring` says, and takes it off its entry.
pub(crate) fn put_back(workspace: &Workspace, _lock: &EntryLock, id: &EntryId, removal: &Removal) -> Result<()> {
    let (repo, store) = (&workspace.repo, &workspace.store);
    let to = removal.restoring.as_ref().context("it has nowhere to go")?;
    let trashed = TrashDir::of(store, id, removal);
    if let Some(place) = trashed.files_if_ours().filter(|place| files::exists(place)) {
        compact::refill(repo, &trashed, removal, &place)?;
    }
    {
        let registry = store.registry_lock().acquire()?;
        if let Some((branch, name)) = removal.branch.as_ref().zip(to.branch.as_ref()) {
            put_back_branch(workspace, id, branch, name)?;
        }
        crash::point("undo-branch-restored");
        if let Some(worktree) = &removal.worktree {
            put_back_worktree(workspace, &trashed, removal, worktree, to)?;
        }
        crash::point("undo-files-restored");
        if let Some(name) = to.name.as_ref().filter(|_| files::exists(&trashed.record_dir())) {
            put_back_record(workspace, &registry, &trashed, name, to)?;
        }
    }
    // The trash lets go of it only once the disk has what replaces it.
    let pointer = to.path.as_ref().map(|path| path.under(repo.root()).join(".git"));
    files::sync::files(pointer.as_slice())?;
    let back_pointer = to.git_dir.as_ref().map(|git_dir| git_dir.under(repo.common_dir()).join("gitdir"));
    files::sync::files(&Vec::from_iter(
        to.name.iter().map(|name| store.record_dir(name).record()).chain(back_pointer),
    ))?;
    repo.sync_refs(&Vec::from_iter(to.branch.as_ref().map(Branch::to_ref)))?;
    repo.edit_refs(&[RefEdit::Forget(directory::keeping_ref(id, removal))], "boop: undo")?;
    files::remove(&trashed.directory)?;
    crash::point("undo-slot-emptied");
    store.update_entry(id, |entry| entry.removals.retain(|other| other.slot != removal.slot))
}

/// Takes back a removal that failed before its branch was deleted.
pub(crate) fn roll_back(workspace: &Workspace, lock: &EntryLock, id: &EntryId, removal: &Removal) -> Result<()> {
    put_back(workspace, lock, id, &Removal { branch: None, ..removal.clone() })
}

fn put_back_branch(workspace: &Workspace, id: &EntryId, branch: &RemovedBranch, name: &Branch) -> Result<()> {
    let repo = &workspace.repo;
    match repo.tip(name)? {
        None => {
            // A fork's code stays that under another name. Any other branch is a new one to the forge.
            if *name != branch.name && workspace.store.proposal(&branch.name)?.fork.is_some() {
                workspace.store.copy_proposal(&branch.name, name)?;
            }
            repo.edit_refs(&[RefEdit::Create(name.to_ref(), branch.tip)], "boop: undo")?;
            repo.restore_reflog(name, &branch.reflog)?;
        }
        // The name was taken after a kill, and the trash's ref is about to go.
        Some(tip) if branch.deleted && !repo.contains(tip, branch.tip)? && !repo.is_reachable(branch.tip)? => {
            let spare: Branch = format!("{name}-{id}").parse()?;
            repo.edit_refs(&[RefEdit::Create(spare.to_ref(), branch.tip)], "boop: undo")?;
            workspace.reporter.warn(format!("{name} has other commits now; its earlier ones are on {spare}"));
            return Ok(());
        }
        // A kill may have come between the two steps above.
        Some(tip) if tip == branch.tip && repo.reflog_messages(name)? == ["boop: undo"] => {
            repo.restore_reflog(name, &branch.reflog)?
        }
        Some(_) => {}
    }
    if *name == branch.name { repo.add_branch_settings(name, &branch.settings) } else { Ok(()) }
}

/// Does nothing if it was never moved, or is back already.
fn move_back(from: &Path, to: &Path) -> Result<()> {
    if !files::exists(from) {
        return Ok(());
    }
    if !files::is_missing_or_empty(to) {
        bail!("{} is in the way", to.display());
    }
    files::rename(from, to)
}

fn put_back_worktree(
    workspace: &Workspace,
    trashed: &TrashDir,
    removal: &Removal,
    worktree: &RemovedWorktree,
    to: &Destination,
) -> Result<()> {
    let repo = &workspace.repo;
    let path = &to.path.as_ref().context("it has no path")?.under(repo.root());
    let git_dir = to.git_dir.as_ref().map(|git_dir| git_dir.under(repo.common_dir()));
    if let Some(place) = trashed.files() {
        if !files::exists(path) && trashed.files_if_ours().is_none_or(|ours| !files::exists(&ours)) {
            bail!("its files are not in {}", place.display());
        }
        if let Some(trashed) = trashed.files_if_ours() {
            move_back(&trashed, path)?;
        }
        crash::point("undo-files-moved");
    }
    let Some(git_dir) = &git_dir else { return Ok(()) };
    move_back(&trashed.git_dir(), git_dir)?;
    if worktree.files.is_none() || !files::is_real_directory(path) {
        return Ok(());
    }
    let checkout = Checkout { path: path.clone(), git_dir: git_dir.clone() };
    checkout.link()?;
    checkout.link_submodules(&worktree.submodules)?;
    if let Some((old, new)) =
        removal.branch.as_ref().map(|branch| &branch.name).zip(to.branch.as_ref()).filter(|(old, new)| old != new)
    {
        checkout.redirect_suspended_branch(old, new)?;
        if workspace.repo.head(git_dir)? == Head::Branch(old.clone()) {
            workspace.repo.attach_head(&checkout, new)?;
        }
    }
    Ok(())
}

/// Moves the record back, with new ports if another worktree has taken its own.
fn put_back_record(
    workspace: &Workspace,
    registry: &RegistryLock,
    trashed: &TrashDir,
    name: &Name,
    to: &Destination,
) -> Result<()> {
    let (record_dir, home) = (RecordDir(trashed.record_dir()), workspace.store.record_dir(name));
    let mut record: Record = match document::read(&record_dir.record()) {
        // Beside its worktree again, it can be rebuilt.
        Err(error) if Kind::of(&error) == Kind::Damaged => {
            workspace.reporter.warn(format!("the record of {name} is damaged; `git boop doctor --fix` rebuilds it"));
            return move_back(&record_dir.0, &home.0);
        }
        read => read?.context("its record is missing from the trash")?,
    };
    let is_renamed = record.worktree.name != *name;
    record.worktree.name = name.clone();
    let path = to.path.as_ref().map_or(record.worktree.path.clone(), |path| path.under(workspace.repo.root()));
    let has_moved = path != record.worktree.path;
    record.worktree.path = path;
    record.owns_branch |= to.branch.as_ref().is_some_and(|branch| *branch != record.branch);
    record.branch = to.branch.clone().unwrap_or(record.branch);

    let mut reservations = Reservations::read(workspace, registry)?;
    let has_lost_ports = reservations.clashes_with(&record.worktree);
    if has_lost_ports {
        (record.worktree.offset, record.worktree.ports) =
            reservations.reserve(name, OffsetChoice::Lowest, is_listening)?;
        workspace.reporter.warn(format!(
            "another worktree has taken the ports of {name}, which now has offset {}",
            record.worktree.offset
        ));
    }
    // Without files of its own, its path may be another's worktree.
    let has_files = trashed.files().is_some() && files::is_real_directory(&record.worktree.path);
    if has_lost_ports || is_renamed {
        record.worktree.env = reservations.fill_env(workspace, &record.worktree);
        if has_files {
            seed::update_env(workspace, &record.worktree)?;
        }
    }
    if (is_renamed || has_moved) && record.stage == CreationStage::Made && has_files {
        managed_files::describe(&record)?;
        markers::link_log(&record.worktree, &home.log())?;
    }
    info_exclude::register(workspace, [&record.worktree])?;
    workspace.reporter.warn_on_error(relations::keep_despite_rival(workspace, &record_dir, &record.target));
    document::write(&record_dir.record(), &record)?;
    move_back(&record_dir.0, &home.0)?;
    workspace.store.log_event(name.as_str(), StateChange::Restored, None);
    Ok(())
}

/// Puts back whatever a killed command left half in and half out of the trash. Gives whether there was any.
pub(crate) fn recover_if_interrupted(workspace: &Workspace) -> Result<bool> {
    let mut has_put_back = false;
    let store = &workspace.store;
    for id in EntryList::Unsettled.list(store)? {
        let Some(lock) = store.entry_lock(&id).try_acquire()? else { continue };
        for removal in store.entry(&id)?.removals.iter().filter(|removal| removal.restoring.is_some()) {
            match put_back(workspace, &lock, &id, removal) {
                Ok(()) => {
                    has_put_back = true;
                    workspace
                        .reporter
                        .warn(format!("put {} back, which an interrupted command had left half removed", removal.name));
                }
                Err(error) => {
                    workspace.reporter.warn(format!("{} stays in the trash, as entry {id}: {error:#}", removal.name))
                }
            }
        }
        // What failed may have been ended by the interrupt, and then the next command tries again.
        workspace.cancel.check()?;
        EntryList::Unsettled.remove(store, &id)?;
    }
    Ok(has_put_back)
}
