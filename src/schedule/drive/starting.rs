//! Claiming tasks, and giving each a worktree and a worker.

use std::collections::HashSet;
use std::panic::resume_unwind;
use std::thread;
use std::time::Duration;

use super::driver::{Driver, Tracked};
use crate::config::Hook;
use crate::crash;
use crate::error::{Context, Kind, Result, bail};
use crate::schedule::removal;
use crate::schedule::step::{Event, Start, TaskPhase};
use crate::schedule::task::{Progress, TaskId};
use crate::store::TaskState;
use crate::worker::{launch, output};
use crate::worktree::spare;

/// A removal that takes longer is waiting for something else, such as a lock or a server that will not end.
const RECYCLING_PATIENCE: Duration = Duration::from_secs(5);
const RESUMES_AT_ONCE: usize = 8;

impl Driver<'_> {
    /// The facts that decide whether tasks start now.
    pub(super) fn tick(&self) -> Result<Event> {
        let now = self.began.elapsed();
        if !self.scheduler.could_start() {
            return Ok(Event::Tick { now, spent: self.spent, awaits_spare: false });
        }
        let running_cost = if self.options.max_cost.is_some() { self.running_cost() } else { 0.0 };
        Ok(Event::Tick { now, spent: self.spent + running_cost, awaits_spare: self.awaits_spare()? })
    }

    /// A tree that is being recycled is ready sooner than a new one is set up, unless a hook may hold it up.
    fn awaits_spare(&self) -> Result<bool> {
        let has_hook = self.workspace.config.hooks.line(Hook::PreRemove).is_some();
        let is_quick = !has_hook && self.removing_since.is_some_and(|since| since.elapsed() < RECYCLING_PATIENCE);
        Ok(is_quick && spare::count(&self.workspace.store)? == 0)
    }

    /// What the workers that are running have reported so far, in US dollars.
    fn running_cost(&self) -> f64 {
        let so_far = |id: &TaskId| {
            let (record, counted) = (self.record_of(id).ok()??, self.tracked(id).ok()?.progress.cost);
            Some(output::with_unread(&self.workspace.store, record).worker.cost.unwrap_or(0.0) - counted.unwrap_or(0.0))
        };
        self.scheduler.in_phase(TaskPhase::Working).filter_map(so_far).sum()
    }

    pub(super) fn start(&mut self, tasks: &[(TaskId, Start)]) -> Result<()> {
        let (mut afresh, mut resuming) = (Vec::new(), Vec::new());
        for (id, start) in tasks {
            let claimed = if self.workspace.cancel.is_cancelled() { Ok(None) } else { self.claim(id, *start) };
            match claimed {
                Ok(Some(Start::Afresh)) => afresh.push(id.clone()),
                Ok(Some(Start::Resume)) => resuming.push(id.clone()),
                Ok(None) => self.tell(Event::NotStarted(id.clone()))?,
                // Whether the claim was made is unknown, so it stays stored as running, and the next run finds out.
                Err(error) => {
                    self.tell(Event::NotStarted(id.clone()))?;
                    self.halt(error)?;
                }
            }
        }
        resuming.chunks(RESUMES_AT_ONCE).try_for_each(|ids| self.resume(ids))?;
        // Worktrees that are made together start at one commit, and work that is taken over has its own.
        let is_new = |id: &TaskId| self.tasks[id].task.handover().is_none();
        let groups = Vec::from_iter(afresh.chunk_by(|one, other| is_new(one) && is_new(other)));
        let Err(error) = groups.into_iter().try_for_each(|group| self.start_afresh(group)) else { return Ok(()) };
        // It is no task's fault, and would stop each of the others too.
        for id in &afresh {
            if matches!(self.scheduler.phase(id), TaskPhase::Starting(_)) {
                self.settle(id, TaskState::Pending, None)?;
            }
        }
        self.halt(error)
    }

    /// Stores the task as running and claims it, unless it was cancelled or someone else was first.
    fn claim(&mut self, id: &TaskId, mut start: Start) -> Result<Option<Start>> {
        let mut before = self.tracked(id)?.progress.clone();
        self.update(id, |progress| {
            before = progress.clone();
            if progress.state != TaskState::Cancelled {
                if progress.wants_fresh {
                    start = Start::Afresh;
                }
                (progress.state, progress.reason) = (TaskState::Running, None);
                progress.wants_fresh = start == Start::Afresh;
            }
        })?;
        if self.tracked(id)?.progress.state == TaskState::Cancelled {
            return Ok(None);
        }
        // An edit that did not see it as running yet has changed its file, which is then read again first.
        let is_outdated = self.run_store.has_change_signal()?;
        if is_outdated || !self.source.claim(id)? {
            if !is_outdated {
                self.tell(Event::ClaimLost(id.clone()))?;
            }
            let state = if before.state == TaskState::Running { TaskState::Pending } else { before.state };
            self.update(id, |progress| {
                // A `task cancel` or `retry` may have come meanwhile.
                if progress.state == TaskState::Running {
                    *progress = Progress { state, ..before };
                }
            })?;
            return Ok(None);
        }
        crash::point("run-claimed");
        self.tell(Event::Claimed(id.clone()))?;
        Ok(Some(start))
    }

    /// Side by side, as each saves a checkpoint first, and after a restart of the machine there are many.
    pub(super) fn resume(&mut self, ids: &[TaskId]) -> Result<()> {
        let due = ids.iter().map(|id| Ok((self.tracked(id)?, self.source.brief(id)))).collect::<Result<Vec<_>>>()?;
        let attempts = &self.attempts;
        let resume = |(Tracked { task, progress, .. }, brief): (&Tracked, _)| {
            attempts.resume(&progress.attempt.as_ref().context("it has no worktree")?.name, task, brief)
        };
        // Not in rayon's pool, which the queue needs while one of these waits for a lock.
        let resumed = thread::scope(|scope| {
            let threads = Vec::from_iter(due.into_iter().map(|due| scope.spawn(move || resume(due))));
            Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))))
        });
        for (id, resumed) in ids.iter().zip(resumed) {
            match resumed {
                Ok(record) => {
                    self.workspace.reporter.progress(format!("{id}: resumed on {}", record.branch));
                    self.watch(id, &record)?;
                }
                Err(error) => self.settle(id, TaskState::Failed, Some(format!("{error:#}")))?,
            }
        }
        Ok(())
    }

    fn start_afresh(&mut self, tasks: &[TaskId]) -> Result<()> {
        self.workspace.cancel.check()?;
        let base = self.attempts.base(self.tracked(&tasks[0])?.task.handover())?;
        let (mut starting, mut attempts, mut claims, mut taken) = (Vec::new(), Vec::new(), Vec::new(), HashSet::new());
        for id in tasks {
            let earlier = self.record_of(id).ok().flatten().map(|record| record.worker);
            let task = self.tracked(id)?.task.clone();
            if let Err(error) = self.attempts.job(&task).and_then(|_| self.discard_earlier_attempt(id)) {
                self.settle(id, TaskState::Failed, Some(format!("{error:#}")))?;
                continue;
            }
            let (attempt, claim) = self.attempts.prepare(&task, &base, &mut taken)?;
            self.update(id, |progress| {
                progress.raise_totals(earlier.as_ref());
                progress.attempt = Some(attempt.clone());
                progress.digest = Some(task.identity.digest.clone());
                (progress.wants_fresh, progress.cost, progress.seconds) = (false, None, None);
            })?;
            starting.push(task);
            attempts.push(attempt);
            claims.push(claim);
        }
        crash::point("run-recorded");
        let records = self.attempts.create_worktrees(base, &attempts, &claims)?;
        for (((task, attempt), claim), record) in starting.iter().zip(attempts).zip(claims).zip(records) {
            let record = self.attempts.carry_totals(record?, &self.tracked(&task.id)?.progress)?;
            if let Err(error) = self.attempts.take_over(task, &record) {
                self.settle(&task.id, TaskState::Failed, Some(format!("cannot take its work over: {error:#}")))?;
                continue;
            }
            if let Some(home) = self.source.home(&task.id) {
                self.workspace.store.set_task_home(record.name(), &home)?;
            }
            if task.handover().is_some_and(|work| work.is_finished) {
                launch::assign(self.workspace, &record, task.identity.clone(), &task.body)?;
                self.tell(Event::ReadyToLand(task.id.clone()))?;
                continue;
            }
            let record = self.attempts.launch(&claim, &record, task, self.source.brief(&task.id), attempt.start)?;
            crash::point("run-launched");
            self.workspace.reporter.progress(format!("{}: started on {}", task.id, record.branch));
            self.watch(&task.id, &record)?;
        }
        Ok(())
    }

    fn discard_earlier_attempt(&self, id: &TaskId) -> Result<()> {
        let Some(earlier) = self.record_of(id)?.filter(|_| self.attempts.policy.lands()) else { return Ok(()) };
        if earlier.worker.state.is_live() {
            bail!(Kind::Refused.because("the worker of its earlier attempt is running again"));
        }
        if let Some(entry) = removal::discard(self.workspace, earlier.name())? {
            let undo = format!("git boop undo {entry} --as {}-old", id.slug());
            self.workspace
                .reporter
                .progress(format!("{id}: its earlier attempt is in the trash; `{undo}` restores it"));
        }
        Ok(())
    }
}
