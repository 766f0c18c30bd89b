//! All that boop stores, under `boop/` in the common git directory.

mod checkpoint_id;
pub(crate) mod document;
mod entry_id;
pub(crate) mod events;
mod landing_log;
pub(crate) mod ledger;
pub(crate) mod lines;
mod lock_file;
mod lock_order;
pub(crate) mod locks;
mod machine;
mod name;
mod order;
mod proposal;
mod pull_request;
mod record;
mod reserve;
mod sharing;
mod step;
pub(crate) mod suggestion;
mod task_home;
mod task_id;
mod task_state;
pub(crate) mod timeline;
mod unknown;
mod usage;

use std::path::PathBuf;

pub(crate) use checkpoint_id::CheckpointId;
pub(crate) use entry_id::EntryId;
pub(crate) use events::StateChange;
pub(crate) use lock_file::{Lock, LockFile, LockKind};
pub(crate) use locks::{Claim, EntryLock, MoveLock, RegistryLock, Turn};
pub(crate) use machine::{Machine, MachineId};
pub(crate) use name::{Name, Offset};
pub(crate) use order::EntryOrder;
pub(crate) use proposal::{ForkTrust, Proposal};
pub(crate) use pull_request::{CheckState, Number, PullRequest, PullState, ReviewState};
pub(crate) use record::{
    Activity, AssignedTask, CreatedBy, CreationStage, Phase, PlanStatus, Ports, Record, State, Terminal, Variables,
    Worker, WorkerCode, Worktree,
};
pub(crate) use step::{Step, StepJournal};
pub(crate) use task_home::TaskHome;
pub(crate) use task_id::TaskId;
pub(crate) use task_state::TaskState;
pub(crate) use usage::Usage;

use crate::error::{Kind, Result, bail};
use crate::git::{self, Repo};
use crate::process::Cancel;
use crate::reporter::Reporter;
use crate::{files, text};

/// boop's files for one repository. The other files of `store` add its methods.
#[derive(Clone)]
pub(crate) struct Store {
    directory: PathBuf,
    /// These two belong to the call that opened the store.
    pub(crate) reporter: Reporter,
    cancel: Cancel,
}

/// The files that boop keeps for one worktree.
#[derive(Clone)]
pub(crate) struct RecordDir(pub(crate) PathBuf);

impl RecordDir {
    pub(crate) fn record(&self) -> PathBuf {
        self.0.join("record.json")
    }

    pub(crate) fn task(&self) -> PathBuf {
        self.0.join("task.md")
    }

    pub(crate) fn log(&self) -> PathBuf {
        self.0.join("worker.log")
    }

    pub(crate) fn job(&self) -> PathBuf {
        self.0.join("job.json")
    }

    /// A copy of what boop has written into the worktree to name the worker's server.
    pub(crate) fn mcp_settings(&self) -> PathBuf {
        self.0.join("mcp-settings")
    }

    /// There from the merge for a fix until that fix is committed or taken back.
    pub(crate) fn fix(&self) -> PathBuf {
        self.0.join("fix.json")
    }

    pub(crate) fn baseline(&self) -> PathBuf {
        self.0.join("baseline.json")
    }

    pub(crate) fn side_effects(&self) -> PathBuf {
        self.0.join("side-effects.json")
    }

    pub(crate) fn land_terms(&self) -> PathBuf {
        self.0.join("terms.json")
    }

    pub(crate) fn verdict(&self) -> PathBuf {
        self.0.join("verdict.json")
    }

    pub(crate) fn former_target(&self) -> PathBuf {
        self.0.join("former-target.json")
    }

    pub(crate) fn checkpoints(&self) -> PathBuf {
        self.0.join("checkpoints")
    }

    pub(crate) fn secrets(&self) -> PathBuf {
        self.0.join("secrets.json")
    }

    pub(crate) fn relations(&self) -> PathBuf {
        self.0.join("relations.json")
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.0.join("home.json")
    }

    pub(crate) fn inbox(&self) -> PathBuf {
        self.0.join("inbox")
    }

    /// What the terminal of an interactive worker shows, as text.
    pub(crate) fn screen(&self) -> PathBuf {
        self.0.join("screen.txt")
    }

