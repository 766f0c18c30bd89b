//! A folder of tasks as the remote's target has it, whatever is checked out here.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::refs;
use super::state::{FolderState, Place};
use crate::error::{Kind, Result, bail};
use crate::files::{self, Access};
use crate::git::Oid;
use crate::schedule::files::TaskFolder;
use crate::schedule::graph::TaskGraph;
use crate::schedule::report::TaskReport;
use crate::schedule::scripts;
use crate::schedule::task::{Task, TaskId};
use crate::store::TaskState;
use crate::text;
use crate::worker::AgentOptions;
use crate::workspace::Workspace;

/// Names the tree that the copy is of.
const MARK: &str = ".tree";

/// One version of the folder.
pub(super) struct SharedFolder {
    place: Place,
    pub(super) tree: Oid,
    pub(super) tasks: Vec<Task>,
    positions: HashMap<TaskId, usize>,
    /// The README, and then the documents.
    pub(super) brief: Vec<String>,
}

/// The folder's tree in `commit`.
pub(super) fn tree_in(workspace: &Workspace, place: &Place, commit: Oid) -> Result<Oid> {
    let Some(entry) = workspace.repo.entry_at(commit, &place.folder)?.filter(|entry| entry.is_tree()) else {
        let message = format!("the remote's {} has no folder {}", place.target, place.folder.display());
        bail!(
            Kind::NotFound.because(message).hint("a fleet reads its tasks from there: commit the folder, and push it")
        );
    };
    Ok(entry.id)
}

impl SharedFolder {
    pub(super) fn read(workspace: &Workspace, place: &Place, tree: Oid) -> Result<SharedFolder> {
        let copy = TaskFolder::copy_in_store(workspace, &place.folder);
        let _lock = copy.run_store(workspace).edit_lock()?;
        if !std::fs::read_to_string(copy.path.join(MARK)).is_ok_and(|mark| mark == tree.to_string()) {
            copy_out(workspace, tree, &copy.path)?;
        }
        let (tasks, readme) = copy.read(workspace)?;
        let positions = tasks.iter().map(|task| task.id.clone()).zip(0..).collect();
        let brief = readme.into_iter().chain(copy.documents_for_prompt(workspace)).collect();
        Ok(SharedFolder { place: place.clone(), tree, tasks, positions, brief })
    }

    pub(super) fn task(&self, id: &TaskId) -> Option<&Task> {
        self.positions.get(id).map(|&position| &self.tasks[position])
    }

    pub(super) fn needs_are_met(&self, task: &Task, state: &FolderState) -> bool {
        task.needs.iter().all(|id| self.task(id).is_some_and(|needed| state.state(needed).satisfies()))
    }

    pub(super) fn reports(
        &self,
        workspace: &Workspace,
        agent: &AgentOptions,
        state: &FolderState,
    ) -> Result<Vec<TaskReport>> {
        let progress = Vec::from_iter(self.tasks.iter().map(|task| state.progress(task)));
        let mut reports = TaskGraph::new(&self.tasks)?
            .reports(&self.tasks, &progress, |task, progress| scripts::is_script(workspace, agent, task, progress));
        let remote = workspace.remote()?;
        for report in reports.iter_mut().filter(|report| report.state != TaskState::Skipped) {
            let (landed, shared) = (state.ledger.landed.get(&report.id), state.tasks.get(&report.id));
            let holder = shared.filter(|_| report.state != TaskState::Pending).and_then(|it| it.machine.clone());
            report.machine = landed.map_or(holder.map(|machine| machine.id), |landed| landed.machine.clone());
            report.branch = shared.and_then(|shared| Some(shared.work.as_ref()?.branch.clone()));
            report.fetch_command = shared.filter(|it| it.work.is_some()).zip(remote.as_ref()).map(|(it, remote)| {
                let name = refs::work_ref(&self.place, &it.id, it.attempt);
                format!("git fetch {} {} && git log -p FETCH_HEAD", text::quote(remote), text::quote(name))
            });
        }
        Ok(reports)
    }
}

/// Only plain Markdown files are taken, so no link leads out of the copy.
fn copy_out(workspace: &Workspace, tree: Oid, copy: &Path) -> Result<()> {
    let is_wanted = |path: &Path| {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
            && path.parent().is_some_and(|parent| parent == Path::new("") || parent == Path::new("docs"))
    };
    let entries = workspace.repo.entries_of(tree)?.into_iter().filter(|(path, it)| it.is_file() && is_wanted(path));
    let wanted: BTreeMap<_, _> = entries.map(|(path, entry)| (copy.join(path), entry)).collect();
    // In place, as prompts name its documents.
    for path in [files::children(copy)?, files::children(&copy.join("docs"))?].concat() {
        if path.is_file() && !wanted.contains_key(&path) {
            files::remove(&path)?;
        }
    }
    for (path, entry) in wanted {
        files::replace(&path, &workspace.repo.content_of(entry)?, Access::Private)?;
    }
    files::replace(&copy.join(MARK), tree.to_string().as_bytes(), Access::Private)
}
