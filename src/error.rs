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
    Forge,
    Failed,
}

impl Kind {
    pub(crate) fn because(self, message: impl Into<String>) -> Failure {
        Failure { kind: self, message: message.into(), hint: None, obstacle: None }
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
    obstacle: Option<Obstacle>,
}

/// A cause that lies outside the work, and that may pass by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Obstacle {
    DiskFull,
    /// Another git command holds a lock.
    Locked,
    RemoteUnreachable,
    /// The user is in the middle of a merge or the like, where the target is checked out.
    TargetInUse,
}

impl Obstacle {
    pub(crate) fn of(error: &Error) -> Option<Obstacle> {
        let said = format!("{error:#}");
        if says_disk_is_full(&said) {
            Some(Obstacle::DiskFull)
        } else if said.contains(".lock': File exists") {
            Some(Obstacle::Locked)
        } else {
            error.downcast_ref::<Failure>()?.obstacle
        }
    }
}

/// Whether the output has the system's words for a full disk, which git and most other programs pass on.
pub(crate) fn says_disk_is_full(output: &str) -> bool {
    ["No space left on device", "no space left on device", "Disk quota exceeded"].iter().any(|it| output.contains(it))
}

/// What to do about a full disk.
pub(crate) const FREEING_SPACE: &str =
    "to free space: `git boop stop --all`, `git boop cleanup`, and `git boop cleanup --purge`, which empties the trash";

impl Failure {
    pub(crate) fn owing_to(self, obstacle: Obstacle) -> Self {
        Failure { obstacle: Some(obstacle), ..self }
    }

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
    if says_disk_is_full(&format!("{error:#}")) {
        return Some(FREEING_SPACE);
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
