//! A pull request, as boop last saw it.

use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::git::{Branch, Oid};
use crate::text;

/// The number of a pull request or an issue.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Number(NonZeroU64);

impl FromStr for Number {
    type Err = String;

    fn from_str(word: &str) -> Result<Number, String> {
        let number = word.strip_prefix(['#', '!']).unwrap_or(word).parse();
        number.map(Number).map_err(|_| format!("'{}' is not a number such as 123", text::printable(word)))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Whether a pull request is open.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum PullState {
    Open,
    Merged,
    /// Without being merged.
    Closed,
    #[serde(other)]
    Newer,
}

/// What the forge's CI says. Of several, the last in this order counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum CheckState {
    None,
    Passed,
    Pending,
    Failed,
    #[serde(other)]
    Newer,
}

/// What the reviewers with write access say. Of several, the last in this order counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ReviewState {
    None,
    Approved,
    ChangesRequested,
    #[serde(other)]
    Newer,
}

text::display_as_serialized!(PullState);

/// A pull request, or on GitLab a merge request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct PullRequest {
    pub(crate) number: Number,
    pub(crate) url: String,
    pub(crate) state: PullState,
    pub(crate) checks: CheckState,
    pub(crate) review: ReviewState,
    pub(crate) draft: bool,
    /// Whether it conflicts with `base`.
    pub(crate) conflicts: bool,
    pub(crate) head: Oid,
    /// The branch that it is to be merged into.
    pub(crate) base: Branch,
    /// The commit of `base` that has its work.
    pub(crate) merge_commit: Option<Oid>,
    /// When the forge was last asked.
    #[schemars(with = "String")]
    pub(crate) as_of: Timestamp,
}

impl PullRequest {
    pub(crate) fn is_open(&self) -> bool {
        self.state == PullState::Open
    }

    pub(crate) fn is_merged_at(&self, tip: Oid) -> bool {
        self.state == PullState::Merged && self.head == tip
    }

    /// Such as `#12 open, CI passed, approved`.
    pub(crate) fn summary(&self) -> String {
        let state = if self.draft && self.is_open() { "draft".to_owned() } else { self.state.to_string() };
        let checks = match self.checks {
            CheckState::Passed => ", CI passed",
            CheckState::Pending => ", CI running",
            CheckState::Failed => ", CI failed",
            CheckState::None | CheckState::Newer => "",
        };
        let review = match self.review {
            ReviewState::Approved => ", approved",
            ReviewState::ChangesRequested => ", changes requested",
            ReviewState::None | ReviewState::Newer => "",
        };
        let details = [checks, review, if self.conflicts { ", conflicts" } else { "" }];
        format!("#{} {state}{}", self.number, if self.is_open() { details.concat() } else { String::new() })
    }
}
