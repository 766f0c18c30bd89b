//! The repairs of `doctor --fix`. None deletes or overwrites a file of the user's.

use std::path::{Path, PathBuf};

use super::{damage, rebuild};
use crate::compat::markers;
use crate::config::TrustScope;
use crate::error::{Context, Kind, Result, bail};
use crate::git::{self, Checkout, GitFile, Repo};
use crate::store::{CreationStage, Name, Record, Store};
use crate::trash::damage::DamagedList;
use crate::workspace::Workspace;
use crate::worktree::seed::Seeds;
use crate::worktree::{allocate, check_worktree, create, managed_files, ownership};
use crate::{files, text, trash, worker};

/// One thing that `doctor --fix` can do.
pub(super) enum Repair {
    /// Move these files to `damaged/`. The text says what follows from that.
    SetAside(Vec<PathBuf>, &'static str),
    /// Rebuild a record from its worktree, or move it away if none was found.
    DamagedRecord(Name, Option<Checkout>),
    Finish(Name),
    /// The files are at this checkout's path, and belong to its git directory. Boop's own worktrees have no name.
    Relink(Option<Name>, Checkout),
    CheckOutAgain(Box<Record>, Option<Checkout>),
    /// Its files are there, and `git worktree prune` has deleted its git directory.
    RegisterAgain(Box<Record>),
    /// A file of the worktree's git directory, or its branch's ref.
    Rewrite(Box<Record>, Checkout, GitFile),
    Remark(Box<Record>, Checkout),
    RefillTrash(Box<DamagedList>),
}

/// The damage that keeps git or boop from reading their own lists.
pub(super) fn of_store(workspace: &Workspace) -> Result<Vec<(String, Repair)>> {
    let (repo, store) = (&workspace.repo, &workspace.store);
    let _lock = store.registry_lock().acquire()?;
    let mut found = Vec::new();
    let mut repairable = Vec::new();
    for record in store.records()?.into_iter().filter(|record| record.stage == CreationStage::Made) {
        let Some(checkout) = repo.damaged_checkout_at(&record.worktree.path) else { continue };
        let mark = checkout.worktree_id().map(|mark| mark.replace('\0', ""));
        if mark.as_deref() == Some("") {
            let message = format!("{} has lost the mark that makes it boop's", checkout.git_dir.display());
            found.push((message, Repair::Remark(Box::new(record.clone()), checkout.clone())));
        } else if mark.as_ref() != Some(&record.worktree.id) {
            continue;
        }
        for file in repo.damaged_files(&checkout, Some(&record.branch)) {
            let message = format!("{} is damaged", file.path(repo, &checkout.git_dir, Some(&record.branch)).display());
            found.push((message, Repair::Rewrite(Box::new(record.clone()), checkout.clone(), file)));
        }
        repairable.push(checkout.git_dir);
    }
    let empty_objects = repo.empty_objects();
    if !empty_objects.is_empty() {
        let message = format!("git's objects have {}", text::count(empty_objects.len(), "empty file"));
        let loss = "git can then write those objects again, and `git fsck` says whether any is missed";
        found.insert(0, (message, Repair::SetAside(empty_objects, loss)));
    }
    for git_dir in repo.unreadable_git_dirs()?.into_iter().filter(|git_dir| !repairable.contains(git_dir)) {
        let message = format!("{} is unreadable, which makes git commands fail", git_dir.display());
        found.push((message, Repair::SetAside(vec![git_dir], "git no longer counts it as a worktree")));
    }
    for name in store.names()? {
        if let Some(error) = store.find(&name).err().filter(|error| Kind::of(error) == Kind::Damaged) {
            let checkout = rebuild::worktree_of(workspace, &name)?;
            found.push((error.to_string(), Repair::DamagedRecord(name, checkout)));
        }
    }
    for damage in damage::find(store)? {
        found.push((damage.message, Repair::SetAside(damage.paths, damage.loss)));
    }
    for list in trash::damage::find(workspace)? {
        found.push((list.message.clone(), Repair::RefillTrash(Box::new(list))));
    }
    for worktree in store.check_worktrees()? {
        if let Some(checkout) =
            repo.damaged_checkout_at(&worktree.path).filter(|it| check_worktree::is_damaged(repo, it))
        {
            let message = format!("{}, of the worktree for checks, is damaged", checkout.git_dir.display());
            found.retain(
                |(_, repair)| !matches!(repair, Repair::SetAside(paths, _) if paths.contains(&checkout.git_dir)),
            );
            found.push((message, Repair::SetAside(vec![checkout.git_dir], "the next check gets a new worktree")));
        }
        if let Some(checkout) = ownership::registration(repo, &worktree)?.filter(was_left_by_its_git_dir) {
            let message = format!("{} no longer leads to its git directory", checkout.path.display());
            found.push((message, Repair::Relink(None, checkout)));
        }
    }
    Ok(found)
}

/// Whether its `.git` file names the git directory in a place where that no longer is, as after moving the repository.
fn was_left_by_its_git_dir(checkout: &Checkout) -> bool {
    let ending = Path::new("worktrees").join(checkout.git_dir.file_name().unwrap_or_default());
    files::is_real_directory(&checkout.path)
        && !git::is_any_checkout(&checkout.path)
        && std::fs::read_to_string(checkout.path.join(".git"))
            .is_ok_and(|line| Path::new(line.trim()).ends_with(ending))
}

/// The repair for a worktree that failed `ownership::verify`, if one is safe.
pub(super) fn of_record(workspace: &Workspace, record: &Record) -> Result<Option<Repair>> {
    let (repo, worktree) = (&workspace.repo, &record.worktree);
    if record.stage == CreationStage::Making {
        return Ok(Some(Repair::Finish(record.name().clone())));
    }
    if ownership::verify(repo, worktree).is_ok() {
        return Ok(None);
    }
    let registered = ownership::registration(repo, worktree)?;
    // Where git last saw it, where boop did, and where it would be if the whole repository was moved.
    let places = [
        registered.as_ref().map(|checkout| checkout.path.clone()),
        Some(worktree.path.clone()),
        Some(allocate::path_for(workspace, record.name())),
    ];
    let places: Vec<_> = places.into_iter().flatten().collect();
    if let Some(Checkout { git_dir, .. }) = &registered {
        let at = |path: &PathBuf| Checkout { path: path.clone(), git_dir: git_dir.clone() };
        let has_its_files = |path: &&PathBuf| {
            at(path).is_attached()
                || was_left_by_its_git_dir(&at(path))
                || managed_files::describes(path, record) && !git::is_any_checkout(path)
        };
        if let Some(path) = places.iter().find(has_its_files) {
            return Ok(Some(Repair::Relink(Some(record.name().clone()), at(path))));
        }
    }
    let has_lost_git_dir =
        registered.is_none() && repo.checkout_at(&worktree.path).is_none() && !worktree.path.join(".git").is_dir();
    if has_lost_git_dir
        && managed_files::describes(&worktree.path, record)
        && repo.tip(&record.branch)?.is_some()
        && !is_in_other_repository(repo, &worktree.path)
    {
        return Ok(Some(Repair::RegisterAgain(Box::new(record.clone()))));
    }
    // `git worktree lock` says that the files are only away, as on a disk that is not mounted.
    let is_locked = registered.as_ref().is_some_and(|checkout| checkout.lock_reason().is_some());
    let is_gone =
        !is_locked && places.iter().all(|path| files::is_missing_or_empty(path)) && repo.tip(&record.branch)?.is_some();
    Ok((is_gone && worker::busy_reason(record).is_none())
        .then(|| Repair::CheckOutAgain(Box::new(record.clone()), registered)))
}

impl Repair {
    pub(super) fn describe(&self) -> String {
        match self {
            Repair::SetAside(_, loss) => format!("move it to boop/damaged in the git directory; {loss}"),
            Repair::DamagedRecord(_, Some(_)) => "rebuild the record from the worktree".to_owned(),
            Repair::DamagedRecord(_, None) => {
                "move it to boop/damaged in the git directory, as no worktree of its was found; its branch stays"
                    .to_owned()
            }
            Repair::Rewrite(_, _, GitFile::Index) => {
                "make it again from the last commit; what was staged is then unstaged".to_owned()
            }
            Repair::Rewrite(_, _, GitFile::BranchRef) => "put the branch where its reflog last saw it".to_owned(),
            Repair::Rewrite(..) | Repair::Remark(..) => "write it again".to_owned(),
            Repair::RefillTrash(_) => {
                "check out every committed file that the removal lacks, deleted ones too".to_owned()
            }
            Repair::Finish(_) => "finish making it".to_owned(),
            Repair::RegisterAgain(_) => {
                "register it with git again; its files stay, and what was staged is unstaged".to_owned()
            }
            Repair::Relink(_, checkout) => format!("link {} to its git directory again", checkout.path.display()),
            Repair::CheckOutAgain(..) => {
                "check out its commits and staged files again; other files are gone".to_owned()
            }
        }
    }

