//! `worktree` and its verbs.

use super::{assert_text_and_json, world_without_ports};
use crate::support::World;

#[test]
fn worktree() {
    assert_text_and_json("worktree", world_without_ports, |world, terminal| {
        terminal.boop("worktree list");
        terminal.boop("worktree add one --dry-run");
        terminal.boop("worktree add one");
        terminal.boop("worktree add one");
        terminal.boop("worktree add two --branch topic");
        terminal.boop("worktree add three --branch main");
        terminal.boop("worktree list");
        terminal.boop("worktree path one");
        terminal.boop("worktree path missing");
        terminal.boop("worktree exec one -- sh -c 'echo $BOOP_NAME; exit 5'");
        terminal.boop("worktree exec --all -- sh -c 'echo $BOOP_BRANCH'");
        terminal.boop("worktree exec one -- no-such-program");
        terminal.note("two has an uncommitted file");
        world.write(".worktrees/two/draft", "draft\n");
        terminal.boop("worktree remove one two --dry-run");
        terminal.boop("worktree remove two");
        terminal.boop("worktree remove two --force");
        terminal.boop("worktree remove one");
        terminal.boop("worktree remove missing");
    });
}

#[test]
fn spares() {
    assert_text_and_json("spares", world_without_ports, |_, terminal| {
        terminal.boop("worktree warm 2 --dry-run");
        terminal.boop("worktree warm 2");
        terminal.boop("status");
        terminal.boop("worktree warm 1");
        terminal.boop("worktree warm 201");
    });
}

#[test]
fn ports() {
    assert_text_and_json("ports", World::new, |world, terminal| {
        // Not shown, as it warns if something on this machine listens on one of the ports.
        world.boop("worktree add web --offset 2").ok();
        terminal.boop("worktree list");
        terminal.boop("status");
        terminal.boop("worktree add api --offset 2");
        terminal.boop("worktree add api --offset 9000");
    });
}

#[test]
fn other_worktrees_and_switching() {
    assert_text_and_json("switch", world_without_ports, |world, terminal| {
        world.sh("git worktree add -q ../app.feature -b feature");
        terminal.boop("status --all");
        terminal.boop("worktree adopt ../app.feature");
        terminal.boop("switch feature");
        terminal.boop("switch faeture");
        terminal.boop("attach feature --agent shell --dry-run");
        terminal.boop("ui");
    });
}
