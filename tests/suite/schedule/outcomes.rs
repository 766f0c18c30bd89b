//! How one run takes tasks to their ends.

use super::{states, task, until};
use crate::support::{GATE, Ran, World, assert_has, eventually};

#[test]
#[ignore = "slow: many commands"]
fn a_task_starts_from_what_it_needs_and_its_leftovers_land() {
    let world = World::new();
    world.task("a", "", "echo $BOOP_BRANCH >a");
    world.task("b", "needs: a", "cp a b; git add b; git commit -qm B");
    let ran = world.run("").ok();
    assert!(world.read("b").starts_with("boop/task/a-"));
    assert_has(&ran.stdout, "2 of 2 landed");
    assert_has(&ran.stderr, "a: landed\nb: started");
    assert!(!ran.stderr.contains(['\r', '\x1b']));
    world.assert_nothing_made();
}

#[test]
#[ignore = "slow: many commands"]
fn ready_tasks_start_by_priority_and_then_by_name() {
    let world = World::new();
    for (id, priority) in [("a", "low"), ("b", "2"), ("c", "P0"), ("d", "medium"), ("e", "-1")] {
        world.task(id, &format!("priority: {priority}"), &format!("touch {id}"));
    }
    world.run("-j1").ok();
    assert_eq!(world.starts(), "e c b d a");
}

#[test]
fn a_free_slot_is_filled_while_others_work_or_land_and_finished_tasks_share_a_batch() {
    let world = World::new();
    world.task("a-slow", "", &format!("{GATE}touch slow"));
    world.task("b", "", "touch b");
    for id in ["c", "d", "e"] {
        world.task(id, "", &format!("{}touch {id}", until("checks")));
    }
    world.task("f", "", &format!("{GATE}touch f"));
    world.task("g", "", "touch g");
    let run = world.run("-j2 --verify").arg(format!("echo $(ls) >>$TEST_ROOT/checks; {}", until("pass"))).start();
    eventually("f to start", || world.starts().ends_with("c d e f"));
    world.write("../pass", "");
    world.await_states("a-slow:running b:landed c:landed d:landed e:landed f:running g:pending");
    assert_eq!(world.read("../checks"), "README b\nREADME b c d e\n");
    world.open_gate();
    assert_eq!(Ran::of(run).code, Some(0));
}

#[test]
#[ignore = "slow: many commands"]
fn what_does_not_land_keeps_its_worktree_and_holds_up_only_its_dependants() {
    let world = World::new();
    world.commit("README", "changed\n");
    world.task("blocked", "", "echo 'need a key' >$BOOP_BLOCKED_FILE");
    world.task("broken", "", "touch bad");
    world.task("cancelled", "cancelled: true", "touch never");
    world.task("clash", "", "git reset -q --hard $(git rev-list --max-parents=0 HEAD); echo mine >README");
    world.task("empty", "", "true");
    world.task("excused", "allow_empty: true", "true");
    world.task("fails", "", "echo half >notes; echo 'no such table' >&2; exit 7");
    world.task("goes-on", "needs: [cancelled, excused]", "touch good");
    world.task("near", "needs: fails", "touch never");
    world.task("remote", "needs: [goes-on, near]", "touch never");
    let answer = world.run("--verify 'echo bad is here; test ! -e bad'").json_exiting(3);
    assert_eq!(
        states(&answer),
        "blocked:blocked broken:verify-failed cancelled:cancelled clash:conflict empty:failed excused:landed \
         fails:failed goes-on:landed near:skipped remote:skipped"
    );
    for (id, reason) in [
        ("blocked", "need a key"),
        ("broken", "bad is here"),
        ("clash", "README"),
        ("empty", "changed nothing"),
        ("fails", "no such table"),
        ("remote", "it needs fails, which ended as failed"),
    ] {
        assert_has(&task(&answer, id)["reason"], reason);
    }
    assert_eq!(world.worktree_names(), ["blocked", "broken", "clash", "empty", "fails"]);
    assert_eq!(world.read(".worktrees/fails/notes"), "half\n");
    assert_eq!(world.sh("git ls-files"), ".gitignore\nREADME\ngood");
}

#[test]
#[ignore = "slow: many commands"]
fn catching_up_with_the_target_is_no_work() {
    for ending in ["true", "exit 1"] {
        let world = World::new();
        let script = "git -C $BOOP_MAIN commit -q --allow-empty -m Later; git merge -q --ff-only main";
        world.task("a", "", &format!("{script}; {ending}"));
        assert_eq!(states(&world.run("").json_exiting(3)), "a:failed");
        assert_eq!(states(&world.run("").json_exiting(3)), "a:failed");
    }
}

#[test]
#[ignore = "slow: many commands"]
fn into_gathers_the_work_for_as_long_as_the_branch_is_there() {
    let world = World::new();
    let before = world.rev("main");
    world.task("a", "", "touch a");
    world.run("--into feature").ok();
    world.task("b", "needs: a", "cp a b");
    assert_has(world.run("").ok().stderr, "going on with --into feature");
    assert_eq!(world.rev("main"), before);
    world.sh("git merge -q feature && git branch -d feature && test -e b");
    world.task("c", "needs: b", "cp b c");
    world.run("").ok();
    assert!(world.exists("c"));
    world.assert_nothing_made();
}

#[test]
fn push_lands_on_the_remote_and_starts_from_what_others_pushed() {
    let world = World::with_origin();
    world.sh("git clone -q ../origin.git ../other && cd ../other && touch theirs && git add . && git commit -qm T && git push -q");
    world.task("a", "", "cp theirs ours");
    world.run("--push").ok();
    assert_eq!(world.sh("git -C ../origin.git rev-parse main"), world.rev("main"));
    assert!(world.exists("ours"));
}

#[test]
#[ignore = "slow: many commands"]
fn a_remote_that_is_gone_stops_the_run_and_loses_nothing() {
    let world = World::with_origin();
    world.task("a", "", "touch a; mv $TEST_ROOT/origin.git $TEST_ROOT/away");
    world.run("--push").fails(1, "cannot reach origin");
    world.sh("mv ../away ../origin.git");
    assert_eq!(states(&world.run("--push").json()), "a:landed");
    assert_eq!(world.starts(), "a");
}

#[test]
#[ignore = "slow: many commands"]
fn a_fix_holds_up_no_other_landing() {
    let world = World::new();
    let fix = format!("touch $TEST_ROOT/fixing; {GATE}git rm -q bad; touch a");
    world.task("a", "", &format!("if [ $BOOP_PHASE = fix ]; then {fix}; else touch bad; fi"));
    world.task("b", "", &format!("{}touch b", until("fixing")));
    let run = world.run("--fix --verify 'test ! -e bad'").start();
    world.await_states("a:running b:landed");
    world.open_gate();
    assert_eq!(Ran::of(run).code, Some(0));
    assert_eq!(world.sh("git ls-files"), ".gitignore\nREADME\na\nb");
}

#[test]
fn a_failed_pre_spawn_hook_costs_no_task_its_attempt() {
    let world = World::new();
    world.configure("hooks.pre-spawn = 'test -e $TEST_ROOT/gate'");
    world.task("a", "", "touch a");
    assert_eq!(states(&world.run("").json_exiting(1)), "a:pending");
    world.assert_nothing_made();
    world.open_gate();
    world.run("").ok();
}

#[test]
fn a_worktree_of_the_same_name_is_left_alone() {
    let world = World::new();
    world.worked("a", "touch mine");
    world.task("a", "", "touch a");
    world.run("").ok();
    assert!(world.exists("a") && world.exists(".worktrees/a/mine") && !world.exists("mine"));
}
