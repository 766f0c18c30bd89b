//! Which branches to check together next, so that few runs tell the good from the bad. Nothing here has an effect.
//!
//! Each run checks the first so many of the branches that are open, and a branch is blamed only when all before it
//! have passed and adding it fails. The odds choose the runs, and never a verdict.

mod odds;
pub(crate) mod suspects;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use odds::Odds;
use serde::{Deserialize, Serialize};

use crate::error::Result;

/// A run that is less likely than this to be needed is not worth starting ahead of time.
const LEAST_CHANCE: f64 = 0.05;
/// The chance that a failure holds when the check runs again.
const BLAME_HOLDS: f64 = 0.9;

/// What to do next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    /// Check the first so many together.
    Try(usize),
    /// The first should fail, on top of all that has landed. Only a run of exactly that commit proves it.
    Blame,
    Done,
}

/// What is known of a run that [`Search::look_ahead`] asks about.
pub(crate) enum Lookup {
    Passes,
    /// With the branches that its output points to.
    Fails(Vec<usize>),
    Unknown,
    /// No more runs can be started.
    Enough,
}

/// Whether a branch has to land in the order in which it came.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Order {
    #[default]
    AsGiven,
    /// As a suspect it goes to the end of its batch, so that one run can pass all the others.
    Any,
}

/// The search among some branches, each known by a number.
#[derive(Debug, Clone)]
pub(crate) struct Search {
    open: Vec<usize>,
    /// Those with [`Order::Any`].
    movable: BTreeSet<usize>,
    /// The first so many have failed together, though perhaps before the target moved.
    failing: Option<usize>,
    suspects: BTreeSet<usize>,
    /// Each starts a batch, as it came when those before it were being checked already.
    latecomers: BTreeSet<usize>,
    longest_batch: usize,
    odds: Odds,
}

impl Search {
    pub(crate) fn new(longest_batch: usize) -> Search {
        let (open, movable, suspects, latecomers, odds) = Default::default();
        Search { open, movable, failing: None, suspects, latecomers, longest_batch, odds }
    }

    pub(crate) fn open(&self) -> &[usize] {
        &self.open
    }

    /// Whether the next run is of a new batch, and not of a part of one that has failed.
    pub(crate) fn is_between_batches(&self) -> bool {
        self.failing.is_none()
    }

    /// Adds a branch at the end. `checking` is the last that a run under way has, which is not to start again.
    pub(crate) fn add(&mut self, branch: usize, order: Order, checking: Option<usize>) {
        if checking.is_some() && checking == self.open.last().copied() {
            self.latecomers.insert(branch);
        }
        self.movable.extend((order == Order::Any).then_some(branch));
        self.open.push(branch);
    }

    /// Takes a branch out for a reason other than the check.
    pub(crate) fn remove(&mut self, branch: usize) {
        let Some(position) = self.open.iter().position(|&open| open == branch) else { return };
        self.open.remove(position);
        if self.failing.is_some_and(|failing| position < failing) {
            self.forget_runs();
        }
    }

    /// No run so far proves anything then, but what has failed is still the best place to look.
    pub(crate) fn target_moved(&mut self) {
        self.latecomers.clear();
    }

    fn forget_runs(&mut self) {
        self.failing = None;
        self.latecomers.clear();
    }

    pub(crate) fn next(&self) -> Step {
        match self.failing {
            _ if self.open.is_empty() => Step::Done,
            Some(1) => Step::Blame,
            Some(failing) => Step::Try(self.even_split(failing)),
            None => Step::Try(self.batch_size()),
        }
    }

    /// The first `count` have passed, and leave the search.
    pub(crate) fn passed(&mut self, count: usize) {
        for branch in self.open.drain(..count) {
            self.odds.count(self.suspects.remove(&branch), false);
        }
        self.failing = self.failing.map(|failing| failing.saturating_sub(count)).filter(|&failing| failing > 0);
    }

