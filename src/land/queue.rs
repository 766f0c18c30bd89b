//! Landing many branches on one target: merge a batch, check it once, bisect if it fails, advance.

use std::path::PathBuf;

use super::candidate::Candidate;
use super::deliver::advance::{self, Advanced};
use super::deliver::target::{RoundStart, Target};
use super::evaluate::bisect::bisect;
use super::evaluate::check::{Checker, FailedCheck};
use super::evaluate::temporary_merge::{Combined, Combiner};
use super::explain::Explainer;
use super::{Outcome, Request, Verdict};
use crate::branch::base::is_on_target;
use crate::error::{Error, Kind, Result, bail};
use crate::git::{Branch, Checkout, Oid, RefEdit};
use crate::store::ledger::Landing;
use crate::store::{Lock, Record};
use crate::workspace::Workspace;
use crate::{notice, text};

/// How often in a row the target may move under the queue before it gives up.
const MAX_RETRIES: usize = 100;

/// A candidate, by its index, merged on top of those before it.
struct Link {
    index: usize,
    landing: Landing,
}

/// A candidate that gave no link. Its reason holds only if the links before it really land.
struct SetAside {
    index: usize,
    links_before: usize,
    onto: Oid,
    reason: Unmerged,
}

enum Unmerged {
    UpToDate,
    Conflict(Vec<PathBuf>),
    Error(Error),
}

/// A target that fails the check by itself.
struct Broken {
    commit: Oid,
    check: FailedCheck,
    /// The candidates that did not mend it.
    tried: Vec<usize>,
}

#[derive(PartialEq)]
enum Round {
    /// The target has caught up, or has taken new work.
    Advanced,
    /// Nothing landed, but there are fewer candidates to try.
    Narrowed,
    /// Someone else moved the target. The round counts for nothing.
    Overtaken,
}

pub(crate) struct Queue<'a, 'c> {
    workspace: &'a Workspace,
    request: &'a Request,
    turn: Option<&'a Lock>,
    checker: &'a mut Checker<'c>,
    branch: &'a Branch,
    candidates: &'a [Candidate],
    combiner: Combiner<'a>,
    explainer: Explainer<'a>,
    verdicts: Vec<Option<Verdict>>,
    broken: Option<Broken>,
}

impl<'a, 'c> Queue<'a, 'c> {
    pub(crate) fn new(
        workspace: &'a Workspace,
        request: &'a Request,
        turn: Option<&'a Lock>,
        checker: &'a mut Checker<'c>,
        branch: &'a Branch,
        candidates: &'a [Candidate],
    ) -> Self {
        let (combiner, explainer) = (Combiner::new(workspace, turn.is_none()), Explainer::new(workspace, request));
        let verdicts = vec![None; candidates.len()];
        Queue { workspace, request, turn, checker, branch, candidates, combiner, explainer, verdicts, broken: None }
    }

    /// A verdict for each candidate, and the error that stopped the queue, if one did.
    pub(crate) fn run(mut self) -> (Vec<Verdict>, Option<Error>) {
        let stopped = self.drain().err();
        if self.turn.is_some() {
            notice::warn_on_error(advance::drop_temporary_ref(self.workspace));
        }
        let is_explained = self.verdicts.iter().any(Option::is_none)
            && stopped.as_ref().is_some_and(|error| Kind::of(error) == Kind::Refused);
        let undecided = |candidate: &Candidate| match (&stopped, &self.broken) {
            (None, Some(broken)) => self.explainer.broken_target(candidate, &broken.check),
            _ => stopped.iter().fold(candidate.submission.verdict(Outcome::Refused), Verdict::due_to),
        };
        let verdicts = self
            .verdicts
            .iter()
            .zip(self.candidates)
            .map(|(verdict, candidate)| verdict.clone().unwrap_or_else(|| undecided(candidate)));
        (verdicts.collect(), stopped.filter(|_| !is_explained))
    }

    fn drain(&mut self) -> Result<()> {
        let mut target = Target::new(self.workspace, self.branch, self.request, self.turn)?;
        let mut must_publish = self.request.push && self.turn.is_some();
        let mut retries = 0;
        while !self.open().is_empty() || (must_publish && self.broken.is_none()) {
            let base = target.base(self.candidates, &mut self.combiner)?;
            self.broken.take_if(|broken| broken.commit != base.commit);
            let round = match self.open().as_slice() {
                [] => self.catch_up(&mut target, &base)?,
                open => self.round(&mut target, &base, open)?,
            };
            must_publish &= round != Round::Advanced;
            retries = if round == Round::Overtaken { retries + 1 } else { 0 };
            if retries > MAX_RETRIES {
                let message = format!("{} keeps moving", self.branch);
                bail!(Kind::Refused.because(message).hint("try again when it is quieter"));
            }
        }
        Ok(())
    }

