//! Which branches land, where, and how far a command goes.

use serde_json::json;

use super::{assert_settled, branch, branches_adding, land_one, outcomes};
use crate::support::{GATE, World, assert_has, column};

#[test]
fn all_takes_the_done_workers_and_names_the_rest() {
    let world = World::new();
    world.worked("done", "echo a >a");
    world.boop("spawn --wait --agent shell idle -m true").ok();
    world.boop("spawn --wait --agent shell failed -m 'git commit --allow-empty -m Half; false'").exits(3);
    world.spawn("busy", GATE);
    let ran = world.boop("land --all --json").ok();
    assert_eq!(outcomes(&ran.json()), ["landed", "up-to-date"]);
    assert_has(ran.stderr, "failed (failed), busy (");
    assert_eq!(outcomes(&world.boop("land --all").json()), ["up-to-date"; 2]);
}

#[test]
fn named_branches_land_once_each_in_the_order_given() {
    let world = World::new();
    branches_adding(&world, "a b c");
    let report = world.boop("land c a refs/heads/b a --strategy rebase").json();
    assert_eq!(column(&report["results"], "name"), ["c", "a", "b"]);
    assert_eq!(world.sh("git log --reverse --format=%s -3"), "Add c\nAdd a\nAdd b");
    assert_eq!(column(&report["results"], "commit").join("\n"), world.sh("git rev-parse main~2 main~1 main"));
}

#[test]
fn with_no_argument_the_current_branch_lands() {
    let world = World::new();
    world.worked("work", "mkdir deep; echo a >deep/a");
    assert_eq!(outcomes(&world.boop("land").at(".worktrees/work/deep").json()), ["landed"]);
    world.sh("git switch -qc feature");
    world.commit("b", "b\n");
    world.boop("land").fails(1, "--into");
    land_one(&world, "--into main", 0, "landed");
    assert_eq!(world.sh("git show main:deep/a main:b"), "a\nb");
}

#[test]
fn each_worktree_lands_on_its_own_target_and_the_hook_hears_of_it() {
    let world = World::new();
    world.configure("[hooks]\npost-land = 'echo $BOOP_NAME $BOOP_TARGET >>\"$TEST_ROOT/heard\"'\n");
    world.sh("git branch release");
    world.worked("a", "echo a >a");
    world.boop("spawn --wait --agent shell --base release b -m 'echo b >b; git add b; git commit -m B'").ok();
    assert_eq!(column(&world.boop("land --all").json()["results"], "target"), ["main", "release"]);
    assert_eq!(world.sh("git diff --name-status main release"), "D\ta\nA\tb");
    assert_eq!(world.read("../heard"), "a main\nb release\n");
}

#[test]
#[ignore = "slow: many commands"]
fn trials_report_as_a_landing_would_and_move_nothing() {
    let world = World::new();
    world.configure("[land]\nverify = 'echo >>\"$TEST_ROOT/runs\"; test ! -e bad'\n");
    branch(&world, "first", "echo first >README");
    branch(&world, "second", "echo second >README");
    branches_adding(&world, "bad good");
    let before = world.sh("git for-each-ref");

    let report = world.boop("land first second bad good --dry-run").json_exiting(3);
    assert_eq!(outcomes(&report), ["would-land", "conflict", "would-land", "would-land"]);
    assert_eq!(report["results"][1]["collided_with"], json!(["first"]));
    assert!(!world.exists("../runs"));

    let report = world.boop("land first second bad good --verify-only").json_exiting(3);
    assert_eq!(outcomes(&report), ["would-land", "conflict", "verify-failed", "would-land"]);
    land_one(&world, "good --verify-only", 0, "would-land");
    assert_has(world.boop("land good --verify-only --no-verify").ok().stderr, "there is no check to run");
    assert_eq!(world.sh("git for-each-ref"), before);
    assert_settled(&world);
}

#[test]
#[ignore = "slow: every strategy"]
fn a_target_behind_the_start_is_fast_forwarded_to_it_first() {
    for strategy in ["merge", "squash", "rebase"] {
        let world = World::with_origin();
        world.commit("upstream", "newer\n");
        let start = world.rev("main");
        world.sh("git push -q; git reset -q --hard HEAD~");
        world.worked("work", "echo a >a");
        land_one(&world, &format!("work --strategy {strategy}"), 0, "landed");
        assert_eq!(world.rev("main~1"), start);
        assert_eq!(world.sh("cat upstream a"), "newer\na");
        assert_settled(&world);
    }
}

#[test]
fn a_target_that_only_the_remote_has_is_created() {
    let world = World::with_origin();
    world.sh("git push -q origin main:release");
    branches_adding(&world, "work");
    land_one(&world, "work --into release", 0, "landed");
    assert_eq!(world.rev("refs/heads/release"), world.rev("refs/heads/work"));
}

#[test]
fn the_report_advises_landing_on_the_terms_on_which_the_work_was_judged() {
    let world = World::new();
    world.worked("w", "touch bad");
    world.sh("git branch other");
    world.boop("land w --into other --strategy squash --verify true").crashes_at("land-merged");
    world.boop("land w --into other --verify 'test ! -e bad' --verify-only").exits(3);
    assert_eq!(world.boop("report").json()["items"][0]["outcome"], "verify-failed");
    assert_has(
        world.boop("report").ok().stdout,
        "git boop land w --into other --strategy squash --verify 'test ! -e bad'",
    );
}