    pub(super) fn apply(&self, workspace: &Workspace) -> Result<()> {
        let store = &workspace.store;
        let name = match self {
            Repair::SetAside(..) | Repair::RefillTrash(_) => None,
            Repair::DamagedRecord(name, _) | Repair::Finish(name) => Some(name),
            Repair::Relink(name, _) => name.as_ref(),
            Repair::CheckOutAgain(record, _)
            | Repair::RegisterAgain(record)
            | Repair::Rewrite(record, ..)
            | Repair::Remark(record, _) => Some(record.name()),
        };
        let claim = name.map(|name| store.claim(name)).transpose()?;
        let complete = |record: &Record| {
            workspace.config.require_trust(TrustScope::Worktree)?;
            let claim = claim.as_ref().context("its name was not claimed")?;
            create::complete(workspace, claim, &Seeds::find(workspace)?, record).map(drop)
        };
        match self {
            Repair::SetAside(paths, _) => set_aside(store, paths),
            Repair::Rewrite(record, checkout, file) => {
                let damaged = file.path(&workspace.repo, &checkout.git_dir, Some(&record.branch));
                if files::exists(&damaged) {
                    set_aside(store, &[damaged])?;
                }
                workspace.repo.rewrite(*file, checkout, &record.branch)
            }
            Repair::Remark(record, checkout) => checkout.set_worktree_id(&record.worktree.id),
            Repair::RegisterAgain(record) => {
                let _registry = store.registry_lock().acquire()?;
                workspace
                    .repo
                    .register_again(&record.worktree.path, &record.branch)?
                    .set_worktree_id(&record.worktree.id)
            }
            Repair::RefillTrash(list) => list.repair(workspace),
            Repair::DamagedRecord(name, _) if store.worker_lock(name).is_held()? => {
                bail!("its worker is still running")
            }
            Repair::DamagedRecord(name, Some(checkout)) => rebuild::record(workspace, name, checkout),
            Repair::DamagedRecord(name, None) => set_aside(store, &[store.record_dir(name).0]),
            // Read again: its maker may have finished it, or rolled it back, before the claim.
            Repair::Finish(name) => complete(&store.get(name)?),
            Repair::Relink(None, checkout) => checkout.link(),
            Repair::Relink(Some(name), checkout) => {
                checkout.link()?;
                let record = store.update(name, |record| record.worktree.path = checkout.path.clone())?;
                if record.worker.started.is_some() {
                    markers::link_log(&record.worktree, &store.record_dir(record.name()).log())?;
                }
                managed_files::describe(&record)
            }
            Repair::CheckOutAgain(record, registered) => {
                workspace.config.require_trust(TrustScope::Worktree)?;
                let path = if record.worktree.path.parent().is_some_and(|parent| parent.exists()) {
                    record.worktree.path.clone()
                } else {
                    allocate::wanted_path(workspace, record.name())
                };
                let path = workspace.places().resolve(&path)?;
                if let Some(Checkout { git_dir, .. }) = registered {
                    workspace.repo.check_out_index(&Checkout { path: path.clone(), git_dir: git_dir.clone() })?;
                }
                complete(&store.update(record.name(), |record| {
                    (record.worktree.path, record.stage, record.set_up) = (path, CreationStage::Making, false)
                })?)
            }
        }
    }
}

/// Moves files to a new directory under `damaged`.
fn set_aside(store: &Store, paths: &[PathBuf]) -> Result<()> {
    let place = store.new_damage_directory();
    paths.iter().try_for_each(|path| {
        files::rename(&files::resolve_parent(path), &place.join(path.file_name().unwrap_or_default()))
    })
}

/// A copy of the repository has a copy of the record, which names the original's worktree.
fn is_in_other_repository(repo: &Repo, path: &Path) -> bool {
    git::is_any_checkout(path) && repo.damaged_checkout_at(path).is_none()
}
