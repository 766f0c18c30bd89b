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
