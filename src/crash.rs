//! Named points between durable steps, at which tests kill boop. A release build has none.

/// Dies as by `kill -9` if `BOOP_CRASH_AT` names this point.
#[cfg(debug_assertions)]
pub(crate) fn point(name: &str) {
    if std::env::var("BOOP_CRASH_AT").is_ok_and(|wanted| wanted == name) {
        crate::process::family::signal(std::process::id(), rustix::process::Signal::KILL);
    }
}

#[cfg(not(debug_assertions))]
pub(crate) fn point(_name: &str) {}
