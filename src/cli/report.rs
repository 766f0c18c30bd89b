//! `git boop report`.

use std::time::Duration;

use anstyle::Style;

use super::answer::Answer;
use super::common::{self, Common};
use super::output::{self, BAD, BOLD, BUSY, DIM, GOOD, UNSURE};
use super::table::{self, Table, cell, styled};
use crate::error::Result;
use crate::review::page::{self, Section, figures, footer, sections, words};
use crate::review::report::Report;
use crate::text;
use crate::verbs::review;

/// Say what needs a person, what has landed, and what it cost
#[derive(clap::Args)]
pub(super) struct Args {
    /// How far to look back, such as 12h or 7d. Worktrees that are still there always count
    #[arg(long, value_name = "DURATION", value_parser = common::duration, default_value = "24h")]
    since: Duration,
    /// Print Markdown, fit to paste
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let report = review::report(&common.call()?, args.since)?;
    let text = match (report.items.is_empty() && report.timeline.is_empty(), args.markdown) {
        (true, _) => "nothing has happened lately; `--since 7d` looks further back\n".to_owned(),
        (false, true) => page::markdown(&report),
        (false, false) => plain(&report),
    };
    Ok(Answer::new(&report, text))
}

fn style_of(section: Section) -> Style {
    match section {
        Section::NeedsYou => BAD,
        Section::Ready | Section::Landed => GOOD,
        Section::InReview | Section::UnderWay => BUSY,
        Section::Drafts | Section::NotLanded => UNSURE,
    }
}

fn plain(report: &Report) -> String {
    let (width, mut page) = (table::terminal_size().map_or(usize::MAX, |(columns, _)| columns), String::new());
    for (section, items) in sections(report) {
        let (heading, style) = (section.heading(), style_of(section));
        let mut table = Table::default();
        for item in items {
            let [state, size, time, cost] = figures(item);
            // What needs a person is read whole, so it is not cut at the terminal's edge.
            let (beside, below) =
                if item.needs_attention { (String::new(), Some(words(item))) } else { (words(item), None) };
            let link = item
                .pull_request
                .as_ref()
                .filter(|_| section == Section::InReview)
                .map(|pull| format!("{}: {}", pull.summary(), text::printable(&pull.url)));
            let below = below.iter().chain(&link).chain(&item.next_steps).map(|line| output::indented(line, "  "));
            let cells = [
                styled(BOLD, &item.name),
                styled(style, state),
                cell(size),
                cell(time),
                cell(cost),
                styled(DIM, beside),
            ];
            table.row_with_details(cells, below.collect());
        }
        let rows: String =
            table.fitted(width.saturating_sub(2), &[]).lines().map(|line| format!("  {line}\n")).collect();
        page += &format!("{}\n{rows}\n", output::paint(BOLD, heading));
    }
    for (heading, lines) in page::timelines(report) {
        page += &format!(
            "{}\n{}\n",
            output::paint(BOLD, text::printable(heading)),
            output::indented(&lines.join("\n"), "  ")
        );
    }
    page += &footer(report, |name| text::printable(name)).join("\n");
    page.trim_end().to_owned() + "\n"
}
