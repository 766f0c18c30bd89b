//! The process that runs one worker: its wait for a slot, `setup`, the plan, the agent, and the record of how it ended.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::process::Command;
use std::time::{Duration, Instant};

use anstream::adapter::strip_str;
use jiff::Timestamp;
use rustix::fs::OFlags;

use super::invocation::Invocation;
use super::job::{Job, Limits, Planning};
use super::transcript::OutputSummary;
use super::watch::{self, ChildEnding, Waiter};
use super::{prompt, state, transition};
use crate::compat::markers;
use crate::config::Hook;
use crate::error::{Context, Result};
use crate::files::{self, Access};
use crate::git::Repo;
use crate::process::family::ProcessId;
use crate::store::{Name, Phase, PlanStatus, Record, RecordDir, State, Store, Worker, document};
use crate::worktree::environment::Environment;
use crate::worktree::fix_merges::FixMerges;
use crate::worktree::side_effects::{self, SharedBefore};
use crate::worktree::{managed_files, ownership, renames};
use crate::{process, text};

pub(crate) const ROLE: &str = "supervise";

const POST_WORKER_TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// The exit codes of a stopped and a timed-out worker, as shells and timeout(1) report them.
pub(super) const STOPPED_CODE: i32 = 143;
const TIMED_OUT_CODE: i32 = 124;
const MAX_NOTE_BYTES: u64 = 256 * 1024;

/// How a worker ended.
struct End {
    state: State,
    code: i32,
    reason: Option<String>,
}

impl End {
    fn new(state: State, code: i32, reason: impl Into<String>) -> End {
        End { state, code, reason: Some(reason.into()) }
    }

    fn stopped() -> End {
        End { state: State::Stopped, code: STOPPED_CODE, reason: None }
    }
}

struct Supervisor<'a> {
    repo: &'a Repo,
    store: Store,
    name: &'a Name,
    record_dir: RecordDir,
    job: Job,
    watch: Waiter,
    log: File,
    is_launcher_waiting: Cell<bool>,
}

pub(super) fn first_state(job: &Job) -> State {
    if job.plan.is_some() { State::Planning } else { State::Running }
}

/// Standard input is the worker's lock, standard output a pipe to the launcher, and standard error the log.
pub(crate) fn supervise(repo: &Repo, name: &Name) -> Result<()> {
    let store = Store::of(repo);
    let _lock = store.worker_lock(name).inherit(io::stdin().as_fd().try_clone_to_owned()?.into())?;
    let record_dir = store.record_dir(name);
    let job = document::read(&record_dir.job())?.context("the worker has no job")?;
    let watch = Waiter::begin(&store.get(name)?.worktree)?;
    let supervisor = Supervisor {
        repo,
        log: files::append_to(&record_dir.log(), Access::Private)?,
        store,
        name,
        record_dir,
        job,
        watch,
        is_launcher_waiting: Cell::new(true),
    };

    let end = supervisor.work().unwrap_or_else(|error| {
        supervisor.watch.family().end(watch::GRACE);
        End::new(State::Failed, 1, format!("{error:#}"))
    });
    supervisor.finish(end)
}

