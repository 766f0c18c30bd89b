//! `spawn`: a worktree and a detached worker for each spec.

mod spec;
mod start;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::Path;

use spec::Spec;
use start::Entrant;

use crate::config::Use;
use crate::error::{Context, Error, Kind, Result, bail};
use crate::project::Project;
use crate::store::{Mode, Name, Record, Stage, State};
use crate::worker::choose::{self, Wishes};
use crate::worker::job::Job;
use crate::worker::{self, launch};
use crate::worktree::base::{self, Network};
use crate::worktree::plan::{self, Materials, Order};
use crate::worktree::ports::OffsetWish;
use crate::worktree::seed::Seeds;
use crate::worktree::{make, proof};
use crate::{files, notice, text};

pub(crate) struct Request<'a> {
    pub(crate) specs: &'a [String],
    pub(crate) inline_task: Option<&'a str>,
    pub(crate) network: Network,
    pub(crate) plan_first: bool,
    pub(crate) jobs: Option<NonZeroUsize>,
    pub(crate) dry_run: bool,
}

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) records: Vec<Record>,
    /// One for each spec that was rolled back or could not be started.
    pub(crate) failures: Vec<Error>,
}

enum Step {
    Make,
    Finish(Record),
    Skip(Record),
}

pub(crate) fn spawn(project: &Project, request: &Request) -> Result<Report> {
    let specs = spec::read_all(project, request.specs, request.inline_task)?;
    project.config.require_trust(Use::Worktree)?;
    let has_tasks = specs.iter().any(|spec| spec.task.is_some());
    let job = has_tasks
        .then(|| choose::job(project, Wishes { plan_first: request.plan_first, ..Wishes::default() }))
        .transpose()?
        .flatten();
    let jobs = specs
        .iter()
        .map(|spec| job.as_ref().map(|job| job_for(project, job, spec)).transpose())
        .collect::<Result<Vec<_>>>()?;

    let _claims = make::claim(project, specs.iter().map(|spec| &spec.name))?;
    let steps = specs.iter().map(|spec| step_for(project, spec)).collect::<Result<Vec<_>>>()?;
    let new = specs.iter().zip(&steps).filter(|(_, step)| matches!(step, Step::Make));
    let order = |spec: &Spec| {
        Order::new(spec.name.clone(), spec.offset.map_or(OffsetWish::Lowest, OffsetWish::Given), Mode::Spawn)
    };
    let mut made = make_all(project, request, &new.map(|(spec, _)| order(spec)).collect::<Vec<_>>(), job.as_ref())?;

    let mut to_start = Vec::new();
    for ((spec, step), job) in specs.iter().zip(steps).zip(jobs) {
        let (record, is_skipped) = match &step {
            Step::Make => (made.remove(&spec.name).context("no worktree was planned")?, request.dry_run),
            Step::Finish(record) if !request.dry_run => {
                (Seeds::find(project).and_then(|seeds| make::complete(project, &seeds, record)), false)
            }
            Step::Finish(record) | Step::Skip(record) => (Ok(record.clone()), true),
        };
        to_start.push(record.map(|record| Entrant {
            spec,
            record,
            job,
            is_new: matches!(step, Step::Make),
            is_skipped,
        }));
    }
    let mut report = Report::default();
    for started in start::start_all(project, to_start, request.jobs) {
        match started {
            Ok(record) => report.records.push(record),
            Err(error) => report.failures.push(error),
        }
    }
    if has_tasks && job.is_none() && report.records.iter().any(|record| record.worker.state == State::Ready) {
        hint_at_agents(project);
    }
    Ok(report)
}

/// What to do about a spec, given what exists under its name.
fn step_for(project: &Project, spec: &Spec) -> Result<Step> {
    let Some(record) = project.store.find(&spec.name)? else { return Ok(Step::Make) };
    let record = worker::observe(&project.repo, &project.store, record)?;
    let (name, state) = (&spec.name, record.worker.state);
    let removal = format!("move it to the trash with `git boop worktree remove --force {name}`");
    if record.task.as_ref().is_some_and(|old| spec.task.as_ref().is_none_or(|(new, _)| new.digest != old.digest)) {
        let stop = if state.is_live() { format!("end it with `git boop stop {name}` and ") } else { String::new() };
        bail!(
            Kind::Refused
                .because(format!("{name} exists already, with another task"))
                .hint(format!("choose another name, or {stop}{removal}"))
        );
    }
    if record.stage == Stage::Made {
        proof::of_site(&project.repo, &record.site)?;
        spec.task.as_ref().map(|_| launch::require_free_names(project, &record)).transpose()?;
    }
    if spec.offset.is_some_and(|offset| offset != record.site.offset) {
        notice::warn(format!("{name} exists already, and keeps its offset {}", record.site.offset));
    }
    match state {
        _ if state == State::Ready || launch::never_began(project, &record)? => Ok(Step::Finish(record)),
        _ if state == State::Done || state.is_live() => {
            notice::progress(format!("skipped {name}: it is already {state} with this task"));
            Ok(Step::Skip(record))
        }
        _ => bail!(
            Kind::Refused
                .because(format!("{name} exists already, and its worker is {state}"))
                .hint(format!("continue it with `git boop resume {name}`, or {removal}"))
        ),
    }
}

fn make_all(
    project: &Project,
    request: &Request,
    orders: &[Order],
    job: Option<&Job>,
) -> Result<HashMap<Name, Result<Record>>> {
    if orders.is_empty() {
        return Ok(HashMap::new());
    }
    let materials = Materials::gather(project, base::resolve(project, request.network)?)?;
    job.map(|job| launch::require_own_policy_file(project, job, materials.base.start)).transpose()?;
    let made = if request.dry_run {
        plan::rehearse(project, &materials, orders)?.into_iter().map(Ok).collect()
    } else {
        make::make(project, &materials, orders)?
    };
    notice::progress(format!(
        "starting from {} ({}), where the work will land",
        materials.base.target,
        materials.base.start.short()
    ));
    Ok(orders.iter().map(|order| order.name.clone()).zip(made).collect())
}

/// The batch's job, with the planner's prompt that the user wrote for this name.
fn job_for(project: &Project, job: &Job, spec: &Spec) -> Result<Job> {
    let mut job = job.clone();
    if let Some(planning) = &mut job.plan
        && let Some(path) = project.find(format!("plans/parallel-tasks/{}-plan.md", spec.name), Path::is_file)
    {
        project.refuse_escapes(&[&path])?;
        let own = files::read_limited(&path, worker::MAX_TASK_BYTES, Kind::InvalidInput)?;
        planning.prompt = own.map(|own| String::from_utf8_lossy(&text::unix_text(&own)).into_owned());
    }
    Ok(job)
}

fn hint_at_agents(project: &Project) {
    let found = match choose::installed_agents(project) {
        found if found.is_empty() => {
            "no known agent is on PATH, but `--agent shell` runs the task as a script".to_owned()
        }
        found => format!("found on PATH: {}", found.join(", ")),
    };
    notice::hint(format!("no agent is configured, so no worker was started; repeat this with --agent NAME ({found})"));
}
