//! Waiting for a condition, but not for ever.

use std::thread;
use std::time::{Duration, Instant};

/// Only turns a hang into a violation.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);

/// Whether `holds` comes true within `limit`. It is asked often at first, since most waits are short.
pub(super) fn within(limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !holds() {
        let Some(left) = limit.checked_sub(began.elapsed()) else { return false };
        thread::sleep((began.elapsed() / 20).clamp(Duration::from_millis(1), Duration::from_millis(100)).min(left));
    }
    true
}
