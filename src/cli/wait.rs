use std::time::Duration;

use super::common::{self, Common};
use super::output::Answer;
use super::worktrees;
use crate::config::Flags;
use crate::error::Result;
use crate::notice;
use crate::store::State;
use crate::worker::wait::{self, Until};

/// Wait for workers to end
#[derive(clap::Args)]
pub(super) struct Args {
    /// By default, every worktree that has had a worker
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Return as soon as one has ended
    #[arg(long)]
    any: bool,
    /// Give up after this long, with exit code 124; the workers go on
    #[arg(long, value_name = "DURATION", value_parser = common::duration)]
    timeout: Option<Duration>,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let workspace = common.open(Flags::default())?;
    let mut records = workspace.store.select(&common::names(&args.names)?)?;
    records.retain(|record| !args.names.is_empty() || record.worker.state != State::Ready);
    if records.is_empty() {
        notice::progress("there is no worker to wait for");
    }
    let waited = wait::wait(&workspace, records, if args.any { Until::Any } else { Until::All }, args.timeout)?;
    if waited.timed_out {
        notice::progress("the time ran out; the workers go on");
    }
    Ok(worktrees::after_waiting(&waited).unless_quiet(common))
}
