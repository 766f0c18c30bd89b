//! Branches that may not enter the queue.

use serde_json::json;

use super::{branch, follow, land_one, outcomes};
use crate::support::{GATE, World, assert_has};

#[test]
fn a_live_worker() {
    let world = World::new();
    world.spawn("work", &format!("echo a >a; git add a; git commit -qm A; echo >\"$TEST_ROOT/committed\"\n{GATE}"));
    world.await_line("../committed");
    let result = land_one(&world, "work --commit", 1, "refused");
    assert_has(&result["reason"], "running");
    assert!(!world.exists("a"));
    world.open_gate();
    follow(&world, &result, "");
    assert!(world.exists("a"));
}

#[test]
fn uncommitted_changes_unless_they_are_to_be_committed() {
    let world = World::new();
    world.worked("work", "echo a >a");
    world.sh("git branch release; git config status.showUntrackedFiles no");
    world.sh_in("work", "echo more >>a; echo b >b");
    let result = land_one(&world, "--all --into release", 1, "refused");
    assert_has(&result["reason"], "uncommitted changes: a, b");

    let tip = world.sh_in("work", "git rev-parse HEAD");
    land_one(&world, "work --commit --dry-run", 0, "would-land");
    assert_eq!(world.sh_in("work", "git rev-parse HEAD"), tip);

    follow(&world, &result, "");
    assert_eq!(world.sh("git show release:a release:b"), "a\nmore\nb");
    assert!(!world.exists("a"), "the printed command forgot --into");
}

#[test]
fn committing_leaves_seeded_files_out_even_when_gitignore_shows_them() {
    let world = World::new();
    world.worked("work", "echo a >a");
    world.sh_in("work", "echo '!.env' >>.gitignore");
    land_one(&world, "work --commit", 0, "landed");
    assert_eq!(world.sh("git ls-files"), ".gitignore\nREADME\na");
}

#[test]
#[ignore = "slow: every way to leave it"]
fn a_head_that_left_its_branch() {
    for leave in ["git switch -q --detach", "git switch -qc elsewhere"] {
        let world = World::new();
        world.worked("work", &format!("echo a >a; git add a; git commit -qm Stale; {leave}; echo b >b"));
        let result = land_one(&world, "work", 1, "refused");
        assert_has(&result["reason"], "its HEAD has left");
        assert_has(&result["reason"], &world.sh_in("work", "git log -1 --abbrev=9 --format='%h %s'"));
        assert!(!world.exists("a"));
        follow(&world, &result, "");
        assert_eq!(world.sh("cat a b"), "a\nb");
    }
}

#[test]
fn a_merge_in_progress_in_the_worktree_even_with_commit() {
    let world = World::new();
    world.worked("work", "echo theirs >README");
    world.commit("README", "ours\n");
    world.sh_in("work", "! git merge main");
    assert_has(&land_one(&world, "work --commit", 1, "refused")["reason"], "a merge is in progress");
    assert_eq!(world.sh_in("work", "git status --porcelain"), "UU README");
}

#[test]
fn unrelated_history_the_target_itself_and_a_broken_worktree() {
    let world = World::new();
    world.worked("broken", "echo a >a");
    world.sh("rm .worktrees/broken/.git; git branch alien $(git commit-tree -m Alien 'main^{tree}')");
    let before = world.rev("main");
    let report = world.boop("land alien main broken").json_exiting(1);
    assert_eq!(outcomes(&report), ["refused"; 3]);
    for (index, reason) in ["unrelated to main", "the target itself", "lost its .git file"].into_iter().enumerate() {
        assert_has(&report["results"][index]["reason"], reason);
    }
    assert_eq!(world.rev("main"), before);
}

#[test]
#[ignore = "slow: many commands"]
fn commits_that_add_seeded_files_even_if_a_later_one_removes_them() {
    let world = World::new();
    world.write(".env", "SECRET=1\n");
    world.worked(
        "work",
        "git add -f .env; git commit -qm Secret; git rm -q --cached .env
        git add -f ORCHESTRATOR_TASK.md; echo a >a",
    );
    let result = land_one(&world, "work", 1, "refused");
    assert_has(&result["reason"], "adds .env, which boop seeded");
    assert_eq!(result["files"], json!([".env", "ORCHESTRATOR_TASK.md"]));
    follow(&world, &result, "");
    assert_eq!(world.sh("cat a .env; git log --format=%s main -- .env ORCHESTRATOR_TASK.md"), "a\nSECRET=1");

    branch(&world, "plain", "echo other >.env; git add -f .env; echo b >b");
    follow(&world, &land_one(&world, "plain", 1, "refused"), "");
    assert_eq!(world.sh("cat b .env"), "b\nSECRET=1");
}

#[test]
fn a_tracked_env_file_may_be_changed() {
    let world = World::new();
    world.commit(".env", "MODE=old\n");
    world.worked("work", "echo MODE=new >.env");
    land_one(&world, "work --verify 'grep -x MODE=new .env'", 0, "landed");
}

#[test]
fn bad_arguments_land_nothing() {
    let world = World::new();
    world.worked("work", "echo a >a");
    world.boop("land work wrok").fails(1, "the nearest worktree is work");
    world.boop("land work --into nowhere").fails(1, "no branch nowhere");
    world.boop("land work --push").fails(1, "no remote");
    world.boop("land").fails(1, "is the target itself");
    for flags in ["--batch 0", "--strategy octopus", "--all", "--verify true --no-verify", "-n --verify-only"] {
        world.boop(&format!("land work {flags}")).exits(2);
    }
    world.sh("git switch -q --detach");
    world.boop("land").fails(1, "HEAD is detached");
    assert_eq!(world.sh("git rev-list --count main"), "1");
}

#[test]
fn a_half_made_worktree_even_with_commit() {
    let world = World::new();
    world.boop("worktree add w").crashes_at("make-checked-out");
    world.sh("rm .worktrees/w/README .git/worktrees/w/index");
    assert_has(&land_one(&world, "w --commit", 1, "refused")["reason"], "half made");
    assert_eq!(world.read("README"), "hello\n");
}

#[test]
fn the_current_worktree_when_its_target_cannot_be_read() {
    let world = World::new();
    world.sh("git branch develop");
    world.boop("worktree add w --base develop").ok();
    world.sh_in("w", "touch work; git add work; git commit -qm Work");
    world.write(".git/boop/worktrees/w/record.json", "damaged");
    world.boop("land").at(world.worktree("w")).fails(1, "its target is unknown");
    assert!(!world.exists("work"));
}

#[test]
fn a_conflict_that_no_merge_is_waiting_for_even_with_commit() {
    let world = World::new();
    world.worked("a", "echo stashed >README; git stash -q; echo committed >README");
    world.sh_in("a", "! git stash pop");
    let before = world.rev("main");
    assert_has(&land_one(&world, "a --commit", 1, "refused")["reason"], "unresolved conflicts: README");
    assert_eq!(world.rev("main"), before);
    world.sh_in("a", "echo both >README; git add README");
    land_one(&world, "a --commit", 0, "landed");
}
