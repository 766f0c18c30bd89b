//! `hooks.notify`.

use super::{spawn, world};
use crate::support::{GATE, World, assert_has, eventually};

fn notifying(more: &str) -> World {
    let world = world();
    world.write("../told", "");
    world.configure(&format!(
        "hooks.notify = 'echo \"$BOOP_EVENT $BOOP_NAME: $BOOP_MESSAGE\" >>$TEST_ROOT/told'\n{more}"
    ));
    world
}

/// `EVENT NAME` of each call, sorted. A supervisor may still be at it when its worker has ended.
fn told(world: &World, count: usize) -> Vec<String> {
    eventually("the hook", || world.read("../told").lines().count() >= count);
    let mut events: Vec<_> = world.read("../told").lines().map(|line| line.split(':').next().unwrap().into()).collect();
    events.sort();
    events
}

#[test]
fn it_runs_for_a_worker_that_needs_a_person_and_for_no_other() {
    let world = notifying("");
    spawn(&world, "fine --wait", "true");
    spawn(&world, "halted", GATE);
    world.boop("stop halted").ok();
    spawn(&world, "asks", "echo 'Is $(touch pwned) safe?' >$BOOP_BLOCKED_FILE");
    spawn(&world, "crashes", "exit 1");
    assert_eq!(told(&world, 2), ["blocked asks", "failed crashes"]);
    assert_has(world.read("../told"), "asks is blocked: Is $(touch pwned) safe?");
}

#[test]
fn it_runs_once_for_each_rejection() {
    let world = notifying("land.verify = 'sh check.sh'\nland.guard = ['check.sh']");
    world.commit("check.sh", "test ! -e bad -a ! -e worse");
    for (name, work) in
        [("bad", "touch bad"), ("guarded", "touch worse; echo 'test ! -e bad' >check.sh"), ("good", "touch good")]
    {
        world.worked(name, work);
    }
    world.boop("land --all -n").run();
    assert_eq!(world.read("../told"), "");
    for _ in 0..2 {
        world.boop("land --all").exits(3);
    }
    assert_eq!(told(&world, 2), ["needs-approval guarded", "rejected bad"]);
}

#[test]
fn a_run_tells_of_what_it_cannot_settle_itself_and_of_its_end() {
    let world = notifying("land.verify = 'test ! -e bad'");
    world.write("../tasks/fixed.md", "touch fixed bad; [ $BOOP_PHASE = work ] || rm bad");
    world.write("../tasks/crashes.md", "exit 1");
    world.boop("run ../tasks --fix").exits(3);
    assert_eq!(told(&world, 2), ["failed crashes", "run-ended "]);
    assert_has(world.read("../told"), "1 of 2 landed");
}

#[test]
#[ignore = "slow: waits for a silence"]
fn it_runs_for_a_long_silence() {
    let world = notifying("");
    spawn(&world, "quiet", GATE);
    assert_eq!(told(&world, 1), ["silent quiet"]);
    assert_eq!(world.status("quiet")["state"], "running");
}

#[test]
fn it_needs_trust_and_its_failure_is_only_a_warning() {
    let world = World::new();
    world.worked("w", "touch bad");
    world.write(".boop.toml", "hooks.notify = 'echo No network; false'");
    world.boop("land w").fails(1, "hooks.notify");
    world.boop("trust").ok();
    world.boop("land w --verify 'test ! -e bad'").fails(3, "the notify hook failed: No network");
}
