//! What a conflict leaves, says and advises.

use serde_json::json;

use super::{assert_settled, branch, follow, land_one, outcomes};
use crate::support::{World, assert_has};

#[test]
#[ignore = "slow: many commands"]
fn a_conflict_changes_nothing_holds_up_nobody_and_its_commands_resolve_it() {
    for strategy in ["merge", "squash", "rebase"] {
        let world = World::new();
        world.worked("first", "echo first >README");
        world.worked("second", "echo second >README");
        world.worked("third", "echo third >third");
        let before = world.sh_in("second", "git rev-parse HEAD; git status; cat README");
        let report = world.boop(&format!("land --all --strategy {strategy}")).json_exiting(3);
        assert_eq!(outcomes(&report), ["landed", "conflict", "landed"]);
        let result = &report["results"][1];
        assert_eq!((&result["files"], &result["collided_with"]), (&json!(["README"]), &json!(["first"])));
        assert_eq!(world.sh_in("second", "git rev-parse HEAD; git status; cat README"), before);

        follow(&world, result, "echo both >README");
        assert_eq!(world.sh("cat README third"), "both\nthird");
        assert_eq!(world.sh("git rev-list --merges main").is_empty(), strategy != "merge");
        assert_settled(&world);
    }
}

#[test]
fn the_commands_for_a_plain_branch_leave_the_users_checkout_alone() {
    let world = World::new();
    branch(&world, "work", "echo theirs >\"it's a file\"");
    world.commit("it's a file", "ours\n");
    world.sh("echo mine >README; echo mine >notes; git tag main main~1");
    let result = land_one(&world, "work", 3, "conflict");
    assert_has(&result["reason"], "Change it's a file");
    follow(&world, &result, "echo both >\"it's a file\"");
    assert_eq!(world.read("it's a file"), "both\n");
    assert_eq!(world.sh("git symbolic-ref HEAD; git status --porcelain"), "refs/heads/main\n M README\n?? notes");
    assert_eq!(world.sh("git worktree list | wc -l"), "1");
}

#[test]
fn a_landing_of_an_earlier_command_is_named() {
    let world = World::new();
    branch(&world, "first", "echo first >README");
    branch(&world, "bystander", "echo other >other");
    branch(&world, "second", "git rm -q README");
    world.boop("land first bystander").ok();
    assert_has(world.boop("land second").exits(3).stdout, "conflicts with first in README");
}

#[test]
fn a_merge_that_fails_for_another_reason_is_an_error() {
    let world = World::new();
    branch(&world, "work", "echo theirs >README");
    world.commit("README", "ours\n");
    let before = world.rev("main");
    world.sh("rm -f .git/objects/$(git rev-parse work:README | sed 's,..,&/,')");
    assert_has(&land_one(&world, "work", 1, "refused")["reason"], "git merge-tree failed");
    assert_eq!(world.rev("main"), before);
    assert_settled(&world);
}

#[test]
fn a_file_that_meets_a_directory_is_given_by_its_own_name() {
    let world = World::new();
    world.worked("w", "echo file >list");
    world.commit("list/first", "x");
    assert_eq!(world.status("w")["conflicts"][0]["files"], json!(["list"]));
    assert_eq!(land_one(&world, "w", 3, "conflict")["files"], json!(["list"]));
}
