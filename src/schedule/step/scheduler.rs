//! The state of one run, and how each event changes it.

use indexmap::{IndexMap, IndexSet};
use std::time::Duration;

use super::check_tally::CheckTally;
use super::ending::{self, Judgement, Rules, WorkerEnd};
use super::messages::{Effect, Event, ListedTask, QueueAnswer, Start};
use super::ready_set::ReadySet;
use crate::schedule::graph::{TaskGraph, Urgency};
use crate::schedule::halt::Halt;
use crate::schedule::source::Load;
use crate::schedule::task::TaskId;
use crate::store::TaskState;

/// Making worktrees holds the run up, and the queue must not stand idle meanwhile. The rest start at the next ticks.
const MOST_STARTS_WHILE_LANDING: usize = 8;

/// What this run is doing about a task.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum TaskPhase {
    /// Nothing. If it is stored as pending, it starts afresh once it is ready.
    #[default]
    AtRest,
    /// It starts once it is ready. Until then, how it last ended stays stored.
    Due(Start),
    /// Someone else has it, until the source lists it again.
    Elsewhere,
    Starting(Start),
    Working,
    AwaitingQueue,
    InQueue,
    /// It goes through the queue again when its back-off has run out.
    BackingOff,
    /// It needs a slot, and the end of any fix whose footprint meets its own.
    AwaitingFix,
    Fixing,
}

impl TaskPhase {
    fn is_active(self) -> bool {
        !matches!(self, TaskPhase::AtRest | TaskPhase::Due(_) | TaskPhase::Elsewhere)
    }
}

/// The waiting of a task that cannot land for a passing cause. Times count from the start of the run.
#[derive(Clone, Copy)]
pub(super) struct BackOff {
    pub(super) since: Duration,
    pub(super) pause: Duration,
    pub(super) until: Duration,
}

/// What the scheduler knows of one task.
#[derive(Default)]
pub(super) struct TaskEntry {
    /// The queue's last one, while it is being fixed or waited out.
    pub(super) answer: Option<QueueAnswer>,
    pub(super) back_off: Option<BackOff>,
    pub(super) urgency: Urgency,
    phase: TaskPhase,
    stored: TaskState,
    is_cancelled: bool,
    /// This run has started or adopted it.
    is_handled: bool,
    resumes: u32,
}

impl TaskEntry {
    fn state(&self) -> TaskState {
        match self.phase {
            TaskPhase::Elsewhere => TaskState::Skipped,
            _ if self.stored == TaskState::Cancelled => TaskState::Cancelled,
            TaskPhase::Due(_) if self.is_cancelled => TaskState::Cancelled,
            TaskPhase::Due(_) => TaskState::Pending,
            _ => self.stored,
        }
    }
}

/// Decides what one run does next.
pub(crate) struct Scheduler {
    pub(super) rules: Rules,
    /// As of the last tick.
    pub(super) now: Duration,
    /// Those that are in the queue.
    pub(super) batches: usize,
    pub(in crate::schedule) check_tally: CheckTally,
    /// In the order of the graph.
    pub(super) tasks: IndexMap<TaskId, TaskEntry>,
    ready: ReadySet,
    /// The tasks that are under way, in the order in which they entered their phases. No step reads all tasks.
    pub(super) active: IndexSet<TaskId>,
    starts: usize,
    removals: usize,
    halt: Option<Halt>,
}

impl Scheduler {
    pub(crate) fn new(rules: Rules, check_tally: CheckTally) -> Scheduler {
        let (now, tasks, ready, active) = Default::default();
        Scheduler { rules, now, batches: 0, check_tally, tasks, ready, active, starts: 0, removals: 0, halt: None }
    }

