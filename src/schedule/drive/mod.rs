//! The scheduler's loop: start what is ready, and act on each worker and landing as it ends.

mod ending;
mod intake;
mod queueing;
mod starting;
mod target;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::agenda::ReadySet;
use super::attempt::Attempts;
use super::book::RunStore;
use super::graph::TaskGraph;
use super::landing::Landed;
use super::scripts::is_script;
use super::standing::Start;
use super::task::{Progress, Task, TaskId, TaskReport, TaskState};
use super::{Options, Report, Source, SourcePolicy, WorktreeMode, workplace};
use crate::branch::base;
use crate::config::TrustScope;
use crate::error::{Context, Error, Result};
use crate::git::RefEdit;
use crate::process::interrupt;
use crate::store::{Name, Record};
use crate::trash::sweeper;
use crate::workspace::Workspace;
use crate::worktree::spare::SpareOwner;
use crate::{notice, recycle, text};

/// How often an interrupt, the source, and changes by `task cancel` and `task retry`, are looked for.
const TICK: Duration = Duration::from_millis(250);

enum Event {
    WorkerEnded(TaskId),
    Landed(Vec<TaskId>, Landed),
    Fixed(Vec<TaskId>, Landed),
    Removed,
}

struct Driver<'a> {
    workspace: &'a Arc<Workspace>,
    options: &'a Options,
    source: &'a mut dyn Source,
    book: &'a RunStore,
    attempts: Attempts<'a>,
    /// These four are in the same order.
    tasks: Vec<Task>,
    progress: Vec<Progress>,
    graph: TaskGraph,
    agenda: ReadySet,
    positions: HashMap<TaskId, usize>,
    /// Tasks that this run is to start. The book keeps their earlier ending until they really do.
    due: HashMap<TaskId, Start>,
    /// Left alone until the source lists them again.
    claimed_elsewhere: HashSet<TaskId>,
    /// All that this run has started, adopted or landed.
    handled: HashSet<TaskId>,
    working: HashSet<TaskId>,
    to_land: Vec<TaskId>,
    is_landing: bool,
    /// How many tasks are back with their agents for a fix.
    fixes: usize,
    removals: usize,
    /// When the removals that are under way began.
    removing_since: Instant,
    resumes: HashMap<TaskId, u32>,
    retries_failed: bool,
    starts: usize,
    /// In US dollars, by the workers that have ended in this run.
    spent: f64,
    report: Report,
    sender: Sender<Event>,
}

/// Works through the source's tasks. `name` is for the one worktree that some workplaces have.
pub(super) fn drive(
    workspace: &Arc<Workspace>,
    options: &Options,
    policy: &SourcePolicy,
    source: &mut dyn Source,
    book: &RunStore,
    name: &Name,
) -> Result<Report> {
    let lands = policy.workplace == WorktreeMode::Fresh;
    for used in [TrustScope::Worktree, TrustScope::Worker]
        .into_iter()
        .chain([TrustScope::Land, TrustScope::Remove].into_iter().filter(|_| lands))
    {
        workspace.config.require_trust(used)?;
    }
    options.push.then(|| crate::land::remote(workspace)).transpose()?;
    // A run that had to wait for another must not start again what has just failed in that one.
    let retries_failed = !book.is_in_use()?;
    let _turn = book.take_turn()?;
    let into = target::gathering_branch(workspace, options, book)?;
    let base = base::resolve(workspace, options.network)?;
    let (sender, events) = mpsc::channel();
    let mut driver = Driver {
        attempts: Attempts::new(workspace, options, policy, into.clone().unwrap_or(base.target), name),
        workspace,
        options,
        source,
        book,
        tasks: Vec::new(),
        progress: Vec::new(),
        graph: TaskGraph::default(),
        agenda: ReadySet::default(),
        positions: HashMap::new(),
        due: HashMap::new(),
        claimed_elsewhere: HashSet::new(),
        handled: HashSet::new(),
        working: HashSet::new(),
        to_land: Vec::new(),
        is_landing: false,
        fixes: 0,
        removals: 0,
        removing_since: Instant::now(),
        resumes: HashMap::new(),
        retries_failed,
        starts: 0,
        spent: 0.0,
        report: Report::default(),
        sender,
    };
    let tasks = driver.source.tasks()?.unwrap_or_default();
    driver.check(&tasks)?;
    if let Some(into) = into.as_ref().filter(|into| base::target_tip(workspace, into).is_ok_and(|tip| tip.is_none())) {
        workspace.repo.edit_refs(&[RefEdit::Create(into.to_ref(), base.start)], "boop: run --into")?;
        notice::progress(format!("made the branch {into}"));
    }
    let target = driver.attempts.target.clone();
    if lands {
        notice::progress(format!("tasks start from {target}, and land there"));
        notice::warn_on_error(target::warn_of_work_elsewhere(workspace, book, &target));
    }
    book.update_cover(|cover| (cover.into, cover.target) = (into, Some(target)))?;
    interrupt::catch()?;
    let ended = driver.take_in(tasks).and_then(|()| driver.run(&events));
    driver.report.was_interrupted = interrupt::has_arrived();
    if driver.report.was_interrupted {
        // A check is being ended, or a move of the target finished.
        interrupt::wait_for_shields();
    }
    notice::live("");
    if !lands {
        notice::warn_on_error(workplace::give_back(workspace, name));
    }
    notice::warn_on_error(
        recycle::drop_spares(workspace, Some(SpareOwner::Run)).and_then(|_| sweeper::start_if_needed(workspace)),
    );
    let failure = driver.report.failure.take().or(ended.err()).filter(|_| !driver.report.was_interrupted);
    Ok(Report { lines: driver.lines(), failure, ..driver.report })
}

