//! `sync`.

use serde_json::json;

use super::{outcomes, spawn, world};
use crate::support::{GATE, Ran, World, assert_has};

/// `w` has a commit and uncommitted work of every kind, and the target has moved on.
fn behind() -> World {
    let world = World::new();
    world.commit("list", "1\n2\n3\n4\n5\n");
    world.worked("w", "echo own >committed");
    world.sh_in("w", "echo staged >README; git add README; echo 6 >>list; echo own | tee untracked >x.ignored");
    world.commit("list", "0\n1\n2\n3\n4\n5\n");
    world
}

fn state(world: &World) -> String {
    world.sh_in("w", "git rev-parse HEAD; git status --porcelain --ignored; git diff; git diff --cached")
}

#[test]
fn it_merges_or_rebases_keeps_uncommitted_work_and_can_be_undone() {
    for (flag, merges) in [("", "1"), ("--rebase", "0")] {
        let world = behind();
        let before = state(&world);
        assert_eq!(outcomes(&world, &format!("sync {flag} -n"), 0), ["w would-sync"]);
        assert_eq!(state(&world), before);
        assert_eq!(outcomes(&world, &format!("sync w {flag}"), 0), ["w synced"]);
        assert_eq!(world.sh_in("w", "git status --porcelain"), "M  README\n M list\n?? untracked");
        assert_eq!(world.read(".worktrees/w/list"), "0\n1\n2\n3\n4\n5\n6\n");
        assert_eq!(
            world.sh_in("w", "git rev-list --count --merges main..; git merge-base --is-ancestor main HEAD"),
            merges
        );
        assert_eq!(outcomes(&world, "sync --all", 0), ["w up-to-date"]);
        world.boop("undo").ok();
        assert_eq!(state(&world), before);
    }
}

#[test]
fn a_conflict_leaves_the_worktree_as_it_was() {
    for (file, cause) in
        [("committed", "it conflicts"), ("README", "uncommitted work"), ("untracked", "uncommitted work")]
    {
        let world = behind();
        world.commit(file, "theirs\n");
        let before = state(&world);
        let result = world.boop("sync w").json_exiting(3)["results"][0].take();
        assert_eq!((&result["outcome"], &result["files"]), (&json!("conflict"), &json!([file])));
        assert_has(&result["reason"], cause);
        assert_eq!(state(&world), before);
    }
}

#[test]
fn an_ignored_file_is_not_overwritten_and_a_live_worker_is_left_alone() {
    let world = behind();
    world.sh("echo theirs >x.ignored; git add -f x.ignored; git commit -qm Track");
    world.spawn("live", GATE);
    world.commit("later", "x\n");
    let before = state(&world);
    assert_eq!(outcomes(&world, "sync --all", 1), ["w refused", "live busy"]);
    assert_eq!(state(&world), before);
}

#[test]
fn fix_hands_a_conflict_to_the_agent() {
    let world = world();
    spawn(&world, "w --wait", "echo $BOOP_PHASE >README; git commit -qam $BOOP_PHASE");
    world.commit("README", "theirs\n");
    let (before, target) = (state(&world), world.rev("main"));
    assert_has(world.boop("sync").exits(3).stdout, "git boop sync w --fix");
    assert_eq!(outcomes(&world, "sync --fix", 0), ["w synced"]);
    assert_eq!((world.read(".worktrees/w/README"), world.rev("main")), ("fix\n".into(), target));
    assert_eq!(world.status("w")["behind"], 0);
    world.boop("undo").ok();
    assert_eq!(state(&world), before);
}

#[test]
fn the_remotes_commits_are_fetched_once_and_never_count_as_the_worktrees() {
    let world = World::with_origin();
    world.worked("w", "echo own >own");
    world.boop("worktree add idle").ok();
    world.sh("git clone -q ../origin.git ../other; cd ../other; echo x >theirs; git add .; git commit -qm Theirs; git push -q");
    assert_eq!(outcomes(&world, "sync --no-fetch", 0), ["w up-to-date", "idle up-to-date"]);
    world.boop("sync").env("GIT_TRACE", world.root.join("trace")).ok();
    assert_eq!(world.read("../trace").matches("built-in: git fetch").count(), 1);
    assert!(world.exists(".worktrees/w/theirs") && world.exists(".worktrees/idle/theirs") && !world.exists("theirs"));
    assert_eq!(world.status("w")["lines"], json!({"added": 1, "removed": 0}));
    assert_eq!(world.status("idle")["ahead"], 0);
    assert_eq!(world.boop("diff --name-only").ok().stdout, "==== w ====\nown\n");
    assert_eq!(outcomes(&world, "land --all --strategy squash", 0), ["w landed"]);
    assert_eq!(world.sh("git show --format= --name-only"), "own");
}

