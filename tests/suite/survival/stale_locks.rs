//! Git's lock files: boop clears those that it or its workers left, and no others.

use super::git_locks;
use crate::support::{GATE, Ran, World, assert_has};

/// Has the next ref transaction wait with its locks held, and tell its git's pid.
fn hold_next_transaction(world: &World) {
    let hook = format!("[ $1 = prepared ] && rm \"$0\" || exit 0\necho $PPID >$TEST_ROOT/holder\n{GATE}");
    world.write_program(".git/hooks/reference-transaction", &hook);
}

fn locks_of_a_killed_commit_go(world: &World) {
    world.boop("spawn --wait --agent shell w -m 'echo work >file'").ok();
    hold_next_transaction(world);
    let land = world.boop("land w --commit").start();
    world.await_line("../holder");
    world.kill_everything();
    Ran::of(land);
    assert_ne!(git_locks(world), "");
    world.boop("land w --commit").ok();
    assert_eq!((world.read("file"), git_locks(world)), ("work\n".to_owned(), String::new()));
}

#[test]
fn the_locks_of_boops_own_git_are_cleared() {
    locks_of_a_killed_commit_go(&World::new());
}

#[test]
#[ignore = "needs git 2.45, for reftable"]
fn a_reftables_lock_is_cleared_too() {
    locks_of_a_killed_commit_go(&World::initialised_with("--ref-format=reftable"));
}

#[test]
fn the_locks_of_a_workers_git_are_cleared_whether_or_not_its_supervisor_lives() {
    for kills_everything in [false, true] {
        let world = World::new();
        world.boop("worktree add w").ok();
        hold_next_transaction(&world);
        world.spawn("w", "set -e; echo work >README; git commit -qam Work");
        let git = world.await_line("../holder");
        if kills_everything {
            world.kill_everything()
        } else {
            drop(world.sh(&format!("kill -9 {git}")))
        }
        world.boop("wait w").exits(3);
        assert_eq!(git_locks(&world), "");
        world.boop("resume w").ok();
        world.boop("wait w").ok();
    }
}

#[test]
#[ignore = "slow: waits for a time limit"]
fn a_lock_that_a_live_git_holds_stays() {
    let world = World::new();
    world.boop("worktree add w").ok();
    hold_next_transaction(&world);
    let supervisor = world.spawn("w", "set -e; echo work >README; git commit -qam Work; echo >$TEST_ROOT/committed");
    world.await_line("../holder");
    world.sh(&format!("kill -9 $(cat {}/.harness.pid)", supervisor["path"].as_str().unwrap()));
    world.boop("wait w").exits(3);
    let held = git_locks(&world);
    assert!(!world.boop("doctor").ok().stdout.contains(".lock"));
    assert!(held.contains("index.lock") && git_locks(&world) == held);
    world.open_gate();
    world.await_line("../committed");
}

#[test]
fn a_lock_of_anyone_elses_is_named_by_doctor_and_stays() {
    let world = World::new();
    world.worked("w", "touch file");
    world.sh("touch .git/index.lock .git/refs/heads/other.lock .git/worktrees/w/index.lock");
    let before = git_locks(&world);
    let said = world.boop("doctor --fix").exits(1).stdout;
    for lock in before.lines() {
        assert_has(&said, &format!("rm {}", world.main.join(lock).display()));
    }
    assert_eq!(git_locks(&world), before);
}

#[test]
#[cfg(target_os = "linux")]
fn a_lock_of_a_git_by_another_name_or_of_another_program_stays() {
    let by_link = "ln -s $(command -v git) $TEST_ROOT/g; echo edit >README; GIT_EDITOR=hold $TEST_ROOT/g commit -qa";
    for holder in [by_link, "exec 3>$(git rev-parse --git-path index.lock); $TEST_ROOT/bin/hold"] {
        let world = World::new();
        world.write_program("../bin/hold", &format!("echo >$TEST_ROOT/holding; {GATE}"));
        world.spawn("w", "until [ -e $TEST_ROOT/holding ]; do sleep 0.02; done");
        let holder = world.script(holder).at(world.worktree("w")).start();
        world.boop("wait w").ok();
        assert_eq!(git_locks(&world), ".git/worktrees/w/index.lock");
        world.open_gate();
        Ran::of(holder);
    }
}

#[test]
fn a_command_in_a_copy_of_the_repository_leaves_the_originals_git_alone() {
    let world = World::new();
    world.boop("spawn --wait --agent shell w -m 'echo work >file'").ok();
    hold_next_transaction(&world);
    let land = world.boop("land w --commit").start();
    world.await_line("../holder");
    world.sh("cp -R . ../copy; git -C ../copy boop status");
    world.open_gate();
    assert_eq!(Ran::of(land).code, Some(0));
}
