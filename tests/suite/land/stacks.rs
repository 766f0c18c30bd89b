//! Worktrees that start on another worktree's branch.

use super::outcomes;
use crate::support::{World, assert_has, column};

/// Each worktree adds the file of its name, on top of the one before it.
fn stack(names: &[&str]) -> World {
    let world = World::new();
    for (index, name) in names.iter().enumerate() {
        let base = if index == 0 { "main" } else { names[index - 1] };
        let task = format!("echo {name} >{name}; git add -A; git commit -qm {name}");
        world.boop(&format!("spawn --wait --agent shell {name} --base {base} -m")).arg(task).ok();
    }
    world
}

#[test]
#[ignore = "slow: many commands"]
fn a_whole_stack_lands_on_the_target_of_its_root() {
    for strategy in ["merge", "squash", "rebase"] {
        let world = stack(&["a", "b", "c"]);
        world.commit("later", "");
        assert_eq!(column(&world.boop("land --all -n").json()["results"], "target"), ["main"; 3]);
        let report = world.boop(&format!("land --all --cleanup --strategy {strategy}")).json();
        assert_eq!(
            (outcomes(&report), column(&report["results"], "target")),
            (vec!["landed".to_owned(); 3], vec!["main".to_owned(); 3])
        );
        assert_eq!(world.sh("git log --no-merges --format=%s -- a b c | sort"), "a\nb\nc");
        assert_eq!(world.branches(), ["main"]);
    }
}

#[test]
fn a_child_that_is_named_first_goes_along_with_its_parent() {
    let world = stack(&["a", "b"]);
    assert_eq!(world.boop("land b a").json()["warnings"], serde_json::json!([]));
    assert_eq!(world.sh("cat a b"), "a\nb");
}

#[test]
#[ignore = "slow: many commands"]
fn children_follow_a_parent_that_lands_even_through_a_kill_and_go_back_on_undo() {
    let world = stack(&["a", "b"]);
    assert_eq!(world.status("b")["target"], world.branch_of("a"));
    world.boop("land a").crashes_at("land-target-moved");
    assert_eq!(world.status("b")["target"], "main");
    world.boop("undo").ok();
    assert_eq!(world.status("b")["target"], world.branch_of("a"));
}

#[test]
fn landing_on_a_parent_says_that_the_work_is_not_on_main() {
    let world = stack(&["a", "b"]);
    world.boop("land b").fails(0, "b landed on the branch of a, not on main");
    assert!(!world.exists("b"));
}

#[test]
fn a_branch_comes_before_a_worktree_of_that_name_and_keeps_its_children() {
    let world = stack(&["develop"]);
    world.sh("git branch develop main; git boop worktree add w --base develop");
    world.sh(
        "git update-ref refs/heads/develop $(git commit-tree -p main -m More main:); git boop land refs/heads/develop",
    );
    assert_eq!(world.status("w")["target"], "develop");
    assert_has(world.boop("worktree add x --base missing").exits(1).stderr, "--base takes a worktree");
}

#[test]
#[ignore = "slow: many commands"]
fn a_backport_of_the_parent_moves_no_child_and_a_merge_by_hand_does() {
    let world = stack(&["a", "b"]);
    world.sh("git branch release; git boop land a --into release");
    assert_eq!(world.status("b")["target"], world.branch_of("a"));
    world.sh(&format!("git merge -q {}", world.branch_of("a")));
    assert_eq!(column(&world.boop("land --all").json()["results"], "target"), ["main"; 2]);
}

#[test]
#[ignore = "slow: many commands"]
fn a_child_whose_parent_lands_during_its_check_goes_on_to_main() {
    let world = stack(&["a", "b"]);
    let check = format!("echo >$TEST_ROOT/checking; {}", crate::support::GATE);
    let child = world.boop("land b --json --verify").arg(check).start();
    world.await_line("../checking");
    world.boop("land a").ok();
    world.open_gate();
    assert_eq!(column(&crate::support::Ran::of(child).json()["results"], "target"), ["main"]);
    assert_eq!(world.read("b"), "b\n");
}

#[test]
#[ignore = "slow: many commands"]
fn a_child_that_went_along_with_its_parent_is_reverted_on_main() {
    for flags in ["", "--strategy squash --cleanup"] {
        let world = stack(&["a", "b"]);
        world.boop(&format!("land b a {flags}")).ok();
        world.sh("git boop revert b; git boop revert b");
        assert_eq!(world.sh("echo $(ls)"), "README a");
    }
}
