//! Which tasks have their text run as a script, and saying so beforehand.

use std::collections::{HashMap, HashSet};

use super::task::{Progress, Task, TaskId, TaskReport, TaskState};
use crate::worker::resume;
use crate::workspace::Workspace;
use crate::{notice, text};

pub(super) fn is_script(workspace: &Workspace, task: &Task, progress: &Progress) -> bool {
    let starts_afresh = progress.wants_fresh || progress.state == TaskState::Failed || progress.is_outdated_by(task);
    let attempt = progress.attempt.as_ref().filter(|_| !starts_afresh && !progress.state.satisfies());
    let record = attempt
        .and_then(|attempt| workspace.store.find(&attempt.name).ok()?.filter(|record| record.branch == attempt.branch));
    let continuing = record.and_then(|record| resume::agent_for(workspace, &record));
    let agent = continuing.as_ref().or(task.agent.as_ref()).or(workspace.config.agent.chosen.as_ref());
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
pub(super) struct Announcer {
    scripts: HashMap<TaskId, ChosenBy>,
    said: HashSet<(TaskId, ChosenBy)>,
}

impl Announcer {
    /// Names those that are still to run. `lines` are in the order of `tasks`.
    pub(super) fn take_in(&mut self, tasks: &[Task], lines: &[TaskReport]) {
        let scripts = tasks.iter().zip(lines).filter(|(_, line)| line.script);
        let chosen_by = |task: &Task| if task.agent.is_some() { ChosenBy::TaskFile } else { ChosenBy::User };
        self.scripts = scripts.map(|(task, _)| (task.id.clone(), chosen_by(task))).collect();
        self.announce(&Vec::from_iter(lines.iter().filter(|line| !line.state.satisfies()).map(|line| &line.id)));
    }

    pub(super) fn announce(&mut self, ids: &[&TaskId]) {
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
                ChosenBy::TaskFile => notice::warn(format!("{} will run as {what}, as {why}", names.join(", "))),
                ChosenBy::User => notice::progress(format!("{} will run as {what}", names.join(", "))),
            }
        }
    }
}
