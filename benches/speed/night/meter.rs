//! The processor time and the memory that a night takes. It reads `/proc`, so it is for Linux.

use std::fs;
use std::time::{Duration, Instant};

use super::support::World;

/// Finding every process is slow enough to disturb the night.
const CENSUS_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Cost {
    /// Of every process, the stand-ins too.
    pub(super) seconds_of_all: f64,
    /// Of the `run` processes, without their children.
    pub(super) seconds_of_run: f64,
    pub(super) bytes_of_run: f64,
    /// Of all of boop's processes at one time, with the pages that they share counted once.
    pub(super) bytes_of_all: f64,
}

pub(super) struct Meter {
    cost: Cost,
    seconds_before: f64,
    /// The `run` that was last seen, and its processor time then.
    last_run: (u32, f64),
    last_census: Instant,
}

impl Meter {
    /// From now on, orphans become children of this process, so that their time counts once they are waited for.
    pub(super) fn start() -> Meter {
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(rustix::process::getpid())).unwrap();
        let seconds_before = seconds_of_children();
        Meter { cost: Cost::default(), seconds_before, last_run: (0, 0.0), last_census: Instant::now() }
    }

    pub(super) fn sample(&mut self, world: &World, run: u32) {
        let seconds = seconds(&run.to_string(), 13);
        self.cost.seconds_of_run += seconds - if self.last_run.0 == run { self.last_run.1 } else { 0.0 };
        self.last_run = (run, seconds);
        self.cost.bytes_of_run = self.cost.bytes_of_run.max(bytes(&format!("/proc/{run}/status"), "VmHWM:"));
        if self.last_census.elapsed() >= CENSUS_INTERVAL {
            let boops = world.processes().into_iter().filter(|process| process.name.starts_with("git-boop"));
            let sum = boops.map(|boop| bytes(&format!("/proc/{}/smaps_rollup", boop.pid.as_raw_pid()), "Pss:")).sum();
            (self.cost.bytes_of_all, self.last_census) = (self.cost.bytes_of_all.max(sum), Instant::now());
        }
    }

    pub(super) fn finish(self) -> Cost {
        Cost { seconds_of_all: seconds_of_children() - self.seconds_before, ..self.cost }
    }
}

fn seconds_of_children() -> f64 {
    seconds("self", 15)
}

/// The user's and the system's time, which follow so many fields of `stat`.
fn seconds(process: &str, skipped: usize) -> f64 {
    let figures = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    figures.split(' ').skip(skipped).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}

/// Zero for a process that has ended.
fn bytes(file: &str, key: &str) -> f64 {
    let text = fs::read_to_string(file).unwrap_or_default();
    let kib = text.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse::<f64>().ok());
    kib.unwrap_or(0.0) * 1024.0
}
