//! The scheduler's loop: start what is ready, and act on each worker and landing as it ends.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};

use super::attempt::{Attempts, Standing};
use super::book::Book;
use super::graph::{self, Graph};
use super::task::{Progress, Task, TaskId, TaskState};
use super::{Options, Report, Source, Style, Workplace, workplace};
use crate::config::Use;
use crate::error::{Context, Error, Result};
use crate::git::RefEdit;
use crate::project::Project;
use crate::store::{Name, Record};
use crate::worktree::base;
use crate::{notice, text};

mod ending;
mod starting;

/// How often the source, and changes by `task cancel` and `task retry`, are looked for.
const TICK: Duration = Duration::from_millis(250);

enum Event {
    WorkerEnded(TaskId),
    Landed(Vec<TaskId>, Result<Vec<(TaskState, Option<String>)>>),
    Removed,
    Interrupted,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Again {
    Resume,
    Afresh,
}

struct Driver<'a> {
    project: &'a Arc<Project>,
    options: &'a Options,
    source: &'a mut dyn Source,
    book: &'a Book,
    attempts: Attempts<'a>,
    /// These three are in the same order.
    tasks: Vec<Task>,
    progress: Vec<Progress>,
    graph: Graph,
    working: HashSet<TaskId>,
    to_land: Vec<TaskId>,
    /// Tasks whose stored state is an earlier ending, and that this run is to start again.
    due: HashMap<TaskId, Again>,
    is_landing: bool,
    removals: usize,
    resumes: HashMap<TaskId, u32>,
    starts: usize,
    /// What each task that this run has worked on had cost before.
    cost_before: HashMap<TaskId, f64>,
    report: Report,
    sender: Sender<Event>,
}

/// Works through the source's tasks. `name` is for the one worktree that some workplaces have.
pub(super) fn drive(
    project: &Arc<Project>,
    options: &Options,
    style: &Style,
    source: &mut dyn Source,
    book: &Book,
    name: &Name,
) -> Result<Report> {
    let lands = style.workplace == Workplace::Fresh;
    for used in [Use::Worktree, Use::Worker].into_iter().chain([Use::Land, Use::Remove].into_iter().filter(|_| lands)) {
        project.config.require_trust(used)?;
    }
    options.push.then(|| crate::land::remote(project)).transpose()?;
    let _turn = book.take_turn()?;
    let into = options
        .into
        .clone()
        .or(book.cover()?.into.filter(|_| *project.config.origin("base") != crate::config::Origin::Flag));
    let base = base::resolve(project, options.network)?;
    let (sender, events) = mpsc::channel();
    let mut driver = Driver {
        attempts: Attempts::new(project, options, style, into.clone().unwrap_or(base.target), name),
        project,
        options,
        source,
        book,
        tasks: Vec::new(),
        progress: Vec::new(),
        graph: Graph::default(),
        working: HashSet::new(),
        to_land: Vec::new(),
        due: HashMap::new(),
        is_landing: false,
        removals: 0,
        resumes: HashMap::new(),
        starts: 0,
        cost_before: HashMap::new(),
        report: Report::default(),
        sender,
    };
    let tasks = driver.source.tasks()?.unwrap_or_default();
    driver.check(&tasks)?;
    if let Some(into) = into.as_ref().filter(|into| base::target_tip(project, into).is_ok_and(|tip| tip.is_none())) {
        project.repo.edit_refs(&[RefEdit::Create(into.to_ref(), base.start)], "boop: run --into")?;
        notice::progress(format!("made the branch {into}"));
    }
    book.update_cover(|cover| cover.into = into)?;
    driver.catch_interrupts()?;
    let ended = driver.take_in(tasks).and_then(|()| driver.run(&events));
    notice::live("");
    if style.workplace == Workplace::InPlace {
        notice::warn_on_error(workplace::give_back(project, name));
    }
    let failure = driver.report.failure.take().or(ended.err()).filter(|_| !driver.report.was_interrupted);
    Ok(Report { lines: driver.graph.lines(&driver.tasks, &driver.progress), failure, ..driver.report })
}