#[test]
fn a_conflict_with_the_remotes_commits_names_the_remote() {
    let world = World::with_origin();
    world.worked("w", "echo own >both");
    world.sh(
        "git clone -q ../origin.git ../other; cd ../other; echo x >both; git add .; git commit -qm Theirs; git push -q",
    );
    assert_has(&world.boop("sync").json_exiting(3)["results"][0]["reason"], "conflicts with origin/main in both");
}

#[test]
fn one_that_was_never_used_does_not_count_as_landed_after_it() {
    let world = World::new();
    world.boop("worktree add idle").ok();
    world.commit("later", "x\n");
    world.sh("git boop sync; git boop cleanup");
    assert!(world.exists(".worktrees/idle/later"));
}

#[test]
fn env_keys_are_refreshed_and_the_users_own_lines_stay() {
    let world = World::new();
    world.configure("env = { KEPT = 'old', NAMED = '{name}' }");
    world.boop("worktree add w").ok();
    world.sh_in("w", "echo MINE=1 >>.env");
    world.configure("env = { KEPT = 'new', NAMED = '{name}', ADDED = 'db_{name}' }");
    assert_eq!(world.boop("sync w").json()["results"][0]["env"], json!(["KEPT", "ADDED"]));
    assert_eq!(world.sh_in("w", ". ./.env; echo $KEPT $NAMED $ADDED $MINE"), "new w db_w 1");
    assert_eq!(world.boop("worktree exec w -- printenv ADDED").ok().stdout, "db_w\n");
}

#[test]
#[ignore = "slow: each crash point"]
fn one_that_is_killed_is_whole_or_undone() {
    for point in ["move-files-updated", "move-branch-moved"] {
        let world = behind();
        let before = state(&world);
        world.boop("sync w").crashes_at(point);
        world.boop("sync w").ok();
        assert_eq!(world.sh_in("w", "git status --porcelain"), "M  README\n M list\n?? untracked", "{point}");
        assert_eq!(world.status("w")["behind"], 0);
        world.boop("undo").ok();
        assert_eq!(state(&world), before, "{point}");
    }
}

#[test]
fn what_setup_wrote_does_not_become_work_and_an_announced_file_stays_so() {
    let world = World::new();
    world.configure("hooks.setup = 'echo local >>README'");
    world.boop("worktree add w").ok();
    world.sh_in("w", "echo own >x.ignored; git add -N -f x.ignored");
    world.commit("README", "theirs\n");
    world.boop("sync").ok();
    assert_eq!(world.boop("diff w --name-only").ok().stdout, "x.ignored\n");
    world.boop("worktree add w").ok();
    assert_eq!(world.read(".worktrees/w/README"), "theirs\nlocal\n");
}

#[test]
fn a_commit_that_is_under_way_keeps_it_from_touching_anything() {
    for flag in ["-a", ""] {
        let world = behind();
        world.write_program("../editor", &format!("echo >$TEST_ROOT/editing; {GATE}echo Mine >$1"));
        let commit = world.script(&format!("git commit -q {flag}")).env("GIT_EDITOR", world.root.join("editor"));
        let (before, commit) = (state(&world), commit.at(world.worktree("w")).start());
        world.await_line("../editing");
        // Without -a, git holds no lock meanwhile, and it is the commit that fails.
        let (outcome, code) = if flag.is_empty() { ("w synced", 0) } else { ("w refused", 1) };
        assert_eq!(outcomes(&world, "sync w", code), [outcome]);
        assert_eq!(state(&world) == before, code == 1);
        world.open_gate();
        assert_eq!(Ran::of(commit).code == Some(0), code == 1);
        let left = if flag.is_empty() { "M  README\n M list\n?? untracked" } else { "?? untracked" };
        assert_eq!(world.sh_in("w", "git boop status >/dev/null; git status --porcelain"), left);
    }
}

