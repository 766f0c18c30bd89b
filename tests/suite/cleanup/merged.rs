//! Each way of being merged, and the near misses that are kept.

use super::*;

/// `w` has two commits that edit `list`, and `main` has moved on elsewhere.
fn forked() -> World {
    let world = World::new();
    world.commit("list", "1\n2\n3\n4\n5\n6\n7\n8\n9\n");
    add(&world, "w");
    world.sh_in("w", "echo ten >>list && git commit -qam Ten && echo eleven >>list && git commit -qam Eleven");
    world.commit("other", "other\n");
    world
}

const SQUASH: &str = "git merge -q --squash w && git commit -qm Squashed";

#[test]
fn an_ancestor_of_the_target() {
    assert_goes_and_returns(&with_merged(), "cleanup", "an ancestor of main");
}

#[test]
fn an_ancestor_of_the_remote_branch_alone() {
    let world = World::with_origin();
    add_unmerged(&world, "w");
    world.sh("git push -q origin w:main w:w");
    assert_goes_and_returns(&world, "cleanup", "an ancestor of origin/main");
    assert_eq!(world.sh("git -C ../origin.git rev-parse w"), world.rev("w"));
}

#[test]
#[ignore = "slow: many commands"]
fn landed_by_boop_at_exactly_this_tip() {
    let world = forked();
    world.boop("land w --strategy squash").ok();
    assert_goes_and_returns(&world, "cleanup", "landed on main");
    world.sh_in("w", "echo twelve >>list && git commit -qam Twelve");
    assert_is_work(&world, "unmerged commit");
}

#[test]
fn rebased() {
    let world = forked();
    world.sh("git cherry-pick w~1 w");
    world.commit("list", "rewritten\n");
    assert_goes_and_returns(&world, "cleanup", "rebased");
}

#[test]
fn squashed_hundreds_of_commits_ago_and_edited_since() {
    let world = forked();
    world.sh(SQUASH);
    let commit = |number| {
        format!(
            "commit refs/heads/later\ncommitter T <t@example.invalid> now\ndata 0\n{}\
             M 100644 inline list\ndata <<END\nversion {number}\nEND\n",
            if number == 0 { "from refs/heads/main\n" } else { "" }
        )
    };
    let import = "git fast-import --quiet --date-format=now && git merge -q later";
    world.script(import).stdin((0..300).map(commit).collect::<String>()).ok();
    assert_goes_and_returns(&world, "cleanup", "squashed into main");
}

#[test]
fn squashed_after_merging_the_target() {
    let world = forked();
    world.sh_in("w", "git merge -q --no-edit main");
    world.sh(SQUASH);
    world.commit("list", "rewritten\n");
    assert_goes_and_returns(&world, "cleanup", "squashed into main");
}

#[test]
fn merging_would_add_nothing() {
    let world = forked();
    world.sh("git checkout w -- list && echo more >>other && git commit -qam 'Two things'");
    assert_goes_and_returns(&world, "cleanup", "would add nothing");
}

#[test]
fn into_names_another_target() {
    let world = forked();
    world.sh("git branch next w");
    world.boop("cleanup --into nowhere").fails(1, "no branch nowhere");
    assert_goes_and_returns(&world, "cleanup --into next", "an ancestor of next");
}

#[test]
fn only_some_commits_were_picked() {
    let world = forked();
    world.sh("git cherry-pick w~1");
    assert_is_work(&world, "2 unmerged commits");
}

#[test]
fn a_difference_in_white_space_alone() {
    let world = forked();
    world.sh("echo ten >>list && git commit -qam Ten && echo '  eleven' >>list && git commit -qam Eleven");
    assert_is_work(&world, "unmerged");
}

#[test]
fn a_copy_that_the_target_has_reverted() {
    for copy in [SQUASH, "git cherry-pick main..w"] {
        let world = forked();
        world.sh(&format!("git tag before; {copy}; git checkout before list; git commit -qm Reverted"));
        assert_is_work(&world, "2 unmerged commits");
        assert_eq!(world.status("w")["merged"], false);
    }
}

#[test]
fn a_copy_whose_file_was_renamed_later() {
    let world = forked();
    world.sh(&format!("{SQUASH}; git mv list numbers; git commit -qm Renamed"));
    assert_goes_and_returns(&world, "cleanup", "squashed into main");
}

#[test]
fn bringing_back_what_was_reverted() {
    let world = World::new();
    world.commit("feature", "feature\n");
    world.sh("git revert --no-edit HEAD");
    add(&world, "w");
    world.sh_in("w", "git revert --no-edit HEAD");
    world.commit("other", "other\n");
    assert_is_work(&world, "1 unmerged commit");
}

