//! Starting a worktree's agent again, in the same session where there is one.

use super::choose::{self, TaskChoices};
use super::job::{Job, LastJob};
use super::options::AgentOptions;
use super::{busy_reason, inbox, launch, observe, stop};
use crate::config::agent::OnLimit;
use crate::config::{Config, Hook};
use crate::error::{Kind, Result, bail};
use crate::store::{Claim, CreatedBy, Phase, Record, State};
use crate::workspace::Workspace;
use crate::worktree::relations::Relations;
use crate::worktree::{ownership, renames};

/// What to resume a worker with.
#[derive(Clone, Copy)]
pub(crate) struct Resumption<'a> {
    pub(crate) options: &'a AgentOptions,
    /// The agent that the task's file names, which outranks that of `options`.
    pub(crate) task_agent: Option<&'a str>,
    pub(crate) phase: Phase,
    /// In a new session.
    pub(crate) fresh: bool,
    pub(crate) dry_run: bool,
}

/// Resumes the worker, with `message` for the agent. An empty one tells it to go on.
pub(crate) fn resume(workspace: &Workspace, claim: &Claim, message: &str, resumption: Resumption) -> Result<Record> {
    let (name, (record, job)) = (claim.name(), prepare(workspace, claim, resumption)?);
    if resumption.dry_run {
        return Ok(record);
    }
    let has_run = record.worker.state != State::Ready && !Relations::of(&workspace.store, &record)?.must_wait();
    if job.session.is_none() && !resumption.fresh && has_run {
        workspace.reporter.warn(format!("{name} has no session to continue, so its agent starts afresh on the task"));
    }
    if job.hooks.line(Hook::PostWorker).is_some() && workspace.store.worker_lock(name).is_held()? {
        workspace.reporter.progress(format!("waiting for the post-worker hook of {name}"));
    }
    if !message.is_empty() {
        inbox::post(&workspace.store.record_dir(name), message, false)?;
    }
    launch::launch(workspace, claim, &record, &Job { message: has_run.then(String::new), ..job })
}

/// The agent that continues a worktree's work, unless that is left to the configuration.
pub(crate) fn agent_for<'a>(
    config: &Config,
    record: &'a Record,
    options: &'a AgentOptions,
    task_agent: Option<&'a str>,
) -> Option<&'a str> {
    let last = record.worker.agent.as_deref();
    match task_agent {
        // Text that was written for an agent to read never becomes a script here.
        Some(named) => last.filter(|last| !config.runs_scripts(last) || config.runs_scripts(named)).or(Some(named)),
        None => options.agent.as_deref().or(last),
    }
}

/// The claimed worktree's record, and the job that would continue its work.
pub(crate) fn prepare(workspace: &Workspace, claim: &Claim, resumption: Resumption) -> Result<(Record, Job)> {
    let (name, Resumption { options, task_agent, phase, fresh, dry_run }) = (claim.name(), resumption);
    let record = renames::follow(&workspace.repo, &workspace.store, workspace.store.get(name)?)?;
    let mut record = observe(&workspace.repo, &workspace.store, record)?;
    if record.worker.state.is_live() || record.worker.state == State::Newer {
        let message = format!("cannot resume {name}: {}", busy_reason(&record).unwrap_or_default());
        bail!(
            Kind::Refused
                .because(message)
                .hint(format!("wait with `git boop wait {name}`, or end it with `git boop stop {name}`"))
        );
    }
    if record.task.is_none() && record.worker.session.is_none() && options.terminal.is_none() {
        bail!(
            Kind::Refused
                .because(format!("{name} has no task to resume"))
                .hint(format!("give it one with `git boop spawn {name} -m TEXT`"))
        );
    }
    ownership::verify_on_branch(&workspace.repo, &record)?;
    if record.worker.state == State::Lost && !dry_run {
        record = stop::end_lost(workspace, &record)?;
    }
    let worker = &record.worker;
    let agent = agent_for(&workspace.config, &record, options, task_agent);
    let is_same_agent = agent == worker.agent.as_deref();
    let has_own_model = phase == Phase::Fix && workspace.config.agent.fix_model.is_some();
    let choices = TaskChoices {
        agent,
        model: worker.model.as_deref().filter(|_| is_same_agent && !has_own_model),
        budget: worker.budget,
        phase,
        plan_first: false,
        is_design: record.mode == CreatedBy::Design,
    };
    let Some(mut job) = choose::job(workspace, options, choices)? else {
        bail!(Kind::Refused.because(format!("no agent is configured for {name}")).hint("name one with --agent"));
    };
    if let Some((budget, cost)) = job.limits.budget.zip(worker.cost).filter(|(budget, cost)| cost >= budget) {
        let message = format!("{name} has cost ${cost:.2} of its budget of ${budget:.2}");
        bail!(
            Kind::Refused.because(message).hint(format!("raise the total with `git boop resume {name} --budget USD`"))
        );
    }
    if let Some(earlier) = LastJob::of(&workspace.store, name)?.filter(|_| options.terminal.is_none()) {
        job.brief = earlier.brief;
        if options.timeout.is_none() {
            job.limits.timeout = earlier.limits.timeout.or(job.limits.timeout);
        }
        if options.idle.is_none() {
            job.limits.idle = earlier.limits.idle.or(job.limits.idle);
        }
        if options.max_turns.is_none() && is_same_agent {
            job.limits.max_turns = earlier.limits.max_turns.or(job.limits.max_turns);
        }
        if options.on_limit.is_none() && earlier.on_limit == Some(OnLimit::Wait) {
            job.on_limit = OnLimit::Wait;
        }
    }
    // A planner's session is no place to go on working.
    let was_planning = worker.plan == Some(crate::store::PlanStatus::Pending);
    job.session =
        worker.session.clone().filter(|_| is_same_agent && !fresh && !was_planning && !job.agent.resume.is_empty());
    Ok((record, job))
}
