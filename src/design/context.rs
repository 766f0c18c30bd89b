//! What an agent reads of a feature: its phase, its documents and its tasks.

use schemars::JsonSchema;
use serde::Serialize;

use super::phase::{Feature, FeaturePhase};
use crate::error::Result;
use crate::schedule::TaskReport;
use crate::schedule::files::{DocumentName, TaskFolder};
use crate::store::{TaskId, TaskState};
use crate::text::{self, ShownPath};
use crate::workspace::Workspace;

const BRIEF_BYTES: usize = 3000;
const TIMELINE_ENTRIES: usize = 12;
const LINE_COLUMNS: usize = 400;

/// A task, in short.
#[derive(Serialize, JsonSchema)]
pub(crate) struct TaskSummary {
    id: TaskId,
    title: Option<String>,
    state: TaskState,
    needs: Vec<TaskId>,
    reason: Option<String>,
}

impl From<TaskReport> for TaskSummary {
    fn from(TaskReport { id, title, state, needs, reason, .. }: TaskReport) -> TaskSummary {
        TaskSummary { id, title, state, needs, reason: reason.map(|reason| text::shortened(&reason, LINE_COLUMNS)) }
    }
}

/// Where a feature stands.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Plan {
    folder: ShownPath,
    phase: FeaturePhase,
    /// What to do now. A worker is not told.
    next: Option<String>,
    /// The beginning of the folder's README.
    brief: Option<String>,
    /// Those that exist. `document` reads one.
    documents: Vec<DocumentName>,
    /// The latest changes and notes, oldest first.
    timeline: Vec<String>,
    pub(crate) tasks: Vec<TaskSummary>,
}

impl Plan {
    pub(crate) fn without_advice(self) -> Plan {
        Plan { next: None, ..self }
    }
}

pub(crate) fn plan(workspace: &Workspace, folder: &TaskFolder) -> Result<Plan> {
    let (tasks, mut timeline) = (folder.list_if_there(workspace)?, workspace.store.timeline());
    let feature = Feature::of(workspace, folder, &tasks)?;
    timeline.retain(|entry| entry.is_in(&folder.name));
    let latest = &timeline[timeline.len().saturating_sub(TIMELINE_ENTRIES)..];
    let brief = folder.document(workspace, &DocumentName::brief())?;
    Ok(Plan {
        folder: ShownPath(folder.name.clone()),
        phase: feature.phase,
        next: Some(feature.advice(folder, &tasks)),
        brief: brief.map(|brief| text::beginning(&brief, BRIEF_BYTES)),
        documents: folder.documents()?,
        timeline: latest.iter().map(|entry| text::shortened(&entry.describe(), LINE_COLUMNS)).collect(),
        tasks: tasks.into_iter().map(TaskSummary::from).collect(),
    })
}

/// A task's whole file, and then what the timeline has about it.
pub(crate) fn task_text(workspace: &Workspace, folder: &TaskFolder, id: &TaskId) -> Result<String> {
    let mut whole = String::from_utf8_lossy(&text::unix_text(&folder.file_of(workspace, id)?.1)).into_owned();
    let mut timeline = workspace.store.timeline();
    timeline.retain(|entry| entry.task.as_ref() == Some(id) && entry.is_in(&folder.name));
    if !timeline.is_empty() {
        whole += "\n[The timeline, which is no part of the file:]\n";
    }
    whole.extend(timeline.iter().map(|entry| format!("- {}\n", entry.describe())));
    Ok(whole)
}
