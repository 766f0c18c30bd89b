//! `git boop compare`.

use super::answer::{Answer, Exit};
use super::common::Common;
use super::land::CheckFlags;
use super::output::{BAD, BOLD, DIM, GOOD};
use super::table::{self, Table, cell, styled};
use super::worktrees;
use crate::error::Result;
use crate::present;
use crate::verbs::review;

/// Check the rivals at one task, and show them side by side
#[derive(clap::Args)]
pub(super) struct Args {
    /// The name that `spawn --count` was given, or any of the rivals
    name: String,
    #[command(flatten)]
    check: CheckFlags,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let options = args.check.options();
    let call = common.call()?;
    let report = review::compare(&call, &args.name, &options)?;
    let mut table = Table::with_headings(&["NAME", "AGENT", "STATE", "CHECK", "LINES", "COST", "TIME", "NOTE"]);
    for rival in &report.rivals {
        table.row([
            styled(BOLD, &rival.name),
            cell(rival.agent.as_deref().unwrap_or_default()),
            styled(worktrees::state_style(rival.state), rival.state),
            rival.passed.map_or(cell(""), |passed| if passed { styled(GOOD, "passed") } else { styled(BAD, "failed") }),
            cell(present::lines(rival.lines)),
            cell(present::cost_or_tokens(rival.cost, rival.tokens)),
            cell(present::seconds(rival.seconds)),
            styled(DIM, present::first_line(rival.reason.as_ref().or(rival.summary.as_ref()))),
        ]);
    }
    let mut text = table.fitted(table::terminal_size().map_or(usize::MAX, |(columns, _)| columns), &["TIME", "AGENT"]);
    let passing: Vec<_> = report.rivals.iter().filter(|rival| rival.passed == Some(true)).collect();
    if let [one, other, ..] = passing[..] {
        text += &format!("`git boop diff {} {}` shows how two differ\n", one.name, other.name);
    }
    if let Some(first) = passing.first() {
        let flags = options.terms().flags();
        let commit = if first.is_dirty { " --commit" } else { "" };
        text += &format!(
            "`git boop land {}{flags}{commit} --cleanup` lands one, and moves the others to the trash\n",
            first.name
        );
    }
    let have_all_failed = passing.is_empty() && report.rivals.iter().any(|rival| rival.passed == Some(false));
    Ok(Answer::new(&report, text).exiting(if have_all_failed { Exit::NeedsPerson } else { Exit::Done }))
}