    /// Takes an event in, and gives what is to be done about it, in order.
    pub(crate) fn step(&mut self, event: Event) -> Vec<Effect> {
        match event {
            Event::Listed(tasks, graph) => self.replace_tasks(tasks, &graph),
            Event::Stored(id, state) => self.change(&id, |task| task.stored = state),
            Event::Due(id, start) => self.enter(&id, TaskPhase::Due(start)),
            Event::AtRest(id) => self.enter(&id, TaskPhase::AtRest),
            Event::Adopted(id) => self.change(&id, |task| task.is_handled = true),
            Event::Claimed(id) => {
                self.starts += 1;
                self.change(&id, |task| task.is_handled = true);
            }
            Event::ClaimLost(id) => self.enter(&id, TaskPhase::Elsewhere),
            Event::NotStarted(id) => {
                if let TaskPhase::Starting(start) = self.phase(&id) {
                    self.enter(&id, TaskPhase::Due(start));
                }
            }
            Event::WorkerRunning(id) => self.enter(&id, TaskPhase::Working),
            Event::WorkerEnded(id, end) => return self.worker_ended(id, end),
            Event::ReadyToLand(id) => self.enter(&id, TaskPhase::AwaitingQueue),
            Event::QueueAnswered(answers) => return self.queue_answered(answers),
            Event::FoundLanded(tasks) => return Vec::from_iter(self.remove_worktrees(tasks)),
            Event::WorktreesRemoved => self.removals -= 1,
            Event::Failed => self.halt_for(Halt::Error),
            Event::BatchEnded => self.batches -= 1,
            Event::Tick { now, spent, awaits_spare } => return self.tick(now, spent, awaits_spare),
        }
        Vec::new()
    }

    pub(crate) fn phase(&self, id: &TaskId) -> TaskPhase {
        self.tasks.get(id).map(|task| task.phase).unwrap_or_default()
    }

    /// The task's state as far as this run goes.
    pub(crate) fn state(&self, id: &TaskId) -> TaskState {
        self.tasks.get(id).map(TaskEntry::state).unwrap_or_default()
    }

    pub(crate) fn has_handled(&self, id: &TaskId) -> bool {
        self.tasks.get(id).is_some_and(|task| task.is_handled)
    }

    /// The tasks in a phase that is under way.
    pub(crate) fn in_phase(&self, phase: TaskPhase) -> impl Iterator<Item = &TaskId> {
        self.active.iter().filter(move |id| self.phase(id) == phase)
    }

    pub(crate) fn count(&self, state: TaskState) -> usize {
        self.ready.count(state)
    }

    pub(crate) fn halt(&self) -> Option<&Halt> {
        self.halt.as_ref()
    }

    /// Whether nothing is under way.
    pub(crate) fn is_idle(&self) -> bool {
        self.active.is_empty() && self.removals == 0 && self.batches == 0
    }

    pub(crate) fn is_removing(&self) -> bool {
        self.removals > 0
    }

    /// Whether the facts of an [`Event::Tick`] can matter now. Gathering them costs time.
    pub(crate) fn could_start(&self) -> bool {
        self.halt.is_none() && self.free_slots() > 0 && self.ready.ready().next().is_some()
    }

    fn has_slot(&self, id: &TaskId) -> bool {
        matches!(self.phase(id), TaskPhase::Starting(_) | TaskPhase::Working | TaskPhase::Fixing)
    }

    pub(super) fn free_slots(&self) -> usize {
        self.rules.jobs.saturating_sub(self.active.iter().filter(|id| self.has_slot(id)).count())
    }

    pub(in crate::schedule) fn load(&self) -> Load {
        let landing = self.active.iter().filter(|id| !self.has_slot(id)).cloned().collect();
        Load { under_way: self.active.iter().cloned().collect(), landing, is_halted: self.halt.is_some() }
    }

    pub(super) fn change(&mut self, id: &TaskId, change: impl FnOnce(&mut TaskEntry)) {
        let Some((index, _, task)) = self.tasks.get_full_mut(id) else { return };
        change(task);
        // One that is under way must not start again, whatever is stored of it so far.
        self.ready.set(index, if task.phase.is_active() { TaskState::Running } else { task.state() });
    }

    pub(super) fn enter(&mut self, id: &TaskId, phase: TaskPhase) {
        self.change(id, |task| task.phase = phase);
        self.active.shift_remove(id);
        if self.phase(id).is_active() {
            self.active.insert(id.clone());
        }
    }

    /// The first reason stays, unless it is `--max`, which is the only one that still lets fixes start.
    fn halt_for(&mut self, reason: Halt) {
        if matches!(self.halt, None | Some(Halt::MaxTasks(_))) {
            self.halt = Some(reason);
        }
    }