impl Supervisor<'_> {
    fn update(&self, change: impl FnOnce(&mut Worker)) -> Result<Record> {
        if self.is_launcher_waiting.get() {
            // The launcher updates the state file, once for its whole batch.
            return self.store.update(self.name, |record| change(&mut record.worker));
        }
        transition(self.repo, &self.store, self.name, change)
    }

    /// Closes the pipe that the launcher reads, so that it returns.
    fn release_launcher(&self) -> Result<()> {
        self.is_launcher_waiting.set(false);
        Ok(rustix::stdio::dup2_stdout(rustix::fs::open("/dev/null", OFlags::WRONLY, rustix::fs::Mode::empty())?)?)
    }

    fn work(&self) -> Result<End> {
        let record = self.update(|worker| worker.supervisor = ProcessId::of(std::process::id()))?;
        markers::write_pid(&record.worktree)?;
        if let Some(queue) = &self.job.queue {
            let place_in_line = self.store.slot_lock(self.name).acquire()?;
            self.release_launcher()?;
            if !self.watch.wait_for_slot(&self.store, queue)? {
                return Ok(End::stopped());
            }
            self.update(|worker| (worker.state, worker.started) = (first_state(&self.job), Some(Timestamp::now())))?;
            place_in_line.delete();
        }
        let deadline = deadline_after(self.job.limits.timeout);
        if !record.set_up && self.job.hooks.line(Hook::Setup).is_some() {
            let from = self.log.metadata()?.len();
            let set_up = || self.run_hook(Hook::Setup, &Environment::of(self.repo, &record), deadline);
            match side_effects::around_setup(self.repo, &record, set_up)? {
                ChildEnding::Exited(0) => drop(self.store.update(self.name, |record| record.set_up = true)?),
                ChildEnding::Exited(code) => {
                    return Ok(End::new(
                        State::Failed,
                        code,
                        self.with_last_line(format!("the setup hook failed with exit code {code}"), from),
                    ));
                }
                cut_short => return Ok(self.cut_short(cut_short)),
            }
        }
        if let Some(planning) = &self.job.plan {
            let ending = self.plan(planning, deadline)?;
            let is_out_of_time = ending == ChildEnding::TimedOut && deadline.is_some_and(|end| end <= Instant::now());
            if ending == ChildEnding::Stopped || is_out_of_time {
                return Ok(self.cut_short(ending));
            }
        }
        self.run_task(deadline)
    }

    /// A plan that fails or is empty is noted, and the work goes on without it.
    fn plan(&self, planning: &Planning, deadline: Option<Instant>) -> Result<ChildEnding> {
        let deadline = deadline.into_iter().chain(deadline_after(planning.limits.timeout)).min();
        let (ending, _) = self.run_agent(Phase::Plan, planning.limits.clone(), deadline)?;
        let record = self.store.get(self.name)?;
        let plan = read_note(&record, managed_files::PLAN).unwrap_or_default();
        let status = match ending {
            ChildEnding::Stopped => return Ok(ending),
            ChildEnding::Exited(0) if plan.is_empty() => PlanStatus::Empty,
            ChildEnding::Exited(0) => PlanStatus::Done,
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
        Ok(ending)
    }

    fn run_task(&self, deadline: Option<Instant>) -> Result<End> {
        let spent = self.store.get(self.name)?.worker.cost.unwrap_or(0.0);
        let left = self.job.limits.budget.map(|budget| ((budget - spent) * 1e4).round() / 1e4);
        if left.is_some_and(|left| left <= 0.0) {
            return Ok(End::new(State::Failed, 1, format!("the budget is spent (${spent:.2})")));
        }
        let (ending, digest) =
            self.run_agent(self.job.phase, Limits { budget: left, ..self.job.limits.clone() }, deadline)?;
        let ChildEnding::Exited(code) = ending else { return Ok(self.cut_short(ending)) };
        Ok(if let Some(reason) = read_note(&self.store.get(self.name)?, managed_files::BLOCKED) {
            End::new(
                State::Blocked,
                code,
                if reason.is_empty() { "it gave no reason".to_owned() } else { reason.chars().take(2000).collect() },
            )
        } else if let Some(message) = digest.limit(&self.job.agent.output, code) {
            End::new(State::Limited, code, message)
        } else if let Some(message) = digest.failure {
            End::new(State::Failed, code, message)
        } else if code != 0 {
            End::new(State::Failed, code, self.with_last_line(format!("exit code {code}"), digest.from))
        } else {
            End { state: State::Done, code, reason: None }
        })
    }

    fn run_agent(
        &self,
        phase: Phase,
        limits: Limits,
        deadline: Option<Instant>,
    ) -> Result<(ChildEnding, OutputSummary)> {
        let record = self.store.get(self.name)?;
        let checkout = ownership::verify_on_branch(self.repo, &record)?;
        files::remove(&checkout.path.join(managed_files::BLOCKED))?;
        let invocation = Invocation {
            repo: self.repo,
            record: &record,
            checkout: &checkout,
            record_dir: &self.record_dir,
            job: &self.job,
            phase,
            limits,
        };
        let mut command = invocation.prepare()?;
        let from = self.log.metadata()?.len();
        let ending = self.run(&mut command, deadline, |pid| {
            self.update(|worker| {
                (worker.pid, worker.processes, worker.unread_from) =
                    (Some(pid), Vec::from_iter(ProcessId::of(pid)), Some(from))
            })
            .map(drop)
        })?;
        let digest = OutputSummary::read(&self.record_dir.log(), from, &self.job.agent.output)?;
        self.update(|worker| digest.add_to(worker))?;
        Ok((ending, digest))
    }

    fn run_hook(&self, hook: Hook, environment: &Environment, deadline: Option<Instant>) -> Result<ChildEnding> {
        let Some(line) = self.job.hooks.line(hook) else { return Ok(ChildEnding::Exited(0)) };
        let worktree = self.store.get(self.name)?.worktree;
        let mut command = process::shell(line, &ownership::verify(self.repo, &worktree)?.path);
        self.run(environment.clone().marked(&worktree).apply(&mut command), deadline, |_| Ok(()))
    }

    /// Output goes straight to the log, so its size costs no memory, and no pipe can hold the worker open.
    fn run(
        &self,
        command: &mut Command,
        deadline: Option<Instant>,
        started: impl FnOnce(u32) -> Result<()>,
    ) -> Result<ChildEnding> {
        command.stdout(self.log.try_clone()?).stderr(self.log.try_clone()?);
        let record = self.store.get(self.name)?;
        let _writing = self.repo.note_foreign_writes(state::git_scope(self.repo, &record));
        let shared = SharedBefore::read(self.repo, &record.worktree);
        let ending = self.watch.run(command, deadline, |pid| started(pid).and_then(|()| self.release_launcher()));
        self.repo.reporter.warn_on_error(shared.compare(self.repo, &record));
        self.repo.reporter.warn_on_error(renames::follow(self.repo, &self.store, record));
        ending
    }

    fn cut_short(&self, ending: ChildEnding) -> End {
        match self.job.limits.timeout.filter(|_| ending == ChildEnding::TimedOut) {
            Some(limit) => End::new(
                State::Failed,
                TIMED_OUT_CODE,
                format!("timed out after {}", humantime::format_duration(limit)),
            ),
            None => End::stopped(),
        }
    }

    fn with_last_line(&self, cause: String, from: u64) -> String {
        let said_something = self.log.metadata().is_ok_and(|log| log.len() > from);
        match files::tail(&self.log, 1).ok().filter(|line| said_something && !line.is_empty()) {
            Some(line) => format!("{cause}: {}", text::shortened(strip_str(&line).to_string().trim(), 300)),
            None => cause,
        }
    }

    fn say(&self, note: &str) {
        let _ = writeln!(&self.log, "boop: {note}");
    }

    fn finish(&self, end: End) -> Result<()> {
        if let Some(reason) = &end.reason {
            self.say(&format!("{}: {reason}", end.state));
        }
        let record = self.store.get(self.name)?;
        if self.record_dir.fix().exists() {
            self.repo.reporter.warn_on_error(FixMerges::note_fixers_end(self.repo, &self.record_dir, &record));
        }
        self.repo.reporter.warn_on_error(markers::write_exit(self.repo, &record.worktree, end.code));
        let leftovers = self.watch.leftovers();
        // The state file has the ending before the marker does, even if no agent ever ran.
        self.is_launcher_waiting.set(false);
        let record = self.update(|worker| {
            (worker.state, worker.exit_code, worker.reason) = (end.state, Some(end.code), end.reason);
            (worker.ended, worker.processes) = (Some(Timestamp::now()), leftovers);
        })?;
        markers::write_done(self.repo, &record.worktree);
        let environment = Environment::of(self.repo, &record).with("BOOP_STATE", end.state.to_string());
        if self.run_hook(Hook::PostWorker, &environment, deadline_after(Some(POST_WORKER_TIMEOUT)))?
            != ChildEnding::Exited(0)
        {
            self.say("warning: the post-worker hook failed");
        }
        if self.record_dir.fix().exists() {
            FixMerges::note_leftovers(self.repo, &self.record_dir, &record)?;
        }
        Ok(())
    }
}

fn deadline_after(limit: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(limit?)
}

/// A plain file that the agent wrote for boop. A link could lead out of its sandbox.
fn read_note(record: &Record, name: &str) -> Option<String> {
    let mut bytes = Vec::new();
    files::open_plain(&record.worktree.path.join(name))?.take(MAX_NOTE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&text::unix_text(&bytes)).trim().to_owned())
}
