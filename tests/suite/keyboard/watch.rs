//! `status --watch` follows every kind of change, and runs no git while there is none.

use std::fs::File;
use std::process::Stdio;

use crate::support::{Cmd, GATE, World, eventually};

/// It ends with the world.
fn start(world: &World, watch: Cmd) {
    let file = |name: &str| File::create(world.root.join(name)).unwrap();
    let watch = watch.env("GIT_TRACE", world.root.join("trace")).streams(Stdio::null(), file("tables"), file("said"));
    std::thread::spawn(|| watch.start().wait());
}

/// Waits until the last table is the one that `status` prints, but for the times.
#[track_caller]
fn assert_follows(world: &World, change: &str) {
    world.sh(change);
    let times = regex::Regex::new(r"[0-9]+s| +").unwrap();
    let comparable = |table: &str| times.replace_all(table.trim(), "").into_owned();
    let last = || world.read("../tables").trim_end().rsplit("\n\n").next().map(comparable);
    eventually(change, || last() == Some(comparable(&world.boop("status").ok().stdout)));
}

fn assert_follows_everything(world: &World) {
    for change in [
        "git boop spawn -q --wait --agent shell a b -m 'echo $BOOP_NAME >README'",
        "mkdir -p .worktrees/a/new/deep; echo one >.worktrees/a/new/deep/file",
        "echo two >>.worktrees/a/new/deep/file",
        "cd .worktrees/a; git add -A; git commit -qm Work",
        "echo main >README; git commit -qam Main",
        "git boop land a || true",
        "git reset -q --hard HEAD^; git pack-refs --all; git boop land a",
        "git boop worktree remove --force b; git boop worktree add b",
        "touch .worktrees/b/again",
        &format!("git boop spawn -q --agent shell c -m 'echo Busy; {GATE}'"),
        "kill -9 $(cat .worktrees/c/.harness.pid)",
        "cd .worktrees/b; mkdir node_modules; echo one >node_modules/own; git add -f node_modules; git commit -qm Own",
        "echo two >>.worktrees/b/node_modules/own",
        "mkdir .worktrees/b/out.ignored",
        ": >.worktrees/b/.gitignore",
        "echo one >.worktrees/b/out.ignored/file",
        "rm -rf .worktrees/a",
        "git boop doctor --fix || true",
        "echo one >.worktrees/a/new/deep/other",
    ] {
        assert_follows(world, change);
    }
}

#[test]
#[ignore = "slow: many changes"]
fn it_follows_every_kind_of_change() {
    let world = World::new();
    start(&world, world.boop("status --watch"));
    eventually("the first table", || world.read("../tables").contains("no worktrees"));
    assert_follows_everything(&world);
}

#[test]
fn it_looks_again_only_where_something_has_changed() {
    let world = World::new();
    world.boop("spawn a:: b:: c::").ok();
    // A look at a clean worktree starts no git, and so could not be counted.
    world.sh("touch .worktrees/a/new .worktrees/b/new .worktrees/c/new");
    start(&world, world.boop("status --watch"));
    for change in ["true", "touch .worktrees/b/one", "touch .worktrees/b/two"] {
        assert_follows(&world, change);
    }
    // One first look at each, and then only b's. Looking at all each time would take nine.
    let trace = world.read("../trace");
    let looks = trace.lines().filter(|line| line.contains("built-in: git") && line.contains(" status ")).count();
    assert!((5..=8).contains(&looks), "{trace}");
}

#[test]
#[ignore = "needs unshare"]
fn past_the_systems_limit_it_polls() {
    for limit in [0, 12] {
        let world = World::new();
        let limited = format!("echo {limit} >/proc/sys/user/max_inotify_watches; exec git boop status --watch");
        start(&world, world.command("unshare").args(["--map-root-user", "sh", "-ec", &limited]));
        assert_follows(&world, "git boop spawn -q a:: b:: c::");
        assert_follows(&world, "mkdir .worktrees/c/new; echo one >.worktrees/c/new/file");
        assert_follows(&world, "echo two >>.worktrees/c/new/file");
        eventually("the warning", || world.read("../said").contains("some are polled"));
    }
}