    /// The first `count` fail together, with output that points to the branches `named`.
    pub(crate) fn failed(&mut self, count: usize, named: Vec<usize>) {
        self.failing = Some(count);
        // Output that names most of a batch, as a list of all tests does, tells nothing.
        if named.len() <= count.div_ceil(3) {
            self.suspects.extend(named);
            self.open[..count].sort_by_key(|branch| self.suspects.contains(branch) && self.movable.contains(branch));
        }
    }

    /// The first is guilty, and leaves the search.
    pub(crate) fn blamed(&mut self) {
        let branch = self.open.remove(0);
        self.odds.count(self.suspects.remove(&branch), true);
        self.forget_runs();
    }

    /// For 1, 2 and so on up to `most`, the chance that one of the first so many fails.
    fn chances(&self, most: usize) -> impl Iterator<Item = f64> {
        let expects_failures = self.failing.is_some() || self.odds.has_rate();
        self.open.iter().take(most).scan(1.0, move |all_pass, branch| {
            let is_suspect = self.suspects.contains(branch);
            if is_suspect || expects_failures {
                *all_pass *= 1.0 - self.odds.of(is_suspect);
            }
            Some(1.0 - *all_pass)
        })
    }

    /// A run tells the most when it is as likely to fail as to pass.
    fn nearest_to_half(chances: impl Iterator<Item = f64>) -> usize {
        let distances = (1..).zip(chances.map(|chance| (chance - 0.5).abs()));
        distances.reduce(|best, next| if next.1 <= best.1 { next } else { best }).map_or(1, |(count, _)| count)
    }

    fn batch_size(&self) -> usize {
        let on_time = 1 + self.open[1..].iter().take_while(|branch| !self.latecomers.contains(branch)).count();
        Search::nearest_to_half(self.chances(on_time.min(self.longest_batch).min(self.odds.longest_batch())))
    }

    fn even_split(&self, failing: usize) -> usize {
        let whole = self.chances(failing).last().unwrap_or(1.0);
        Search::nearest_to_half(self.chances(failing - 1).map(|chance| chance / whole))
    }

    fn chance_of_failure(&self, count: usize) -> f64 {
        let of_first = |count| self.chances(count).last().unwrap_or(0.0);
        match self.failing {
            Some(failing) => of_first(count) / of_first(failing),
            None if self.odds.has_failures() && !self.odds.has_rate() => of_first(count).max(0.5),
            None => of_first(count),
        }
    }

    /// Goes through the runs that may come next, the likeliest first. Whichever of them are made ahead of time, the
    /// search takes the same steps.
    ///
    /// `look_up` gets the branches that would have landed by then, and those to be checked on top of them.
    pub(crate) fn look_ahead(&self, mut look_up: impl FnMut(&[usize], &[usize]) -> Result<Lookup>) -> Result<()> {
        let mut futures = vec![(1.0, self.clone(), Vec::new())];
        while let Some(likeliest) =
            (0..futures.len()).max_by(|&one, &other| f64::total_cmp(&futures[one].0, &futures[other].0))
        {
            let (chance, mut search, landed) = futures.swap_remove(likeliest);
            let count = match search.next() {
                _ if chance < LEAST_CHANCE => break,
                Step::Done => continue,
                Step::Blame => {
                    search.blamed();
                    futures.push((chance * BLAME_HOLDS, search, landed));
                    continue;
                }
                Step::Try(count) => count,
            };
            let (fails, named) = match look_up(&landed, &search.open[..count])? {
                Lookup::Enough => break,
                Lookup::Passes => (0.0, Vec::new()),
                Lookup::Fails(named) => (1.0, named),
                Lookup::Unknown => (search.chance_of_failure(count), Vec::new()),
            };
            let (mut passing, with_batch) = (search.clone(), [&landed, &search.open[..count]].concat());
            passing.passed(count);
            search.failed(count, named);
            futures.extend([(chance * fails, search, landed), (chance * (1.0 - fails), passing, with_batch)]);
        }
        Ok(())
    }
}
