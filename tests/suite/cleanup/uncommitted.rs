//! Every kind of work that git would delete without a word is kept, and survives `--force`.

use super::*;
use crate::support::GATE;

/// Gives the world, with `w` removed by force and brought back.
#[track_caller]
fn after(script: &str, why: &str) -> World {
    let world = with_merged();
    world.sh_in("w", script);
    assert_is_work(&world, why);
    world
}

#[test]
fn edited_and_deleted_files() {
    after("echo edit >>README && rm w.txt", "uncommitted changes: README, w.txt");
}

#[test]
fn staged_content_that_no_file_has() {
    let world = after("echo staged >README && git add README && echo later >README", "uncommitted changes");
    assert_eq!(world.sh_in("w", "git show :README && git commit -qm Staged"), "staged");
}

#[test]
fn untracked_files_that_a_setting_hides() {
    after("git config status.showUntrackedFiles no && echo note >note", "untracked files: note");
}

#[test]
fn an_edit_behind_skip_worktree() {
    after("git update-index --skip-worktree README && echo edit >README", "hidden by skip-worktree");
}

#[test]
fn an_edit_behind_assume_unchanged() {
    after("git update-index --assume-unchanged README && echo edit >README", "assume-unchanged: README");
}

#[test]
fn commits_on_a_detached_head() {
    after("git switch -q --detach && echo x >x && git add x && git commit -qm Detached", "a detached HEAD");
}

#[test]
fn another_branch_that_is_deleted_while_the_worktree_is_in_the_trash() {
    let world = with_merged();
    world.sh("git config core.logAllRefUpdates false && rm -rf .git/worktrees/w/logs");
    world.sh_in("w", "git switch -qc side && echo side >side && git add side && git commit -qm Side");
    world.boop("cleanup --force w").ok();
    world.sh("git branch -qD side");
    sweep_and_gc(&world);
    world.boop("undo").ok();
    assert_eq!(world.sh_in("w", "cat side && git show :side"), "side\nside");
}

#[test]
fn commits_under_a_private_ref() {
    let script = "git update-ref refs/worktree/spare $(git commit-tree -m Spare 'HEAD^{tree}')";
    let world = after(script, "refs/worktree/spare");
    assert_eq!(world.sh_in("w", "git log --format=%s refs/worktree/spare"), "Spare");
}

#[test]
#[ignore = "needs git 2.45, for reftable"]
fn private_and_detached_commits_in_a_reftable() {
    let world = World::initialised_with("--ref-format=reftable");
    add_merged(&world, "w");
    world.sh_in("w", "git update-ref refs/worktree/spare $(git commit-tree -m Spare 'HEAD^{tree}')");
    world.sh_in("w", "git switch -q --detach && git commit -q --allow-empty -m Detached");
    assert_is_work(&world, "refs/worktree/spare");
    assert_eq!(world.sh_in("w", "git log --no-walk=unsorted --format=%s refs/worktree/spare HEAD"), "Spare\nDetached");
}

#[test]
fn a_paused_rebase_with_its_autostash() {
    let script = "echo stashed >README
        GIT_SEQUENCE_EDITOR='echo break >>' git rebase -q -i --autostash HEAD~1
        git commit -q --allow-empty -m Inside";
    let world = after(script, "a rebase in progress");
    assert_eq!(
        world.sh_in("w", "git rebase --continue >&2 && git log -1 --format=%s w && cat README"),
        "Inside\nstashed"
    );
}

#[test]
fn a_merge_in_conflict() {
    let script = "git switch -q --detach HEAD~1 && echo theirs >w.txt && git add w.txt && git commit -qm Theirs
        theirs=$(git rev-parse HEAD) && git switch -q w && ! git merge -q $theirs";
    let world = after(script, "a merge in progress");
    assert_eq!(world.sh_in("w", "git show :3:w.txt && git log -1 --format=%s MERGE_HEAD"), "theirs\nTheirs");
}

#[test]
fn an_untracked_repository() {
    after("git init -q inner && git -C inner commit -q --allow-empty -m Inner", "untracked files: inner");
}

#[test]
fn repositories_in_ignored_directories() {
    after("git init -q a.ignored/inner && git init -q --bare b.ignored", "repository: a.ignored/inner, b.ignored");
}

