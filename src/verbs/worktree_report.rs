//! A worktree and its worker, as every verb reports them.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::git::{Branch, Oid};
use crate::store::{Name, Offset, PlanStatus, Ports, Record, State};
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
    /// Why the worker did not end as done.
    pub(crate) reason: Option<String>,
    pub(crate) agent: Option<String>,
    pub(crate) model: Option<String>,
    /// In US dollars, for the task as a whole.
    pub(crate) budget: Option<f64>,
    /// In US dollars, of all of its workers.
    pub(crate) cost: Option<f64>,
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
