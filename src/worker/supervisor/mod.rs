//! The process that runs one worker: its wait for a slot, `setup`, the plan, the agent, and the record of how it ended.

mod agent_run;
mod context;
mod conversation;
mod dependencies;
mod ending;
mod idle;
mod proposals;
mod pulse;
mod retry;
mod shared_limit;
mod tool_server;
mod waiter;

use std::cell::{Cell, OnceCell, RefCell};
use std::fs::{self};
use std::io::{self};
use std::os::fd::AsFd;
use std::process::Command;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::job::{Job, Planning};
use super::{prompt, state};
use crate::compat::markers;
use crate::config::Hook;
use crate::error::{Context, Result};
use crate::files::{self, Access};
use crate::git::Repo;
use crate::process::family::ProcessId;
use crate::store::{Name, Phase, PlanStatus, Record, State, Store, Worker, WorkerCode, document};
use crate::worktree::environment::Environment;
use crate::worktree::fix_merges::FixMerges;
use crate::worktree::notify::NotifyEvent;
use crate::worktree::runner::{self, Guest, Runner};
use crate::worktree::side_effects::{self, SharedBefore};
use crate::worktree::{managed_files, ownership, renames};
use context::{Supervisor, deadline_after};
use ending::End;
pub(super) use ending::STOPPED_CODE;
use pulse::Pulse;
pub(crate) use shared_limit::SharedLimit;
pub(super) use waiter::GRACE;
use waiter::{ChildEnding, Waiter};

pub(crate) const ROLE: &str = "supervise";

const POST_WORKER_TIMEOUT: Duration = Duration::from_secs(10 * 60);

pub(super) fn first_state(job: &Job) -> State {
    if job.plan.is_some() { State::Planning } else { State::Running }
}

pub(super) fn first_phase(job: &Job, is_set_up: bool) -> Phase {
    match job.plan {
        _ if !is_set_up && job.hooks.line(Hook::Setup).is_some() => Phase::Setup,
        Some(_) => Phase::Plan,
        None => job.phase,
    }
}

/// Standard input is the worker's lock, standard output a pipe to the launcher, and standard error the log.
pub(crate) fn supervise(repo: &Repo, name: &Name) -> Result<()> {
    let store = Store::of(repo);
    let _lock = store.worker_lock(name).inherit(io::stdin().as_fd().try_clone_to_owned()?.into())?;
    let record_dir = store.record_dir(name);
    let job = document::read(&record_dir.job())?.context("the worker has no job")?;
    let waiter = Waiter::begin(&store.get(name)?.worktree)?;
    let supervisor = Supervisor {
        repo,
        console: OnceCell::new(),
        log: files::append_to(&record_dir.log(), Access::Private)?,
        store,
        name,
        record_dir,
        job,
        waiter,
        is_launcher_waiting: Cell::new(true),
        deadline: Cell::new(None),
        offered: RefCell::default(),
    };

    let end = supervisor.work().unwrap_or_else(|error| {
        supervisor.waiter.family().end(GRACE);
        End::new(State::Failed, 1, supervisor.secrets().mask(&format!("{error:#}")))
    });
    supervisor.finish(end)
}