#[test]
fn a_repository_that_was_committed_as_a_link_and_merged() {
    let script = "git init -q inner && git -C inner commit -q --allow-empty -m Inner
        git add inner && git commit -qm Link && git -C ../.. merge -q w";
    after(script, "a nested repository: inner");
}

#[test]
#[ignore = "slow: many commands"]
fn a_commit_only_in_a_submodule() {
    let world = with_submodule();
    world.sh_in("w", "cd lib && echo more >>src/code && git commit -qam Sole && cd .. && git commit -qam Bump");
    world.sh("git merge -q w");
    assert_is_work(&world, "only in a submodule: lib");
    assert_eq!(world.sh_in("w", "git -C lib log -1 --format=%s"), "Sole");
}

#[test]
#[ignore = "slow: many commands"]
fn a_commit_only_in_a_submodule_after_deinit() {
    let world = with_submodule();
    world.sh_in("w", "git -C lib switch -qc mine && git -C lib commit -q --allow-empty -m Sole");
    world.sh_in("w", "git submodule -q deinit -f lib");
    assert_is_work(&world, "only in a submodule: lib");
    assert_eq!(world.sh_in("w", "git submodule -q update --init && git -C lib log -1 --format=%s mine"), "Sole");
}

#[test]
#[ignore = "slow: many commands"]
fn edits_in_a_submodule_that_settings_hide() {
    let world = with_submodule();
    world.sh_in("w", "git config submodule.lib.ignore all && cd lib && git update-index --assume-unchanged src/code");
    world.write(".worktrees/w/lib/src/code", "edit\n");
    assert_is_work(&world, "lib/src/code");
}

#[test]
#[ignore = "slow: many commands"]
fn files_in_a_submodule_that_is_not_checked_out() {
    let world = with_submodule();
    world.sh_in("w", "git submodule -q deinit lib && echo note >lib/note");
    assert_is_work(&world, "not checked out: lib");
}

#[test]
fn a_worktree_that_lost_its_git_file() {
    let world = with_merged();
    world.sh_in("w", "echo edit >README && rm .git");
    assert_has(reason(&world.boop("cleanup").json(), "kept", "w"), "lost its .git file");
    world.boop("cleanup --force w").ok();
    sweep_and_gc(&world);
    world.boop("undo").ok();
    assert_eq!(world.sh_in("w", "git status --porcelain"), "M README");
    assert_eq!(world.sh("git status --porcelain"), "");
}

#[test]
fn an_unreadable_index_holds_up_no_other_worktree() {
    let world = with_merged();
    add_merged(&world, "other");
    world.write(".git/worktrees/w/index", "damaged");
    let report = world.boop("cleanup --force w other").json();
    assert_has(reason(&report, "kept", "w"), "index cannot be read");
    assert_eq!(column(&report["removed"], "name"), ["other"]);
}

#[test]
fn not_even_force_takes_a_lock_an_inner_worktree_or_a_live_worker() {
    let world = with_merged();
    add_merged(&world, "outer");
    world
        .sh("git worktree lock --reason mine .worktrees/w && git worktree add -q --detach .worktrees/outer/in.ignored");
    world.spawn("live", GATE);
    let report = world.boop("cleanup --force w outer live").json();
    assert_has(reason(&report, "kept", "w"), "locked (mine)");
    assert_has(reason(&report, "kept", "outer"), "is inside it");
    assert_has(reason(&report, "kept", "live"), "git boop stop live");
    assert!(trash(&world).is_empty());
}

#[test]
fn a_queued_worker() {
    let world = World::new();
    world.write("../task.md", GATE);
    world.boop("spawn --agent shell --jobs 1 a::../task.md b::../task.md").ok();
    let report = world.boop("cleanup --force a b").json();
    assert_eq!(column(&report["kept"], "name"), ["a", "b"]);
    assert_has(&report["kept"], "queued");
}

#[test]
#[ignore = "needs unshare"]
fn a_directory_that_cannot_be_read() {
    let world = with_merged();
    world.sh_in("w", "mkdir data; echo rows >data/table; chmod 0 data");
    // In a namespace of its own, not even root can read it.
    let report = world.command("unshare").args(["--user", "git", "boop", "cleanup"]).json();
    assert_has(reason(&report, "kept", "w"), "could not open directory 'data/'");
    assert_eq!(world.sh_in("w", "chmod 700 data; cat data/table"), "rows");
}
