//! Errors that carry a kind for scripts and a hint for people.

use std::fmt;
use std::path::Path;

pub(crate) use anyhow::{Context, Error, Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

/// The `error.kind` of the JSON output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    Usage,
    Config,
    Untrusted,
    InvalidInput,
    NoRepository,
    NotFound,
    Refused,
    Damaged,
    NewerFormat,
    Git,
    Tracker,
    Failed,
}

impl Kind {
    pub(crate) fn because(self, message: impl Into<String>) -> Failure {
        Failure { kind: self, message: message.into(), hint: None }
    }

    pub(crate) fn of(error: &Error) -> Kind {
        error.downcast_ref::<Failure>().map_or(Kind::Failed, |failure| failure.kind)
    }
}

/// An error with its kind, and perhaps a hint.
#[derive(Debug, Clone)]
pub(crate) struct Failure {
    kind: Kind,
    message: String,
    hint: Option<String>,
}

impl Failure {
    /// Says what to do next.
    pub(crate) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

pub(crate) fn hint_of(error: &Error) -> Option<&str> {
    // Git's own message has these words too.
    if format!("{error:#}").contains("No space left on device") {
        return Some(
            "to free space: `git boop stop --all`, `git boop cleanup`, and `git boop cleanup --purge`, which empties the trash",
        );
    }
    error.downcast_ref::<Failure>()?.hint.as_deref()
}

/// Names the file in an I/O error.
pub(crate) trait AtPath<T> {
    fn at(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> AtPath<T> for std::io::Result<T> {
    fn at(self, action: &str, path: &Path) -> Result<T> {
        self.with_context(|| format!("cannot {action} {}", path.display()))
    }
}
