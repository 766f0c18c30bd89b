//! One pass of `land --pr`: each branch is admitted, checked on the remote's target, pushed and offered.

use std::cell::RefCell;

use super::description::{self, Facts};
use super::offer::Offer;
use super::publish::{Destination, Remotes};
use super::refresh::{self, Look};
use super::{catch_up, feedback, template};
use crate::branch::merged;
use crate::error::{Context, Result, bail};
use crate::forge::Connection;
use crate::git::Oid;
use crate::land::candidate::{Admitted, Candidate, Submission};
use crate::land::evaluate::admit;
use crate::land::evaluate::explain::Explainer;
use crate::land::pass::{Pass, Tell};
use crate::land::report::{LandCode, LandResults, Outcome, Verdict};
use crate::land::request::{LandMode, LandRequest, TrustedPasses};
use crate::land::{dependencies, next_steps, queue, select};
use crate::store::{Proposal, PullState};
use crate::text::{self, quote};
use crate::workspace::Workspace;
use crate::worktree::relations::Standing;

struct Proposer<'a> {
    workspace: &'a Workspace,
    request: &'a LandRequest,
    forge: Option<Connection<'a>>,
    remotes: Remotes<'a>,
    /// The runs of the check.
    runs: usize,
}

/// A missing program or login is an error, before anything is pushed.
pub(crate) fn propose_all(workspace: &Workspace, request: &LandRequest, tell: Option<Tell>) -> Result<LandResults> {
    let selected = select::select(workspace, request)?;
    let (forge, remotes) = (Connection::find(workspace)?, Remotes::new(workspace)?);
    forge.as_ref().map(|forge| forge.check_access()).transpose()?;
    let (mut proposer, mut pass) =
        (Proposer { workspace, request, forge, remotes, runs: 0 }, Pass::new(workspace, request, tell));
    let is_stacked_on = |one: &Submission, other: &Submission| one.builds_on(other) || one.target == other.branch;
    for (position, mut submission) in dependencies::in_order(selected.submissions, is_stacked_on) {
        let proposed = proposer.propose(&mut submission);
        workspace.cancel.check()?;
        let verdict =
            proposed.unwrap_or_else(|error| submission.verdict(Outcome::Refused).due_to(LandCode::Error, &error));
        let pull_request = workspace.store.pull_request_of(&submission.branch);
        pass.take(vec![(position, Verdict { pull_request, ..verdict })]);
    }
    Ok(LandResults { passed_over: selected.passed_over, verify_runs: proposer.runs, ..pass.finish() })
}

