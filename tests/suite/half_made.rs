//! Finishing a worktree whose making was cut short loses nothing that was put in it meanwhile.

use crate::support::{GATE, Ran, World, assert_has, eventually};

fn with_files() -> World {
    let world = World::new();
    world.sh("mkdir src; echo a >src/a; echo b >src/b");
    world.commit("zebra", "z\n");
    world
}

#[test]
fn an_index_is_not_taken_for_a_checkout_and_edits_are_set_aside() {
    let world = with_files();
    world.boop("spawn w::").crashes_at("make-marked");
    world.sh_in("w", "echo note >note; git add note; echo mine >README; echo file >src; echo z >zebra");
    assert_has(world.boop("spawn w::").ok().stderr, "moved README, note, src to");
    assert_eq!(world.sh_in("w", "git status --porcelain; cat README src/a src/b zebra"), "hello\na\nb\nz");
    assert_eq!(world.sh("cat .git/boop/damaged/*/files/*"), "mine\nnote\nfile");
}

#[test]
fn a_commit_that_lacks_the_unwritten_files_is_pointed_out() {
    let world = with_files();
    world.boop("spawn w::").crashes_at("make-marked");
    world.sh_in("w", "echo note >note; git add note; git commit -qm Note");
    assert_has(world.boop("spawn w::").ok().stderr, "its commits delete .gitignore, README, src/a");
}

#[test]
fn a_spare_gives_way_to_what_was_put_there() {
    let world = with_files();
    world.boop("worktree warm 1").ok();
    world.boop("spawn w::").crashes_at("make-spare-reserved");
    world.sh_in("w", "mkdir notes; echo note >notes/one");
    assert_has(world.boop("spawn w::").ok().stderr, "moved notes/one to");
    assert_eq!(world.sh_in("w", "git status --porcelain; cat src/a"), "a");
}

#[test]
fn cleanup_keeps_one_that_has_files_of_the_users() {
    for point in ["make-registered", "make-marked"] {
        let world = with_files();
        world.boop("spawn w::").crashes_at(point);
        world.sh_in("w", "echo note >note; echo z >zebra; touch README");
        assert_has(world.boop("cleanup").ok().stdout, "files that are not its commit's: note\n");
        world.sh_in("w", "rm note");
        assert_has(world.boop("worktree remove w").ok().stdout, "half made");
    }
}

#[test]
fn a_checkout_that_outlives_its_command_is_waited_for() {
    let world = with_files();
    // The first checkout stops at the last file. Each notes when it gets past it.
    let filter = format!(
        "if mkdir $TEST_ROOT/held; then who=orphan; echo >$TEST_ROOT/began\n{GATE}fi; echo ${{who:-repeat}} >>$TEST_ROOT/passed; cat"
    );
    world.write_program("../bin/slow", &filter);
    world.sh("echo 'zebra filter=slow' >.git/info/attributes; git config filter.slow.smudge slow");
    let mut first = world.command("git-boop").args(["spawn", "w::"]).start();
    world.await_line("../began");
    first.kill().and_then(|()| first.wait()).unwrap();

    let second = world.script("git boop spawn -v w:: 2>../said").start();
    // Its last git command before it comes to the worktree.
    eventually("the repeat", || world.exists("../said") && world.read("../said").contains("ls-files --others"));
    assert!(std::fs::File::open(world.main.join(".git/worktrees/w/boop-unfilled")).unwrap().try_lock().is_err());
    world.open_gate();
    assert_eq!(Ran::of(second).code, Some(0));
    assert_eq!(
        (world.read("../passed").as_str(), world.sh_in("w", "git status --porcelain").as_str()),
        ("orphan\nrepeat\n", "")
    );
}

#[test]
fn an_edit_in_a_submodule_outlives_the_repair() {
    let world = World::new();
    world.sh("git config --global protocol.file.allow always
        git clone -q . ../lib && git submodule -q add \"$TEST_ROOT/lib\" lib && git commit -qm 'Add lib'");
    world.write_program(
        ".git/hooks/post-checkout",
        "rm \"$0\"; kill -9 $(echo $BOOP_CALLERS | tr ' ' '\\n' | tail -n 1)",
    );
    world.boop("worktree add w").run();
    world.sh_in("w", "echo mine >lib/README");
    assert_has(world.boop("doctor --fix").ok().stdout, "half made");
    assert_eq!(world.read(".worktrees/w/lib/README"), "mine\n");
}

#[test]
fn whatever_has_taken_its_place_is_not_erased() {
    for (intruder, proof) in [
        ("git clone -q --no-checkout . .worktrees/w", ".worktrees/w/.git/HEAD"),
        ("touch .worktrees/w", ".worktrees/w"),
    ] {
        let world = World::new();
        world.boop("worktree add w").crashes_at("make-branch-created");
        world.sh(&format!("mkdir -p .worktrees; {intruder}"));
        world.boop("worktree add w").fails(1, "is broken");
        assert!(world.exists(proof), "{intruder}");
    }
}

/// The next checkout of the submodule `lib` is killed at its last file, with all of boop's process group.
fn with_doomed_submodule() -> World {
    let world = with_files();
    world.sh("git config --global protocol.file.allow always
        git clone -q . ../lib && git submodule -q add \"$TEST_ROOT/lib\" lib && git commit -qm 'Add lib'");
    world.write_program("../bin/fatal", "case $PWD in */lib) mkdir $TEST_ROOT/killed && kill -9 0; esac; cat");
    world.sh("echo 'zebra filter=fatal' >../attributes; git config --global filter.fatal.smudge fatal
        git config --global core.attributesFile \"$TEST_ROOT/attributes\"");
    world
}

fn run_until_killed(world: &World, arguments: &[&str]) {
    let ran = world.command("git-boop").args(arguments).in_own_group().run();
    assert_eq!(ran.code, None, "{ran:?}");
}

#[test]
#[ignore = "slow: many commands"]
fn a_submodule_whose_checkout_was_killed_is_set_aside_and_cloned_again() {
    let world = with_doomed_submodule();
    run_until_killed(&world, &["spawn", "w::"]);
    world.sh_in("w", "echo mine >lib/README");
    assert_has(world.boop("spawn w::").ok().stderr, "lib was never checked out whole");
    assert_eq!(world.sh_in("w", "git status --porcelain; cat lib/zebra"), "z");
    assert_eq!(world.sh_in("w", "git -C lib remote get-url origin"), world.sh("git -C lib remote get-url origin"));
    assert_eq!(world.sh("cat .git/boop/damaged/*/files/README"), "mine");
}

#[test]
#[ignore = "slow: many commands"]
fn a_kill_in_a_submodule_of_the_check_fails_no_later_check() {
    let world = with_doomed_submodule();
    world.sh("git branch work $(git commit-tree -p HEAD -m Work HEAD^{tree})");
    run_until_killed(&world, &["land", "work", "--verify", "true"]);
    world.boop("land work --verify 'test -f lib/zebra'").ok();
    assert!(!world.exists(".git/boop/damaged"));
}
