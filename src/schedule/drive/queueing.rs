//! Taking finished tasks through the queue and out of their worktrees, beside the main loop.

use crate::error::Error;
use crate::land::TrustedPasses;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::time::Instant;

use super::driver::{Driver, Message};
use crate::crash;
use crate::error::{Context, Result};
use crate::land::LandCode;
use crate::land::fix::footprint::Footprint;
use crate::land::fix::rounds;
use crate::land::{self, LandRequest, LandResults, Order, Outcome, Selection, Verdict};
use crate::schedule::removal;
use crate::schedule::step::Remedy;
use crate::schedule::step::{Event, QueueAnswer};
use crate::schedule::task::TaskId;
use crate::store::TaskState;

impl Driver<'_> {
    pub(super) fn land_in_background(&mut self, tasks: Vec<TaskId>) -> Result<()> {
        let (tasks, mut request) = self.land_request(tasks)?;
        if tasks.is_empty() {
            return self.tell(Event::BatchEnded);
        }
        // A fix takes an agent's time, so the scheduler starts it apart from the batches.
        request.options.fix_rounds = 0;
        // What waited for a lock or a connection has had its check.
        let is_repeat = tasks.iter().any(|id| self.tasks[id].verdict.as_ref().is_some_and(may_pass));
        request.trusted_passes = if is_repeat { TrustedPasses::OfThisProcess } else { TrustedPasses::None };
        let sender = self.sender.clone();
        self.in_background(move |workspace| {
            let untold = RefCell::new(Vec::from_iter(tasks.into_iter().map(Some)));
            let send = |verdicts: Vec<(usize, Option<Verdict>)>, failure| {
                crash::point("run-landed");
                let judged = verdicts
                    .into_iter()
                    .filter_map(|(position, verdict)| Some((untold.borrow_mut()[position].take()?, verdict)));
                // The run may have ended, after Ctrl-C.
                let _ = sender.send(Message::Judged(judged.collect(), failure));
            };
            let tell = |verdicts: Vec<(usize, Verdict)>| {
                send(verdicts.into_iter().map(|(position, it)| (position, Some(it))).collect(), None)
            };
            let LandResults { verdicts, failure, .. } = or_failure(land::land(workspace, &request, Some(&tell)));
            let (mut verdicts, count) = (verdicts.into_iter(), untold.borrow().len());
            send((0..count).map(|position| (position, verdicts.next())).collect(), failure);
            Message::BatchEnded
        });
        Ok(())
    }

    pub(super) fn batch_ended(&mut self) -> Result<()> {
        // A run that was killed finds a backlog when it starts again, which is when the tally matters most.
        let stored = self.run_store.update_meta(|meta| meta.check_tally = self.scheduler.check_tally);
        self.workspace.reporter.warn_once_on_error(stored);
        self.tell(Event::BatchEnded)
    }

    /// Starts from the verdict that the queue has given, so that no failing check is run again first.
    pub(super) fn fix_in_background(&mut self, id: TaskId) -> Result<()> {
        let (tasks, request) = self.land_request(vec![id.clone()])?;
        let verdict = self.tracked(&id)?.verdict.clone();
        if !tasks.is_empty() {
            let earlier = LandResults {
                verdicts: vec![verdict.context("the queue has not judged it")?],
                ..LandResults::default()
            };
            self.in_background(move |workspace| {
                let LandResults { mut verdicts, failure, .. } =
                    or_failure(rounds::fix_and_land(workspace, &request, earlier));
                crash::point("run-landed");
                Message::Judged(vec![(id, verdicts.pop())], failure)
            });
        }
        Ok(())
    }

    /// The request for those of the tasks that are as they were when they finished. The others are judged anew.
    fn land_request(&mut self, wanted: Vec<TaskId>) -> Result<(Vec<TaskId>, LandRequest)> {
        let (mut tasks, mut branches, mut task_agents) = (Vec::new(), Vec::new(), HashMap::new());
        let mut must_change = HashSet::new();
        for id in wanted {
            let Some(record) = self.record_of(&id)? else {
                self.settle_removed(&id)?;
                continue;
            };
            if self.attempts.was_resumed(&self.tracked(&id)?.progress, &record)? {
                self.worker_ended(&id)?;
                continue;
            }
            if let Some(agent) = &self.tracked(&id)?.task.agent {
                task_agents.insert(record.name().clone(), agent.clone());
            }
            // A pull request is for its reviewers to judge.
            if self.tracked(&id)?.must_change() && !self.options.land.proposes() {
                must_change.insert(record.branch.clone());
            }
            // By branch, as the name of a worktree that is removed meanwhile may come to mean something else.
            branches.push(record.branch.to_string());
            tasks.push(id);
        }
        let request = LandRequest::new(Selection::Named(branches), self.options.land.clone());
        Ok((
            tasks,
            LandRequest {
                // Tasks finish in an order that nobody has chosen.
                order: Order::Any,
                commit: true,
                checks_proposed: false,
                is_check_flaky: self.is_check_flaky,
                feedback_rounds: self.feedback_rounds(),
                agent: self.options.agent.clone(),
                task_agents,
                must_change,
                ..request
            },
        ))
    }

    pub(super) fn queue_answered(
        &mut self,
        verdicts: Vec<(TaskId, Option<Verdict>)>,
        mut failure: Option<Error>,
    ) -> Result<()> {
        let records = verdicts.iter().map(|(id, _)| self.record_of(id)).collect::<Result<Vec<_>>>()?;
        // A worktree that was removed on its way to the queue stops the whole batch. The next one leaves it out.
        if failure.is_some() && records.iter().any(Option::is_none) {
            return verdicts.into_iter().try_for_each(|(id, _)| self.tell(Event::ReadyToLand(id)));
        }
        let is_passing = failure.as_ref().and_then(LandCode::of_error).is_some();
        let (cause, mut answers) = (failure.as_ref().map(|error| format!("{error:#}")), Vec::new());
        for ((id, verdict), record) in verdicts.into_iter().zip(records) {
            if let Some(record) = &record {
                self.note_totals(&id, record)?;
            }
            let (state, reason) = match &verdict {
                Some(verdict) if verdict.outcome == Outcome::UpToDate && self.has_lost_its_changes(&id)? => {
                    (TaskState::Failed, Some("its changes were taken back before it could land".to_owned()))
                }
                Some(verdict) => task_ending(verdict),
                None => (TaskState::Conflict, cause.clone()),
            };
            let remedy = match &verdict {
                Some(verdict) if verdict.is_fixable() => Remedy::Fix(Footprint::of(verdict, &self.workspace.config)),
                _ if verdict.as_ref().map_or(is_passing, may_pass) => Remedy::Wait,
                _ => Remedy::None,
            };
            self.is_check_flaky |= verdict.as_ref().is_some_and(|verdict| verdict.flaky);
            let tracked = self.tracked_mut(&id)?;
            tracked.verdict = verdict;
            tracked.passing_failure = failure.take_if(|_| is_passing && remedy == Remedy::Wait);
            answers.push(QueueAnswer { id, state, reason, remedy, has_worktree: record.is_some() });
        }
        if let Some(error) = failure {
            self.halt(error)?;
        }
        self.tell(Event::QueueAnswered(answers))
    }

    /// The queue calls a branch with no work up to date, as after a `git stash` there.
    fn has_lost_its_changes(&self, id: &TaskId) -> Result<bool> {
        let tracked = self.tracked(id)?;
        let attempt = tracked.progress.attempt.as_ref().filter(|_| tracked.must_change());
        attempt.map_or(Ok(false), |attempt| Ok(self.attempts.latest_work(attempt)?.is_none()))
    }

    /// Removes the worktrees of landed tasks. A `pre-remove` hook may be slow, so the main loop does not wait.
    pub(super) fn remove_in_background(&mut self, tasks: &[TaskId], spares: usize) -> Result<()> {
        crash::point("run-settled");
        self.removing_since.get_or_insert_with(Instant::now);
        let mut names = Vec::new();
        for id in tasks {
            names.extend(self.record_of(id)?.map(|record| record.name().to_string()));
        }
        self.in_background(move |workspace| {
            workspace.reporter.warn_on_error(removal::remove_landed(workspace, names, spares));
            Message::Removed
        });
        Ok(())
    }
}

