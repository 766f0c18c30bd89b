//! `pre-remove`, the recheck at the moment of removal, ports, and running inside git's hooks.

use super::*;
use crate::support::{GATE, Ran, is_alive};

fn with_pre_remove(line: &str) -> World {
    let world = with_merged();
    world.configure(&format!("[hooks]\npre-remove = '''{line}'''"));
    world
}

#[test]
fn pre_remove_runs_in_the_worktree_but_not_in_a_dry_run() {
    let world = with_pre_remove("echo $BOOP_NAME $(cat w.txt) $HTTP_PORT >>\"$TEST_ROOT/ran\"");
    let port = world.status("w")["ports"]["HTTP_PORT"].clone();
    world.boop("cleanup -n").ok();
    assert_goes_and_returns(&world, "cleanup", "ancestor");
    assert_eq!(world.read("../ran"), format!("w w {port}\n"));
}

#[test]
fn a_failing_pre_remove_keeps_the_worktree_unless_forced() {
    let world = with_pre_remove("exit 7");
    assert_has(reason(&world.boop("cleanup").json(), "kept", "w"), "exit code 7");
    assert_goes_and_returns(&world, "cleanup --force w", "ancestor");
}

#[test]
fn a_file_written_after_the_first_look_keeps_it() {
    let world = with_pre_remove("echo late >late");
    assert_has(reason(&world.boop("cleanup").json(), "kept", "w"), "untracked files: late");
    assert_eq!(world.read(".worktrees/w/late"), "late\n");
}

#[test]
fn a_lock_taken_after_the_first_look_keeps_it() {
    let world = with_pre_remove("git worktree lock .");
    assert_has(reason(&world.boop("cleanup").json(), "kept", "w"), "locked");
}

#[test]
fn a_branch_is_deleted_only_at_the_commit_that_was_judged() {
    let world = with_pre_remove("echo late >late && git add late && git commit -q --amend -m Late");
    assert_has(reason(&world.boop("cleanup").json(), "kept", "w"), "just moved");
    assert_eq!(world.sh_in("w", "git status --porcelain && git log -1 --format=%s"), "Late");
    assert!(trash(&world).is_empty());
    assert_eq!(world.sh("git for-each-ref refs/boop"), "");
}

#[test]
fn a_branch_that_was_checked_out_meanwhile_stays() {
    let world = with_pre_remove("git worktree add -q --force \"$TEST_ROOT/second\" w");
    let before = Snapshot::of(&world, "w");
    assert_has(reason(&world.boop("cleanup").json(), "kept", "w"), "just been checked out");
    before.assert_restored(&world, "w");
}

#[test]
fn ports_are_released_and_undo_never_shares_them() {
    let world = World::new();
    world.boop("worktree add w --offset 700").ok();
    world.boop("worktree add next --offset 700").exits(1);
    world.boop("worktree remove w").ok();
    world.boop("worktree add next --offset 700").ok();
    assert_has(world.boop("undo").ok().stderr, "has taken the ports of w");
    let restored = world.status("w");
    assert_ne!(restored["offset"], 700);
    assert_has(world.read(".worktrees/w/.env"), &format!("HTTP_PORT={}", restored["ports"]["HTTP_PORT"]));
}

#[test]
fn a_server_that_a_worker_left_is_ended() {
    let world = World::new();
    world.worked("w", "sleep 1000 >/dev/null 2>&1 &\necho $! >\"$TEST_ROOT/server\"\ntouch work");
    let server = world.await_line("../server");
    world.boop("land w --cleanup").ok();
    eventually("the server to end", || !is_alive(&server));
}

#[test]
fn quiet_cleanup_is_silent_and_uses_no_network() {
    let world = World::with_origin();
    world.write_program("../bin/git-remote-spy", "touch \"$TEST_ROOT/contacted\"; exit 1");
    world.sh("git remote set-url origin spy::nowhere");
    let said = |command| {
        let ran = world.boop(command).ok();
        ran.stdout + &ran.stderr
    };
    assert_eq!(said("cleanup -q"), "");
    add_merged(&world, "w");
    add_unmerged(&world, "open");
    assert_eq!(said("cleanup -q") + &said("cleanup -q --all-branches"), "");
    await_sweeper(&world);
    assert_eq!(trashed_names(&world), ["w"]);
    assert!(!world.exists("../contacted"));
    world.script("git fetch").run();
    assert!(world.exists("../contacted"));
}

#[test]
fn in_a_pre_push_hook_it_spares_the_worktree_that_pushes() {
    let world = World::with_origin();
    add_merged(&world, "w");
    add_merged(&world, "other");
    world.write_program(".git/hooks/pre-push", "exec git boop cleanup -q");
    let before = Snapshot::of(&world, "w");
    let pushed = world.script("git push -q origin w").at(".worktrees/w").ok();
    assert_eq!(pushed.stdout + &pushed.stderr, "");
    before.assert_restored(&world, "w");
    assert_eq!(world.branches(), ["main", "w"]);
    assert_eq!(world.rev("origin/w"), world.rev("w"));
    await_sweeper(&world);
    world.boop("undo").ok();
    assert_eq!(world.sh_in("other", "git status --porcelain && cat other.txt"), "other");
}

#[test]
fn a_slow_pre_remove_in_a_tree_that_is_being_recycled_holds_up_no_undo() {
    let world = with_merged();
    world.boop("cleanup").ok();
    world.configure(&format!("hooks.pre-remove = '''echo >$TEST_ROOT/removing\n{GATE}'''"));
    let warming = world.boop("worktree warm 1").start();
    world.await_line("../removing");
    world.boop("undo w").ok();
    world.open_gate();
    assert_eq!(Ran::of(warming).code, Some(0));
    assert_eq!(world.boop("status").json()["spares"], 1);
}
