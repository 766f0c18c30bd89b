//! The right side: what can be shown about one worktree, and scrolling through it.

use unicode_width::UnicodeWidthChar;

use super::entry::Entry;
use super::theme::Tone;
use crate::call::Call;
use crate::git::Oid;
use crate::present;
use crate::store::Name;
use crate::text;
use crate::verbs::board::{self, BoardRow};
use crate::verbs::status::Conflict;

const MOST_LINES: usize = 5000;
const MOST_COLUMNS: usize = 2000;

/// Lines, each of one tone.
pub(super) type Content = Vec<(Tone, String)>;

/// What the right side is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tab {
    Log,
    Diff,
    Check,
    Conflicts,
}

impl Tab {
    pub(super) const ALL: [Tab; 4] = [Tab::Log, Tab::Diff, Tab::Check, Tab::Conflicts];

    /// Whether its newest part is at the end, which is then kept in view.
    pub(super) fn grows(self) -> bool {
        matches!(self, Tab::Log | Tab::Check)
    }
}

/// What a pane has to be read for. When this changes, the pane is out of date.
#[derive(Clone, PartialEq)]
pub(super) struct Subject {
    pub(super) name: Name,
    pub(super) tab: Tab,
    revision: u64,
    span: Option<(Oid, Oid)>,
    columns: u16,
}

impl Subject {
    /// `None` for a pane that needs no reading. `revision` is the board's.
    pub(super) fn of(row: &BoardRow, tab: Tab, revision: u64, columns: u16) -> Option<Subject> {
        let subject = Subject { name: row.status.worktree.name.clone(), tab, revision: 0, span: None, columns: 0 };
        match tab {
            Tab::Log => Some(Subject { revision: row.revision, ..subject }),
            Tab::Diff => Some(Subject { span: row.span, columns, ..subject }),
            Tab::Check => Some(Subject { revision: row.revision + revision, ..subject }),
            Tab::Conflicts => None,
        }
    }

    pub(super) fn read(&self, call: &Call) -> Content {
        let (text, if_empty) = match self.tab {
            Tab::Log => (board::log(call, &self.name), "nothing has been printed yet"),
            Tab::Diff => (board::diff(call, &self.name, self.columns), "it has changed nothing"),
            Tab::Check | Tab::Conflicts => (board::check(call, &self.name), "it has not been in the queue yet"),
        };
        let text = match text {
            Ok(text) if !text.trim().is_empty() => text,
            Ok(_) => return vec![(Tone::Faint, if_empty.to_owned())],
            Err(error) => return vec![(Tone::Bad, present::error(&error))],
        };
        let lines = text.trim_matches('\n').lines();
        let left_out = lines.clone().count().saturating_sub(MOST_LINES);
        let kept = lines.skip(if self.tab.grows() { left_out } else { 0 }).take(MOST_LINES);
        let kept =
            kept.filter_map(|line| self.styled(line)).map(|(tone, line)| (tone, text::shortened(line, MOST_COLUMNS)));
        let mut content = Content::new();
        for (tone, line) in kept {
            let is_next_file = tone == Tone::Strong && content.last().is_some_and(|(_, last)| !last.is_empty());
            content.extend(is_next_file.then(|| (Tone::Plain, String::new())).into_iter().chain([(tone, line)]));
        }
        let more = (left_out > 0 && !self.tab.grows())
            .then(|| format!("… `git boop diff {}` has {left_out} more lines", self.name));
        content.into_iter().chain(more.map(|more| (Tone::Faint, more))).collect()
    }

    fn styled<'a>(&self, line: &'a str) -> Option<(Tone, &'a str)> {
        let starts = |words: &[&str]| words.iter().any(|word| line.starts_with(word));
        Some(match self.tab {
            Tab::Diff if starts(&["index ", "--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null"]) => return None,
            Tab::Diff if starts(&["diff --git "]) => {
                (Tone::Strong, line.rsplit_once(" b/").map_or(line, |(_, file)| file))
            }
            Tab::Diff if starts(&["+"]) => (Tone::Good, line),
            Tab::Diff if starts(&["-"]) => (Tone::Bad, line),
            Tab::Diff if starts(&["@@"]) => (Tone::Busy, line),
            Tab::Log | Tab::Check if starts(&["boop: "]) => (Tone::Busy, line),
            Tab::Log if starts(&["  denied: "]) => (Tone::Needy, line),
            Tab::Log if starts(&["  "]) => (Tone::Faint, line),
            _ => (Tone::Plain, line),
        })
    }
}

pub(super) fn conflicts(entry: &Entry) -> Content {
    let mut lines = Content::new();
    for status in entry.row.iter().map(|row| &row.status) {
        for Conflict { with, files } in &status.conflicts {
            lines.push((Tone::Bad, format!("would conflict with {with}")));
            lines.extend(files.iter().map(|file| (Tone::Plain, format!("  {file}"))));
        }
        for breakage in &status.breaks {
            lines.push((Tone::Bad, format!("fails the check together with {}", text::list(&breakage.with))));
            lines.push((Tone::Faint, format!("  {}", breakage.log)));
        }
    }
    if lines.is_empty() { vec![(Tone::Faint, "no conflict is in sight".to_owned())] } else { lines }
}

/// Breaks at a space where there is one.
pub(super) fn wrapped(line: &str, width: usize) -> Vec<String> {
    let line = text::printable(line.replace('\t', "    "));
    let (mut rows, mut rest) = (Vec::new(), line.as_str());
    loop {
        let mut used = 0;
        let overflows = |(_, letter): &(usize, char)| {
            used += letter.width().unwrap_or(0);
            used > width.max(2)
        };
        let Some((end, _)) = rest.char_indices().find(overflows) else { break };
        let space = rest[..rest.ceil_char_boundary(end + 1)].rfind(' ').filter(|space| *space > end / 2);
        rows.push(rest[..space.unwrap_or(end)].to_owned());
        rest = &rest[space.map_or(end, |space| space + 1)..];
    }
    rows.push(rest.to_owned());
    rows
}

/// The rows that fit, `scroll` rows away from the end at which the tab begins. A `scroll` past the other end is cut.
pub(super) fn visible(content: &Content, tab: Tab, (width, height): (usize, usize), scroll: &mut usize) -> Content {
    // In a diff, the rest of a line must not pass for a line of its own.
    let indent = if tab == Tab::Diff { "  " } else { "" };
    let rows_of = |(tone, line): &(Tone, String)| {
        let rows = wrapped(line, width.saturating_sub(indent.len())).into_iter().enumerate();
        Vec::from_iter(rows.map(|(index, row)| (*tone, if index == 0 { row } else { format!("{indent}{row}") })))
    };
    let wanted = scroll.saturating_add(height);
    let rows: Content = match tab.grows() {
        true => content.iter().rev().flat_map(|line| rows_of(line).into_iter().rev()).take(wanted).collect(),
        false => content.iter().flat_map(rows_of).take(wanted).collect(),
    };
    *scroll = rows.len().saturating_sub(height);
    let shown = rows.into_iter().skip(*scroll);
    if tab.grows() { shown.rev().collect() } else { shown.collect() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use unicode_width::UnicodeWidthStr;

    use super::*;

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]

        #[test]
        fn wrapping_keeps_every_letter_within_the_width(line in "[a-c 漢é]{0,60}", width in 2..20usize) {
            let rows = wrapped(&line, width);
            prop_assert!(rows.iter().all(|row| row.width() <= width));
            prop_assert_eq!(rows.concat().replace(' ', ""), line.replace(' ', ""));
        }
    }
}
