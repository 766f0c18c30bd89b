//! One run from its start to its report: wait for something to end, tell the scheduler, do what it says.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::time::Instant;

use indexmap::IndexMap;

use super::driver::{Driver, Message, Tracked};
use super::target;
use super::waits::Waits;
use crate::branch::base;
use crate::config::TrustScope;
use crate::error::Result;
use crate::forge::Connection;
use crate::git::RefEdit;
use crate::land::deliver::remote_target;
use crate::land::propose::Follower;
use crate::schedule::attempt::Attempts;
use crate::schedule::gathered::Gathering;
use crate::schedule::graph::TaskGraph;
use crate::schedule::options::{ScheduleOptions, SourcePolicy};
use crate::schedule::report::{RunOutcome, TaskReport};
use crate::schedule::run_store::RunStore;
use crate::schedule::source::Source;
use crate::schedule::step::{Effect, Event, Rules, Scheduler, TaskPhase};
use crate::schedule::task::{Progress, Task};
use crate::schedule::{scripts, shared_worktree};
use crate::store::{CreatedBy, Name, TaskState};
use crate::trash::sweeper;
use crate::workspace::Workspace;
use crate::worktree::notify::{self, NotifyEvent};
use crate::worktree::runner::Runner;
use crate::worktree::spare::SpareOwner;
use crate::{recycle, text};

/// How often a cancellation, the source, and changes by `task` are looked for.
const TICK: Duration = Duration::from_millis(250);

/// How long a task is tried again, at least, when it cannot land for a cause that may pass.
const PATIENCE: Duration = Duration::from_secs(120);

/// Works through the source's tasks. `shared_name` is for the worktree that they may all share.
pub(crate) fn drive(
    workspace: &Arc<Workspace>,
    options: &ScheduleOptions,
    policy: &SourcePolicy,
    source: &mut dyn Source,
    run_store: &RunStore,
    shared_name: &Name,
) -> Result<RunOutcome> {
    let (reporter, cancel) = (&workspace.reporter, &workspace.cancel);
    check_request(workspace, options, policy)?;
    // A run that had to wait for another must not start again what has just failed in that one.
    // In a fleet it waits for `task retry`, as a service would otherwise try it again without end.
    let retries_failed = !run_store.is_in_use()? && options.land.leases.is_none();
    let _lock = run_store.lock()?;
    let into = target::gathering_branch(workspace, options, run_store)?;
    let base = base::resolve(workspace, &options.base, options.dry_run)?;
    let target = into.clone().unwrap_or(base.target.clone());
    // Work that is gathered on a branch lands there as usual, and the whole gets one pull request.
    let gathering = (options.land.proposes() && target != base.target).then(|| Gathering {
        branch: target.clone(),
        base: base.target,
        options: options.land.clone(),
        closes_issues: policy.mode == CreatedBy::Label,
    });
    let land = options.land.for_gathering();
    let options = &if gathering.is_some() { ScheduleOptions { land, ..options.clone() } } else { options.clone() };
    let (sender, messages) = mpsc::channel();
    let mut driver = Driver {
        workspace,
        options,
        source,
        run_store,
        attempts: Attempts::new(workspace, options, policy, target.clone(), shared_name),
        scheduler: Scheduler::new(rules(workspace, options, policy), run_store.meta()?.check_tally),
        tasks: IndexMap::new(),
        graph: TaskGraph::default(),
        retries_failed,
        removing_since: None,
        spent: 0.0,
        is_check_flaky: false,
        failure: None,
        sender,
        began: Instant::now(),
        waits: Waits::default(),
        follower: options.land.proposes().then(|| (Follower::default(), Instant::now())),
    };
    let tasks = driver.source.tasks()?.unwrap_or_default();
    driver.require_agents(&tasks)?;
    if let Some(into) =
        into.as_ref().filter(|into| target::exists(workspace, options, into).is_ok_and(|exists| !exists))
    {
        workspace.repo.edit_refs(&[RefEdit::Create(into.to_ref(), base.start)], "boop: run --into")?;
        reporter.progress(format!("made the branch {into}"));
    }
    if policy.lands() {
        let way = if options.land.proposes() { "each gets a pull request" } else { "land there" };
        reporter.progress(format!("tasks start from {target}, and {way}"));
        reporter.warn_on_error(match run_store.meta()?.target.filter(|earlier| *earlier != target) {
            Some(earlier) => target::warn_of_work_elsewhere(workspace, run_store, &target, &earlier),
            None => target::warn_of_needs_taken_back(workspace, run_store, &target, &tasks),
        });
    }
    run_store.update_meta(|meta| (meta.into, meta.target) = (into, Some(target.clone())))?;

    cancel.outlive_signals()?;
    let ended = driver.take_in(tasks).and_then(|()| driver.run(&messages, gathering.as_ref()));
    let was_interrupted = cancel.is_cancelled();
    if was_interrupted {
        // A check is being ended, or a move of the target finished.
        cancel.wait_for_critical_sections();
    }
    reporter.live("");
    if options.land.push && options.land.leases.is_none() && ended.is_ok() && driver.failure.is_none() {
        driver.failure = target::push_tasks_landed_here(workspace, &options.land, run_store, &target).err();
    }
    if !policy.lands() {
        reporter.warn_on_error(shared_worktree::give_back(workspace, shared_name));
    }
    let dropped = recycle::drop_spares(workspace, Some(SpareOwner::Run));
    reporter.warn_on_error(dropped.and_then(|_| sweeper::start_if_needed(workspace)));
    let all_tasks = reporter.warn_on_error(driver.source.finish()).flatten();
    let (tasks, mut failure) = (
        all_tasks.unwrap_or_else(|| driver.task_reports()),
        driver.failure.take().or(ended.err()).filter(|_| !was_interrupted),
    );
    let proposed = gathering.filter(|_| !was_interrupted).map(|gathering| gathering.propose(workspace, &tasks));
    let pull_request =
        proposed.and_then(|proposed| proposed.map_err(|error| failure = failure.take().or(Some(error))).ok()?);
    let outcome = RunOutcome { tasks, halt: driver.scheduler.halt().cloned(), was_interrupted, failure, pull_request };
    if !was_interrupted && !outcome.tasks.is_empty() {
        let cause = outcome.failure.as_ref().map(|error| format!("; it stopped early: {error}")).unwrap_or_default();
        let message =
            format!("the run has ended: {}{cause}", outcome.tally(if policy.lands() { "landed" } else { "done" }));
        notify::send(&workspace.repo, &workspace.config.hooks, NotifyEvent::RunEnded, "", &message);
    }
    Ok(outcome)
}

