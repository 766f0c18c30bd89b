//! What the scheduler needs from a source of tasks. A new source implements this, and calls `drive`.

use super::task::{Progress, Task, TaskId};
use crate::error::Result;
use crate::store::{TaskHome, TaskState};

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

    /// A task has come to rest. After a crash this may be told twice.
    fn report(&mut self, _progress: &Progress) -> Result<()> {
        Ok(())
    }
}
