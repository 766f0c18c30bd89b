//! Giving the made worktrees of a batch their tasks, and starting their workers.

use std::num::NonZeroUsize;

use rayon::prelude::*;

use super::spec::SpawnSpec;
use crate::compat::state_file;
use crate::error::{Context, Result};
use crate::store::{Claim, CreatedBy, Name, Number, Record};
use crate::worker::job::{Job, JobLimit};
use crate::worker::launch;
use crate::workspace::Workspace;
use crate::worktree::create;
use crate::worktree::relations::{Dependency, Relations, Rivalry};

/// More than there are cores, as a start mostly waits for its supervisor.
const STARTS_AT_ONCE: usize = 8;

/// A worktree of the batch, on its way to having a worker.
pub(super) struct PendingStart<'a> {
    pub(super) spec: &'a SpawnSpec,
    pub(super) claim: &'a Claim,
    pub(super) record: Record,
    pub(super) job: Option<Job>,
    pub(super) after: &'a [Record],
    pub(super) issue: Option<Number>,
    /// This command made it, and so may take it back.
    pub(super) is_new: bool,
    /// It is only reported, and counted against `--jobs`.
    pub(super) is_skipped: bool,
}

/// Past `jobs` live workers, each waits for those ahead of it.
pub(super) fn start_all(
    workspace: &Workspace,
    batch: Vec<Result<PendingStart>>,
    jobs: Option<NonZeroUsize>,
) -> Result<Vec<Result<Record>>> {
    let (repo, store) = (&workspace.repo, &workspace.store);
    let starting = || batch.iter().flatten().filter(|pending| !pending.is_skipped);
    let first_tasks = starting().filter(|pending| pending.record.task.is_none());
    state_file::begin(repo, store, &first_tasks.map(PendingStart::expected_record).collect::<Vec<_>>());
    let names: Vec<_> = starting().map(|pending| pending.record.name().clone()).collect();
    let started = start_each(workspace, batch, jobs);
    let records: Vec<_> = names.iter().filter_map(|name| store.find(name).ok().flatten()).collect();
    state_file::update(repo, store, &records);
    started
}

fn start_each(
    workspace: &Workspace,
    batch: Vec<Result<PendingStart>>,
    jobs: Option<NonZeroUsize>,
) -> Result<Vec<Result<Record>>> {
    // Windows come in the order of the specs.
    let has_windows = batch.iter().flatten().flat_map(|pending| &pending.job).any(|job| job.terminal.is_some());
    let Some(jobs) = jobs.or(has_windows.then_some(NonZeroUsize::MAX)) else {
        let threads = rayon::ThreadPoolBuilder::new().num_threads(batch.len().clamp(1, STARTS_AT_ONCE)).build()?;
        let start = |pending: Result<PendingStart>| pending?.start(workspace, None);
        return Ok(threads.install(|| batch.into_par_iter().with_max_len(1).map(start).collect()));
    };
    let mut ahead: Vec<Name> = Vec::new();
    let start_next = |pending: Result<PendingStart>| {
        let record =
            pending?.start(workspace, (ahead.len() >= jobs.get()).then(|| JobLimit { jobs, ahead: ahead.clone() }))?;
        if record.worker.state.is_live() {
            ahead.push(record.name().clone());
        }
        Ok(record)
    };
    Ok(batch.into_iter().map(start_next).collect())
}

impl PendingStart<'_> {
    /// The record with its task and agent, so that an agent which reads the state file at once finds them there.
    fn expected_record(&self) -> Record {
        let mut record = self.record.clone();
        record.task = self.spec.task.as_ref().map(|(task, _)| task.clone());
        record.worker.agent = self.job.as_ref().map(|job| job.agent_name.clone());
        record
    }

    fn start(self, workspace: &Workspace, queue: Option<JobLimit>) -> Result<Record> {
        if self.is_skipped {
            return Ok(self.record);
        }
        let (store, name) = (&workspace.store, self.record.name());
        let started = self.assign_and_launch(workspace, queue);
        // Once an agent has run, the worktree may hold work.
        let never_ran = || {
            store.get(name).is_ok_and(|record| record.worker.supervisor.is_none())
                && store.worker_lock(name).is_held().is_ok_and(|held| !held)
        };
        if started.is_err() && self.is_new && never_ran() {
            workspace.reporter.warn_on_error(create::roll_back(workspace, &self.record));
        }
        started.with_context(|| format!("{name} was not started"))
    }

    /// A command that is repeated keeps what the first has stored.
    fn relate(&self, workspace: &Workspace, record: &Record) -> Result<()> {
        if workspace.store.record_dir(record.name()).relations().exists() {
            return Ok(());
        }
        let is_there = |it: &&Record| workspace.store.find(it.name()).is_ok_and(|found| found.is_some());
        let after = self.after.iter().filter(is_there).map(Dependency::on).collect();
        let rivals = self.spec.rivals.clone().map(|(name, members)| Rivalry {
            name,
            members,
            kept_despite: None,
            start: record.start,
        });
        Relations { after, built_on: None, rivals }.save(&workspace.store, record)
    }

    fn assign_and_launch(&self, workspace: &Workspace, queue: Option<JobLimit>) -> Result<Record> {
        let mut record = self.record.clone();
        if record.mode != CreatedBy::Spawn {
            record = workspace.store.update(record.name(), |record| record.mode = CreatedBy::Spawn)?;
        }
        let Some((task, content)) = &self.spec.task else {
            // A person will say what to do.
            let Some(job) = self.job.as_ref().filter(|job| job.terminal.is_some()) else { return Ok(record) };
            launch::require_free_names(workspace, &record)?;
            self.relate(workspace, &record)?;
            let job = Job { queue, message: Some(String::new()), visited: Some(record.worker.clone()), ..job.clone() };
            return launch::launch_in_batch(workspace, self.claim, &record, &job);
        };
        self.relate(workspace, &record)?;
        if self.issue.is_some() {
            workspace.store.update_proposal(&record.branch, |proposal| proposal.closes = self.issue)?;
        }
        let assigned = launch::assign(workspace, &record, task.clone(), content)?;
        match &self.job {
            Some(job) => launch::launch_in_batch(
                workspace,
                self.claim,
                &assigned,
                &Job { queue, is_new_worktree: self.is_new, ..job.clone() },
            ),
            None => Ok(assigned),
        }
    }
}
