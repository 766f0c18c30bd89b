//! Adding and changing a feature's tasks, for the planning tools. An agent has no say in which agent runs one.

use schemars::JsonSchema;
use serde::Deserialize;

use super::phase::{FeaturePhase, WRITE_SPEC};
use super::planner::{Planned, Planner};
use crate::error::{Context, Kind, Result, bail};
use crate::schedule::files::{KeyChanges, StateEdit, TaskText};
use crate::store::TaskId;
use crate::store::timeline::ChangeKind;

const MAX_BATCH: usize = 200;

/// The arguments of `add_tasks`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AddTasks {
    tasks: Vec<NewTask>,
    /// Why, for the timeline.
    reason: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewTask {
    /// Letters, digits and dashes, such as login-form.
    id: TaskId,
    /// One line, as for a commit.
    title: String,
    /// What is different once it is done.
    goal: String,
    /// What its worker must know besides the documents: files, names, and what to leave alone.
    context: String,
    /// What can be checked, one item each.
    acceptance_criteria: Vec<String>,
    /// The ids of the tasks that must land first, in this batch or before it.
    #[serde(default)]
    needs: Vec<TaskId>,
    /// 0 starts first. The default is 2.
    priority: Option<i64>,
}

/// The arguments of `update_task`. What is left out stays as it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct UpdateTask {
    id: TaskId,
    /// Why, for the timeline.
    reason: String,
    title: Option<String>,
    goal: Option<String>,
    context: Option<String>,
    acceptance_criteria: Option<Vec<String>>,
    /// In place of its whole text, for a task that has no such sections.
    text: Option<String>,
    /// In place of all that it needs.
    needs: Option<Vec<TaskId>>,
    priority: Option<i64>,
}

/// The arguments of `cancel_task`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CancelTask {
    id: TaskId,
    /// Why, for the timeline.
    reason: String,
}

/// The parts of a task's text.
#[derive(Default)]
pub(crate) struct Sections<'a> {
    pub(crate) title: Option<&'a str>,
    pub(crate) goal: Option<&'a str>,
    pub(crate) context: Option<&'a str>,
    pub(crate) acceptance_criteria: Option<&'a [String]>,
}

impl Sections<'_> {
    /// Refuses a part that is given and blank. `owner` names the task in that message.
    pub(crate) fn apply_to(&self, task: &mut TaskText, owner: &str) -> Result<()> {
        let item = |criterion: &String| format!("- {}\n", criterion.trim().replace('\n', "\n  "));
        let criteria = self
            .acceptance_criteria
            .map(|all| all.iter().filter(|it| !it.trim().is_empty()).map(item).collect::<String>());
        let parts = [
            ("title", None, self.title),
            ("goal", Some("Goal"), self.goal),
            ("context", Some("Context"), self.context),
            ("acceptance_criteria", Some("Acceptance criteria"), criteria.as_deref()),
        ];
        for (argument, heading, content) in parts {
            match (heading, content) {
                (_, None) => {}
                (_, Some(blank)) if blank.trim().is_empty() => {
                    let hint = "a worker knows only its task and the documents, so every task needs each part";
                    bail!(Kind::InvalidInput.because(format!("`{argument}` of {owner} is empty")).hint(hint))
                }
                (None, Some(title)) => task.set_title(title),
                (Some(heading), Some(content)) => {
                    task.set_section(heading, content).with_context(|| format!("cannot set `{argument}` of {owner}"))?
                }
            }
        }
        Ok(())
    }
}

fn keys(needs: Option<Vec<TaskId>>, priority: Option<i64>) -> KeyChanges {
    KeyChanges { needs, priority: priority.map(|priority| priority.to_string()), ..KeyChanges::default() }
}

impl Planner<'_> {
    pub(crate) fn add_tasks(&self, AddTasks { tasks, reason }: AddTasks) -> Result<Planned> {
        if !(1..=MAX_BATCH).contains(&tasks.len()) {
            bail!(Kind::InvalidInput.because(format!("a batch has 1 to {MAX_BATCH} tasks")));
        }
        if self.feature()?.0.phase == FeaturePhase::Specification && self.spec()?.is_none() {
            bail!(Kind::Refused.because("there is no specification for the tasks to follow").hint(WRITE_SPEC));
        }
        let mut new = Vec::new();
        for NewTask { id, title, goal, context, acceptance_criteria, needs, priority } in tasks {
            let (mut text, criteria) = (TaskText::default(), Some(acceptance_criteria.as_slice()));
            let sections = Sections {
                title: Some(&title),
                goal: Some(&goal),
                context: Some(&context),
                acceptance_criteria: criteria,
            };
            sections.apply_to(&mut text, &id.0)?;
            text.set_keys(&keys(Some(needs), priority))?;
            new.push((id, text));
        }
        self.planned(self.editor.add(&new, &self.editor.entry(ChangeKind::Added, reason.as_deref())?)?)
    }

    pub(crate) fn update_task(&self, update: UpdateTask) -> Result<Planned> {
        let UpdateTask { id, reason, title, goal, context, acceptance_criteria, text, needs, priority } = update;
        let sections = Sections {
            title: title.as_deref(),
            goal: goal.as_deref(),
            context: context.as_deref(),
            acceptance_criteria: acceptance_criteria.as_deref(),
        };
        let change = |task: &mut TaskText| {
            let before = task.body.clone();
            text.iter().for_each(|text| task.set_body(text));
            sections.apply_to(task, &id.0)?;
            if task.body != before && task.agent().is_some_and(|agent| self.workspace.config.runs_scripts(&agent)) {
                bail!(Kind::Refused.because(format!("{id} runs as a script, so only a person may change its text")));
            }
            task.set_keys(&keys(needs, priority))
        };
        self.planned(self.editor.edit(&id, change, &self.editor.entry(ChangeKind::Edited, Some(&reason))?)?)
    }

    pub(crate) fn cancel_task(&self, CancelTask { id, reason }: CancelTask) -> Result<Planned> {
        self.planned(self.editor.change_states(StateEdit::Cancel, &[id], Some(&reason))?)
    }
}
