//! A command that shares the queue with the one that is killed, and must not suffer from that.

use std::process::Child;
use std::time::Duration;

use crate::support::{Ran, World};

/// Its environment is that of an attempt, so that either can serve the other.
pub(super) fn start(world: &World, arguments: &str, delay: Duration) -> Child {
    let line = format!("sleep {:.3}; exec git-boop {arguments}", delay.as_secs_f64());
    world.script(&line).env("GIT_TRACE", world.root.join("trace")).start()
}

pub(super) fn finish(companion: Child, may_be_killed: bool) {
    let ran = Ran::of(companion);
    assert!(ran.code == Some(0) || (may_be_killed && ran.code.is_none()), "a companion failed: {ran:?}");
}
