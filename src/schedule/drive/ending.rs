//! What follows the end of a worker: resuming, landing, or the task's coming to rest.

use super::Driver;
use crate::config::Hook;
use crate::error::{Kind, Result};
use crate::process::interrupt;
use crate::schedule::task::{TaskId, TaskState};
use crate::schedule::{WorktreeMode, workplace};
use crate::store::{Mode, Record, State};
use crate::worktree::{managed_files, ownership};
use crate::{crash, notice};

impl Driver<'_> {
    pub(super) fn worker_ended(&mut self, id: &TaskId) -> Result<()> {
        self.working.remove(id);
        let index = self.position(id)?;
        match self.attempts.record_of(&self.progress[index])? {
            Some(record) if record.worker.state.is_live() => self.watch(id.clone(), &record),
            Some(record) if self.attempts.is_fix(&record)? => self.to_land.push(id.clone()),
            Some(record) => self.act_on_ending(index, &record)?,
            None => self.ended_elsewhere(index)?,
        }
        Ok(())
    }

    /// Someone has removed the task's worktree, perhaps after landing it.
    pub(super) fn ended_elsewhere(&mut self, index: usize) -> Result<()> {
        let merged = self.attempts.merged(&self.progress[index], None)?;
        let (state, reason) = merged.unwrap_or((TaskState::Stopped, "its worktree was removed".to_owned()));
        self.settle(index, state, Some(reason))
    }

    pub(super) fn act_on_ending(&mut self, index: usize, record: &Record) -> Result<()> {
        let (id, worker) = (self.tasks[index].id.clone(), &record.worker);
        self.note_totals(index, record)?;
        let set_by_agent = self.source.state_set_by_agent(&id)?;
        let (is_still_ours, lands) = (set_by_agent.is_none(), self.attempts.policy.workplace == WorktreeMode::Fresh);
        let may_be_empty = self.tasks[index].allow_empty || !is_still_ours || !lands;
        let lacks_setup =
            worker.pid.is_none() && !record.set_up && self.workspace.config.hooks.line(Hook::Setup).is_some();
        let (state, reason) = match (set_by_agent, worker.state) {
            (Some((state, reason)), _) if !state.is_success() => (state, Some(reason)),
            // Closing an issue may mean giving it up, and then half of its work must not land.
            (Some((_, reason)), state) if lands && state != State::Done => {
                (TaskState::Stopped, Some(format!("{reason}, but its worker is {state}, so nothing was landed")))
            }
            (Some(_), _) | (None, State::Done) => {
                match self.attempts.has_changed_something(&self.progress[index], record) {
                    Ok(has_changed) if has_changed || may_be_empty => return self.finish(index, record),
                    Ok(_) => (TaskState::Failed, Some("its worker changed nothing".to_owned())),
                    Err(error) => (TaskState::Failed, Some(format!("{error:#}"))),
                }
            }
            // It is no fault of the issue's, and would block each of the others too.
            (None, State::Failed) if lacks_setup && self.attempts.policy.mode != Mode::Run => {
                let cause = format!("{id} could not start: {}", worker.reason.as_deref().unwrap_or_default());
                let hint =
                    format!("`git boop logs {}` shows what happened; mend that, and run this again", record.name());
                self.halt(Kind::Failed.because(cause).hint(hint).into());
                (TaskState::Pending, None)
            }
            (None, State::Blocked) => (TaskState::Blocked, worker.reason.clone()),
            (None, State::Limited) => (TaskState::Limited, worker.reason.clone()),
            (None, State::Stopped | State::Lost) => (TaskState::Stopped, worker.reason.clone()),
            (None, _) => (TaskState::Failed, worker.reason.clone()),
        };
        if state == TaskState::Limited {
            self.report.halted.get_or_insert_with(|| format!("{id} hit a usage limit"));
        }
        let resumes = self.resumes.entry(id.clone()).or_default();
        if (state == TaskState::Failed || (state == TaskState::Stopped && worker.state == State::Lost))
            && is_still_ours
            && *resumes < self.attempts.policy.resume_limit
        {
            *resumes += 1;
            notice::progress(format!("{id}: unfinished ({})", reason.as_deref().unwrap_or_default()));
            return self.started(index, self.attempts.resume(record.name()), "resumed");
        }
        self.settle(index, state, reason)
    }

    pub(super) fn note_totals(&mut self, index: usize, record: &Record) -> Result<()> {
        let worker = &record.worker;
        let tip = self.progress[index].attempt.as_ref().map_or(Ok(None), |attempt| self.attempts.work(attempt))?;
        self.spent += (worker.cost.unwrap_or(0.0) - self.progress[index].cost.unwrap_or(0.0)).max(0.0);
        self.update(index, |progress| {
            progress.cost = worker.cost;
            progress.seconds =
                worker.started.zip(worker.ended).map(|(started, ended)| ended.duration_since(started).as_secs());
            progress.attempt.iter_mut().for_each(|attempt| (attempt.tip, attempt.ended) = (tip, worker.ended));
        })
    }

    fn finish(&mut self, index: usize, record: &Record) -> Result<()> {
        let id = self.tasks[index].id.clone();
        if self.attempts.policy.workplace == WorktreeMode::Fresh {
            self.to_land.push(id);
            return Ok(());
        }
        let message = format!("Commit the uncommitted work of {id}");
        match ownership::verify_on_branch(&self.workspace.repo, record).and_then(|checkout| {
            managed_files::commit_all_but_managed(&self.workspace.repo, &checkout, &record.worktree, &message)
        }) {
            Ok(()) => {
                self.settle(index, TaskState::Done, None)?;
                // What is edited in the user's checkout from now on is the user's.
                workplace::give_back(self.workspace, record.name()).map(drop)
            }
            Err(error) => self.settle(index, TaskState::Failed, Some(format!("{error:#}"))),
        }
    }

    /// Records where a task has come to rest, and tells its source.
    pub(super) fn settle(&mut self, index: usize, state: TaskState, reason: Option<String>) -> Result<()> {
        // What failed may have been ended by the interrupt. The next run judges it.
        if state != TaskState::Pending {
            interrupt::check()?;
        }
        let why = reason
            .as_ref()
            .and_then(|reason| reason.lines().next())
            .map(|line| format!(": {line}"))
            .unwrap_or_default();
        notice::progress(format!("{}: {state}{why}", self.tasks[index].id));
        self.update(index, |progress| {
            (progress.state, progress.reason, progress.is_unreported) = (state, reason, true)
        })?;
        crash::point("run-unreported");
        self.tell_source(index)
    }

    pub(super) fn tell_source(&mut self, index: usize) -> Result<()> {
        match self.source.report(&self.progress[index]) {
            Ok(()) => self.update(index, |progress| progress.is_unreported = false)?,
            Err(error) => self.halt(error),
        }
        self.tasks[index].is_reopened = false;
        Ok(())
    }
}
