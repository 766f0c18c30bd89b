//! An issue, as `bd --json` prints it.

use serde::Deserialize;

use crate::schedule::task::{DEFAULT_PRIORITY, TaskId};

pub(super) const DISCOVERED_FROM: &str = "discovered-from";

/// An issue's status in beads.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    Open,
    InProgress,
    Blocked,
    Closed,
    #[serde(untagged)]
    Other(String),
}

/// The types of issue that a loop treats apart.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum IssueType {
    Epic,
    Milestone,
    Decision,
    Feature,
    #[default]
    #[serde(other)]
    Other,
}

/// The keys that a loop reads.
#[derive(Debug, Clone, Deserialize)]
pub(super) struct Issue {
    pub(super) id: TaskId,
    pub(super) title: String,
    pub(super) status: Status,
    #[serde(default = "default_priority")]
    pub(super) priority: i64,
    #[serde(default)]
    pub(super) issue_type: IssueType,
    pub(super) description: Option<String>,
    pub(super) design: Option<String>,
    pub(super) acceptance_criteria: Option<String>,
    pub(super) notes: Option<String>,
    pub(super) assignee: Option<String>,
    pub(super) parent: Option<TaskId>,
    dependencies: Option<Vec<Dependency>>,
}

/// Something that an issue depends on. Only `bd show` gives these keys.
#[derive(Debug, Clone, Deserialize)]
struct Dependency {
    id: Option<TaskId>,
    dependency_type: Option<String>,
}

impl Issue {
    fn links(&self, kind: &str) -> impl Iterator<Item = &Dependency> {
        self.dependencies.iter().flatten().filter(move |link| link.dependency_type.as_deref() == Some(kind))
    }

    pub(super) fn is_discovered(&self) -> bool {
        self.links(DISCOVERED_FROM).next().is_some()
    }

    /// The issues whose work it builds on, be they closed or not.
    pub(super) fn needs(&self) -> impl Iterator<Item = &TaskId> {
        self.links("blocks").filter_map(|link| link.id.as_ref())
    }

    pub(super) fn is_work(&self) -> bool {
        !matches!(self.issue_type, IssueType::Epic | IssueType::Milestone | IssueType::Decision)
    }

    pub(super) fn is_unassigned(&self) -> bool {
        self.assignee.as_ref().is_none_or(String::is_empty)
    }

    pub(super) fn last_note(&self) -> Option<&str> {
        self.notes.as_ref()?.lines().last()
    }
}

pub(super) fn unclosed_ids(issues: Vec<Issue>) -> Vec<TaskId> {
    issues.into_iter().filter(|issue| issue.status != Status::Closed).map(|issue| issue.id).collect()
}

fn default_priority() -> i64 {
    DEFAULT_PRIORITY
}
