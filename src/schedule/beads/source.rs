//! The tracker as the scheduler's source. It knows what is ready, so its tasks have no needs.

use super::tracker::Tracker;
use crate::error::Result;
use crate::schedule::source::Source;
use crate::schedule::task::{Progress, Task, TaskId};
use crate::store::{TaskHome, TaskState};

impl Source for Tracker<'_> {
    fn tasks(&mut self) -> Result<Option<Vec<Task>>> {
        self.list()
    }

    fn brief(&self, _: &TaskId) -> Option<String> {
        self.brief.clone()
    }

    fn home(&self, id: &TaskId) -> Option<TaskHome> {
        Some(TaskHome::Beads { id: id.clone() })
    }

    fn claim(&mut self, id: &TaskId) -> Result<bool> {
        self.take(id)
    }

    fn state_set_by_others(&mut self, id: &TaskId) -> Result<Option<(TaskState, String)>> {
        self.state_if_lost(id)
    }

    fn report(&mut self, progress: &Progress) -> Result<()> {
        self.tell(progress)
    }
}
