//! Landing many branches on one target: merge a batch, check it once, bisect if it fails, advance.

use std::collections::HashMap;
use std::path::PathBuf;

use super::advance::{self, Advanced, Journal};
use super::candidate::Candidate;
use super::check::{Checker, FailedCheck};
use super::combine::{Combined, Combiner};
use super::explain::Explainer;
use super::publish::Publisher;
use super::{Depth, Outcome, Request, Verdict};
use crate::error::{Context, Error, Kind, Result, bail};
use crate::git::{Branch, Checkout, Oid, RefEdit};
use crate::project::Project;
use crate::store::Lock;
use crate::store::ledger::{Landing, Move};
use crate::{notice, text};

/// How often in a row the target may move under the queue before it gives up.
const MAX_RETRIES: usize = 100;

/// Where a round starts.
struct Base {
    local: Option<Oid>,
    /// With `--push`, the remote's branch.
    remote: Option<Oid>,
    commit: Oid,
}

/// One batch, merged in order.
#[derive(Default)]
struct Chain {
    links: Vec<(usize, Landing)>,
    /// Each holds only if that many links before it really land.
    set_aside: Vec<(usize, usize, SetAside)>,
}

enum SetAside {
    UpToDate(Oid),
    Conflict(Oid, Vec<PathBuf>),
    Error(Error),
}

enum Moved {
    Yes,
    /// The round counts for nothing, and the next one looks afresh.
    No,
}

pub(super) struct Queue<'a, 'c> {
    project: &'a Project,
    request: &'a Request,
    turn: Option<&'a Lock>,
    checker: &'a mut Checker<'c>,
    target: &'a Branch,
    candidates: &'a [Candidate],
    combiner: Combiner<'a>,
    explainer: Explainer<'a>,
    verdicts: Vec<Option<Verdict>>,
    /// While the target fails the check by itself: its commit, how it fails, and who was tried as a mend.
    broken: Option<(Oid, FailedCheck, Vec<usize>)>,
    /// Where the target would be by now, when it is not really moved.
    pretended: Option<Oid>,
}

impl<'a, 'c> Queue<'a, 'c> {
    pub(super) fn new(
        project: &'a Project,
        request: &'a Request,
        turn: Option<&'a Lock>,
        checker: &'a mut Checker<'c>,
        target: &'a Branch,
        candidates: &'a [Candidate],
    ) -> Self {
        let (combiner, explainer) = (Combiner::new(project, turn.is_none()), Explainer::new(project, request));
        let verdicts = vec![None; candidates.len()];
        Queue {
            project,
            request,
            turn,
            checker,
            target,
            candidates,
            combiner,
            explainer,
            verdicts,
            broken: None,
            pretended: None,
        }
    }

    /// A verdict for each candidate, and the error that stopped the queue, if one did.
    pub(super) fn run(mut self) -> (Vec<Verdict>, Option<Error>) {
        let stopped = self.drain().err();
        if self.turn.is_some() {
            notice::warn_on_error(advance::drop_temporary_ref(self.project));
        }
        let is_explained = self.verdicts.iter().any(Option::is_none)
            && stopped.as_ref().is_some_and(|error| Kind::of(error) == Kind::Refused);
        let undecided = |candidate: &Candidate| match (&stopped, &self.broken) {
            (None, Some((_, check, _))) => self.explainer.broken_target(candidate, check),
            _ => stopped.iter().fold(candidate.subject.verdict(Outcome::Refused), Verdict::due_to),
        };
        let verdicts = self
            .verdicts
            .iter()
            .zip(self.candidates)
            .map(|(verdict, candidate)| verdict.clone().unwrap_or_else(|| undecided(candidate)));
        (verdicts.collect(), stopped.filter(|_| !is_explained))
    }

