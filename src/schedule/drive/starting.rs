//! Filling the free slots.

use std::collections::HashSet;

use super::{Again, Driver};
use crate::error::{Context, Kind, Result, bail};
use crate::schedule::Workplace;
use crate::schedule::attempt::Attempts;
use crate::schedule::graph;
use crate::schedule::task::{Attempt, TaskState};
use crate::store::Record;
use crate::worker::transcript;
use crate::{crash, notice};

impl Driver<'_> {
    /// Gives whether any task left the pending ones.
    pub(super) fn start_ready(&mut self) -> Result<bool> {
        let is_shared = self.attempts.style.workplace != Workplace::Fresh;
        let jobs =
            if is_shared { 1 } else { self.options.jobs.or(self.project.config.run.jobs).map_or(1, usize::from) };
        let free = jobs.saturating_sub(self.working.len());
        let mut ready =
            if free == 0 { Vec::new() } else { self.graph.ready(&graph::states(&self.tasks, &self.progress)) };
        if ready.is_empty() || self.report.halted.is_some() {
            return Ok(false);
        }
        let allowed = self.options.max.map_or(usize::MAX, |max| max.saturating_sub(self.starts));
        if allowed == 0 {
            self.report.halted = Some(format!("--max {} was reached", self.starts));
        } else if let Some(limit) = self.options.max_cost.filter(|limit| self.spent() >= limit.0) {
            self.report.halted = Some(format!("--max-cost ${:.2} was reached", limit.0));
        }
        if self.report.halted.is_some() {
            return Ok(false);
        }
        if is_shared {
            // Another task would take the worktree from under the one that is half done.
            ready.sort_by_key(|&index| self.due.get(&self.tasks[index].id) != Some(&Again::Resume));
        }
        ready.truncate(free.min(allowed));
        let mut afresh = Vec::new();
        for &index in &ready {
            match self.take(index) {
                Ok(Some(Again::Afresh)) => afresh.push(index),
                Ok(Some(Again::Resume)) => {
                    let resumed = self.progress[index]
                        .attempt
                        .as_ref()
                        .context("it has no worktree")
                        .and_then(|attempt| self.attempts.resume(&attempt.name));
                    self.started(index, resumed, "resumed")?;
                }
                Ok(None) => {}
                Err(error) => self.halt(error),
            }
        }
        if let Err(error) = self.start_afresh(&afresh) {
            // It is no task's fault, and would stop each of the others too.
            for index in afresh {
                if self.progress[index].state == TaskState::Running && !self.working.contains(&self.tasks[index].id) {
                    self.settle(index, TaskState::Pending, None)?;
                }
            }
            self.halt(error);
        }
        Ok(true)
    }

    /// What this run has cost, counting what running workers have reported so far.
    fn spent(&self) -> f64 {
        let cost = |(index, before): (usize, &f64)| {
            let progress = &self.progress[index];
            let running =
                self.attempts.record_of(progress).ok().flatten().filter(|_| progress.state == TaskState::Running);
            let so_far = |record: Record| {
                record.worker.cost.unwrap_or(0.0)
                    + transcript::unread_cost(&self.project.store.folder(record.name()), &record.worker).unwrap_or(0.0)
            };
            (running.map(so_far).or(progress.cost).unwrap_or(0.0) - before).max(0.0)
        };
        self.tasks
            .iter()
            .enumerate()
            .filter_map(|(index, task)| Some((index, self.cost_before.get(&task.id)?)))
            .map(cost)
            .sum()
    }

    /// Marks the task as running and claims it, unless it was cancelled or someone else was first.
    fn take(&mut self, index: usize) -> Result<Option<Again>> {
        let id = self.tasks[index].id.clone();
        let due = self.due.remove(&id);
        let mut again = Again::Afresh;
        self.update(index, |progress| {
            if progress.state != TaskState::Cancelled {
                again = due.filter(|_| !progress.wants_fresh).unwrap_or(Again::Afresh);
                (progress.state, progress.reason, progress.wants_fresh) =
                    (TaskState::Running, None, again == Again::Afresh);
            }
        })?;
        if self.progress[index].state == TaskState::Cancelled {
            return Ok(None);
        }
        let claimed = self.source.claim(&id);
        if !claimed.as_ref().is_ok_and(|is_ours| *is_ours) {
            // If the claim's fate is unknown, the book keeps it as running, and the next run finds out.
            if claimed.is_ok() {
                self.set_state(index, TaskState::Pending, None)?;
            }
            self.progress[index].state = TaskState::Pending;
            self.tasks[index].cancelled = claimed.is_ok();
            return claimed.map(|_| None);
        }
        crash::point("run-claimed");
        self.starts += 1;
        self.cost_before.insert(id, self.progress[index].cost.filter(|_| again == Again::Resume).unwrap_or(0.0));
        Ok(Some(again))
    }

    fn start_afresh(&mut self, indices: &[usize]) -> Result<()> {
        if indices.is_empty() {
            return Ok(());
        }
        let base = self.attempts.base()?;
        let (mut prepared, mut taken): (Vec<(usize, Attempt, _)>, _) = (Vec::new(), HashSet::new());
        for &index in indices {
            if let Err(error) = self.discard_earlier_attempt(index) {
                self.started(index, Err(error), "")?;
                continue;
            }
            let (attempt, claim) = self.attempts.prepare(&self.tasks[index].id, &base, &mut taken)?;
            let digest = self.tasks[index].identity.digest.clone();
            self.update(index, |progress| {
                (progress.attempt, progress.digest, progress.wants_fresh) =
                    (Some(attempt.clone()), Some(digest), false);
                (progress.cost, progress.seconds) = (None, None);
            })?;
            prepared.push((index, attempt, claim));
        }
        crash::point("run-recorded");
        let made = self.attempts.make(base, &prepared.iter().map(|(_, attempt, _)| attempt).collect::<Vec<_>>())?;
        for ((index, attempt, _claim), record) in prepared.into_iter().zip(made) {
            let launched = self.attempts.launch(&record?, &self.tasks[index], self.source.brief(), attempt.start)?;
            crash::point("run-launched");
            self.started(index, Ok(launched), "started")?;
        }
        Ok(())
    }

    fn discard_earlier_attempt(&self, index: usize) -> Result<()> {
        let earlier = self
            .attempts
            .record_of(&self.progress[index])?
            .filter(|_| self.attempts.style.workplace == Workplace::Fresh);
        if earlier.as_ref().is_some_and(|record| record.worker.state.is_live()) {
            bail!(Kind::Refused.because("the worker of its earlier attempt is running again"));
        }
        Attempts::remove(self.project, Vec::from_iter(earlier.map(|record| record.name().to_string())), true)
    }

    pub(super) fn started(&mut self, index: usize, record: Result<Record>, verb: &str) -> Result<()> {
        let id = self.tasks[index].id.clone();
        match record {
            Ok(record) => {
                notice::progress(format!("{id}: {verb} on {}", record.branch));
                self.watch(id, &record);
                Ok(())
            }
            Err(error) => self.settle(index, TaskState::Failed, Some(format!("{error:#}"))),
        }
    }
}
