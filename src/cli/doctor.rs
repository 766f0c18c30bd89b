//! `git boop doctor`.

use super::answer::{Answer, Exit};
use super::common::{Common, DryRun};
use super::output::{self, BAD, DIM, GOOD, UNSURE};
use super::table::{Table, cell, styled};
use crate::error::Result;
use crate::setup::finding::Health;
use crate::verbs::doctor::{self, DoctorRequest};

/// Check git, the configuration, the agent, ports and worktrees
#[derive(clap::Args)]
pub(super) struct Args {
    /// Repair what can be repaired safely
    #[arg(long)]
    fix: bool,
    /// Run setup and the check in a scratch worktree, then break a file there and see that the check notices
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let report = doctor::doctor(
        &common.call()?,
        &DoctorRequest { fix: args.fix, check: args.check, dry_run: args.dry_run.dry_run },
    )?;
    let mut table = Table::default();
    for finding in &report.checks {
        let style = match finding.status {
            Health::Ok | Health::Fixed => GOOD,
            Health::Warning => UNSURE,
            Health::Problem => BAD,
        };
        let hint = finding.hint.as_ref().map(|hint| format!("    {}\n", output::paint(DIM, hint))).unwrap_or_default();
        table.row_with_details([styled(style, finding.status), cell(finding.topic), cell(&finding.message)], hint);
    }
    let exit = if report.has_problem() { Exit::Failed } else { Exit::Done };
    Ok(Answer::new(&report, table.render()).exiting(exit).unless_quiet(common))
}
