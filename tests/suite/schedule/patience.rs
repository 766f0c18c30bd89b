//! A run that waits out what is no task's fault, and goes on with whatever has landed.

use std::process::Child;

use super::{states, task, until};
use crate::support::{Ran, World, assert_has, eventually};

/// Starts a run with the real patience, and returns once it has said that a task must wait.
fn waiting_run(world: &World, flags: &str) -> Child {
    let line =
        format!("unset BOOP_TEST_PATIENCE; exec git-boop run tasks --agent shell --fix --json {flags} 2>../said");
    let run = world.script(&line).start();
    eventually("a task to wait", || world.exists("../said") && world.read("../said").contains("will be tried again"));
    run
}

#[test]
#[ignore = "slow: many commands"]
fn a_task_lands_once_the_users_edit_is_out_of_the_way_and_no_agent_is_paid() {
    let world = World::new();
    world.task("a", "", "echo a >README");
    world.task("b", "needs: a", "touch b");
    world.write("README", "mine\n");
    let run = waiting_run(&world, "");
    world.sh("git stash -q");
    assert_eq!((states(&Ran::of(run).json()), world.starts()), ("a:landed b:landed".to_owned(), "a b".to_owned()));
}

#[test]
#[ignore = "slow: many commands"]
fn a_remote_that_comes_back_costs_no_second_run_of_the_check() {
    let world = World::with_origin();
    world.task("a", "", "touch a");
    let run = waiting_run(&world, "--push --verify 'echo >>$TEST_ROOT/runs; mv $TEST_ROOT/origin.git $TEST_ROOT/away'");
    world.sh("mv ../away ../origin.git");
    assert_eq!((states(&Ran::of(run).json()), world.read("../runs")), ("a:landed".to_owned(), "\n".to_owned()));
}

#[test]
#[ignore = "slow: waits ten seconds for a lock"]
fn a_lock_that_the_users_editor_holds_is_waited_out() {
    let world = World::new();
    world.task("a", "", "touch a");
    world.write(".git/index.lock", "");
    let run = waiting_run(&world, "");
    world.sh("rm .git/index.lock");
    assert_eq!((states(&Ran::of(run).json()), world.starts()), ("a:landed".to_owned(), "a".to_owned()));
}

#[test]
#[ignore = "slow: many commands"]
fn in_the_end_the_state_is_as_ever_with_the_real_cause() {
    for (obstacle, flags, exit, code, hint) in [
        ("echo mine >README", "", 3, "in-the-way", "commit them"),
        ("git bisect start", "", 3, "target-in-use", "finish or abort the bisect"),
        ("mv ../origin.git ../away", "--push", 1, "remote-unreachable", "check the connection"),
    ] {
        let world = World::with_origin();
        world.task("a", "", &format!("echo a >README; cd \"$BOOP_MAIN\"; {obstacle}"));
        let answer = world.run(&format!("--fix {flags}")).json_exiting(exit);
        assert_eq!((states(&answer), &task(&answer, "a")["code"]), ("a:conflict".to_owned(), &code.into()));
        assert_has(&task(&world.boop("task list tasks").json(), "a")["hint"], hint);
        assert_eq!(world.starts(), "a");
    }
}

#[test]
#[ignore = "slow: many commands"]
fn a_dependant_starts_while_the_rest_of_the_batch_is_still_being_searched() {
    let world = World::new();
    world.task("first", "", "touch first");
    world.task("a", "", &format!("{}touch a", until("checking")));
    world.task("bad", "", &format!("{}git boop wait a; touch bad", until("checking")));
    world.task("next", "needs: a", "touch next $TEST_ROOT/next");
    // The first batch lasts until the two share the next. The retry of `bad` lasts until `next` has started.
    let check = format!(
        r#"if [ ! -e a ]; then touch $TEST_ROOT/checking; git boop wait a bad; fi
        [ -e bad ] || exit 0; [ ! -e $TEST_ROOT/failed ] || {}
        touch $TEST_ROOT/failed; false"#,
        until("next")
    );
    let answer = world.run("--jobs 4 --verify").arg(check).json_exiting(3);
    assert_eq!(states(&answer), "a:landed bad:verify-failed first:landed next:landed");
}

#[test]
#[ignore = "slow: many commands"]
fn a_pass_in_another_command_saves_a_waiting_task_no_run() {
    let world = World::new();
    world.configure("land.verify = '[ ! -e a ] || [ -n \"$SKIP\" ]'");
    world.task("a", "", "touch a; echo a >README");
    world.write("README", "mine\n");
    let run = waiting_run(&world, "");
    world.sh("git branch side; SKIP=1 git boop land a --into side --verify-only; git stash -q");
    assert_eq!(states(&Ran::of(run).json()), "a:verify-failed");
}