impl Driver<'_> {
    fn catch_interrupts(&self) -> Result<()> {
        let (mut signals, sender) = (signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?, self.sender.clone());
        thread::spawn(move || {
            for (earlier, signal) in signals.forever().enumerate() {
                // A second one does not wait for the scheduler, which may be in a slow hook.
                if earlier > 0 || sender.send(Event::Interrupted).is_err() {
                    let _ = signal_hook::low_level::emulate_default_handler(signal);
                }
            }
        });
        Ok(())
    }

    fn run(&mut self, events: &Receiver<Event>) -> Result<()> {
        let mut next = None;
        loop {
            // Taken together, so that tasks which finish together share a batch.
            let batch: Vec<_> = next.into_iter().chain(events.try_iter()).collect();
            // Ctrl-C also kills a running check, whose failure then means nothing.
            if batch.iter().any(|event| matches!(event, Event::Interrupted)) {
                self.report.was_interrupted = true;
                return Ok(());
            }
            for event in batch {
                match event {
                    Event::WorkerEnded(id) => self.worker_ended(&id)?,
                    Event::Landed(ids, outcomes) => self.landed(&ids, outcomes)?,
                    Event::Removed => self.removals -= 1,
                    Event::Interrupted => {}
                }
            }
            self.send_to_queue()?;
            self.refresh()?;
            let has_started = self.start_ready()?;
            let is_idle = self.working.is_empty()
                && self.to_land.is_empty()
                && !self.is_landing
                && self.removals == 0
                && !has_started;
            if is_idle && (!self.options.keeps_going || self.report.halted.is_some()) {
                self.report.was_interrupted = events.try_iter().any(|event| matches!(event, Event::Interrupted));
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

    fn check(&mut self, tasks: &[Task]) -> Result<()> {
        Graph::new(tasks)?;
        for task in tasks.iter().filter(|task| !task.cancelled) {
            let state = self.book.read(&task.id)?.state;
            if task.is_reopened || !(state.is_success() || state == TaskState::Cancelled) {
                self.attempts.job(task)?;
            }
        }
        Ok(())
    }

    fn refresh(&mut self) -> Result<()> {
        if self.book.has_rung() {
            self.read_book()?;
        }
        if self.report.halted.is_some() {
            return Ok(());
        }
        match self.source.tasks() {
            Ok(Some(tasks))
                if notice::warn_on_error(self.check(&tasks).context("going on with the tasks as they were"))
                    .is_some() =>
            {
                self.take_in(tasks)?
            }
            Ok(_) => {}
            Err(error) => self.halt(error),
        }
        Ok(())
    }

    /// A task that is due again is pending only in memory, so that the book keeps its ending until it really starts.
    fn read_book(&mut self) -> Result<()> {
        let read = |task: &Task| {
            let mut progress = self.book.read(&task.id)?;
            if self.due.contains_key(&task.id) && progress.state != TaskState::Cancelled {
                progress.state = TaskState::Pending;
            }
            Ok(progress)
        };
        self.progress = self.tasks.iter().map(read).collect::<Result<_>>()?;
        Ok(())
    }

    /// Replaces the list of tasks, and picks up where an earlier run left each one that is new or edited.
    fn take_in(&mut self, mut tasks: Vec<Task>) -> Result<()> {
        let listed: HashSet<_> = tasks.iter().map(|task| task.id.clone()).collect();
        let mut known = HashMap::new();
        for (task, progress) in std::mem::take(&mut self.tasks).into_iter().zip(std::mem::take(&mut self.progress)) {
            known.insert(task.id.clone(), (task.identity.digest.clone(), task.is_reopened));
            // One that has left its source stays in the report if this run had a hand in it.
            if !listed.contains(&task.id)
                && progress.state != TaskState::Pending
                && (self.cost_before.contains_key(&task.id) || progress.state == TaskState::Running)
            {
                tasks.push(Task { needs: Vec::new(), is_reopened: false, ..task });
            }
        }
        self.graph = Graph::new(&tasks)?;
        self.tasks = tasks;
        self.read_book()?;
        let mut leftovers = Vec::new();
        for index in 0..self.tasks.len() {
            let (task, state) = (&self.tasks[index], self.progress[index].state);
            let is_due = match known.get(&task.id) {
                None => true,
                Some(_) if state == TaskState::Running => false,
                // A task that was given back on purpose would otherwise be taken again at once.
                Some((_, was_reopened)) if task.is_reopened => {
                    !was_reopened && !matches!(state, TaskState::Stopped | TaskState::Limited)
                }
                Some((digest, _)) => *digest != task.identity.digest,
            };
            if is_due {
                self.pick_up(index)?;
                leftovers.extend(self.progress[index].state.is_success().then_some(index));
            }
        }
        self.remove_worktrees(&leftovers)
    }

    fn pick_up(&mut self, index: usize) -> Result<()> {
        let id = self.tasks[index].id.clone();
        if self.progress[index].is_unreported {
            self.tell_source(index)?;
        }
        let (task, progress) = (&self.tasks[index], &self.progress[index]);
        if task.cancelled && progress.state != TaskState::Running {
            return Ok(());
        }
        let standing = self.attempts.standing(task, progress)?;
        if !matches!(standing, Standing::AsStored | Standing::ToStartAfresh | Standing::ToResume) {
            if !self.source.claim(&id)? && self.source.state_set_by_agent(&id)?.is_none() {
                return self.set_state(index, TaskState::Stopped, Some("someone else has claimed it".to_owned()));
            }
            self.cost_before.insert(id.clone(), self.progress[index].cost.unwrap_or(0.0));
            self.set_state(index, TaskState::Running, None)?;
        }
        match standing {
            Standing::AsStored => {}
            Standing::Live(record) => {
                notice::progress(format!("{id}: adopted its running worker"));
                self.watch(id, &record);
            }
            Standing::Ended(record) => self.act_on_ending(index, &record)?,
            Standing::ToLandAgain => self.to_land.push(id),
            Standing::MergedByHand => {
                self.settle(index, TaskState::Landed, Some("its work was on the target already".to_owned()))?
            }
            Standing::ToResume | Standing::ToStartAfresh => {
                self.due.insert(id, if matches!(standing, Standing::ToResume) { Again::Resume } else { Again::Afresh });
                self.progress[index].state = TaskState::Pending;
            }
        }
        Ok(())
    }

    fn position(&self, id: &TaskId) -> Result<usize> {
        self.tasks.iter().position(|task| task.id == *id).with_context(|| format!("lost track of {id}"))
    }

    fn update(&mut self, index: usize, change: impl FnOnce(&mut Progress)) -> Result<()> {
        self.progress[index] = self.book.update(&self.tasks[index].id, |progress| {
            change(progress);
            Ok(())
        })?;
        Ok(())
    }

    fn set_state(&mut self, index: usize, state: TaskState, reason: Option<String>) -> Result<()> {
        self.update(index, |progress| (progress.state, progress.reason) = (state, reason))
    }

    /// Sends an event when the worker's supervisor has ended.
    fn watch(&mut self, id: TaskId, record: &Record) {
        let (lock, sender) = (self.project.store.worker_lock(record.name()), self.sender.clone());
        self.working.insert(id.clone());
        thread::spawn(move || (lock.wait_until_free(), sender.send(Event::WorkerEnded(id)).is_ok()));
    }

    fn show_tally(&self) {
        let states = graph::states(&self.tasks, &self.progress);
        let count = |wanted: fn(&TaskState) -> bool| states.iter().filter(|state| wanted(state)).count();
        let mut working: Vec<_> = self.working.iter().collect();
        working.sort();
        let landing = count(|state| *state == TaskState::Running).saturating_sub(working.len());
        let parts = [
            Some(format!(
                "{} of {} finished",
                count(|state| state.is_success()),
                count(|state| *state != TaskState::Cancelled)
            )),
            (landing > 0).then(|| format!("{landing} landing")),
            Some(if working.is_empty() {
                "no worker is running".to_owned()
            } else {
                format!("running {}", text::list(working))
            }),
        ];
        notice::live(parts.into_iter().flatten().collect::<Vec<_>>().join(", "));
    }
}
