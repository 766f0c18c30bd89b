//! Taking in the source's tasks, and picking up where an earlier run left each one.

use std::collections::{HashMap, HashSet};

use super::Driver;
use crate::error::{Context, Result};
use crate::notice;
use crate::schedule::agenda::ReadySet;
use crate::schedule::graph::TaskGraph;
use crate::schedule::standing::{self, ResumeAction, Start};
use crate::schedule::task::{Task, TaskState};

impl Driver<'_> {
    /// Fails if a task that is still to be done has no agent that can do it.
    pub(super) fn check(&mut self, tasks: &[Task]) -> Result<()> {
        for task in tasks.iter().filter(|task| !task.cancelled) {
            if let Err(error) = self.attempts.job(task)
                && (task.is_reopened || !self.book.read(&task.id)?.state.satisfies())
            {
                return Err(error);
            }
        }
        Ok(())
    }

    pub(super) fn refresh(&mut self) -> Result<()> {
        if self.book.has_rung() {
            for index in 0..self.tasks.len() {
                self.progress[index] = self.book.read(&self.tasks[index].id)?;
                self.note_in_agenda(index);
            }
        }
        if self.report.halted.is_some() {
            return Ok(());
        }
        match self.source.tasks() {
            Ok(None) => {}
            Ok(Some(tasks)) => {
                if notice::warn_on_error(self.check(&tasks).context("going on with the tasks as they were")).is_some() {
                    self.take_in(tasks)?;
                }
            }
            Err(error) => self.halt(error),
        }
        Ok(())
    }

    /// Replaces the list of tasks, and picks up each one that is new, edited or reopened.
    pub(super) fn take_in(&mut self, mut tasks: Vec<Task>) -> Result<()> {
        let listed: HashSet<_> = tasks.iter().map(|task| task.id.clone()).collect();
        let mut known = HashMap::new();
        for (task, progress) in self.tasks.iter().zip(&self.progress) {
            // Listed again, such a task has been released, and is as good as new.
            if self.claimed_elsewhere.contains(&task.id) {
                continue;
            }
            known.insert(&task.id, (task, progress));
            // One that has left its source stays in the report if this run had a hand in it.
            if !listed.contains(&task.id) && self.handled.contains(&task.id) && progress.state != TaskState::Pending {
                self.due.remove(&task.id);
                tasks.push(Task { needs: Vec::new(), is_reopened: false, ..task.clone() });
            }
        }
        let (mut progress, mut to_pick_up) = (Vec::new(), Vec::new());
        for (index, task) in tasks.iter().enumerate() {
            let earlier = known.get(&task.id);
            let is_news = earlier.is_none_or(|(earlier, progress)| match progress.state {
                TaskState::Running if !self.due.contains_key(&task.id) => false,
                // An issue that was given back on purpose would otherwise be taken again at once.
                TaskState::Stopped | TaskState::Limited if task.is_reopened => false,
                _ if task.is_reopened => !earlier.is_reopened,
                _ => earlier.identity.digest != task.identity.digest || earlier.cancelled != task.cancelled,
            });
            to_pick_up.extend(is_news.then_some(index));
            progress.push(earlier.map_or_else(|| self.book.read(&task.id), |(_, progress)| Ok((*progress).clone()))?);
        }
        self.graph = TaskGraph::new(&tasks)?;
        self.agenda = ReadySet::new(&self.graph);
        self.positions = tasks.iter().map(|task| task.id.clone()).zip(0..).collect();
        (self.tasks, self.progress) = (tasks, progress);
        self.claimed_elsewhere.clear();
        (0..self.tasks.len()).for_each(|index| self.note_in_agenda(index));
        to_pick_up.iter().try_for_each(|&index| self.pick_up(index))?;
        // A killed run may have left the worktrees of landed tasks.
        to_pick_up.retain(|&index| self.state_of(index) == TaskState::Landed);
        self.remove_worktrees(&to_pick_up)
    }

    fn pick_up(&mut self, index: usize) -> Result<()> {
        let id = self.tasks[index].id.clone();
        self.due.remove(&id);
        if self.progress[index].is_unreported {
            self.tell_source(index)?;
        }
        let (task, progress) = (&self.tasks[index], &self.progress[index]);
        self.attempts.retarget(progress)?;
        let was_running = progress.state == TaskState::Running;
        let standing = match standing::of(&self.attempts, task, progress)? {
            ResumeAction::Due(Start::Afresh) if progress.state == TaskState::Failed && !self.retries_failed => {
                ResumeAction::AsStored
            }
            _ if task.cancelled && !was_running => ResumeAction::AsStored,
            standing => standing,
        };
        if !matches!(standing, ResumeAction::AsStored | ResumeAction::Due(_)) {
            // The claim on a running task was made before; whether it still holds is seen when the worker has ended.
            if !was_running && !self.source.claim(&id)? {
                self.claimed_elsewhere.insert(id);
                self.note_in_agenda(index);
                return Ok(());
            }
            self.handled.insert(id.clone());
            self.update(index, |progress| (progress.state, progress.reason) = (TaskState::Running, None))?;
        }
        match standing {
            ResumeAction::AsStored => {}
            ResumeAction::Due(start) => drop(self.due.insert(id, start)),
            ResumeAction::Live(record) => {
                notice::progress(format!("{id}: adopted its running worker"));
                self.watch(id, &record);
            }
            ResumeAction::Ended(record) => self.act_on_ending(index, &record)?,
            ResumeAction::ToLandAgain => self.to_land.push(id),
            ResumeAction::MergedByHand(state, reason) => self.settle(index, state, Some(reason))?,
        }
        self.note_in_agenda(index);
        Ok(())
    }
}
