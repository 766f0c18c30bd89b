//! Filling the free slots.

use std::collections::HashSet;
use std::time::Duration;

use super::Driver;
use crate::config::Hook;
use crate::error::{Context, Kind, Result, bail};
use crate::process::interrupt;
use crate::schedule::WorktreeMode;
use crate::schedule::attempt::{Attempts, Removal};
use crate::schedule::standing::Start;
use crate::schedule::task::{Attempt, Progress, TaskId, TaskState};
use crate::store::Record;
use crate::worker::transcript;
use crate::worktree::spare;
use crate::{crash, notice};

/// A removal that takes longer is waiting for something else, such as a lock or a server that will not end.
const RECYCLING_PATIENCE: Duration = Duration::from_secs(5);

impl Driver<'_> {
    /// Gives whether any task left the pending ones.
    pub(super) fn start_ready(&mut self) -> Result<bool> {
        if self.awaits_spare()? {
            return Ok(false);
        }
        let is_shared = self.attempts.policy.workplace != WorktreeMode::Fresh;
        let jobs = if is_shared { 1 } else { self.workspace.config.run.jobs() };
        let free = jobs.saturating_sub(self.working.len() + self.fixes);
        // In a shared worktree, another task would take it from under the one that is half done.
        let is_half_done = |index: &usize| self.due.get(&self.tasks[*index].id) == Some(&Start::Resume);
        let half_done = is_shared.then(|| self.agenda.ready().find(is_half_done)).flatten();
        let mut ready: Vec<_> = half_done.into_iter().chain(self.agenda.ready()).take(free).collect();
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
        ready.truncate(allowed);
        let mut afresh = Vec::new();
        for &index in ready.iter().take_while(|_| !interrupt::has_arrived()) {
            match self.take(index) {
                Ok(Some(Start::Afresh)) => afresh.push(index),
                Ok(Some(Start::Resume)) => {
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

    /// A tree that is being recycled is ready sooner than a new one is set up, unless a hook may hold it up.
    fn awaits_spare(&self) -> Result<bool> {
        let has_hook = self.workspace.config.hooks.line(Hook::PreRemove).is_some();
        let is_quick = !has_hook && self.removing_since.elapsed() < RECYCLING_PATIENCE;
        Ok(self.removals > 0 && is_quick && spare::count(&self.workspace.store)? == 0)
    }

    /// What this run has cost, counting what running workers have reported so far.
    fn spent(&self) -> f64 {
        let so_far = |id: &TaskId| {
            let progress = &self.progress[self.position(id).ok()?];
            let record = self.attempts.record_of(progress).ok()??;
            let unread = transcript::unread_cost(&self.workspace.store.folder(record.name()), &record.worker);
            Some(record.worker.cost.unwrap_or(0.0) + unread.unwrap_or(0.0) - progress.cost.unwrap_or(0.0))
        };
        self.spent + self.working.iter().filter_map(so_far).sum::<f64>()
    }

    /// Marks the task as running and claims it, unless it was cancelled or someone else was first.
    fn take(&mut self, index: usize) -> Result<Option<Start>> {
        let id = self.tasks[index].id.clone();
        let (due, before) = (self.due.remove(&id), self.progress[index].clone());
        let mut start = Start::Afresh;
        self.update(index, |progress| {
            if progress.state != TaskState::Cancelled {
                start = due.filter(|_| !progress.wants_fresh).unwrap_or(Start::Afresh);
                (progress.state, progress.reason) = (TaskState::Running, None);
                progress.wants_fresh = start == Start::Afresh;
            }
        })?;
        if self.progress[index].state == TaskState::Cancelled {
            return Ok(None);
        }
        match self.source.claim(&id) {
            Ok(true) => {}
            Ok(false) => {
                self.claimed_elsewhere.insert(id);
                let state = if before.state == TaskState::Running { TaskState::Pending } else { before.state };
                return self.update(index, |progress| *progress = Progress { state, ..before }).map(|()| None);
            }
            // The claim's fate is unknown, so the book keeps it as running, and the next run finds out.
            Err(error) => {
                self.due.insert(id, start);
                self.note_in_agenda(index);
                return Err(error);
            }
        }
        crash::point("run-claimed");
        self.starts += 1;
        self.handled.insert(id);
        Ok(Some(start))
    }

    fn start_afresh(&mut self, indices: &[usize]) -> Result<()> {
        if indices.is_empty() {
            return Ok(());
        }
        interrupt::check()?;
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
            .filter(|_| self.attempts.policy.workplace == WorktreeMode::Fresh);
        if earlier.as_ref().is_some_and(|record| record.worker.state.is_live()) {
            bail!(Kind::Refused.because("the worker of its earlier attempt is running again"));
        }
        let names = Vec::from_iter(earlier.map(|record| record.name().to_string()));
        if let Some(entry) = Attempts::remove(self.workspace, names, Removal::Forced)? {
            let id = &self.tasks[index].id;
            notice::progress(format!(
                "{id}: its earlier attempt is in the trash; `git boop undo {entry} --as {}-old` restores it",
                id.slug()
            ));
        }
        Ok(())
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
