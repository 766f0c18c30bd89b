//! `git boop init`.

use super::answer::Answer;
use super::common::{Common, DryRun};
use crate::error::Result;
use crate::verbs::init::{self, InitRequest};

/// Write a .boop.toml from what is found here, and trust it
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let report = init::init(&common.call()?, &InitRequest { dry_run: args.dry_run.dry_run })?;
    Ok(Answer::new(&report, &report.content).unless_quiet(common))
}
