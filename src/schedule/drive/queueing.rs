//! Finished tasks on their way through the queue, and out of their worktrees.

use std::sync::Arc;
use std::thread;
use std::time::Instant;

use super::{Driver, Event};
use crate::error::Result;
use crate::schedule::WorktreeMode;
use crate::schedule::attempt::{Attempts, Removal};
use crate::schedule::landing::{self, Landed};
use crate::schedule::task::{TaskId, TaskState};
use crate::store::Mode;
use crate::{crash, notice};

impl Driver<'_> {
    /// Hands all finished tasks to the queue as one batch, unless one is under way.
    pub(super) fn send_to_queue(&mut self) -> Result<()> {
        if !self.is_landing {
            let ids = std::mem::take(&mut self.to_land);
            self.is_landing = self.land_in_background(ids, 0, Event::Landed)? > 0;
        }
        Ok(())
    }

    /// Gives the number of tasks that were sent.
    fn land_in_background(
        &mut self,
        wanted: Vec<TaskId>,
        fix_rounds: usize,
        event: fn(Vec<TaskId>, Landed) -> Event,
    ) -> Result<usize> {
        let (mut ids, mut branches) = (Vec::new(), Vec::new());
        for id in wanted {
            let index = self.position(&id)?;
            match self.attempts.record_of(&self.progress[index])? {
                Some(record) => {
                    ids.push(id);
                    branches.push(record.branch);
                }
                None => self.ended_elsewhere(index)?,
            }
        }
        let sent = ids.len();
        if sent > 0 {
            let (workspace, push, sender) = (Arc::clone(self.workspace), self.options.push, self.sender.clone());
            thread::spawn(move || {
                sender.send(event(ids, landing::land(&workspace, &branches, push, fix_rounds))).is_ok()
            });
        }
        Ok(sent)
    }

    /// A fix takes an agent's time, so it goes on beside the batches that follow.
    pub(super) fn queue_answered(&mut self, ids: Vec<TaskId>, landed: Landed) -> Result<()> {
        self.is_landing = false;
        let rounds = self.options.fix_rounds;
        let to_fix = self.take_results(ids, landed, rounds > 0)?;
        self.fixes += self.land_in_background(to_fix, rounds, Event::Fixed)?;
        Ok(())
    }

    pub(super) fn fix_ended(&mut self, ids: Vec<TaskId>, landed: Landed) -> Result<()> {
        self.fixes -= ids.len();
        self.take_results(ids, landed, false).map(drop)
    }

    /// Settles the tasks, but for those that are to be fixed, which it gives back.
    fn take_results(&mut self, ids: Vec<TaskId>, landed: Landed, may_fix: bool) -> Result<Vec<TaskId>> {
        let records = ids.iter().map(|id| self.attempts.record_of(&self.progress[self.position(id)?]));
        let records = records.collect::<Result<Vec<_>>>()?;
        if let Some(error) = landed.failure {
            // A worktree that was removed while it waited stops the whole batch. The next one leaves it out.
            if records.iter().any(Option::is_none) {
                self.to_land.extend(ids);
                return Ok(Vec::new());
            }
            self.halt(error);
        }
        let (mut to_fix, mut to_remove) = (Vec::new(), Vec::new());
        for ((id, ending), record) in ids.into_iter().zip(landed.endings).zip(records) {
            let index = self.position(&id)?;
            if ending.is_fixable && may_fix && self.report.halted.is_none() {
                to_fix.push(id);
                continue;
            }
            if let Some(record) = record {
                self.note_totals(index, &record)?;
            } else if !ending.state.is_success() {
                self.ended_elsewhere(index)?;
                continue;
            }
            self.settle(index, ending.state, ending.reason)?;
            to_remove.extend(ending.state.is_success().then_some(index));
        }
        crash::point("run-settled");
        self.remove_worktrees(&to_remove).map(|()| to_fix)
    }

    /// In the background, since a `pre-remove` hook may be slow.
    pub(super) fn remove_worktrees(&mut self, landed: &[usize]) -> Result<()> {
        let records = landed.iter().filter_map(|&index| self.attempts.record_of(&self.progress[index]).transpose());
        let names = records.map(|record| Ok(record?.name().to_string())).collect::<Result<Vec<_>>>()?;
        if !names.is_empty() && self.attempts.policy.workplace == WorktreeMode::Fresh {
            let (workspace, sender) = (Arc::clone(self.workspace), self.sender.clone());
            if self.removals == 0 {
                self.removing_since = Instant::now();
            }
            self.removals += 1;
            // A tracker may have more issues than it has shown.
            let may_start_more = self.options.keeps_going
                || self.attempts.policy.mode != Mode::Run
                || self.agenda.count(TaskState::Pending) > 0;
            let spares = if may_start_more { workspace.config.run.jobs() } else { 0 };
            thread::spawn(move || {
                (
                    notice::warn_on_error(Attempts::remove(&workspace, names, Removal::Landed { spares })),
                    sender.send(Event::Removed).is_ok(),
                )
            });
        }
        Ok(())
    }
}
