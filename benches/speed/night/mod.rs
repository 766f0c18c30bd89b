//! One `run` of many dependent tasks through a night of mishaps, judged by the oracle of the kill tests.
//!
//! | Variable | Effect |
//! |---|---|
//! | `BOOP_BENCH_TASKS`, `BOOP_BENCH_JOBS` | In place of 1,000 and 100 |
//! | `BOOP_BENCH_SCALE` | Multiplies every length of time |
//! | `BOOP_TEST_SEED` | Another night |
//! | `BOOP_TEST_KEEP=1` | Keep the folder. Its file `log` has what `run` said |
//! | `BOOP_BIN` | The folder of the binaries |

mod ideal;
mod meter;
mod play;
mod scenario;
mod stand_ins;

#[allow(dead_code, reason = "the suite uses the rest")]
#[path = "../../../tests/suite/survival/kills/agents.rs"]
mod agents;
#[path = "../../../tests/suite/survival/kills/dice.rs"]
mod dice;
#[path = "../../../tests/suite/survival/kills/kill.rs"]
mod kill;
#[allow(dead_code, unused_imports, reason = "the suite uses the rest")]
#[path = "../../../tests/suite/survival/kills/oracle/mod.rs"]
mod oracle;
#[path = "../../../tests/suite/survival/kills/patience.rs"]
mod patience;
#[allow(dead_code, reason = "the suite uses the rest")]
#[path = "../../../tests/suite/survival/kills/remote.rs"]
mod remote;
#[allow(dead_code, reason = "the suite uses the rest")]
#[path = "../../../tests/suite/survival/kills/stage.rs"]
mod stage;

use std::collections::HashSet;
use std::str::FromStr;

use patience::{PATIENCE, within};
use scenario::Scenario;
use serde_json::Value;
use stage::{Stage, Variant};

use crate::support::{self, World};

fn setting<T: FromStr>(name: &str, default: T) -> T {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

pub(crate) fn report() {
    let (tasks, jobs) = (setting("BOOP_BENCH_TASKS", 1000), setting("BOOP_BENCH_JOBS", 100));
    let mut scenario = Scenario::roll(tasks, jobs, setting("BOOP_BENCH_SCALE", 1.0));
    scenario.spread_mishaps_over(ideal::simulate(&scenario).length);
    let ideal = ideal::simulate(&scenario);
    let ideal_time = scenario.time(ideal.length).as_secs_f64();
    let mut stage = Stage::new(Variant { strategy: "merge", is_reftable: false, has_hook: false });
    if setting("BOOP_TEST_KEEP", 0) != 0 {
        stage.world.keep();
    }
    let world = &stage.world;
    stand_ins::install(world, &scenario);
    eprintln!("the night is in {}, and would ideally take {ideal_time:.0} s", world.root.display());

    let night = play::play(world, &scenario, scenario.time(ideal.length) * 5 + PATIENCE);
    let (time, cost, fixes) = (night.time.as_secs_f64(), &night.cost, world.read("../fixes"));
    let needy: HashSet<_> = fixes.lines().filter_map(|line| line.strip_suffix(" repaired")).collect();
    let (fixes, least_fixes) = (fixes.lines().count(), needy.len());
    let landing = scenario.fates().iter().filter(|fate| **fate == "landed").count();
    println!("{tasks} tasks at {jobs} jobs, of which {landing} can land.\n");
    println!("| Measured | Result | Ideal | Ratio | Target |\n|---|---|---|---|---|");
    println!("| Wall time | {time:.0} s | {ideal_time:.0} s | {:.2} | 1.2 |", time / ideal_time);
    println!("| Runs of a fixer | {fixes} | {least_fixes} | {:.2} | 1.2 |", fixes as f64 / least_fixes as f64);
    println!("| Runs of the check | {} | {} | | |", world.read("../checks").lines().count(), ideal.checks);
    let seconds = cost.seconds_of_all - stand_ins::processor_seconds(world);
    println!("| Processor time of boop and its gits | {seconds:.0} s | | | |");
    println!("| The same, of `run` alone | {:.0} s | | | |", cost.seconds_of_run);
    println!("| Peak memory of `run` | {:.0} MB | | | |", cost.bytes_of_run / 1e6);
    println!("| The same, with all supervisors | {:.0} MB | | | |", cost.bytes_of_all / 1e6);

    let violations = oracle::judge(&stage, PATIENCE);
    let mut faults = Vec::from_iter(violations.iter().map(|found| format!("{:?}: {}", found.rule, found.detail)));
    faults.extend(wrong_endings(world, &scenario, &night.report));
    faults.extend(world.read("../too-early").lines().map(|name| format!("{name} started without what it needs")));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    println!("\nEvery task that can land did, nothing was lost, and the target was never red.");
}

/// Holds both the target's files and the report of `run` to what the scenario allows.
fn wrong_endings(world: &World, scenario: &Scenario, report: &Value) -> Vec<String> {
    let finished = world.sh("git grep -l '^finished$' main | cut -d: -f2");
    let finished: HashSet<_> = finished.lines().collect();
    let reported = report["tasks"].as_array().unwrap_or_else(|| panic!("`run` reported {report}"));
    let mut wrong = Vec::new();
    for (task, fate) in scenario.tasks.iter().zip(scenario.fates()) {
        let said = reported.iter().find(|said| said["id"] == task.name).unwrap_or(&Value::Null);
        let is_on_target = finished.contains(task.name.as_str());
        if said["state"] != fate || is_on_target != (fate == "landed") {
            let (name, state, reason) = (&task.name, &said["state"], &said["reason"]);
            wrong.push(format!("{name} should be {fate}, and is {state} ({reason}); on the target: {is_on_target}"));
        }
    }
    wrong
}
