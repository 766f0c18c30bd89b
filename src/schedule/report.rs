//! What a run answers.

use schemars::JsonSchema;
use serde::Serialize;

use super::halt::Halt;
use super::task::TaskId;
use crate::error::Error;
use crate::git::Branch;
use crate::land::LandCode;
use crate::store::{MachineId, Name, PullRequest, TaskState};

/// One task, as it is shown.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct TaskReport {
    pub(crate) id: TaskId,
    /// The first line of its text.
    pub(crate) title: Option<String>,
    #[serde(skip)]
    pub(crate) is_research: bool,
    pub(crate) state: TaskState,
    pub(crate) reason: Option<String>,
    /// Why the queue did not land it.
    pub(crate) code: Option<LandCode>,
    /// What to do, if that was no fault of its own.
    pub(crate) hint: Option<String>,
    pub(crate) needs: Vec<TaskId>,
    pub(crate) priority: i64,
    /// One more than the deepest task that it needs.
    pub(crate) wave: usize,
    /// It landed, and its file says something else now.
    pub(crate) changed: bool,
    /// Its agent runs its text, rather than reading it.
    pub(crate) script: bool,
    pub(crate) worktree: Option<Name>,
    pub(crate) branch: Option<Branch>,
    /// In a fleet, the one that has it or had it last.
    pub(crate) machine: Option<MachineId>,
    /// Shows the unfinished work that a fleet's remote has of it.
    #[serde(skip)]
    pub(crate) fetch_command: Option<String>,
    /// Of its latest worker.
    pub(crate) seconds: Option<i64>,
    /// In US dollars, of its latest attempt.
    pub(crate) cost: Option<f64>,
    /// At work, in all of its attempts and fixes.
    pub(crate) total_seconds: Option<i64>,
    pub(crate) total_cost: Option<f64>,
}

impl TaskReport {
    /// For a task of a fleet that has not ended well, where a run on one machine would give other advice.
    pub(crate) fn next_step_in_fleet(&self) -> Option<String> {
        use TaskState::{Blocked, Conflict, Failed, Stopped, VerifyFailed};
        let retry = format!("`git boop task retry {}` lets any machine start it afresh", crate::text::quote(&self.id));
        match (self.state, &self.worktree, &self.machine) {
            (Failed, Some(name), _) => Some(format!("`git boop logs {name}` shows what happened; {retry}")),
            (Failed | Blocked | Stopped | Conflict | VerifyFailed, None, Some(machine)) => {
                let pushed = self.fetch_command.iter().map(|command| format!(", and `{command}` shows its work"));
                Some(format!("its worktree is on {machine}{}; {retry}", pushed.collect::<String>()))
            }
            _ => None,
        }
    }
}

/// Each task's state, and why the run ended if that was early.
#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct RunOutcome {
    pub(crate) tasks: Vec<TaskReport>,
    /// With `--into` and `--pr`, that of the whole run.
    pub(crate) pull_request: Option<PullRequest>,
    /// Why tasks that were ready did not start.
    #[serde(skip)]
    pub(crate) halt: Option<Halt>,
    #[serde(skip)]
    pub(crate) was_interrupted: bool,
    #[serde(skip)]
    pub(crate) failure: Option<Error>,
}

impl RunOutcome {
    /// For tasks that were only looked at.
    pub(crate) fn listing(tasks: Vec<TaskReport>) -> RunOutcome {
        RunOutcome { tasks, ..RunOutcome::default() }
    }

    /// Such as `5 of 6 landed, for $1.20`. `verb` is for the tasks that are finished.
    pub(crate) fn tally(&self, verb: &str) -> String {
        let wanted = self.tasks.iter().filter(|task| task.state.is_wanted()).count();
        let finished = self.tasks.iter().filter(|task| task.state.is_success()).count();
        let cost = self.tasks.iter().filter_map(|task| task.total_cost).reduce(|sum, cost| sum + cost);
        let in_review = match self.tasks.iter().filter(|task| task.state == TaskState::InReview).count() {
            0 => String::new(),
            count => format!(", {count} in review"),
        };
        format!(
            "{finished} of {wanted} {verb}{in_review}{}",
            cost.map(|cost| format!(", for ${cost:.2}")).unwrap_or_default()
        )
    }

    /// Whether any task that is still wanted is unfinished, or was edited after it landed.
    pub(crate) fn needs_a_person(&self) -> bool {
        self.tasks.iter().any(|task| (task.state.is_wanted() && !task.state.is_success()) || task.changed)
    }
}
