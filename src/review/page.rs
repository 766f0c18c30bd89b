//! The parts of `report` as words, and the whole of it as Markdown.

use std::collections::BTreeMap;

use super::figures;
use super::report::{Item, Report};
use crate::forge::markdown::inert_line;
use crate::git::Oid;
use crate::status::WorkOutcome;
use crate::text;

/// How much of an agent's last words is shown.
const SUMMARY_COLUMNS: usize = 200;

/// The parts of the page, from the top.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Section {
    NeedsYou,
    Ready,
    InReview,
    Landed,
    UnderWay,
    NotLanded,
}

impl Section {
    pub(crate) fn heading(self) -> &'static str {
        match self {
            Section::NeedsYou => "Needs you",
            Section::Ready => "Ready to land",
            Section::InReview => "In review",
            Section::Landed => "Landed",
            Section::UnderWay => "Under way",
            Section::NotLanded => "Not landed",
        }
    }
}

pub(crate) fn sections(report: &Report) -> BTreeMap<Section, Vec<&Item>> {
    let mut sections: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for item in &report.items {
        let section = match item.outcome {
            _ if item.needs_attention => Section::NeedsYou,
            WorkOutcome::Done => Section::Ready,
            WorkOutcome::InReview => Section::InReview,
            WorkOutcome::Landed => Section::Landed,
            WorkOutcome::Running | WorkOutcome::Queued => Section::UnderWay,
            _ => Section::NotLanded,
        };
        sections.entry(section).or_default().push(item);
    }
    sections
}

/// Its commit or its outcome, its size, its time and its cost.
pub(crate) fn figures(item: &Item) -> [String; 4] {
    let commit = item.commit.filter(|_| item.outcome == WorkOutcome::Landed);
    [
        commit.map_or(item.outcome.to_string(), Oid::short),
        figures::lines(item.lines),
        figures::seconds(item.seconds),
        figures::cost_or_tokens(item.cost, item.tokens),
    ]
}

/// Its reason, or else its agent's last words, on one line.
pub(crate) fn words(item: &Item) -> String {
    let words = item.reason.as_ref().or(item.summary.as_ref()).map_or(Vec::new(), |it| it.split_whitespace().collect());
    text::shortened(&text::printable(words.join(" ")), SUMMARY_COLUMNS)
}

/// The flaky checks, the fixes, the further attempts and the totals. `name` writes one of the user's names.
pub(crate) fn footer(report: &Report, name: impl Fn(&str) -> String) -> Vec<String> {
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
    let time = report.seconds.map(|_| format!(", in {} of work", figures::seconds(report.seconds))).unwrap_or_default();
    let cost = report.cost.map(|cost| format!(", for ${cost:.2}")).unwrap_or_default();
    lines.push(format!("{landed} of {} landed{time}{cost}", report.items.len()));
    lines
}

pub(crate) fn markdown(report: &Report) -> String {
    let mut page = String::new();
    for (section, items) in sections(report) {
        page += &format!("## {}\n\n", section.heading());
        for item in items {
            let figures: Vec<_> = figures(item).into_iter().filter(|figure| !figure.is_empty()).collect();
            let words =
                Some(words(item)).filter(|words| !words.is_empty()).map(|words| format!(": {}", inert_line(&words)));
            page += &format!(
                "- **{}** ({}){}\n",
                inert_line(&item.name),
                figures.join(", ").replace('$', "\\$"),
                words.unwrap_or_default()
            );
            page.extend(
                item.pull_request.iter().map(|pull| format!("  - {}: {}\n", pull.summary(), inert_line(&pull.url))),
            );
            page.extend(
                item.next_steps.iter().map(|step| format!("  - `{}`\n", text::printable(step).replace('`', "'"))),
            );
        }
        page.push('\n');
    }
    page + &footer(report, inert_line).join("\n\n") + "\n"
}
