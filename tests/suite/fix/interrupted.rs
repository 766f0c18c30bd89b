//! A `--fix` that is killed, and repeated.

use super::conflicting;
use crate::land::follow;
use crate::support::{GATE, Ran, World, assert_has, column, eventually, is_alive};

/// Like [`conflicting`], and `main` has a file more that `w` has never seen.
fn behind(fix: &str) -> World {
    let world = conflicting(fix);
    world.commit("feature", "landed\n");
    world
}

#[test]
#[ignore = "slow: every crash point"]
fn a_failed_fix_that_is_killed_at_any_step_never_reverts_landed_work() {
    for point in ["fix-merged", "fix-noted", "launch-recorded", "fix-shelved", "fix-files-reset", "fix-reset"] {
        for fix in ["true", "exit 1"] {
            let world = behind(fix);
            let (target, tip) = (world.rev("main"), world.sh_in("w", "git rev-parse HEAD"));
            world.boop("land --all --fix").crashes_at(point);
            assert_has(world.boop("land --all --fix").exits(3).stdout, "not fixed");
            assert_eq!(world.rev("main"), target, "{point}");
            assert_eq!(world.sh_in("w", "git rev-parse HEAD; git status --porcelain"), tip, "{point}");
        }
    }
}

#[test]
#[ignore = "slow: many commands"]
fn a_good_fix_that_is_killed_at_any_step_lands_when_repeated() {
    for point in ["fix-merged", "fix-noted", "launch-recorded", "fix-committed"] {
        let world = behind("echo both >README");
        world.boop("land --all --fix").crashes_at(point);
        world.boop("land --all --fix").ok();
        assert_eq!(world.sh("cat README feature ../phases"), "both\nlanded\nwork\nfix", "{point}");
    }
}

#[test]
fn any_command_finishes_a_taking_back_and_keeps_what_was_edited_since() {
    let world = behind("true");
    world.boop("land w --fix").crashes_at("fix-files-reset");
    world.sh_in("w", "echo mine >notes");
    let said = world.boop("status").ok().stderr;
    assert_eq!(world.sh_in("w", "git status --porcelain; git rev-parse -q --verify MERGE_HEAD || true"), "");
    assert_eq!(world.sh(&format!("git show {}:notes", said.split_whitespace().last().unwrap())), "mine");
}

#[test]
#[ignore = "slow: many commands"]
fn the_repeat_waits_for_a_fixer_that_still_runs() {
    let world = behind(&format!("echo >$TEST_ROOT/fixing\n{GATE}echo both >README"));
    let mut first = world.command("git-boop").args(["land", "--all", "--fix"]).start();
    world.await_line("../fixing");
    first.kill().unwrap();
    Ran::of(first);
    let second = world.script("exec git-boop land --all --fix 2>../said").start();
    eventually("the repeat to wait", || {
        world.exists("../said") && world.read("../said").contains("waiting for the fix")
    });
    world.open_gate();
    assert_eq!(Ran::of(second).code, Some(0));
    assert_eq!(world.sh("cat README ../phases"), "both\nwork\nfix");
}

#[test]
#[ignore = "slow: many commands"]
fn a_fixer_that_died_with_everything_else_is_taken_back_and_asked_again() {
    let fix = format!("[ -e $TEST_ROOT/gate ] || echo half >README; echo >$TEST_ROOT/fixing\n{GATE}echo both >README");
    let world = behind(&fix);
    let first = world.boop("land --all --fix").start();
    world.await_line("../fixing");
    world.kill_everything();
    Ran::of(first);
    world.open_gate();
    world.boop("land --all --fix").ok();
    assert_eq!(
        world.sh("cat README feature; git show $(git for-each-ref --format='%(refname)' refs/boop/fixes):README"),
        "both\nlanded\nhalf"
    );
}

#[test]
#[ignore = "slow: many commands"]
fn what_a_person_commits_after_the_kill_stands_unless_it_has_markers() {
    for point in ["fix-merged", "fix-noted"] {
        for (by_hand, code, landed) in [("echo mine >README", 0, "mine\n"), ("true", 3, "first\n")] {
            let world = behind("exit 1");
            world.boop("land w --fix").crashes_at(point);
            world.sh_in("w", &format!("{by_hand}; git commit -qam 'By hand'"));
            world.boop("land w").exits(code);
            assert_eq!(world.read("README"), landed, "{point}");
        }
    }
}

