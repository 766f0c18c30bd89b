//! `git boop wait`.

use std::time::Duration;

use super::answer::Answer;
use super::common::{self, Common};
use super::worktrees;
use crate::error::Result;
use crate::verbs::workers::{self, WaitRequest};
use crate::worker::wait::Until;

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
    let until = if args.any { Until::Any } else { Until::All };
    let request = WaitRequest { names: args.names, until, timeout: args.timeout };
    let call = common.call()?;
    Ok(worktrees::workers_answer(&call, &workers::wait(&call, &request)?).unless_quiet(common))
}
