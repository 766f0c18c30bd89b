//! Handing the verdicts that an agent can do something about back to their agents.

use super::attempt::{self, FixAttempt};
use super::fixer;
use crate::error::Result;
use crate::land::queue_history;
use crate::land::report::{LandCode, Verdict};
use crate::land::request::LandRequest;
use crate::store::Record;
use crate::worker::wait::{self, Until};
use crate::workspace::Workspace;

/// A fix whose agent is at work.
enum Begun {
    AfterMerge(Box<FixAttempt>),
    OfRejectedCommit(Box<Record>),
}

impl Begun {
    fn new(workspace: &Workspace, request: &LandRequest, verdict: &Verdict) -> Result<Begun> {
        let note = |begun: &Begun| {
            workspace.reporter.warn_once_on_error(queue_history::note_fix(&workspace.store, begun.record()));
        };
        Begun::begin(workspace, request, verdict).inspect(note)
    }

    fn begin(workspace: &Workspace, request: &LandRequest, verdict: &Verdict) -> Result<Begun> {
        Ok(if verdict.code == Some(LandCode::CommitRejected) {
            Begun::OfRejectedCommit(fixer::ask_to_commit(workspace, request, verdict)?.into())
        } else {
            Begun::AfterMerge(attempt::begin(workspace, request, verdict)?.into())
        })
    }

    fn record(&self) -> &Record {
        match self {
            Begun::AfterMerge(attempt) => &attempt.record,
            Begun::OfRejectedCommit(record) => record,
        }
    }

    fn conclude(self, workspace: &Workspace) -> Result<()> {
        match self {
            Begun::AfterMerge(attempt) => attempt::conclude(workspace, &attempt),
            Begun::OfRejectedCommit(record) => fixer::require_done(&workspace.store.get(record.name())?),
        }
    }
}

/// Runs the agents side by side, outside the queue. Gives the names that are worth landing again.
pub(crate) fn hand_back(
    workspace: &Workspace,
    request: &LandRequest,
    mut fixable: Vec<&mut Verdict>,
) -> Result<Vec<String>> {
    // Claims are taken in the order of their names everywhere.
    fixable.sort_by(|one, other| one.name.cmp(&other.name));
    let begun: Vec<_> = fixable.iter().map(|verdict| Begun::new(workspace, request, verdict)).collect();
    wait::wait(workspace, begun.iter().flatten().map(|fix| fix.record().clone()).collect(), Until::All, None)?;
    let mut fixed = Vec::new();
    for (verdict, fix) in fixable.into_iter().zip(begun) {
        match fix.and_then(|fix| fix.conclude(workspace)) {
            Ok(()) => {
                // Only now, so that a fix which was taken back can be asked for again.
                if let Some(feedback) = verdict.feedback.clone() {
                    workspace.store.update_proposal(&verdict.branch, |proposal| {
                        proposal.passed_on.extend(feedback.keys);
                        proposal.failed_checks.extend(feedback.failed_checks);
                    })?;
                }
                fixed.push(verdict.name.clone())
            }
            Err(error) => verdict.note_failed_fix(&error),
        }
    }
    Ok(fixed)
}