    fn open(&self) -> Vec<usize> {
        let was_tried = |index: &usize| self.broken.as_ref().is_some_and(|broken| broken.tried.contains(index));
        (0..self.candidates.len()).filter(|index| self.verdicts[*index].is_none() && !was_tried(index)).collect()
    }

    fn round(&mut self, target: &mut Target, base: &RoundStart, open: &[usize]) -> Result<Round> {
        let (links, set_aside) = self.merge(base.commit, open)?;
        if let Some(last) = links.last().map(|link| link.landing.commit) {
            // Found now, an obstacle costs no run of the check and reaches no remote.
            let is_worth_a_look = self.checker.is_active() || self.request.push || self.turn.is_none();
            if is_worth_a_look && let Some((checkout, paths)) = target.obstacles(base, last)? {
                return self.refuse_blocked(&links, &checkout, &paths);
            }
            if self.turn.is_some() {
                self.workspace
                    .repo
                    .edit_refs(&[RefEdit::Set(advance::TEMPORARY_REF.to_owned(), last)], "boop: land")?;
                crate::crash::point("land-merged");
            }
        }
        let failing = self.first_failing(&links)?;
        let passing = &links[..failing.as_ref().map_or(links.len(), |(position, _)| *position)];
        if let Some(last) = passing.last() {
            let landings: Vec<_> = passing.iter().map(|link| link.landing.clone()).collect();
            match target.move_to(base, last.landing.commit, &landings)? {
                Advanced::Done => self.note_landed(passing),
                Advanced::Moved => return Ok(Round::Overtaken),
                Advanced::InTheWay(checkout, paths) => return self.refuse_blocked(passing, &checkout, &paths),
            }
        }
        for set_aside in set_aside.into_iter().filter(|set_aside| set_aside.links_before <= passing.len()) {
            self.judge_set_aside(set_aside)?;
        }
        if let Some((position, check)) = failing {
            self.judge_failing(&links[position], check, passing.is_empty().then_some(base.commit))?;
        }
        Ok(if passing.is_empty() { Round::Narrowed } else { Round::Advanced })
    }

    /// One batch, merged in order.
    fn merge(&mut self, base: Oid, open: &[usize]) -> Result<(Vec<Link>, Vec<SetAside>)> {
        let repo = &self.workspace.repo;
        let configured =
            self.workspace.config.land.batch.filter(|_| self.checker.is_active()).map_or(usize::MAX, usize::from);
        // Only a branch that passes alone is known to mend a broken target.
        let size = if self.broken.is_some() { 1 } else { configured };
        let (mut links, mut set_aside, mut head) = (Vec::new(), Vec::new(), base);
        for &index in open {
            if links.len() == size {
                break;
            }
            let Candidate { submission, tip, .. } = &self.candidates[index];
            let mut onto = head;
            if let Some(Record { start, target, owns_branch: true, .. }) = &submission.record
                && *start != base
                && repo.has_commit(*start)
                && repo.contains(*start, head)?
                && repo.contains(*tip, *start)?
                && is_on_target(self.workspace, target, *start)?
            {
                onto = *start;
            }
            let reason = match self.combiner.combine(onto, &self.candidates[index]) {
                Ok(Combined::Commit(commit)) => {
                    let (name, branch) = (submission.name.clone(), submission.branch.clone());
                    links.push(Link { index, landing: Landing { name, branch, tip: *tip, onto: head, commit } });
                    head = commit;
                    continue;
                }
                Ok(Combined::UpToDate) => Unmerged::UpToDate,
                Ok(Combined::Conflict(files)) => Unmerged::Conflict(files),
                Err(error) => Unmerged::Error(error),
            };
            set_aside.push(SetAside { index, links_before: links.len(), onto: head, reason });
        }
        Ok((links, set_aside))
    }

