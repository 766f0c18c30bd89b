//! A shared folder's tasks from any clone: listing, cancelling and retrying them.

use std::path::Path;

use jiff::Timestamp;

use super::host::Host;
use super::refs;
use super::roster::{self, Roster};
use super::shared_folder::{self, SharedFolder};
use super::state::{Fleet, FolderState, Place, SharedTask, USUAL_ROLE};
use crate::error::{Context, Kind, Result, bail};
use crate::git::Oid;
use crate::schedule::files::{StateEdit, TaskFolder, locate};
use crate::schedule::report::TaskReport;
use crate::schedule::run_store::RunStore;
use crate::store::{TaskId, TaskState};
use crate::text;
use crate::workspace::Workspace;

/// The folders that a fleet works on, as last seen.
pub(crate) struct SharedFolders<'a> {
    workspace: &'a Workspace,
    host: Option<Host>,
}

/// Whether this clone has had to do with a fleet. No other asks the remote about one.
pub(crate) fn is_in_fleet(workspace: &Workspace) -> Result<bool> {
    let has_roster = workspace.repo.main_or_root().join(roster::FILE).exists();
    Ok((has_roster || !workspace.repo.refs_under(refs::PREFIX)?.is_empty()) && workspace.remote()?.is_some())
}

impl<'a> SharedFolders<'a> {
    /// It uses no network.
    pub(crate) fn as_last_seen(workspace: &'a Workspace) -> Result<Self> {
        Ok(SharedFolders { workspace, host: is_in_fleet(workspace)?.then(|| Host::open(workspace)).transpose()? })
    }

    /// If the remote cannot be reached, they are as last seen, with a warning.
    pub(crate) fn fetch(workspace: &'a Workspace) -> Result<Self> {
        let mut folders = SharedFolders::as_last_seen(workspace)?;
        if let Some(host) = &mut folders.host {
            let looked = host.look(workspace, None).and_then(|_| {
                let mut targets = Vec::from_iter(host.fleet.folders.keys().map(|place| place.target.clone()));
                targets.dedup();
                targets.iter().try_for_each(|target| host.look(workspace, Some(target)).map(drop))
            });
            workspace.reporter.warn_once_on_error(looked.context("the fleet is shown as it was last seen"));
        }
        Ok(folders)
    }

    fn places(&self) -> impl Iterator<Item = &Place> {
        self.host.iter().flat_map(|host| host.fleet.folders.keys())
    }

    /// Of a folder that is shared on several targets, the one that this clone has last worked on.
    fn place_of(&self, name: &Path) -> Option<&Place> {
        let meta = TaskFolder::copy_in_store(self.workspace, name).run_store(self.workspace).meta().unwrap_or_default();
        self.places()
            .filter(|place| place.folder == name)
            .max_by_key(|place| Some(&place.target) == meta.target.as_ref())
    }

    pub(crate) fn has(&self, name: &Path) -> bool {
        self.places().any(|place| place.folder == name)
    }

    /// Those that their targets still have.
    pub(crate) fn names(&self) -> Vec<&Path> {
        let is_there = |place: &&Place| self.tree_of(place).is_ok() && self.place_of(&place.folder) == Some(place);
        self.places().filter(is_there).map(|place| place.folder.as_path()).collect()
    }

    fn tree_of(&self, place: &Place) -> Result<(Oid, Oid)> {
        let remote = &self.host.as_ref().context("there is no fleet")?.remote;
        let tip = self.workspace.repo.read_ref(&remote.tracking_ref(&place.target))?;
        let tip = tip.with_context(|| format!("{remote} has no branch {}", place.target))?;
        Ok((tip, shared_folder::tree_in(self.workspace, place, tip)?))
    }

    fn read(&self, name: &Path) -> Result<(Place, Oid, SharedFolder)> {
        let place = self.place_of(name).with_context(|| format!("{} is not shared", name.display()))?;
        let (tip, tree) = self.tree_of(place)?;
        Ok((place.clone(), tip, SharedFolder::read(self.workspace, place, tree)?))
    }

    pub(crate) fn list(&self, name: &Path) -> Result<Vec<TaskReport>> {
        let ((place, tip, folder), workspace) = (self.read(name)?, self.workspace);
        let fleet = &self.host.as_ref().context("there is no fleet")?.fleet;
        let mut reports = folder.reports(workspace, &Default::default(), &fleet.folders[&place])?;
        let roster =
            workspace.reporter.warn_once_on_error(Roster::at(&workspace.repo, tip)).unwrap_or_else(Roster::of_nobody);
        let run_store = TaskFolder::copy_in_store(workspace, name).run_store(workspace);
        add_what_is_known_here(&run_store, fleet, &roster, &folder, &mut reports).map(|()| reports)
    }

