//! What a run knows besides the scheduler's state. The other files of `drive` add its methods.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread;
use std::time::Instant;

use indexmap::IndexMap;

use super::waits::Waits;
use crate::error::{Context, Error, Result};
use crate::git::Branch;
use crate::land::Verdict;
use crate::land::propose::Follower;
use crate::schedule::attempt::Attempts;
use crate::schedule::graph::TaskGraph;
use crate::schedule::options::ScheduleOptions;
use crate::schedule::run_store::RunStore;
use crate::schedule::source::Source;
use crate::schedule::step::{Effect, Event, Scheduler};
use crate::schedule::task::{Progress, Task, TaskId};
use crate::store::Record;
use crate::workspace::Workspace;

/// The end of something that went on in the background.
pub(super) enum Message {
    WorkerEnded(TaskId),
    /// The queue's verdicts on some tasks. One has none if this error came before it was judged.
    Judged(Vec<(TaskId, Option<Verdict>)>, Option<Error>),
    BatchEnded,
    Removed,
    /// A look at the pull requests has ended, and these branches need another pass.
    Followed(Follower, Vec<Branch>),
}

/// A task, with what is stored about it.
pub(super) struct Tracked {
    pub(super) task: Task,
    pub(super) progress: Progress,
    /// The queue's last answer, which a fix starts from.
    pub(super) verdict: Option<Verdict>,
    /// What stopped the queue then, if that may pass. It stops the run only once the task is given up.
    pub(super) passing_failure: Option<Error>,
    /// Its worker had changed nothing when it last ended, which is no failure for an issue that it has closed.
    pub(super) has_ended_empty: bool,
}

impl Tracked {
    pub(super) fn must_change(&self) -> bool {
        !self.task.allow_empty && !self.has_ended_empty
    }
}

/// Acts for one run.
pub(super) struct Driver<'a> {
    pub(super) workspace: &'a Arc<Workspace>,
    pub(super) options: &'a ScheduleOptions,
    pub(super) source: &'a mut dyn Source,
    pub(super) run_store: &'a RunStore,
    pub(super) attempts: Attempts<'a>,
    pub(super) scheduler: Scheduler,
    /// In the order of the graph.
    pub(super) tasks: IndexMap<TaskId, Tracked>,
    pub(super) graph: TaskGraph,
    /// Whether a task that is stored as failed starts again.
    pub(super) retries_failed: bool,
    /// When the removals that are under way began, if any are.
    pub(super) removing_since: Option<Instant>,
    /// In US dollars, by the workers that have ended in this run.
    pub(super) spent: f64,
    /// A commit has failed the check and then passed it, in this run.
    pub(super) is_check_flaky: bool,
    /// The first error that stopped new starts.
    pub(super) failure: Option<Error>,
    pub(super) sender: Sender<Message>,
    pub(super) began: Instant,
    pub(super) waits: Waits,
    /// With the time of its last look. `None` during a look, and in a run that opens no pull requests.
    pub(super) follower: Option<(Follower, Instant)>,
}

impl Driver<'_> {
    /// Tells the scheduler of an event, and does what it asks for.
    pub(super) fn tell(&mut self, event: Event) -> Result<()> {
        self.scheduler.step(event).into_iter().try_for_each(|effect| self.perform(effect))
    }

    pub(super) fn perform(&mut self, effect: Effect) -> Result<()> {
        match effect {
            Effect::Start(tasks) => self.start(&tasks),
            Effect::Resume(id, reason) => {
                self.workspace.reporter.progress(format!("{id}: unfinished ({})", reason.unwrap_or_default()));
                self.resume(&[id])
            }
            Effect::Commit(id) => self.commit_in_place(&id),
            Effect::Land(tasks) => self.land_in_background(tasks),
            Effect::Fix(id) => self.fix_in_background(id),
            Effect::SayWaiting(id, reason) => {
                let cause = reason.as_ref().and_then(|reason| reason.lines().next()).unwrap_or_default();
                self.workspace.reporter.progress(format!("{id}: cannot land yet, and will be tried again: {cause}"));
                Ok(())
            }
            Effect::Settle(id, state, reason) => self.settle(&id, state, reason),
            Effect::SettleRemoved(id) => self.settle_removed(&id),
            Effect::FailSetup(id, reason) => self.fail_setup(&id, reason),
            Effect::RemoveWorktrees { tasks, spares } => self.remove_in_background(&tasks, spares),
            // The main loop looks for this one.
            Effect::Finish => Ok(()),
        }
    }

    /// Stops new starts. What is under way is seen to its end.
    pub(super) fn halt(&mut self, error: Error) -> Result<()> {
        self.failure.get_or_insert(error);
        self.tell(Event::Failed)
    }

    /// Reviews may come for as long as a run waits, so `--max-cost` ends the answers to them too.
    pub(super) fn feedback_rounds(&self) -> usize {
        if self.options.max_cost.is_some_and(|limit| self.spent >= limit.0) { 0 } else { self.options.land.fix_rounds }
    }

    pub(super) fn tracked(&self, id: &TaskId) -> Result<&Tracked> {
        self.tasks.get(id).with_context(|| format!("lost track of {id}"))
    }

    pub(super) fn tracked_mut(&mut self, id: &TaskId) -> Result<&mut Tracked> {
        self.tasks.get_mut(id).with_context(|| format!("lost track of {id}"))
    }

    /// The worktree of the task's last attempt, if it is still there.
    pub(super) fn record_of(&self, id: &TaskId) -> Result<Option<Record>> {
        self.attempts.record_of(&self.tracked(id)?.progress)
    }

    /// Changes the task's stored progress.
    pub(super) fn update(&mut self, id: &TaskId, change: impl FnOnce(&mut Progress)) -> Result<()> {
        let progress = self.run_store.update(id, |progress| {
            change(progress);
            Ok(())
        })?;
        self.set_progress(id, progress)
    }

    /// Takes in progress that is stored already.
    pub(super) fn set_progress(&mut self, id: &TaskId, progress: Progress) -> Result<()> {
        let tracked = self.tracked_mut(id)?;
        let state = progress.state_given(&tracked.task);
        tracked.progress = progress;
        self.tell(Event::Stored(id.clone(), state))
    }

    /// Sends a message when the worker's supervisor has ended.
    pub(super) fn watch(&mut self, id: &TaskId, record: &Record) -> Result<()> {
        let (lock, task) = (self.workspace.store.worker_lock(record.name()), id.clone());
        self.in_background(move |_| {
            // Whatever ended the wait, the record says how the worker is.
            let _ = lock.wait_until_free();
            Message::WorkerEnded(task)
        });
        self.tell(Event::WorkerRunning(id.clone()))
    }

    /// Runs `work` on a thread of its own, and sends its message to the main loop.
    pub(super) fn in_background(&self, work: impl FnOnce(&Workspace) -> Message + Send + 'static) {
        let (workspace, sender) = (Arc::clone(self.workspace), self.sender.clone());
        thread::spawn(move || sender.send(work(&workspace)).is_ok());
    }
}
