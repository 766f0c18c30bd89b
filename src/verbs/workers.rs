//! `wait`, `stop` and `resume`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::open::{open, open_despite_settings};
use super::worktree_report::Worktrees;
use crate::call::Call;
use crate::error::Result;
use crate::store::{Name, Phase, Record, State};
use crate::text;
use crate::worker::resume::{self, Resumption};
use crate::worker::wait::{self, Until};
use crate::worker::{self, AgentOptions};
use crate::workspace::Workspace;
use crate::worktree::leftovers::Leftovers;
use crate::worktree::{ownership, side_effects};

/// What `wait` is asked to do.
pub(crate) struct WaitRequest {
    /// With none, every worktree that has had a worker.
    pub(crate) names: Vec<Name>,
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
    let mut records = workspace.store.select(&request.names)?;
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
    if record.worker.state != State::Done {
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
    pub(crate) names: Vec<Name>,
    pub(crate) dry_run: bool,
}

pub(crate) fn stop(call: &Call, request: &StopRequest) -> Result<Worktrees> {
    let workspace = open_despite_settings(call)?;
    let records = worker::observe_all(&workspace, &request.names)?;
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
    pub(crate) name: Name,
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
    let record = resume::resume(&workspace, &request.name, &request.message, resumption)?;
    if request.dry_run {
        call.reporter.progress("this was a dry run: nothing was started");
    } else if request.wait {
        return wait_for(&workspace, vec![record], Until::All, None);
    }
    Ok(WorkersReport { workers: Worktrees::from_iter([record]), wait: None })
}
