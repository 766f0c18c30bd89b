//! One pass of `land --pr`: each branch is admitted, checked on the remote's target, pushed and offered.

use std::cell::RefCell;

use super::catch_up::{self, Theirs};
use super::description::{self, Facts};
use super::offer::Offer;
use super::publish::{Destination, Remotes};
use super::refresh::{self, Look};
use super::{base, ended, feedback, template};
use crate::error::{Context, Error, Kind, Obstacle, Result, bail};
use crate::forge::Connection;
use crate::git::Oid;
use crate::land::candidate::{Candidate, Submission};
use crate::land::evaluate::admit;
use crate::land::evaluate::explain::Explainer;
use crate::land::pass::{Pass, Tell};
use crate::land::report::{LandCode, LandResults, Outcome, Verdict};
use crate::land::request::{LandMode, LandRequest, TrustedPasses};
use crate::land::{dependencies, next_steps, queue, select};
use crate::store::{CheckState, Proposal, ReviewState};
use crate::text;
use crate::workspace::Workspace;

struct Proposer<'a> {
    workspace: &'a Workspace,
    request: &'a LandRequest,
    forge: Option<Connection<'a>>,
    remotes: Remotes<'a>,
    /// The runs of the check.
    runs: usize,
}

/// A branch that is about to be checked.
struct Ready {
    candidate: Candidate,
    destination: Destination,
    /// The remote's tip of its target.
    base: Oid,
}

/// A missing program or login is an error, before anything is pushed.
pub(crate) fn propose_all(workspace: &Workspace, request: &LandRequest, tell: Option<Tell>) -> Result<LandResults> {
    let selected = select::select(workspace, request)?;
    let (forge, remotes) = (Connection::find(workspace)?, Remotes::new(workspace)?);
    // A forge that is down for now is each branch's verdict, so that those who wait can try again.
    let outage = match forge.as_ref().map(|forge| forge.check_access()) {
        Some(Err(error)) if Obstacle::of(&error).is_none() => return Err(error),
        access => access.and_then(Result::err),
    };
    let (mut proposer, mut pass) =
        (Proposer { workspace, request, forge, remotes, runs: 0 }, Pass::new(workspace, request, tell));
    let is_stacked_on = |one: &Submission, other: &Submission| one.builds_on(other) || one.target == other.branch;
    for (position, mut submission) in dependencies::in_order(selected.submissions, is_stacked_on) {
        let refusal = |submission: &Submission, error: &Error| {
            submission.verdict(Outcome::Refused).due_to(LandCode::Error, error)
        };
        let verdict = match &outage {
            Some(error) => refusal(&submission, error),
            None => proposer.propose(&mut submission).unwrap_or_else(|error| refusal(&submission, &error)),
        };
        workspace.cancel.check()?;
        pass.take(vec![(position, proposer.with_pull_request(&submission, verdict))]);
    }
    Ok(LandResults { passed_over: selected.passed_over, verify_runs: proposer.runs, ..pass.finish() })
}