/// Refuses what lacks trust, a remote or a login, before anything has started.
fn check_request(workspace: &Workspace, options: &ScheduleOptions, policy: &SourcePolicy) -> Result<()> {
    let config = &workspace.config;
    config.require_trust(TrustScope::Worktree)?;
    options.agent.require_trust(config)?;
    if policy.lands() {
        options.land.require_trust(config)?;
        Runner::for_shell_lines(workspace)?;
        config.require_trust(TrustScope::Remove)?;
    }
    if options.land.is_remote() {
        remote_target::required_remote(workspace)?;
    }
    if options.land.proposes() {
        Connection::find(workspace)?.map(|forge| forge.check_access()).transpose()?;
    }
    Ok(())
}

fn rules(workspace: &Workspace, options: &ScheduleOptions, policy: &SourcePolicy) -> Rules {
    Rules {
        jobs: if policy.lands() { options.jobs(&workspace.config) } else { 1 },
        max: options.max,
        max_cost: options.max_cost,
        lands: policy.lands(),
        fixes: options.land.fix_rounds > 0,
        batches: options.land.check_jobs(&workspace.config),
        patience: crate::crash::shortened_for_tests(PATIENCE),
        resume_limit: policy.resume_limit,
        keeps_going: options.keeps_going,
        is_shared: policy.mode != CreatedBy::Run || options.land.leases.is_some(),
    }
}

