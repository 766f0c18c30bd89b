//! Landing many branches on one target: evaluate a batch, deliver the part that passed, and go on with the rest.

use std::path::PathBuf;

use indexmap::IndexSet;

use super::candidate::Candidate;
use super::deliver::advance::{self, Advanced};
use super::deliver::delivery::{Delivery, RoundStart};
use super::deliver::{self};
use super::evaluate::batch::{Batch, Fault, MergedBranch, UnmergedBranch, UnmergedReason};
use super::evaluate::check::{Checker, TargetHealth};
use super::evaluate::explain::Explainer;
use super::evaluate::guard::Guard;
use super::evaluate::temporary_merge::TemporaryMerger;
use super::report::{FailedCheck, LandCode, Outcome, Verdict};
use super::request::LandRequest;
use crate::branch::base;
use crate::error::{Error, Kind, Result, bail};
use crate::git::{Branch, Checkout, Oid, RefEdit};
use crate::store::QueueLock;
use crate::workspace::Workspace;

/// How often in a row the target may move under the queue before it gives up.
const MAX_RETRIES: usize = 100;

/// A target that fails the check by itself.
struct Broken {
    commit: Oid,
    check: FailedCheck,
    /// What the user's checkout has that the worktree for checks lacks.
    differences: Vec<String>,
    /// The candidates that did not fix it.
    tried: Vec<usize>,
}

/// What came of one batch.
#[derive(PartialEq)]
enum Round {
    /// The target has caught up, or has taken new work.
    Advanced,
    /// Nothing landed, but there are fewer candidates to try.
    Narrowed,
    /// Someone else moved the target. The round counts for nothing.
    Overtaken,
}

/// The candidates for one target, and the verdicts so far.
pub(crate) struct Queue<'a, 'c> {
    workspace: &'a Workspace,
    request: &'a LandRequest,

    checker: &'a mut Checker<'c>,
    target: &'a Branch,
    candidates: &'a [Candidate],
    merger: TemporaryMerger<'a>,
    explainer: Explainer<'a>,
    guard: Guard<'a>,
    verdicts: Vec<Option<Verdict>>,
    broken: Option<Broken>,
}

impl<'a, 'c> Queue<'a, 'c> {
    pub(crate) fn new(
        workspace: &'a Workspace,
        request: &'a LandRequest,

        checker: &'a mut Checker<'c>,
        target: &'a Branch,
        candidates: &'a [Candidate],
    ) -> Result<Self> {
        let (merger, explainer) = (TemporaryMerger::new(workspace, request), Explainer::new(workspace, request));
        let verdicts = vec![None; candidates.len()];
        let guard = Guard::new(workspace, request)?;
        Ok(Queue { workspace, request, checker, target, candidates, merger, explainer, guard, verdicts, broken: None })
    }

    /// A verdict for each candidate, and the error that stopped the queue, if one did.
    pub(crate) fn run(mut self, lock: Option<&QueueLock>) -> (Vec<Verdict>, Option<Error>) {
        let stopped = self.drain(lock).err();
        if self.request.moves_targets() {
            self.workspace.reporter.warn_on_error(advance::drop_temporary_ref(self.workspace));
        }
        let is_explained = self.verdicts.iter().any(Option::is_none)
            && stopped.as_ref().is_some_and(|error| Kind::of(error) == Kind::Refused);
        let undecided = |candidate: &Candidate| match (&stopped, &self.broken) {
            (None, Some(broken)) => self.explainer.broken_target(candidate, &broken.check, &broken.differences),
            (Some(error), _) => candidate.submission.verdict(Outcome::Refused).due_to(LandCode::QueueStopped, error),
            (None, None) => candidate.submission.verdict(Outcome::Refused),
        };
        let verdicts = self
            .verdicts
            .iter()
            .zip(self.candidates)
            .map(|(verdict, candidate)| verdict.clone().unwrap_or_else(|| undecided(candidate)));
        (verdicts.collect(), stopped.filter(|_| !is_explained))
    }

