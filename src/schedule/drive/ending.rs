//! Gathering the facts about a worker that has ended, and storing where a task comes to rest.

use super::driver::Driver;
use crate::config::Hook;
use crate::crash;
use crate::error::hint_of;
use crate::error::{Context, Kind, Result};
use crate::git::Oid;
use crate::land::LandCode;
use crate::land::Verdict;
use crate::schedule::drive::driver::Tracked;
use crate::schedule::shared_worktree;
use crate::schedule::step::{Event, WorkerEnd};
use crate::schedule::task::TaskId;
use crate::store::{Record, TaskState, WorkerCode};
use crate::workspace::Workspace;
use crate::worktree::notify::{self, NotifyEvent};
use crate::worktree::{leftovers, ownership, side_effects};

impl Driver<'_> {
    pub(super) fn worker_ended(&mut self, id: &TaskId) -> Result<()> {
        match self.record_of(id)? {
            // A person has resumed it.
            Some(record) if record.worker.state.is_live() => self.watch(id, &record),
            Some(record) if self.attempts.is_fix(&record)? => self.tell(Event::ReadyToLand(id.clone())),
            Some(record) => self.report_worker_end(id, &record),
            None => self.settle_removed(id),
        }
    }

    pub(super) fn report_worker_end(&mut self, id: &TaskId, record: &Record) -> Result<()> {
        let worker = &record.worker;
        self.note_totals(id, record)?;
        side_effects::warn(self.workspace, record);
        let set_in_source = self.source.state_set_by_others(id)?;
        let tracked = self.tracked(id)?;
        let has_changes = self.attempts.has_changed_something(&tracked.progress, record);
        let has_setup_hook = self.workspace.config.hooks.line(Hook::Setup).is_some();
        let end = WorkerEnd {
            state: worker.state,
            reason: worker.reason.clone(),
            is_worth_resuming: worker.code.is_some_and(WorkerCode::is_worth_resuming),
            set_in_source,
            has_changes: has_changes.map_err(|error| format!("{error:#}")),
            allow_empty: tracked.task.allow_empty,
            lacks_setup: has_setup_hook && worker.pid.is_none() && !record.set_up,
        };
        self.tracked_mut(id)?.has_ended_empty = end.has_changes == Ok(false);
        self.tell(Event::WorkerEnded(id.clone(), end))
    }

    /// Stores the cost, the time and the tip that the task's worker has reached.
    pub(super) fn note_totals(&mut self, id: &TaskId, record: &Record) -> Result<()> {
        let (worker, progress) = (&record.worker, &self.tracked(id)?.progress);
        let tip = progress.attempt.as_ref().map_or(Ok(None), |attempt| self.attempts.work(attempt))?;
        self.spent += (worker.cost.unwrap_or(0.0) - progress.cost.unwrap_or(0.0)).max(0.0);
        self.update(id, |progress| {
            progress.raise_totals(Some(worker));
            progress.cost = worker.cost;
            progress.seconds =
                worker.started.zip(worker.ended).map(|(started, ended)| ended.duration_since(started).as_secs());
            if let Some(attempt) = &mut progress.attempt {
                (attempt.branch, attempt.tip, attempt.ended) = (record.branch.clone(), tip, worker.ended);
            }
        })
    }

    pub(super) fn commit_in_place(&mut self, id: &TaskId) -> Result<()> {
        let Some(record) = self.record_of(id)? else { return self.settle_removed(id) };
        let committed = ownership::verify_on_branch(&self.workspace.repo, &record)
            .and_then(|checkout| leftovers::commit_finished(self.workspace, &checkout, &record));
        if let Err(error) = committed {
            return self.settle(id, TaskState::Failed, Some(format!("{error:#}")));
        }
        self.settle(id, TaskState::Done, None)?;
        // What is edited in the user's checkout from now on is the user's.
        shared_worktree::give_back(self.workspace, record.name()).map(drop)
    }

    pub(super) fn fail_setup(&mut self, id: &TaskId, reason: Option<String>) -> Result<()> {
        let name = &self.tracked(id)?.progress.attempt.as_ref().context("it has no worktree")?.name;
        let hint = format!("`git boop logs {name}` shows what happened; fix that, and run this again");
        self.halt(
            Kind::Failed.because(format!("{id} could not start: {}", reason.unwrap_or_default())).hint(hint).into(),
        )
    }

    /// Settles a task whose worktree someone has removed, perhaps after landing it.
    pub(super) fn settle_removed(&mut self, id: &TaskId) -> Result<()> {
        let merged = self.attempts.merged(&self.tracked(id)?.progress, None, &Default::default())?;
        let (state, reason) = merged.unwrap_or((TaskState::Stopped, "its worktree was removed".to_owned()));
        self.settle(id, state, Some(reason))
    }

    /// Stores where a task has come to rest, and tells its source.
    pub(super) fn settle(&mut self, id: &TaskId, state: TaskState, reason: Option<String>) -> Result<()> {
        // What failed may have been ended by Ctrl-C. The next run judges it.
        if state != TaskState::Pending {
            self.workspace.cancel.check()?;
        }
        self.workspace.reporter.progress(match reason.as_ref().and_then(|reason| reason.lines().next()) {
            Some(why) => format!("{id}: {state}: {why}"),
            None => format!("{id}: {state}"),
        });
        let landed = if state == TaskState::Landed { self.landed_tip(id)? } else { None };
        let Tracked { verdict, passing_failure, .. } = self.tracked_mut(id)?;
        let (verdict, failure) = (verdict.take().filter(|_| state.awaits_landing()), passing_failure.take());
        let code = verdict.as_ref().and_then(|verdict| verdict.code).or(failure.as_ref().and_then(LandCode::of_error));
        let advice = verdict.as_ref().and_then(Verdict::advice).or(failure.as_ref().and_then(hint_of));
        let hint = advice
            .filter(|_| code.is_some_and(|code| code.may_pass() || code == LandCode::QueueStopped))
            .map(str::to_owned);
        self.notify(id, state, code, reason.as_deref())?;
        self.update(id, |progress| {
            (progress.state, progress.reason, progress.is_unreported) = (state, reason, true);
            (progress.code, progress.hint) = (code, hint);
            progress.attempt.iter_mut().for_each(|attempt| attempt.tip = landed.or(attempt.tip));
        })?;
        if let Some(error) = failure {
            self.halt(error)?;
        }
        self.tell(Event::AtRest(id.clone()))?;
        crash::point("run-unreported");
        self.tell_source(id)
    }

    /// A fix or a person may have changed the work since its worker ended.
    fn landed_tip(&self, id: &TaskId) -> Result<Option<Oid>> {
        let Tracked { verdict, progress, .. } = self.tracked(id)?;
        match (verdict.as_ref().and_then(|verdict| verdict.tip), &progress.attempt) {
            (None, Some(attempt)) => self.attempts.latest_work(attempt),
            (judged, _) => Ok(judged),
        }
    }

    fn notify(&self, id: &TaskId, state: TaskState, code: Option<LandCode>, reason: Option<&str>) -> Result<()> {
        let (Workspace { repo, config, .. }, attempt) = (&**self.workspace, &self.tracked(id)?.progress.attempt);
        let is_silent =
            || self.record_of(id).is_ok_and(|it| it.is_some_and(|it| it.worker.code == Some(WorkerCode::Idle)));
        let event = match state {
            TaskState::Failed if is_silent() => NotifyEvent::Silent,
            TaskState::Failed => NotifyEvent::Failed,
            TaskState::Blocked => NotifyEvent::Blocked,
            TaskState::Limited => NotifyEvent::Limited,
            TaskState::Conflict | TaskState::VerifyFailed => NotifyEvent::Rejected,
            TaskState::InReview if code.is_some_and(LandCode::is_from_forge) => NotifyEvent::Rejected,
            // Of an open pull request, the forge tells.
            TaskState::InReview if code.is_some() => NotifyEvent::NeedsApproval,
            _ => return Ok(()),
        };
        let name = attempt.as_ref().map_or(id.to_string(), |attempt| attempt.name.to_string());
        notify::send(repo, &config.hooks, event, &name, &format!("{id}: {state}: {}", reason.unwrap_or_default()));
        Ok(())
    }

    pub(super) fn tell_source(&mut self, id: &TaskId) -> Result<()> {
        let progress = self.tracked(id)?.progress.clone();
        match self.source.report(&progress) {
            Ok(()) => self.update(id, |progress| progress.is_unreported = false)?,
            // It stays unreported, and holds up no other task.
            Err(error) if Kind::of(&error) == Kind::Refused => self.workspace.reporter.warn(format!("{error:#}")),
            Err(error) => self.halt(error)?,
        }
        self.tracked_mut(id)?.task.is_reopened = false;
        Ok(())
    }
}
