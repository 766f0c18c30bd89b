//! Why a call of the library failed.

use std::fmt;

use crate::error::{self, Kind};

/// Why a call failed. It displays as a message for people, which includes its causes.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
}

/// What kind of [`Error`] it is, for a program to act on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The `git-boop` program is missing, does not start, or is of another version.
    NoProgram,
    /// The directory is not in a git repository.
    NoRepository,
    /// A setting is not valid.
    Config,
    /// `.boop.toml` has a command that nobody has approved with `git boop trust`.
    Untrusted,
    /// A value in the request is not valid.
    InvalidInput,
    /// A worktree, branch or file that was named does not exist.
    NotFound,
    /// Doing it would not be safe, or something is in the way.
    Refused,
    /// One of boop's stored files cannot be read.
    Damaged,
    /// One of boop's stored files is from a later release.
    NewerFormat,
    /// A git command failed.
    Git,
    /// GitHub, GitLab or Gitea refused, or did not answer.
    Forge,
    /// Anything else. A later release may give some of these a kind of their own.
    Failed,
}

impl Error {
    /// What kind of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What a person can do about it. It may name commands and flags of `git boop`.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    pub(super) fn of(error: error::Error) -> Error {
        let kind = match Kind::of(&error) {
            Kind::NoRepository => ErrorKind::NoRepository,
            Kind::Config => ErrorKind::Config,
            Kind::Untrusted => ErrorKind::Untrusted,
            Kind::Usage | Kind::InvalidInput => ErrorKind::InvalidInput,
            Kind::NotFound => ErrorKind::NotFound,
            Kind::Refused => ErrorKind::Refused,
            Kind::Damaged => ErrorKind::Damaged,
            Kind::NewerFormat => ErrorKind::NewerFormat,
            Kind::Git => ErrorKind::Git,
            Kind::Forge => ErrorKind::Forge,
            Kind::Tracker | Kind::Failed => ErrorKind::Failed,
        };
        Error { kind, message: format!("{error:#}"), hint: error::hint_of(&error).map(str::to_owned) }
    }

    pub(super) fn no_program(cause: error::Error) -> Error {
        let hint = concat!(
            "install git-boop ",
            env!("CARGO_PKG_VERSION"),
            " on PATH, or give its path to Workspace::open_with_program"
        );
        Error { kind: ErrorKind::NoProgram, message: format!("{cause:#}"), hint: Some(hint.to_owned()) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
