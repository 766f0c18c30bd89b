//! Following the pull requests of the tasks that are in review, for as long as the run goes on.

use std::time::Instant;

use super::driver::{Driver, Message, Tracked};
use crate::error::Result;
use crate::git::Branch;
use crate::land::propose::Follower;
use crate::schedule::step::{Event, TaskPhase};
use crate::schedule::task::TaskId;
use crate::store::TaskState;

impl Driver<'_> {
    fn held_back(&self) -> impl Iterator<Item = (&TaskId, &Branch)> {
        let is_held_back = |(id, Tracked { progress, .. }): &(&TaskId, &Tracked)| {
            progress.state.awaits_landing() && self.scheduler.phase(id) == TaskPhase::AtRest
        };
        self.tasks.iter().filter(is_held_back).filter_map(|(id, it)| Some((id, &it.progress.attempt.as_ref()?.branch)))
    }

    /// Begins a look, if it is time for one.
    pub(super) fn follow_pull_requests(&mut self) {
        let count = self.scheduler.count(TaskState::InReview);
        let Some((mut follower, _)) = self.follower.take_if(|(it, looked)| looked.elapsed() >= it.pause(count)) else {
            return;
        };
        let has_pull_request =
            |(_, branch): &(&TaskId, &Branch)| self.workspace.store.pull_request_of(branch).is_some();
        let followed: Vec<_> =
            self.held_back().filter(has_pull_request).map(|(id, it)| (id.to_string(), it.clone())).collect();
        if followed.is_empty() {
            self.follower = Some((follower, Instant::now()));
            return;
        }
        let rounds = self.feedback_rounds();
        self.in_background(move |workspace| {
            let stirred = follower.look(workspace, &followed, rounds);
            Message::Followed(follower, stirred)
        });
    }

    /// Sends the tasks that the forge has news of through the queue again.
    pub(super) fn followed(&mut self, follower: Follower, stirred: Vec<Branch>) -> Result<()> {
        self.follower = Some((follower, Instant::now()));
        let due: Vec<_> =
            self.held_back().filter(|(_, branch)| stirred.contains(branch)).map(|(id, _)| id.clone()).collect();
        for id in due {
            if self.source.claim(&id)? {
                self.tell(Event::Adopted(id.clone()))?;
                self.update(&id, |progress| (progress.state, progress.reason) = (TaskState::Running, None))?;
                self.tell(Event::ReadyToLand(id))?;
            }
        }
        Ok(())
    }
}
