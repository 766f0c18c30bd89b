use serde_json::json;

use super::common::{Common, DryRun};
use super::output::{self, Answer, BAD, DIM, Exit, GOOD, UNSURE};
use super::table::{Table, cell, styled};
use crate::error::Result;
use crate::setup::doctor::{self, Health};

/// Check git, the configuration, the agent, ports and worktrees
#[derive(clap::Args)]
pub(super) struct Args {
    /// Mend what can be mended safely
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    // Opening settles what a killed command left. If it fails, the examination says why.
    drop(common.open(Default::default()));
    let (repo, directory) = common.repo()?;
    let findings = doctor::examine(repo, directory, args.fix && !args.dry_run.dry_run)?;
    let mut table = Table::default();
    for finding in &findings {
        let style = match finding.status {
            Health::Ok | Health::Fixed => GOOD,
            Health::Warning => UNSURE,
            Health::Problem => BAD,
        };
        let hint = finding.hint.as_ref().map(|hint| format!("    {}\n", output::paint(DIM, hint))).unwrap_or_default();
        table.row_with_details([styled(style, finding.status), cell(finding.topic), cell(&finding.message)], hint);
    }
    let exit = if findings.iter().any(|finding| finding.status == Health::Problem) { Exit::Failed } else { Exit::Done };
    Ok(Answer::new(json!({ "checks": findings }), table.render()).exiting(exit).unless_quiet(common))
}
