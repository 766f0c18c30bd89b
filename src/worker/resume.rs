//! Starting a worktree's agent again, in the same session where there is one.

use super::choose::{self, Wishes};
use super::job::{Job, LastJob};
use super::{busy_reason, launch, observe, stop};
use crate::config::{Hook, Origin};
use crate::error::{Kind, Result, bail};
use crate::notice;
use crate::project::Project;
use crate::store::{Name, Phase, Record, State};
use crate::worktree::{make, proof};

/// Resumes the worker, with `message` for the agent. An empty one tells it to go on.
pub(crate) fn resume(project: &Project, name: &Name, message: &str, dry_run: bool) -> Result<Record> {
    project.store.get(name)?;
    let _claim = make::claim(project, [name])?;
    let (record, job) = prepare(project, name, Phase::Work, dry_run)?;
    if dry_run {
        return Ok(record);
    }
    let is_first_run = record.worker.state == State::Ready && message.is_empty();
    if job.session.is_none() && record.worker.state != State::Ready {
        notice::warn(format!("{name} has no session to continue, so its agent starts afresh on the task"));
    }
    if job.hooks.line(Hook::PostWorker).is_some() && project.store.worker_lock(name).is_held()? {
        notice::progress(format!("waiting for the post-worker hook of {name}"));
    }
    launch::launch(project, &record, &Job { message: (!is_first_run).then(|| message.to_owned()), ..job })
}

/// The agent that continues a worktree's work, unless that is left to the configuration.
pub(crate) fn agent_for(project: &Project, record: &Record) -> Option<String> {
    let (config, last) = (&project.config, record.worker.agent.clone());
    let file = record.task.as_ref().and_then(|task| task.file.as_ref());
    match file.and_then(|file| project.task_agents().get(file).cloned().flatten()) {
        // Text that was written for an agent to read never becomes a script here.
        Some(own) => last.filter(|last| !config.runs_scripts(last) || config.runs_scripts(&own)).or(Some(own)),
        None => config.agent.chosen.clone().filter(|_| *config.origin("agent.use") == Origin::Flag).or(last),
    }
}

/// The job that would continue a worktree's work. The caller has claimed its name.
pub(crate) fn prepare(project: &Project, name: &Name, phase: Phase, dry_run: bool) -> Result<(Record, Job)> {
    let mut record = observe(&project.repo, &project.store, project.store.get(name)?)?;
    if record.worker.state.is_live() || record.worker.state == State::Newer {
        let message = format!("cannot resume {name}: {}", busy_reason(&record).unwrap_or_default());
        bail!(
            Kind::Refused
                .because(message)
                .hint(format!("wait with `git boop wait {name}`, or end it with `git boop stop {name}`"))
        );
    }
    if record.task.is_none() {
        bail!(
            Kind::Refused
                .because(format!("{name} has no task to resume"))
                .hint(format!("give it one with `git boop spawn {name} -m TEXT`"))
        );
    }
    proof::of(&project.repo, &record)?;
    if record.worker.state == State::Lost && !dry_run {
        record = stop::end_lost(project, &record)?;
    }
    let worker = &record.worker;
    let agent = agent_for(project, &record);
    let is_same_agent = agent == worker.agent;
    let has_own_model = phase == Phase::Fix && project.config.agent.fix_model.is_some();
    let wishes = Wishes {
        agent: agent.as_deref(),
        model: worker.model.as_deref().filter(|_| is_same_agent && !has_own_model),
        budget: worker.budget,
        phase,
        plan_first: false,
    };
    let Some(mut job) = choose::job(project, wishes)? else {
        bail!(Kind::Refused.because(format!("no agent is configured for {name}")).hint("name one with --agent"));
    };
    if let Some((budget, cost)) = job.limits.budget.zip(worker.cost).filter(|(budget, cost)| cost >= budget) {
        let message = format!("{name} has cost ${cost:.2} of its budget of ${budget:.2}");
        bail!(
            Kind::Refused.because(message).hint(format!("raise the total with `git boop resume {name} --budget USD`"))
        );
    }
    if let Some(earlier) = LastJob::of(&project.store.folder(name))? {
        job.brief = earlier.brief;
        if *project.config.origin("agent.timeout") != Origin::Flag {
            job.limits.timeout = earlier.limits.timeout.or(job.limits.timeout);
        }
    }
    // A planner's session is no place to go on working.
    let was_planning = worker.plan == Some(crate::store::PlanStatus::Pending);
    job.session = worker.session.clone().filter(|_| is_same_agent && !was_planning && !job.agent.resume.is_empty());
    Ok((record, job))
}
