//! How the lower layers speak while they work. `cli` decides what is shown, and prints it.

use std::sync::OnceLock;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Trace,
    Progress,
    /// One line that replaces the one before it.
    Live,
    Hint,
    Warning,
}

struct Listener {
    least: Level,
    print: fn(Level, &str),
}

static LISTENER: OnceLock<Listener> = OnceLock::new();

pub(crate) fn listen(least: Level, print: fn(Level, &str)) {
    LISTENER.get_or_init(|| Listener { least, print });
}

pub(crate) fn shown(level: Level) -> bool {
    LISTENER.get().is_some_and(|listener| level >= listener.least)
}

fn send(level: Level, text: &str) {
    if let Some(listener) = LISTENER.get().filter(|listener| level >= listener.least) {
        (listener.print)(level, text);
    }
}

pub(crate) fn trace(text: impl AsRef<str>) {
    send(Level::Trace, text.as_ref());
}

pub(crate) fn progress(text: impl AsRef<str>) {
    send(Level::Progress, text.as_ref());
}

pub(crate) fn live(text: impl AsRef<str>) {
    send(Level::Live, text.as_ref());
}

pub(crate) fn hint(text: impl AsRef<str>) {
    send(Level::Hint, text.as_ref());
}

pub(crate) fn warn(text: impl AsRef<str>) {
    send(Level::Warning, text.as_ref());
}

/// For a step whose failure must not undo the work before it.
pub(crate) fn warn_on_error<T>(result: anyhow::Result<T>) -> Option<T> {
    result.map_err(|error| warn(format!("{error:#}"))).ok()
}
