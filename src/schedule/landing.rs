//! Taking finished tasks through the queue, beside the scheduler, which goes on starting others.

use super::task::TaskState;
use crate::error::Error;
use crate::git::Branch;
use crate::land::{self, LandMode, Outcome, Request, Selection, Verdict};
use crate::store::ledger::EntryId;
use crate::workspace::Workspace;

pub(super) struct Landed {
    /// One for each worktree, in order.
    pub(super) endings: Vec<Ending>,
    /// What stopped the queue, and would stop it for other tasks too.
    pub(super) failure: Option<Error>,
}

#[derive(Clone)]
pub(super) struct Ending {
    pub(super) state: TaskState,
    pub(super) reason: Option<String>,
    /// The fault is in the task's own work.
    pub(super) is_fixable: bool,
}

/// By branch, as the name of a worktree that is removed meanwhile may come to mean something else.
pub(super) fn land(workspace: &Workspace, branches: &[Branch], push: bool, fix_rounds: usize) -> Landed {
    let selection = Selection::Named(branches.iter().map(Branch::to_string).collect());
    let request = Request {
        selection,
        into: None,
        mode: LandMode::Land,
        commit: true,
        push,
        fix_rounds,
        entry: EntryId::random(),
    };
    let report = land::land(workspace, &request);
    crate::crash::point("run-landed");
    match report {
        Ok(report) => Landed { endings: report.verdicts.iter().map(ending).collect(), failure: report.failure },
        Err(error) => {
            let ending = Ending { state: TaskState::Conflict, reason: Some(format!("{error:#}")), is_fixable: false };
            Landed { endings: vec![ending; branches.len()], failure: Some(error) }
        }
    }
}

fn ending(verdict: &Verdict) -> Ending {
    let last_words = verdict.check.as_ref().and_then(|check| check.tail.lines().last());
    let reason = verdict
        .reason
        .as_ref()
        .map(|reason| last_words.map_or(reason.clone(), |words| format!("{reason}: {}", words.trim())));
    let (state, reason) = match verdict.outcome {
        Outcome::Landed | Outcome::UpToDate | Outcome::WouldLand => (TaskState::Landed, None),
        _ if verdict.check.is_some() => (TaskState::VerifyFailed, reason),
        // A refusal too is for a person to clear, after which the same work can land.
        _ => (TaskState::Conflict, reason),
    };
    Ending { state, reason, is_fixable: matches!(verdict.outcome, Outcome::Conflict | Outcome::VerifyFailed) }
}
