//! Taking finished tasks through the queue, beside the scheduler, which goes on starting others.

use super::Options;
use super::task::TaskState;
use crate::error::Result;
use crate::land::{self, Depth, Outcome, Request, Selection, Verdict};
use crate::project::Project;
use crate::store::Name;
use crate::store::ledger::EntryId;

/// For each of `names`, in order, its task's new state with the reason for it.
pub(super) fn land(project: &Project, options: &Options, names: &[Name]) -> Result<Vec<(TaskState, Option<String>)>> {
    let selection = Selection::Named(names.iter().map(Name::to_string).collect());
    let request = Request {
        selection,
        into: None,
        depth: Depth::Land,
        commit: true,
        push: options.push,
        fix_rounds: options.fix_rounds,
        entry: EntryId::random(),
    };
    let report = land::land(project, &request)?;
    crate::crash::point("run-landed");
    Ok(report.verdicts.iter().map(outcome).collect())
}

fn outcome(verdict: &Verdict) -> (TaskState, Option<String>) {
    let last_words = verdict.check.as_ref().and_then(|check| check.tail.lines().last());
    let reason = verdict
        .reason
        .as_ref()
        .map(|reason| last_words.map_or(reason.clone(), |words| format!("{reason}: {}", words.trim())));
    match verdict.outcome {
        Outcome::Landed | Outcome::UpToDate | Outcome::WouldLand => (TaskState::Landed, None),
        _ if verdict.check.is_some() => (TaskState::VerifyFailed, reason),
        // A refusal too is for a person to clear, after which the same work can land.
        _ => (TaskState::Conflict, reason),
    }
}
