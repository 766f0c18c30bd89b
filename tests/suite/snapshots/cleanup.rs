//! `cleanup` and `undo`.

use std::fs;

use super::{assert_text_and_json, world_without_ports};
use crate::support::{World, eventually};

/// The sizes that are shown, and whether they are, depend on it.
fn await_background_deletion(world: &World) {
    let queue = world.main.join(".git/boop/unswept");
    eventually("the deletion in the background", || fs::read_dir(&queue).is_ok_and(|left| left.count() == 0));
}

#[test]
fn cleanup() {
    assert_text_and_json("cleanup", world_without_ports, |world, terminal| {
        terminal.boop("cleanup");
        for name in ["landed", "edited", "unmerged"] {
            world.worked(name, &format!("echo {name} >{name}"));
        }
        world.sh("git boop land landed edited; git boop worktree add unused; git branch foreign main~1");
        world.write(".worktrees/edited/draft", "draft\n");
        terminal.boop("cleanup --dry-run");
        terminal.boop("cleanup");
        terminal.boop("cleanup foreign");
        terminal.boop("cleanup foreign --all-branches");
        terminal.boop("cleanup unmerged");
        terminal.boop("cleanup unmerged --force");
        terminal.boop("cleanup missing");
        await_background_deletion(world);
        terminal.boop("cleanup --purge --dry-run");
        terminal.boop("cleanup --purge");
        terminal.boop("cleanup --purge");
    });
}

#[test]
fn undo() {
    assert_text_and_json("undo", world_without_ports, |world, terminal| {
        terminal.boop("undo");
        terminal.boop("undo --list");
        world.worked("landed", "echo landed >landed");
        world.worked("dropped", "echo dropped >dropped");
        world.write(".worktrees/dropped/draft", "draft\n");
        world.sh("git boop cleanup --force dropped; git boop land landed --cleanup");
        await_background_deletion(world);
        terminal.boop("undo --list");
        terminal.boop("undo --dry-run");
        terminal.boop("undo");
        terminal.boop("undo missing");
        terminal.note("Its name is taken again");
        world.boop("worktree add dropped --branch other").ok();
        terminal.boop("undo dropped");
        terminal.boop("undo dropped --as again");
        terminal.note("The target has moved since the landing");
        world.boop("land landed").ok();
        world.commit("later", "later\n");
        terminal.boop("undo");
    });
}
