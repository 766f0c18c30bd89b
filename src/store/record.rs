//! What boop knows about one worktree.

use std::path::PathBuf;

use indexmap::IndexMap;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Usage;
use super::{Name, Offset, document};
use crate::git::{Branch, Oid};
use crate::process::Engine;
use crate::process::family::ProcessId;

/// Port numbers, by the variables that hold them.
pub(crate) type Ports = IndexMap<String, u16>;
/// Values of environment variables, by their names.
pub(crate) type Variables = IndexMap<String, String>;

/// A directory with ports and variables of its own.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Worktree {
    pub(crate) name: Name,
    /// Random. It stands in the worktree's git directory, and in the environment of its processes.
    #[serde(rename = "mark")]
    pub(crate) id: String,
    pub(crate) path: PathBuf,
    pub(crate) offset: Offset,
    pub(crate) ports: Ports,
    pub(crate) env: Variables,
    /// What boop copied or linked into it, from its top.
    pub(crate) seeded: Vec<PathBuf>,
}

impl document::Document for Worktree {
    const VERSION: u64 = 1;
}

impl Worktree {
    /// The keys that go into `.env` and into every child's environment.
    pub(crate) fn variables(&self) -> Variables {
        self.ports.iter().map(|(key, port)| (key.clone(), port.to_string())).chain(self.env.clone()).collect()
    }
}

/// `record.json`: all that boop knows about a worktree that it made for a person or a task.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    #[serde(flatten)]
    pub(crate) worktree: Worktree,
    pub(crate) stage: CreationStage,
    pub(crate) mode: CreatedBy,
    pub(crate) created: Timestamp,
    pub(crate) branch: Branch,
    /// False when the worktree was attached to a branch that was there before.
    pub(crate) owns_branch: bool,
    pub(crate) target: Branch,
    pub(crate) start: Oid,
    /// Whether the `setup` hook has ever succeeded here.
    pub(crate) set_up: bool,
    pub(crate) task: Option<AssignedTask>,
    /// Its task was cancelled, so only a `land` that names it takes its work.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_cancelled: bool,
    /// The files of `loop --work` and `--flow`.
    pub(crate) work_and_flow: Option<(PathBuf, PathBuf)>,
    pub(crate) worker: Worker,
}

impl document::Document for Record {
    const VERSION: u64 = 1;
}

impl Record {
    pub(crate) fn name(&self) -> &Name {
        &self.worktree.name
    }
}

/// Whether a worktree is finished.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum CreationStage {
    /// Written before anything is made, so that a killed command can be finished.
    Making,
    Made,
}

/// The verb that made a worktree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum CreatedBy {
    Spawn,
    Worktree,
    Run,
    /// `loop --prefix`
    Prefix,
    /// `loop --work`
    WorkFlow,
    /// `loop --label`
    Label,
    Design,
    /// `worktree warm`, which removes it again.
    Spare,
    /// A verb of a later release.
    #[serde(other)]
    Newer,
}

/// Which task a worktree was given. The text itself is in `task.md`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct AssignedTask {
    /// The task's file, as the user named it. An inline task has none.
    pub(crate) file: Option<PathBuf>,
    pub(crate) digest: String,
}

impl AssignedTask {
    /// Two files that differ only in how an editor saved them are the same task.
    pub(crate) fn new(file: Option<PathBuf>, content: &[u8]) -> AssignedTask {
        AssignedTask { file, digest: crate::text::digest(crate::text::unix_text(content).trim_ascii_end()) }
    }
}

/// The state of a worktree's latest worker. `ready` means that it has had none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum State {
    #[default]
    Ready,
    Queued,
    Planning,
    Running,
    Done,
    Failed,
    Blocked,
    Limited,
    Stopped,
    Lost,
    /// A state that only a later release knows. Nothing acts on such a worktree.
    #[serde(other)]
    Newer,
}

impl State {
    pub(crate) fn is_live(self) -> bool {
        matches!(self, State::Queued | State::Planning | State::Running)
    }
}

/// What a worker is doing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Phase {
    /// The `setup` hook runs, and no agent yet.
    Setup,
    Plan,
    #[default]
    Work,
    Fix,
    #[serde(other)]
    Newer,
}

/// How the planning run of `--plan-first` went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum PlanStatus {
    Pending,
    Done,
    Empty,
    Failed,
    #[serde(other)]
    Newer,
}

