//! `send`.

use super::{spawn, world};
use crate::support::{GATE, World, assert_has, eventually};

/// Each later turn notes its session and its prompt.
fn spawn_talker(world: &World, first_turn: &str) {
    let task = format!("say working\nif [ $1 ]; then echo \"$1 $prompt\" >>$TEST_ROOT/heard; else\n{first_turn}\nfi");
    spawn(world, "w", &task);
    eventually("its first words", || world.boop("logs w").ok().stdout.contains("working"));
}

fn send(world: &World, arguments: &str) -> String {
    world.boop(&format!("send w {arguments}")).json()["delivery"].as_str().unwrap().to_owned()
}

#[test]
fn a_live_worker_gets_it_as_its_next_turn_and_does_not_end_before() {
    let world = world();
    spawn_talker(&world, GATE);
    assert_eq!([send(&world, "'Use tabs'"), send(&world, "'$(touch pwned) é'")], ["next-turn"; 2]);
    assert_has(world.boop("status").ok().stdout, "2 unread messages");
    assert_has(world.boop("logs w").ok().stdout, "unread message: Use tabs");
    world.open_gate();
    world.boop("wait w").ok();
    let heard = world.read("../heard");
    assert!(heard.starts_with("s-w ") && heard.find("Use tabs").unwrap() < heard.find("$(touch pwned) é").unwrap());
    let log = world.boop("logs w").ok().stdout;
    assert!(log.contains("Use tabs") && !log.contains("unread"), "{log}");
    assert_eq!(world.boop("status --events").ok().stdout.matches("\"done\"").count(), 1);
}

#[test]
fn now_interrupts_the_turn() {
    let world = world();
    spawn_talker(&world, GATE);
    assert_eq!(send(&world, "'Stop that' --now"), "interrupted");
    world.boop("wait w").ok();
    assert_has(world.read("../heard"), "Stop that");
}

#[test]
fn one_that_has_ended_is_resumed_with_it() {
    for first_turn in ["true", "exit 1", "echo 'Which?' >$BOOP_BLOCKED_FILE"] {
        let world = world();
        spawn_talker(&world, first_turn);
        world.boop("wait w").run();
        assert_eq!(send(&world, "Never -n"), "resumed");
        assert_eq!(send(&world, "'The first'"), "resumed");
        world.boop("wait w").ok();
        let heard = world.read("../heard");
        assert!(heard.starts_with("s-w ") && heard.contains("The first") && !heard.contains("Never"), "{heard}");
    }
}

#[test]
fn a_message_outlives_a_stop() {
    let world = world();
    spawn_talker(&world, GATE);
    send(&world, "Remember");
    world.boop("stop w").ok();
    assert!(!world.exists("../heard"));
    world.boop("resume w --wait").ok();
    assert_has(world.read("../heard"), "Remember");
}

#[test]
#[ignore = "slow: many races"]
fn none_is_lost_or_doubled_in_a_race_with_the_end() {
    let world = world();
    spawn_talker(&world, "true");
    world.sh("for lane in a b c; do (for n in $(seq 15); do git boop send -q w \"<$lane$n>\"; done) & done; wait");
    world.boop("wait w").ok();
    let heard = world.read("../heard");
    for mark in ["a", "b", "c"].iter().flat_map(|lane| (1..=15).map(move |number| format!("<{lane}{number}>"))) {
        assert_eq!(heard.matches(&mark).count(), 1, "{mark} in {heard}");
    }
}

#[test]
fn refusals() {
    let world = world();
    world.boop("worktree add w").ok();
    world.boop("send w ' '").fails(1, "the message is empty");
    world.boop("send w Hello").fails(1, "has no task");
    assert!(!world.exists(".git/boop/worktrees/w/inbox"));
}

#[test]
fn an_agent_without_sessions_gets_again_what_an_interrupted_run_had() {
    let world = world();
    world.spawn("w", &format!("cat >$TEST_ROOT/heard; {GATE}"));
    for message in ["One", "Two"] {
        send(&world, &format!("{message} --now"));
        eventually("the next run", || world.exists("../heard") && world.read("../heard").contains(message));
    }
    assert_has(world.read("../heard"), "One");
}
