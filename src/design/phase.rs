//! How far a feature has come, and what each step on needs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Failure, Kind, Result};
use crate::schedule::TaskReport;
use crate::schedule::files::TaskFolder;
use crate::store::{TaskState, document};
use crate::text;
use crate::workspace::Workspace;

/// The phases of a feature, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FeaturePhase {
    Specification,
    Tasks,
    Run,
    Shipped,
}

text::display_as_serialized!(FeaturePhase);

/// `feature.json`, beside the progress of the folder's tasks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Feature {
    pub(crate) phase: FeaturePhase,
    /// The hash of the specification when a decision last reopened it.
    pub(super) spec_at_decision: Option<String>,
}

impl document::Document for Feature {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

const FILE: &str = "feature.json";

/// Whether it is a part of the feature itself.
fn builds(task: &TaskReport) -> bool {
    task.state.is_wanted() && !task.is_research
}

fn is_unfinished(task: &TaskReport) -> bool {
    !task.state.satisfies() || task.changed
}

impl Feature {
    /// `None` for a folder that nobody has designed in this clone.
    pub(crate) fn stored(workspace: &Workspace, folder: &TaskFolder) -> Result<Option<Feature>> {
        document::read(&folder.stored(workspace, FILE))
    }

    pub(crate) fn of(workspace: &Workspace, folder: &TaskFolder, tasks: &[TaskReport]) -> Result<Feature> {
        let phase = if tasks.iter().any(builds) { FeaturePhase::Run } else { FeaturePhase::Specification };
        let mut feature = Feature::stored(workspace, folder)?.unwrap_or(Feature { phase, spec_at_decision: None });
        if feature.phase == FeaturePhase::Shipped && tasks.iter().any(is_unfinished) {
            feature.phase = FeaturePhase::Run;
        }
        Ok(feature)
    }

    pub(super) fn save(&self, workspace: &Workspace, folder: &TaskFolder) -> Result<()> {
        folder.remember(workspace)?;
        document::write(&folder.stored(workspace, FILE), self)
    }

    /// The next phase, if the gate before it is open. With `is_explained`, a decision may leave the specification as it is.
    pub(super) fn next(
        &self,
        spec: Option<&str>,
        tasks: &[TaskReport],
        is_explained: bool,
    ) -> Result<FeaturePhase, Failure> {
        let closed = |why: &str, hint: &str| Err(Kind::Refused.because(why).hint(hint));
        let unfinished = text::list(tasks.iter().filter(|task| is_unfinished(task)).map(|task| match task.state {
            TaskState::Landed => format!("{} (changed since it landed)", task.id),
            state => format!("{} ({state})", task.id),
        }));
        match (self.phase, spec) {
            (FeaturePhase::Specification, None) => closed("there is no specification", WRITE_SPEC),
            (FeaturePhase::Specification, Some(spec))
                if self.spec_at_decision == Some(text::digest(spec)) && !is_explained =>
            {
                let hint = "amend it with write_document, or give the reason why it still holds";
                closed("the specification has not changed since the last decision", hint)
            }
            (FeaturePhase::Specification, _) => Ok(FeaturePhase::Tasks),
            (FeaturePhase::Tasks | FeaturePhase::Run, _) if !tasks.iter().any(builds) => {
                closed("there is no task to build the feature", "add some with add_tasks")
            }
            (FeaturePhase::Tasks, _) => Ok(FeaturePhase::Run),
            (FeaturePhase::Run, _) if !unfinished.is_empty() => {
                closed(&format!("these tasks are unfinished: {unfinished}"), "have the person run them, or cancel them")
            }
            (FeaturePhase::Run, _) => Ok(FeaturePhase::Shipped),
            (FeaturePhase::Shipped, _) => closed("the feature is shipped", "a decision, with record_note, reopens it"),
        }
    }

    /// What the planning agent is to do now.
    pub(super) fn advice(&self, folder: &TaskFolder, tasks: &[TaskReport]) -> String {
        match self.phase {
            FeaturePhase::Specification if self.spec_at_decision.is_some() => {
                "Amend the specification to fit the new decision, with write_document. Then complete_phase.".to_owned()
            }
            FeaturePhase::Specification => {
                "Agree on what to build, and write the brief and the spec with write_document. Then complete_phase.".to_owned()
            }
            FeaturePhase::Tasks if tasks.iter().any(builds) => "Make the unfinished tasks fit the specification, with \
                update_task, cancel_task and add_tasks. Wrong work that has landed gets a new task. Then complete_phase."
                .to_owned(),
            FeaturePhase::Tasks => "Split the work with add_tasks. Then complete_phase.".to_owned(),
            FeaturePhase::Run if tasks.iter().any(is_unfinished) => format!(
                "The person runs the tasks, with `git boop run {}`. If the plan changes, start with a decision in record_note.",
                text::quote(folder.name.display())
            ),
            FeaturePhase::Run => "Every task is finished. If the person agrees, complete_phase ships the feature.".to_owned(),
            FeaturePhase::Shipped => "The feature is shipped. A decision in record_note reopens it.".to_owned(),
        }
    }
}

pub(super) const WRITE_SPEC: &str = "write it first, as the document spec, with write_document";
