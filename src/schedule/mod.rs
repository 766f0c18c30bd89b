//! `run` and `loop`: one scheduler, fed by a folder of task files or by the beads tracker.
//!
//! `graph` and `agenda` decide, as a pure function of the tasks' states. `drive` acts on that, through
//! `attempt`, and keeps each task's progress in a `book`, from which `standing` lets a later run continue.

mod agenda;
mod attempt;
pub(crate) mod beads;
mod book;
pub(crate) mod draft;
mod drive;
pub(crate) mod files;
mod graph;
mod landing;
mod scripts;
mod standing;
mod task;
mod workplace;

use std::path::PathBuf;

pub(crate) use book::RunMeta;
pub(crate) use task::{Progress, TaskReport, TaskState};
use task::{Task, TaskId};
pub(crate) use workplace::WorktreeMode;

use crate::branch::base::Network;
use crate::config::Dollars;
use crate::error::{Error, Result};
use crate::git::Branch;
use crate::store::{Mode, Variables};

/// Where tasks come from, and who is told how they ended.
trait Source {
    /// All tasks, if they may have changed since the last call.
    fn tasks(&mut self) -> Result<Option<Vec<Task>>>;

    /// What every agent is told besides its task.
    fn brief(&self) -> Option<String>;

    /// False when someone else has the task.
    fn claim(&mut self, _id: &TaskId) -> Result<bool> {
        Ok(true)
    }

    /// The state that the agent, or anyone else, gave the task while it ran, with a reason.
    fn state_set_by_agent(&mut self, _id: &TaskId) -> Result<Option<(TaskState, String)>> {
        Ok(None)
    }

    /// A task has come to rest. After a crash this may be told twice.
    fn report(&mut self, _progress: &Progress) -> Result<()> {
        Ok(())
    }
}

/// What the flags of `run` and `loop` ask for.
#[derive(Clone)]
pub(crate) struct Options {
    pub(crate) max: Option<usize>,
    pub(crate) max_cost: Option<Dollars>,
    pub(crate) into: Option<Branch>,
    pub(crate) network: Network,
    pub(crate) plan_first: bool,
    pub(crate) push: bool,
    pub(crate) fix_rounds: usize,
    /// Waits for new tasks instead of ending.
    pub(crate) keeps_going: bool,
    pub(crate) dry_run: bool,
}

/// How the worktrees and workers of one source are made.
struct SourcePolicy {
    mode: Mode,
    workplace: WorktreeMode,
    env: Variables,
    work_and_flow: Option<(PathBuf, PathBuf)>,
    /// How often a worker that did not finish is resumed within the run.
    resume_limit: u32,
}

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) lines: Vec<TaskReport>,
    /// Why tasks that were ready did not start.
    pub(crate) halted: Option<String>,
    pub(crate) was_interrupted: bool,
    pub(crate) failure: Option<Error>,
}
