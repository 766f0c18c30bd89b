//! Several commands in one queue.

use std::process::Child;

use super::{assert_settled, branch, branches_adding, numbered, outcomes};
use crate::support::{Ran, World, assert_has, eventually};

/// Its Nth run notes what it checks, and waits for the file `goN` unless `all` is there.
const CHECK: &str = r#"echo $(ls) >>"$TEST_ROOT/runs"; n=$(wc -l <"$TEST_ROOT/runs")
until [ -e "$TEST_ROOT/go$n" ] || [ -e "$TEST_ROOT/all" ]; do sleep 0.02; done; ! ls bad*"#;

fn world_with(branches: &str) -> World {
    let world = World::new();
    world.write("../check", CHECK);
    world.configure("land.verify = '. \"$TEST_ROOT/check\"'\nland.retries = 0");
    world.write("../runs", "");
    branches_adding(&world, branches);
    world
}

fn runs(world: &World) -> Vec<String> {
    world.read("../runs").lines().map(|files| files.replace("README ", "")).collect()
}

fn await_runs(world: &World, count: usize) {
    eventually("the check to run", || runs(world).len() >= count);
}

/// With no `git` in between, so that a signal reaches boop. `prefix` comes before it in the shell line.
fn start_with(world: &World, prefix: &str, name: &str, flags: &str) -> Child {
    world.script(&format!("{prefix} exec git-boop land {name} {flags} --json 2>../said-{name}")).start()
}

/// Starts a `land`, and returns once it has left its ticket.
fn queue_up(world: &World, prefix: &str, name: &str, flags: &str) -> Child {
    let child = start_with(world, prefix, name, flags);
    await_saying(world, name, "waiting for another");
    child
}

fn await_saying(world: &World, name: &str, words: &str) {
    let said = format!("../said-{name}");
    eventually(words, || world.exists(&said) && world.read(&said).contains(words));
}

/// The command that lands `first` has the turn, and its check waits for `go1`.
fn hold_queue(world: &World) -> Child {
    let first = start_with(world, "", "first", "");
    await_runs(world, 1);
    first
}

#[track_caller]
fn outcome_of(child: Child, code: i32) -> String {
    let ran = Ran::of(child);
    assert_eq!(ran.code, Some(code), "{ran:?}");
    outcomes(&ran.json()).join(" ")
}

#[test]
fn ten_commands_cost_two_runs_whichever_shell_they_come_from() {
    let names = numbered("b", 9);
    let world = world_with(&format!("first {}", names.join(" ")));
    let first = hold_queue(&world);
    let from_own_shell = |name: &String| queue_up(&world, &format!("export SHLVL={name} BOOP_NAME={name};"), name, "");
    let others: Vec<_> = names.iter().map(from_own_shell).collect();
    world.write("../all", "");
    assert!(others.into_iter().chain([first]).all(|land| outcome_of(land, 0) == "landed"));
    assert_eq!(runs(&world).len(), 2);
    assert_eq!(world.sh("find .git/boop/queue .git/boop/locks/*.ticket -type f 2>/dev/null || true"), "");
    assert_settled(&world);
}

#[test]
#[ignore = "slow: many commands"]
fn each_caller_gets_its_own_verdict_and_its_own_entry() {
    let world = world_with("first a bad");
    branch(&world, "clash", "echo other >first");
    let first = hold_queue(&world);
    let [a, bad, clash] = ["a", "bad", "clash"].map(|name| queue_up(&world, "", name, ""));
    world.write("../all", "");
    assert_eq!([outcome_of(first, 0), outcome_of(clash, 3)], ["landed", "conflict"]);
    let (a, bad) = (Ran::of(a).json(), Ran::of(bad).json());
    assert_eq!([outcomes(&a), outcomes(&bad)].concat(), ["landed", "verify-failed"]);
    assert_eq!((&bad["results"][0]["check"]["tail"], bad["undo"].is_null()), (&"bad".into(), true));
    world.boop("undo").arg(a["undo"].as_str().unwrap()).ok();
    assert_eq!(world.sh("ls"), "README\nfirst");
}

#[test]
#[ignore = "slow: many commands"]
fn other_options_or_another_environment_get_a_turn_of_their_own() {
    let world = world_with("first a b c");
    let first = hold_queue(&world);
    let others = [("export MODE=fast;", "a", ""), ("", "b", "--strategy squash"), ("", "c", "--retries 2")];
    let others = others.map(|(prefix, name, flags)| queue_up(&world, prefix, name, flags));
    world.write("../all", "");
    assert!(others.into_iter().chain([first]).all(|land| outcome_of(land, 0) == "landed"));
    assert_eq!(runs(&world).len(), 4);
}

