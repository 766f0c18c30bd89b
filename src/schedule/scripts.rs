//! Which tasks have their text run as a script, and saying so beforehand.

use std::collections::{HashMap, HashSet};

use super::report::TaskReport;
use super::task::{Progress, Task, TaskId};
use crate::reporter::Reporter;
use crate::store::TaskState;
use crate::text;
use crate::worker::{AgentOptions, resume};
use crate::workspace::Workspace;

/// Whether the task's next worker would run its text, rather than read it.
pub(super) fn is_script(workspace: &Workspace, options: &AgentOptions, task: &Task, progress: &Progress) -> bool {
    let starts_afresh = progress.wants_fresh || progress.state == TaskState::Failed || progress.is_outdated_by(task);
    let attempt = progress.attempt.as_ref().filter(|_| !starts_afresh && !progress.state.satisfies());
    let record = attempt
        .and_then(|attempt| workspace.store.find(&attempt.name).ok()?.filter(|record| record.branch == attempt.branch));
    let (config, task_agent) = (&workspace.config, task.agent.as_deref());
    let continuing = record.as_ref().and_then(|record| resume::agent_for(config, record, options, task_agent));
    let agent = continuing.or(task_agent).or(options.agent_or_configured(config));
    agent.is_some_and(|agent| workspace.config.runs_scripts(agent))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ChosenBy {
    /// The user may not have read it, so this is a warning, which `-q` shows too.
    TaskFile,
    User,
}

/// Names each script once.
#[derive(Default)]
pub(super) struct ScriptNotices {
    scripts: HashMap<TaskId, ChosenBy>,
    said: HashSet<(TaskId, ChosenBy)>,
}

impl ScriptNotices {
    /// Names those that are still to run. `reports` are in the order of `tasks`.
    pub(super) fn take_in(&mut self, reporter: &Reporter, tasks: &[Task], reports: &[TaskReport]) {
        let scripts = tasks.iter().zip(reports).filter(|(_, report)| report.script);
        let chosen_by = |task: &Task| if task.agent.is_some() { ChosenBy::TaskFile } else { ChosenBy::User };
        self.scripts = scripts.map(|(task, _)| (task.id.clone(), chosen_by(task))).collect();
        self.announce(
            reporter,
            &Vec::from_iter(
                reports
                    .iter()
                    .filter(|report| report.state.is_wanted() && !report.state.is_success())
                    .map(|report| &report.id),
            ),
        );
    }

    pub(super) fn announce(&mut self, reporter: &Reporter, ids: &[&TaskId]) {
        for by in [ChosenBy::TaskFile, ChosenBy::User] {
            let is_news = |id: &&&TaskId| self.scripts.get(id) == Some(&by) && self.said.insert(((**id).clone(), by));
            // All of them, however many: one that is left out would run unseen.
            let names: Vec<_> = ids.iter().filter(is_news).map(text::printable).collect();
            let (what, why) = match names.len() {
                0 => continue,
                1 => ("a script", "its task file says"),
                _ => ("scripts", "their task files say"),
            };
            match by {
                ChosenBy::TaskFile => reporter.warn(format!("{} will run as {what}, as {why}", names.join(", "))),
                ChosenBy::User => reporter.progress(format!("{} will run as {what}", names.join(", "))),
            }
        }
    }
}
