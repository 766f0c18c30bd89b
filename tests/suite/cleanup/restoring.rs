//! What `undo` brings back, and where.

use super::*;

#[test]
fn an_edited_env_returns_and_never_enters_git() {
    let world = with_merged();
    world.sh_in("w", "echo TOKEN=hunter2 >>.env && echo hunter2 >key.ignored");
    assert_goes_and_returns(&world, "cleanup", "ancestor");
    world.sh_in("w", "echo staged >README && git add README");
    world.boop("cleanup --force w").ok();
    await_sweeper(&world);
    assert!(!world.sh("git cat-file --batch-all-objects --batch").contains("hunter2"));
    assert_eq!(world.mode(trashed_files(&world).join("../..")), 0o700);
}

#[test]
fn the_record_and_the_log_return_and_undo_says_what_and_when() {
    let world = World::new();
    world.worked("w", "echo 'I was here' && touch work");
    let before = world.status("w");
    world.boop("worktree remove --force w").ok();
    world.assert_nothing_made();
    let said = world.boop("undo").ok().stdout;
    assert_has(&said, "undid the removal of w, from 20");
    assert_has(&said, " ago)");
    for key in ["state", "branch", "path", "offset", "ports", "start", "ahead"] {
        assert_eq!(world.status("w")[key], before[key]);
    }
    assert_has(world.boop("logs w").ok().stdout, "I was here");
    assert_eq!(world.sh("git for-each-ref refs/boop"), "");
    world.boop("undo").fails(1, "nothing to undo");
}

#[test]
fn force_is_a_quarantine_whose_files_can_be_read() {
    let world = with_merged();
    world.sh_in("w", "echo staged >staged && git add staged && echo note >note");
    world.boop("worktree remove --force w").ok();
    await_sweeper(&world);
    let files = trashed_files(&world);
    assert_eq!(world.read(files.join("staged")) + &world.read(files.join("note")), "staged\nnote\n");
    assert_has(world.boop("undo --list").ok().stdout, files.strip_prefix(&world.main).unwrap().to_str().unwrap());
}

#[test]
fn a_commit_that_only_the_reflog_has_survives_gc() {
    let world = with_merged();
    let lost = world.sh_in("w", "git commit -q --allow-empty -m Dropped && git rev-parse HEAD && git reset -q HEAD~1");
    assert_goes_and_returns(&world, "cleanup", "ancestor");
    assert_eq!(world.sh_in("w", "git rev-parse 'HEAD@{1}'"), lost);
}

#[test]
fn one_entry_per_command_by_id_or_by_name() {
    let world = World::new();
    ["a", "b", "c"].iter().for_each(|name| add_merged(&world, name));
    let first = world.boop("cleanup a b").json()["undo"].as_str().unwrap().to_owned();
    world.boop("cleanup").ok();
    world.boop(&format!("undo {first} --as other")).fails(1, "exactly one");
    world.boop("undo nothing").fails(1, "undo --list");
    assert_eq!(column(&world.boop(&format!("undo {first}")).json()["restored"], "name"), ["a", "b"]);
    assert_eq!(trashed_names(&world), ["c"]);
}

#[test]
#[ignore = "slow: many commands"]
fn a_reused_name_is_refused_and_as_restores_beside_it() {
    let world = with_submodule();
    world.sh_in("w", "echo first >attempt && git add attempt");
    world.boop("cleanup --force w").ok();
    add(&world, "w");
    let second = Snapshot::of(&world, "w");
    sweep_and_gc(&world);
    world.boop("undo").fails(1, "--as");
    world.boop("undo w --as old").ok();
    second.assert_restored(&world, "w");
    assert_eq!(world.sh_in("old", "git status --porcelain && cat attempt lib/src/code"), "A  attempt\nfirst\ncode");
    assert_eq!(world.sh_in("old", "git branch --show-current"), world.branch_of("old"));
    assert_eq!(world.sh_in("old", "git -C lib rev-parse --show-toplevel"), world.worktree("old/lib").to_str().unwrap());
    assert_ne!(world.status("old")["offset"], world.status("w")["offset"]);
}

