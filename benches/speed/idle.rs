//! What the supervisor of a sleeping agent costs. It reads `/proc`, so it is for Linux.

use std::time::Duration;

use crate::lab::{Lab, share_of_a_core};

/// Holds the first look for a checkpoint, which reads every file of a new checkout.
const START: Duration = Duration::from_secs(90);
const LATER: Duration = Duration::from_secs(300);

pub(crate) fn report(lab: &Lab) {
    lab.sh("git boop spawn --agent shell idle -m 'sleep 600'; sleep 1");
    let pid = lab.sh("cat .worktrees/idle/.harness.pid").parse().unwrap();
    let [start, later] = [START, LATER].map(|period| share_of_a_core(pid, period) * 100.0);
    let memory = lab.sh(&format!("awk '/VmRSS/ {{ print int($2 / 1024) }}' /proc/{pid}/status"));
    lab.sh("git boop stop idle");
    println!("An idle supervisor holds {memory} MB.");
    println!("It uses {start:.2}% of a core in its first {START:?}, and {later:.2}% in the next {LATER:?}.");
}
