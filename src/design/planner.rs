//! Changing a feature's documents and its phase, for the planning tools.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::context::TaskSummary;
use super::phase::{Feature, FeaturePhase};
use crate::config;
use crate::error::{Kind, Result, bail};
use crate::schedule::TaskReport;
use crate::schedule::files::{DocumentName, Editor, TaskFolder};
use crate::store::TaskId;
use crate::store::timeline::{Author, ChangeKind, TimelineEntry};
use crate::text;
use crate::workspace::Workspace;

/// One change to one feature. The other files of `design` add its methods.
pub(crate) struct Planner<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) folder: &'a TaskFolder,
    pub(super) editor: Editor<'a>,
}

/// Where the feature stands after a change.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Planned {
    phase: FeaturePhase,
    /// What to do now.
    next: String,
    /// Those that were changed, or that are to be looked at now.
    tasks: Vec<TaskSummary>,
}

/// The arguments of `write_document`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WriteDocument {
    /// brief, spec, map, or the name of a further document.
    document: DocumentName,
    /// Markdown: the whole document, or what takes the place of `replace`.
    text: String,
    /// A passage that stands in the document exactly once.
    replace: Option<String>,
    /// Why, for the timeline.
    reason: Option<String>,
}

/// The arguments of `record_note`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RecordNote {
    /// For a decision: one line that says it, then the reasons and what was ruled out.
    text: String,
    /// It goes into the document decisions, which every worker gets, and reopens a finished specification.
    #[serde(default)]
    decision: bool,
    /// The id of the task that it is about, whose worker then gets it.
    task: Option<TaskId>,
}

/// The arguments of `complete_phase`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CompletePhase {
    /// The present phase.
    phase: FeaturePhase,
    /// For the timeline. It is needed if a decision leaves the specification as it was.
    reason: Option<String>,
}

impl<'a> Planner<'a> {
    pub(crate) fn open(workspace: &'a Workspace, folder: &'a TaskFolder, author: Author) -> Result<Planner<'a>> {
        Ok(Planner { workspace, folder, editor: Editor::open(workspace, folder, author, false)? })
    }

    pub(super) fn feature(&self) -> Result<(Feature, Vec<TaskReport>)> {
        let tasks = self.folder.list_if_there(self.workspace)?;
        Ok((Feature::of(self.workspace, self.folder, &tasks)?, tasks))
    }

    pub(super) fn spec(&self) -> Result<Option<String>> {
        self.folder.document(self.workspace, &DocumentName::spec())
    }

    pub(super) fn planned(&self, tasks: Vec<TaskReport>) -> Result<Planned> {
        let (feature, all) = self.feature()?;
        let (next, tasks) = (feature.advice(self.folder, &all), tasks.into_iter().map(TaskSummary::from).collect());
        Ok(Planned { phase: feature.phase, next, tasks })
    }

    /// `change` gets the document as it is, and gives it as it is to be.
    pub(super) fn rewrite(
        &self,
        name: &DocumentName,
        entry: TimelineEntry,
        change: impl FnOnce(&str) -> Result<String>,
    ) -> Result<()> {
        let (path, before) = self.folder.document_file(self.workspace, name)?;
        let saved = before.as_deref().unwrap_or_default();
        let Ok(old) = String::from_utf8(text::unix_text(saved)) else {
            bail!(
                Kind::InvalidInput.because(format!("{} is not UTF-8", path.display())).hint("have it saved as UTF-8")
            );
        };
        let new = String::from_utf8_lossy(&text::unix_text(change(&old)?.as_bytes())).trim_end().to_owned() + "\n";
        // From its first document on, a folder is a feature, whose phase is no longer guessed.
        let feature = self.feature()?.0;
        self.editor.write(&path, before.as_deref(), &text::saved_like(saved, &new), entry)?;
        feature.save(self.workspace, self.folder)
    }

    pub(crate) fn write_document(
        &self,
        WriteDocument { document, text, replace, reason }: WriteDocument,
    ) -> Result<Planned> {
        if document == DocumentName::decisions() {
            bail!(Kind::Refused.because("decisions are only added to").hint("call record_note with decision: true"));
        }
        if replace.is_none() && text.trim().is_empty() {
            bail!(Kind::InvalidInput.because("the text is empty"));
        }
        let entry = self.editor.entry(ChangeKind::Wrote, reason.as_deref())?;
        let entry = TimelineEntry { detail: Some(document.file().display().to_string()), ..entry };
        self.rewrite(&document, entry, |old| match replace.map(|passage| (old.matches(&passage).count(), passage)) {
            None => Ok(text),
            Some((1, passage)) => Ok(old.replacen(&passage, &text, 1)),
            Some((count, _)) => {
                let message = format!("`replace` stands in {document} {count} times, and not once");
                bail!(
                    Kind::InvalidInput
                        .because(message)
                        .hint("read it with get_context, and copy a longer passage exactly")
                )
            }
        })?;
        self.planned(Vec::new())
    }

    pub(crate) fn record_note(&self, RecordNote { text, decision, task }: RecordNote) -> Result<Planned> {
        task.iter().try_for_each(|id| self.folder.file_of(self.workspace, id).map(drop))?;
        let change = if decision { ChangeKind::Decided } else { ChangeKind::Noted };
        let entry = TimelineEntry { task, ..self.editor.entry(change, Some(&text))? };
        if !decision {
            self.editor.log(&entry)?;
            return self.planned(Vec::new());
        }
        let (feature, (what, why)) = (self.feature()?.0, text.trim().split_once('\n').unwrap_or((text.trim(), "")));
        self.rewrite(&DocumentName::decisions(), entry, |old| {
            let old = if old.trim().is_empty() { "# Decisions" } else { old.trim_end() };
            Ok(format!("{old}\n\n## {}: {}\n\n{}", config::today(), what.trim_matches(['#', ' ', '\r']), why.trim()))
        })?;
        if feature.phase >= FeaturePhase::Tasks || feature.spec_at_decision.is_some() {
            let spec_at_decision = Some(text::digest(self.spec()?.unwrap_or_default()));
            Feature { phase: FeaturePhase::Specification, spec_at_decision }.save(self.workspace, self.folder)?;
        }
        self.planned(Vec::new())
    }

    pub(crate) fn complete_phase(&self, CompletePhase { phase, reason }: CompletePhase) -> Result<Planned> {
        let (feature, mut tasks) = self.feature()?;
        if phase != feature.phase {
            let message = format!("the present phase is {}, and not {phase}", feature.phase);
            bail!(Kind::Refused.because(message).hint(feature.advice(self.folder, &tasks)));
        }
        let entry = self.editor.entry(ChangeKind::Completed, reason.as_deref())?;
        let next = feature.next(self.spec()?.as_deref(), &tasks, entry.text.is_some())?;
        Feature { phase: next, spec_at_decision: None }.save(self.workspace, self.folder)?;
        let detail = if next == FeaturePhase::Shipped { "the feature".to_owned() } else { format!("the {phase}") };
        self.editor.log(&TimelineEntry { detail: Some(detail), ..entry })?;
        tasks.retain(|task| next == FeaturePhase::Tasks && !task.state.satisfies());
        self.planned(tasks)
    }
}
