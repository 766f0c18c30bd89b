//! What earlier checks leave behind, and what a check changes.

use super::only_result;
use crate::support::{World, assert_has};

#[test]
#[ignore = "slow: many commands"]
fn output_does_not_outlive_its_source_but_caches_and_seeded_files_do() {
    let world = World::new();
    world.write("old/source", "");
    world.commit(".gitignore", "dist/\nnode_modules/\n__pycache__/\n.env\n");
    world.write(".env", "KEY=1\n");
    world.worked("first", "touch first");
    world.worked("renames", "git mv old new");
    let build = "mkdir -p dist/node_modules old/__pycache__ node_modules; touch dist/out dist/node_modules/a old/__pycache__/a node_modules/a";
    world.boop("land first --verify").arg(build).ok();
    world.boop("land renames --verify 'git ls-files --others >$TEST_ROOT/seen'").ok();
    assert_eq!(world.read("../seen"), ".env\ndist/node_modules/a\nnode_modules/a\n");
}

#[test]
#[ignore = "slow: many commands"]
fn each_version_of_a_file_has_a_second_of_its_own_and_copied_output_is_older_than_all() {
    let world = World::new();
    world.write("build.ignored/out", "");
    world.configure("worktree.copy = ['build.ignored']");
    for name in ["a", "b", "c"] {
        world.worked(name, &format!("echo {name} >README"));
    }
    for name in ["a", "b", "c"] {
        let check = "test README -nt build.ignored/out && date -r README +%s >>$TEST_ROOT/seconds";
        world.boop(&format!("land {name} --verify-only --verify")).arg(check).ok();
    }
    assert_eq!(world.sh("sort -u ../seconds | wc -l"), "3");
}

#[test]
fn a_check_that_changes_tracked_files_is_reported_and_setup_is_not() {
    let world = World::new();
    world.configure("hooks.setup = 'echo other >README'");
    world.worked("w", "echo 'text ' >new.txt; git checkout README");
    let (_, warnings) = only_result(world.boop("land w --verify 'echo text >new.txt'").json(), "landed");
    assert_has(warnings, "the check changed new.txt, and those");
}

#[test]
#[ignore = "slow: many commands"]
fn a_target_that_fails_only_in_the_used_worktree_gets_a_new_one() {
    let world = World::new();
    world.worked("a", "touch a");
    world.worked("b", "touch b");
    world.configure("land.verify = 'test ! -e node_modules/spoilt && mkdir node_modules && touch node_modules/spoilt'");
    world.boop("land a").ok();
    world.configure("land.verify = 'test ! -e node_modules/spoilt'");
    only_result(world.boop("land b").json(), "landed");
}

#[test]
fn a_target_that_fails_only_for_want_of_the_users_files_has_them_listed() {
    let world = World::new();
    world.write("settings.ignored", "");
    world.write("README", "edited");
    world.worked("w", "touch w");
    let land = || world.boop("land w --verify 'test -e settings.ignored'").json_exiting(3);
    let (result, _) = only_result(land(), "refused");
    assert_has(&result["next_steps"][0], "lacks what yours has: settings.ignored, your uncommitted edit to README");
    assert_has(&result["next_steps"][1], "worktree.copy");
    assert!(!result.to_string().contains("fix main"));
}
