//! A task, and how far it has come.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::git::{Branch, Oid};
use crate::land::LandCode;
use crate::store::{self, Name, Number, TaskState, Worker, document};
use crate::text;

/// The priority of a task that names none. As in beads, a lower number goes first.
pub(super) const DEFAULT_PRIORITY: i64 = 2;

/// A file's stem, or an issue's id.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct TaskId(pub(super) String);

impl TaskId {
    /// The nearest thing to it that a worktree and a branch can be called.
    pub(super) fn slug(&self) -> String {
        // On macOS a file's name may have its accents apart, and git would join them.
        let id = text::composed(&self.0);
        if id.len() <= 80 && id.parse::<Name>().is_ok() {
            return id;
        }
        let words: Vec<_> = id.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        if words.is_empty() { "task".to_owned() } else { words.join("-").chars().take(20).collect() }
    }

    /// For a task of `loop --label`.
    pub(super) fn issue_number(&self) -> Option<Number> {
        self.0.strip_prefix("issue-")?.parse().ok()
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A piece of work for one agent, as its source describes it.
#[derive(Debug, Clone)]
pub(super) struct Task {
    pub(super) id: TaskId,
    pub(super) needs: Vec<TaskId>,
    pub(super) priority: i64,
    pub(super) agent: Option<String>,
    pub(super) model: Option<String>,
    pub(super) cancelled: bool,
    pub(super) allow_empty: bool,
    /// Whatever happened to it in an earlier run, its source wants it done.
    pub(super) is_reopened: bool,
    /// The forge's issue that it is.
    pub(super) issue: Option<Number>,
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
            allow_empty: false,
            is_reopened: false,
            issue: None,
            body,
            identity,
        }
    }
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

    /// `cancelled: true` in a file holds for a task that is neither running nor landed.
    pub(super) fn state_given(&self, task: &Task) -> TaskState {
        let is_cancelled = task.cancelled && !self.state.is_success() && self.state != TaskState::Running;
        if is_cancelled { TaskState::Cancelled } else { self.state }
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
