//! Running boop, bringing each mishap about at its time, and starting boop again after each kill.

use std::fs::{self, File};
use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use rustix::process::{Pid, WaitOptions, WaitStatus};
use serde_json::Value;

use super::meter::{Cost, Meter};
use super::scenario::{IDLE, Mishap, Scenario};
use super::support::World;
use super::{PATIENCE, within};

const POLL: Duration = Duration::from_millis(50);

/// The commit adds one harmless file, so it counts as checked. boop may hold git's locks for a moment.
const USER_COMMITS: &str = r#"file=note-$$; echo note >$file; tries=0
until git add $file && git commit -qm Note $file; do [ $((tries += 1)) -lt 200 ]; sleep 0.05; done
git log -1 --format=%H -- $file >>../passed"#;

pub(super) struct Night {
    pub(super) time: Duration,
    pub(super) cost: Cost,
    /// The JSON of the last `run`.
    pub(super) report: Value,
}

pub(super) fn play(world: &World, scenario: &Scenario, deadline: Duration) -> Night {
    let (mut meter, began, began_on_clock) = (Meter::start(), Instant::now(), SystemTime::now());
    let (mut run, mut is_killed) = (start(world, scenario), false);
    let mut mishaps = scenario.mishaps.iter().peekable();
    loop {
        meter.sample(world, run.id());
        match reap(&run) {
            Some(_) if is_killed => (run, is_killed) = (start(world, scenario), false),
            Some(status) => {
                assert!(matches!(status.exit_status(), Some(0 | 3)), "{status:?}: {}", world.sh("tail ../log"));
                break;
            }
            None => assert!(began.elapsed() < deadline, "the night does not end: {}", world.sh("tail ../log")),
        }
        match mishaps.next_if(|(time, _)| !is_killed && scenario.time(*time) <= began.elapsed()).map(|next| next.1) {
            Some(Mishap::Kill(kill)) => {
                eprintln!("{:.0?}: {kill:?}", began.elapsed());
                kill.send(world, &run);
                is_killed = true;
            }
            Some(Mishap::UserCommits) => drop(world.sh(USER_COMMITS)),
            Some(Mishap::LimitBegins) => {
                let end = began_on_clock + scenario.time(scenario.limit.end);
                let second = end.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs() + 1;
                world.write("../limit", format!("{second}\n"));
            }
            Some(Mishap::LimitEnds) => fs::remove_file(world.root.join("limit")).unwrap(),
            None => thread::sleep(POLL),
        }
    }
    let time = began.elapsed();
    assert!(mishaps.next().is_none(), "the night ended before its last mishap: {}", world.sh("tail ../log"));
    // The sweeper's time counts too. The oracle objects to whatever stays.
    within(PATIENCE, || world.processes().is_empty());
    reap(&run);
    Night { time, cost: meter.finish(), report: serde_json::from_str(&world.read("../report")).unwrap() }
}

fn start(world: &World, scenario: &Scenario) -> Child {
    let (jobs, idle) = (scenario.jobs, scenario.time(IDLE).as_millis());
    // The variable would shorten the waits of a debug build.
    let script = format!(
        "unset BOOP_TEST_PATIENCE
        exec git-boop run ../tasks --agent stand-in --jobs {jobs} --fix --on-limit wait --idle {idle}ms --json"
    );
    let log = File::options().append(true).open(world.root.join("log")).unwrap();
    let report = File::create(world.root.join("report")).unwrap();
    world.script(&script).streams(Stdio::null(), report, log).in_own_group().start()
}

/// Collects every child that has ended. Gives the end of `run`, if that is among them.
fn reap(run: &Child) -> Option<WaitStatus> {
    let mut of_run = None;
    while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
        of_run = of_run.or((pid == Pid::from_child(run)).then_some(status));
    }
    of_run
}