/// Why a worker waits, or did not end as done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum WorkerCode {
    SetupFailed,
    TimedOut,
    /// It printed nothing and changed no file for too long.
    Idle,
    /// The agent exited in the middle of its turn, as if all were well.
    CutShort,
    UsageLimit,
    Overloaded,
    /// It waits for the workers that `spawn --after` named, or one of those has ended badly.
    Dependency,
    #[serde(other)]
    Newer,
}

impl WorkerCode {
    /// Whether the failure says nothing against the task, so that one more run may finish it.
    pub(crate) fn is_worth_resuming(self) -> bool {
        matches!(self, WorkerCode::Idle | WorkerCode::CutShort)
    }
}

crate::text::display_as_serialized!(State, Phase, PlanStatus, Activity);

/// The latest worker of a worktree, with the totals of those before it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Worker {
    pub(crate) state: State,
    pub(crate) agent: Option<String>,
    pub(crate) model: Option<String>,
    /// The most that may be spent, in US dollars, on the task as a whole.
    pub(crate) budget: Option<f64>,
    pub(crate) cost: Option<f64>,
    pub(crate) session: Option<String>,
    pub(crate) plan: Option<PlanStatus>,
    pub(crate) supervisor: Option<ProcessId>,
    /// The agent's process id.
    pub(crate) pid: Option<u32>,
    /// The agent, while it runs; afterwards, what it left running.
    pub(crate) processes: Vec<ProcessId>,
    pub(crate) exit_code: Option<i32>,
    pub(crate) reason: Option<String>,
    pub(crate) started: Option<Timestamp>,
    pub(crate) ended: Option<Timestamp>,
    /// Where the agent's output starts in the log, until its cost and session have been read.
    pub(crate) unread_from: Option<u64>,
    pub(crate) code: Option<WorkerCode>,
    pub(crate) phase: Option<Phase>,
    /// When a worker that waits for its agent's service will try again.
    pub(crate) resumes_at: Option<Timestamp>,
    /// How many of the agent's calls were denied.
    #[serde(default)]
    pub(crate) denied: usize,
    /// The engine that may have a container of this worker's.
    pub(crate) container: Option<Engine>,
    /// Its supervisor has yet to look at the inbox for the last time.
    #[serde(default)]
    pub(crate) takes_messages: bool,
    /// That of a live worker which a person can talk to.
    pub(crate) terminal: Option<Terminal>,
    /// How its agent summed up the work, before any fix.
    pub(crate) last_words: Option<String>,
    /// Version 0.1.0 stored none.
    pub(crate) usage: Option<Usage>,
}

/// The terminal of an interactive worker.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Terminal {
    /// Where viewers connect.
    pub(crate) socket: Option<PathBuf>,
    /// The socket of the tmux server that was given a window for it.
    pub(crate) tmux: Option<PathBuf>,
    /// Known only for an agent with hooks.
    pub(crate) activity: Option<Activity>,
}

/// What an interactive agent is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Activity {
    Working,
    /// Its turn is over.
    Waiting,
    /// It has stopped in the middle of its turn, as for a permission.
    Asking,
    #[serde(other)]
    Newer,
}

impl Worker {
    pub(crate) fn live_terminal(&self) -> Option<&Terminal> {
        self.terminal.as_ref().filter(|_| self.state.is_live())
    }

    pub(crate) fn activity(&self) -> Option<Activity> {
        self.live_terminal()?.activity
    }

    pub(crate) fn usage(&self) -> Usage {
        self.usage.unwrap_or_else(|| Usage {
            seconds: self.started.zip(self.ended).map_or(0.0, |(from, to)| to.duration_since(from).as_secs_f64()),
            session_cost: self.cost.unwrap_or(0.0),
            ..Usage::default()
        })
    }

    pub(crate) fn usage_mut(&mut self) -> &mut Usage {
        let usage = self.usage();
        self.usage.insert(usage)
    }

    /// In US dollars, counting the task's attempts in other worktrees.
    pub(crate) fn total_cost(&self) -> Option<f64> {
        self.cost.into_iter().chain(self.usage().earlier_cost).reduce(|sum, cost| sum + cost)
    }

    /// The time at work so far, counting the task's attempts in other worktrees.
    pub(crate) fn total_seconds(&self) -> Option<i64> {
        self.started.map(|_| self.usage().seconds_until(Timestamp::now()) as i64)
    }
}
