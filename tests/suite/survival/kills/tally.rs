//! The count of a round's kills, by scenario and kind.

use std::fmt;
use std::time::Instant;

use super::kill::Kill;
use super::plan::Scenario;
use super::trial::Trial;

pub(super) struct Tally {
    pub(super) rows: Vec<Row>,
    began: Instant,
}

#[derive(Default)]
pub(super) struct Row {
    name: &'static str,
    pub(super) kills: Vec<Kill>,
    pub(super) trials: usize,
    failed: usize,
}

impl Tally {
    pub(super) fn new(scenarios: &[&Scenario]) -> Tally {
        let rows = scenarios.iter().map(|scenario| Row { name: scenario.name, ..Row::default() }).collect();
        Tally { rows, began: Instant::now() }
    }

    pub(super) fn add(&mut self, trial: &Trial) {
        let row = self.rows.iter_mut().find(|row| row.name == trial.scenario.name).unwrap();
        row.kills.extend(trial.kills());
        row.trials += 1;
        row.failed += usize::from(!trial.violations.is_empty());
    }

    pub(super) fn kills(&self) -> usize {
        self.rows.iter().map(|row| row.kills.len()).sum()
    }

    pub(super) fn failed_trials(&self) -> usize {
        self.rows.iter().map(|row| row.failed).sum()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let total = Row {
            name: "all",
            kills: self.rows.iter().flat_map(|row| row.kills.clone()).collect(),
            trials: self.rows.iter().map(|row| row.trials).sum(),
            failed: self.failed_trials(),
        };
        write!(out, "{:18}", "Scenario")?;
        Kill::ALL.iter().try_for_each(|kind| write!(out, "{:>11}", format!("{kind:?}")))?;
        writeln!(out, "{:>8}{:>8}{:>8}", "Kills", "Trials", "Failed")?;
        for row in self.rows.iter().chain([&total]) {
            write!(out, "{:18}", row.name)?;
            for kind in Kill::ALL {
                write!(out, "{:11}", row.kills.iter().filter(|&&kill| kill == kind).count())?;
            }
            writeln!(out, "{:8}{:8}{:8}", row.kills.len(), row.trials, row.failed)?;
        }
        let seconds = self.began.elapsed().as_secs_f64();
        write!(out, "{seconds:.0} s, {:.1} kills a second", self.kills() as f64 / seconds)
    }
}
