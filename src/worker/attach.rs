//! `attach`: getting a worktree's agent onto a terminal.

use super::choose::{self, TaskChoices};
use super::job::Job;
use super::options::AgentOptions;
use super::resume::{self, Resumption};
use super::{busy_reason, launch, observe, stop};
use crate::error::{Kind, Result, bail};
use crate::store::{Name, Phase, Record};
use crate::workspace::Workspace;

/// What to attach with.
pub(crate) struct Attachment<'a> {
    pub(crate) options: &'a AgentOptions,
    /// In a new session.
    pub(crate) fresh: bool,
    /// A person has agreed to end the worker that runs without a terminal.
    pub(crate) takes_over: bool,
    pub(crate) dry_run: bool,
}

/// Whether attaching would have to end a worker.
pub(crate) fn must_take_over(record: &Record) -> bool {
    record.worker.state.is_live() && record.worker.terminal.is_none()
}

/// Starts an interactive worker, unless there is one.
pub(crate) fn attach(workspace: &Workspace, name: &Name, attachment: &Attachment) -> Result<Record> {
    let (repo, store, &Attachment { options, fresh, takes_over, dry_run }) =
        (&workspace.repo, &workspace.store, attachment);
    if store.record_dir(name).fix().exists() {
        let hint = format!("`git boop land {name}` finishes it or takes it back");
        bail!(Kind::Refused.because(format!("a fix is open in {name}")).hint(hint));
    }
    let claim = store.claim(name)?;
    let record = observe(repo, store, store.get(name)?)?;
    if record.worker.live_terminal().is_some() || (dry_run && must_take_over(&record)) {
        return Ok(record);
    }
    if must_take_over(&record) {
        if !takes_over {
            let message =
                format!("cannot attach to {name}: {}, without a terminal", busy_reason(&record).unwrap_or_default());
            bail!(Kind::Refused.because(message).hint(format!("`git boop stop {name}` ends that first")));
        }
        // A worker is not ended for a session that cannot start.
        let choices =
            TaskChoices { agent: resume::agent_for(&workspace.config, &record, options, None), ..Default::default() };
        choose::job(workspace, options, choices)?;
        stop::stop(workspace, vec![record])?;
    }
    let resumption = Resumption { options, task_agent: None, phase: Phase::Work, fresh, dry_run };
    let (record, job) = resume::prepare(workspace, &claim, resumption)?;
    launch::require_free_names(workspace, &record)?;
    if dry_run {
        return Ok(record);
    }
    let has_run = record.worker.pid.is_some() || job.session.is_some();
    let gets_task = record.task.is_some() && (fresh || !has_run);
    let job =
        if gets_task { job } else { Job { message: Some(String::new()), visited: Some(record.worker.clone()), ..job } };
    launch::launch(workspace, &claim, &record, &job)
}
