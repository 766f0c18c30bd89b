//! What `cleanup` may touch, with and without `--all-branches`.

use super::*;

/// Makes a branch with a commit by plain git, and merges it.
fn merged_branch(world: &World, name: &str) {
    world.sh(&format!(
        "git switch -qc {name} && git commit -q --allow-empty -m {name} && git switch -q - && git merge -q {name}"
    ));
}

#[test]
fn by_default_only_boops_own() {
    let world = with_merged();
    merged_branch(&world, "mine");
    assert_has(reason(&world.boop("cleanup --force mine").json(), "kept", "mine"), "--all-branches");
    world.boop("cleanup").ok();
    assert_eq!(world.branches(), ["main", "mine"]);
    world.boop("cleanup nothing").fails(1, "no worktree called nothing");
    world.boop("cleanup --force").exits(2);
}

#[test]
fn a_branch_that_was_there_before_outlives_its_worktree() {
    let world = World::new();
    world.sh("git branch w $(git commit-tree -p HEAD -m Mine 'HEAD^{tree}')");
    add(&world, "w");
    let before = Snapshot::of(&world, "w");
    assert_has(reason(&world.boop("worktree remove w").json(), "removed", "w"), "its branch stays");
    assert_eq!(world.branches(), ["main", "w"]);
    world.boop("undo").ok();
    before.assert_restored(&world, "w");
}

#[test]
fn all_branches_takes_a_branch_with_its_worktree_and_settings() {
    let world = World::with_origin();
    merged_branch(&world, "w");
    world.sh("git push -qu origin w && echo /.worktrees >>.git/info/exclude && git worktree add -q .worktrees/w w");
    assert_goes_and_returns(&world, "cleanup --all-branches", "ancestor");
    assert_eq!(world.sh("git config branch.w.remote"), "origin");
    assert_eq!(world.sh("git -C ../origin.git rev-parse w"), world.rev("origin/w"));
}

#[test]
fn all_branches_spares_targets_protected_and_current_branches() {
    let world = World::new();
    world.configure("base = 'trunk'");
    for name in ["release/1", "standing", "home", "stage", "spent"] {
        merged_branch(&world, name);
    }
    world.sh("git branch trunk && git switch -q home && git worktree add -q ../standing standing");
    world.boop("worktree add w --base stage").ok();
    let named = "cleanup --all-branches --force main trunk release/1 standing home stage";
    for command in [named, "cleanup --all-branches"] {
        let report = world.boop(command).at("../standing").json();
        assert_has(reason(&report, "kept", "trunk"), "is a target");
        assert_has(reason(&report, "kept", "stage"), "is a target");
        assert_has(reason(&report, "kept", "main"), "protected");
        assert_has(reason(&report, "kept", "release/1"), "protected");
        assert_has(reason(&report, "kept", "home"), "main worktree");
        assert_has(reason(&report, "kept", "standing"), "standing in it");
    }
    assert_eq!(trashed_names(&world), ["spent"]);
}

#[test]
fn all_branches_keeps_fresh_unmerged_and_old_ones() {
    let world = World::new();
    let old = "GIT_COMMITTER_DATE=2001-01-01T00:00:00 git commit -qm Old";
    world.sh(&format!(
        "git branch fresh && git switch -qc old && touch old && git add old && {old} && git switch -q main"
    ));
    let report = world.boop("cleanup --all-branches").json();
    assert_eq!(reason(&report, "kept", "fresh"), "no commits yet");
    assert_has(reason(&report, "kept", "old"), "1 unmerged commit");
}

#[test]
fn branches_with_similar_names_are_restored_apart() {
    let world = World::new();
    merged_branch(&world, "a/b");
    merged_branch(&world, "a-b");
    let tips = (world.rev("a/b"), world.rev("a-b"));
    world.boop("cleanup --all-branches").ok();
    assert_eq!(world.branches(), ["main"]);
    world.boop("undo a/b").ok();
    assert_eq!(world.branches(), ["a/b", "main"]);
    world.boop("undo a-b").ok();
    assert_eq!((world.rev("a/b"), world.rev("a-b")), tips);
}

#[test]
fn a_worktree_that_was_moved_by_hand_is_never_pruned() {
    let world = with_merged();
    add_merged(&world, "moved");
    world.sh("git worktree add -q --detach ../mine && mv ../mine ../elsewhere && mv .worktrees/moved ../moved");
    let report = world.boop("cleanup --all-branches").json();
    assert_eq!(column(&report["removed"], "name"), ["w"]);
    assert_has(reason(&report, "kept", "moved"), "missing");
    world.boop("cleanup --purge").ok();
    assert_eq!(
        world.sh("git -C ../elsewhere log -1 --format=%s && git -C ../moved branch --show-current"),
        "Add moved\nmoved"
    );
}

#[test]
fn a_record_goes_once_its_worktree_and_branch_were_removed_by_hand() {
    let world = with_merged();
    world.sh("git worktree remove .worktrees/w && git branch -qd w");
    assert_has(reason(&world.boop("cleanup").json(), "removed", "w"), "by hand");
    world.assert_nothing_made();
    world.boop("undo").ok();
    assert!(world.exists(".git/boop/worktrees/w/record.json"));
}

#[test]
fn a_dry_run_changes_nothing() {
    let world = with_merged();
    let before = Snapshot::of(&world, "w");
    assert_has(world.boop("cleanup -n").ok().stdout, "would remove");
    before.assert_restored(&world, "w");
    world.boop("undo").fails(1, "nothing to undo");
    world.boop("cleanup").ok();
    assert_has(world.boop("undo -n").ok().stdout, "would undo the removal of w");
    assert_has(world.boop("cleanup --purge -n").ok().stdout, "would delete w");
    assert_eq!(trashed_names(&world), ["w"]);
    world.assert_nothing_made();
}

#[test]
fn branches_with_names_that_git_barely_allows_go_and_return() {
    let world = with_merged();
    world.sh("for name in @ HEAD -x; do git update-ref refs/heads/$name main~; done");
    let before = world.branches();
    world.boop("cleanup --all-branches").ok();
    assert_eq!(world.branches(), ["main"]);
    world.boop("undo").ok();
    assert_eq!(world.branches(), before);
}

#[test]
fn the_reflog_returns_without_the_commits_that_gc_has_taken() {
    let world = World::new();
    world.sh("git switch -qc topic; git commit -q --allow-empty -m Draft; git commit -q --allow-empty --amend -m Final
        git switch -q main; git branch fresh; git merge -q topic");
    let reflog = || world.sh("git reflog --format=%gs topic");
    let before = reflog();
    let remove = || world.boop("cleanup --all-branches --force topic fresh").ok();
    remove();
    world.boop("undo").ok();
    assert_eq!(reflog(), before);

    remove();
    sweep_and_gc(&world);
    world.boop("undo").ok();
    assert_eq!(reflog(), "commit (amend): Final\nbranch: Created from HEAD");
    assert_eq!(world.script("git fsck --no-dangling; git rev-parse topic@{1}").ok().stderr, "");
    assert_eq!(reason(&world.boop("cleanup --all-branches").json(), "kept", "fresh"), "no commits yet");
}
