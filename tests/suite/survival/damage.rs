//! Files that a power cut or a full disk has left empty: each hint to run `doctor --fix` leads to a repair.

use crate::support::{World, assert_has, eventually};

fn with_work() -> World {
    let world = World::new();
    world.commit("docs/guide", "guide\n");
    world.worked("w", "echo work >file");
    world.sh_in("w", "echo later >README; echo note >note");
    world
}

#[track_caller]
fn assert_work_lands(world: &World) {
    assert_eq!(world.sh_in("w", "git status --porcelain"), "M README\n?? note");
    world.boop("land w --commit --verify 'test -e docs/guide'").ok();
    assert_eq!(world.sh("cat README note file docs/guide; git fsck --no-dangling"), "later\nnote\nwork\nguide");
}

#[test]
#[ignore = "slow: every file"]
fn an_empty_file_of_a_worktrees_git_directory_is_written_again() {
    let each =
        ["index", "HEAD", "commondir", "gitdir", "boop-id", "../../refs/heads/issues/*", "../../../.worktrees/w/.git"];
    for damaged in each.into_iter().chain(["index HEAD commondir gitdir boop-id"]) {
        let world = with_work();
        world.sh(&format!("cd .git/worktrees/w; for file in {damaged}; do : >$file; done"));
        assert_has(world.boop("doctor").exits(1).stdout, "doctor --fix");
        world.boop("doctor --fix").ok();
        world.boop("doctor").ok();
        assert_work_lands(&world);
    }
}

#[test]
#[ignore = "slow: every file"]
fn a_damaged_worktree_for_checks_blames_no_branch() {
    for damaged in ["index", "HEAD", "commondir"] {
        let world = with_work();
        world.boop("land w --commit --verify-only --verify true").run();
        world.sh(&format!(": >.git/worktrees/check/{damaged}"));
        if damaged == "commondir" {
            // It makes all of git's commands fail, so a person comes to `doctor` first.
            world.boop("doctor --fix").ok();
        }
        assert_work_lands(&world);
    }
}

#[test]
#[ignore = "slow: every document"]
fn a_removal_with_a_damaged_document_comes_back_whole() {
    for damaged in ["trash/*/0/dropped.json", "trash/*/0/swept.json", "trash/*/0/record/record.json", "order.json"] {
        let world = with_work();
        world.boop("cleanup --force w").ok();
        eventually("the sweeper", || world.script("ls .git/boop/trash/*/0/swept.json").run().code == Some(0));
        world.sh(&format!("for file in .git/boop/{damaged}; do test -s $file; : >$file; done"));
        world.boop("doctor --fix").ok();
        world.boop("undo w").ok();
        world.boop("doctor --fix").ok();
        assert_work_lands(&world);
    }
}

#[test]
#[ignore = "slow: every journal"]
fn every_damaged_journal_is_set_aside() {
    for journal in ["worktrees/w/fix.json", "worktrees/w/merges.json", "steps/w.json", "undo.json"] {
        let world = with_work();
        world.write(format!(".git/boop/{journal}"), "");
        assert_has(world.boop("doctor").exits(1).stdout, journal);
        world.boop("doctor --fix").ok();
        assert_work_lands(&world);
    }
}

#[test]
fn a_file_whose_object_is_empty_is_never_dropped_and_the_object_can_be_written_again() {
    let world = World::new();
    world.worked("w", "echo work >file");
    world.sh_in("w", "file=$(git rev-parse --git-path objects)/$(git rev-parse HEAD:file | sed 's,..,&/,'); chmod +w $file; : >$file");
    assert_has(world.boop("cleanup --force w").ok().stdout, "removed");
    eventually("the sweeper", || world.script("ls .git/boop/trash/*/0/swept.json").run().code == Some(0));
    assert_eq!(world.sh("cat .git/boop/trash/*/0/files/file"), "work");
    world.boop("undo").ok();
    assert_has(world.boop("doctor --fix").ok().stdout, "1 empty file");
    assert_eq!(
        world.sh_in("w", "git hash-object -w file >/dev/null; git fsck --no-dangling; git show HEAD:file"),
        "work"
    );
}
