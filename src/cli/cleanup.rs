//! `git boop cleanup`.

use super::answer::Answer;
use super::common::{self, Common, DryRun};
use super::output::{self, BOLD, DIM, GOOD};
use super::shell_function;
use super::table::{Table, cell, styled};
use crate::cleanup::{Cleaned, CleanupCode, CleanupRequest};
use crate::error::Result;
use crate::text;
use crate::trash::directory::TrashSize;
use crate::verbs::cleanup::{self, Measure, PurgeReport, PurgeRequest};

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
    let (call, dry_run) = (common.call()?, args.dry_run.dry_run);
    if args.purge {
        let report = cleanup::purge(&call, &PurgeRequest { dry_run })?;
        return Ok(Answer::new(&report, render_purge(&report, dry_run)).unless_quiet(common));
    }
    let (into, all_branches, force) = (common::parse_if_given(args.into)?, args.all_branches, args.force);
    let request = CleanupRequest {
        into,
        can_leave: shell_function::is_in_use(),
        all_branches,
        force,
        is_quiet: common.quiet && !common.json,
        dry_run,
        ..CleanupRequest::of(args.names)
    };
    let report = cleanup::cleanup(&call, &request, measure(common))?;
    let Cleaned { removed, kept, .. } = &report.cleaned;
    if removed.is_empty() && kept.is_empty() {
        call.reporter.progress("there is nothing to clean up");
    }
    if let Some(unused) = kept.iter().find(|item| item.reason.code == CleanupCode::NoCommits && !all_branches) {
        let name = text::quote(&unused.name);
        call.reporter.hint(format!("{name} has no commits; `git boop worktree remove {name}` removes it"));
    }
    Ok(Answer::new(&report, render(&report.cleaned, report.trash, dry_run)).unless_quiet(common))
}

/// The trash's size is not measured where it would not be shown.
pub(super) fn measure(common: &Common) -> Measure {
    if common.quiet && !common.json { Measure::Nothing } else { Measure::Trash }
}

pub(super) fn render(cleaned: &Cleaned, trash: Option<TrashSize>, dry_run: bool) -> String {
    let mut table = Table::default();
    let removed =
        cleaned.removed.iter().map(|item| (item, styled(GOOD, if dry_run { "would remove" } else { "removed" })));
    for (item, outcome) in removed.chain(cleaned.kept.iter().map(|item| (item, styled(DIM, "kept")))) {
        let (first_line, more) = item.reason.text.split_once('\n').unwrap_or((&item.reason.text, ""));
        table.row_with_details([styled(BOLD, &item.name), outcome, cell(first_line)], output::indented(more, "    "));
    }
    let Some(id) = &cleaned.entry else { return table.render() };
    let TrashSize { bytes, is_being_freed } = trash.unwrap_or_default();
    let space = match (is_being_freed, bytes) {
        (true, 0) => "; disk space is being freed in the background".to_owned(),
        (true, _) => format!("; disk space is being freed, and the rest of the trash holds {}", output::bytes(bytes)),
        (false, 0) => String::new(),
        (false, _) => format!("; the trash holds {}", output::bytes(bytes)),
    };
    format!("{}`git boop undo {id}` reverses this{space}\n", table.render())
}

fn render_purge(report: &PurgeReport, dry_run: bool) -> String {
    let verb = if dry_run { "would delete" } else { "deleted" };
    let mut text = match report.purged.as_slice() {
        [] => "the trash is empty\n".to_owned(),
        names => format!("{verb} {} for good, freeing {}\n", text::list(names), output::bytes(report.freed_bytes)),
    };
    if !report.fixes.is_empty() {
        text += &format!("{verb} the fixes that were taken back: {}\n", text::list(&report.fixes));
    }
    text
}