impl Proposer<'_> {
    fn propose(&mut self, submission: &mut Submission) -> Result<Verdict> {
        let (workspace, request, store) = (self.workspace, self.request, &self.workspace.store);
        let waiting = format!("waiting for another command that proposes {}", submission.name);
        let _lock = store.proposal_lock(&submission.branch).acquire_saying(&waiting)?;
        let open = self.look_at_forge(submission)?.filter(|look| look.summary.is_open());
        let proposal = store.proposal(&submission.branch)?;
        let Ready { candidate, destination, base } = match self.prepare(submission, &proposal)? {
            Ok(ready) => ready,
            Err(verdict) => return Ok(*verdict),
        };
        let tip = candidate.tip();
        if let Some(open) = &open {
            if let Some(verdict) = self.feedback(&candidate, &proposal, open, base)? {
                return Ok(verdict);
            }
            let is_as_offered =
                destination.tip == Some(tip) && proposal.offered == Some((tip, open.summary.base.clone()));
            if is_as_offered && !request.checks_proposed && !open.summary.conflicts {
                return Ok(submission.verdict(Outcome::Proposed));
            }
        }
        let verdict = self.check(&candidate, destination.tip == Some(tip))?;
        if verdict.outcome != Outcome::WouldLand || !request.moves_targets() {
            return Ok(verdict);
        }
        // A branch that is thrown away during its check must not be published.
        if !workspace.repo.tip(&submission.branch)?.map_or(Ok(false), |now| workspace.repo.contains(now, tip))? {
            return Ok(
                *submission.refused(LandCode::BranchGone, "its branch was removed or rewritten during the check")
            );
        }
        let reason = self.publish(&candidate, proposal, &destination, open, base)?;
        store.update_proposal(&submission.branch, |it| it.offered = Some((tip, submission.target.clone())))?;
        Ok(Verdict { outcome: Outcome::Proposed, reason, ..verdict })
    }

    /// Gives the branch as it is to be checked and pushed, or the verdict that comes before that.
    fn prepare(&mut self, submission: &mut Submission, proposal: &Proposal) -> Result<Result<Ready, Box<Verdict>>> {
        let (workspace, request) = (self.workspace, self.request);
        if proposal.fork.is_some() {
            workspace.store.refuse_unconfirmed_fork(&submission.branch)?;
            bail!("it is a copy of a pull request from a fork, which only its author updates");
        }
        // Nobody has asked to publish what turns up in a worktree during its review.
        let commit = request.commit && (request.checks_proposed || proposal.offered.is_none());
        let is_for_other_base =
            proposal.pull_request.as_ref().zip(request.into.as_ref()).is_some_and(|(pull, into)| pull.base != *into);
        let ended = |submission: &Submission, tip: Option<Oid>| {
            tip.filter(|_| !is_for_other_base)
                .map_or(Ok(None), |tip| ended::on_forge(workspace, submission, proposal, tip))
        };
        if !commit && let Some(verdict) = ended(submission, workspace.repo.tip(&submission.branch)?)? {
            return Ok(Err(verdict.into()));
        }
        let base = match base::find(workspace, &mut self.remotes, submission)? {
            Ok(base) => base,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let (admitting, mut has_caught_up) = (LandRequest { commit, ..request.clone() }, !request.moves_targets());
        // Whatever moves the branch has it admitted again.
        loop {
            let candidate = match admit::admit_all(workspace, &admitting, vec![submission.clone()])?
                .pop()
                .context("it was not judged")?
            {
                Ok(candidate) => candidate,
                Err(refusal) => return Ok(Err(refusal)),
            };
            if let Some(verdict) =
                ended(submission, Some(candidate.tip()))?.or(ended::in_base(workspace, &candidate, proposal, base)?)
            {
                return Ok(Err(verdict.into()));
            }
            let destination = self.remotes.destination(proposal)?;
            match catch_up::with_others(workspace, request, &candidate, proposal, &destination)? {
                Theirs::TakenIn => continue,
                Theirs::Refusal(refusal) => return Ok(Err(refusal)),
                Theirs::LeftThere if request.moves_targets() => {
                    return Ok(Err(submission.verdict(Outcome::Proposed).into()));
                }
                Theirs::Had | Theirs::LeftThere => {}
            }
            if !std::mem::replace(&mut has_caught_up, true)
                && catch_up::with_base(workspace, request, &candidate, base)?
            {
                continue;
            }
            if request.moves_targets() {
                catch_up::note_start(workspace, &candidate, base)?;
            }
            return Ok(Ok(Ready { candidate, destination, base }));
        }
    }

    /// Adds the pull request, and the way on if the forge holds something against it.
    fn with_pull_request(&self, submission: &Submission, verdict: Verdict) -> Verdict {
        let verdict = Verdict { pull_request: self.workspace.store.pull_request_of(&submission.branch), ..verdict };
        let is_held_back = verdict
            .pull_request
            .as_ref()
            .is_some_and(|pull| pull.checks == CheckState::Failed || pull.review == ReviewState::ChangesRequested);
        let has_agent = submission.record.as_ref().is_some_and(|record| record.task.is_some());
        if verdict.outcome == Outcome::Proposed && is_held_back && has_agent && self.request.feedback_rounds == 0 {
            return verdict
                .then(format!("# hand that to its agent: {} --fix", next_steps::land_again(self.request, submission)));
        }
        verdict
    }

    /// Also at the pull requests that it is stacked on, whose merge gives it another target.
    fn look_at_forge(&mut self, submission: &mut Submission) -> Result<Option<Look>> {
        let (workspace, store) = (self.workspace, &self.workspace.store);
        let Some(forge) = &self.forge else { return Ok(None) };
        let below = submission.after.iter().map(|dependency| &dependency.branch).chain([&submission.target]);
        for branch in below {
            if let Some(pull) = store.proposal(branch)?.open_pull_request() {
                refresh::refresh(workspace, forge, branch, pull.number)?;
                self.remotes.forget();
            }
        }
        submission.follow_record(workspace, self.request)?;
        let Some(known) = store.proposal(&submission.branch)?.pull_request else { return Ok(None) };
        let look = refresh::refresh(workspace, forge, &submission.branch, known.number)?;
        if look.summary.state != known.state {
            self.remotes.forget();
        }
        Ok(Some(look))
    }

    /// The verdict that hands the forge's words to the agent, if there are new ones.
    fn feedback(&self, candidate: &Candidate, proposal: &Proposal, look: &Look, base: Oid) -> Result<Option<Verdict>> {
        let (submission, tip) = (&candidate.submission, candidate.tip());
        let has_agent = submission.record.as_ref().is_some_and(|record| record.task.is_some());
        let Some(forge) = self.forge.as_ref().filter(|_| has_agent && self.request.moves_targets()) else {
            return Ok(None);
        };
        let mut pending = feedback::pending(self.workspace, forge, proposal, look, self.request.feedback_rounds)?;
        if look.pull.head != tip {
            pending.forget_checks();
        }
        let Some(reason) = pending.reason() else { return Ok(None) };
        let verdict = match pending.has_checks() {
            true => submission.verdict(Outcome::VerifyFailed).because(LandCode::CiFailed, reason),
            false => submission.verdict(Outcome::Refused).because(LandCode::ChangesRequested, reason),
        };
        let (onto, feedback) =
            (self.workspace.repo.merge_base(base, tip)?, pending.into_feedback(self.workspace, forge));
        Ok(Some(Verdict { tip: Some(tip), onto, feedback: Some(feedback), ..verdict }))
    }

    /// Sends it through the queue by itself, with nothing to be delivered.
    fn check(&mut self, candidate: &Candidate, is_pushed: bool) -> Result<Verdict> {
        let (workspace, request) = (self.workspace, self.request);
        let trial = LandRequest {
            mode: if request.moves_targets() { LandMode::MergeAndCheck } else { request.mode },
            trusted_passes: if is_pushed && request.moves_targets() {
                TrustedPasses::All
            } else {
                request.trusted_passes
            },
            ..request.clone()
        };
        let (rulings, entrants) = (RefCell::new(Vec::new()), vec![candidate.entrant.clone()]);
        let served = queue::submit(workspace, &trial, &candidate.submission.target, entrants, &|made| {
            rulings.borrow_mut().extend(made)
        });
        self.runs += served.runs;
        served.failure.map_or(Ok(()), Err)?;
        let (_, ruling) = rulings.into_inner().pop().context("the queue has not judged it")?;
        Ok(Explainer::new(workspace, &trial).verdict(candidate, ruling))
    }

    /// Gives what the remote said, if there is no forge to open a pull request on.
    fn publish(
        &mut self,
        candidate: &Candidate,
        mut proposal: Proposal,
        destination: &Destination,
        open: Option<Look>,
        base: Oid,
    ) -> Result<Option<String>> {
        let (workspace, request, submission, tip) =
            (self.workspace, self.request, &candidate.submission, candidate.tip());
        if !request.options.leases.as_ref().map_or(Ok(true), |leases| leases.holds(&submission.branch))? {
            bail!(Kind::Refused.because("this machine has lost its lease"));
        }
        base::warn_of_unpushed_target(workspace, candidate, base)?;
        let Some(forge) = &self.forge else {
            let said = self.remotes.push(&submission.branch, destination, tip)?;
            let lines =
                said.lines().map(|line| line.trim_start_matches("remote:").trim()).filter(|line| !line.is_empty());
            let pushed = format!(
                "pushed to {}/{}; open the pull request yourself, or set forge.kind",
                destination.remote, destination.branch
            );
            return Ok(Some(lines.fold(pushed, |all, line| format!("{all}\n{}", text::printable(line)))));
        };
        let has_new_title = request.message.is_some() && request.message != proposal.message;
        proposal.message = request.message.clone().or(proposal.message);
        let (head, template) =
            (forge.head(&destination.remote, &destination.branch)?, template::find(workspace, forge, base)?);
        let facts = Facts { proposal: &proposal, base, check: request.check(&workspace.config), template: &template };
        let description = description::compose(workspace, candidate, &facts)?;
        self.remotes.push(&submission.branch, destination, tip)?;
        let (base, is_draft) = (&submission.target, request.options.draft);
        let offer = Offer {
            proposal: &proposal,
            remote: &destination.remote,
            head,
            tip,
            base,
            description,
            has_new_title,
            is_draft,
        };
        offer.make(workspace, forge, open).context("it is pushed, but its pull request is not up to date")?;
        Ok(None)
    }
}
