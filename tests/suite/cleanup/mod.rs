//! `cleanup`, `worktree remove` and `undo`.

mod branches;
mod crashes;
mod hooks;
mod identity;
mod landings;
mod merged;
mod repeating;
mod restoring;
mod snapshot;
mod space;
mod uncommitted;

use std::path::PathBuf;

use serde_json::Value;
use snapshot::Snapshot;

use crate::support::{World, assert_has, column, eventually};

/// Adds the worktree `name`, on a branch of the same name.
fn add(world: &World, name: &str) {
    world.boop(&format!("worktree add {name} --branch {name} --no-fetch")).ok();
}

/// Like [`add`], with a commit of `NAME.txt`.
fn add_unmerged(world: &World, name: &str) {
    add(world, name);
    world.sh_in(name, &format!("echo {name} >{name}.txt && git add -A && git commit -qm 'Add {name}'"));
}

/// Like [`add_unmerged`], merged into `main` by plain git.
fn add_merged(world: &World, name: &str) {
    add_unmerged(world, name);
    world.sh(&format!("git merge -q --no-edit {name}"));
}

/// A world with the merged worktree `w`.
fn with_merged() -> World {
    let world = World::new();
    add_merged(&world, "w");
    world
}

/// A world whose `main` has the submodule `lib`, checked out in the merged worktree `w`.
fn with_submodule() -> World {
    let world = World::new();
    world.sh("git config --global protocol.file.allow always
        git init -q ../lib && mkdir ../lib/src && echo code >../lib/src/code && echo node_modules/ >../lib/.gitignore
        git -C ../lib add -A && git -C ../lib commit -qm Code
        git submodule -q add \"$TEST_ROOT/lib\" lib && git commit -qm 'Add lib'");
    add_merged(&world, "w");
    world.sh_in("w", "git submodule -q update --init");
    world
}

#[track_caller]
fn reason<'a>(report: &'a Value, list: &str, name: &str) -> &'a str {
    let item = report[list].as_array().unwrap().iter().find(|item| item["name"] == name);
    item.unwrap_or_else(|| panic!("{name} is not among the {list}: {report:#}"))["reason"].as_str().unwrap()
}

fn await_sweeper(world: &World) {
    eventually("the sweeper", || {
        let is_empty = |list| world.main.join(list).read_dir().map_or(true, |mut entries| entries.next().is_none());
        is_empty(".git/boop/unswept") && is_empty(".git/boop/doomed")
    });
}

/// Lets the sweeper finish, and has git drop every object that it may.
fn sweep_and_gc(world: &World) {
    await_sweeper(world);
    world.sh("git reflog expire --expire=now --all && git gc -q --prune=now");
}

/// The removals in the trash, newest first.
fn trash(world: &World) -> Vec<Value> {
    let listed = world.boop("undo --list").json();
    listed["entries"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|entry| entry["removed"].as_array().unwrap().clone())
        .collect()
}

fn trashed_names(world: &World) -> Vec<String> {
    column(&trash(world).into(), "name")
}

/// Where the files of the latest removal can be read.
fn trashed_files(world: &World) -> PathBuf {
    trash(world)[0]["files"].as_str().unwrap().into()
}

/// `command` removes `w` for the reason `why`, and `undo` brings it back as it was, after the sweeper and gc.
#[track_caller]
fn assert_goes_and_returns(world: &World, command: &str, why: &str) {
    let before = Snapshot::of(world, "w");
    assert_has(reason(&world.boop(command).json(), "removed", "w"), why);
    assert!(!world.exists(".worktrees/w") && !world.branches().contains(&"w".to_owned()));
    sweep_and_gc(world);
    assert_eq!(world.boop("undo").ok().stderr, "");
    before.assert_restored(world, "w");
}

/// `cleanup` keeps `w` for the reason `why`. With `--force` it goes, as work, and comes back.
#[track_caller]
fn assert_is_work(world: &World, why: &str) {
    let before = Snapshot::of(world, "w");
    assert_has(reason(&world.boop("cleanup").json(), "kept", "w"), why);
    assert_has(reason(&world.boop("cleanup --force w").json(), "removed", "w"), "forced");
    assert!(!world.exists(".worktrees/w"));
    assert_eq!(trash(world)[0]["holds_work"], true);
    sweep_and_gc(world);
    world.boop("undo").ok();
    before.assert_restored(world, "w");
}
