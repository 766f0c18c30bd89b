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
    // Nobody has seen what is changed from now on.
    let again = LandRequest { checks_proposed: false, approve: false, ..request.clone() };
    loop {
        for verdict in results.verdicts.iter_mut().filter(|verdict| is_followed(verdict)) {
            if workspace.repo.tip(&verdict.branch)?.is_none() {
                *verdict = after_removal(workspace, verdict.clone());
            }
        }
        let followed: Vec<_> = results.verdicts.iter().filter(|verdict| is_followed(verdict)).collect();
        if followed.is_empty() || results.failure.is_some() {
            return Ok(());
        }
        workspace.cancel.sleep(follower.pause(followed.len()))?;
        let with_pull_request = followed.iter().filter(|verdict| verdict.pull_request.is_some());
        let watched: Vec<_> = with_pull_request.map(|verdict| (verdict.name.clone(), verdict.branch.clone())).collect();
        let stirred = follower.look(workspace, &watched, request.feedback_rounds);
        let is_due = |verdict: &&Verdict| {
            stirred.contains(&verdict.branch)
                || is_held_up(verdict)
                || (!stirred.is_empty() && verdict.code == Some(LandCode::DependencyNotLanded))
        };
        let is_there = |verdict: &&Verdict| workspace.repo.tip(&verdict.branch).is_ok_and(|tip| tip.is_some());
        let due: Vec<_> =
            results.verdicts.iter().filter(is_due).filter(is_there).map(|it| it.branch.to_string()).collect();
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

/// Another command's `cleanup` may have seen the merge first.
fn after_removal(workspace: &Workspace, verdict: Verdict) -> Verdict {
    let pull_request = workspace.store.pull_request_of(&verdict.branch);
    let ended = Verdict::new(&verdict.name, &verdict.branch, &verdict.target, Outcome::Refused);
    match pull_request.as_ref().and_then(|pull| pull.merge_commit) {
        commit @ Some(_) => Verdict { outcome: Outcome::Landed, commit, pull_request, ..ended },
        None => Verdict { pull_request, ..ended.because(LandCode::BranchGone, "its branch was removed meanwhile") },
    }
}

/// A fix that has failed does not end the wait, as a person may yet mend it and merge.
fn is_followed(verdict: &Verdict) -> bool {
    let is_open = verdict.pull_request.as_ref().is_some_and(|pull| pull.is_open());
    (is_open || is_held_up(verdict)) && !verdict.is_on_target() && verdict.code != Some(LandCode::BranchGone)
}

/// By a cause that may be gone at the next look.
fn is_held_up(verdict: &Verdict) -> bool {
    let is_in_review = verdict.pull_request.as_ref().is_some_and(|pull| pull.is_open());
    verdict.code.is_some_and(|code| code.may_pass() || (code == LandCode::Busy && is_in_review))
}
