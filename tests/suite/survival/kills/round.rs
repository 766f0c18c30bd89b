//! Trials of each scenario in turn, on all cores, until there have been enough kills.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use super::plan::Scenario;
use super::tally::{Row, Tally};
use super::trial::Trial;

/// One trial in so many is left alone, since the runs that end before their kill are only the quick ones.
const TIMED_EVERY: usize = 12;
/// Far more trials than it takes for a signal to reach a command that runs at all.
const TRIALS_FOR_A_KILL: usize = 30;

pub(super) struct Round {
    pub(super) scenarios: Vec<&'static Scenario>,
    pub(super) kills: usize,
    pub(super) only_trial: Option<usize>,
    pub(super) keeps_failures: bool,
}

/// How long each scenario's command takes when it is left alone.
type Spans = HashMap<&'static str, Duration>;

impl Round {
    pub(super) fn play(&self) -> Tally {
        let (turns, spans, tally) = (AtomicUsize::new(0), Mutex::default(), Mutex::new(Tally::new(&self.scenarios)));
        thread::scope(|scope| {
            for _ in 0..thread::available_parallelism().unwrap().get() {
                scope.spawn(|| {
                    while let Some(turn) = self.next_turn(&turns, &tally) {
                        let trial = self.take_turn(turn, &spans);
                        if !trial.violations.is_empty() {
                            println!("{trial}");
                        }
                        tally.lock().unwrap().add(&trial);
                    }
                });
            }
        });
        let tally = tally.into_inner().unwrap();
        assert!(tally.rows.iter().all(|row| !row.kills.is_empty()), "a scenario was never killed\n{tally}");
        tally
    }

    /// Once there are enough kills, only the scenarios that have had none go on.
    fn next_turn(&self, turns: &AtomicUsize, tally: &Mutex<Tally>) -> Option<usize> {
        let tally = tally.lock().unwrap();
        let is_wanted =
            |row: &Row| if row.kills.is_empty() { row.trials < TRIALS_FOR_A_KILL } else { tally.kills() < self.kills };
        let mut coming = std::iter::repeat_with(|| turns.fetch_add(1, Ordering::Relaxed)).take(tally.rows.len());
        coming.find(|turn| is_wanted(&tally.rows[turn % tally.rows.len()]))
    }

    fn take_turn(&self, turn: usize, spans: &Mutex<Spans>) -> Trial {
        let (scenario, pass) = (self.scenarios[turn % self.scenarios.len()], turn / self.scenarios.len());
        let known = spans.lock().unwrap().get(scenario.name).copied();
        // Some runs are slower than the timed one, and their last steps must be hit too.
        let span = known.filter(|_| !pass.is_multiple_of(TIMED_EVERY)).map(|span| span.mul_f64(1.1));
        let trial = Trial::play(scenario, self.only_trial.unwrap_or(pass), span, self.keeps_failures);
        if let Some(attempt) = trial.attempts.first().filter(|attempt| attempt.killed_by().is_none()) {
            spans.lock().unwrap().insert(scenario.name, (known.unwrap_or(attempt.took) + attempt.took) / 2);
        }
        trial
    }
}
