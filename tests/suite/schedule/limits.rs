//! What bounds a run.

use super::{METERED, states, task};
use crate::support::{Ran, World, assert_has};

#[test]
#[ignore = "slow: many commands"]
fn a_usage_limit_stops_new_starts_and_the_next_run_resumes() {
    let world = World::new();
    world.configure(METERED);
    world.task("a", "", "test -e half && exit; touch half; echo 'quota exceeded' >&2; exit 1");
    world.task("b", "", "touch b");
    world.task("c", "needs: a", "cp half c");
    let ran = world.run("--agent metered -j1 --json").fails(3, "a hit a usage limit");
    assert_eq!(states(&ran.json()), "a:limited b:pending c:pending");
    assert_eq!(states(&world.run("--agent metered").json()), "a:landed b:landed c:landed");
}

#[test]
#[ignore = "slow: many commands"]
fn max_and_max_cost_count_this_run_alone() {
    let world = World::new();
    world.configure(METERED);
    for id in ["a", "b", "c", "d", "e"] {
        world.task(id, "", &format!("touch {id}; echo '{{\"usd\": 1.5}}'"));
    }
    world.run("--agent metered --max 1").fails(3, "--max 1 was reached");
    assert_eq!(world.starts(), "a");
    let ran = world.run("--agent metered -j1 --max-cost 2").fails(3, "--max-cost $2.00 was reached");
    assert_eq!(world.starts(), "a b c");
    assert_has(ran.stdout, "3 of 5 landed, for $4.50");
    assert_eq!(task(&world.run("--agent metered --max 2").json(), "e")["cost"], 1.5);
}

#[test]
#[ignore = "slow: many commands"]
fn a_worker_that_never_ends_fails_at_the_timeout() {
    let world = World::new();
    world.configure("run.timeout = '1s'");
    world.task("a", "", crate::support::GATE);
    let answer = world.run("").json_exiting(3);
    assert_eq!(states(&answer), "a:failed");
    assert_has(&task(&answer, "a")["reason"], "1s");
}

#[test]
#[ignore = "slow: waits for a time limit"]
fn a_removal_that_is_held_up_does_not_hold_up_the_next_start() {
    let world = World::new();
    world.task("a", "", "touch a");
    world.task("b", "needs: a", "touch b");
    world.write(".git/boop/locks/right-of-way", "");
    let lock = std::fs::File::open(world.main.join(".git/boop/locks/right-of-way")).unwrap();
    lock.lock().unwrap();
    let run = world.run("--json").start();
    world.await_starts("a b");
    lock.unlock().unwrap();
    assert_eq!(states(&Ran::of(run).json()), "a:landed b:landed");
}
