//! A task, and how far it has come.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::git::{Branch, Oid};
use crate::land::LandCode;
pub(super) use crate::store::TaskId;
use crate::store::{self, Name, Number, TaskState, Worker, document};

/// The priority of a task that names none. As in beads, a lower number goes first.
pub(super) const DEFAULT_PRIORITY: i64 = 2;

/// A piece of work for one agent, as its source describes it.
#[derive(Debug, Clone)]
pub(super) struct Task {
    pub(super) id: TaskId,
    pub(super) needs: Vec<TaskId>,
    pub(super) priority: i64,
    pub(super) agent: Option<String>,
    pub(super) model: Option<String>,
    pub(super) cancelled: bool,
    /// It does not run until a person has accepted it.
    pub(super) is_draft: bool,
    /// It answers an open question of its folder's map.
    pub(super) is_research: bool,
    pub(super) allow_empty: bool,
    /// Whatever happened to it in an earlier run, its source wants it done.
    pub(super) is_reopened: bool,
    /// The forge's issue that it is.
    pub(super) issue: Option<Number>,
    /// The kind of machine that may take it, in a fleet.
    pub(super) role: Option<String>,
    pub(super) lease: Option<Lease>,
    pub(super) body: Vec<u8>,
    pub(super) identity: store::AssignedTask,
}

impl Task {
    pub(super) fn new(id: TaskId, file: Option<PathBuf>, body: Vec<u8>) -> Task {
        let identity = store::AssignedTask::new(file, &body);
        Task {
            id,
            needs: Vec::new(),
            priority: DEFAULT_PRIORITY,
            agent: None,
            model: None,
            cancelled: false,
            is_draft: false,
            is_research: false,
            allow_empty: false,
            is_reopened: false,
            issue: None,
            role: None,
            lease: None,
            body,
            identity,
        }
    }

    pub(super) fn handover(&self) -> Option<&PushedWork> {
        self.lease.as_ref()?.handover.as_ref()
    }

    /// Whether its file keeps it from running.
    pub(super) fn is_held_back(&self) -> bool {
        self.cancelled || self.is_draft
    }
}

/// One machine's claim on a task of a fleet. No two are alike.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct LeaseId(String);

impl LeaseId {
    pub(super) fn random() -> LeaseId {
        LeaseId(crate::text::random_hex(16))
    }
}

/// What makes a task of a fleet this machine's.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Lease {
    pub(super) id: LeaseId,
    /// Where a new attempt goes on from.
    pub(super) handover: Option<PushedWork>,
}

/// Unfinished work, as a machine has pushed it for whoever comes next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct PushedWork {
    pub(super) branch: Branch,
    /// The last commit of the target's that it has.
    pub(super) fork: Oid,
    pub(super) head: Oid,
    /// `head`, or a commit on it with what was uncommitted.
    pub(super) latest: Oid,
    /// Its agent was done, so it has only to land.
    pub(super) is_finished: bool,
}

/// What is stored about a task.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub(super) id: TaskId,
    pub(super) state: TaskState,
    pub(super) reason: Option<String>,
    /// Why the queue did not land it, and what to do if that was no fault of its own.
    pub(super) code: Option<LandCode>,
    pub(super) hint: Option<String>,
    /// The hash of the body that was last run.
    pub(super) digest: Option<String>,
    /// Written before the worktree is made.
    pub(super) attempt: Option<Attempt>,
    /// `task retry` has asked for a new attempt, whatever became of the last one.
    pub(super) wants_fresh: bool,
    /// Its source has yet to hear of this state.
    pub(super) is_unreported: bool,
    pub(super) seconds: Option<i64>,
    pub(super) cost: Option<f64>,
    /// Of all its attempts. Version 0.1.0 stored none.
    pub(super) total_seconds: Option<i64>,
    pub(super) total_cost: Option<f64>,
    /// In a fleet, the lease under which all of this holds.
    pub(super) lease: Option<LeaseId>,
}

impl document::Document for Progress {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

impl Progress {
    pub(super) fn new(id: TaskId) -> Progress {
        Progress {
            id,
            state: TaskState::Pending,
            reason: None,
            code: None,
            hint: None,
            digest: None,
            attempt: None,
            wants_fresh: false,
            is_unreported: false,
            seconds: None,
            cost: None,
            total_seconds: None,
            total_cost: None,
            lease: None,
        }
    }

    /// The seconds at work and the cost of all its attempts.
    pub(super) fn totals(&self) -> (Option<i64>, Option<f64>) {
        (self.total_seconds.or(self.seconds), self.total_cost.or(self.cost))
    }

    /// Takes the totals of its present attempt's worker, which has started from those of the earlier ones.
    pub(super) fn raise_totals(&mut self, worker: Option<&Worker>) {
        let (seconds, cost) = self.totals();
        self.total_seconds = seconds.max(worker.and_then(Worker::total_seconds));
        self.total_cost = cost.into_iter().chain(worker.and_then(Worker::total_cost)).reduce(f64::max);
    }

    /// `cancelled: true` and `boop-draft: true` in a file hold for a task that is neither running nor landed.
    pub(super) fn state_given(&self, task: &Task) -> TaskState {
        match self.state {
            state if state.satisfies() || state == TaskState::Running => state,
            _ if task.cancelled => TaskState::Cancelled,
            _ if task.is_draft => TaskState::Draft,
            state => state,
        }
    }

    pub(super) fn is_outdated_by(&self, task: &Task) -> bool {
        self.digest.as_ref().is_some_and(|digest| *digest != task.identity.digest)
    }
}

/// One try at a task, in one worktree and on one branch.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Attempt {
    pub(super) name: Name,
    pub(super) branch: Branch,
    pub(super) start: Oid,
    /// Where its branch was last seen, if it had work of its own then.
    pub(super) tip: Option<Oid>,
    /// When the last worker that was acted on ended.
    pub(super) ended: Option<Timestamp>,
}

impl Attempt {
    pub(super) fn new(name: Name, branch: Branch, start: Oid) -> Attempt {
        Attempt { name, branch, start, tip: None, ended: None }
    }
}
