//! `loop`, when its issues, its checkout or its flags change under it.

use super::states;
use super::tracker::Tracked;
use crate::support::{GATE, Ran, assert_has, eventually};

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn an_issue_that_gains_a_blocker_is_released_and_taken_up_after_it() {
    let tracked = Tracked::new();
    let finds_more = "bd create Title --id t-2 --description 'touch two'; bd dep add t-1 t-2";
    tracked.issue("t-1", "", &format!("if test -e one; then cp two both; else touch one; {finds_more}; fi"));
    let on_a_condition =
        "bd create Title --id t-4 --description 'touch four'; bd dep add t-3 t-4 -t conditional-blocks";
    tracked.issue("t-3", "", &format!("if test -e three; then cp four all; else touch three; {on_a_condition}; fi"));
    tracked.run_loop("--prefix t --run --land").ok();
    assert_eq!(tracked.statuses(), "t-1:closed t-2:closed t-3:closed t-4:closed");
    assert!(tracked.world.exists("both") && tracked.world.exists("all"));
}

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn closing_an_issue_lands_no_unfinished_work_and_resumes_no_worker() {
    let tracked = Tracked::new();
    let world = &tracked.world;
    tracked.issue("t-1", "-p 0", &format!("touch half; echo >$TEST_ROOT/touched\n{GATE}"));
    tracked.issue("t-2", "-p 1", "test -e again && exit; touch again; bd update t-2 --assignee rival; kill -9 $PPID");
    let run = tracked.run_loop("--prefix t --run --land -j1").start();
    world.await_line("../touched");
    tracked.bd("close t-1 --reason 'Not wanted'").ok();
    world.boop("stop t-1").ok();
    assert_eq!(Ran::of(run).code, Some(3));
    assert!(!world.exists("half") && world.worktree("t-1").join("half").exists());
    assert_eq!(world.starts(), "t-1 t-2");
}

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn a_loop_in_place_overwrites_no_file_of_the_users() {
    let tracked = Tracked::new();
    let world = &tracked.world;
    world.commit(".gitignore", &format!("{}\n*.log\n", world.read(".gitignore")));
    world.write("harness.log", "mine");
    tracked.issue("t-1", "", "touch one");
    tracked.run_loop("--prefix t --run --no-branch").fails(1, "would overwrite harness.log");
    assert_eq!((world.read("harness.log").as_str(), tracked.statuses().as_str()), ("mine", "t-1:open"));
}

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn each_loop_works_where_its_own_flags_say() {
    let tracked = Tracked::new();
    let world = &tracked.world;
    let run = |flags: &str| tracked.run_loop(&format!("--prefix t --run {flags}"));
    let leave_borrowed = |id: &str, place: &str| {
        tracked.issue(id, "", "true");
        run(&format!("--no-branch -C {place}")).crashes_at("run-launched");
        world.boop("wait").ok();
    };
    world.sh("git worktree add -q -b mine ../mine");
    leave_borrowed("t-1", "../mine");
    tracked.issue("t-2", "", "touch two");
    run("--no-branch").ok();
    assert!(world.exists("two") && !world.exists("../mine/ORCHESTRATOR_TASK.md"));

    leave_borrowed("t-3", ".");
    tracked.issue("t-4", "", "touch four");
    run("--per-issue-branch").ok();
    tracked.issue("t-5", "", "touch five");
    run("").ok();
    assert_eq!(world.sh("git diff --name-only main work/t-4; git diff --name-only main work/t"), "four\nfive");
}

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn a_kill_while_the_worktree_changes_branches_carries_no_files_across() {
    for has_moved_head in [true, false] {
        let tracked = Tracked::new();
        let world = &tracked.world;
        let run = || tracked.run_loop("--prefix t --run --per-issue-branch");
        tracked.issue("t-1", "", "touch one; git rm -q README");
        run().ok();
        tracked.issue("t-2", "", "touch two");
        run().crashes_at("switch-made");
        if !has_moved_head {
            // As git leaves it just before its last step.
            world.sh("git -C ../boop-t symbolic-ref HEAD refs/heads/work/t-1");
        }
        run().ok();
        assert_eq!(
            world.sh("git diff --name-only main work/t-1; git diff --name-only main work/t-2"),
            "README\none\ntwo"
        );
    }
}

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn a_deleted_feature_is_planned_again_and_a_failed_issue_says_how_to_reopen_it() {
    let tracked = Tracked::new();
    let world = &tracked.world;
    world.write("FLOW.md", "Small steps\n");
    world.write("SPEC.md", "echo false >$BOOP_TASKS_DIR/a.md\n");
    let run = || tracked.run_loop("--work SPEC.md --flow FLOW.md --run --resume-limit 0");
    assert_has(run().exits(3).stdout, "--status open");
    let ids: Vec<_> = tracked.issues().iter().map(|issue| issue["id"].to_string()).collect();
    tracked.bd(&format!("delete --force {}", ids.join(" "))).ok();
    assert!(states(&run().json_exiting(3)).ends_with(".1:failed"));
}

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn a_failing_setup_hook_blocks_no_issue() {
    let tracked = Tracked::new();
    let world = &tracked.world;
    world.configure("hooks.setup = 'test -e $TEST_ROOT/gate'");
    for (prefix, flags) in [("t-a", ""), ("t-b", "--land -j1")] {
        let run = || tracked.run_loop(&format!("--prefix {prefix} --run {flags}"));
        (1..=2).for_each(|number| tracked.issue(&format!("{prefix}{number}"), "", &format!("touch {number}")));
        run().fails(1, "the setup hook failed");
        assert!(tracked.statuses().ends_with(&format!("{prefix}1:open {prefix}2:open")));
        world.open_gate();
        run().ok();
        world.sh("rm ../gate");
    }
    assert_eq!(tracked.statuses(), "t-a1:closed t-a2:closed t-b1:closed t-b2:closed");
}

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn a_polling_loop_in_place_commits_nothing_that_was_edited_between_issues() {
    let tracked = Tracked::new();
    let world = &tracked.world;
    tracked.issue("t-1", "", "touch one");
    let run = tracked.run_loop("--prefix t --run --no-branch --poll --poll-interval 1s --max 2").start();
    eventually("t-1 to be closed", || tracked.statuses() == "t-1:closed");
    world.write("mine", "private");
    tracked.issue("t-2", "", "touch two");
    tracked.issue("t-3", "", "touch three");
    assert_has(Ran::of(run).stderr, "has uncommitted changes");
    assert_eq!(world.sh("git status --porcelain"), "?? mine");
}
