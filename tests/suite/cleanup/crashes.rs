//! A kill between any two durable steps loses nothing.

use super::*;

/// `w` has an unmerged commit, and staged, unstaged and untracked work.
fn with_work() -> (World, Snapshot) {
    let world = World::new();
    world.commit("docs/guide", "guide\n");
    add_unmerged(&world, "w");
    world.sh_in("w", "echo staged >README && git add README && echo later >README && echo note >note");
    let before = Snapshot::of(&world, "w");
    (world, before)
}

#[track_caller]
fn assert_next_command_puts_it_back(world: &World, before: &Snapshot) {
    world.sh("git worktree prune && git gc -q --prune=now");
    assert_has(world.boop("status").ok().stderr, "put w back");
    before.assert_restored(world, "w");
    assert_eq!(world.status("w")["ahead"], 1);
    assert_eq!(world.sh("git for-each-ref refs/boop; ls .git/boop/trash"), "");
}

#[test]
#[ignore = "slow: many commands"]
fn a_killed_removal_is_taken_back() {
    let (world, before) = with_work();
    for step in ["recorded", "refs-kept", "git-dir-moved", "files-moved", "moved", "branches-deleted"] {
        world.boop("cleanup --force w").crashes_at(&format!("trash-{step}"));
        assert_next_command_puts_it_back(&world, &before);
    }
}

#[test]
#[ignore = "slow: many commands"]
fn what_a_killed_add_left_is_cleaned_up_and_can_return() {
    let world = World::new();
    for point in ["make-recorded", "make-branch-created", "make-registered", "make-checked-out"] {
        world.boop("worktree add w --branch w").crashes_at(point);
        assert_has(reason(&world.boop("cleanup").json(), "removed", "w"), "half made");
        world.assert_nothing_made();
        await_sweeper(&world);
        world.boop("undo").ok();
        add(&world, "w");
        assert_eq!(world.sh_in("w", "git status --porcelain && cat README"), "hello");
        world.boop("worktree remove w").ok();
    }
}

#[test]
#[ignore = "slow: many commands"]
fn a_killed_undo_is_finished() {
    let (world, before) = with_work();
    for step in ["refilled", "branch-restored", "files-moved", "files-restored", "slot-emptied"] {
        world.boop("cleanup --force w").ok();
        await_sweeper(&world);
        world.boop("undo").crashes_at(&format!("undo-{step}"));
        assert_next_command_puts_it_back(&world, &before);
    }
}

#[test]
fn a_branch_name_taken_after_a_kill_costs_no_commit() {
    let (world, _) = with_work();
    let tip = world.rev("w");
    world.boop("cleanup --force w").crashes_at("trash-branches-deleted");
    world.sh("git branch w main");
    assert_has(world.boop("status").ok().stderr, "its earlier ones are on w-");
    assert_has(world.sh(&format!("git branch --contains {tip}")), "w-");
}

#[test]
fn a_path_taken_after_a_kill_leaves_the_work_in_the_trash() {
    let (world, _) = with_work();
    world.boop("cleanup --force w").crashes_at("trash-branches-deleted");
    world.write(".worktrees/w/squatter", "");
    assert_has(world.boop("status").ok().stderr, "stays in the trash");
    world.sh("rm -r .worktrees/w && git worktree add -q --detach ../w");
    world.boop("undo").ok();
    assert_eq!(world.sh_in("w", "git show :README && git branch --show-current"), "staged\nw");
}

/// Gives where the files are, once the sweeper has listed them and died.
fn kill_sweeper(world: &World, point: &str) -> PathBuf {
    let id = world.boop("cleanup --force w").env("BOOP_CRASH_AT", point).json()["undo"].take();
    let slot = world.main.join(".git/boop/trash").join(id.as_str().unwrap()).join("0");
    eventually("the sweeper's list", || slot.join("dropped.json").exists());
    std::fs::File::open(world.main.join(".git/boop/locks/sweeper")).unwrap().lock().unwrap();
    assert!(!slot.join("swept.json").exists());
    slot.join("files")
}

#[test]
#[ignore = "slow: many commands"]
fn a_killed_sweeper_is_undone_or_picked_up_again() {
    let (world, before) = with_work();
    for point in ["sweep-listed", "sweep-files-dropped"] {
        kill_sweeper(&world, point);
        world.boop("undo").ok();
        before.assert_restored(&world, "w");
        let files = kill_sweeper(&world, point);
        world.boop("cleanup").ok();
        sweep_and_gc(&world);
        assert!(!files.join("docs").exists());
        world.boop("undo").ok();
        before.assert_restored(&world, "w");
    }
}

#[test]
fn a_file_edited_after_the_sweeper_listed_it_is_kept() {
    let (world, _) = with_work();
    world.write(kill_sweeper(&world, "sweep-listed").join("docs/guide"), "edited\n");
    world.boop("cleanup").ok();
    await_sweeper(&world);
    world.boop("undo").ok();
    assert_eq!(world.read(".worktrees/w/docs/guide"), "edited\n");
}

#[test]
fn a_killed_purge_can_be_repeated() {
    let (world, _) = with_work();
    world.boop("cleanup --force w").ok();
    await_sweeper(&world);
    world.boop("cleanup --purge").crashes_at("drop-files-doomed");
    world.boop("undo").fails(1, "its files are missing");
    world.boop("cleanup --purge").ok();
    assert_eq!(world.sh("git for-each-ref refs/boop; find .git/boop -name note"), "");
    world.assert_nothing_made();
}
