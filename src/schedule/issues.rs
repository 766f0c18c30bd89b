//! `loop --label`: the forge's issues as the scheduler's source.

use std::sync::Arc;
use std::time::Instant;

use super::options::{LoopRequest, SourcePolicy, WorktreeMode};
use super::report::RunOutcome;
use super::run_store::RunStore;
use super::source::Source;
use super::task::{Progress, Task, TaskId};
use super::{drive, preview};
use crate::error::{Context, Obstacle, Result};
use crate::forge::{Connection, Issue};
use crate::store::{CreatedBy, Number, TaskState};
use crate::workspace::Workspace;

struct LabelledIssues<'a> {
    workspace: &'a Workspace,
    request: &'a LoopRequest,
    label: &'a str,
    run_store: &'a RunStore,
    asked: Option<Instant>,
}

pub(super) fn number_of(id: &TaskId) -> Option<Number> {
    id.0.strip_prefix("issue-")?.parse().ok()
}

fn task_of(issue: &Issue) -> Task {
    Task { issue: Some(issue.number), ..Task::new(TaskId(issue.name()), None, issue.as_task().into_bytes()) }
}

fn is_under_way(progress: &Progress) -> bool {
    progress.state.awaits_landing() || progress.state == TaskState::Running || progress.is_unreported
}

impl<'a> LabelledIssues<'a> {
    /// A new one each time, so that nobody counts as a writer for longer than they are one.
    fn forge(&self) -> Result<Connection<'a>> {
        Connection::require(self.workspace, "--label")
    }

    fn is_wanted(&self, issue: &Issue) -> bool {
        issue.is_open && issue.labels.iter().any(|label| label.to_lowercase() == self.label.to_lowercase())
    }

    /// Oldest first.
    fn list(&self) -> Result<Vec<Task>> {
        let (forge, mut issues) = (self.forge()?, Vec::new());
        for issue in forge.issues_labelled(self.label)?.into_iter().filter(|issue| self.is_wanted(issue)) {
            // Whoever wrote an issue can change it after it has got its label.
            if forge.is_by_writer(&issue)? {
                issues.push(issue);
            } else {
                let number = issue.number;
                self.workspace.reporter.warn_once(format!(
                    "#{number} is left out, as its author has no write access; `git boop spawn --issue {number}` takes it"
                ));
            }
        }
        // The merge of a pull request closes its issue, perhaps while no loop is running.
        for progress in self.run_store.read_all()? {
            if let Some(number) = number_of(&progress.id).filter(|number| issues.iter().all(|it| it.number != *number))
                && self.asked.is_none()
                && is_under_way(&progress)
            {
                issues.push(forge.issue(number)?);
            }
        }
        issues.sort_by_key(|issue| issue.number);
        Ok(issues.iter().map(task_of).collect())
    }

    fn issue(&self, id: &TaskId) -> Result<Issue> {
        self.forge()?.issue(number_of(id).context("it is no issue")?)
    }

    /// A forge that cannot be reached for a while does not end the night.
    fn unless_passing<T>(&self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if Obstacle::of(&error).is_some() => Ok(self.workspace.reporter.warn_once_on_error(Err(error))),
            result => result.map(Some),
        }
    }
}

impl Source for LabelledIssues<'_> {
    fn tasks(&mut self) -> Result<Option<Vec<Task>>> {
        let tasks = match self.asked {
            None => Some(self.list()?),
            Some(asked) if asked.elapsed() < self.request.poll_interval => return Ok(None),
            Some(_) => self.unless_passing(self.list())?,
        };
        self.asked = Some(Instant::now());
        Ok(tasks)
    }

    fn brief(&self) -> Option<String> {
        None
    }

    fn claim(&mut self, id: &TaskId) -> Result<bool> {
        let progress = self.run_store.read(id)?;
        if !progress.wants_fresh && self.run_store.worktree_of(&progress)?.is_some() {
            return Ok(true);
        }
        let is_for_us = |issue: Issue| Ok(self.is_wanted(&issue) && self.forge()?.is_by_writer(&issue)?);
        Ok(self.unless_passing(self.issue(id).and_then(is_for_us))?.unwrap_or(false))
    }

    fn state_set_by_others(&mut self, id: &TaskId) -> Result<Option<(TaskState, String)>> {
        let withdrawn = self.unless_passing(self.issue(id))?.filter(|issue| !self.is_wanted(issue));
        let cause = |issue: Issue| if issue.is_open { "its issue has lost the label" } else { "its issue was closed" };
        Ok(withdrawn.map(|issue| (TaskState::Stopped, cause(issue).to_owned())))
    }

    fn report(&mut self, progress: &Progress) -> Result<()> {
        // Work that is gathered on a branch is not where the issue's author looks for it yet.
        if progress.state != TaskState::Landed || self.run_store.meta()?.into.is_some() {
            return Ok(());
        }
        let issue = self.issue(&progress.id)?;
        if issue.is_open { self.forge()?.close_issue(issue.number) } else { Ok(()) }
    }
}

pub(crate) fn run(workspace: &Arc<Workspace>, request: &LoopRequest, label: &str) -> Result<RunOutcome> {
    // A loop that lands throws worktrees away, and so must not know the one that another has left for review.
    let purpose = if request.worktree_mode == WorktreeMode::Fresh { " to land" } else { "" };
    let run_store = &RunStore::of(&workspace.store, &format!("label {}{purpose}", label.to_lowercase()));
    let mut source = LabelledIssues { workspace, request, label, run_store, asked: None };
    if request.options.dry_run {
        return preview::of_source(workspace, &request.options, &mut source, run_store);
    }
    let policy = SourcePolicy {
        mode: CreatedBy::Label,
        worktree_mode: request.worktree_mode,
        env: Default::default(),
        work_and_flow: None,
        resume_limit: request.resume_limit,
    };
    drive::drive(
        workspace,
        &request.options,
        &policy,
        &mut source,
        run_store,
        &TaskId(label.to_owned()).slug().parse()?,
    )
}
