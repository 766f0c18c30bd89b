//! `spawn --count`, `compare`, and what the other verbs make of rivals.

use serde_json::json;

use super::{outcomes, spawn, world};
use crate::support::{GATE, Ran, World, assert_has, column};

/// All three change the same line. The second leaves that uncommitted, and the third fails the check.
fn with_rivals() -> World {
    let world = world();
    world.configure("land.verify = '! grep try-3 README'");
    let task = "echo $BOOP_NAME >README; say Mine 0.${BOOP_NAME#try-}; [ $BOOP_NAME = try-2 ] || git commit -qam Try";
    spawn(&world, "try --count 3 --wait", task);
    world
}

#[test]
fn compare_checks_each_as_it_would_land() {
    let world = with_rivals();
    let before = world.sh("git for-each-ref refs/heads; git -C .worktrees/try-2 status --short");
    let rivals = world.boop("compare try").json()["rivals"].take();
    assert_eq!(column(&rivals, "name"), ["try-1", "try-2", "try-3"]);
    assert_eq!(column(&rivals, "passed"), ["true", "true", "false"]);
    assert_eq!(column(&rivals, "cost"), ["0.1", "0.2", "0.3"]);
    assert_eq!(rivals[1]["lines"], json!({"added": 1, "removed": 1}));
    assert_eq!(world.sh("git for-each-ref refs/heads; git -C .worktrees/try-2 status --short"), before);
    world.boop("compare try-2 --verify 'grep hello README'").exits(3);
    world.boop("compare other").fails(1, "no rivals called other");
}

#[test]
fn a_person_chooses_and_the_others_go_to_the_trash() {
    let world = with_rivals();
    assert_eq!(column(&world.boop("status").json()["worktrees"], "conflicts"), ["[]"; 3]);
    let start = world.rev("main");
    assert_has(world.boop("land --all").run().stderr, "git boop compare try");
    world.boop("cleanup").ok();
    assert_eq!((world.rev("main"), world.branches().len()), (start, 4));

    assert_eq!(outcomes(&world, "land try-1", 0), ["try-1 landed"]);
    assert_eq!(outcomes(&world, "land --all", 0), ["try-1 up-to-date"]);
    world.boop("cleanup").ok();
    assert_eq!(world.branches(), ["main"]);
    world.boop("undo try-2").ok();
    assert_eq!(world.read(".worktrees/try-2/README"), "try-2\n");
    world.boop("cleanup").ok();
    assert!(world.exists(".worktrees/try-2"), "one that was brought back is wanted");
}

#[test]
#[ignore = "slow: many commands"]
fn a_landing_that_was_undone_or_that_of_earlier_namesakes_throws_nothing_away() {
    let world = with_rivals();
    world.sh("git boop land try-1; git boop undo; git boop cleanup");
    assert_eq!(world.branches().len(), 4);
    world.boop("land try-1 --cleanup").ok();
    assert_eq!(world.branches(), ["main"]);
    spawn(&world, "try --count 2 --wait", "touch new");
    world.boop("cleanup").ok();
    assert_eq!(world.branches().len(), 3);
}

#[test]
fn each_agent_in_a_list_is_a_rival() {
    let world = world();
    world.boop("spawn w --agent mine,nobody -m true").fails(1, "nobody");
    world.boop("spawn w --count 100000 -m true").exits(1);
    world.assert_nothing_made();
    let made = world.boop("spawn w --agent mine,shell --wait -m true").json()["worktrees"].take();
    assert_eq!([column(&made, "name"), column(&made, "agent")], [["w-1", "w-2"], ["mine", "shell"]]);
}

#[test]
#[ignore = "slow: many commands"]
fn a_loser_that_is_in_use_stays_and_a_namesake_is_no_rival() {
    let world = with_rivals();
    world
        .boop("spawn try --count 4 -m")
        .arg(world.read(".worktrees/try-1/ORCHESTRATOR_TASK.md"))
        .fails(1, "so many rivals");
    world.boop("worktree remove --force try-1").ok();
    spawn(&world, "try-1 --wait", "touch unrelated");
    world.sh("git boop land try-1 --commit --cleanup; git boop cleanup");
    assert_eq!(world.branches().len(), 3);

    let world = with_rivals();
    world.sh_in("try-3", "git merge -q \"$(git -C ../try-1 rev-parse HEAD)\" || true");
    let visitor = world.boop("worktree exec try-2 -- sh -c").arg(format!("echo >$TEST_ROOT/in; {GATE}")).start();
    world.await_line("../in");
    assert_eq!(column(&world.boop("land try-1 --cleanup").json()["kept"], "name"), ["try-2", "try-3"]);
    world.open_gate();
    Ran::of(visitor);
}

#[test]
#[ignore = "slow: many commands"]
fn the_last_one_left_lands_only_if_the_others_were_thrown_away() {
    for (then, lands) in [("git merge -q $BRANCH; git boop cleanup", false), ("git boop cleanup --force try-1", true)] {
        let world = world();
        spawn(&world, "try --count 2 --wait", "touch $BOOP_NAME; git add .; git commit -qm Try; say Done");
        world.script(then).env("BRANCH", world.branch_of("try-1")).ok();
        world.boop("land --all").run();
        assert_eq!(world.exists("try-2"), lands, "{then}");
    }
}

#[test]
fn a_namesake_that_has_landed_elsewhere_does_not_hold_the_last_one_back() {
    let (world, task) = (world(), "touch $BOOP_NAME; git add .; git commit -qm Try; say Done");
    world.sh("git branch dev");
    spawn(&world, "try --count 2 --base dev --wait", task);
    world.sh("git boop land try-1; git boop cleanup");
    spawn(&world, "try --count 2 --wait", task);
    world.sh("git boop cleanup --force try-1; git boop land --all");
    assert!(world.exists("try-2"));
}
