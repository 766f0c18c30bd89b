//! `git boop report`.

use std::time::Duration;

use anstyle::Style;

use super::answer::Answer;
use super::common::{self, Common};
use super::output::{self, BAD, BOLD, BUSY, DIM, GOOD, UNSURE};
use super::table::{self, Table, cell, styled};
use crate::error::Result;
use crate::git::Oid;
use crate::present;
use crate::review::report::Item;
use crate::status::WorkOutcome;
use crate::text;
use crate::verbs::review::{self, Report};

/// How much of an agent's last words is shown.
const SUMMARY_COLUMNS: usize = 200;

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
    let text = match (report.items.is_empty(), args.markdown) {
        (true, _) => "nothing has happened lately; `--since 7d` looks further back\n".to_owned(),
        (false, true) => markdown(&report),
        (false, false) => plain(&report),
    };
    Ok(Answer::new(&report, text))
}

fn sections(report: &Report) -> impl Iterator<Item = (&'static str, Style, Vec<&Item>)> {
    const SECTIONS: [(&str, Style); 5] =
        [("Needs you", BAD), ("Ready to land", GOOD), ("Landed", GOOD), ("Under way", BUSY), ("Not landed", UNSURE)];
    let section_of = |item: &Item| match item.outcome {
        _ if item.needs_attention => 0,
        WorkOutcome::Done => 1,
        WorkOutcome::Landed => 2,
        WorkOutcome::Running | WorkOutcome::Queued => 3,
        _ => 4,
    };
    let with_items = move |(index, (heading, style))| {
        (heading, style, report.items.iter().filter(|item| section_of(item) == index).collect::<Vec<_>>())
    };
    SECTIONS.into_iter().enumerate().map(with_items).filter(|(.., items)| !items.is_empty())
}

/// Its commit or its outcome, its size, its time and its cost.
fn figures(item: &Item) -> [String; 4] {
    let commit = item.commit.filter(|_| item.outcome == WorkOutcome::Landed);
    [
        commit.map_or(item.outcome.to_string(), Oid::short),
        present::lines(item.lines),
        present::seconds(item.seconds),
        present::cost_or_tokens(item.cost, item.tokens),
    ]
}

/// Its reason, or else its agent's last words, on one line.
fn words(item: &Item) -> String {
    let words = item.reason.as_ref().or(item.summary.as_ref()).map_or(Vec::new(), |it| it.split_whitespace().collect());
    text::shortened(&text::printable(words.join(" ")), SUMMARY_COLUMNS)
}

/// The flaky checks, the fixes, the further attempts and the totals. `name` writes one of the user's names.
fn footer(report: &Report, name: impl Fn(&str) -> String) -> Vec<String> {
    let counted = |count: fn(&Item) -> usize| {
        let named = report.items.iter().filter(|item| count(item) > 0).map(|item| match count(item) {
            1 => name(&item.name),
            times => format!("{} ({times})", name(&item.name)),
        });
        Vec::from_iter(named).join(", ")
    };
    let lists = [
        ("Flaky checks", counted(|item| item.flaky.len())),
        ("Fixed by their agents", counted(|item| item.fixes)),
        ("Started again", counted(|item| item.attempts.saturating_sub(1))),
    ];
    let mut lines: Vec<_> =
        lists.iter().filter(|(_, names)| !names.is_empty()).map(|(what, names)| format!("{what}: {names}")).collect();
    let landed = report.items.iter().filter(|item| item.outcome == WorkOutcome::Landed).count();
    let time = report.seconds.map(|_| format!(", in {} of work", present::seconds(report.seconds))).unwrap_or_default();
    let cost = report.cost.map(|cost| format!(", for ${cost:.2}")).unwrap_or_default();
    lines.push(format!("{landed} of {} landed{time}{cost}", report.items.len()));
    lines
}

fn plain(report: &Report) -> String {
    let (width, mut page) = (table::terminal_size().map_or(usize::MAX, |(columns, _)| columns), String::new());
    for (heading, style, items) in sections(report) {
        let mut table = Table::default();
        for item in items {
            let [state, size, time, cost] = figures(item);
            // What needs a person is read whole, so it is not cut at the terminal's edge.
            let (beside, below) =
                if item.needs_attention { (String::new(), Some(words(item))) } else { (words(item), None) };
            let below = below.iter().chain(&item.next_steps).map(|line| output::indented(line, "  "));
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
    page + &footer(report, |name| text::printable(name)).join("\n") + "\n"
}

fn markdown(report: &Report) -> String {
    let mut page = String::new();
    for (heading, _, items) in sections(report) {
        page += &format!("## {heading}\n\n");
        for item in items {
            let figures: Vec<_> = figures(item).into_iter().filter(|figure| !figure.is_empty()).collect();
            let words =
                Some(words(item)).filter(|words| !words.is_empty()).map(|words| format!(": {}", escaped(&words)));
            page += &format!(
                "- **{}** ({}){}\n",
                escaped(&item.name),
                figures.join(", ").replace('$', "\\$"),
                words.unwrap_or_default()
            );
            page.extend(
                item.next_steps.iter().map(|step| format!("  - `{}`\n", text::printable(step).replace('`', "'"))),
            );
        }
        page.push('\n');
    }
    page + &footer(report, escaped).join("\n\n") + "\n"
}

/// An agent's words stay text: no link, no image, no HTML, and no mention that would notify someone.
fn escaped(words: &str) -> String {
    let mut escaped = String::new();
    for letter in text::printable(words).chars() {
        match letter {
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '$' => escaped.extend(['\\', letter]),
            '@' | '#' => escaped.extend([letter, '\u{200b}']),
            _ => escaped.push(letter),
        }
    }
    escaped
}
