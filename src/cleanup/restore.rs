//! Bringing one removal back from the trash. Every step can be repeated, so a killed one can be finished.

use std::path::Path;

use super::sweep::DroppedFiles;
use super::trash::{self, Pending, Slot};
use crate::error::{Context, Result, bail};
use crate::git::{Checkout, Head, RefEdit};
use crate::project::Project;
use crate::store::ledger::{Destination, EntryId, Removal, RemovedWorktree};
use crate::store::{Folder, Name, Record, Stage, document};
use crate::worktree::ports::{OffsetWish, Reservations, is_listening};
use crate::worktree::{make, own_files, seed};
use crate::{crash, files, notice, worker};

/// Puts a removal where its `restoring` says, and takes it off its entry. The caller holds the entry's lock.
pub(super) fn put_back(project: &Project, id: &EntryId, removal: &Removal) -> Result<()> {
    let (repo, store) = (&project.repo, &project.store);
    let to = removal.restoring.as_ref().context("it has nowhere to go")?;
    let slot = Slot::of(store, id, removal);
    if let Some(place) =
        removal.worktree.as_ref().and_then(|worktree| worktree.files.as_ref()).filter(|place| files::exists(place))
        && let Some(dropped) = document::read::<DroppedFiles>(&slot.dropped())?
    {
        repo.reproduce(&Checkout { path: place.clone(), git_dir: slot.git_dir() }, &dropped.files)?;
        files::remove(&slot.dropped())?;
    }
    {
        let _registry = store.registry_lock().acquire()?;
        if let Some((branch, name)) = removal.branch.as_ref().zip(to.branch.as_ref()) {
            if repo.tip(name)?.is_none() {
                repo.edit_refs(&[RefEdit::Create(name.to_ref(), branch.tip)], "boop: undo")?;
            }
            if *name == branch.name {
                repo.add_branch_settings(name, &branch.settings)?;
            }
        }
        crash::point("undo-branch-restored");
        if let Some(worktree) = &removal.worktree {
            put_back_worktree(project, &slot, removal, worktree, to)?;
        }
        crash::point("undo-files-restored");
        if let Some(name) = to.name.as_ref().filter(|_| files::exists(&slot.folder())) {
            put_back_record(project, &slot, name, to)?;
        }
    }
    repo.edit_refs(&[RefEdit::Forget(trash::keeping_ref(id, removal))], "boop: undo")?;
    files::remove(&slot.0)?;
    store.update_entry(id, |entry| entry.removals.retain(|other| other.slot != removal.slot))
}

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
    project: &Project,
    slot: &Slot,
    removal: &Removal,
    worktree: &RemovedWorktree,
    to: &Destination,
) -> Result<()> {
    let path = to.path.as_ref().context("it has no path")?;
    if let Some(place) = &worktree.files {
        move_back(place, path)?;
    }
    let Some(git_dir) = &to.git_dir else { return Ok(()) };
    move_back(&slot.git_dir(), git_dir)?;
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
        if project.repo.head(git_dir)? == Head::Branch(old.clone()) {
            project.repo.attach_head(&checkout, new)?;
        }
    }
    Ok(())
}

/// The caller holds the registry lock.
fn put_back_record(project: &Project, slot: &Slot, name: &Name, to: &Destination) -> Result<()> {
    let (folder, home) = (Folder(slot.folder()), project.store.folder(name));
    let mut record: Record = document::read(&folder.record())?.context("its record is missing from the trash")?;
    let is_renamed = record.site.name != *name;
    record.site.name = name.clone();
    record.site.path = to.path.clone().unwrap_or(record.site.path);
    record.owns_branch |= to.branch.as_ref().is_some_and(|branch| *branch != record.branch);
    record.branch = to.branch.clone().unwrap_or(record.branch);

    let mut reservations = Reservations::read(project)?;
    let has_lost_ports = reservations.clashes_with(&record.site);
    if has_lost_ports {
        (record.site.offset, record.site.ports) = reservations.reserve(name, OffsetWish::Lowest, is_listening)?;
        notice::warn(format!(
            "another worktree has taken the ports of {name}, which now has offset {}",
            record.site.offset
        ));
    }
    if has_lost_ports || is_renamed {
        record.site.env = reservations.fill_env(project, &record.site);
        seed::update_env(&record.site)?;
    }
    if is_renamed && record.stage == Stage::Made && files::is_real_directory(&record.site.path) {
        make::hide(project, [&record.site])?;
        own_files::describe(&record)?;
        worker::views::link_log(&record.site, &home.log())?;
    }
    document::write(&folder.record(), &record)?;
    move_back(&folder.0, &home.0)?;
    project.store.log_event(name.as_str(), "restored", None);
    Ok(())
}

/// For the start of any command: puts back whatever a killed one left half in and half out of the trash.
pub(crate) fn recover_if_interrupted(project: &Project) -> Result<()> {
    let store = &project.store;
    for id in Pending::Unsettled.list(store)? {
        let Some(_lock) = trash::entry_lock(store, &id).try_acquire()? else { continue };
        for removal in store.entry(&id)?.removals.iter().filter(|removal| removal.restoring.is_some()) {
            match put_back(project, &id, removal) {
                Ok(()) => notice::warn(format!(
                    "put {} back, which an interrupted command had left half removed",
                    removal.name
                )),
                Err(error) => notice::warn(format!("{} stays in the trash, as entry {id}: {error:#}", removal.name)),
            }
        }
        Pending::Unsettled.remove(store, &id)?;
    }
    Ok(())
}
