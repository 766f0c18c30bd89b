//! What a run does in one process that separate commands would each do in their own.

use super::{states, until};
use crate::support::{Ran, World, assert_has};

/// Fails while the file `bad` is there, and counts its runs.
const CHECK: &str = "--verify 'echo >>$TEST_ROOT/checks; ! test -e bad'";
const BAD_UNTIL_FIXED: &str = "if [ $BOOP_PHASE = fix ]; then rm bad; else touch bad good; fi";

#[test]
fn max_does_not_keep_a_started_task_from_its_fix() {
    let world = World::new();
    world.task("a", "", BAD_UNTIL_FIXED);
    world.task("b", "", "touch b");
    assert_eq!(states(&world.run(&format!("--max 1 --fix {CHECK}")).json_exiting(3)), "a:landed b:pending");
}

#[test]
fn a_fix_costs_as_few_checks_as_under_land() {
    let world = World::new();
    world.task("a", "", BAD_UNTIL_FIXED);
    assert_eq!(states(&world.run(&format!("--fix --retries 0 {CHECK}")).json()), "a:landed");
    // With the task, the target by itself, and with the fixed task.
    assert_eq!(world.read("../checks").lines().count(), 3);
}

#[test]
fn each_failing_hook_gives_a_warning_with_its_name_in_the_json_too() {
    let world = World::new();
    world.configure("[hooks]\npost-land = 'exit 7'\n");
    for id in ["a", "b", "c"] {
        world.task(id, "", &format!("touch {id}"));
    }
    let ran = world.run("--json").ok();
    let mut warnings: Vec<String> = serde_json::from_value(ran.json()["warnings"].take()).unwrap();
    warnings.sort();
    assert_eq!(warnings, ["a", "b", "c"].map(|id| format!("{id}: the post-land hook failed with exit code 7")));
    warnings.iter().for_each(|warning| assert_has(&ran.stderr, warning));
}

#[test]
#[ignore = "slow: many commands"]
fn a_hook_may_land_while_another_thread_has_the_queue() {
    let world = World::new();
    world.worked("extra", "touch extra");
    let hook = "[ $BOOP_NAME = a ] || exit 0; touch $TEST_ROOT/removing\n".to_owned()
        + &until("checking")
        + "git -C $BOOP_MAIN boop land extra 2>$TEST_ROOT/said";
    world.configure(&format!("[hooks]\npre-remove = '''{hook}'''\n"));
    world.task("a", "", "touch a");
    world.task("b", "", &(until("removing") + "touch b"));
    let check = format!("[ -e b ] || exit 0; touch $TEST_ROOT/checking\n{}", until("gate"));
    let run = world.run("--verify").arg(check).start();
    assert_has(world.await_line("../said"), "waiting for another command");
    world.open_gate();
    assert_eq!(Ran::of(run).code, Some(0));
    assert!(world.exists("extra"));
}

#[test]
fn a_hook_is_refused_the_lock_of_the_run_that_waits_for_it() {
    let world = World::new();
    world.configure("[hooks]\npost-land = 'git boop run tasks --agent shell'\n");
    world.task("a", "", "touch a");
    assert_has(world.run("").ok().stderr, "waiting would never end");
}

#[test]
fn settings_that_a_branch_gets_during_the_run_go_with_it() {
    let world = World::new();
    world.task("a", "", "git config \"branch.$BOOP_BRANCH.description\" notes; touch a");
    world.run("").ok();
    assert_eq!(world.sh("git config --local --get-regexp '^branch' || true"), "");
    world.boop("undo a").ok();
    assert_has(world.sh("git config --local --get-regexp '^branch'"), ".description notes");
}

#[test]
fn a_run_that_serves_its_own_second_batch_tells_of_each_check_once() {
    let world = World::new();
    world.task("a", "", "touch a");
    world.task("b", "", &format!("{}touch b", until("checks")));
    let check = format!("echo >>\"$TEST_ROOT/checks\"; [ ! -e b ] || touch \"$TEST_ROOT/both\"\n{}", until("both"));
    let said = world.run("--check-jobs 2 --verify").arg(check).ok().stderr;
    assert_eq!(said.matches("checking main").count(), world.read("../checks").lines().count(), "{said}");
}