#[test]
fn a_reused_path_or_branch_is_refused_and_left_alone() {
    let world = with_merged();
    let before = Snapshot::of(&world, "w");
    world.boop("cleanup").ok();
    world.write(".worktrees/w/mine", "mine");
    world.boop("undo").fails(1, "the path");
    assert_eq!(world.read(".worktrees/w/mine"), "mine");
    world.sh("rm -r .worktrees/w && git branch w HEAD~1");
    world.boop("undo").fails(1, "the branch name w is in use");
    world.sh("git branch -qm w w/inner");
    world.boop("undo").fails(1, "the branch name w is in use");
    world.sh("git branch -qD w/inner");
    world.boop("undo").ok();
    before.assert_restored(&world, "w");
}

#[test]
fn two_worktrees_never_get_one_git_directory() {
    let world = with_merged();
    add_merged(&world, "w1");
    world.boop("cleanup").ok();
    world.sh("git worktree add -q --detach ../w");
    world.boop("undo").ok();
    for name in ["w", "w1"] {
        assert_eq!(world.sh_in(name, "git status --porcelain && git branch --show-current"), name);
    }
}

#[test]
fn the_trash_follows_a_repository_that_is_moved() {
    let mut world = with_submodule();
    world.sh_in("w", "echo note >note");
    world.boop("cleanup --force w").ok();
    await_sweeper(&world);
    world.sh("mv ../app ../moved");
    world.main = world.root.join("moved");
    world.boop("undo").ok();
    assert_eq!(world.sh_in("w", "git status --porcelain && cat note lib/src/code"), "?? note\nnote\ncode");
    assert_eq!(world.status("w")["path"], world.worktree("w").to_str().unwrap());
}

#[test]
fn a_copy_of_the_repository_leaves_the_original_alone() {
    let world = with_merged();
    add_merged(&world, "live");
    world.sh_in("w", "echo note >note");
    let (trashed, live) = (Snapshot::of(&world, "w"), Snapshot::of(&world, "live"));
    world.boop("cleanup --force w").ok();
    await_sweeper(&world);
    world.sh("cp -Rp ../app ../copy");
    for command in ["undo", "cleanup --force live", "cleanup --purge"] {
        world.boop(command).at("../copy").ok();
    }
    assert_eq!(world.read("../copy/.worktrees/w/note"), "note\n");
    world.boop("undo").ok();
    trashed.assert_restored(&world, "w");
    live.assert_restored(&world, "live");
}

#[test]
fn files_that_are_out_of_reach_stay_in_the_trash() {
    let world = with_merged();
    let before = Snapshot::of(&world, "w");
    world.boop("cleanup").ok();
    await_sweeper(&world);
    let (files, away) = (trashed_files(&world), world.root.join("away"));
    std::fs::rename(&files, &away).unwrap();
    world.boop("undo").fails(1, "its files are missing");
    std::fs::rename(away, files).unwrap();
    world.boop("undo").ok();
    before.assert_restored(&world, "w");
}

#[test]
#[ignore = "needs /dev/shm, as a second file system"]
fn a_worktree_on_another_file_system() {
    let (world, other) = (World::new(), tempfile::tempdir_in("/dev/shm").unwrap());
    std::os::unix::fs::symlink(other.path(), world.main.join(".worktrees")).unwrap();
    world.sh("echo /.worktrees >>.git/info/exclude");
    add_merged(&world, "w");
    world.sh_in("w", "echo note >note");
    assert_is_work(&world, "untracked");
    world.boop("cleanup --force w").ok();
    await_sweeper(&world);
    let files = trashed_files(&world);
    assert!(files.starts_with(other.path()));
    world.sh("cp -Rp ../app ../copy");
    world.boop("undo").at("../copy").fails(1, "copied from");
    world.boop("cleanup --purge").at("../copy").ok();
    assert_eq!(world.read(files.join("note")), "note\n");
    world.boop("cleanup --purge").ok();
    assert!(!files.exists());
}
