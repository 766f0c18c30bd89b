//! Trials of each scenario in turn, on all cores, until there have been enough kills.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use super::plan::Scenario;
use super::tally::Tally;
use super::trial::Trial;

/// One trial in so many is not killed but timed, since the machine's load changes.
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
                    while !self.is_over(&tally.lock().unwrap()) {
                        let trial = self.take_turn(turns.fetch_add(1, Ordering::Relaxed), &spans);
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

    fn is_over(&self, tally: &Tally) -> bool {
        let mut unkilled = tally.rows.iter().filter(|row| row.kills.is_empty()).peekable();
        match unkilled.peek() {
            None => tally.kills() >= self.kills,
            Some(_) => unkilled.any(|row| row.trials >= TRIALS_FOR_A_KILL),
        }
    }

    fn take_turn(&self, turn: usize, spans: &Mutex<Spans>) -> Trial {
        let (scenario, pass) = (self.scenarios[turn % self.scenarios.len()], turn / self.scenarios.len());
        let known = spans.lock().unwrap().get(scenario.name).copied();
        // Some runs are slower than the timed one, and their last steps must be hit too.
        let span = known.filter(|_| !pass.is_multiple_of(TIMED_EVERY)).map(|span| span.mul_f64(1.1));
        let trial = Trial::play(scenario, self.only_trial.unwrap_or(pass), span, self.keeps_failures);
        if let (None, [attempt]) = (span, trial.attempts.as_slice()) {
            spans.lock().unwrap().insert(scenario.name, (known.unwrap_or(attempt.took) + attempt.took) / 2);
        }
        trial
    }
}
