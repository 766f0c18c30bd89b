//! The event log's rotation.

use std::fs::File;
use std::process::Stdio;

use crate::support::{World, eventually};

/// Adds events called `name` to the log until it is due for rotation.
fn fill_log(world: &World, name: &str) {
    let line =
        format!("{{\"version\":1,\"name\":\"{name}\",\"state\":\"done\",\"reason\":\"{}\"}}\n", "x".repeat(1 << 19));
    let log = world.read(".git/boop/events.jsonl");
    world.write(".git/boop/events.jsonl", log + &line.repeat(8));
}

fn names(events: &str) -> Vec<String> {
    let whole = events.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let mut names: Vec<_> =
        whole.map(|line| line.split("\"name\":\"").nth(1).unwrap().split('"').next().unwrap().to_owned()).collect();
    names.dedup();
    names
}

#[test]
fn the_log_keeps_one_earlier_file_and_a_follower_misses_nothing() {
    let world = World::new();
    world.boop("spawn a::").ok();
    let seen = File::create(world.root.join("seen")).unwrap();
    let follow = world.command("git-boop").args(["status", "--events", "--follow"]);
    let mut follower = follow.streams(Stdio::null(), seen, Stdio::null()).start();
    let has_seen = |wanted: &[&str]| eventually("the follower", || names(&world.read("../seen")) == wanted);
    has_seen(&["a"]);

    // In place, as the follower has the file open.
    fill_log(&world, "first");
    world.boop("spawn b::").ok();
    assert_eq!(names(&world.read(".git/boop/events.jsonl")), ["b"]);
    assert_eq!(names(&world.boop("status --events").ok().stdout), ["a", "first", "b"]);
    has_seen(&["a", "first", "b"]);
    follower.kill().unwrap();
    follower.wait().unwrap();

    fill_log(&world, "second");
    world.boop("spawn c::").ok();
    assert_eq!(names(&world.boop("status --events").ok().stdout), ["b", "second", "c"]);
}