impl Proposer<'_> {
    fn propose(&mut self, submission: &mut Submission) -> Result<Verdict> {
        let (workspace, request, store) = (self.workspace, self.request, &self.workspace.store);
        let waiting = format!("waiting for another command that proposes {}", submission.name);
        let _lock = store.proposal_lock(&submission.branch).acquire_saying(&waiting)?;
        let look = self.look_at_forge(submission)?;
        let proposal = store.proposal(&submission.branch)?;
        if proposal.fork.is_some() {
            bail!("it is a copy of a pull request from a fork, which only its author updates");
        }
        let base = match self.find_base(submission)? {
            Ok(base) => base,
            Err(refusal) => return Ok(*refusal),
        };
        let mut candidate = match self.admit(submission)? {
            Ok(candidate) => candidate,
            Err(refusal) => return Ok(*refusal),
        };
        let with_tip = |verdict: Verdict, tip: Oid| Verdict { tip: Some(tip), ..verdict };
        if let Some(verdict) = self.if_ended(&candidate, look.as_ref(), base)? {
            return Ok(with_tip(verdict, candidate.tip()));
        }
        let (open, destination) = (look.filter(|look| look.summary.is_open()), self.remotes.destination(&proposal)?);
        candidate = match self.catch_up(candidate, &destination, base)? {
            Ok(candidate) => candidate,
            Err(refusal) => return Ok(*refusal),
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

    /// Gives the remote's tip of the branch that it is to be merged into, which is its target from here on.
    fn find_base(&mut self, submission: &mut Submission) -> Result<Result<Oid, Box<Verdict>>> {
        let (workspace, upstream) = (self.workspace, self.remotes.upstream.clone());
        let mut base = self.remotes.fetch(&upstream, &submission.target)?;
        let mut missing = Vec::new();
        for dependency in &submission.after {
            if dependency.standing(workspace, &submission.target, dependency.tip)? == Standing::Missing {
                missing.push(dependency.clone());
            }
        }
        // Work that builds on one other's is stacked on that, if the forge has it there to be a base.
        if let [only] = &missing[..]
            && let Some(tip) = self.remotes.fetch(&upstream, &only.branch)?
            && only.tip.map_or(Ok(false), |built_on| workspace.repo.contains(tip, built_on))?
        {
            (submission.target, submission.after, base) = (only.branch.clone(), Vec::new(), Some(tip));
        }
        let target = &submission.target;
        let parent = workspace.store.records()?.into_iter().find(|record| record.branch == *target);
        let refusal = match (base, parent) {
            (Some(base), _) => return Ok(Ok(base)),
            (None, Some(parent)) if self.remotes.push_remote(target)? != upstream => submission.refused(
                LandCode::DependencyNotLanded,
                format!(
                    "it is stacked on {}, which has to be merged first: a fork's branch cannot be a base",
                    parent.name()
                ),
            ),
            (None, Some(parent)) => {
                let refusal = submission.refused(
                    LandCode::DependencyNotLanded,
                    format!("it is stacked on {}, which has no pull request", parent.name()),
                );
                refusal.then(format!("git boop land {} {} --pr", quote(parent.name()), quote(&submission.name))).into()
            }
            (None, None) => {
                let refusal = submission.refused(LandCode::TargetGone, format!("{upstream} has no branch {target}"));
                refusal.then("# push that, or name another target with --into").into()
            }
        };
        Ok(Err(refusal))
    }

    fn admit(&self, submission: &Submission) -> Result<Admitted> {
        admit::admit_all(self.workspace, self.request, vec![submission.clone()])?.pop().context("it was not judged")
    }

    /// The verdict for work that is merged, or that was turned down as it is.
    fn if_ended(&self, candidate: &Candidate, look: Option<&Look>, base: Oid) -> Result<Option<Verdict>> {
        let (submission, tip, pull) = (&candidate.submission, candidate.tip(), look.map(|look| &look.summary));
        if candidate.entrant.owns_branch && candidate.entrant.start == Some(tip) && pull.is_none() {
            return Ok(Some(
                submission.verdict(Outcome::UpToDate).because(LandCode::NoCommits, "it has no commits yet"),
            ));
        }
        if pull.is_some_and(|pull| pull.is_merged_at(tip)) || merged::is_in(self.workspace, base, tip)? {
            let merged = pull.filter(|pull| pull.state == PullState::Merged);
            let reason = merged.map(|pull| format!("#{} is merged into {}", pull.number, pull.base));
            let commit = merged.and_then(|pull| pull.merge_commit).or(Some(base));
            return Ok(Some(Verdict { reason, commit, ..submission.verdict(Outcome::UpToDate) }));
        }
        let repo = &self.workspace.repo;
        let has_nothing_new = |head| head == tip || (repo.has_commit(head) && repo.contains(head, tip).unwrap_or(true));
        Ok(pull.filter(|pull| pull.state == PullState::Closed && has_nothing_new(pull.head)).map(|pull| {
            let refusal = submission
                .refused(LandCode::PullRequestClosed, format!("#{} was closed without being merged", pull.number));
            refusal
                .then(format!("# reopen {}; with a new commit, it gets a new pull request", text::printable(&pull.url)))
        }))
    }

    /// Takes in what others have pushed to the branch, and the base if the forge needs that.
    fn catch_up(&self, mut candidate: Candidate, destination: &Destination, base: Oid) -> Result<Admitted> {
        let (workspace, repo, submission) = (self.workspace, &self.workspace.repo, candidate.submission.clone());
        let theirs = format!("{}/{}", destination.remote, destination.branch);
        if let Some(foreign) = destination.foreign
            && !repo.contains(candidate.tip(), foreign)?
        {
            let tip = candidate.tip();
            // A branch of the same name that boop has never pushed is a stranger's, even where it has this work.
            let is_shared = workspace.store.proposal(&submission.branch)?.pull_request.is_some();
            let (Some(record), true) =
                (&submission.record, is_shared && destination.tip == Some(foreign) && repo.contains(foreign, tip)?)
            else {
                let reason = format!("{theirs} has commits that boop did not push, and that the branch lacks");
                let pull =
                    format!("pull --no-rebase --no-edit {} {}", quote(&destination.remote), quote(&destination.branch));
                let next_steps =
                    next_steps::on_branch(workspace, &submission.branch, candidate.checkout.as_ref(), |git| {
                        vec![format!("{git} {pull}")]
                    });
                let refusal =
                    Verdict { next_steps, tip: Some(tip), ..*submission.refused(LandCode::ForeignCommits, reason) };
                return Ok(Err(refusal.then(next_steps::land_again(self.request, &submission)).into()));
            };
            if self.request.moves_targets() {
                catch_up::move_to(workspace, record, (tip, foreign), format!("merge {theirs}: Fast-forward"))?;
                workspace
                    .reporter
                    .progress(format!("{}: took in what others have pushed to {theirs}", submission.name));
                candidate = match self.admit(&submission)? {
                    Ok(candidate) => candidate,
                    refusal => return Ok(refusal),
                };
            }
        }
        if !self.request.moves_targets() {
            return Ok(Ok(candidate));
        }
        let admitted = if catch_up::with_base(workspace, self.request, &candidate, base)? {
            self.admit(&submission)?
        } else {
            Ok(candidate)
        };
        admitted.iter().try_for_each(|candidate| catch_up::note_start(workspace, candidate, base))?;
        Ok(admitted)
    }

    /// The verdict that hands the forge's words to the agent, if there are new ones.
    fn feedback(&self, candidate: &Candidate, proposal: &Proposal, look: &Look, base: Oid) -> Result<Option<Verdict>> {
        let (submission, tip) = (&candidate.submission, candidate.tip());
        let has_agent = submission.record.as_ref().is_some_and(|record| record.task.is_some());
        let Some(forge) = self.forge.as_ref().filter(|_| has_agent && self.request.moves_targets()) else {
            return Ok(None);
        };
        let mut pending = feedback::pending(forge, proposal, look, self.request.feedback_rounds)?;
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
        self.warn_of_unpushed_target(candidate, base)?;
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
        let offer = Offer { proposal: &proposal, head, tip, base, description, has_new_title, is_draft };
        offer.make(workspace, forge, open).context("it is pushed, but its pull request is not up to date")?;
        Ok(None)
    }

    fn warn_of_unpushed_target(&self, candidate: &Candidate, base: Oid) -> Result<()> {
        let (repo, Submission { name, target, .. }) = (&self.workspace.repo, &candidate.submission);
        let shared = repo.tip(target)?.map(|local| repo.merge_base(local, candidate.tip())).transpose()?.flatten();
        let unpushed =
            shared.map_or(Ok(0), |shared| repo.commits_between(base, shared).map(|commits| commits.len()))?;
        if unpushed > 0 {
            let commits = text::count(unpushed, "commit");
            self.workspace
                .reporter
                .warn_once(format!("{name} takes along {commits} of {target} that the remote lacks"));
        }
        Ok(())
    }
}
