//! Taking finished tasks through the queue and out of their worktrees, beside the main loop.

use std::collections::HashMap;
use std::time::Instant;

use super::driver::{Driver, Message};
use crate::crash;
use crate::error::{Context, Result};
use crate::land::{self, LandRequest, LandResults, Outcome, Selection, Verdict};
use crate::schedule::removal;
use crate::schedule::step::{Event, QueueAnswer};
use crate::schedule::task::TaskId;
use crate::store::TaskState;

impl Driver<'_> {
    pub(super) fn land_in_background(&mut self, tasks: Vec<TaskId>) -> Result<()> {
        let (tasks, mut request) = self.land_request(tasks)?;
        // A fix takes an agent's time, so the scheduler starts it apart from the batches.
        request.options.fix_rounds = 0;
        if !tasks.is_empty() {
            self.in_background(move |workspace| {
                let results = land::land(workspace, &request);
                crash::point("run-landed");
                Message::Landed(tasks, results)
            });
        }
        Ok(())
    }

    /// Starts from the verdicts that the queue has just given, so that no failing check is run again first.
    pub(super) fn fix_in_background(&mut self, tasks: Vec<TaskId>) -> Result<()> {
        let (tasks, request) = self.land_request(tasks)?;
        let verdicts =
            tasks.iter().map(|id| self.tracked_mut(id)?.verdict.take().context("the queue has not judged it"));
        let earlier = LandResults { verdicts: verdicts.collect::<Result<_>>()?, ..LandResults::default() };
        if !tasks.is_empty() {
            self.in_background(move |workspace| {
                let results = land::fix_and_land(workspace, &request, earlier);
                crash::point("run-landed");
                Message::Landed(tasks, results)
            });
        }
        Ok(())
    }

    /// The request for those of the tasks that still have their worktrees. The others are settled.
    fn land_request(&mut self, wanted: Vec<TaskId>) -> Result<(Vec<TaskId>, LandRequest)> {
        let (mut tasks, mut branches, mut task_agents) = (Vec::new(), Vec::new(), HashMap::new());
        for id in wanted {
            let Some(record) = self.record_of(&id)? else {
                self.settle_removed(&id)?;
                continue;
            };
            if let Some(agent) = &self.tracked(&id)?.task.agent {
                task_agents.insert(record.name().clone(), agent.clone());
            }
            // By branch, as the name of a worktree that is removed meanwhile may come to mean something else.
            branches.push(record.branch.to_string());
            tasks.push(id);
        }
        let request = LandRequest::new(Selection::Named(branches), self.options.land.clone());
        Ok((tasks, LandRequest { commit: true, agent: self.options.agent.clone(), task_agents, ..request }))
    }

    pub(super) fn queue_answered(&mut self, tasks: Vec<TaskId>, results: Result<LandResults>) -> Result<()> {
        let records = tasks.iter().map(|id| self.record_of(id)).collect::<Result<Vec<_>>>()?;
        let LandResults { verdicts, failure, .. } =
            results.unwrap_or_else(|error| LandResults { failure: Some(error), ..LandResults::default() });
        // A worktree that was removed while it waited stops the whole batch. The next one leaves it out.
        if failure.is_some() && records.iter().any(Option::is_none) {
            return tasks.into_iter().try_for_each(|id| self.tell(Event::ReadyToLand(id)));
        }
        let (mut verdicts, mut answers) = (verdicts.into_iter(), Vec::new());
        for (id, record) in tasks.into_iter().zip(records) {
            if let Some(record) = &record {
                self.note_totals(&id, record)?;
            }
            let verdict = verdicts.next();
            let (state, reason) = match &verdict {
                Some(verdict) => task_ending(verdict),
                None => (TaskState::Conflict, failure.as_ref().map(|error| format!("{error:#}"))),
            };
            let fixable = verdict.filter(Verdict::is_fixable);
            answers.push(QueueAnswer {
                id: id.clone(),
                state,
                reason,
                is_fixable: fixable.is_some(),
                has_worktree: record.is_some(),
            });
            self.tracked_mut(&id)?.verdict = fixable;
        }
        if let Some(error) = failure {
            self.halt(error)?;
        }
        self.tell(Event::QueueAnswered(answers))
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

/// The state and the reason that a verdict gives its task.
fn task_ending(verdict: &Verdict) -> (TaskState, Option<String>) {
    let last_words = verdict.check.as_ref().and_then(|check| check.tail.lines().last());
    let reason = match (&verdict.reason, last_words) {
        (Some(reason), Some(words)) => Some(format!("{reason}: {}", words.trim())),
        (reason, _) => reason.clone(),
    };
    match verdict.outcome {
        Outcome::Landed | Outcome::UpToDate | Outcome::WouldLand => (TaskState::Landed, None),
        Outcome::NeedsApproval => (TaskState::InReview, reason),
        _ if verdict.check.is_some() => (TaskState::VerifyFailed, reason),
        // A refusal too is for a person to clear, after which the same work can land.
        _ => (TaskState::Conflict, reason),
    }
}
