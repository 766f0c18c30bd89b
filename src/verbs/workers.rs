//! `wait`, `stop` and `resume`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::open::{open, open_despite_settings};
use super::worktree_report::Worktrees;
use crate::branch::resolve;
use crate::call::Call;
use crate::error::Result;
use crate::store::{CreatedBy, Name, Phase, Record, State};
use crate::text;
use crate::worker::resume::{self, Resumption};
use crate::worker::send::{self, Delivery};
use crate::worker::wait::{self, Until};
use crate::worker::{self, AgentOptions};
use crate::workspace::Workspace;
use crate::worktree::leftovers::Leftovers;
use crate::worktree::{ownership, side_effects};

/// What `wait` is asked to do.
pub(crate) struct WaitRequest {
    /// With none, every worktree that has had a worker.
    pub(crate) names: Vec<String>,
    pub(crate) until: Until,
    pub(crate) timeout: Option<Duration>,
}

/// How a wait for workers ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum WaitOutcome {
    Done,
    /// The first worktree whose worker has ended, and not as done.
    NotDone(Name, State),
    TimedOut,
}

/// Workers that were started or waited for.
#[derive(Serialize, JsonSchema)]
pub(crate) struct WorkersReport {
    #[serde(flatten)]
    pub(crate) workers: Worktrees,
    /// `None` if they were not waited for.
    #[serde(skip)]
    pub(crate) wait: Option<WaitOutcome>,
}

pub(crate) fn wait(call: &Call, request: &WaitRequest) -> Result<WorkersReport> {
    let workspace = open(call)?;
    let mut records = workspace.store.select(&resolve::names(&workspace, &request.names)?)?;
    records.retain(|record| !request.names.is_empty() || record.worker.state != State::Ready);
    if records.is_empty() {
        call.reporter.progress("there is no worker to wait for");
    }
    wait_for(&workspace, records, request.until, request.timeout)
}

pub(super) fn wait_for(
    workspace: &Workspace,
    records: Vec<Record>,
    until: Until,
    timeout: Option<Duration>,
) -> Result<WorkersReport> {
    let waited = wait::wait(workspace, records, until, timeout)?;
    if waited.timed_out {
        workspace.reporter.progress("the time ran out; the workers go on");
    }
    for record in &waited.records {
        side_effects::warn(workspace, record);
        warn_of_doubtful_end(workspace, record);
    }
    let workers = Worktrees::from_iter(waited.records);
    for worker in &workers.worktrees {
        if let Some(plan) = worker.failed_plan() {
            workspace
                .reporter
                .warn(format!("{}: planning gave no plan ({plan}), so it worked without one", worker.name));
        }
    }
    let outcome = match workers.worktrees.iter().find(|worker| !worker.state.is_live() && worker.state != State::Done) {
        _ if waited.timed_out => WaitOutcome::TimedOut,
        Some(worker) => WaitOutcome::NotDone(worker.name.clone(), worker.state),
        None => WaitOutcome::Done,
    };
    Ok(WorkersReport { workers, wait: Some(outcome) })
}

/// An agent that was refused what it needed usually says so, and ends as if all were well.
fn warn_of_doubtful_end(workspace: &Workspace, record: &Record) {
    if record.worker.state != State::Done || record.mode == CreatedBy::Design {
        return;
    }
    let (name, denied) = (record.name(), record.worker.denied);
    let is_unchanged = || -> Result<bool> {
        let (repo, checkout) = (&workspace.repo, ownership::verify(&workspace.repo, &record.worktree)?);
        Ok(repo.head_commit(&checkout)? == Some(record.start)
            && Leftovers::find(repo, &checkout, Some(record))?.work.is_clean())
    };
    let no_changes = is_unchanged().unwrap_or(false).then(|| "no changes".to_owned());
    let doubts = Vec::from_iter(no_changes.into_iter().chain((denied > 0).then(|| text::count(denied, "denied call"))));
    if !doubts.is_empty() {
        workspace.reporter.warn(format!("{name} is done with {}; see `git boop logs {name}`", doubts.join(" and ")));
    }
}

/// What `stop` is asked to do.
pub(crate) struct StopRequest {
    /// With none, every worker.
    pub(crate) names: Vec<String>,
    pub(crate) dry_run: bool,
}

pub(crate) fn stop(call: &Call, request: &StopRequest) -> Result<Worktrees> {
    let workspace = open_despite_settings(call)?;
    let records = worker::observe_all(&workspace, &resolve::names(&workspace, &request.names)?)?;
    if request.dry_run {
        call.reporter.progress("this was a dry run: nothing was stopped");
        return Ok(Worktrees::from_iter(records));
    }
    let (records, leftovers) = worker::stop::stop(&workspace, records)?;
    if leftovers > 0 {
        call.reporter.progress(format!("ended {} that a worker had left running", text::count(leftovers, "program")));
    }
    Ok(Worktrees::from_iter(records))
}

/// What `resume` is asked to do.
pub(crate) struct ResumeRequest {
    pub(crate) name: String,
    /// For the agent. An empty one tells it to go on.
    pub(crate) message: String,
    pub(crate) agent: AgentOptions,
    /// In a new session.
    pub(crate) fresh: bool,
    /// Return only once the worker has ended.
    pub(crate) wait: bool,
    pub(crate) dry_run: bool,
}

pub(crate) fn resume(call: &Call, request: &ResumeRequest) -> Result<WorkersReport> {
    let workspace = open(call)?;
    let ResumeRequest { agent: options, fresh, dry_run, .. } = request;
    let resumption = Resumption { options, task_agent: None, phase: Phase::Work, fresh: *fresh, dry_run: *dry_run };
    let claim = workspace.store.claim(&resolve::name(&workspace, &request.name)?)?;
    let record = resume::resume(&workspace, &claim, &request.message, resumption)?;
    drop(claim);
    if request.dry_run {
        call.reporter.progress("this was a dry run: nothing was started");
    } else if request.wait {
        return wait_for(&workspace, vec![record], Until::All, None);
    }
    Ok(WorkersReport { workers: Worktrees::from_iter([record]), wait: None })
}

/// What `send` is asked to do.
pub(crate) struct SendRequest {
    pub(crate) name: String,
    pub(crate) text: String,
    /// Interrupt the agent.
    pub(crate) now: bool,
    pub(crate) dry_run: bool,
}

/// The worker, and how it gets the message.
#[derive(Serialize, JsonSchema)]
pub(crate) struct SendReport {
    #[serde(flatten)]
    pub(crate) workers: Worktrees,
    pub(crate) delivery: Delivery,
}

pub(crate) fn send(call: &Call, SendRequest { name, text, now, dry_run }: &SendRequest) -> Result<SendReport> {
    let workspace = open(call)?;
    let (record, delivery) = send::send(&workspace, &resolve::name(&workspace, name)?, text, *now, *dry_run)?;
    if *dry_run {
        call.reporter.progress("this was a dry run: nothing was sent");
    }
    Ok(SendReport { workers: Worktrees::from_iter([record]), delivery })
}
