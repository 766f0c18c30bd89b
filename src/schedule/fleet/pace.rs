//! How long a machine waits before it bothers the host again.

use std::time::Duration;

use crate::text;

/// With this much for each machine, a fleet of any size looks ten times a second at most.
const PAUSE_PER_MACHINE: Duration = Duration::from_millis(100);
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// Within a quarter either way, so that machines which began together drift apart.
fn with_jitter(pause: Duration) -> Duration {
    let random = u8::from_str_radix(&text::random_hex(2), 16).unwrap_or(0);
    pause.mul_f64(0.75 + f64::from(random) / 510.0)
}

/// After so many failures in a row.
pub(super) fn back_off(failures: u32, longest: Duration) -> Duration {
    with_jitter((SHORTEST_PAUSE * (1 << failures.clamp(1, 10)) / 2).min(longest))
}

/// No machine that is in touch looks less often.
pub(super) fn longest_pause(machines: usize, lease: Duration) -> Duration {
    (lease / 10).min(LONGEST_PAUSE).max(shortest_pause(machines))
}

fn shortest_pause(machines: usize) -> Duration {
    (PAUSE_PER_MACHINE * machines as u32).max(SHORTEST_PAUSE)
}

/// Until the next look. It grows for as long as the fleet is `quiet`.
pub(super) fn pause(machines: usize, quiet: Duration, lease: Duration) -> Duration {
    with_jitter((quiet / 8).clamp(shortest_pause(machines), longest_pause(machines, lease)))
}
