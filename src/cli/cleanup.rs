use serde_json::json;

use super::common::{Common, DryRun};
use super::output::{self, Answer, BOLD, DIM, GOOD};
use super::table::{Table, cell, styled};
use crate::cleanup::{self, Report, Request};
use crate::config::Flags;
use crate::error::Result;
use crate::store::ledger::EntryId;
use crate::trash::{directory, expire};
use crate::workspace::Workspace;
use crate::worktree::spare;
use crate::{land, notice, recycle, text};

/// Move the worktrees and branches that have landed to the trash
#[derive(clap::Args)]
pub(super) struct Args {
    /// Worktrees or branches; by default all of boop's own
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Judge against this branch, not against each worktree's own target
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Branches that boop did not make, too, with their worktrees
    #[arg(long)]
    all_branches: bool,
    /// Remove the named ones even with unmerged or uncommitted work; `undo` brings it back
    #[arg(short, long, requires = "names")]
    force: bool,
    /// Empty the trash for good, and drop the spares and the worktree for checks
    #[arg(long, conflicts_with_all = ["names", "into", "all_branches"])]
    purge: bool,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let workspace = common.open(Flags::default())?;
    let dry_run = args.dry_run.dry_run;
    if args.purge {
        return Ok(purge(&workspace, dry_run)?.unless_quiet(common));
    }
    let into = args.into.as_deref().map(str::parse).transpose()?;
    let request = Request {
        names: args.names,
        into,
        all_branches: args.all_branches,
        force: args.force,
        takes_unused: false,
        dry_run,
        entry: EntryId::random(),
    };
    let report = cleanup::clean(&workspace, &request)?;
    if report.removed.is_empty() && report.kept.is_empty() {
        notice::progress("there is nothing to clean up");
    }
    if let Some(unused) = report.kept.iter().find(|item| item.reason == cleanup::NO_COMMITS && !request.all_branches) {
        let name = text::quote(&unused.name);
        notice::hint(format!(
            "{name} has no commits; `git boop worktree remove {name}` removes it unless it has edits"
        ));
    }
    answer_unless_quiet(&workspace, &report, dry_run, common)
}

/// Hooks run it quietly, and should not pay for measuring the trash.
pub(super) fn answer_unless_quiet(
    workspace: &Workspace,
    report: &Report,
    dry_run: bool,
    common: &Common,
) -> Result<Answer> {
    if common.quiet && !common.json { Ok(Answer::nothing()) } else { answer(workspace, report, dry_run) }
}

pub(super) fn answer(workspace: &Workspace, report: &Report, dry_run: bool) -> Result<Answer> {
    let mut table = Table::default();
    let removed =
        report.removed.iter().map(|item| (item, styled(GOOD, if dry_run { "would remove" } else { "removed" })));
    for (item, outcome) in removed.chain(report.kept.iter().map(|item| (item, styled(DIM, "kept")))) {
        let (first_line, more) = item.reason.split_once('\n').unwrap_or((&item.reason, ""));
        table.row_with_details([styled(BOLD, &item.name), outcome, cell(first_line)], output::indented(more, "    "));
    }
    let directory::Space { swept_bytes: bytes, has_unswept } = directory::space(&workspace.store)?;
    let mut text = table.render();
    if let Some(id) = &report.undo {
        let space = match (has_unswept, bytes) {
            (true, 0) => "; disk space is being freed in the background".to_owned(),
            (true, _) => {
                format!("; disk space is being freed, and the rest of the trash holds {}", output::bytes(bytes))
            }
            (false, 0) => String::new(),
            (false, _) => format!("; the trash holds {}", output::bytes(bytes)),
        };
        text += &format!("`git boop undo {id}` reverses this{space}\n");
    }
    Ok(Answer::new(
        json!({ "removed": report.removed, "kept": report.kept, "undo": report.undo, "trash_bytes": bytes }),
        text,
    ))
}

fn purge(workspace: &Workspace, dry_run: bool) -> Result<Answer> {
    if !dry_run {
        workspace.store.use_reserve_if_full();
    }
    let spares = if dry_run { spare::count(&workspace.store)? } else { recycle::drop_spares(workspace, None)? };
    if spares > 0 {
        notice::progress(format!(
            "{} {}",
            if dry_run { "would drop" } else { "dropped" },
            text::count(spares, "spare")
        ));
    }
    let expire::Purged { names, bytes, fixes } = expire::purge(workspace, dry_run)?;
    if !dry_run {
        land::discard_check_worktree(workspace)?;
    }
    let verb = if dry_run { "would delete" } else { "deleted" };
    let mut text = match names.len() {
        0 => "the trash is empty\n".to_owned(),
        _ => format!("{} {} for good, freeing {}\n", verb, text::list(&names), output::bytes(bytes)),
    };
    if !fixes.is_empty() {
        text += &format!("{verb} the fixes that were taken back: {}\n", text::list(&fixes));
    }
    Ok(Answer::new(json!({ "removed": [], "kept": [], "undo": null, "purged": names, "freed_bytes": bytes }), text))
}
