//! A worktree and its worker, as the library reports them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::error::{Context, Result};
use crate::store::State;
use crate::verbs::worktree_report::{WorktreeReport, Worktrees};

/// A worktree that boop manages, with its latest worker. A worker is one supervised run of an agent.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Worktree {
    /// What requests and commands call it.
    pub name: String,
    /// Its directory, as an absolute path.
    pub path: PathBuf,
    /// Its branch.
    pub branch: String,
    /// The branch that its work lands on.
    pub target: String,
    /// The ports that are its own, by the names of their variables.
    pub ports: BTreeMap<String, u16>,
    /// The state of its latest worker.
    pub state: WorkerState,
    /// Why the worker waits for its agent's service, or did not end as done, for people.
    pub reason: Option<String>,
}

/// The state of a worktree's latest worker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WorkerState {
    /// The worktree has had no worker.
    Ready,
    /// It waits for its turn, for another worker, or for the model's service.
    Queued,
    /// Its agent is writing a plan.
    Planning,
    /// Its agent is at work.
    Running,
    /// Its agent has finished.
    Done,
    /// Its agent or the `setup` hook has failed, or its time ran out.
    Failed,
    /// Its agent cannot go on without a person.
    Blocked,
    /// Its agent has reached a usage limit of the model's service.
    Limited,
    /// Somebody has stopped it.
    Stopped,
    /// Its supervisor has died, as in a restart of the machine.
    Lost,
    /// A state that only a later release of boop knows.
    Unknown,
}

impl WorkerState {
    /// Whether the worker has yet to end.
    pub fn is_live(self) -> bool {
        matches!(self, WorkerState::Queued | WorkerState::Planning | WorkerState::Running)
    }

    fn of(state: State) -> WorkerState {
        match state {
            State::Ready => WorkerState::Ready,
            State::Queued => WorkerState::Queued,
            State::Planning => WorkerState::Planning,
            State::Running => WorkerState::Running,
            State::Done => WorkerState::Done,
            State::Failed => WorkerState::Failed,
            State::Blocked => WorkerState::Blocked,
            State::Limited => WorkerState::Limited,
            State::Stopped => WorkerState::Stopped,
            State::Lost => WorkerState::Lost,
            State::Newer => WorkerState::Unknown,
        }
    }
}

impl Worktree {
    pub(super) fn of(report: WorktreeReport) -> Worktree {
        Worktree {
            name: report.name.to_string(),
            path: report.path.0,
            branch: report.branch.to_string(),
            target: report.target.to_string(),
            ports: report.ports.into_iter().collect(),
            state: WorkerState::of(report.state),
            reason: report.reason,
        }
    }

    /// For a verb that was asked for one.
    pub(super) fn only(mut made: Worktrees) -> Result<Worktree> {
        made.worktrees.pop().map(Worktree::of).context("no worktree was made")
    }
}
