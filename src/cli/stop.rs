//! `git boop stop`.

use super::answer::Answer;
use super::common::{Common, DryRun};
use super::worktrees;
use crate::error::Result;
use crate::verbs::workers::{self, StopRequest};

/// End workers, and every process that they started
#[derive(clap::Args)]
pub(super) struct Args {
    /// Each is asked to end, and killed after five seconds
    #[arg(value_name = "NAME", required_unless_present = "all")]
    names: Vec<String>,
    /// Every worker
    #[arg(long, conflicts_with = "names")]
    all: bool,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let request = StopRequest { names: args.names, dry_run: args.dry_run.dry_run };
    let report = workers::stop(&common.call()?, &request)?;
    Ok(Answer::new(&report, worktrees::endings(&report)).unless_quiet(common))
}
