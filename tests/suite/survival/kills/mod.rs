//! Commands are killed at seeded moments and repeated, and an oracle that does not ask boop judges what is left.
//!
//! | Variable | Effect |
//! |---|---|
//! | `BOOP_TEST_KILLS` | Go on until so many kills |
//! | `BOOP_TEST_SEED` | Other trials |
//! | `BOOP_TEST_SCENARIO` | Only these scenarios, with commas between them |
//! | `BOOP_TEST_TRIAL` | This trial again and again, as the same moment does not always hit the same step |
//! | `BOOP_TEST_KEEP=1` | Keep the folder of a trial that fails. Its file `trace` has every git command and kill |
//! | `BOOP_BIN` | The folder of the binaries |
//!
//! A new verb needs only an entry in [`scenarios::ALL`].

mod agents;
mod attempt;
mod companion;
mod dice;
mod kill;
mod oracle;
mod patience;
mod plan;
mod remote;
mod round;
mod scenarios;
mod stage;
mod tally;
mod trial;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::setting;
use patience::{PATIENCE, within};
use plan::Scenario;
use round::Round;

#[test]
#[ignore = "slow: many kills at seeded moments"]
fn nothing_is_lost_and_repeating_finishes_whenever_a_command_is_killed() {
    // A background job ignores SIGINT, and so would its children. A handler is not inherited.
    signal_hook::flag::register_conditional_default(signal_hook::consts::SIGINT, Arc::new(AtomicBool::new(true)))
        .unwrap();
    let round = Round {
        scenarios: chosen_scenarios(),
        kills: setting("BOOP_TEST_KILLS", 60),
        only_trial: std::env::var("BOOP_TEST_TRIAL").ok().map(|number| number.parse().unwrap()),
        keeps_failures: setting("BOOP_TEST_KEEP", 0) != 0,
    };
    let tally = round.play();
    println!("{tally}");
    assert_eq!(tally.failed_trials(), 0, "trials had violations");
}

fn chosen_scenarios() -> Vec<&'static Scenario> {
    let Ok(names) = std::env::var("BOOP_TEST_SCENARIO") else { return scenarios::ALL.iter().collect() };
    let known = Vec::from_iter(scenarios::ALL.iter().map(|scenario| scenario.name));
    let find = |name| scenarios::ALL.iter().find(|scenario| scenario.name == name);
    names.split(',').map(|name| find(name).unwrap_or_else(|| panic!("{name} is none of {known:?}"))).collect()
}
