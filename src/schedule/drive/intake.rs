//! Taking in the source's tasks, and picking up where an earlier run left each one.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::driver::{Driver, Tracked};
use crate::error::Result;
use crate::git::Oid;
use crate::schedule::graph::TaskGraph;
use crate::schedule::resume_action::{self, ResumeAction};
use crate::schedule::step::{Event, ListedTask, Start, TaskPhase};
use crate::schedule::task::{Task, TaskId};
use crate::store::TaskState;
use crate::text;

impl Driver<'_> {
    /// Fails if a task that is still to be done has no agent that can do it.
    pub(super) fn require_agents<'t>(&mut self, tasks: impl IntoIterator<Item = &'t Task>) -> Result<()> {
        for task in tasks.into_iter().filter(|task| !task.is_held_back()) {
            if let Err(error) = self.attempts.job(task)
                && (task.is_reopened || !self.run_store.read(&task.id)?.state.satisfies())
            {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Takes in what people and the source have changed since the last look.
    pub(super) fn refresh(&mut self) -> Result<()> {
        let signal = self.run_store.take_change_signal()?;
        if let Some((_, rewritten)) = &signal {
            self.source.expect_change(rewritten);
            for id in self.tasks.keys().cloned().collect::<Vec<_>>() {
                self.set_progress(&id, self.run_store.read(&id)?)?;
            }
        }
        if self.scheduler.halt().is_some() {
            return Ok(());
        }
        let listed = self.source.tasks();
        drop(signal);
        let tasks = match listed {
            Ok(Some(tasks)) => tasks,
            Ok(None) => return Ok(()),
            Err(error) => return self.halt(error),
        };
        // A task that names its own agent fails alone when its turn comes, and holds up no other change.
        let with_usual_agent = tasks.iter().filter(|task| task.agent.is_none() && task.model.is_none());
        match self.require_agents(with_usual_agent) {
            Ok(()) => self.take_in(tasks),
            // That gives the leases back, to machines that can use them.
            Err(error) if self.options.land.leases.is_some() => self.halt(error),
            Err(error) => {
                self.workspace.reporter.warn_once(format!("going on with the tasks as they were: {error:#}"));
                Ok(())
            }
        }
    }

    /// Replaces the list of tasks, and picks up each one that is new, edited or reopened.
    pub(super) fn take_in(&mut self, mut tasks: Vec<Task>) -> Result<()> {
        // Listed again, a task that someone else had has been released, and is as good as new.
        self.tasks.retain(|id, _| self.scheduler.phase(id) != TaskPhase::Elsewhere);
        tasks.extend(self.unlisted_but_handled(&tasks)?);
        let to_pick_up: Vec<_> = tasks.iter().filter(|task| self.is_news(task)).map(|task| task.id.clone()).collect();
        let graph = TaskGraph::new(&tasks)?;
        let (mut tracked, mut listed) = (IndexMap::new(), Vec::new());
        for task in tasks {
            let (progress, verdict, passing_failure, has_ended_empty) =
                match self.tasks.get_mut(&task.id).filter(|it| it.task.lease == task.lease) {
                    Some(it) => {
                        (it.progress.clone(), it.verdict.clone(), it.passing_failure.take(), it.has_ended_empty)
                    }
                    None => (self.run_store.read(&task.id)?, None, None, false),
                };
            listed.push(ListedTask {
                id: task.id.clone(),
                stored: progress.state_given(&task),
                is_cancelled: task.cancelled,
            });
            tracked.insert(task.id.clone(), Tracked { task, progress, verdict, passing_failure, has_ended_empty });
        }
        (self.tasks, self.graph) = (tracked, graph.clone());
        self.tell(Event::Listed(listed, graph))?;
        let never_merged = self.attempts.never_merged(to_pick_up.iter().map(|id| &self.tasks[id].progress))?;
        let mut landed = Vec::new();
        for id in to_pick_up {
            self.pick_up(&id, &never_merged)?;
            // A killed run may have left the worktree of a landed task.
            if self.scheduler.state(&id) == TaskState::Landed && self.record_of(&id)?.is_some() {
                landed.push(id);
            }
        }
        self.tell(Event::FoundLanded(landed))
    }

    /// The tasks that have left their source, and stay in the report because this run had a hand in them.
    fn unlisted_but_handled(&mut self, listed: &[Task]) -> Result<Vec<Task>> {
        let listed: HashSet<_> = listed.iter().map(|task| &task.id).collect();
        let stays = |Tracked { task, progress, .. }: &&Tracked| {
            !listed.contains(&task.id) && self.scheduler.has_handled(&task.id) && progress.state != TaskState::Pending
        };
        let alone = |tracked: &Tracked| Task { needs: Vec::new(), is_reopened: false, ..tracked.task.clone() };
        let tasks: Vec<_> = self.tasks.values().filter(stays).map(alone).collect();
        for task in &tasks {
            if matches!(self.scheduler.phase(&task.id), TaskPhase::Due(_)) {
                self.tell(Event::AtRest(task.id.clone()))?;
            }
        }
        Ok(tasks)
    }

    /// Whether the task is new, edited or reopened, and is not under way.
    fn is_news(&self, task: &Task) -> bool {
        let Some(Tracked { task: earlier, progress, .. }) = self.tasks.get(&task.id) else { return true };
        match progress.state {
            _ if earlier.lease != task.lease => true,
            TaskState::Running if !matches!(self.scheduler.phase(&task.id), TaskPhase::Due(_)) => false,
            // An issue that was given back on purpose would otherwise be taken again at once.
            TaskState::Stopped | TaskState::Limited if task.is_reopened => false,
            _ if task.is_reopened => !earlier.is_reopened,
            TaskState::Failed if (&earlier.agent, &earlier.model) != (&task.agent, &task.model) => true,
            _ => earlier.identity.digest != task.identity.digest || earlier.is_held_back() != task.is_held_back(),
        }
    }

    fn pick_up(&mut self, id: &TaskId, never_merged: &HashSet<Oid>) -> Result<()> {
        self.tell(Event::AtRest(id.clone()))?;
        if self.tracked(id)?.progress.is_unreported {
            self.tell_source(id)?;
        }
        let Tracked { task, progress, .. } = self.tracked(id)?;
        self.attempts.retarget(progress)?;
        self.run_store.note_cancellation(progress, progress.state_given(task) == TaskState::Cancelled)?;
        let was_running = progress.state == TaskState::Running;
        let action = match resume_action::decide(&self.attempts, task, progress, never_merged)? {
            ResumeAction::Due(Start::Afresh) if progress.state == TaskState::Failed && !self.retries_failed => {
                ResumeAction::AsStored
            }
            _ if task.is_held_back() && !was_running => ResumeAction::AsStored,
            action => action,
        };
        let is_held_up = progress.state == TaskState::Blocked || progress.state.awaits_landing();
        if is_held_up
            && !matches!(action, ResumeAction::Due(_))
            && progress.is_outdated_by(task)
            && task.identity.file.is_some()
        {
            let retry = format!("`git boop task retry {}` starts it over", text::quote(id));
            self.workspace.reporter.warn(format!("{id} has changed since its work was done; {retry}"));
        }
        if !matches!(action, ResumeAction::AsStored | ResumeAction::Due(_)) {
            // The claim on a running task was made before; whether it still holds is seen when the worker has ended.
            if !was_running && !self.source.claim(id)? {
                return self.tell(Event::ClaimLost(id.clone()));
            }
            self.tell(Event::Adopted(id.clone()))?;
            self.update(id, |progress| (progress.state, progress.reason) = (TaskState::Running, None))?;
        }
        match action {
            ResumeAction::AsStored => Ok(()),
            ResumeAction::Due(start) => self.tell(Event::Due(id.clone(), start)),
            ResumeAction::Live(record) => {
                self.workspace.reporter.progress(format!("{id}: adopted its running worker"));
                self.watch(id, &record)
            }
            ResumeAction::Ended(record) => self.report_worker_end(id, &record),
            ResumeAction::ToLandAgain => self.tell(Event::ReadyToLand(id.clone())),
            ResumeAction::MergedByHand(state, reason) => self.settle(id, state, Some(reason)),
        }
    }
}