    fn replace_tasks(&mut self, listed: Vec<ListedTask>, graph: &TaskGraph) {
        let mut earlier = std::mem::take(&mut self.tasks);
        self.ready = ReadySet::new(graph);
        for (ListedTask { id, stored, is_cancelled }, urgency) in listed.into_iter().zip(graph.urgencies()) {
            self.tasks.insert(id.clone(), earlier.swap_remove(&id).unwrap_or_default());
            self.change(&id, |task| {
                (task.stored, task.is_cancelled, task.urgency) = (stored, is_cancelled, urgency);
                if task.phase == TaskPhase::Elsewhere {
                    task.phase = TaskPhase::AtRest;
                }
            });
        }
        self.active.retain(|id| self.tasks.contains_key(id));
    }

    fn worker_ended(&mut self, id: TaskId, end: WorkerEnd) -> Vec<Effect> {
        self.enter(&id, TaskPhase::AtRest);
        let limit = self.rules.resume_limit.max(end.is_worth_resuming.into());
        let may_resume = self.tasks.get(&id).is_some_and(|task| task.resumes < limit);
        match ending::judge(end, &self.rules) {
            Judgement::Complete if self.rules.lands => {
                self.enter(&id, TaskPhase::AwaitingQueue);
                Vec::new()
            }
            Judgement::Complete => vec![Effect::Commit(id)],
            Judgement::Unfinished(_, reason) if may_resume => {
                self.change(&id, |task| task.resumes += 1);
                self.enter(&id, TaskPhase::Starting(Start::Resume));
                vec![Effect::Resume(id, reason)]
            }
            Judgement::Unfinished(state, reason) | Judgement::Ended(state, reason) => {
                if state == TaskState::Limited {
                    self.halt_for(Halt::UsageLimit(id.clone()));
                }
                vec![Effect::Settle(id, state, reason)]
            }
            Judgement::SetupFailed(reason) => {
                self.halt_for(Halt::Error);
                vec![Effect::FailSetup(id.clone(), reason), Effect::Settle(id, TaskState::Pending, None)]
            }
        }
    }

    pub(super) fn remove_worktrees(&mut self, tasks: Vec<TaskId>) -> Option<Effect> {
        if tasks.is_empty() || !self.rules.lands {
            return None;
        }
        self.removals += 1;
        let may_start_more = self.rules.keeps_going || self.rules.is_shared || self.count(TaskState::Pending) > 0;
        Some(Effect::RemoveWorktrees { tasks, spares: if may_start_more { self.rules.jobs } else { 0 } })
    }

    fn tick(&mut self, now: Duration, spent: f64, awaits_spare: bool) -> Vec<Effect> {
        self.now = now;
        let mut effects = Vec::from_iter(self.next_batch());
        // A fix comes before a new task, as it finishes work that is paid for.
        effects.extend(self.next_fixes());
        if self.could_start() && !awaits_spare {
            effects.extend(self.start_ready(spent));
        }
        if self.is_idle() && (self.halt.is_some() || !(self.rules.keeps_going || self.could_start())) {
            effects.push(Effect::Finish);
        }
        effects
    }

    fn start_ready(&mut self, spent: f64) -> Option<Effect> {
        let allowed = self.rules.max.map_or(usize::MAX, |max| max.saturating_sub(self.starts));
        let cost_limit = self.rules.max_cost.filter(|limit| spent >= limit.0);
        if let Some(halt) = cost_limit.map(Halt::MaxCost).or((allowed == 0).then_some(Halt::MaxTasks(self.starts))) {
            self.halt_for(halt);
            return None;
        }
        let ready = || {
            self.ready.ready().filter_map(|index| self.tasks.get_index(index)).map(|(id, task)| match task.phase {
                TaskPhase::Due(start) => (id.clone(), start),
                _ => (id.clone(), Start::Afresh),
            })
        };
        // In a shared worktree, another task would take the files from under the one that is half done.
        let half_done = if self.rules.lands { None } else { ready().find(|(_, start)| *start == Start::Resume) };
        let at_once = if self.batches > 0 { MOST_STARTS_WHILE_LANDING } else { usize::MAX };
        let starts: Vec<_> = match half_done {
            Some(task) => vec![task],
            None => ready().take(self.free_slots().min(allowed).min(at_once)).collect(),
        };
        for (id, start) in &starts {
            self.enter(id, TaskPhase::Starting(*start));
        }
        Some(Effect::Start(starts))
    }
}
