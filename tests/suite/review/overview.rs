//! `status` with many worktrees.

use std::net::TcpListener;

use serde_json::json;

use super::{spawn, world};
use crate::support::{World, assert_has, eventually};

/// Twelve have changed the same line, and the last one is blocked.
fn crowded() -> World {
    let world = world();
    spawn(&world, "a b c d e f g h i j k l --wait", "echo $BOOP_NAME >README; git commit -qam Mine");
    world.boop("spawn zed --wait -m 'echo Which key? >$BOOP_BLOCKED_FILE'").exits(3);
    world
}

#[test]
fn each_has_one_line_and_conflicts_are_summed_up_by_file() {
    let world = crowded();
    let table = world.boop("status").ok().stdout;
    let lines: Vec<_> = table.lines().collect();
    assert_eq!(lines.len(), 15, "{table}");
    assert!(lines[1].starts_with("zed") && lines[14].starts_with("would conflict in README: a, b,"), "{table}");
    assert_eq!(world.boop("status a").ok().stdout.matches("would conflict with").count(), 11);
    assert_eq!([&world.status("zed")["needs_attention"], &world.status("a")["needs_attention"]], [true, false]);
}

#[test]
#[ignore = "needs script, for a terminal"]
fn a_watch_that_does_not_fit_keeps_the_blocked_one_and_says_what_is_left_out() {
    let world = crowded();
    let watch = "script -qfec 'stty rows 8 cols 80; git boop status --watch' ../screen >/dev/null </dev/null";
    let mut watcher = world.script(&format!("exec {watch}")).start();
    eventually("the table", || world.exists("../screen") && world.read("../screen").contains("and 9 more;"));
    assert_has(world.read("../screen"), "Which key?");
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
}

#[test]
fn it_shows_which_ports_are_listening() {
    let world = World::new();
    let base = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    world.configure(&format!("ports.PORT = {{ base = {base}, step = 1 }}"));
    world.boop("worktree add w").ok();
    let before = world.status("w");
    assert_eq!(before["listening"], json!([]));
    let port = before["ports"]["PORT"].as_u64().unwrap();
    let _server = TcpListener::bind(format!("127.0.0.1:{port}")).unwrap();
    assert_eq!(world.status("w")["listening"], json!([port]));
    assert_has(world.boop("status").ok().stdout, &port.to_string());
}
