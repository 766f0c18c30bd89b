//! Undoing a `land`.

use super::*;

fn landed(world: World, options: &str) -> (World, String) {
    add_unmerged(&world, "a");
    add_unmerged(&world, "b");
    let before = world.rev("main");
    world.boop(&format!("land a b {options}")).ok();
    (world, before)
}

#[track_caller]
fn assert_refused(world: &World, why: &str) {
    let tip = world.rev("main");
    world.boop("undo").fails(1, why);
    assert_eq!(world.rev("main"), tip);
}

#[test]
#[ignore = "slow: many commands"]
fn the_whole_command_is_reversed_with_each_strategy() {
    for strategy in ["merge", "squash", "rebase"] {
        let (world, before) = landed(World::new(), &format!("--strategy {strategy}"));
        world.write("README", "my edit\n");
        assert_has(world.boop("undo").ok().stdout, "undid the landing of a, b on main");
        assert_eq!(world.rev("main"), before);
        assert_eq!(world.sh("git status --porcelain"), "M README");
        assert_eq!(column(&world.boop("cleanup").json()["kept"], "name"), ["a", "b"]);
    }
}

#[test]
fn land_with_cleanup_is_one_entry() {
    let (world, before) = landed(World::new(), "--cleanup --strategy squash");
    world.assert_nothing_made();
    sweep_and_gc(&world);
    assert_has(world.boop("undo").ok().stdout, "on main and the removal of a, b");
    assert_eq!(world.rev("main"), before);
    assert_eq!(world.sh_in("b", "git status --porcelain && cat b.txt"), "b");
    world.boop("undo").fails(1, "nothing to undo");
}

#[test]
fn refused_once_the_target_has_moved_though_a_worktree_can_return() {
    let (world, _) = landed(World::new(), "--cleanup");
    world.commit("later", "later\n");
    assert_refused(&world, "main has moved since");
    world.boop("undo a").ok();
    assert_eq!(world.branches(), ["a", "main"]);
}

#[test]
#[ignore = "slow: many commands"]
fn refused_once_pushed_by_boop_or_by_hand() {
    assert_refused(&landed(World::with_origin(), "--push").0, "it was pushed");
    let (world, _) = landed(World::with_origin(), "");
    world.sh("git push -q origin main");
    assert_refused(&world, "it was pushed");
}

#[test]
fn refused_while_only_the_target_has_the_work() {
    let (world, before) = landed(World::new(), "");
    let tip = world.rev("b");
    world.sh_in("b", "git reset -q --hard HEAD~1");
    assert_refused(&world, "the branch b was rewritten");
    world.sh("git worktree remove .worktrees/b && git branch -qD b");
    assert_refused(&world, "the branch b is gone");
    world.sh(&format!("git branch spare {tip}"));
    world.boop("undo").ok();
    assert_eq!(world.rev("main"), before);
}

#[test]
fn refused_over_an_edit_of_a_landed_file() {
    let (world, _) = landed(World::new(), "");
    world.write("a.txt", "my edit\n");
    assert_refused(&world, "a.txt");
    assert_eq!(world.read("a.txt"), "my edit\n");
}

#[test]
fn a_worktree_that_was_removed_while_it_was_landing_returns_by_name() {
    let world = World::new();
    add_unmerged(&world, "w");
    world.boop("land w --verify").arg("git boop -C \"$BOOP_MAIN\" worktree remove --force w").ok();
    world.boop("undo w").ok();
    assert_eq!(world.sh("cat w.txt .worktrees/w/w.txt"), "w\nw");
    world.boop("undo w").ok();
    assert!(!world.exists("w.txt"));
}
