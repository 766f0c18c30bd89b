//! How far a task of `run` or `loop` has come.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The state of a task.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TaskState {
    #[default]
    Pending,
    Running,
    Landed,
    /// Finished, in a `loop` that leaves its work for review.
    Done,
    Failed,
    Blocked,
    Limited,
    Stopped,
    Conflict,
    VerifyFailed,
    /// Its work waits for a person's approval.
    InReview,
    Skipped,
    Cancelled,
    /// Its file says that it waits for `task accept`. This is never stored.
    Draft,
    /// A state that only a later release knows. Such a task is left alone.
    #[serde(other)]
    Newer,
}

crate::text::display_as_serialized!(TaskState);

impl TaskState {
    pub(crate) fn is_success(self) -> bool {
        matches!(self, TaskState::Landed | TaskState::Done)
    }

    /// Whether the queue has held its finished work back, which a later run offers again.
    pub(crate) fn awaits_landing(self) -> bool {
        matches!(self, TaskState::Conflict | TaskState::VerifyFailed | TaskState::InReview)
    }

    /// Whether a run is incomplete without it.
    pub(crate) fn is_wanted(self) -> bool {
        !matches!(self, TaskState::Cancelled | TaskState::Draft)
    }

    /// Whether the tasks that need this one may start.
    pub(crate) fn satisfies(self) -> bool {
        self.is_success() || self == TaskState::Cancelled
    }
}
