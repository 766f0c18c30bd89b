//! The same night, tick by tick, under a scheduler that takes no time and a queue that never has to search.

use super::kill::Kill;
use super::scenario::{CHECK, FIX_STEPS, IDLE, Kind, Mishap, Scenario, Ticks, WORK_STEPS};

pub(super) struct Ideal {
    pub(super) length: Ticks,
    pub(super) checks: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Pending,
    Silent { left: Ticks },
    Working { left: Ticks },
    AwaitingQueue,
    InQueue { passes: bool },
    AwaitingFix,
    Landed,
    GivenUp,
}

#[derive(Clone)]
struct Progress {
    state: State,
    is_fixed: bool,
    /// How many of its group had landed when its agent last started.
    seen: usize,
}

struct Simulation<'a> {
    scenario: &'a Scenario,
    tasks: Vec<Progress>,
    /// Until the batch in the queue has its verdicts.
    batch_left: Ticks,
    checks: usize,
}

pub(super) fn simulate(scenario: &Scenario) -> Ideal {
    let tasks = vec![Progress { state: State::Pending, is_fixed: false, seen: 0 }; scenario.tasks.len()];
    let mut night = Simulation { scenario, tasks, batch_left: 0, checks: 0 };
    let mut now = 0;
    loop {
        scenario.mishaps.iter().filter(|(time, _)| *time == now).for_each(|&(_, mishap)| night.suffer(mishap));
        if night.batch_left == 0 {
            night.end_batch();
            night.begin_batch();
        }
        night.fill_slots();
        if night.tasks.iter().all(|task| matches!(task.state, State::Pending | State::Landed | State::GivenUp)) {
            return Ideal { length: now, checks: night.checks };
        }
        night.advance(scenario.limit.contains(&now));
        now += 1;
    }
}

impl Simulation<'_> {
    fn in_state(&self, state: State) -> Vec<usize> {
        (0..self.tasks.len()).filter(|&index| self.tasks[index].state == state).collect()
    }

    /// How many tasks of the same group `holds` for.
    fn in_group(&self, index: usize, holds: impl Fn(&Progress) -> bool) -> usize {
        let kind = self.scenario.tasks[index].kind;
        let (Kind::Conflicts(first) | Kind::BreaksInPair(first)) = kind else { return 0 };
        let group = (first..self.tasks.len()).take_while(|&other| self.scenario.tasks[other].kind == kind);
        group.filter(|&other| holds(&self.tasks[other])).count()
    }

    /// A kill or a commit voids the check under way, and killing the agents costs each its current step.
    fn suffer(&mut self, mishap: Mishap) {
        if matches!(mishap, Mishap::Kill(_) | Mishap::UserCommits) && !self.batch_left.is_multiple_of(CHECK) {
            self.batch_left = self.batch_left.next_multiple_of(CHECK);
            self.checks += 1;
        }
        for (task, progress) in self.scenario.tasks.iter().zip(&mut self.tasks) {
            match (mishap, &mut progress.state) {
                (Mishap::Kill(Kill::Everything), State::Working { left }) => *left = left.next_multiple_of(task.step),
                (Mishap::Kill(Kill::Everything), State::Silent { left }) => *left = 1,
                _ => {}
            }
        }
    }

    fn end_batch(&mut self) {
        for task in &mut self.tasks {
            if let State::InQueue { passes } = task.state {
                task.state = if passes { State::Landed } else { State::AwaitingFix };
            }
        }
    }

    /// Takes all that wait. A conflict costs no run of the check.
    fn begin_batch(&mut self) {
        let (mut good, mut bad) = (0, 0);
        for index in self.in_state(State::AwaitingQueue) {
            let Progress { is_fixed, seen, .. } = self.tasks[index];
            let landed = self.in_group(index, |other| other.state == State::Landed);
            let ahead = self.in_group(index, |other| other.state == State::InQueue { passes: true });
            let state = match self.scenario.tasks[index].kind {
                Kind::Conflicts(_) if landed > seen => State::AwaitingFix,
                Kind::Conflicts(_) if ahead > 0 => State::AwaitingQueue,
                Kind::BreaksCheck => State::InQueue { passes: is_fixed },
                Kind::BreaksInPair(_) => State::InQueue { passes: is_fixed || landed + ahead == 0 },
                _ => State::InQueue { passes: true },
            };
            good += usize::from(state == State::InQueue { passes: true });
            bad += usize::from(state == State::InQueue { passes: false });
            self.tasks[index].state = state;
        }
        // Each bad branch fails once and is retried once. Among others, the batch fails first and the rest pass last.
        let mut runs = usize::from(bad > 0 && good + bad > 1) + 2 * bad + usize::from(good > 0);
        while runs > 0 {
            self.checks += 1;
            self.batch_left += CHECK;
            runs -= usize::from(!self.scenario.flaky_runs.contains(&self.checks));
        }
    }

    /// Fixes go first, one of a group at a time, and then the ready tasks in the order of their names.
    fn fill_slots(&mut self) {
        let has_slot = |task: &&Progress| matches!(task.state, State::Silent { .. } | State::Working { .. });
        let mut free = self.scenario.jobs - self.tasks.iter().filter(has_slot).count();
        for index in [self.in_state(State::AwaitingFix), self.in_state(State::Pending)].concat() {
            let (task, is_fix) = (&self.scenario.tasks[index], self.tasks[index].state == State::AwaitingFix);
            let is_being_fixed = |it: &Progress| it.is_fixed && !matches!(it.state, State::Landed | State::AwaitingFix);
            let is_ready = task.needs.iter().all(|&needed| self.tasks[needed].state == State::Landed);
            if free == 0 || !is_ready || (is_fix && self.in_group(index, is_being_fixed) > 0) {
                continue;
            }
            let state = match task.kind {
                _ if is_fix => State::Working { left: FIX_STEPS * task.step },
                Kind::GoesSilent => State::Silent { left: IDLE },
                _ => State::Working { left: WORK_STEPS * task.step },
            };
            let seen = self.in_group(index, |other| other.state == State::Landed);
            self.tasks[index] = Progress { state, is_fixed: is_fix, seen };
            free -= 1;
        }
    }

    fn advance(&mut self, is_limited: bool) {
        self.batch_left = self.batch_left.saturating_sub(1);
        for (task, progress) in self.scenario.tasks.iter().zip(&mut self.tasks) {
            progress.state = match progress.state {
                State::Silent { left: 1 } => State::Working { left: WORK_STEPS * task.step },
                State::Silent { left } => State::Silent { left: left - 1 },
                State::Working { left } if is_limited && left.is_multiple_of(task.step) => continue,
                State::Working { left: 1 } if matches!(task.kind, Kind::Fails | Kind::Blocks) => State::GivenUp,
                State::Working { left: 1 } => State::AwaitingQueue,
                State::Working { left } => State::Working { left: left - 1 },
                _ => continue,
            };
        }
    }
}