#[test]
#[ignore = "slow: many commands"]
fn a_caller_that_dies_or_is_interrupted_during_the_check_withdraws_its_branch() {
    for signal in ["KILL", "INT"] {
        let world = world_with("first a b");
        let first = hold_queue(&world);
        let [a, b] = ["a", "b"].map(|name| queue_up(&world, "", name, ""));
        world.write("../go1", "");
        await_runs(&world, 2);
        world.sh(&format!("kill -{signal} {}", a.id()));
        assert_eq!(Ran::of(a).code, None);
        world.write("../all", "");
        assert_eq!([outcome_of(first, 0), outcome_of(b, 0)], ["landed"; 2]);
        assert_eq!(world.sh("ls"), "README\nb\nfirst");
        assert_eq!(runs(&world), ["first", "a b first", "b first"]);
    }
}

#[test]
fn when_the_server_dies_the_others_take_over_and_its_branch_stays_out() {
    let world = world_with("first a b");
    let first = hold_queue(&world);
    let others = ["a", "b"].map(|name| queue_up(&world, "", name, ""));
    world.sh(&format!("kill -KILL {}", first.id()));
    world.write("../all", "");
    assert_eq!(Ran::of(first).code, None);
    assert_eq!(others.map(|land| outcome_of(land, 0)), ["landed"; 2]);
    assert_eq!(world.sh("ls"), "README\na\nb");
    assert_settled(&world);
}

#[test]
fn a_landing_that_its_server_had_no_time_to_report_is_still_the_callers() {
    let world = world_with("bad a");
    let server = start_with(&world, "export BOOP_CRASH_AT=land-target-moved;", "bad", "");
    await_runs(&world, 1);
    // The same environment, but for a crash point that only a server reaches.
    let guest = queue_up(&world, "export BOOP_CRASH_AT=land-target-moved;", "a", "");
    world.write("../all", "");
    assert_eq!(Ran::of(server).code, None);
    assert_eq!(outcome_of(guest, 0), "landed");
    world.boop("undo").ok();
    assert_eq!(world.sh("ls"), "README");
}

#[test]
#[ignore = "slow: many commands"]
fn undo_does_not_go_back_to_a_commit_that_was_only_a_part_of_a_batch() {
    let world = world_with("first a b");
    let first = hold_queue(&world);
    let others = ["a", "b"].map(|name| queue_up(&world, "", name, ""));
    world.write("../all", "");
    assert!(others.into_iter().chain([first]).all(|land| outcome_of(land, 0) == "landed"));
    assert_has(world.boop("undo").fails(1, "git boop revert b").stderr, "never checked without it");
    world.boop("revert b").ok();
    assert_eq!(runs(&world).last().unwrap(), "a first");
}

#[test]
fn different_targets_do_not_wait_for_each_other() {
    let world = world_with("first a");
    world.sh("git branch release; touch ../go2");
    let first = hold_queue(&world);
    world.boop("land a --into release").ok();
    world.write("../go1", "");
    assert_eq!(outcome_of(first, 0), "landed");
}

#[test]
fn a_result_is_told_while_the_search_goes_on() {
    let world = world_with("a bad");
    world.sh("touch ../go1 ../go2");
    let land = world.script("exec git-boop land a bad --retries 1 2>../said-both").start();
    await_saying(&world, "both", "a: landed");
    assert!(world.exists("a"));
    world.write("../all", "");
    assert_eq!(Ran::of(land).code, Some(3));
}

#[test]
fn two_commands_that_commit_and_remove_the_same_work_both_succeed() {
    let world = World::new();
    world.boop("spawn --wait --agent shell w -m 'touch left'").ok();
    let lands = [(); 2].map(|()| world.boop("land --all --commit --verify true").start());
    assert_eq!(lands.map(|land| Ran::of(land).code), [Some(0); 2]);
    assert_eq!(world.sh("git log --format=%s -- left | wc -l"), "1");
}

#[test]
#[ignore = "slow: many commands"]
fn a_caller_whose_push_did_not_happen_is_told_so() {
    let world = world_with("bad first");
    world.sh(
        "git clone -q --bare . ../origin.git; git remote add -f origin ../origin.git; git boop land bad --no-verify",
    );
    let first = start_with(&world, "", "first", "--push");
    await_runs(&world, 1);
    let guest = queue_up(&world, "", "bad", "--push");
    world.write("../all", "");
    assert_eq!(outcome_of(first, 3), "refused");
    let ran = Ran::of(guest);
    assert_eq!(ran.code, Some(1));
    assert_has(ran.stdout, "were not pushed");
}

#[test]
fn a_branch_that_is_deleted_during_a_search_is_not_checked_again() {
    let world = world_with("p q bad");
    let land = start_with(&world, "", "p", "q bad");
    await_runs(&world, 1);
    world.sh("git branch -D q; touch ../all");
    assert_eq!(Ran::of(land).json()["results"][1]["code"], "branch-gone");
    assert!(world.exists("p") && !world.exists("q"));
}
