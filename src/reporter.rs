//! How a verb speaks while it works. The front end decides what becomes of that.
//!
//! Diagnostics for `-v`, such as each git command, go through the `log` crate instead.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

/// What kind of remark a notice is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    Progress,
    /// One line that replaces the one before it.
    Live,
    Hint,
    Warning,
}

/// A front end's receiver for the notices of one call.
pub(crate) trait Listener: Send + Sync {
    fn notice(&self, level: Level, text: &str);

    /// Whether a person follows the progress on standard error, so that a hook may print there too.
    fn shows_progress(&self) -> bool;
}

/// Sends one call's notices to its [`Listener`]. Clones share what has been said.
#[derive(Clone)]
pub(crate) struct Reporter {
    listener: Arc<dyn Listener>,
    said_once: Arc<Mutex<HashSet<String>>>,
}

impl Reporter {
    pub(crate) fn new(listener: Arc<dyn Listener>) -> Reporter {
        Reporter { listener, said_once: Arc::default() }
    }

    /// The same for two reporters, in whichever processes, only if they have one listener.
    pub(crate) fn listener_id(&self) -> String {
        format!("{}:{:p}", std::process::id(), Arc::as_ptr(&self.listener).cast::<()>())
    }

    pub(crate) fn shows_progress(&self) -> bool {
        self.listener.shows_progress()
    }

    pub(crate) fn progress(&self, text: impl AsRef<str>) {
        self.listener.notice(Level::Progress, text.as_ref());
    }

    pub(crate) fn live(&self, text: impl AsRef<str>) {
        self.listener.notice(Level::Live, text.as_ref());
    }

    pub(crate) fn hint(&self, text: impl AsRef<str>) {
        self.listener.notice(Level::Hint, text.as_ref());
    }

    /// Warns of something that has happened, each time that it does.
    pub(crate) fn warn(&self, text: impl AsRef<str>) {
        self.listener.notice(Level::Warning, text.as_ref());
    }

    /// Warns of a lasting condition, such as a damaged file, which one call may meet many times.
    pub(crate) fn warn_once(&self, text: impl AsRef<str>) {
        self.warn_once_of(text.as_ref(), text.as_ref());
    }

    /// Warns only the first time that `subject` comes up, in whatever words.
    pub(crate) fn warn_once_of(&self, subject: &str, text: impl AsRef<str>) {
        let is_new = self.said_once.lock().unwrap_or_else(PoisonError::into_inner).insert(subject.to_owned());
        if is_new {
            self.warn(text);
        }
    }

    /// Turns the failure of a step into a warning, so that it does not undo the work before it.
    pub(crate) fn warn_on_error<T>(&self, result: anyhow::Result<T>) -> Option<T> {
        result.map_err(|error| self.warn(format!("{error:#}"))).ok()
    }

    /// Like [`Reporter::warn_on_error`], for a step that is repeated and would fail alike each time.
    pub(crate) fn warn_once_on_error<T>(&self, result: anyhow::Result<T>) -> Option<T> {
        result.map_err(|error| self.warn_once(format!("{error:#}"))).ok()
    }
}

impl Reporter {
    /// A reporter whose notices go nowhere.
    pub(crate) fn silent() -> Reporter {
        struct Deaf;
        impl Listener for Deaf {
            fn notice(&self, _: Level, _: &str) {}

            fn shows_progress(&self) -> bool {
                false
            }
        }
        Reporter::new(Arc::new(Deaf))
    }
}
