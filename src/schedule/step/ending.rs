//! What the end of a worker means for its task.

use crate::config::Dollars;
use crate::store::{State, TaskState};
use std::time::Duration;

/// What holds for a whole run.
#[derive(Debug, Clone)]
pub(crate) struct Rules {
    /// The most workers at a time, counting those that fix.
    pub(crate) jobs: usize,
    /// The most tasks that start.
    pub(crate) max: Option<usize>,
    pub(crate) max_cost: Option<Dollars>,
    /// Each task has a worktree of its own, and its work lands. Otherwise they share one, and it stays there.
    pub(crate) lands: bool,
    pub(crate) fixes: bool,
    /// The most batches in the queue at a time.
    pub(crate) batches: usize,
    /// How long a task that cannot land for a passing cause is tried again, at least.
    pub(crate) patience: Duration,
    /// How often a worker that did not finish is resumed.
    pub(crate) resume_limit: u32,
    /// The run waits for new tasks instead of ending.
    pub(crate) keeps_going: bool,
    /// The source is a tracker or a fleet. It lists only what is ready, and keeps a failed task from everybody.
    pub(crate) is_shared: bool,
}

/// The facts about a worker that has ended.
#[derive(Debug, Clone)]
pub(crate) struct WorkerEnd {
    pub(crate) state: State,
    pub(crate) reason: Option<String>,
    /// It went silent or was cut short, which even a run that resumes nothing else tries once more.
    pub(crate) is_worth_resuming: bool,
    /// The state that someone gave the task in its source meanwhile, with the reason.
    pub(crate) set_in_source: Option<(TaskState, String)>,
    /// Whether the worktree has new work, or why that cannot be told.
    pub(crate) has_changes: Result<bool, String>,
    pub(crate) allow_empty: bool,
    /// No agent ever ran there, as the `setup` hook has not succeeded.
    pub(crate) lacks_setup: bool,
}

/// What follows for the task.
#[derive(Debug, PartialEq)]
pub(super) enum Judgement {
    /// Its work is complete.
    Complete,
    /// Its worker stopped short, and resuming it may help. Otherwise the task ends in this state.
    Unfinished(TaskState, Option<String>),
    Ended(TaskState, Option<String>),
    /// The fault is not the task's, and each of the others would meet it too.
    SetupFailed(Option<String>),
}

pub(super) fn judge(end: WorkerEnd, rules: &Rules) -> Judgement {
    let may_be_empty = end.allow_empty || end.set_in_source.is_some() || !rules.lands;
    let is_still_ours = end.set_in_source.is_none();
    let failed = |reason| {
        if is_still_ours {
            Judgement::Unfinished(TaskState::Failed, reason)
        } else {
            Judgement::Ended(TaskState::Failed, reason)
        }
    };
    match (end.set_in_source, end.state) {
        (Some((state, reason)), _) if !state.is_success() => Judgement::Ended(state, Some(reason)),
        // Closing an issue may mean giving it up, and then half of its work must not land.
        (Some((_, reason)), state) if rules.lands && state != State::Done => Judgement::Ended(
            TaskState::Stopped,
            Some(format!("{reason}, but its worker is {state}, so nothing was landed")),
        ),
        (Some(_), _) | (None, State::Done) => match end.has_changes {
            Ok(has_changes) if has_changes || may_be_empty => Judgement::Complete,
            Ok(_) => failed(Some("its worker changed nothing".to_owned())),
            Err(cause) => failed(Some(cause)),
        },
        (None, State::Failed) if end.lacks_setup && rules.is_shared => Judgement::SetupFailed(end.reason),
        (None, State::Blocked) => Judgement::Ended(TaskState::Blocked, end.reason),
        (None, State::Limited) => Judgement::Ended(TaskState::Limited, end.reason),
        (None, State::Stopped) => Judgement::Ended(TaskState::Stopped, end.reason),
        (None, State::Lost) => Judgement::Unfinished(TaskState::Stopped, end.reason),
        (None, _) => failed(end.reason),
    }
}
