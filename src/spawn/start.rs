//! Giving the made worktrees of a batch their tasks, and starting their workers.

use std::num::NonZeroUsize;

use rayon::prelude::*;

use super::spec::Spec;
use crate::error::{Context, Result};
use crate::notice;
use crate::project::Project;
use crate::store::{Mode, Name, Record};
use crate::worker::job::{Job, Queue};
use crate::worker::{launch, state_file};
use crate::worktree::make;

pub(super) struct Entrant<'a> {
    pub(super) spec: &'a Spec,
    pub(super) record: Record,
    pub(super) job: Option<Job>,
    /// This command made it, and so may take it back.
    pub(super) is_new: bool,
    /// It is only reported, and counted against `--jobs`.
    pub(super) is_skipped: bool,
}

/// Past `jobs` live workers, each waits for those ahead of it.
pub(super) fn start_all(
    project: &Project,
    batch: Vec<Result<Entrant>>,
    jobs: Option<NonZeroUsize>,
) -> Vec<Result<Record>> {
    let unused = batch.iter().flatten().filter(|entrant| !entrant.is_skipped && entrant.record.task.is_none());
    state_file::begin_groups(&project.repo, &project.store, &unused.map(|entrant| &entrant.record).collect::<Vec<_>>());
    let Some(jobs) = jobs else {
        return batch.into_par_iter().map(|entrant| entrant?.start(project, None)).collect();
    };
    let mut ahead: Vec<Name> = Vec::new();
    let in_turn = |entrant: Result<Entrant>| {
        let record =
            entrant?.start(project, (ahead.len() >= jobs.get()).then(|| Queue { jobs, ahead: ahead.clone() }))?;
        ahead.extend(record.worker.state.is_live().then(|| record.name().clone()));
        Ok(record)
    };
    batch.into_iter().map(in_turn).collect()
}

impl Entrant<'_> {
    fn start(self, project: &Project, queue: Option<Queue>) -> Result<Record> {
        if self.is_skipped {
            return Ok(self.record);
        }
        let (store, name) = (&project.store, self.record.name());
        let started = self.assign_and_launch(project, queue);
        // Once an agent has run, the worktree may hold work.
        let never_ran = || {
            store.get(name).is_ok_and(|record| record.worker.supervisor.is_none())
                && store.worker_lock(name).is_held().is_ok_and(|held| !held)
        };
        if started.is_err() && self.is_new && never_ran() {
            notice::warn_on_error(make::roll_back(project, &self.record));
        }
        started.with_context(|| format!("{name} was not started"))
    }

    fn assign_and_launch(&self, project: &Project, queue: Option<Queue>) -> Result<Record> {
        let mut record = self.record.clone();
        if record.mode != Mode::Spawn {
            record = project.store.update(record.name(), |record| record.mode = Mode::Spawn)?;
        }
        let Some((task, content)) = &self.spec.task else { return Ok(record) };
        let assigned = launch::assign(project, &record, task.clone(), content)?;
        match &self.job {
            Some(job) => launch::launch(project, &assigned, &Job { queue, ..job.clone() }),
            None => {
                state_file::update_group(&project.repo, &project.store, &record, &assigned);
                Ok(assigned)
            }
        }
    }
}