impl Supervisor<'_> {
    fn work(&self) -> Result<End> {
        let record = self.update(|worker| worker.supervisor = ProcessId::of(std::process::id()))?;
        markers::write_pid(&record.worktree)?;
        self.open_console()?;
        if record.worker.state == State::Queued
            && let Some(end) = self.wait_to_start()?
        {
            return Ok(end);
        }
        let record = self.store.get(self.name)?;
        self.deadline.set(deadline_after(self.job.limits.timeout));
        if first_phase(&self.job, record.set_up) == Phase::Setup
            && let Some(end) = self.set_up(&record)?
        {
            return Ok(end);
        }
        if let Some(planning) = &self.job.plan
            && let Some(end) = self.plan(planning)?
        {
            return Ok(end);
        }
        self.run_with_retries(self.job.phase, &self.job.limits)
    }

    /// Waits for a slot, and then for the workers that it comes after. Gives the worker's end, if it cannot start.
    fn wait_to_start(&self) -> Result<Option<End>> {
        let place_in_line = self.store.slot_lock(self.name).acquire()?;
        self.release_launcher()?;
        if let Some(queue) = &self.job.queue
            && !self.waiter.wait_for_slot(&self.store, queue)?
        {
            return Ok(Some(End::stopped()));
        }
        place_in_line.delete();
        if let Some(end) = self.build_on_dependencies()? {
            return Ok(Some(end));
        }
        self.update(|worker| {
            (worker.state, worker.started) = (first_state(&self.job), Some(Timestamp::now()));
            (worker.reason, worker.code) = (None, None);
        })?;
        Ok(None)
    }

    /// Gives the worker's end, if it cannot go on.
    fn set_up(&self, record: &Record) -> Result<Option<End>> {
        let from = self.log.metadata()?.len();
        let (environment, pulse) = (Environment::of(self.repo, record), Pulse::new(self, record, self.job.limits.idle));
        let run = || self.run_hook(Hook::Setup, &self.job.setup_runner, environment, self.deadline.get(), pulse);
        match side_effects::around_setup(self.repo, record, run)? {
            ChildEnding::Exited(0) => self.store.update(self.name, |record| record.set_up = true).map(|_| None),
            ChildEnding::Exited(code) => {
                let reason = self.with_last_line(format!("the setup hook failed with exit code {code}"), from);
                Ok(Some(End::new(State::Failed, code, reason).with_code(WorkerCode::SetupFailed)))
            }
            interrupted => Ok(Some(self.interrupted(interrupted))),
        }
    }

    /// A plan that fails or is empty is noted, and the work goes on without it.
    fn plan(&self, planning: &Planning) -> Result<Option<End>> {
        let end = self.run_with_retries(Phase::Plan, &planning.limits)?;
        let is_out_of_time = self.deadline.get().is_some_and(|deadline| deadline <= Instant::now());
        if end.state == State::Stopped {
            return Ok(Some(end));
        }
        let record = self.store.get(self.name)?;
        let plan = ending::read_note(&record, managed_files::PLAN).unwrap_or_default();
        let status = match end.state {
            State::Done | State::Blocked if plan.is_empty() => PlanStatus::Empty,
            State::Done | State::Blocked => PlanStatus::Done,
            _ => PlanStatus::Failed,
        };
        if status == PlanStatus::Done {
            let mut task = fs::read(self.record_dir.task())?;
            task.extend(if task.ends_with(b"\n") { "" } else { "\n" }.bytes());
            task.extend(format!("{}{plan}\n", prompt::PLAN_HEADING).bytes());
            files::replace(&self.record_dir.task(), &task, Access::Private)?;
            files::replace(&record.worktree.path.join(managed_files::TASK), &task, Access::Usual)?;
        } else {
            self.say(&format!("warning: the planning run gave no plan ({status}); going on without one"));
        }
        self.update(|worker| (worker.plan, worker.state, worker.session) = (Some(status), State::Running, None))?;
        Ok(Some(end).filter(|end| is_out_of_time && end.code == Some(WorkerCode::TimedOut)))
    }

    fn run_hook(
        &self,
        hook: Hook,
        runner: &Runner,
        environment: Environment,
        deadline: Option<Instant>,
        mut pulse: Pulse,
    ) -> Result<ChildEnding> {
        let Some(line) = self.job.hooks.line(hook) else { return Ok(ChildEnding::Exited(0)) };
        let worktree = self.store.get(self.name)?.worktree;
        let checkout = ownership::verify(self.repo, &worktree)?;
        let guest = Guest::new(self.repo, &worktree, &checkout);
        let mut command = runner.shell(line, environment.marked(&worktree), &guest)?;
        self.run(&mut command, runner, deadline, &mut pulse, |_| Ok(()))
    }

    /// Output goes straight to the log, so its size costs no memory, and no pipe can hold the worker open.
    fn run(
        &self,
        command: &mut Command,
        runner: &Runner,
        deadline: Option<Instant>,
        pulse: &mut Pulse,
        started: impl FnOnce(u32) -> Result<()>,
    ) -> Result<ChildEnding> {
        let console = self.console.get().filter(|_| pulse.is_interactive());
        match console {
            Some(console) => console.give_to(command, self.job.agent.reads_keys())?,
            None => drop(command.stdout(self.log.try_clone()?).stderr(self.log.try_clone()?)),
        }
        let record = self.store.get(self.name)?;
        let _writing = self.repo.note_foreign_writes(state::git_scope(self.repo, &record));
        let shared = SharedBefore::read(self.repo, &record.worktree);
        let started = |pid| started(pid).and_then(|()| self.release_launcher());
        let ending = self.waiter.run(command, console.is_some(), deadline, started, || pulse.beat());
        console.iter().for_each(|console| console.finish_program());
        let cleared = runner.clear_up(&record.worktree);
        self.repo.reporter.warn_on_error(shared.compare(self.repo, &record));
        self.repo.reporter.warn_on_error(renames::follow(self.repo, &self.store, record));
        // A client that fails to start a container fails to list them too, and its own words say more.
        ending.and_then(|ending| if ending == ChildEnding::Exited(0) { cleared.map(|()| ending) } else { Ok(ending) })
    }

    fn notify_of_end(&self, worker: &Worker) {
        let event = match (worker.state, worker.code) {
            // What it waited for has been told of.
            (_, Some(WorkerCode::Dependency)) => return,
            (_, Some(WorkerCode::Idle)) => NotifyEvent::Silent,
            (State::Blocked, _) => NotifyEvent::Blocked,
            (State::Limited, _) => NotifyEvent::Limited,
            (State::Failed, _) => NotifyEvent::Failed,
            _ => return,
        };
        if !self.job.is_watched && self.job.visited.is_none() {
            self.notify(event, &format!("is {}: {}", worker.state, worker.reason.as_deref().unwrap_or_default()));
        }
    }

    fn finish(&self, end: End) -> Result<()> {
        if let Some(reason) = &end.reason {
            self.say(&format!("{}: {reason}", end.state));
        }
        let record = self.store.get(self.name)?;
        if self.record_dir.fix().exists() {
            self.repo.reporter.warn_on_error(FixMerges::note_fixers_end(self.repo, &self.record_dir, &record));
        }
        self.repo.reporter.warn_on_error(markers::write_exit(self.repo, &record.worktree, end.exit_code));
        let leftovers = self.waiter.leftovers();
        let is_cleared =
            |engine: &_| self.repo.reporter.warn_on_error(runner::end_containers(*engine, &record.worktree)).is_some();
        let container = record.worker.container.filter(|engine| end.state != State::Done && !is_cleared(engine));
        // The state file has the ending before the marker does, even if no agent ever ran.
        self.is_launcher_waiting.set(false);
        let record = self.update(|worker| {
            (worker.state, worker.exit_code) = (end.state, Some(end.exit_code));
            (worker.reason, worker.code, worker.resumes_at) = (end.reason, end.code, None);
            (worker.takes_messages, worker.terminal) = (false, None);
            (worker.ended, worker.processes, worker.container) = (Some(Timestamp::now()), leftovers, container);
        })?;
        markers::write_done(self.repo, &record.worktree);
        self.close_console();
        self.notify_of_end(&record.worker);
        let environment = Environment::of(self.repo, &record).with("BOOP_STATE", end.state.to_string());
        let (deadline, pulse) = (deadline_after(Some(POST_WORKER_TIMEOUT)), Pulse::new(self, &record, None));
        if self.run_hook(Hook::PostWorker, &Runner::Process, environment, deadline, pulse)? != ChildEnding::Exited(0) {
            self.say("warning: the post-worker hook failed");
        }
        if self.record_dir.fix().exists() {
            FixMerges::note_leftovers(self.repo, &self.record_dir, &record)?;
        }
        Ok(())
    }
}
