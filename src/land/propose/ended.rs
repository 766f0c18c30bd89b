//! Work that needs no pull request any more: it is merged, or was turned down as it is.

use crate::branch::merged;
use crate::error::Result;
use crate::git::Oid;
use crate::land::candidate::{Candidate, Submission};
use crate::land::report::{LandCode, Outcome, Verdict};
use crate::store::{Proposal, PullState};
use crate::text;
use crate::workspace::Workspace;

/// The verdict for a branch at `tip`, if its pull request has ended and it has nothing for a new one.
pub(super) fn on_forge(
    workspace: &Workspace,
    submission: &Submission,
    proposal: &Proposal,
    tip: Oid,
) -> Result<Option<Verdict>> {
    let Some(pull) = proposal.pull_request.as_ref().filter(|pull| !pull.is_open()) else { return Ok(None) };
    let (repo, number) = (&workspace.repo, pull.number);
    let has = |commit, other| {
        Ok::<_, anyhow::Error>(commit == other || (repo.has_commit(pull.head) && repo.contains(commit, other)?))
    };
    // What a maintainer has dropped by rewriting it must not be offered again. A push that came too late must.
    let was_rewritten = proposal.offered.as_ref().is_some_and(|(offered, _)| *offered == tip) && !has(tip, pull.head)?;
    let verdict = match (pull.state, has(pull.head, tip)?) {
        (_, false) if !was_rewritten => return Ok(None),
        (PullState::Merged, has_all) => {
            let how = if has_all { "" } else { ", with other commits than the branch has" };
            let reason = Some(format!("#{number} is merged into {}{how}", pull.base));
            Verdict { reason, commit: pull.merge_commit, ..submission.verdict(Outcome::UpToDate) }
        }
        _ => submission
            .refused(LandCode::PullRequestClosed, format!("#{number} was closed without being merged"))
            .then(format!("# reopen {}; with a new commit, it gets a new pull request", text::printable(&pull.url))),
    };
    Ok(Some(Verdict { tip: Some(tip), ..verdict }))
}

/// The verdict for work that the remote's `base` has, however it got there.
pub(super) fn in_base(
    workspace: &Workspace,
    candidate: &Candidate,
    proposal: &Proposal,
    base: Oid,
) -> Result<Option<Verdict>> {
    let (entrant, tip) = (&candidate.entrant, candidate.tip());
    let verdict = Verdict { tip: Some(tip), ..candidate.submission.verdict(Outcome::UpToDate) };
    if entrant.owns_branch && entrant.start == Some(tip) && proposal.pull_request.is_none() {
        return Ok(Some(verdict.because(LandCode::NoCommits, "it has no commits yet")));
    }
    Ok(merged::is_in(workspace, base, tip)?.then_some(Verdict { commit: Some(base), ..verdict }))
}
