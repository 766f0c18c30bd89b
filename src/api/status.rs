//! `status`, for other programs.

use super::error::Error;
use super::workspace::Workspace;
use super::worktree::Worktree;
use crate::verbs::status;

/// Which worktrees [`Workspace::status`] is to look at.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct StatusRequest {
    names: Option<Vec<String>>,
}

impl StatusRequest {
    /// Every worktree that boop manages.
    pub fn all() -> StatusRequest {
        StatusRequest { names: None }
    }

    /// Only these worktrees. An empty list means none.
    pub fn named(names: impl IntoIterator<Item = impl Into<String>>) -> StatusRequest {
        StatusRequest { names: Some(names.into_iter().map(Into::into).collect()) }
    }
}

/// What [`Workspace::status`] has found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct StatusReport {
    /// One for each worktree.
    pub worktrees: Vec<WorktreeStatus>,
    /// What the command would have warned of.
    pub warnings: Vec<String>,
}

/// A worktree with its work. What could not be read is `None`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct WorktreeStatus {
    /// The worktree and its worker.
    pub worktree: Worktree,
    /// How many of its commits the target lacks.
    pub ahead: Option<usize>,
    /// How many of the target's commits it lacks.
    pub behind: Option<usize>,
    /// Whether it has uncommitted changes.
    pub dirty: Option<bool>,
    /// Whether the target has its committed work.
    pub merged: Option<bool>,
    /// The other worktrees, and the target, that its work would conflict with.
    pub conflicts_with: Vec<String>,
    /// What is wrong with the worktree itself, for people.
    pub problem: Option<String>,
    /// Whether a person should look at it.
    pub needs_attention: bool,
}

impl WorktreeStatus {
    fn of(found: status::WorktreeStatus) -> WorktreeStatus {
        WorktreeStatus {
            worktree: Worktree::of(found.worktree),
            ahead: found.ahead,
            behind: found.behind,
            dirty: found.uncommitted_files.map(|files| files > 0),
            merged: found.merged,
            conflicts_with: found.conflicts.into_iter().map(|conflict| conflict.with).collect(),
            problem: found.problem,
            needs_attention: found.attention.is_some(),
        }
    }
}

impl Workspace {
    /// Says how each worktree's worker and work are doing, as `git boop status` does.
    ///
    /// # Examples
    ///
    /// ```
    /// # let _scratch = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/doc/scratch.rs"));
    /// use git_boop::{AddWorktreeRequest, StatusRequest, Workspace};
    ///
    /// let workspace = Workspace::open(".")?;
    /// for name in ["one", "two"] {
    ///     let worktree = workspace.add_worktree(&AddWorktreeRequest::new(name))?.worktree;
    ///     std::fs::write(worktree.path.join("README.md"), name)?;
    /// }
    ///
    /// let one = &workspace.status(&StatusRequest::all())?.worktrees[0];
    /// assert_eq!((one.ahead, one.dirty), (Some(0), Some(true)));
    /// assert_eq!(one.conflicts_with, ["two"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn status(&self, request: &StatusRequest) -> Result<StatusReport, Error> {
        let (found, warnings) = self.call(|call| match request.names.clone() {
            // To the verb, no names mean all.
            Some(names) if names.is_empty() => Ok(Vec::new()),
            names => {
                let request = status::StatusRequest { names: names.unwrap_or_default(), check: None };
                Ok(status::status(call, &request)?.worktrees)
            }
        })?;
        Ok(StatusReport { worktrees: found.into_iter().map(WorktreeStatus::of).collect(), warnings })
    }
}
