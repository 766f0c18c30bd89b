//! No command reads the history below the work, which in a large repository would take seconds each time.

use crate::support::{World, assert_has, column};

/// Whatever reads one of its old commits fails.
fn world() -> World {
    let world = World::new();
    let commit = "GIT_COMMITTER_DATE=\"$((2000 + year))-01-01 12:00\" git commit -q --allow-empty -m Later";
    world.sh(&format!("for year in $(seq 20); do {commit}; done"));
    world.sh("old=.git/objects/$(git rev-parse main~15 | sed 's|..|&/|'); rm -f $old; echo unreadable >$old");
    world
}

#[test]
fn uncommitted_work_is_saved_shown_and_tried() {
    let world = world();
    world.boop("spawn --wait --agent shell w -m 'echo staged >file; git add file; echo edited >>file'").ok();
    assert_eq!(column(&world.boop("rewind w --list").json()["checkpoints"], "uncommitted"), ["1"]);
    world.commit("other", "other\n");
    assert_eq!(world.boop("status").ok().stderr, "");
    assert_has(world.boop("diff w").ok().stdout, "+edited");
    assert_has(world.boop("land w --commit --dry-run").ok().stdout, "would-land");
}

#[test]
fn branches_land_again_after_an_undo_and_with_several_merge_bases() {
    let world = world();
    for name in ["a", "b", "both"] {
        world.worked(name, &format!("echo {name} >{name}"));
    }
    world.sh_in("both", "for other in a b; do git merge -q --no-edit $(git -C ../$other rev-parse HEAD); done");
    world.commit("other", "other\n");
    world.boop("land a b").ok();
    world.boop("undo").ok();
    world.commit("more", "more\n");
    world.boop("land b a").ok();
    assert_eq!(world.boop("status").ok().stderr, "");
    assert_has(world.boop("diff both").ok().stdout, "+both");
    world.boop("land both --cleanup").ok();
    assert_has(world.boop("report").ok().stdout, "Landed");
    assert_eq!(world.sh("cat a b both"), "a\nb\nboth");
}

#[test]
fn a_worktree_whose_branch_is_gone_is_removed_and_restored() {
    let world = world();
    world.worked("w", "echo work >file");
    world.sh_in("w", &format!("git checkout -q --detach; git branch -qD {}; git add -A", world.branch_of("w")));
    world.boop("worktree remove --force w").ok();
    world.boop("undo").ok();
    assert_eq!(world.sh_in("w", "git show HEAD:file"), "work");
}
