//! Reading an agent's log by the rules of its description, a bounded line at a time.

mod line;
mod reset_time;
mod summary;
mod transcript;

pub(crate) use line::read_line;
pub(crate) use summary::{OutputSummary, with_unread};
pub(crate) use transcript::{Transcript, last_activity};

use super::job::LastJob;
use crate::config::output_rules::Output;
use crate::error::Result;
use crate::reporter::Reporter;
use crate::store::{Name, RecordDir, Store, document};

/// How much of a line goes into a reason or a table.
pub(super) const MAX_MESSAGE_COLUMNS: usize = 300;

/// The rules of the agent that last ran in a worktree.
pub(crate) fn rules_in(store: &Store, name: &Name) -> Result<Output> {
    rules_at(&store.record_dir(name), &store.reporter)
}

/// Like [`rules_in`], also for a worktree in the trash.
pub(crate) fn rules_at(record_dir: &RecordDir, reporter: &Reporter) -> Result<Output> {
    let job: Option<LastJob> = document::read_or_report(&record_dir.job(), reporter)?;
    Ok(job.map(|job| job.agent.output()).unwrap_or_default())
}
