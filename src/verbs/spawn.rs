//! `spawn`.

use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use super::workers::{self, WorkersReport};
use super::worktree_report::{WorktreeReport, Worktrees};
use crate::call::Call;
use crate::error::{Error, Result};
use crate::spawn::{self, SpawnRequest, Spawned};
use crate::store::State;
use crate::worker::wait::Until;

/// The batch's worktrees.
#[derive(Serialize, JsonSchema)]
pub(crate) struct SpawnReport {
    #[serde(flatten)]
    pub(crate) batch: WorkersReport,
    /// One for each spec that was rolled back or could not be started.
    #[serde(skip)]
    pub(crate) failures: Vec<Error>,
}

/// With `wait` in the request, `before_waiting` gets the worktrees as they are once their workers have started.
pub(crate) fn spawn(
    call: &Call,
    request: &SpawnRequest,
    before_waiting: impl FnOnce(&Worktrees) -> Result<()>,
) -> Result<SpawnReport> {
    let workspace = open(call)?;
    let Spawned { records, failures } = spawn::spawn(&workspace, request)?;
    let started = Worktrees::from_iter(records.clone());
    if request.dry_run {
        call.reporter.progress("this was a dry run: nothing was made");
    }
    if request.dry_run || !request.wait {
        return Ok(SpawnReport { batch: WorkersReport { workers: started, wait: None }, failures });
    }
    before_waiting(&started)?;
    let (idle, working): (Vec<_>, Vec<_>) = records.into_iter().partition(|record| record.worker.state == State::Ready);
    let mut batch = workers::wait_for(&workspace, working, Until::All, None)?;
    batch.workers.worktrees.extend(idle.into_iter().map(WorktreeReport::from));
    Ok(SpawnReport { batch, failures })
}