impl Driver<'_> {
    fn run(&mut self, events: &Receiver<Event>) -> Result<()> {
        let mut next = None;
        loop {
            // Taken together, so that tasks which finish together share a batch.
            let batch: Vec<_> = next.into_iter().chain(events.try_iter()).collect();
            // An interrupt also reaches git and the check, whose failures then mean nothing.
            interrupt::check()?;
            for event in batch {
                match event {
                    Event::WorkerEnded(id) => self.worker_ended(&id)?,
                    Event::Landed(ids, landed) => self.queue_answered(ids, landed)?,
                    Event::Fixed(ids, landed) => self.fix_ended(ids, landed)?,
                    Event::Removed => self.removals -= 1,
                }
            }
            self.send_to_queue()?;
            self.refresh()?;
            let has_started = self.start_ready()?;
            let is_idle = self.working.is_empty()
                && self.to_land.is_empty()
                && !self.is_landing
                && self.fixes + self.removals == 0
                && !has_started;
            if is_idle && (!self.options.keeps_going || self.report.halted.is_some()) {
                return Ok(());
            }
            self.show_tally();
            next = events.recv_timeout(if has_started { Duration::ZERO } else { TICK }).ok();
        }
    }

    /// Stops new starts. What is under way is seen to its end.
    fn halt(&mut self, error: Error) {
        self.report.halted.get_or_insert_with(|| "an error stopped the run".to_owned());
        self.report.failure.get_or_insert(error);
    }

    fn position(&self, id: &TaskId) -> Result<usize> {
        self.positions.get(id).copied().with_context(|| format!("lost track of {id}"))
    }

    /// The task's state as far as this run goes.
    fn state_of(&self, index: usize) -> TaskState {
        let task = &self.tasks[index];
        match self.progress[index].state_given(task) {
            _ if self.claimed_elsewhere.contains(&task.id) => TaskState::Skipped,
            TaskState::Cancelled => TaskState::Cancelled,
            _ if self.due.contains_key(&task.id) && task.cancelled => TaskState::Cancelled,
            _ if self.due.contains_key(&task.id) => TaskState::Pending,
            state => state,
        }
    }

    fn note_in_agenda(&mut self, index: usize) {
        self.agenda.set(index, self.state_of(index));
    }

    fn update(&mut self, index: usize, change: impl FnOnce(&mut Progress)) -> Result<()> {
        self.progress[index] = self.book.update(&self.tasks[index].id, |progress| {
            change(progress);
            Ok(())
        })?;
        self.note_in_agenda(index);
        Ok(())
    }

    fn lines(&self) -> Vec<TaskReport> {
        let shown = |(index, stored): (usize, &Progress)| {
            let state = self.state_of(index);
            Progress { state, reason: stored.reason.clone().filter(|_| state == stored.state), ..stored.clone() }
        };
        let shown: Vec<_> = self.progress.iter().enumerate().map(shown).collect();
        let mut lines =
            self.graph.lines(&self.tasks, &shown, |task, progress| is_script(self.workspace, task, progress));
        lines.retain(|line| !self.claimed_elsewhere.contains(&line.id));
        lines
    }

    /// Sends an event when the worker's supervisor has ended.
    fn watch(&mut self, id: TaskId, record: &Record) {
        let (lock, sender) = (self.workspace.store.worker_lock(record.name()), self.sender.clone());
        self.working.insert(id.clone());
        thread::spawn(move || (lock.wait_until_free(), sender.send(Event::WorkerEnded(id)).is_ok()));
    }

    fn show_tally(&self) {
        let count = |state| self.agenda.count(state);
        let finished = count(TaskState::Landed) + count(TaskState::Done);
        let wanted = self.tasks.len() - count(TaskState::Cancelled) - self.claimed_elsewhere.len();
        let going_on = finished + count(TaskState::Pending) + count(TaskState::Running);
        let landing = count(TaskState::Running).saturating_sub(self.working.len() + self.fixes);
        let mut parts = vec![format!("{finished} of {wanted} finished")];
        for (number, what) in [(wanted - going_on, "held up"), (landing, "landing"), (self.fixes, "being fixed")] {
            parts.extend((number > 0).then(|| format!("{number} {what}")));
        }
        if !self.working.is_empty() {
            parts.push(format!("running {}", text::list(self.working.iter().collect::<BTreeSet<_>>())));
        } else if count(TaskState::Running) == 0 && self.options.keeps_going {
            parts.push("waiting for more".to_owned());
        }
        notice::live(parts.join(", "));
    }
}
