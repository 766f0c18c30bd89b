//! `start_map`: for a feature too big for one context, its destination and the questions on the way.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::planner::{Planned, Planner};
use super::tasks::Sections;
use crate::error::{Kind, Result, bail};
use crate::schedule::files::{DocumentName, KeyChanges, TaskText};
use crate::store::TaskId;
use crate::store::timeline::{ChangeKind, TimelineEntry};
use crate::text;

/// The arguments of `start_map`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct StartMap {
    /// What is true once the feature has shipped.
    destination: String,
    /// All that are still open.
    questions: Vec<Question>,
    #[serde(default)]
    out_of_scope: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Question {
    question: String,
    /// A short name, such as storage. It adds the task research-storage, whose product is the document of that name.
    research: Option<String>,
}

impl Planner<'_> {
    /// A later call replaces the map, and adds only the research that is new.
    pub(crate) fn start_map(&self, StartMap { destination, questions, out_of_scope }: StartMap) -> Result<Planned> {
        if destination.trim().is_empty() {
            bail!(Kind::InvalidInput.because("`destination` is empty"));
        }
        let ((feature, existing), mut lines, mut new) = (self.feature()?, Vec::new(), Vec::new());
        for Question { question, research } in &questions {
            let question = text::one_line(question);
            let Some(name) = research.as_deref().filter(|name| !name.is_empty()) else {
                lines.push(question);
                continue;
            };
            let id = TaskId(format!("research-{}", name.trim_start_matches("research-")));
            let document = DocumentName::try_from(id.0.clone()).map_err(|why| Kind::InvalidInput.because(why))?;
            lines.push(format!("{question} The task {id} answers this in {}.", document.file().display()));
            if existing.iter().all(|task| task.id != id) {
                new.push((id, self.research_task(&question, self.place_in_repository(&document)?)?));
            }
        }
        let list = |items: &[String]| match items {
            [] => "None.\n".to_owned(),
            _ => items.iter().map(|item| format!("- {}\n", text::one_line(item))).collect(),
        };
        let (open, left_out) = (list(&lines), list(&out_of_scope));
        let map = format!(
            "# Map\n\n## Destination\n\n{}\n\n## Open questions\n\n{open}\n## Out of scope\n\n{left_out}",
            destination.trim()
        );
        let reason = self.editor.entry(ChangeKind::Added, Some("to answer an open question"))?;
        let added = if new.is_empty() { Vec::new() } else { self.editor.add(&new, &reason)? };
        feature.save(self.workspace, self.folder)?;
        let entry =
            TimelineEntry { detail: Some("docs/map.md".to_owned()), ..self.editor.entry(ChangeKind::Wrote, None)? };
        self.rewrite(&DocumentName::map(), entry, |_| Ok(map))?;
        self.planned(added)
    }

    /// A research task's document lands like any other work, so git has to take it.
    fn place_in_repository(&self, document: &DocumentName) -> Result<PathBuf> {
        let (repo, file) = (&self.workspace.repo, self.folder.name.join(document.file()));
        let main = repo.main_checkout().and_then(|main| repo.checkout_at(main));
        let is_ignored =
            || main.map_or(Ok(false), |main| main.ignored_among(std::slice::from_ref(&file)).map(|it| !it.is_empty()));
        if file.is_absolute() || is_ignored()? {
            let message = format!("{} is outside the repository or ignored, so no task can land it", file.display());
            bail!(Kind::Refused.because(message).hint("leave out `research`, or have the person move the folder"));
        }
        Ok(file)
    }

    fn research_task(&self, question: &str, file: PathBuf) -> Result<TaskText> {
        let (mut task, file) = (TaskText::default(), file.display());
        let criteria = [
            format!(
                "{file} gives the answer first, then the evidence, the options that were weighed, and what is still unknown."
            ),
            "No other file is changed.".to_owned(),
        ];
        let sections = Sections {
            title: Some(&format!("Research: {question}")),
            goal: Some(&format!("Answer this question in the new file {file}: {question}")),
            context: Some("The feature is still being planned, and its map lists this as open. Build nothing."),
            acceptance_criteria: Some(&criteria),
        };
        sections.apply_to(&mut task, "a question")?;
        task.set_keys(&KeyChanges { is_research: Some(true), ..KeyChanges::default() })?;
        Ok(task)
    }
}
