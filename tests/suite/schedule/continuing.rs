//! Running a folder again.

use std::io::{BufRead, BufReader};

use super::{states, task};
use crate::support::{GATE, Ran, World, assert_has, eventually};

#[test]
#[ignore = "slow: many commands"]
fn ctrl_c_leaves_the_workers_and_the_next_run_adopts_them() {
    let world = World::new();
    world.task("a", "", &format!("{GATE}touch a"));
    world.task("b", "needs: a", "cp a b");
    // Through `git`, which sends the signal on a second time.
    let run = world.boop("run tasks --agent shell").in_own_group().start();
    world.await_starts("a");
    world.sh(&format!("kill -INT -{}", run.id()));
    let ran = Ran::of(run);
    assert_has(ran.stdout, "0 of 2 landed");
    assert_has(ran.stderr, "run the same command again to continue; its workers go on, and `git boop stop a`");
    assert_has(&task(&world.boop("task list").json(), "a")["reason"], "`git boop run tasks` continues it");

    let mut run = world.run("").start();
    let mut said = BufReader::new(run.stderr.take().unwrap()).lines();
    assert_eq!(said.nth(2).unwrap().unwrap(), "a: adopted its running worker");
    world.open_gate();
    assert_eq!(Ran::of(run).code, Some(0));
    assert_eq!(world.starts(), "a b");
}

#[test]
fn ctrl_c_during_a_check_blames_no_task() {
    let world = World::new();
    world.task("a", "", "touch a");
    let run = world.run("--verify").arg(format!("echo >$TEST_ROOT/checking; {GATE}")).in_own_group().start();
    world.await_line("../checking");
    world.sh(&format!("kill -INT -{}", run.id()));
    assert_eq!(Ran::of(run).code, Some(130));
    world.await_states("a:running");
    world.run("").ok();
    assert_eq!(world.starts(), "a");
}

#[test]
fn a_second_run_at_the_same_time_starts_nothing_twice() {
    let world = World::new();
    world.task("a", "", &format!("{GATE}touch a"));
    world.task("b", "needs: a", "exit 1");
    let first = world.run("").start();
    world.await_starts("a");
    let mut second = world.run("--json").start();
    let mut said = BufReader::new(second.stderr.take().unwrap()).lines();
    assert_has(said.next().unwrap().unwrap(), "waiting for another run");
    world.open_gate();
    assert_eq!(Ran::of(first).code, Some(3));
    assert_eq!(states(&Ran::of(second).json()), "a:landed b:failed");
    assert_eq!(world.starts(), "a b");
}

#[test]
#[ignore = "slow: many commands"]
fn a_failed_task_gets_a_fresh_worktree_and_the_old_one_can_come_back() {
    let world = World::new();
    world.task("a", "", "test ! -e notes; test -e $TEST_ROOT/gate || { echo half >notes; exit 1; }; touch a");
    world.task("b", "", "touch b");
    world.run("-j1").exits(3);
    world.open_gate();
    let said = world.run("").ok().stderr;
    assert_eq!(world.starts(), "a b a");
    world.sh(said.split('`').nth(1).unwrap());
    assert_eq!(world.read(".worktrees/a-old/notes"), "half\n");
}

#[test]
#[ignore = "slow: many commands"]
fn a_mended_task_lands_without_its_agent() {
    let world = World::new();
    world.commit("README", "changed\n");
    world.task("broken", "", "touch bad good");
    world.task("clash", "", "git reset -q --hard $(git rev-list --max-parents=0 HEAD); echo mine >README");
    let run = || world.run("-j1 --verify 'test ! -e bad'");
    run().exits(3);
    assert_eq!(states(&run().json_exiting(3)), "broken:verify-failed clash:conflict");
    world.sh_in("broken", "rm bad");
    world.sh_in("clash", "git merge -q -X ours main");
    assert_eq!(states(&run().json()), "broken:landed clash:landed");
    assert_eq!((world.starts().as_str(), world.read("README").as_str()), ("broken clash", "mine\n"));
}

#[test]
#[ignore = "slow: several ways to merge"]
fn a_task_that_was_merged_by_hand_is_not_repeated() {
    for merge in [
        "git merge -q $BRANCH",
        "git merge -q --squash $BRANCH; git commit -qm Squashed",
        "git boop land a --cleanup",
        "git merge -q $BRANCH; git worktree remove --force .worktrees/a; git branch -d $BRANCH",
    ] {
        let world = World::new();
        world.task("a", "", "echo a >a; git add a; git commit -qm A; exit 1");
        world.task("b", "needs: a", "cp a b");
        world.run("").exits(3);
        world.script(merge).env("BRANCH", world.branch_of("a")).ok();
        assert_eq!(states(&world.run("").json()), "a:landed b:landed", "{merge}");
        assert_eq!(world.starts(), "a b");
    }
}

#[test]
#[ignore = "slow: many commands"]
fn a_task_whose_change_was_copied_and_taken_out_again_has_not_landed() {
    let world = World::new();
    world.task("a", "", "echo a >a; git add a; git commit -qm A; exit 1");
    world.task("b", "needs: a", "cp a b");
    world.run("").exits(3);
    world.sh("echo a >a; git add a; git commit -qm Copy; git revert --no-edit HEAD");
    let report = world.run("").json_exiting(3);
    assert_eq!((states(&report).as_str(), world.exists("a")), ("a:conflict b:skipped", false));
    world.sh(report["tasks"][0]["reason"].as_str().unwrap().split('`').nth(1).unwrap());
    assert_eq!((states(&world.run("").json()).as_str(), world.read("b").as_str()), ("a:landed b:landed", "a\n"));
}

