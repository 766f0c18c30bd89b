//! What a debug build does for tests: dying at named points between durable steps, and waiting less.

use std::time::Duration;

/// Dies as by `kill -9` if `BOOP_CRASH_AT` names this point.
#[cfg(debug_assertions)]
pub(crate) fn point(name: &str) {
    if std::env::var("BOOP_CRASH_AT").is_ok_and(|wanted| wanted == name) {
        crate::process::family::signal(std::process::id(), rustix::process::Signal::KILL);
    }
}

#[cfg(not(debug_assertions))]
pub(crate) fn point(_name: &str) {}

/// A long wait, or in a debug build the milliseconds of `BOOP_TEST_PATIENCE`.
pub(crate) fn shortened_for_tests(wait: Duration) -> Duration {
    let given = std::env::var("BOOP_TEST_PATIENCE").ok().filter(|_| cfg!(debug_assertions));
    given.and_then(|milliseconds| milliseconds.parse().ok()).map_or(wait, Duration::from_millis)
}

/// Like [`point`], with a panic in place of the kill.
pub(crate) fn panic_point(name: &str) {
    assert!(
        !cfg!(debug_assertions) || std::env::var_os("BOOP_PANIC_AT").is_none_or(|wanted| wanted != name),
        "at {name}"
    );
}