#[test]
#[ignore = "slow: many commands"]
fn a_merge_that_drops_the_targets_change_is_taken_back_unless_the_fixer_dropped_it() {
    let world = behind("echo both >README");
    world.configure("agents.mine.command = ['sh', '-e', '{script}']\nhooks.post-worker = 'rm -f feature'");
    assert_has(world.boop("land w --fix").exits(3).stdout, "the merge drops the changes of main to feature");
    assert_eq!(world.sh("cat README feature"), "first\nlanded");

    let world = behind("echo both >README; rm feature");
    world.boop("land w --fix").ok();
    assert!(!world.exists("feature"));
}

#[test]
fn the_queue_refuses_such_a_merge_whoever_committed_it_and_says_how_to_bring_the_change_back() {
    let world = behind("exit 1");
    world.boop("land w --fix").crashes_at("fix-noted");
    world.sh_in("w", "git read-tree --reset -u HEAD; git commit -qm Ours");
    let results = world.boop("land w").json_exiting(1)["results"].take();
    assert_eq!(
        (column(&results, "outcome"), &results[0]["files"]),
        (vec!["refused".to_owned()], &serde_json::json!(["feature"]))
    );
    follow(&world, &results[0], "");
    assert_eq!(world.sh("cat README feature"), "second\nlanded");
}

#[test]
#[ignore = "slow: many commands"]
fn a_git_that_outlives_the_killed_command_is_ended_before_recovery_reads_anything() {
    let world = behind("echo both >README");
    world.write_program(
        ".git/hooks/pre-commit",
        &format!("[ -e $TEST_ROOT/git ] && exit; echo $PPID >$TEST_ROOT/git; {GATE}"),
    );
    let mut first = world.command("git-boop").args(["land", "w", "--fix"]).start();
    let orphan = world.await_line("../git");
    first.kill().unwrap();
    Ran::of(first);
    world.boop("land w --fix").ok();
    assert!(!is_alive(orphan));
    assert_eq!(world.sh("cat README feature"), "both\nlanded");
}

/// Kills `land --fix` alone, and lets its fixer end.
fn with_orphaned_fix(fix: &str) -> World {
    let world = behind(&format!("echo >$TEST_ROOT/fixing\n{GATE}{fix}"));
    let mut first = world.command("git-boop").args(["land", "w", "--fix"]).start();
    world.await_line("../fixing");
    first.kill().unwrap();
    Ran::of(first);
    world.open_gate();
    world.boop("wait w").run();
    world
}

#[test]
#[ignore = "slow: many commands"]
fn commits_that_a_person_makes_after_the_fixer_are_never_taken_back() {
    const BY_HAND: &str =
        "echo mine >README; git add -A; git commit -qm Resolve; git reset -q --soft main; git commit -qm Squash";
    let lost = || {
        let world = behind(&format!("echo >$TEST_ROOT/fixing\n{GATE}"));
        let first = world.boop("land w --fix").start();
        world.await_line("../fixing");
        world.kill_everything();
        Ran::of(first);
        world
    };
    let half_taken_back = || {
        let world = behind("true");
        world.boop("land w --fix").crashes_at("fix-shelved");
        world
    };
    for world in [with_orphaned_fix("echo both >README"), with_orphaned_fix("exit 1"), lost(), half_taken_back()] {
        world.sh_in("w", BY_HAND);
        world.boop("land w").ok();
        assert_eq!(world.sh("cat README feature"), "mine\nlanded");
    }
}

#[test]
#[ignore = "slow: many commands"]
fn what_a_person_edits_after_the_fixer_is_committed_only_when_they_ask() {
    let world = with_orphaned_fix("echo both >README");
    world.sh_in("w", "echo private >notes");
    assert_has(world.boop("land w").exits(1).stdout, "git boop land w --commit");
    assert!(!world.exists("notes"));
    world.boop("land w --commit").ok();
    assert_eq!(world.sh("cat README notes"), "both\nprivate");
}

#[test]
fn a_fix_that_holds_what_git_cannot_commit_is_taken_back_around_it() {
    let world = behind("git init -q scratch; echo draft >notes; exit 1");
    assert_has(world.boop("land w --fix").exits(3).stdout, "the branch is as it was");
    assert_eq!(world.sh_in("w", "git status --porcelain"), "?? scratch/");
    assert_has(
        world.boop("cleanup --purge -n").ok().stdout,
        "would delete the fixes that were taken back: refs/boop/fixes/w/",
    );
}

#[test]
#[ignore = "slow: many commands"]
fn a_fixer_cannot_throw_the_targets_side_away_whole() {
    let world = behind("git merge --abort; git merge -q -s ours --no-edit main");
    assert_has(world.boop("land w --fix").exits(3).stdout, "drops the changes of main to feature");
}
