//! `land --pre-push`, and the hook that calls it.

use super::{branch, branches_adding, land_one, outcomes};
use crate::support::{World, assert_has};

/// The hook is installed. The check fails on a file called `bad`, and counts its runs.
fn guarded() -> World {
    let world = World::with_origin();
    world.configure("[land]\nverify = 'echo >>\"$TEST_ROOT/runs\"; ! ls bad'\n");
    world.write("../runs", "");
    world.boop("install --pre-push").ok();
    world
}

fn runs(world: &World) -> usize {
    world.read("../runs").len()
}

#[test]
#[ignore = "slow: many commands"]
fn a_commit_for_the_target_must_pass_unless_its_tree_has() {
    let world = guarded();
    branches_adding(&world, "bad");
    let refused = world.script("git push origin bad:main").exits(1);
    assert_has(refused.stderr, "the check failed with exit code 1");
    assert_eq!(world.rev("origin/main"), world.rev("main"));

    world.commit("good", "good\n");
    let before = runs(&world);
    world.sh("touch bad; git push -q; git commit -q --allow-empty -m 'The same tree'; git push -q origin HEAD:main");
    assert_eq!(runs(&world), before + 1);
    assert_eq!(world.rev("origin/main"), world.rev("main"));
}

#[test]
fn a_target_is_still_guarded_after_its_worktrees_are_gone() {
    let world = guarded();
    branches_adding(&world, "bad");
    world.sh("git branch release");
    land_one(&world, "bad --into release --no-verify", 0, "landed");
    world.script("git push origin release").fails(1, "the check failed with exit code 1");
    assert_eq!(world.sh("git ls-remote origin release"), "");
}

#[test]
#[ignore = "slow: many commands"]
fn other_branches_only_get_a_warning_and_deletions_and_tags_pass() {
    let world = guarded();
    world.worked("work", "echo theirs >README; touch bad");
    world.commit("README", "ours\n");
    let pushed = world.script("echo dirty >>README; git push origin HEAD").at(world.worktree("work")).ok();
    assert_has(pushed.stderr, "conflicts with main in README");
    world.sh_in("work", "git tag -am One v1; git push -q origin v1; git push -q origin :$(git branch --show-current)");
    assert_eq!(runs(&world), 0);
}

#[test]
fn no_pushed_commit_may_add_a_seeded_file() {
    let world = guarded();
    world.worked("work", "git add -f .env; git commit -qm Secret; git rm -q --cached .env");
    let refused = world.script("git push origin HEAD").at(world.worktree("work")).exits(1);
    assert_has(refused.stderr, "adds .env, which boop seeded");
    assert_eq!(world.sh("git ls-remote --heads origin | wc -l"), "1");
}

#[test]
fn gits_lines_are_read_by_their_last_three_fields() {
    let world = guarded();
    branches_adding(&world, "bad");
    let (bad, zeros) = (world.rev("bad"), "0".repeat(40));
    let judge = |lines: String| world.boop("land --pre-push origin url").stdin(lines);
    let report = judge(format!("main@{{1 day ago}} {bad} refs/heads/main {}\n", "1".repeat(40))).json_exiting(3);
    assert_eq!(outcomes(&report), ["verify-failed"]);
    assert!(outcomes(&judge(format!("(delete) {zeros} refs/heads/main {bad}\n")).json()).is_empty());
    assert!(outcomes(&judge(String::new()).json()).is_empty());
    judge("nonsense\n".to_owned()).fails(1, "not one of git's pre-push lines");
}

#[test]
#[ignore = "slow: many commands"]
fn during_a_landing_the_hook_neither_waits_nor_checks_again() {
    let world = guarded();
    branches_adding(&world, "a b");
    assert_eq!(outcomes(&world.boop("land a b --push").json()), ["landed"; 2]);
    assert_eq!(runs(&world), 1);

    branches_adding(&world, "c");
    world.write_program(".git/hooks/pre-push", "git boop land c --verify-only");
    land_one(&world, "c --push", 0, "landed");
    assert_eq!(runs(&world), 2);
}

#[test]
#[ignore = "slow: many commands"]
fn an_earlier_hook_runs_first_with_the_same_name_arguments_and_input() {
    let world = World::with_origin();
    world.configure("[land]\nverify = '! ls bad'\n");
    world.sh("git config core.hooksPath \"$TEST_ROOT/my hooks\"");
    let earlier = "# todo: git boop land --pre-push
        { basename \"$0\"; echo $1; cut -d' ' -f3; } >\"$TEST_ROOT/heard\"; test ! -e \"$TEST_ROOT/veto\"";
    world.write_program("../my hooks/pre-push", earlier);
    world.boop("install --pre-push --dry-run").ok();
    assert_eq!(world.sh("ls '../my hooks'"), "pre-push");
    world.boop("install --pre-push").ok();
    assert_has(world.boop("install --pre-push").ok().stdout, "already");
    assert!(!world.exists(".git/hooks/pre-push"));

    branch(&world, "work", "touch bad");
    world.script("git push origin work:main").exits(1);
    assert_eq!(world.read("../heard"), "pre-push\norigin\nrefs/heads/main\n");
    world.commit("good", "good\n");
    world.script("touch ../veto; git push").exits(1);
    world.sh("rm ../veto; git push -q");
}

#[test]
fn installing_never_overwrites_a_hook() {
    let world = World::new();
    world.write_program(".git/hooks/pre-push", "echo one");
    world.boop("install --pre-push").ok();
    world.write_program(".git/hooks/pre-push", "echo two");
    world.boop("install --pre-push").fails(1, "hold other hooks");
    assert_eq!(world.sh("cd .git/hooks; ./pre-push.before-boop; ./pre-push"), "one\ntwo");
}

#[test]
fn a_landing_that_skipped_the_check_hears_why_the_hook_stopped_it() {
    let world = guarded();
    branches_adding(&world, "bad");
    assert_has(&land_one(&world, "bad --push --no-verify", 1, "refused")["reason"], "the check failed");
}

#[test]
fn a_relative_hooks_path_is_from_the_main_worktree_and_gets_a_warning() {
    let world = World::new();
    world.sh("git config core.hooksPath .hooks; mkdir deep");
    assert_has(world.boop("install --pre-push").at("deep").ok().stderr, "other worktrees need the hook");
    assert!(world.exists(".hooks/pre-push"));
}

#[test]
#[ignore = "slow: many commands"]
fn a_pass_does_not_count_once_the_setup_hook_has_changed() {
    let world = guarded();
    branches_adding(&world, "good");
    land_one(&world, "good", 0, "landed");
    world.write(".git/boop/config.toml", "[hooks]\nsetup = 'touch bad'\n");
    world.script("git push -q").fails(1, "the check failed");
}