impl Driver<'_> {
    fn run(&mut self, messages: &Receiver<Message>, gathering: Option<&Gathering>) -> Result<()> {
        let (mut next, mut proposed) = (None, 0);
        loop {
            // Taken together, so that tasks which finish together share a batch.
            let arrived: Vec<_> = next.into_iter().chain(messages.try_iter()).collect();
            // Ctrl-C also reaches git and the check, whose failures then mean nothing.
            self.workspace.cancel.check()?;
            for message in arrived {
                match message {
                    Message::WorkerEnded(id) => self.worker_ended(&id)?,
                    Message::Judged(verdicts, failure) => self.queue_answered(verdicts, failure)?,
                    Message::BatchEnded => self.batch_ended()?,
                    Message::Followed(follower, stirred) => self.followed(follower, stirred)?,
                    Message::Removed => {
                        self.tell(Event::WorktreesRemoved)?;
                        self.removing_since = self.removing_since.filter(|_| self.scheduler.is_removing());
                    }
                }
            }
            self.source.keep_pace(&|| self.scheduler.load())?;
            self.refresh()?;
            let tick = self.tick()?;
            let effects = self.scheduler.step(tick);
            if effects.contains(&Effect::Finish) || (self.scheduler.is_idle() && self.source.is_exhausted()) {
                return Ok(());
            }
            let pause = if effects.is_empty() { TICK } else { Duration::ZERO };
            effects.into_iter().try_for_each(|effect| self.perform(effect))?;
            let worktree = |id| Some((id, &self.tasks.get(id)?.progress.attempt.as_ref()?.name));
            self.waits.update(self.workspace, self.scheduler.in_phase(TaskPhase::Working).filter_map(worktree));
            self.follow_pull_requests();
            // A run that waits for more has no end at which to do this.
            if let Some(gathering) = gathering.filter(|_| self.options.keeps_going && self.scheduler.is_idle())
                && std::mem::replace(&mut proposed, self.scheduler.count(TaskState::Landed)) != proposed
                && let Some(Some(pull)) =
                    self.workspace.reporter.warn_on_error(gathering.propose(self.workspace, &self.task_reports()))
            {
                self.workspace.reporter.progress(format!("{}: {}: {}", gathering.branch, pull.summary(), pull.url));
            }
            self.show_tally();
            next = messages.recv_timeout(pause).ok();
        }
    }

    fn task_reports(&self) -> Vec<TaskReport> {
        let as_in_this_run = |tracked: &Tracked| {
            let (stored, state) = (&tracked.progress, self.scheduler.state(&tracked.task.id));
            Progress { state, reason: stored.reason.clone().filter(|_| state == stored.state), ..stored.clone() }
        };
        let tasks: Vec<_> = self.tasks.values().map(|tracked| tracked.task.clone()).collect();
        let progress: Vec<_> = self.tasks.values().map(as_in_this_run).collect();
        let is_script =
            |task: &Task, progress: &Progress| scripts::is_script(self.workspace, &self.options.agent, task, progress);
        let mut reports = self.graph.reports(&tasks, &progress, is_script);
        reports.retain(|report| self.scheduler.phase(&report.id) != TaskPhase::Elsewhere);
        reports
    }

    fn show_tally(&self) {
        let count = |state| self.scheduler.count(state);
        let (paused, working): (BTreeSet<_>, BTreeSet<_>) =
            self.scheduler.in_phase(TaskPhase::Working).partition(|id| self.waits.has(id));
        let fixing = self.scheduler.in_phase(TaskPhase::Fixing).count();
        let finished = count(TaskState::Landed) + count(TaskState::Done);
        // Only the tasks that someone else has are skipped while the run goes on.
        let wanted =
            self.tasks.len() - count(TaskState::Cancelled) - count(TaskState::Draft) - count(TaskState::Skipped);
        let in_review = count(TaskState::InReview);
        let held_up = wanted - finished - in_review - count(TaskState::Pending) - count(TaskState::Running);
        let waiting = self
            .scheduler
            .in_phase(TaskPhase::AwaitingFix)
            .chain(self.scheduler.in_phase(TaskPhase::BackingOff))
            .chain(paused)
            .count();
        let landing = count(TaskState::Running).saturating_sub(working.len() + fixing + waiting);
        let mut parts = vec![format!("{finished} of {wanted} finished")];
        for (number, what) in [
            (held_up, "held up"),
            (in_review, "in review"),
            (landing, "landing"),
            (fixing, "being fixed"),
            (waiting, "waiting"),
        ] {
            if number > 0 {
                parts.push(format!("{number} {what}"));
            }
        }
        if !working.is_empty() {
            parts.push(format!("running {}", text::list(working)));
        } else if count(TaskState::Running) == 0 && self.options.keeps_going {
            parts.push("waiting for more".to_owned());
        }
        self.workspace.reporter.live(parts.join(", "));
    }
}
