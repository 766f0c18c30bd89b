//! `git boop trust`.

use super::answer::Answer;
use super::common::{Common, DryRun};
use super::output::{BAD, DIM, GOOD, UNSURE};
use super::table::{Table, cell, styled};
use crate::config::PROJECT_FILE;
use crate::error::Result;
use crate::verbs::trust::{self, TrustReport, TrustRequest};

/// Approve the commands and variables in .boop.toml
#[derive(clap::Args)]
pub(super) struct Args {
    /// Take the approval back
    #[arg(long)]
    revoke: bool,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let dry_run = args.dry_run.dry_run;
    let report = trust::trust(&common.call()?, &TrustRequest { revoke: args.revoke, dry_run })?;
    let TrustReport { trusted, changes, has_links } = &report;
    let mut table = Table::default();
    for (key, value) in trusted {
        let change = match changes.iter().find(|change| change.key == *key) {
            None => styled(DIM, "same"),
            Some(change) if change.approved.is_none() => styled(GOOD, "new"),
            Some(_) => styled(UNSURE, "changed"),
        };
        table.row([change, cell(format!("{key} = {value}"))]);
    }
    for (key, value) in changes
        .iter()
        .filter(|change| change.now.is_none())
        .filter_map(|change| Some((&change.key, change.approved.as_ref()?)))
    {
        table.row([styled(BAD, "removed"), cell(format!("{key} = {value}"))]);
    }
    let source = if *has_links { "the repository" } else { PROJECT_FILE };
    let heading = match (args.revoke, dry_run) {
        (true, true) => format!("would stop trusting {PROJECT_FILE}"),
        (true, false) => format!("{PROJECT_FILE} is no longer trusted"),
        _ if trusted.is_empty() && changes.is_empty() => format!("nothing in {PROJECT_FILE} needs trust"),
        (false, true) => format!("would trust these settings of {source}:"),
        (false, false) => format!("trusted these settings of {source}:"),
    };
    Ok(Answer::new(&report, format!("{heading}\n{}", table.render())).unless_quiet(common))
}