    /// The one shared folder that has all the tasks which `words` name, though this checkout may lack their files.
    pub(crate) fn folder_with(
        &self,
        given: Option<&TaskFolder>,
        words: &[String],
    ) -> Result<Option<(TaskFolder, Vec<TaskId>)>> {
        let (parents, ids): (Vec<_>, Vec<_>) = words.iter().map(|word| locate::split(word)).unzip();
        let mut having = Vec::new();
        for name in self.names().into_iter().filter(|name| given.is_none_or(|given| given.name == *name)) {
            let folder = self.read(name)?.2;
            if parents.iter().flatten().all(|parent| *parent == name) && ids.iter().all(|id| folder.task(id).is_some())
            {
                having.push(TaskFolder::at(self.workspace, &self.workspace.repo.main_or_root().join(name))?);
            }
        }
        Ok(having.pop().filter(|_| having.is_empty()).map(|folder| (folder, ids)))
    }

    /// When a task has landed, by its machine's clock, and as which commit.
    pub(crate) fn landing(&self, name: &Path, id: &TaskId) -> Option<(Timestamp, Option<Oid>)> {
        let state = self.host.as_ref()?.fleet.folders.get(self.place_of(name)?)?;
        state.ledger.landed.get(id).map(|landed| (landed.time, landed.commit))
    }

    /// Cancels or retries all of them, or none. A machine that has one loses its lease.
    pub(crate) fn change_states(
        &mut self,
        name: &Path,
        edit: StateEdit,
        ids: &[TaskId],
        reason: Option<&str>,
        dry_run: bool,
    ) -> Result<Vec<TaskReport>> {
        let (place, _, folder) = self.read(name)?;
        let change = |fleet: &mut Fleet| {
            ids.iter().try_for_each(|id| change_state(fleet.folder(&place), &folder, edit, id, reason))
        };
        let host = self.host.as_mut().context("there is no fleet")?;
        if dry_run {
            change(&mut host.fleet.clone())?;
        } else {
            host.change(self.workspace, change)?;
        }
        Ok(self.list(name)?.into_iter().filter(|report| ids.contains(&report.id)).collect())
    }
}

fn change_state(
    state: &mut FolderState,
    folder: &SharedFolder,
    edit: StateEdit,
    id: &TaskId,
    reason: Option<&str>,
) -> Result<()> {
    let Some(task) = folder.task(id) else {
        let message = format!("the remote's target has no task '{}'", text::printable(id));
        bail!(Kind::NotFound.because(message).hint("a fleet knows only the tasks that are committed and pushed"));
    };
    let refused = |verb, why| Kind::Refused.because(format!("{id} cannot be {verb}: {why}"));
    let (new, reason) = match (edit, state.state(task)) {
        (StateEdit::Cancel, TaskState::Landed) => {
            bail!(refused("cancelled", "it has landed").hint("add a new task that corrects its work"))
        }
        (StateEdit::Cancel, _) => (TaskState::Cancelled, reason.map(str::to_owned)),
        (_, TaskState::Running) => bail!(refused("retried", "it is running").hint("cancel it first")),
        _ if task.cancelled => bail!(refused("retried", "its file says `cancelled: true`").hint("take that line out")),
        _ => (TaskState::Pending, None),
    };
    state.ledger.landed.remove(id);
    state.tasks.entry(id.clone()).or_insert_with(|| SharedTask::new(id.clone())).release(new, reason);
    Ok(())
}

/// The worktrees that this clone has, and why a task that is ready is not taken.
pub(super) fn add_what_is_known_here(
    run_store: &RunStore,
    fleet: &Fleet,
    roster: &Roster,
    folder: &SharedFolder,
    reports: &mut [TaskReport],
) -> Result<()> {
    let able = Vec::from_iter(fleet.machines.values().filter_map(|machine| roster.abilities(machine)));
    for (report, task) in reports.iter_mut().zip(&folder.tasks) {
        let progress = run_store.read(&task.id)?;
        if let Some(attempt) = progress.attempt.filter(|_| progress.state == report.state) {
            (report.worktree, report.branch, report.hint) = (Some(attempt.name), Some(attempt.branch), progress.hint);
        }
        if report.state == TaskState::Pending && !able.iter().any(|abilities| abilities.cover(task)) {
            let role = text::printable(task.role.as_deref().unwrap_or(USUAL_ROLE));
            let agent = task.agent.iter().map(|agent| format!(" and the agent {}", text::printable(agent)));
            report.reason = Some(format!("no approved machine has the role {role}{}", agent.collect::<String>()));
        }
    }
    Ok(())
}