#[test]
#[ignore = "slow: many commands"]
fn stopped_and_lost_workers_are_resumed_in_their_worktrees() {
    for is_lost in [false, true] {
        let world = World::new();
        world.task("a", "", &format!("test -e half && exit; touch half; echo $PPID >$TEST_ROOT/supervisor; {GATE}"));
        world.task("b", "needs: a", "cp half b");
        let run = world.run("--json").start();
        let supervisor = world.await_line("../supervisor");
        world.sh(&if is_lost { format!("kill -9 {supervisor}") } else { "git boop stop a".to_owned() });
        assert_eq!(states(&Ran::of(run).json()), "a:stopped b:skipped");
        assert_has(world.run("").ok().stderr, "a: resumed");
    }
}

#[test]
#[ignore = "slow: many commands"]
fn a_blocked_task_waits_for_a_person() {
    for way_on in ["git boop task retry a", "git boop resume a; git boop wait a"] {
        let world = World::new();
        world.task("a", "", "touch a; test -e $TEST_ROOT/gate || echo 'need a key' >$BOOP_BLOCKED_FILE");
        world.run("").exits(3);
        world.open_gate();
        assert_eq!(states(&world.run("").json_exiting(3)), "a:blocked");
        world.sh(way_on);
        world.run("").ok();
        assert_eq!(world.starts(), "a a");
    }
}

#[test]
fn what_is_landed_by_hand_after_a_kill_counts_as_landed() {
    let world = World::new();
    world.task("a", "", &format!("{GATE}touch a; git add a; git commit -qm A"));
    let mut run = world.run("").start();
    world.await_starts("a");
    run.kill().unwrap();
    Ran::of(run);
    world.open_gate();
    eventually("a to end", || world.status("a")["state"] == "done");
    world.boop("land a --cleanup").ok();
    assert_eq!((states(&world.run("").json()), world.starts()), ("a:landed".to_owned(), "a".to_owned()));
}

#[test]
fn a_run_on_another_target_names_the_landed_work_that_it_lacks() {
    let world = World::new();
    world.write("../tasks/one.md", "echo 1 >one");
    let run = |flags: &str| world.boop(&format!("run ../tasks --agent shell {flags}"));
    run("--into gathered").ok();
    run("--base main").fails(0, "main seems to lack what landed on gathered: one");
    world.sh("git branch other gathered");
    assert_eq!(run("-q --base other").ok().stderr, "");
}

#[test]
fn the_work_of_a_cancelled_task_lands_only_by_name_and_needs_nobody() {
    let world = World::new();
    world.task("a", "", "touch a");
    world.run("--verify 'test ! -e a'").exits(3);
    world.boop("task cancel a").ok();
    let item = world.boop("report").json()["items"][0].take();
    assert_eq!((item["outcome"].as_str(), item["needs_attention"].as_bool()), (Some("cancelled"), Some(false)));
    assert_eq!(world.boop("land --all").json()["passed_over"][0]["cancelled"], true);
    assert!(!world.exists("a"));
    world.sh("git boop land a --cleanup; test -e a");
    assert_has(world.boop("send a more").exits(1).stderr, "git boop undo a");
}

#[test]
fn an_edit_to_a_task_whose_work_waits_is_pointed_out() {
    let world = World::new();
    world.task("a", "", "touch a");
    world.run("--verify 'test ! -e a'").exits(3);
    world.task("a", "", "touch b");
    assert_has(world.run("--verify 'test ! -e a'").exits(3).stderr, "git boop task retry a");
}

#[test]
fn a_gathering_branch_that_is_deleted_here_and_on_the_remote_is_not_gone_on_with() {
    let world = World::with_origin();
    world.task("a", "", "touch a");
    world.run("--into night --push").ok();
    world.sh("git merge -q night; git branch -qD night; git -C ../origin.git branch -qD night");
    world.task("b", "", "touch b");
    world.run("").ok();
    assert!(world.exists("b"));
}

#[test]
fn with_push_the_advice_pushes_too_and_what_landed_without_it_is_pushed() {
    let world = World::with_origin();
    world.task("a", "", "test -e $TEST_ROOT/fixed; touch a");
    world.run("--push --verify 'test NAME'").exits(3);
    world.sh("touch ../fixed; git boop resume a --wait");
    world.boop("land a").exits(1);
    assert_has(world.boop("report").ok().stdout, "git boop land a --verify 'test NAME' --push --commit");
    world.boop("land a --commit").ok();
    world.run("--push --verify false").fails(1, "a landed here, but not on the remote");
    world.run("--push").ok();
    assert_eq!(world.sh("git -C ../origin.git rev-parse main"), world.rev("main"));

    world.commit("mine", "x\n");
    world.task("b", "", "touch b");
    assert_has(world.run("--push").exits(3).stdout, "push them yourself first");
}

#[test]
fn with_push_a_branch_that_was_gathered_without_it_reaches_the_remote() {
    let world = World::with_origin();
    world.task("a", "", "touch a");
    world.run("--into night").ok();
    world.run("--into night --push").ok();
    assert_eq!(world.sh("git -C ../origin.git rev-parse night"), world.rev("night"));
}
