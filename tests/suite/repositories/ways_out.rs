//! States that once were dead ends, and branches that could be mistaken for others.

use super::{SAVE, only_result};
use crate::support::{World, assert_has};

/// Runs `script` in another clone of `origin`.
fn as_colleague(world: &World, script: &str) {
    world.sh(&format!("test -d ../other || git clone -q ../origin.git ../other; cd ../other; {script}"));
}

#[test]
fn a_branch_that_a_person_renames_is_followed() {
    let world = World::new();
    world.worked("w", "touch w");
    world.sh_in("w", "git branch -m feat/login");
    assert_eq!(world.boop("land w --cleanup").json()["removed"][0]["branch"], "feat/login");
    assert_eq!(world.branches(), ["main"]);
}

#[test]
fn a_pruned_registration_is_repaired_with_the_files_as_they_are() {
    let world = World::new();
    world.worked("w", "touch committed");
    world.write(".worktrees/w/README", "edited\n");
    world.sh("mv .worktrees ../away; git worktree prune; mv ../away .worktrees");
    assert_has(world.boop("doctor").exits(1).stdout, "register it with git again");
    world.boop("doctor --fix").ok();
    assert_eq!(world.sh_in("w", "git status --porcelain"), "M README");
    world.boop("land w --commit --cleanup").ok();
    assert_eq!(world.sh("cat README committed; git worktree list | wc -l"), "edited\n1");
}

#[test]
fn a_shallow_clone_is_named_as_the_cause() {
    let world = World::with_origin();
    as_colleague(
        &world,
        &format!("git switch -qc feature; touch f; {SAVE}; git switch -q main; touch m; {SAVE}; git push -q --all"),
    );
    world.sh("git clone -q --depth 1 --no-single-branch file://$TEST_ROOT/origin.git ../shallow; git -C ../shallow branch -q feature origin/feature");
    let (result, _) = only_result(world.boop("land feature").at("../shallow").json_exiting(1), "refused");
    assert_eq!(result["code"], "shallow-history");
    for step in result["next_steps"].as_array().unwrap() {
        world.script(step.as_str().unwrap()).at("../shallow").ok();
    }
}

#[test]
fn a_target_that_tracks_another_remote_which_is_ahead_is_a_warning() {
    let world = World::with_origin();
    world.sh("git remote rename origin upstream; git clone -q --bare . ../fork.git; git remote add origin ../fork.git");
    assert!(!world.boop("worktree add level").ok().stderr.contains("warning"));
    as_colleague(&world, &format!("touch newer; {SAVE}; git push -q"));
    world.sh("git fetch -q upstream");
    world.boop("worktree add behind").fails(0, "main tracks upstream/main, which has commits that the start lacks");
}

#[test]
fn all_verbs_agree_on_a_default_branch_that_has_changed() {
    let world = World::with_origin();
    world.sh("git remote set-head origin main; git -C ../origin.git branch trunk main; git -C ../origin.git symbolic-ref HEAD refs/heads/trunk");
    world.boop("worktree add w --base main").ok();
    world.sh("git branch plain");
    assert_eq!(world.boop("land plain -n").json()["results"][0]["target"], "trunk");
}

#[test]
#[ignore = "slow: many commands"]
fn only_a_clone_with_something_of_its_own_keeps_a_landed_worktree() {
    let world = World::new();
    world.add_library();
    world.worked("w", "for name in a b; do git clone -q $TEST_ROOT/lib deps.ignored/$name; done; touch w");
    world.boop("land w").ok();
    for own in
        ["touch new", "echo 3 >v; git stash -q", "git commit -q --allow-empty -m Mine", "git config filter.x.clean cat"]
    {
        world.sh_in("w", &format!("cd deps.ignored; git clone -q a c; cd c; {own}"));
        assert_has(&world.boop("cleanup").json()["kept"][0]["reason"], "a nested repository: deps.ignored/c");
        world.sh_in("w", "rm -rf deps.ignored/c");
    }
    assert_eq!(world.boop("cleanup").json()["removed"][0]["name"], "w");
}

#[test]
#[ignore = "slow: many commands"]
fn the_branch_that_was_asked_for_is_the_one_that_is_checked_out_and_it_can_pull() {
    let world = World::with_origin();
    world.sh("git branch stale; git branch older; git clone -q --bare . ../peer.git; git remote add peer ../peer.git");
    as_colleague(
        &world,
        &format!(
            "touch theirs; {SAVE}; for name in feature stale older; do git push -q origin HEAD:$name; done; git push -q ../peer.git HEAD:idea"
        ),
    );
    for (name, asked) in [("a", "feature"), ("b", "origin/stale"), ("c", "peer/idea")] {
        world.boop(&format!("worktree add {name} --branch {asked}")).ok();
        let upstream = world.sh_in(name, "test -e theirs; git rev-parse --abbrev-ref @{upstream}");
        assert!(upstream.ends_with(asked), "{upstream}");
    }
    world.boop("worktree add d --branch older").fails(0, "the local older lacks commits of origin/older");
    world.sh_in("d", "git pull -q; test -e theirs");
    world.boop("worktree add e --branch peer/nothing").fails(1, "peer has no branch nothing");
}
