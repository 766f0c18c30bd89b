//! `spawn`: a worktree and a detached worker for each spec.

mod after;
pub(crate) mod allowance;
mod issue;
mod rivals;
mod spec;
mod start;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::Path;

use spec::SpawnSpec;
use start::PendingStart;

use crate::branch::base::{self, Base, BaseOptions};
use crate::config::TrustScope;
use crate::error::{Context, Error, Kind, Result, bail};
use crate::git::Branch;
use crate::store::{Claim, CreatedBy, CreationStage, Name, Number, Record, State};
use crate::worker::choose::{self, TaskChoices};
use crate::worker::enforceable;
use crate::worker::job::Job;
use crate::worker::{self, AgentOptions, launch};
use crate::workspace::Workspace;
use crate::worktree::allocate::{self, BatchInputs, WorktreeSpec};
use crate::worktree::ports::OffsetChoice;
use crate::worktree::relations::Relations;
use crate::worktree::seed::Seeds;
use crate::worktree::{create, ownership};
use crate::{files, text};

/// What `spawn` is asked to do.
pub(crate) struct SpawnRequest {
    /// Each is `NAME:OFFSET:TASK`, a task file alone, or with `inline_task` a name.
    pub(crate) specs: Vec<String>,
    pub(crate) inline_task: Option<String>,
    /// The forge's issue that takes the place of `inline_task`.
    pub(crate) issue: Option<Number>,
    pub(crate) agent: AgentOptions,
    pub(crate) base: BaseOptions,
    /// Worktrees whose workers go first, and whose work it builds on.
    pub(crate) after: Vec<String>,
    /// How many rivals each agent is to be at each task.
    pub(crate) count: NonZeroUsize,
    pub(crate) plan_first: bool,
    /// Workers beyond so many wait as `queued`.
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Return only once the workers have ended.
    pub(crate) wait: bool,
    pub(crate) dry_run: bool,
}

/// The worktrees of a batch, in the order of their specs.
#[derive(Default)]
pub(crate) struct Spawned {
    pub(crate) records: Vec<Record>,
    /// One for each spec that was rolled back or could not be started.
    pub(crate) failures: Vec<Error>,
}

enum Action {
    Make,
    Finish(Record),
    Skip(Record),
}

pub(crate) fn spawn(workspace: &Workspace, request: &SpawnRequest) -> Result<Spawned> {
    // With a person at the terminal, a name needs no task.
    let is_name = |word: &str| {
        request.agent.terminal.is_some()
            && !word.contains(['.', ':', '/'])
            && workspace.find(word, Path::is_file).is_none()
    };
    let words: Vec<_> =
        request.specs.iter().map(|word| if is_name(word) { format!("{word}::") } else { word.clone() }).collect();
    let specs = match request.issue {
        Some(number) => issue::specs(workspace, number, &request.specs)?,
        None => spec::read_all(workspace, &words, request.inline_task.as_deref())?,
    };
    workspace.config.require_trust(TrustScope::Worktree)?;
    let agents = rivals::agents(workspace, &request.agent)?;
    let specs = rivals::multiply(specs, agents.len(), request.count)?;
    let has_tasks = specs.iter().any(|spec| spec.task.is_some()) || request.agent.terminal.is_some();
    let choices = TaskChoices { plan_first: request.plan_first, ..TaskChoices::default() };
    let choose = |options| if has_tasks { choose::job(workspace, options, choices) } else { Ok(None) };
    let by_agent: Vec<Job> = agents.iter().map(choose).filter_map(Result::transpose).collect::<Result<_>>()?;
    by_agent.iter().for_each(|job| enforceable::warn_without_check(workspace, job));
    let jobs = specs
        .iter()
        .map(|spec| by_agent.get(spec.agent).map(|job| job_for(workspace, job, spec)).transpose())
        .collect::<Result<Vec<_>>>()?;
    let after = after::find(workspace, &request.after, &specs)?;
    if after.is_empty() {
        after::warn_of_needs(workspace, &specs);
    }

    let claims = workspace.store.claim_all(specs.iter().map(|spec| &spec.name))?;
    let actions = specs.iter().map(|spec| action_for(workspace, spec)).collect::<Result<Vec<_>>>()?;
    let new = specs.iter().zip(&actions).filter(|(_, action)| matches!(action, Action::Make));
    let worktree_spec = |spec: &SpawnSpec| {
        WorktreeSpec::new(
            spec.name.clone(),
            spec.offset.map_or(OffsetChoice::Lowest, OffsetChoice::Given),
            CreatedBy::Spawn,
        )
    };
    let new: Vec<_> = new.map(|(spec, _)| worktree_spec(spec)).collect();
    let mut made = make_all(workspace, &claims, request, &new, &by_agent, after.first().map(|first| &first.target))?;

    let mut to_start = Vec::new();
    for ((spec, action), job) in specs.iter().zip(actions).zip(jobs) {
        let claim = claims.iter().find(|claim| *claim.name() == spec.name).context("its name was not claimed")?;
        let (record, is_skipped) = match &action {
            Action::Make => (made.remove(&spec.name).context("no worktree was planned")?, request.dry_run),
            Action::Finish(record) if !request.dry_run => {
                (Seeds::find(workspace).and_then(|seeds| create::complete(workspace, claim, &seeds, record)), false)
            }
            Action::Finish(record) | Action::Skip(record) => (Ok(record.clone()), true),
        };
        to_start.push(record.map(|record| PendingStart {
            spec,
            claim,
            record,
            job,
            is_new: matches!(action, Action::Make),
            is_skipped,
            after: &after,
            issue: request.issue,
        }));
    }
    let mut report = Spawned::default();
    for started in start::start_all(workspace, to_start, request.jobs)? {
        match started {
            Ok(record) => report.records.push(record),
            Err(error) => report.failures.push(error),
        }
    }
    if has_tasks && by_agent.is_empty() && report.records.iter().any(|record| record.worker.state == State::Ready) {
        suggest_agents(workspace);
    }
    Ok(report)
}