fn or_failure(results: Result<LandResults>) -> LandResults {
    results.unwrap_or_else(|error| LandResults { failure: Some(error), ..LandResults::default() })
}

/// A worktree is busy while a command such as `sync` acts on it.
fn may_pass(verdict: &Verdict) -> bool {
    verdict.code.is_some_and(|code| code.may_pass() || code == LandCode::Busy)
}

/// The state and the reason that a verdict gives its task.
fn task_ending(verdict: &Verdict) -> (TaskState, Option<String>) {
    let last_words = verdict.check.as_ref().and_then(|check| check.tail.lines().last());
    let reason = match (&verdict.reason, last_words) {
        (Some(reason), Some(words)) => Some(format!("{reason}: {}", words.trim())),
        (reason, _) => reason.clone(),
    };
    match verdict.outcome {
        Outcome::Landed | Outcome::UpToDate | Outcome::WouldLand => {
            let flake = verdict.check.as_ref().map(|check| format!("the check was flaky; see {}", check.log));
            (TaskState::Landed, flake.or(verdict.pull_request.as_ref().and(reason)))
        }
        Outcome::Proposed => (TaskState::InReview, Some(verdict.proposal_summary())),
        Outcome::NeedsApproval => (TaskState::InReview, reason),
        _ if verdict.code.is_some_and(LandCode::is_from_forge) => (TaskState::InReview, reason),
        _ if verdict.code == Some(LandCode::LeaseLost) => (TaskState::Stopped, reason),
        _ if verdict.check.is_some() => (TaskState::VerifyFailed, reason),
        // A refusal too is for a person to clear, after which the same work can land.
        _ => (TaskState::Conflict, reason),
    }
}
