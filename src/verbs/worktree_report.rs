//! A worktree and its worker, as every verb reports them.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::git::{Branch, Oid};
use crate::store::{Activity, Name, Offset, Phase, PlanStatus, Ports, Record, State, WorkerCode};
use crate::text::ShownPath;

/// A worktree of boop's, with its latest worker.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub(crate) struct WorktreeReport {
    pub(crate) name: Name,
    pub(crate) path: ShownPath,
    pub(crate) branch: Branch,
    /// The branch that its work lands on.
    pub(crate) target: Branch,
    /// The commit that it began at.
    pub(crate) start: Oid,
    pub(crate) offset: Offset,
    pub(crate) ports: Ports,
    pub(crate) state: State,
    /// The agent's process id.
    pub(crate) pid: Option<u32>,
    pub(crate) exit_code: Option<i32>,
    /// Why the worker waits for its agent's service, or did not end as done.
    pub(crate) reason: Option<String>,
    /// That reason, for programs, where boop knows its kind.
    code: Option<WorkerCode>,
    /// What a live worker is doing.
    pub(crate) phase: Option<Phase>,
    /// It has a live worker that a person can `attach` to.
    pub(crate) interactive: bool,
    /// What that one's agent is doing, if it has hooks.
    pub(crate) activity: Option<Activity>,
    /// When a worker that waits for its agent's service will try again.
    #[schemars(with = "Option<String>")]
    pub(crate) resumes_at: Option<Timestamp>,
    /// How many calls of the latest worker were denied.
    pub(crate) denied: usize,
    pub(crate) agent: Option<String>,
    pub(crate) model: Option<String>,
    /// In US dollars, for the task as a whole.
    pub(crate) budget: Option<f64>,
    /// In US dollars, of all of its workers.
    pub(crate) cost: Option<f64>,
    /// With the attempts at its task in earlier worktrees.
    pub(crate) total_cost: Option<f64>,
    /// At work and not waiting, over all workers and attempts.
    pub(crate) total_seconds: Option<i64>,
    /// Read and written by the model, for all of its workers.
    pub(crate) tokens: Option<u64>,
    pub(crate) session: Option<String>,
    /// How the planning run of `--plan-first` went.
    pub(crate) plan: Option<PlanStatus>,
    #[schemars(with = "Option<String>")]
    pub(crate) started: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    pub(crate) ended: Option<Timestamp>,
}

impl From<Record> for WorktreeReport {
    fn from(Record { worktree, branch, target, start, worker, .. }: Record) -> WorktreeReport {
        WorktreeReport {
            total_cost: worker.total_cost(),
            total_seconds: worker.total_seconds(),
            tokens: worker.usage().tokens,
            code: worker.code,
            interactive: worker.live_terminal().is_some(),
            activity: worker.activity(),
            phase: worker.phase.filter(|_| worker.state.is_live()),
            resumes_at: worker.resumes_at.filter(|_| worker.state.is_live()),
            denied: worker.denied,
            name: worktree.name,
            path: ShownPath(worktree.path),
            branch,
            target,
            start,
            offset: worktree.offset,
            ports: worktree.ports,
            state: worker.state,
            pid: worker.pid,
            exit_code: worker.exit_code,
            reason: worker.reason,
            agent: worker.agent,
            model: worker.model,
            budget: worker.budget,
            cost: worker.cost,
            session: worker.session,
            plan: worker.plan,
            started: worker.started,
            ended: worker.ended,
        }
    }
}

impl WorktreeReport {
    /// How its planning run went, if that gave no plan.
    pub(crate) fn failed_plan(&self) -> Option<PlanStatus> {
        self.plan.filter(|plan| matches!(plan, PlanStatus::Failed | PlanStatus::Empty))
    }
}

/// The worktrees that a verb was about.
#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Worktrees {
    pub(crate) worktrees: Vec<WorktreeReport>,
}

impl FromIterator<Record> for Worktrees {
    fn from_iter<T: IntoIterator<Item = Record>>(records: T) -> Worktrees {
        Worktrees { worktrees: records.into_iter().map(WorktreeReport::from).collect() }
    }
}