    fn drain(&mut self, lock: Option<&QueueLock>) -> Result<()> {
        let mut delivery = deliver::choose(self.workspace, self.request, self.target, lock)?;
        let mut must_push = self.request.options.push && self.request.moves_targets();
        let mut retries = 0;
        while !self.open().is_empty() || (must_push && self.broken.is_none()) {
            let base = self.caught_up(delivery.as_mut())?;
            self.broken.take_if(|broken| broken.commit != base.commit);
            let round = match self.open().as_slice() {
                [] => self.catch_up(delivery.as_mut(), &base)?,
                open => self.round(delivery.as_mut(), &base, open)?,
            };
            must_push &= round != Round::Advanced;
            retries = if round == Round::Overtaken { retries + 1 } else { 0 };
            if retries > MAX_RETRIES {
                let message = format!("{} keeps moving", self.target);
                bail!(Kind::Refused.because(message).hint("try again when it is quieter"));
            }
        }
        Ok(())
    }

    /// Where the next round starts. The target first catches up with what the worktrees started from on a remote.
    fn caught_up(&mut self, delivery: &mut dyn Delivery) -> Result<RoundStart> {
        let mut base = delivery.start(&mut self.merger)?;
        let records = self.candidates.iter().filter_map(|candidate| candidate.submission.record.as_ref());
        for start in records.map(|record| record.start).collect::<IndexSet<_>>() {
            if base::is_start_ahead(self.workspace, self.target, start, base.commit)? {
                base.commit = start;
            }
        }
        Ok(base)
    }

    /// The candidates that are still to be tried.
    fn open(&self) -> Vec<usize> {
        let was_tried = |index: &usize| self.broken.as_ref().is_some_and(|broken| broken.tried.contains(index));
        (0..self.candidates.len()).filter(|index| self.verdicts[*index].is_none() && !was_tried(index)).collect()
    }

    fn round(&mut self, delivery: &mut dyn Delivery, base: &RoundStart, open: &[usize]) -> Result<Round> {
        let candidates = open.iter().map(|&index| (index, &self.candidates[index]));
        let size = self.batch_size();
        let batch = Batch::merge(self.workspace, &mut self.merger, base.commit, candidates, size)?;
        if let Some(last) = batch.head() {
            // Found now, an obstacle costs no run of the check and reaches no remote.
            let is_worth_a_look =
                self.checker.is_active() || self.request.options.push || !self.request.moves_targets();
            if is_worth_a_look
                && let Some((checkout, paths)) = advance::obstacles(self.workspace, self.target, base.local, last)?
            {
                return self.refuse_blocked(&batch.merged, &checkout, &paths);
            }
            if self.request.moves_targets() {
                self.workspace
                    .repo
                    .edit_refs(&[RefEdit::Set(advance::TEMPORARY_REF.to_owned(), last)], "boop: land")?;
                crate::crash::point("land-merged");
            }
        }
        let failing = batch.first_failing(self.checker, &mut self.guard, self.target)?;
        let Batch { merged, unmerged } = batch;
        let passing = &merged[..failing.as_ref().map_or(merged.len(), |(position, _)| *position)];
        if let Some(last) = passing.last() {
            let landings: Vec<_> = passing.iter().map(|one| one.landing.clone()).collect();
            match delivery.deliver(base, last.landing.commit, &landings)? {
                Advanced::Done => self.note_landed(passing),
                Advanced::Overtaken => return Ok(Round::Overtaken),
                Advanced::InTheWay(checkout, paths) => return self.refuse_blocked(passing, &checkout, &paths),
            }
        }
        for unmerged in unmerged.into_iter().filter(|unmerged| unmerged.merged_before <= passing.len()) {
            self.judge_unmerged(unmerged)?;
        }
        match failing {
            Some((position, Fault::Fails(check))) => {
                self.judge_failing(&merged[position], check, passing.is_empty().then_some(base.commit))?
            }
            Some((position, Fault::NeedsOwnGuardedFiles)) => self.judge_guarded(&merged[position])?,
            None => {}
        }
        Ok(if passing.is_empty() { Round::Narrowed } else { Round::Advanced })
    }

    fn batch_size(&self) -> usize {
        match self.request.options.batch.or(self.workspace.config.land.batch) {
            // Only a branch that passes alone is known to fix a broken target.
            _ if self.broken.is_some() => 1,
            Some(size) if self.checker.is_active() => size.get(),
            _ => usize::MAX,
        }
    }

    fn note_landed(&mut self, merged: &[MergedBranch]) {
        self.broken = None;
        let outcome = if self.request.moves_targets() { Outcome::Landed } else { Outcome::WouldLand };
        for MergedBranch { index, landing } in merged {
            let verdict = self.candidates[*index].submission.verdict(outcome);
            self.verdicts[*index] =
                Some(Verdict { commit: self.request.moves_targets().then_some(landing.commit), ..verdict });
            self.explainer.note(landing);
        }
    }

