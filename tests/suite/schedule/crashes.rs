//! `run` killed between any two of its durable steps.

use super::states;
use crate::support::World;

#[test]
#[ignore = "slow: every crash point"]
fn a_killed_run_is_continued_and_no_agent_runs_twice() {
    for point in [
        "run-claimed",
        "run-recorded",
        "make-recorded",
        "make-branch-created",
        "make-registered",
        "make-checked-out",
        "run-made",
        "run-launched",
        "land-merged",
        "run-landed",
        "run-unreported",
        "run-settled",
    ] {
        let world = World::new();
        world.task("a", "", "echo a >>lines");
        world.task("b", "needs: a", "echo b >>lines");
        world.run("").crashes_at(point);
        assert_eq!(states(&world.run("").json()), "a:landed b:landed", "{point}");
        assert_eq!((world.starts().as_str(), world.read("lines").as_str()), ("a b", "a\nb\n"), "{point}");
        assert_eq!(world.branches(), ["main"], "{point}");
        world.assert_nothing_made();
    }
}

#[test]
#[ignore = "slow: many commands"]
fn a_killed_retry_is_still_a_retry() {
    for point in ["run-claimed", "run-recorded", "run-made"] {
        let world = World::new();
        world.task("a", "", "echo again >>lines");
        world.run("").ok();
        world.boop("task retry a").ok();
        world.run("").crashes_at(point);
        world.run("").ok();
        assert_eq!(world.read("lines"), "again\nagain\n", "{point}");
    }
}