    pub(crate) fn queue_history(&self) -> PathBuf {
        self.0.join("queue.jsonl")
    }

    pub(crate) fn merges(&self) -> PathBuf {
        self.0.join("merges.json")
    }
}

impl Store {
    /// The repository's store. This makes nothing on disk.
    pub(crate) fn of(repo: &Repo) -> Store {
        let directory = git::store_directory(repo.common_dir());
        Store { directory, reporter: repo.reporter.clone(), cancel: repo.cancel.clone() }
    }

    /// No commit can put a link here, so one is the user's, as to a trash on another disk.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        files::follow_own_link(self.directory.join(name))
    }

    /// A new place for files that are in the way, and may yet be wanted. Nothing ever deletes it.
    pub(crate) fn new_damage_directory(&self) -> PathBuf {
        self.path("damaged").join(text::random_hex(12))
    }

    pub(crate) fn record_dir(&self, name: &Name) -> RecordDir {
        RecordDir(self.path("worktrees").join(name.as_str()))
    }

    pub(crate) fn find(&self, name: &Name) -> Result<Option<Record>> {
        document::read(&self.record_dir(name).record())
    }

    pub(crate) fn get(&self, name: &Name) -> Result<Record> {
        if let Some(record) = self.find(name)? {
            return Ok(record);
        }
        let known = self.names()?;
        let hint = match text::similar(name.as_str(), known.iter().map(Name::as_str)) {
            Some(nearest) => format!("the nearest name is {nearest}; `git boop worktree list` shows them all"),
            None if !known.is_empty() => format!("the worktrees are {}", text::list(&known)),
            None => "boop has no worktree here; `git boop spawn` makes one".to_owned(),
        };
        bail!(Kind::NotFound.because(format!("there is no worktree called {name}")).hint(hint))
    }

    pub(crate) fn names(&self) -> Result<Vec<Name>> {
        let record_dirs = files::children(&self.path("worktrees"))?;
        Ok(record_dirs.iter().filter_map(|record_dir| record_dir.file_name()?.to_str()?.parse().ok()).collect())
    }

    /// All readable records, oldest first. A damaged one is reported and skipped.
    pub(crate) fn records(&self) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for name in self.names()? {
            match self.find(&name) {
                Ok(record) => records.extend(record),
                Err(error) if Kind::of(&error) == Kind::Damaged => {
                    self.reporter.warn_once(format!("{name} is set aside until `git boop doctor --fix`: {error}"));
                }
                Err(error) => return Err(error),
            }
        }
        records.sort_by_key(|record| record.created);
        Ok(records)
    }

    /// The named records, or all of them when no name is given.
    pub(crate) fn select(&self, names: &[Name]) -> Result<Vec<Record>> {
        let distinct: indexmap::IndexSet<_> = names.iter().collect();
        if names.is_empty() { self.records() } else { distinct.into_iter().map(|name| self.get(name)).collect() }
    }

    pub(crate) fn save(&self, record: &Record) -> Result<()> {
        document::write(&self.record_dir(&record.worktree.name).record(), record)
    }

    /// Changes a record under a lock, and logs a change of state.
    pub(crate) fn update(&self, name: &Name, change: impl FnOnce(&mut Record)) -> Result<Record> {
        let _lock = self.records_lock().acquire()?;
        let mut record = self.get(name)?;
        let before = (record.stage, record.worker.state);
        change(&mut record);
        if before.1 != record.worker.state {
            let is_busy = matches!(record.worker.state, State::Planning | State::Running);
            record.worker.usage_mut().count_time(is_busy);
        }
        self.save(&record)?;
        if record.stage == CreationStage::Made && before != (record.stage, record.worker.state) {
            self.log_event(name.as_str(), StateChange::Worker(record.worker.state), record.worker.reason.as_deref());
        }
        Ok(record)
    }

    /// The worktrees that boop keeps for itself, such as the one for checks.
    pub(crate) fn check_worktrees(&self) -> Result<Vec<Worktree>> {
        document::read_all(&self.path("own"), &self.reporter)
    }

    pub(crate) fn check_worktree_file(&self, name: &Name) -> PathBuf {
        self.path("own").join(format!("{name}.json"))
    }
}