    fn drain(&mut self) -> Result<()> {
        let publisher = self.request.push.then(|| Publisher::new(self.project, self.target)).transpose()?;
        let mut retries = 0;
        let mut is_published = publisher.is_none() || self.turn.is_none();
        while !self.open().is_empty() || !is_published {
            let base = self.base(publisher.as_ref())?;
            if self.broken.as_ref().is_some_and(|(commit, ..)| *commit != base.commit) {
                self.broken = None;
            }
            let open = self.open();
            let (moved, landed) = if open.is_empty() {
                (self.catch_up(&base, publisher.as_ref())?, true)
            } else {
                self.round(&base, &open, publisher.as_ref())?
            };
            match moved {
                Moved::Yes => (retries, is_published) = (0, is_published || landed),
                Moved::No if retries == MAX_RETRIES => bail!(
                    Kind::Refused.because(format!("{} keeps moving", self.target)).hint("try again when it is quieter")
                ),
                Moved::No => retries += 1,
            }
        }
        Ok(())
    }

    fn open(&self) -> Vec<usize> {
        let was_tried = |index: &usize| self.broken.as_ref().is_some_and(|(.., tried)| tried.contains(index));
        (0..self.candidates.len()).filter(|index| self.verdicts[*index].is_none() && !was_tried(index)).collect()
    }

    fn base(&mut self, publisher: Option<&Publisher>) -> Result<Base> {
        let repo = &self.project.repo;
        let local = repo.tip(self.target)?;
        if let Some(commit) = self.pretended {
            return Ok(Base { local, remote: None, commit });
        }
        let remote = publisher.map(Publisher::look).transpose()?.flatten();
        let commit = match publisher {
            Some(publisher) => publisher.join(local, remote, &mut self.combiner)?,
            None => crate::worktree::base::target_tip(self.project, self.target)?,
        };
        let mut commit = commit.with_context(|| format!("there is no branch {}", self.target))?;
        // What a worktree started from on the remote is not its work, so the target catches up with that first.
        for start in self
            .candidates
            .iter()
            .filter_map(|candidate| candidate.subject.record.as_ref())
            .map(|record| record.start)
            .collect::<indexmap::IndexSet<_>>()
        {
            if start != commit && repo.has_commit(start) && repo.contains(start, commit)? && self.is_on_remote(start)? {
                commit = start;
            }
        }
        Ok(Base { local, remote, commit })
    }

    fn is_on_remote(&self, commit: Oid) -> Result<bool> {
        let (repo, suffix) = (&self.project.repo, format!("/{}", self.target));
        let mut tips = repo.refs_under("refs/remotes/")?.into_iter().filter(|(name, _)| name.ends_with(&suffix));
        tips.try_fold(false, |found, (_, tip)| Ok(found || repo.contains(tip, commit)?))
    }

    /// Also says whether anything landed.
    fn round(&mut self, base: &Base, open: &[usize], publisher: Option<&Publisher>) -> Result<(Moved, bool)> {
        let mut chain = self.merge(base.commit, open)?;
        if let Some((_, last)) = chain.links.last() {
            // Found now, an obstacle costs no run of the check and reaches no remote.
            let is_worth_a_look = self.checker.is_active() || publisher.is_some() || self.turn.is_none();
            if let Some((checkout, local)) = is_worth_a_look
                .then(|| advance::checkout_of(self.project, self.target))
                .transpose()?
                .flatten()
                .zip(base.local)
            {
                let paths = self.project.repo.in_the_way(&checkout, local, last.commit)?;
                if !paths.is_empty() {
                    return Ok((self.refuse_blocked(&chain.links, &checkout, &paths)?, false));
                }
            }
            if self.turn.is_some() {
                self.project
                    .repo
                    .edit_refs(&[RefEdit::Set(advance::TEMPORARY_REF.to_owned(), last.commit)], "boop: land")?;
                crate::crash::point("land-merged");
            }
        }
        let failing = self.first_failing(&chain.links)?;
        let rest = chain.links.split_off(failing.as_ref().map_or(chain.links.len(), |(position, _)| *position));
        let accepted = chain.links.len();
        if let Moved::No = self.accept(base, &chain.links, publisher)? {
            return Ok((Moved::No, false));
        }
        for (_, index, set_aside) in chain.set_aside.into_iter().filter(|(after, ..)| *after <= accepted) {
            let candidate = &self.candidates[index];
            self.verdicts[index] = Some(match set_aside {
                SetAside::UpToDate(onto) => {
                    Verdict { commit: self.turn.map(|_| onto), ..candidate.subject.verdict(Outcome::UpToDate) }
                }
                SetAside::Conflict(onto, files) => self.explainer.conflict(candidate, onto, files)?,
                SetAside::Error(error) => candidate.subject.verdict(Outcome::Refused).due_to(&error),
            });
        }
        if let Some(((index, landing), (_, check))) = rest.first().zip(failing) {
            let alone = if accepted == 0 {
                self.checker.failure(base.commit, self.target, &format!("{} by itself", self.target))?
            } else {
                None
            };
            match alone {
                Some(alone) => self.broken.get_or_insert((base.commit, alone, Vec::new())).2.push(*index),
                None => {
                    self.verdicts[*index] =
                        Some(self.explainer.failed_check(&self.candidates[*index], landing.onto, check)?)
                }
            }
        }
        Ok((Moved::Yes, accepted > 0))
    }

