//! `loop --label`: the forge's issues as the scheduler's source.

use std::sync::Arc;
use std::time::Instant;

use super::options::{LoopRequest, SourcePolicy, WorktreeMode};
use super::report::RunOutcome;
use super::run_store::RunStore;
use super::source::Source;
use super::task::{Progress, Task, TaskId};
use super::{drive, preview};
use crate::error::{Context, Kind, Obstacle, Result};
use crate::forge::{Connection, Issue};
use crate::store::{CreatedBy, TaskState};
use crate::workspace::Workspace;

struct LabelledIssues<'a> {
    workspace: &'a Workspace,
    request: &'a LoopRequest,
    label: &'a str,
    run_store: &'a RunStore,
    asked: Option<Instant>,
    to_close: Vec<TaskId>,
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
            if self.asked.is_none() && is_under_way(&progress) && issues.iter().all(|it| it.name() != progress.id.0) {
                issues.extend(self.issue(&progress.id)?);
            }
        }
        issues.sort_by_key(|issue| issue.number);
        Ok(issues.iter().map(task_of).collect())
    }

    /// `None` if it has been deleted.
    fn issue(&self, id: &TaskId) -> Result<Option<Issue>> {
        match self.forge()?.issue(id.issue_number().context("it is no issue")?) {
            Err(error) if Kind::of(&error) == Kind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    /// Those that cannot be closed just now are tried again at the next look.
    fn close_landed(&mut self) -> Result<()> {
        while let Some(id) = self.to_close.last() {
            let close = |issue: Option<Issue>| {
                issue.filter(|it| it.is_open).map_or(Ok(()), |it| self.forge()?.close_issue(it.number))
            };
            let closed =
                self.issue(id).and_then(close).with_context(|| format!("{id} has landed, and is not closed yet"));
            if self.unless_passing(closed)?.is_none() {
                break;
            }
            self.to_close.pop();
        }
        Ok(())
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
        self.close_landed().map(|()| tasks)
    }

    fn brief(&self, _: &TaskId) -> Option<String> {
        None
    }

    fn claim(&mut self, id: &TaskId) -> Result<bool> {
        let progress = self.run_store.read(id)?;
        // Once there is a pull request, that decides.
        let worktree = self.run_store.worktree_of(&progress)?.filter(|_| !progress.wants_fresh);
        if worktree.is_some_and(|record| self.workspace.store.pull_request_of(&record.branch).is_some()) {
            return Ok(true);
        }
        let is_for_us = |issue: Option<Issue>| {
            issue.filter(|it| self.is_wanted(it)).map_or(Ok(false), |it| self.forge()?.is_by_writer(&it))
        };
        Ok(self.unless_passing(self.issue(id).and_then(is_for_us))?.unwrap_or(false))
    }

    fn state_set_by_others(&mut self, id: &TaskId) -> Result<Option<(TaskState, String)>> {
        let cause = match self.unless_passing(self.issue(id))? {
            Some(None) => "its issue was deleted",
            Some(Some(issue)) if !issue.is_open => "its issue was closed",
            Some(Some(issue)) if !self.is_wanted(&issue) => "its issue has lost the label",
            _ => return Ok(None),
        };
        Ok(Some((TaskState::Stopped, cause.to_owned())))
    }

    fn report(&mut self, progress: &Progress) -> Result<()> {
        // Work that is gathered on a branch is not where the issue's author looks for it yet.
        if progress.state == TaskState::Landed && self.run_store.meta()?.into.is_none() {
            self.to_close.push(progress.id.clone());
        }
        self.close_landed()
    }
}

pub(crate) fn run(workspace: &Arc<Workspace>, request: &LoopRequest, label: &str) -> Result<RunOutcome> {
    // A loop that lands throws worktrees away, and so must not know the one that another has left for review.
    let purpose = if request.worktree_mode == WorktreeMode::Fresh { " to land" } else { "" };
    let run_store = &RunStore::of(&workspace.store, &format!("label {}{purpose}", label.to_lowercase()));
    let mut source = LabelledIssues { workspace, request, label, run_store, asked: None, to_close: Vec::new() };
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
