//! `land --pr --wait`: following pull requests until each is merged or closed.

use super::notices::notify_of_rejections;
use super::pipeline;
use super::propose::Follower;
use super::report::{LandCode, LandResults, Outcome, Verdict};
use super::request::{LandRequest, Selection};
use crate::error::Result;
use crate::text;
use crate::workspace::Workspace;

/// Takes each branch through another pass whenever the forge has news of it. Ctrl-C leaves `results` as they are.
pub(crate) fn follow(workspace: &Workspace, request: &LandRequest, results: &mut LandResults) -> Result<()> {
    let mut follower = Follower::default();
    let waiting = text::list(
        results.verdicts.iter().filter(|it| is_followed(it)).filter_map(|it| Some(&it.pull_request.as_ref()?.url)),
    );
    if !waiting.is_empty() {
        workspace
            .reporter
            .progress(format!("waiting for {waiting} to be merged; after Ctrl-C, the same command goes on"));
    }
    // Nobody has seen what is committed from now on.
    let again = LandRequest { checks_proposed: false, commit: false, approve: false, ..request.clone() };
    loop {
        let followed = results.verdicts.iter().filter(|verdict| is_followed(verdict));
        let followed: Vec<_> = followed.map(|verdict| (verdict.name.clone(), verdict.branch.clone())).collect();
        if followed.is_empty() || results.failure.is_some() {
            return Ok(());
        }
        workspace.cancel.sleep(follower.pause(followed.len()))?;
        let stirred = follower.look(workspace, &followed, request.feedback_rounds)?;
        let is_due = |verdict: &&Verdict| {
            stirred.contains(&verdict.branch)
                || (is_followed(verdict) && is_held_up(verdict))
                || (!stirred.is_empty() && verdict.code == Some(LandCode::DependencyNotLanded))
        };
        let due: Vec<_> = results.verdicts.iter().filter(is_due).map(|verdict| verdict.branch.to_string()).collect();
        if due.is_empty() {
            continue;
        }
        let request = &LandRequest { selection: Selection::Named(due), ..again.clone() };
        let mut later = pipeline::land(workspace, request, None)?;
        notify_of_rejections(workspace, request, &later);
        for verdict in &mut later.verdicts {
            if verdict.outcome == Outcome::UpToDate && verdict.pull_request.is_some() {
                verdict.outcome = Outcome::Landed;
            } else if let Some(reason) =
                verdict.reason.as_ref().filter(|_| verdict.code.is_some() && is_followed(verdict))
            {
                workspace.reporter.warn_once(format!("{}: {reason}", verdict.name));
            }
        }
        results.replace_with(later);
    }
}

/// A fix that has failed does not end the wait, as a person may yet mend it and merge.
fn is_followed(verdict: &Verdict) -> bool {
    verdict.pull_request.as_ref().is_some_and(|pull| pull.is_open()) && !verdict.is_on_target()
}

/// By a cause that may be gone at the next look.
fn is_held_up(verdict: &Verdict) -> bool {
    verdict.code.is_some_and(|code| code.may_pass() || code == LandCode::Busy)
}