/// What to do about a spec, given what exists under its name.
fn action_for(workspace: &Workspace, spec: &SpawnSpec) -> Result<Action> {
    let Some(record) = workspace.store.find(&spec.name)? else { return Ok(Action::Make) };
    let record = worker::observe(&workspace.repo, &workspace.store, record)?;
    let (name, state) = (&spec.name, record.worker.state);
    workspace.store.refuse_unconfirmed_fork(&record.branch)?;
    let removal = format!("move it to the trash with `git boop worktree remove --force {name}`");
    if record.task.as_ref().is_some_and(|old| spec.task.as_ref().is_none_or(|(new, _)| new.digest != old.digest)) {
        let stop = if state.is_live() { format!("end it with `git boop stop {name}` and ") } else { String::new() };
        bail!(
            Kind::Refused
                .because(format!("{name} exists already, with another task"))
                .hint(format!("choose another name, or {stop}{removal}"))
        );
    }
    let rivals = Relations::of(&workspace.store, &record)?.rivals.map(|rivalry| rivalry.members);
    if record.task.is_some() && spec.rivals.as_ref().is_some_and(|(_, members)| Some(members) != rivals.as_ref()) {
        let message = format!("{name} exists already, and not as one of so many rivals");
        bail!(Kind::Refused.because(message).hint("give the new ones another name"));
    }
    if record.stage == CreationStage::Made {
        ownership::verify(&workspace.repo, &record.worktree)?;
        if spec.task.is_some() {
            launch::require_free_names(workspace, &record)?;
        }
    }
    if spec.offset.is_some_and(|offset| offset != record.worktree.offset) {
        workspace.reporter.warn(format!("{name} exists already, and keeps its offset {}", record.worktree.offset));
    }
    match state {
        _ if state == State::Ready || launch::never_began(workspace, &record)? => Ok(Action::Finish(record)),
        _ if state == State::Done || state.is_live() => {
            workspace.reporter.progress(format!("skipped {name}: it is already {state} with this task"));
            Ok(Action::Skip(record))
        }
        _ => bail!(
            Kind::Refused
                .because(format!("{name} exists already, and its worker is {state}"))
                .hint(format!("continue it with `git boop resume {name}`, or {removal}"))
        ),
    }
}

fn make_all(
    workspace: &Workspace,
    claims: &[Claim],
    request: &SpawnRequest,
    worktree_specs: &[WorktreeSpec],
    jobs: &[Job],
    target: Option<&Branch>,
) -> Result<HashMap<Name, Result<Record>>> {
    if worktree_specs.is_empty() {
        return Ok(HashMap::new());
    }
    let base = match target {
        Some(target) => base::resolve_branch(workspace, target, request.base.network(request.dry_run))?,
        None => base::resolve(workspace, &request.base, request.dry_run)?,
    };
    let inputs = BatchInputs::gather(workspace, base)?;
    for job in jobs {
        launch::require_untracked_policy_file(workspace, job, inputs.base.start)?;
    }
    let made = if request.dry_run {
        allocate::preflight(workspace, &inputs, worktree_specs)?.into_iter().map(Ok).collect()
    } else {
        create::create(workspace, claims, &inputs, worktree_specs)?
    };
    let Base { target, start, .. } = &inputs.base;
    workspace.reporter.progress(match text::list(&request.after) {
        none if none.is_empty() => format!("starting from {target} ({}), where the work will land", start.short()),
        after => format!("starting on top of {after} once that is done; the work will land on {target}"),
    });
    Ok(worktree_specs.iter().map(|worktree_spec| worktree_spec.name.clone()).zip(made).collect())
}

/// The batch's job, with the planner's prompt that the user wrote for this name.
fn job_for(workspace: &Workspace, job: &Job, spec: &SpawnSpec) -> Result<Job> {
    let mut job = job.clone();
    if let Some(planning) = &mut job.plan
        && let Some(path) = workspace.find(format!("plans/parallel-tasks/{}-plan.md", spec.name), Path::is_file)
    {
        workspace.refuse_escapes(&[&path])?;
        let custom = files::read_limited(&path, worker::MAX_TASK_BYTES, Kind::InvalidInput)?;
        planning.prompt = custom.map(|custom| String::from_utf8_lossy(&text::unix_text(&custom)).into_owned());
    }
    Ok(job)
}

fn suggest_agents(workspace: &Workspace) {
    let found = match choose::installed_agents(workspace) {
        found if found.is_empty() => {
            "no known agent is on PATH, but `--agent shell` runs the task as a script".to_owned()
        }
        found => format!("found on PATH: {}", found.join(", ")),
    };
    workspace
        .reporter
        .hint(format!("no agent is configured, so no worker was started; repeat this with --agent NAME ({found})"));
}
