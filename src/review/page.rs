//! The parts of `report` as words, and the whole of it as Markdown.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use jiff::tz::TimeZone;

use super::figures;
use super::report::{Item, Report};
use crate::forge::markdown::inert_line;
use crate::git::Oid;
use crate::status::WorkOutcome;
use crate::store::TaskId;
use crate::store::timeline::TimelineEntry;
use crate::text;

/// How much of an agent's last words is shown.
const SUMMARY_COLUMNS: usize = 200;

/// The parts of the page, from the top.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Section {
    NeedsYou,
    Ready,
    Drafts,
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
            Section::Drafts => "Proposed tasks",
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
            WorkOutcome::Draft => Section::Drafts,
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
        ("Handed back for a fix", counted(|item| item.fixes)),
        ("Started again", counted(|item| item.attempts.saturating_sub(1))),
    ];
    let mut lines: Vec<_> =
        lists.iter().filter(|(_, names)| !names.is_empty()).map(|(what, names)| format!("{what}: {names}")).collect();
    let landed = report.items.iter().filter(|item| item.outcome == WorkOutcome::Landed).count();
    let time = report.seconds.map(|_| format!(", in {} of work", figures::seconds(report.seconds))).unwrap_or_default();
    let cost = report.cost.map(|cost| format!(", for ${cost:.2}")).unwrap_or_default();
    let wanted = report.items.iter().filter(|item| item.outcome != WorkOutcome::Draft).count();
    lines.extend((wanted > 0).then(|| format!("{landed} of {wanted} landed{time}{cost}")));
    lines
}

pub(crate) fn time_of(entry: &TimelineEntry) -> String {
    entry.time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// A heading and lines for each folder. A batch takes one line.
pub(crate) fn timelines(report: &Report) -> IndexMap<String, Vec<String>> {
    let is_same_batch =
        |one: &TimelineEntry, other: &TimelineEntry| one.time == other.time && one.folder == other.folder;
    let mut timelines: IndexMap<_, Vec<_>> = IndexMap::new();
    for batch in report.timeline.chunk_by(is_same_batch) {
        let ids = batch[0].task.as_ref().map(|_| TaskId(text::list(batch.iter().flat_map(|entry| &entry.task))));
        let entry = TimelineEntry { task: ids, ..batch[0].clone() };
        let words = text::shortened(&text::printable(text::one_line(&entry.describe())), SUMMARY_COLUMNS);
        let heading = entry.folder.as_ref().map_or("Notes".to_owned(), |folder| format!("Timeline of {folder}"));
        timelines.entry(heading).or_default().push(format!("{}  {words}", time_of(&entry)));
    }
    timelines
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
    for (heading, lines) in timelines(report) {
        page += &format!("## {}\n\n", inert_line(&heading));
        page.extend(lines.iter().map(|line| format!("- {}\n", inert_line(line))));
        page.push('\n');
    }
    page + &footer(report, inert_line).join("\n\n") + "\n"
}
