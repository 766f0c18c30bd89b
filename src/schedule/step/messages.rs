//! What the scheduler is told, and what it asks for.

use super::ending::WorkerEnd;
use crate::land::fix::footprint::Footprint;
use crate::schedule::graph::TaskGraph;
use crate::schedule::task::TaskId;
use crate::store::TaskState;
use std::time::Duration;

/// Something that has happened.
pub(crate) enum Event {
    /// These are the tasks now, in the order of the graph.
    Listed(Vec<ListedTask>, TaskGraph),
    /// The task's stored state is this now.
    Stored(TaskId, TaskState),
    /// Whatever is stored of the task, this run is to start it.
    Due(TaskId, Start),
    /// This run has nothing more to do for the task. Its stored state holds.
    AtRest(TaskId),
    /// This run goes on with what an earlier one began.
    Adopted(TaskId),
    /// The source has given the task to this run, after an [`Effect::Start`].
    Claimed(TaskId),
    /// The source has given the task to someone else.
    ClaimLost(TaskId),
    /// An [`Effect::Start`] was not carried out for the task.
    NotStarted(TaskId),
    WorkerRunning(TaskId),
    WorkerEnded(TaskId, WorkerEnd),
    /// The task's work is to go through the queue, whatever its last worker did.
    ReadyToLand(TaskId),
    /// An [`Effect::Fix`] has ended, or an [`Effect::Land`] has answered for some of its tasks.
    QueueAnswered(Vec<QueueAnswer>),
    /// An [`Effect::Land`] has ended.
    BatchEnded,
    /// An earlier run has left the worktrees of these landed tasks.
    FoundLanded(Vec<TaskId>),
    /// An [`Effect::RemoveWorktrees`] has ended.
    WorktreesRemoved,
    /// Something has failed that would fail for every task.
    Failed,
    /// All that has happened so far has been told, so it is time to start and to land.
    Tick {
        /// Since the run began.
        now: Duration,
        /// In US dollars, by this run.
        spent: f64,
        /// A worktree is about to become a spare, and is worth waiting for.
        awaits_spare: bool,
    },
}

/// A task, as far as the scheduler needs to know it.
pub(crate) struct ListedTask {
    pub(crate) id: TaskId,
    pub(crate) stored: TaskState,
    /// Its file says `cancelled: true`.
    pub(crate) is_cancelled: bool,
}

/// What the queue made of one task.
#[derive(Debug, Clone)]
pub(crate) struct QueueAnswer {
    pub(crate) id: TaskId,
    pub(crate) state: TaskState,
    pub(crate) reason: Option<String>,
    pub(crate) remedy: Remedy,
    /// False if someone has removed its worktree meanwhile.
    pub(crate) has_worktree: bool,
}

/// What may get a task to land after all.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Remedy {
    None,
    /// The fault is in the task's own work, which has this footprint.
    Fix(Footprint),
    /// The cause lies elsewhere, and may pass.
    Wait,
}

/// Something to be done.
#[derive(Debug, PartialEq)]
pub(crate) enum Effect {
    /// Claim these tasks, and start their workers.
    Start(Vec<(TaskId, Start)>),
    /// Resume a worker that did not finish, for this reason.
    Resume(TaskId, Option<String>),
    /// Commit the task's work where it is, and settle it as done.
    Commit(TaskId),
    /// Take these tasks through the queue, as one batch.
    Land(Vec<TaskId>),
    /// Hand the queue's last answer back to the task's agent, and land what it fixes.
    Fix(TaskId),
    /// Say that the task waits for this cause to pass.
    SayWaiting(TaskId, Option<String>),
    /// Store where the task has come to rest, and tell its source.
    Settle(TaskId, TaskState, Option<String>),
    /// Settle a task whose worktree is gone, by whether its work is on the target.
    SettleRemoved(TaskId),
    /// Stop the run with an error, as the `setup` hook failed for this task with this reason.
    FailSetup(TaskId, Option<String>),
    /// Remove the worktrees of landed tasks, and keep so many of them as spares.
    RemoveWorktrees { tasks: Vec<TaskId>, spares: usize },
    /// Nothing is under way, and nothing more can start.
    Finish,
}

/// How a task's worker starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    /// In the worktree of its last attempt.
    Resume,
    Afresh,
}