#[test]
fn one_that_fails_half_way_is_taken_back_at_once() {
    let world = behind();
    world.commit("zebra", "theirs\n");
    world.sh("echo 'zebra filter=down' >.git/info/attributes
        git config filter.down.clean cat; git config filter.down.smudge false; git config filter.down.required true");
    let before = state(&world);
    assert_eq!(outcomes(&world, "sync w", 1), ["w refused"]);
    assert_eq!(state(&world), before);
    assert!(!world.exists(".git/boop/steps/w.json"));
}

#[test]
fn taking_back_one_that_was_killed_spares_later_work() {
    let world = behind();
    world.sh("echo theirs | tee added >edited; git add .; git commit -qm More");
    world.boop("sync w").crashes_at("move-files-updated");
    world.sh_in("w", "echo later | tee -a untracked edited >new");
    assert_has(world.boop("status").ok().stderr, "took back");
    assert_eq!(world.sh_in("w", "git status --porcelain"), "M  README\n M list\n?? edited\n?? new\n?? untracked");
    assert_eq!(world.sh_in("w", "echo $(cat list untracked edited)"), "1 2 3 4 5 6 own later theirs later");
}

#[test]
fn an_unresolved_conflict_is_not_turned_into_work() {
    let world = World::new();
    world.worked("w", "echo a >README; git stash -q; echo b >README");
    world.sh_in("w", "! git stash pop");
    world.commit("later", "x\n");
    assert_has(&world.boop("sync w").json_exiting(1)["results"][0]["reason"], "unresolved conflicts: README");
    assert_eq!(world.sh_in("w", "git status --porcelain"), "UU README");
}

#[test]
fn what_is_staged_stays_so_where_no_checkpoint_can_hold_it() {
    let world = World::new();
    let point_at = |digit: &str| format!("git update-index --add --cacheinfo 160000,{},module", digit.repeat(40));
    world.sh(&format!("touch .gitmodules; mkdir module; git add .; {}; git commit -qm Module", point_at("1")));
    world.boop("worktree add w").ok();
    for (edit, shown) in
        [(point_at("2"), "M  module"), ("echo own >big; git add big; truncate -s 33M big".into(), "AM big\nM  module")]
    {
        world.sh_in("w", &edit);
        world.sh("echo more >>README; git commit -qm More README");
        assert_eq!(outcomes(&world, "sync w", 0), ["w synced"]);
        assert_eq!(world.sh_in("w", "git status --porcelain"), shown);
    }
}

#[test]
fn fix_leaves_a_worktree_with_untracked_files_alone() {
    let world = world();
    spawn(&world, "w --wait", "echo $BOOP_PHASE >README; git commit -qam $BOOP_PHASE");
    world.sh_in("w", "echo mine >notes");
    world.commit("README", "theirs\n");
    let before = state(&world);
    assert_has(world.boop("sync --fix").exits(3).stdout, "commit its uncommitted work");
    assert_eq!(state(&world), before);
}

#[test]
fn taking_it_back_spares_an_edit_of_whole_blocks_and_work_in_a_new_directory() {
    let world = World::new();
    world.sh("echo a | tee blocks >swapped; git add .; git commit -qm Add; git boop worktree add w");
    world.sh("echo b >blocks; rm swapped; mkdir swapped; touch swapped/theirs; git add .; git commit -qm Swap");
    world.boop("sync w").crashes_at("move-files-updated");
    world.sh_in("w", "head -c 1024 /dev/zero >blocks; touch swapped/mine; git boop status");
    assert_eq!(world.sh_in("w", "echo $(wc -c <blocks) swapped/*"), "1024 swapped/mine");
}

#[test]
fn one_that_had_moved_the_branch_is_finished_though_a_commit_came_first() {
    let world = World::with_origin();
    world.worked("w", "touch own");
    world.sh(
        "git clone -q ../origin.git ../other; cd ../other; touch theirs; git add .; git commit -qm Theirs; git push -q",
    );
    world.boop("sync w").crashes_at("move-branch-moved");
    world.sh_in("w", "touch more; git add more; git commit -qm More");
    world.boop("land w --strategy squash").ok();
    assert_eq!(world.sh("echo $(git show --format= --name-only)"), "more own");
}

#[test]
fn an_adopted_branch_on_which_work_lands_moves_only_by_name() {
    let world = world();
    world.sh("git worktree add -q -b develop ../develop; git boop worktree adopt --all");
    world.boop("worktree add w --base develop").ok();
    world.commit("unchecked", "x\n");
    assert_has(world.boop("sync").ok().stderr, "develop is left out");
    assert_ne!(world.rev("develop"), world.rev("main"));
    assert_eq!(outcomes(&world, "sync develop", 0), ["develop synced"]);
}
