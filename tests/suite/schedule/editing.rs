//! `task`, edited files and `--watch`.

use super::{states, task};
use crate::support::{GATE, Ran, World, assert_has};

#[test]
#[ignore = "slow: many commands"]
fn cancel_and_retry_reach_a_run_that_is_under_way() {
    let world = World::new();
    world.task("a", "", &format!("{GATE}touch a"));
    world.task("b", "needs: a", "touch b");
    world.task("c", "needs: b", "touch c");
    world.task("d", "", "test -e $TEST_ROOT/fixed; touch d");
    let run = world.run("--json").start();
    world.await_states("a:running b:pending c:pending d:failed");
    world.boop("task cancel b a").fails(1, "a cannot be cancelled: it is running");
    world.boop("task retry a").fails(1, "git boop stop a");
    world.boop("task cancel -n b").ok();
    world.await_states("a:running b:pending c:pending d:failed");

    assert_eq!(states(&world.boop("task cancel tasks/b.md").json()), "b:cancelled");
    world.write("../fixed", "");
    world.boop("task retry tasks d").ok();
    world.await_states("a:running b:cancelled c:landed d:landed");
    world.boop("task cancel c").fails(1, "it has landed");
    world.open_gate();
    assert_eq!(Ran::of(run).code, Some(0));

    world.boop("task retry b").ok();
    world.run("").ok();
    assert!(world.exists("b"));
}

#[test]
fn an_id_is_looked_for_in_every_folder_that_has_been_run() {
    let world = World::new();
    world.task("login", "", "exit 1");
    world.task("old", "cancelled: true", "true");
    world.write("more/login.md", "exit 1");
    world.run("").exits(3);
    world.boop("run more --agent shell").exits(3);
    world.boop("task cancel logn").fails(1, "the nearest id is login");
    world.boop("task cancel login").fails(1, "in each of");
    world.boop("task retry old").fails(1, "cancelled: true");
    world.boop("task cancel --dir more login").ok();
    assert_eq!(states(&world.boop("task list more").json()), "login:cancelled");
    assert_eq!(states(&world.boop("task list tasks").json()), "login:failed old:cancelled");
}

#[test]
#[ignore = "slow: many commands"]
fn a_landed_task_whose_text_has_changed_waits_for_retry() {
    let world = World::new();
    world.task("a", "", "echo one >a");
    world.run("").ok();
    world.task("a", "priority: 1", "echo one >a");
    world.run("").ok();
    world.task("a", "", "echo two >a");
    let answer = world.run("").json_exiting(3);
    assert_eq!(task(&answer, "a")["changed"], true);
    assert_has(&task(&answer, "a")["reason"], "git boop task retry a");
    world.boop("task retry a").ok();
    world.run("").ok();
    assert_eq!((world.read("a").as_str(), world.starts().as_str()), ("two\n", "a a"));
}

#[test]
#[ignore = "slow: many commands"]
fn watch_takes_new_and_edited_files() {
    let world = World::new();
    world.write("tasks/README.md", "Empty so far");
    let run = world.run("--watch").start();
    world.task("a", "", "exit 1");
    world.await_states("a:failed");
    world.task("b", "needs: a", "cp a b");
    world.await_states("a:failed b:skipped");
    world.task("c", "needs: d", "cp d c");
    world.task("a", "", "touch a");
    world.task("d", "needs: b", "cp b d");
    world.await_states("a:landed b:landed c:landed d:landed");
    world.interrupt(&run);
    assert_eq!(Ran::of(run).code, Some(130));
    assert_eq!(world.starts(), "a a b d c");
}
