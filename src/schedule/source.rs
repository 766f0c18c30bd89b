//! What the scheduler needs from a source of tasks. A new source implements this, and calls `drive`.

use std::collections::HashSet;

use super::report::TaskReport;
use super::task::{Progress, Task, TaskId};
use crate::error::Result;
use crate::store::{TaskHome, TaskState};

/// What a run is busy with.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Load {
    pub(super) under_way: HashSet<TaskId>,
    /// Those of them that are on their way to the target, and take no slot.
    pub(super) landing: HashSet<TaskId>,
    /// No more tasks start.
    pub(super) is_halted: bool,
}

/// Where tasks come from, and who is told how they ended.
pub(super) trait Source {
    /// All tasks, if they may have changed since the last call.
    fn tasks(&mut self) -> Result<Option<Vec<Task>>>;

    /// `task` or an agent's tools have changed something, so the next call of `tasks` is to look.
    fn expect_change(&mut self, _rewritten: &[TaskId]) {}

    /// What the task's agent is told besides its task.
    fn brief(&self, id: &TaskId) -> Option<String>;

    fn home(&self, _id: &TaskId) -> Option<TaskHome> {
        None
    }

    /// False when someone else has the task.
    fn claim(&mut self, _id: &TaskId) -> Result<bool> {
        Ok(true)
    }

    /// The state that the agent, or anyone else, gave the task while it ran, with a reason.
    fn state_set_by_others(&mut self, _id: &TaskId) -> Result<Option<(TaskState, String)>> {
        Ok(None)
    }

    /// For a source that gives out only as many tasks as can start. It is told before each call of `tasks`.
    fn keep_pace(&mut self, _load: &dyn Fn() -> Load) -> Result<()> {
        Ok(())
    }

    /// Whether no more tasks will come, so that even a run that waits for more can end.
    fn is_exhausted(&self) -> bool {
        false
    }

    /// The run has ended. A source that has listed only some of its tasks gives all of them.
    fn finish(&mut self) -> Result<Option<Vec<TaskReport>>> {
        Ok(None)
    }

    /// A task has come to rest. After a crash this may be told twice.
    fn report(&mut self, _progress: &Progress) -> Result<()> {
        Ok(())
    }
}
