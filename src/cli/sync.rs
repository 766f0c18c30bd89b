//! `git boop sync`.

use super::answer::{Answer, Exit};
use super::common::{Common, DryRun};
use super::output::{self, BAD, BOLD, DIM, GOOD, UNSURE};
use super::table::{Table, cell, styled};
use crate::error::Result;
use crate::land::sync::{SyncOptions, SyncOutcome, SyncResult};
use crate::text;
use crate::verbs::sync::{self, SyncRequest};

/// Bring worktrees up to date with their target
#[derive(clap::Args)]
pub(super) struct Args {
    /// By default the worktree that you are in, or in the main one, all
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Every worktree that is idle
    #[arg(long, conflicts_with = "names")]
    all: bool,
    /// Replay each one's commits on the target, and make no merge commit
    #[arg(long)]
    rebase: bool,
    /// Hand a conflict to the worktree's agent, as a merge
    #[arg(long)]
    fix: bool,
    /// Do not contact the remote
    #[arg(long)]
    no_fetch: bool,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let options =
        SyncOptions { rebase: args.rebase, fix: args.fix, offline: args.no_fetch, dry_run: args.dry_run.dry_run };
    let (call, request) = (common.call()?, SyncRequest { names: args.names, all: args.all, options });
    let report = sync::sync(&call, &request)?;
    let mut table = Table::default();
    report.results.iter().for_each(|result| add_row(&mut table, result));
    let undo = report.undo.as_ref().map(|id| format!("`git boop undo {id}` reverses this\n")).unwrap_or_default();
    let has = |outcome| report.results.iter().any(|result| result.outcome == outcome);
    let exit = if has(SyncOutcome::Conflict) {
        Exit::NeedsPerson
    } else if has(SyncOutcome::Refused) || (has(SyncOutcome::Busy) && !request.names.is_empty()) {
        Exit::Failed
    } else {
        Exit::Done
    };
    Ok(Answer::new(&report, table.render() + &undo).exiting(exit).unless_quiet(common))
}

fn add_row(table: &mut Table, result: &SyncResult) {
    let (style, gained) = match result.outcome {
        SyncOutcome::Synced | SyncOutcome::WouldSync => {
            (GOOD, Some(format!("{} from {}", text::count(result.commits, "commit"), result.target)))
        }
        SyncOutcome::UpToDate => (DIM, None),
        SyncOutcome::Busy | SyncOutcome::Refused => (UNSURE, None),
        SyncOutcome::Conflict => (BAD, None),
    };
    let env = (!result.env.is_empty()).then(|| format!("refreshed {}", text::list(&result.env)));
    let summary: Vec<_> = [gained, result.reason.clone(), env].into_iter().flatten().collect();
    let hint = result.hint.as_ref().map(|hint| format!("    {}\n", output::paint(DIM, format!("# {hint}"))));
    let cells = [styled(BOLD, &result.name), styled(style, result.outcome), cell(summary.join("; "))];
    table.row_with_details(cells, hint.unwrap_or_default());
}
