//! Which ports have a server, found without touching it.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader};

use crate::worktree::ports;

/// Those of `wanted` on which something listens.
pub(super) fn among(wanted: impl Iterator<Item = u16>) -> HashSet<u16> {
    let mut wanted = wanted.peekable();
    if wanted.peek().is_none() {
        return HashSet::new();
    }
    // Binding a port to try it could make a server that is just starting fail, so Linux is asked instead.
    match listed_in("/proc/net/tcp") {
        Some(mut listed) => {
            listed.extend(listed_in("/proc/net/tcp6").unwrap_or_default());
            wanted.filter(|port| listed.contains(port)).collect()
        }
        None => wanted.filter(|port| ports::is_listening(*port)).collect(),
    }
}

/// The kernel lists the listening sockets first.
fn listed_in(table: &str) -> Option<HashSet<u16>> {
    const LISTENING: &str = "0A";
    let port_of = |line: String| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, LISTENING, ..] => u16::from_str_radix(local.rsplit_once(':')?.1, 16).ok(),
        _ => None,
    };
    Some(BufReader::new(File::open(table).ok()?).lines().skip(1).map_while(|line| port_of(line.ok()?)).collect())
}