    fn merge(&mut self, base: Oid, open: &[usize]) -> Result<Chain> {
        let repo = &self.project.repo;
        let configured =
            self.project.config.land.batch.filter(|_| self.checker.is_active()).map_or(usize::MAX, usize::from);
        // Only a branch that passes alone is known to mend a broken target.
        let size = if self.broken.is_some() { 1 } else { configured };
        let (mut chain, mut head) = (Chain::default(), base);
        for &index in open {
            if chain.links.len() == size {
                break;
            }
            let candidate = &self.candidates[index];
            let start =
                candidate.subject.record.as_ref().filter(|record| record.owns_branch).map(|record| record.start);
            let mut onto = head;
            if let Some(start) = start.filter(|&start| start != base && repo.has_commit(start))
                && repo.contains(start, head)?
                && repo.contains(candidate.tip, start)?
            {
                onto = start;
            }
            let set_aside = match self.combiner.combine(onto, candidate) {
                Ok(Combined::Commit(commit)) => {
                    let subject = &candidate.subject;
                    chain.links.push((
                        index,
                        Landing {
                            name: subject.name.clone(),
                            branch: subject.branch.clone(),
                            tip: candidate.tip,
                            onto: head,
                            commit,
                        },
                    ));
                    head = commit;
                    continue;
                }
                Ok(Combined::UpToDate) => SetAside::UpToDate(head),
                Ok(Combined::Conflict(files)) => SetAside::Conflict(head, files),
                Err(error) => SetAside::Error(error),
            };
            chain.set_aside.push((chain.links.len(), index, set_aside));
        }
        Ok(chain)
    }

    /// The position of a link that fails the check while the one before it passes.
    fn first_failing(&mut self, links: &[(usize, Landing)]) -> Result<Option<(usize, FailedCheck)>> {
        bisect(links.len(), |position| {
            let names = text::list(links[..=position].iter().map(|(_, landing)| &landing.name));
            self.checker.failure(links[position].1.commit, self.target, &format!("{} with {names}", self.target))
        })
    }

    fn accept(&mut self, base: &Base, links: &[(usize, Landing)], publisher: Option<&Publisher>) -> Result<Moved> {
        let Some((_, last)) = links.last() else { return Ok(Moved::Yes) };
        if self.turn.is_none() {
            self.pretended = Some(last.commit);
        } else if let Moved::No = self.move_target(base, last.commit, links, publisher)? {
            return Ok(Moved::No);
        }
        self.broken = None;
        for (index, landing) in links {
            let outcome = if self.request.depth == Depth::Land { Outcome::Landed } else { Outcome::WouldLand };
            self.verdicts[*index] = Some(Verdict {
                commit: self.turn.map(|_| landing.commit),
                ..self.candidates[*index].subject.verdict(outcome)
            });
            self.explainer.note(landing);
        }
        Ok(Moved::Yes)
    }

    /// With `--push` and nothing new: sends earlier landings, and follows the remote.
    fn catch_up(&mut self, base: &Base, publisher: Option<&Publisher>) -> Result<Moved> {
        let is_unpushed = base.remote != Some(base.commit);
        if is_unpushed
            && let Some(check) =
                self.checker.failure(base.commit, self.target, &format!("the earlier landings on {}", self.target))?
        {
            bail!(
                Kind::Failed
                    .because(format!("the earlier landings were not pushed: the check {}", check.how))
                    .hint(format!("its output is in {}", check.log.display()))
            );
        }
        if is_unpushed || base.local != Some(base.commit) {
            self.move_target(base, base.commit, &[], publisher)
        } else {
            Ok(Moved::Yes)
        }
    }

