//! The agent of a fix: whether it can be asked, and whether it has finished.

use crate::error::{Context, Result, bail};
use crate::land::report::Verdict;
use crate::land::request::LandRequest;
use crate::store::{Claim, Phase, Record, State};
use crate::worker::job::Job;
use crate::worker::launch;
use crate::worker::resume::{self, Resumption};
use crate::workspace::Workspace;

/// Claims the verdict's worktree, and gives the job that resumes its agent.
pub(super) fn prepare(workspace: &Workspace, request: &LandRequest, verdict: &Verdict) -> Result<(Claim, Record, Job)> {
    workspace.cancel.check()?;
    let name = verdict
        .record
        .as_ref()
        .filter(|record| record.task.is_some())
        .map(Record::name)
        .context("no agent has worked on it")?;
    let claim = workspace.store.claim(name)?;
    let task_agent = request.task_agents.get(name).map(String::as_str);
    let resumption =
        Resumption { options: &request.agent, task_agent, phase: Phase::Fix, fresh: false, dry_run: false };
    let (record, job) = resume::prepare(workspace, &claim, resumption)?;
    if matches!(record.worker.state, State::Blocked | State::Limited) {
        bail!("its worker is {}, and only `git boop resume` continues that", record.worker.state);
    }
    Ok((claim, record, job))
}

pub(super) fn require_done(Record { worker, .. }: &Record) -> Result<()> {
    if worker.state != State::Done {
        let reason = worker.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        bail!("the agent ended as {}{reason}", worker.state);
    }
    Ok(())
}

/// Asks for a commit that git's hooks accept. Nothing is merged, so there is nothing to take back if that fails.
pub(super) fn ask_to_commit(workspace: &Workspace, request: &LandRequest, verdict: &Verdict) -> Result<Record> {
    let (claim, record, job) = prepare(workspace, request, verdict)?;
    workspace.reporter.progress(format!("{}: asking {} to fix what a git hook reports", record.name(), job.agent_name));
    let message = format!(
        "Your work is not committed, and could not land: {}\n\nFix the cause, without bypassing the hook. Then commit.",
        verdict.cause
    );
    launch::launch(workspace, &claim, &record, &Job { message: Some(message), ..job })
}
