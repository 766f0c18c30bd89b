//! The stored progress of one source's tasks.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::step::CheckTally;
use super::task::{Progress, TaskId};
use crate::error::Result;
use crate::files;
use crate::git::Branch;
use crate::store::locks::{Editing, Scheduling};
use crate::store::{Lock, Record, StateChange, Store, document, lines};
use crate::text;

const BELL_VERSION: u64 = 1;

/// One line of `bell`.
#[derive(Serialize, Deserialize)]
struct Change {
    rewritten: Vec<TaskId>,
}

/// The directory under `runs/` that belongs to one source.
#[derive(Clone)]
pub(super) struct RunStore {
    store: Store,
    key: String,
}

/// What holds for all of a source's tasks.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct RunMeta {
    /// The folder of a `run`.
    pub(super) folder: Option<PathBuf>,
    /// The copy of that folder which the last run has read. Each worktree may have one.
    pub(super) path: Option<PathBuf>,
    /// The `--into` that a later run goes on with.
    pub(super) into: Option<Branch>,
    /// Where the last run landed its tasks.
    pub(super) target: Option<Branch>,
    /// The issue that was planned from a specification.
    pub(super) feature: Option<TaskId>,
    /// The name under which a loop last claimed issues of beads.
    pub(super) actor: Option<String>,
    #[serde(default)]
    pub(super) check_tally: CheckTally,
}

impl document::Document for RunMeta {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

impl RunStore {
    /// `source` is any text that tells this source from the others.
    pub(super) fn of(store: &Store, source: &str) -> RunStore {
        RunStore { store: store.clone(), key: text::digest(source)[..16].to_owned() }
    }

    pub(super) fn all_meta(store: &Store) -> Result<Vec<RunMeta>> {
        files::children(&store.path("runs"))?
            .iter()
            .filter_map(|run_store| document::read_or_report(&run_store.join("run.json"), &store.reporter).transpose())
            .collect()
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.store.path("runs").join(&self.key).join(name)
    }

    fn task_file(&self, id: &TaskId) -> PathBuf {
        self.path("tasks").join(format!("{}.json", id.key()))
    }

    /// Waits until no other scheduler works on this source.
    pub(super) fn lock(&self) -> Result<Lock<Scheduling>> {
        self.store.run_lock(&self.key).acquire_saying("waiting for another run of the same tasks to end")
    }

    /// Waits until nobody else changes this source's tasks.
    pub(super) fn edit_lock(&self) -> Result<Lock<Editing>> {
        self.store.edit_lock(&self.key).acquire()
    }

    pub(super) fn is_in_use(&self) -> Result<bool> {
        self.store.run_lock(&self.key).is_held()
    }

    pub(super) fn meta(&self) -> Result<RunMeta> {
        Ok(document::read(&self.path("run.json"))?.unwrap_or_default())
    }

    pub(super) fn update_meta(&self, change: impl FnOnce(&mut RunMeta)) -> Result<()> {
        let _lock = self.store.tasks_lock().acquire()?;
        let mut meta = self.meta()?;
        change(&mut meta);
        document::write(&self.path("run.json"), &meta)
    }

    /// A damaged file is an error: read as empty, it would run a landed task again.
    pub(super) fn read(&self, id: &TaskId) -> Result<Progress> {
        Ok(document::read(&self.task_file(id))?.unwrap_or_else(|| Progress::new(id.clone())))
    }

    pub(super) fn read_all(&self) -> Result<Vec<Progress>> {
        document::read_all(&self.path("tasks"), &self.store.reporter)
    }

    /// The worktree of the task's last attempt, if it is still there.
    pub(super) fn worktree_of(&self, progress: &Progress) -> Result<Option<Record>> {
        let Some(attempt) = &progress.attempt else { return Ok(None) };
        Ok(self.store.find(&attempt.name)?.filter(|record| record.branch == attempt.branch))
    }

    /// Tells the task's worktree, if it has one, as `land` and `status` know nothing of tasks.
    pub(super) fn note_cancellation(&self, progress: &Progress, is_cancelled: bool) -> Result<()> {
        let record = self.worktree_of(progress)?.filter(|record| record.is_cancelled != is_cancelled);
        record.map_or(Ok(()), |it| self.store.update(it.name(), |record| record.is_cancelled = is_cancelled).map(drop))
    }

    /// Changes a task's progress under a lock, unless `change` fails.
    pub(super) fn update(&self, id: &TaskId, change: impl FnOnce(&mut Progress) -> Result<()>) -> Result<Progress> {
        let _lock = self.store.tasks_lock().acquire()?;
        let mut progress = self.read(id)?;
        let before = progress.state;
        change(&mut progress)?;
        document::write(&self.task_file(id), &progress)?;
        if progress.state != before {
            self.store.log_event(&id.0, StateChange::Task(progress.state), progress.reason.as_deref());
        }
        Ok(progress)
    }

    /// Makes the id free for a new task.
    pub(super) fn forget(&self, id: &TaskId) -> Result<()> {
        files::remove(&self.task_file(id))
    }

    /// Tells a running scheduler that something changes, and which tasks' files do. It comes before the change.
    pub(super) fn signal_change(&self, _lock: &Lock<Editing>, rewritten: &[&TaskId]) -> Result<()> {
        let rewritten = rewritten.iter().map(|&id| id.clone()).collect();
        lines::append(&self.path("bell"), BELL_VERSION, &Change { rewritten })
    }

    /// Whether something has changed that the scheduler has yet to take in. It waits for a change that is under way.
    pub(super) fn has_change_signal(&self) -> Result<bool> {
        self.edit_lock().map(|_lock| files::exists(&self.path("bell")))
    }

    /// If something has changed: the lock under which to read it, and the tasks whose files were rewritten.
    pub(super) fn take_change_signal(&self) -> Result<Option<(Lock<Editing>, Vec<TaskId>)>> {
        let bell = self.path("bell");
        if !files::exists(&bell) {
            return Ok(None);
        }
        let lock = self.edit_lock()?;
        let changes: Vec<Change> = lines::read(&bell, BELL_VERSION);
        files::remove(&bell)?;
        Ok(Some((lock, changes.into_iter().flat_map(|change| change.rewritten).collect())))
    }
}