    fn move_target(
        &mut self,
        base: &Base,
        after: Oid,
        links: &[(usize, Landing)],
        publisher: Option<&Publisher>,
    ) -> Result<Moved> {
        let (project, target) = (self.project, self.target);
        let turn = self.turn.context("the queue is not locked")?;
        if let Some(publisher) = publisher.filter(|_| base.remote != Some(after)) {
            if !publisher.push(after, base.remote)? {
                notice::progress(format!("another machine moved {target} first; merging again"));
                return Ok(Moved::No);
            }
            crate::crash::point("land-pushed");
        }
        let landings = links.iter().map(|(_, landing)| landing.clone()).collect();
        let step = Move { target: target.clone(), before: base.local, after, pushed: publisher.is_some(), landings };
        let journal = Journal { entry: self.request.entry.clone(), step, is_undo: false };
        match advance::advance(project, turn, &journal) {
            Ok(Advanced::Done) => Ok(Moved::Yes),
            // The remote has it, so it has landed, whatever keeps the local branch behind.
            _ if publisher.is_some() => {
                notice::warn(format!(
                    "the remote's {target} is at {}, but the local one could not follow; `git pull` there will say why",
                    after.short()
                ));
                (!links.is_empty())
                    .then(|| project.store.record_move(&journal.entry, &journal.step))
                    .transpose()
                    .map(|_| Moved::Yes)
            }
            Ok(Advanced::InTheWay(checkout, paths)) => self.refuse_blocked(links, &checkout, &paths),
            Ok(Advanced::Moved) => {
                notice::progress(format!("{target} moved meanwhile; merging again"));
                Ok(Moved::No)
            }
            Err(error) => Err(error),
        }
    }

    /// Refuses the branches that would overwrite the user's files, so that the others can go on.
    fn refuse_blocked(&mut self, links: &[(usize, Landing)], checkout: &Checkout, paths: &[PathBuf]) -> Result<Moved> {
        let pairs: Vec<_> = links.iter().map(|(_, landing)| (landing.onto, landing.commit)).collect();
        let mut blocked = HashMap::new();
        for ((index, _), changed) in links.iter().zip(self.project.repo.changed_paths(&pairs)?) {
            let hit: Vec<_> = paths
                .iter()
                .filter(|path| changed.iter().any(|changed| path.starts_with(changed) || changed.starts_with(path)))
                .cloned()
                .collect();
            blocked.extend((!hit.is_empty()).then_some((*index, hit)));
        }
        if blocked.is_empty() {
            // They are in the way of catching up with the remote, which every branch needs.
            blocked.extend(links.iter().map(|(index, _)| (*index, paths.to_vec())));
        }
        for (index, paths) in blocked {
            self.verdicts[index] = Some(self.explainer.in_the_way(&self.candidates[index], checkout, paths));
        }
        Ok(Moved::Yes)
    }
}

/// Tries the last of `length` positions, and if that fails halves its way to one whose predecessor passed.
fn bisect<F>(length: usize, mut failure_at: impl FnMut(usize) -> Result<Option<F>>) -> Result<Option<(usize, F)>> {
    let Some(mut high) = length.checked_sub(1) else { return Ok(None) };
    let Some(mut failure) = failure_at(high)? else { return Ok(None) };
    let mut low = 0;
    while low < high {
        let middle = (low + high) / 2;
        match failure_at(middle)? {
            Some(earlier) => (high, failure) = (middle, earlier),
            None => low = middle + 1,
        }
    }
    Ok(Some((high, failure)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn only_a_prefix_that_was_seen_to_pass_is_accepted(passes in prop::collection::vec(any::<bool>(), 1..=16)) {
            let mut tried = Vec::new();
            let found = super::bisect(passes.len(), |position| {
                tried.push(position);
                Ok((!passes[position]).then_some(position))
            });
            let found = found.unwrap();
            let accepted = found.map_or(passes.len(), |(position, _)| position);
            prop_assert!(found.is_none_or(|(position, failure)| position == failure && !passes[position]));
            prop_assert!(accepted == 0 || (tried.contains(&(accepted - 1)) && passes[accepted - 1]));
            prop_assert!(tried.len() <= 5);
        }
    }
}
