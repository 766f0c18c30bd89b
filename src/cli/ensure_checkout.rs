//! `git boop ensure-checkout`.

use std::path::PathBuf;

use super::answer::Answer;
use super::common::{Common, DryRun};
use crate::error::Result;
use crate::text;
use crate::verbs::ensure_checkout::{self, CheckoutReport, CheckoutRequest};

/// Clone a repository unless it is there already
#[derive(clap::Args)]
pub(super) struct Args {
    /// In any spelling: https, ssh, scp or a path
    url: String,
    /// Missing, empty, or a checkout of that same repository
    #[arg(value_name = "DIR")]
    destination: PathBuf,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let request = CheckoutRequest { url: args.url, destination: args.destination, dry_run: args.dry_run.dry_run };
    let report = ensure_checkout::ensure_checkout(&common.call()?, &request)?;
    let CheckoutReport { path, url, cloned } = &report;
    let line = match (cloned, request.dry_run) {
        (false, _) => format!("{path} is a checkout of {url} already"),
        (true, true) => format!("would clone {url} into {path}"),
        (true, false) => format!("cloned {url} into {path}"),
    };
    Ok(Answer::new(&report, text::printable(line) + "\n").unless_quiet(common))
}