#[test]
fn a_merge_driver_that_drops_the_branch() {
    let world = forked();
    world.sh("git config merge.ours.driver true && echo 'list merge=ours' >.git/info/attributes");
    world.commit(".gitattributes", "list merge=ours\n");
    world.commit("list", "the target's own\n");
    assert_is_work(&world, "unmerged");
}

#[test]
fn the_same_patch_in_another_place() {
    let world = World::new();
    let block = |name: &str, middle: &str| format!("{name}\n1\n2\n3\n{middle}\n4\n5\n6\n");
    world.commit("code", &(block("first", "old") + &block("second", "old")));
    add(&world, "w");
    world.write(".worktrees/w/code", block("first", "new") + &block("second", "old"));
    world.sh_in("w", "git commit -qam First");
    world.commit("code", &(block("first", "old") + &block("second", "new")));
    assert_is_work(&world, "1 unmerged commit");
}

#[test]
fn other_bytes_in_the_same_binary_file() {
    let world = World::new();
    add(&world, "w");
    world.sh_in("w", r"printf 'a\000b' >image && git add -A && git commit -qm Image");
    world.commit("image", "a\0c");
    assert_is_work(&world, "1 unmerged commit");
}

#[test]
fn no_commits_yet_even_when_brought_up_to_date() {
    let world = World::new();
    let updates = ["true", "git merge -q main", "git rebase -q main", "git reset -q --hard main", "git pull -q . main"];
    (0..updates.len()).for_each(|number| add(&world, &format!("w{number}")));
    world.commit("other", "other\n");
    for (number, update) in updates.iter().enumerate() {
        world.sh_in(&format!("w{number}"), update);
    }
    assert_eq!(column(&world.boop("cleanup").json()["kept"], "reason"), ["no commits yet"; 5]);
}

#[test]
fn one_with_no_commits_is_kept_for_its_uncommitted_files_if_it_has_any() {
    let world = World::new();
    world.boop("spawn --wait --agent shell w -m 'echo edit >README; touch new'").ok();
    let kept = world.boop("cleanup").json()["kept"].take();
    assert_eq!(column(&kept, "reason"), ["uncommitted changes: README; untracked files: new"]);
    assert_eq!(column(&kept, "code"), ["uncommitted"]);
}

#[test]
fn worktree_remove_takes_one_with_no_commits() {
    let world = World::new();
    add(&world, "w");
    assert_goes_and_returns(&world, "worktree remove w", "no commits yet");
}

#[test]
fn a_resumed_worker_that_adds_nothing_still_has_its_earlier_commits() {
    let world = World::new();
    world.worked("w", "test ! -e work || exit 0\necho work >work");
    world.boop("resume w -m true").ok();
    world.boop("wait w").ok();
    assert_has(reason(&world.boop("cleanup").json(), "kept", "w"), "1 unmerged commit");
    world.boop("worktree remove w").fails(1, "--force");
    assert_eq!(world.read(".worktrees/w/work"), "work\n");
}

#[test]
fn a_target_that_was_renamed_is_named_as_the_reason() {
    let world = World::new();
    world.worked("a", "touch a");
    world.sh("git boop land a && git branch -m trunk");
    let kept = world.boop("cleanup").json()["kept"][0]["reason"].take();
    assert_eq!(kept, "commits for main, which is gone; --into names another target");
    assert_eq!(world.boop("cleanup --into trunk").json()["removed"][0]["name"], "a");
}

#[test]
#[ignore = "slow: many commands"]
fn taking_back_a_part_of_what_was_squashed_is_work() {
    let by_hand = "git merge -q --squash $(git -C .worktrees/a rev-parse HEAD) && git commit -qm Squashed";
    for (squash, take_back) in [
        ("git boop land a --strategy squash", "git rm -q scrap"),
        ("git boop land a --strategy squash", "seq 9 >README; echo last >>README"),
        (by_hand, "git rm -q scrap"),
    ] {
        let world = World::new();
        world.sh("seq 9 >README && git commit -qam Numbers");
        world.worked("a", "touch scrap; (echo first; seq 9; echo last) >README");
        world.commit("moved", "on\n");
        world.sh(squash);
        world.sh_in("a", &format!("{take_back}; git commit -qam Less"));
        assert_eq!(world.boop("cleanup").json()["kept"][0]["name"], "a", "{squash}; {take_back}");
    }
}