    fn judge_unmerged(&mut self, UnmergedBranch { index, onto, reason, .. }: UnmergedBranch) -> Result<()> {
        let candidate = &self.candidates[index];
        self.verdicts[index] = Some(match reason {
            UnmergedReason::UpToDate => {
                let Candidate { submission, tip, .. } = candidate;
                let is_unused =
                    submission.record.as_ref().is_some_and(|record| record.owns_branch && record.start == *tip);
                let verdict = Verdict {
                    commit: self.request.moves_targets().then_some(onto),
                    ..submission.verdict(Outcome::UpToDate)
                };
                if is_unused { verdict.because(LandCode::NoCommits, "it has no commits yet") } else { verdict }
            }
            UnmergedReason::Conflict(files) => self.explainer.conflict(candidate, onto, files)?,
            UnmergedReason::Error(error) => {
                candidate.submission.verdict(Outcome::Refused).due_to(LandCode::Error, &error)
            }
        });
        Ok(())
    }

    /// Blames the candidate, unless it stands on an `unchecked` commit that fails by itself.
    fn judge_failing(&mut self, one: &MergedBranch, check: FailedCheck, unchecked: Option<Oid>) -> Result<()> {
        match unchecked.map_or(Ok(TargetHealth::Passes), |commit| self.checker.health_of(commit, self.target))? {
            TargetHealth::Passes => {
                let candidate = &self.candidates[one.index];
                self.verdicts[one.index] = Some(self.explainer.failed_check(candidate, one.landing.onto, check)?);
            }
            TargetHealth::PassesAfresh => {}
            TargetHealth::Fails(check) => {
                let first = || Broken {
                    commit: one.landing.onto,
                    check,
                    differences: self.checker.differences(),
                    tried: Vec::new(),
                };
                self.broken.get_or_insert_with(first).tried.push(one.index);
            }
        }
        Ok(())
    }

    /// The guarded files that it needs may be those of an earlier branch of its batch, which has landed by now.
    fn judge_guarded(&mut self, MergedBranch { index, landing }: &MergedBranch) -> Result<()> {
        if let Some(unapproved) = self.guard.judge(self.checker, self.target, landing.onto, landing.commit)? {
            self.verdicts[*index] = Some(self.explainer.needs_approval(&self.candidates[*index], unapproved));
        }
        Ok(())
    }

    /// With `--push` and nothing new: sends earlier landings, and follows the remote.
    fn catch_up(&mut self, delivery: &mut dyn Delivery, base: &RoundStart) -> Result<Round> {
        let is_unpushed = base.remote != Some(base.commit);
        let label = format!("the earlier landings on {}", self.target);
        if is_unpushed && let Some(check) = self.checker.failure(base.commit, self.target, &label)? {
            bail!(
                Kind::Failed
                    .because(format!("{label} were not pushed: the check {}", check.how))
                    .hint(format!("its output is in {}", check.log))
            );
        }
        let must_move = is_unpushed || base.local != Some(base.commit);
        let is_overtaken = must_move && matches!(delivery.deliver(base, base.commit, &[])?, Advanced::Overtaken);
        Ok(if is_overtaken { Round::Overtaken } else { Round::Advanced })
    }

    /// Refuses the first branch that would overwrite the user's files, so that the others can go on.
    ///
    /// One at a time: a later branch may be blocked only by what an earlier one did, such as a rename.
    fn refuse_blocked(&mut self, merged: &[MergedBranch], checkout: &Checkout, paths: &[PathBuf]) -> Result<Round> {
        let pairs: Vec<_> = merged.iter().map(|one| (one.landing.onto, one.landing.commit)).collect();
        let among = |changed: Vec<PathBuf>| -> Vec<PathBuf> {
            let overlaps = |path: &&PathBuf| changed.iter().any(|one| path.starts_with(one) || one.starts_with(path));
            paths.iter().filter(overlaps).cloned().collect()
        };
        let hits = self.workspace.repo.changed_paths(&pairs)?.into_iter().map(among);
        let blocked = match merged.iter().zip(hits).find(|(_, hit)| !hit.is_empty()) {
            Some(first) => vec![first],
            // They are in the way of catching up with the remote, which every branch needs.
            None => merged.iter().map(|one| (one, paths.to_vec())).collect(),
        };
        for (one, paths) in blocked {
            self.verdicts[one.index] = Some(self.explainer.in_the_way(&self.candidates[one.index], checkout, paths));
        }
        Ok(Round::Narrowed)
    }
}