    /// The position of a link that fails the check while the one before it passes.
    fn first_failing(&mut self, links: &[Link]) -> Result<Option<(usize, FailedCheck)>> {
        bisect(links.len(), |position| {
            let names = text::list(links[..=position].iter().map(|link| &link.landing.name));
            self.checker.failure(links[position].landing.commit, self.branch, &format!("{} with {names}", self.branch))
        })
    }

    fn note_landed(&mut self, links: &[Link]) {
        self.broken = None;
        let outcome = if self.turn.is_some() { Outcome::Landed } else { Outcome::WouldLand };
        for Link { index, landing } in links {
            let verdict = self.candidates[*index].submission.verdict(outcome);
            self.verdicts[*index] = Some(Verdict { commit: self.turn.map(|_| landing.commit), ..verdict });
            self.explainer.note(landing);
        }
    }

    fn judge_set_aside(&mut self, SetAside { index, onto, reason, .. }: SetAside) -> Result<()> {
        let candidate = &self.candidates[index];
        self.verdicts[index] = Some(match reason {
            Unmerged::UpToDate => {
                let Candidate { submission, tip, .. } = candidate;
                let is_unused =
                    submission.record.as_ref().is_some_and(|record| record.owns_branch && record.start == *tip);
                let reason = is_unused.then(|| "it has no commits yet".to_owned());
                Verdict { commit: self.turn.map(|_| onto), reason, ..submission.verdict(Outcome::UpToDate) }
            }
            Unmerged::Conflict(files) => self.explainer.conflict(candidate, onto, files)?,
            Unmerged::Error(error) => candidate.submission.verdict(Outcome::Refused).due_to(&error),
        });
        Ok(())
    }

    /// Blames the link, unless it stands on an `unchecked` commit that fails by itself.
    fn judge_failing(&mut self, link: &Link, check: FailedCheck, unchecked: Option<Oid>) -> Result<()> {
        if let Some(commit) = unchecked
            && let Some(check) = self.checker.failure(commit, self.branch, &format!("{} by itself", self.branch))?
        {
            self.broken.get_or_insert(Broken { commit, check, tried: Vec::new() }).tried.push(link.index);
        } else {
            let candidate = &self.candidates[link.index];
            self.verdicts[link.index] = Some(self.explainer.failed_check(candidate, link.landing.onto, check)?);
        }
        Ok(())
    }

    /// With `--push` and nothing new: sends earlier landings, and follows the remote.
    fn catch_up(&mut self, target: &mut Target, base: &RoundStart) -> Result<Round> {
        let is_unpushed = base.remote != Some(base.commit);
        let label = format!("the earlier landings on {}", self.branch);
        if is_unpushed && let Some(check) = self.checker.failure(base.commit, self.branch, &label)? {
            bail!(
                Kind::Failed
                    .because(format!("{label} were not pushed: the check {}", check.how))
                    .hint(format!("its output is in {}", check.log.display()))
            );
        }
        let must_move = is_unpushed || base.local != Some(base.commit);
        let is_overtaken = must_move && matches!(target.move_to(base, base.commit, &[])?, Advanced::Moved);
        Ok(if is_overtaken { Round::Overtaken } else { Round::Advanced })
    }

    /// Refuses the first branch that would overwrite the user's files, so that the others can go on.
    ///
    /// One at a time: a later link may be blocked only by what an earlier one did, such as a rename.
    fn refuse_blocked(&mut self, links: &[Link], checkout: &Checkout, paths: &[PathBuf]) -> Result<Round> {
        let pairs: Vec<_> = links.iter().map(|link| (link.landing.onto, link.landing.commit)).collect();
        let among = |changed: Vec<PathBuf>| -> Vec<PathBuf> {
            let overlaps = |path: &&PathBuf| changed.iter().any(|one| path.starts_with(one) || one.starts_with(path));
            paths.iter().filter(overlaps).cloned().collect()
        };
        let hits = self.workspace.repo.changed_paths(&pairs)?.into_iter().map(among);
        let blocked = match links.iter().zip(hits).find(|(_, hit)| !hit.is_empty()) {
            Some(first) => vec![first],
            // They are in the way of catching up with the remote, which every branch needs.
            None => links.iter().map(|link| (link, paths.to_vec())).collect(),
        };
        for (link, paths) in blocked {
            self.verdicts[link.index] = Some(self.explainer.in_the_way(&self.candidates[link.index], checkout, paths));
        }
        Ok(Round::Narrowed)
    }
}
