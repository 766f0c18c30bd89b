//! What a run has to do about a task's earlier attempt.

use std::collections::HashSet;

use super::attempt::Attempts;
use super::step::Start;
use super::task::{Progress, Task};
use crate::error::Result;
use crate::git::Oid;
use crate::store::{CreationStage, Record, State, TaskState, WorkerCode};

/// How a run goes on with a task.
pub(super) enum ResumeAction {
    /// Nothing: the stored state holds.
    AsStored,
    Due(Start),
    Live(Record),
    /// Its worker has ended, and that has not been acted on.
    Ended(Record),
    ToLandAgain,
    MergedByHand(TaskState, String),
}

pub(super) fn decide(
    attempts: &Attempts,
    task: &Task,
    progress: &Progress,
    never_merged: &HashSet<Oid>,
) -> Result<ResumeAction> {
    let stored = progress.state;
    if stored == TaskState::Newer {
        return Ok(ResumeAction::AsStored);
    }
    // Without a worktree to go on with, these are the only two ways.
    let stays = (stored.satisfies() || stored == TaskState::Blocked) && !task.is_reopened;
    let otherwise = if stays { ResumeAction::AsStored } else { ResumeAction::Due(Start::Afresh) };
    let Some(attempt) = progress.attempt.as_ref().filter(|_| !stored.satisfies() && !progress.wants_fresh) else {
        return Ok(otherwise);
    };
    let record = attempts.record_of(progress)?;
    if let Some(record) = record.as_ref().filter(|record| record.worker.state.is_live()) {
        return Ok(ResumeAction::Live(record.clone()));
    }
    if record.as_ref().is_some_and(|record| record.worker.state == State::Newer) {
        return Ok(ResumeAction::AsStored);
    }
    if attempts.policy.lands()
        && let Some((state, reason)) = attempts.merged(progress, record.as_ref(), never_merged)?
    {
        return Ok(match record.filter(|_| stored == TaskState::Running) {
            Some(record) if attempts.is_half_landed(&record)? => ResumeAction::ToLandAgain,
            _ => ResumeAction::MergedByHand(state, reason),
        });
    }
    let Some(record) = record.filter(|record| record.stage == CreationStage::Made) else { return Ok(otherwise) };
    if stored.awaits_landing() {
        // Reopening an issue whose branch nobody has fixed asks for new work.
        let is_worth_landing = !task.is_reopened || attempts.work(attempt)? != attempt.tip;
        return Ok(if is_worth_landing { ResumeAction::ToLandAgain } else { otherwise });
    }
    if stored == TaskState::Running && attempts.is_fix(&record)? {
        return Ok(ResumeAction::ToLandAgain);
    }
    // The run was killed, or a person has resumed the worker since.
    let is_news = stored == TaskState::Running || record.worker.ended != attempt.ended;
    let is_worth_resuming = record.worker.code.is_some_and(WorkerCode::is_worth_resuming);
    Ok(match record.worker.state {
        State::Done | State::Blocked if is_news => ResumeAction::Ended(record),
        State::Failed if stored == TaskState::Running && (attempts.policy.resume_limit > 0 || is_worth_resuming) => {
            ResumeAction::Ended(record)
        }
        State::Limited | State::Stopped | State::Lost
            if (is_news || !matches!(stored, TaskState::Failed | TaskState::Blocked))
                && !progress.is_outdated_by(task) =>
        {
            ResumeAction::Due(Start::Resume)
        }
        _ => otherwise,
    })
}
