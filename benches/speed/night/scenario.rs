//! What happens in a night, all of it decided by the seed.

use std::ops::Range;
use std::time::Duration;

use super::dice::Dice;
use super::kill::Kill;

/// Tenths of a second, before the scale is applied.
pub(super) type Ticks = usize;

/// An agent works in steps. It prints a line after each, meets a usage limit only between two, and is resumed from
/// the last that it finished.
pub(super) const WORK_STEPS: usize = 5;
pub(super) const FIX_STEPS: usize = 2;
const SHORTEST_STEP: Ticks = 20;
const LONGEST_STEP: Ticks = 120;
pub(super) const CHECK: Ticks = 10;
pub(super) const IDLE: Ticks = 200;
const LIMIT: Ticks = 200;
const COMMITS_BY_USER: usize = 10;
const FLAKY_SHARE: f64 = 0.05;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Commits,
    LeavesUncommitted,
    Fails,
    Blocks,
    /// In its first run only.
    GoesSilent,
    BreaksCheck,
    /// Writes to the same line as the others of this group.
    Conflicts(usize),
    /// Passes the check alone, and fails it together with the other of this group.
    BreaksInPair(usize),
}

pub(super) struct Task {
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) step: Ticks,
    pub(super) needs: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Mishap {
    Kill(Kill),
    UserCommits,
    LimitBegins,
    LimitEnds,
}

pub(super) struct Scenario {
    pub(super) tasks: Vec<Task>,
    pub(super) jobs: usize,
    /// The numbers of the check's runs that fail for no reason.
    pub(super) flaky_runs: Vec<usize>,
    /// Earliest first.
    pub(super) mishaps: Vec<(Ticks, Mishap)>,
    pub(super) limit: Range<Ticks>,
    scale: f64,
}

impl Scenario {
    pub(super) fn roll(count: usize, jobs: usize, scale: f64) -> Scenario {
        let (mut dice, mut tasks) = (Dice::new("night", 0), Vec::new());
        while tasks.len() < count {
            let first = tasks.len();
            let (kind, size) = match (dice.fraction() * 200.0) as usize {
                0..2 => (Kind::Fails, 1),
                2..4 => (Kind::Blocks, 1),
                4..8 => (Kind::GoesSilent, 1),
                8..12 => (Kind::BreaksCheck, 1),
                12..15 => (Kind::Conflicts(first), 3),
                15..17 => (Kind::BreaksInPair(first), 2),
                _ => (dice.pick(&[Kind::Commits, Kind::LeavesUncommitted]), 1),
            };
            // A group has the same needs, so that its tasks run at the same time.
            let needs = roll_needs(&mut dice, first, count);
            for number in (first..count).take(size) {
                let step = SHORTEST_STEP as f64 * (LONGEST_STEP as f64 / SHORTEST_STEP as f64).powf(dice.fraction());
                tasks.push(Task { name: format!("t{number:04}"), kind, step: step as Ticks, needs: needs.clone() });
            }
        }
        let flaky_runs = (1..count * 5).filter(|_| dice.fraction() < FLAKY_SHARE).collect();
        Scenario { tasks, jobs, flaky_runs, mishaps: Vec::new(), limit: 0..0, scale }
    }

    /// `length` is that of a night with no mishap. Each way of killing is used once.
    pub(super) fn spread_mishaps_over(&mut self, length: Ticks) {
        let mut dice = Dice::new("mishaps", 0);
        let mut in_part = |part: usize, parts: usize| {
            ((part as f64 + dice.fraction()) * length as f64 / parts as f64) as Ticks + CHECK
        };
        let kills = Kill::ALL.into_iter().enumerate();
        self.mishaps.extend(kills.map(|(part, kill)| (in_part(part, Kill::ALL.len()), Mishap::Kill(kill))));
        self.mishaps.extend((0..COMMITS_BY_USER).map(|part| (in_part(part, COMMITS_BY_USER), Mishap::UserCommits)));
        let limit = in_part(1, 4);
        self.limit = limit..limit + LIMIT;
        self.mishaps.extend([(self.limit.start, Mishap::LimitBegins), (self.limit.end, Mishap::LimitEnds)]);
        self.mishaps.sort_by_key(|(time, _)| *time);
    }

    pub(super) fn time(&self, ticks: Ticks) -> Duration {
        Duration::from_millis((ticks as f64 * 100.0 * self.scale).round() as u64)
    }

    /// The state in which each task has to end.
    pub(super) fn fates(&self) -> Vec<&'static str> {
        let mut fates = Vec::new();
        for task in &self.tasks {
            fates.push(match task.kind {
                _ if task.needs.iter().any(|&needed| fates[needed] != "landed") => "skipped",
                Kind::Fails => "failed",
                Kind::Blocks => "blocked",
                _ => "landed",
            });
        }
        fates
    }
}

/// Up to two, each at most three tenths of the list before the task.
fn roll_needs(dice: &mut Dice, task: usize, count: usize) -> Vec<usize> {
    let wanted = dice.pick(&[0, 1, 1, 2]);
    let mut earlier = |_| task.checked_sub(1 + (dice.fraction() * 0.3 * count as f64) as usize);
    let mut needs = Vec::from_iter((0..wanted).filter_map(&mut earlier));
    needs.dedup();
    needs
}
