//! `git boop undo`.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::answer::Answer;
use super::common::{self, Common, DryRun};
use super::output::{self, BOLD, GOOD, UNSURE};
use super::table::{Table, cell, styled};
use super::worktrees;
use crate::call::Call;
use crate::error::Result;
use crate::text;
use crate::undo::UndoRequest;
use crate::verbs::undo::{self, UndoList, UndoReport};

/// Reverse a removal, a landing or a sync
#[derive(clap::Args)]
pub(super) struct Args {
    /// One command's entry, or one worktree or branch in it; by default the last entry
    #[arg(value_name = "ID|NAME")]
    which: Option<String>,
    /// Show what can be undone, and where its files are
    #[arg(long, conflicts_with_all = ["which", "rename"])]
    list: bool,
    /// Restore it under another name
    #[arg(long = "as", value_name = "NAME")]
    rename: Option<String>,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let call = common.call()?;
    if args.list {
        let report = undo::list(&call)?;
        return Ok(Answer::new(&report, render_list(&call, &report)));
    }
    let request =
        UndoRequest { which: args.which, rename: common::parse_if_given(args.rename)?, dry_run: args.dry_run.dry_run };
    let report = undo::undo(&call, &request)?;
    let what = format!("{}, from {}", report.summary, when(report.time));
    let text = if request.dry_run {
        format!("would undo {what}\n")
    } else {
        format!("undid {what}\n{}", render(&call, &report))
    };
    let mut answer = Answer::new(&report, text).unless_quiet(common);
    if let Some(receipt) = report.receipt {
        answer.once_printed = Some(Box::new(move || {
            call.reporter.warn_on_error(receipt.confirm());
        }));
    }
    Ok(answer)
}

fn render(call: &Call, report: &UndoReport) -> String {
    let mut table = Table::default();
    for step in &report.reversed {
        table.row([styled(BOLD, &step.target), styled(GOOD, "reset"), cell(format!("to {}", step.to.short()))]);
    }
    for restored in &report.restored {
        let path = restored.path.as_ref().map(|path| worktrees::near(call, path)).unwrap_or_default();
        table.row([
            styled(BOLD, &restored.name),
            styled(GOOD, "restored"),
            cell(path),
            cell(text::list(&restored.branch)),
        ]);
    }
    table.render()
}

fn render_list(call: &Call, report: &UndoList) -> String {
    if report.entries.is_empty() {
        return "there is nothing to undo\n".to_owned();
    }
    let mut table = Table::default();
    for entry in &report.entries {
        let mut details = String::new();
        for removal in entry.removed.iter().filter(|removal| removal.holds_work) {
            let mut line = format!("{} holds work, and stays until --purge", removal.name);
            if let Some(files) = &removal.files {
                line += &format!("; its uncommitted files are in {}", worktrees::near(call, files));
            }
            details += &format!("  {}\n", output::paint(UNSURE, line));
        }
        let size = if entry.bytes == 0 { String::new() } else { output::bytes(entry.bytes) };
        table.row_with_details(
            [styled(BOLD, &entry.id), cell(when(entry.time)), cell(size), cell(&entry.summary)],
            details,
        );
    }
    format!("{}the trash holds {}\n", table.render(), output::bytes(report.trash_bytes))
}

fn when(time: Timestamp) -> String {
    format!(
        "{} ({} ago)",
        time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M"),
        text::span(Timestamp::now().duration_since(time))
    )
}
