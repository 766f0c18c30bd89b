//! What a task of `run` or `loop` is called.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Name, Number};
use crate::text;

/// A file's stem, or an issue's id.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct TaskId(pub(crate) String);

impl TaskId {
    /// The nearest thing to it that a worktree and a branch can be called.
    pub(crate) fn slug(&self) -> String {
        // On macOS a file's name may have its accents apart, and git would join them.
        let id = text::composed(&self.0);
        if id.len() <= 80 && id.parse::<Name>().is_ok() {
            return id;
        }
        let words: Vec<_> = id.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        if words.is_empty() { "task".to_owned() } else { words.join("-").chars().take(20).collect() }
    }

    /// A name for its file or ref. The hash tells ids with one slug apart.
    pub(crate) fn key(&self) -> String {
        format!("{}-{}", self.slug(), &text::digest(&self.0)[..8])
    }

    /// For a task of `loop --label`.
    pub(crate) fn issue_number(&self) -> Option<Number> {
        self.0.strip_prefix("issue-")?.parse().ok()
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
