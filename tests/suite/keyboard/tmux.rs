//! `spawn --tmux`.

use super::{await_status, world};
use crate::support::{GATE, Pane, World, eventually};

#[track_caller]
fn await_windows(world: &World, expected: &str) {
    let windows = || world.sh("tmux list-windows -a -F '#S #W' 2>/dev/null || true");
    eventually(expected, || windows() == expected);
}

#[test]
#[ignore = "needs tmux"]
fn each_task_gets_a_window_whose_name_says_what_it_does() {
    let world = world();
    world.configure("worktree.dir = '../#(touch pwned);/{name}'");
    world.boop("spawn --tmux a -m").arg(GATE).ok();
    world
        .boop("spawn --tmux --agent shell b -m 'read -r line; echo \"$line $OWN\" >$TEST_ROOT/line'")
        .env("OWN", "kept")
        .ok();
    await_windows(&world, "boop-app a (working)\nboop-app b");
    world.open_gate();
    await_windows(&world, "boop-app a (waiting)\nboop-app b");

    let pane = Pane::new(&world);
    pane.enter("git boop attach a");
    pane.shows("agent>");
    pane.enter("echo $((6 * 7))");
    pane.shows("42");
    world.boop("attach b").ok();
    assert_eq!(world.sh("tmux display-message -p '#W'"), "b");

    world.boop("send b Hello").ok();
    assert_eq!(world.await_line("../line"), "Hello kept");
    world.boop("wait b").ok();
    world.boop("stop a").ok();
    await_windows(&world, "");
    assert_eq!(world.sh("find .. -name pwned"), "");
}

#[test]
#[ignore = "needs tmux"]
fn inside_tmux_it_uses_that_session_and_a_closed_window_ends_no_agent() {
    let world = world();
    let pane = Pane::new(&world);
    pane.enter("git boop spawn --tmux w && git boop attach w");
    let current = || world.sh("tmux -L user list-windows -f '#{window_active}' -F '#W'");
    eventually("the jump", || current() == "w (waiting)");
    world.sh("tmux -L user kill-window -t 0:1");
    pane.enter("git boop attach w");
    pane.shows("session new on port-w");
    await_status(&world, "w", "activity", "waiting");
}

#[test]
fn without_tmux_nothing_is_made() {
    let world = world();
    world.sh("for program in git sh; do ln -s $(command -v $program) ../bin; done");
    let path = std::env::join_paths([world.root.join("bin"), crate::support::binaries()]).unwrap();
    world.boop("spawn --tmux w -m true").env("PATH", path).fails(1, "tmux is not installed");
    world.assert_nothing_made();
}
