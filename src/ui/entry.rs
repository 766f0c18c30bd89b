//! One line of the list: a worktree, or a task that has none.

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::theme::{Theme, Tone};
use crate::schedule::TaskReport;
use crate::status::WorkOutcome;
use crate::store::{State, TaskState};
use crate::verbs::board::{Board, BoardRow};
use crate::{present, text};

/// A list of so many columns has room for costs.
const WIDE: usize = 38;

/// The parts of the list, from the top.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Group {
    NeedsYou,
    Ready,
    Working,
    InReview,
    Waiting,
    Idle,
    Landed,
}

impl Group {
    pub(super) fn heading(self) -> &'static str {
        match self {
            Group::NeedsYou => "Needs you",
            Group::Ready => "Ready to land",
            Group::Working => "Working",
            Group::InReview => "In review",
            Group::Waiting => "Up next",
            Group::Idle => "Idle",
            Group::Landed => "Landed",
        }
    }
}

/// What is shown of it, and what the keys act on.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) group: Group,
    pub(super) sign: char,
    pub(super) tone: Tone,
    /// Its state, in a word.
    pub(super) word: String,
    /// Why it is in that state.
    pub(super) reason: Option<String>,
    pub(super) row: Option<BoardRow>,
}

pub(super) fn of_board(board: &Board) -> Vec<Entry> {
    let is_in_queue =
        |row: &BoardRow| board.queue.iter().any(|it| it.names.contains(&row.status.worktree.name.to_string()));
    let worktrees = board.worktrees.iter().map(|row| Entry::of_worktree(row, is_in_queue(row)));
    let mut entries: Vec<_> = worktrees.chain(board.tasks.iter().map(Entry::of_task)).collect();
    entries.sort_by_key(|entry| entry.group);
    entries
}

impl Entry {
    fn of_worktree(row: &BoardRow, is_in_queue: bool) -> Entry {
        use WorkOutcome::{
            Blocked, ChangesRequested, Limited, NeedsApproval, Silent, Unchanged, VerifyFailed, Waiting,
        };
        let (status, worktree) = (&row.status, &row.status.worktree);
        let state = present::state(worktree).replace("running (", "").replace(')', "");
        let (group, sign, tone, word) = match (status.attention.as_ref().map(|it| it.outcome), worktree.state) {
            _ if is_in_queue => (Group::Working, '»', Tone::Busy, "landing".to_owned()),
            (Some(Waiting), _) => (Group::NeedsYou, '?', Tone::Needy, state),
            (Some(NeedsApproval), _) => (Group::NeedsYou, '?', Tone::Needy, "to approve".to_owned()),
            (Some(outcome @ (Blocked | Limited | Silent | Unchanged)), _) => {
                (Group::NeedsYou, '?', Tone::Needy, outcome.to_string())
            }
            (Some(ChangesRequested), _) => (Group::NeedsYou, '?', Tone::Needy, "to change".to_owned()),
            (Some(VerifyFailed), _) => (Group::NeedsYou, '✗', Tone::Bad, "fails check".to_owned()),
            (Some(outcome), _) => (Group::NeedsYou, '✗', Tone::Bad, outcome.to_string()),
            (_, State::Queued) => (Group::Waiting, '○', Tone::Faint, state),
            (_, State::Planning | State::Running) => (Group::Working, '●', Tone::Busy, state),
            _ if status.merged == Some(true) && status.uncommitted_files == Some(0) => {
                (Group::Landed, '✓', Tone::Faint, "landed".to_owned())
            }
            _ if let Some(pull) = status.pull_request.as_ref().filter(|_| status.is_in_review) => {
                (Group::InReview, '○', Tone::Plain, format!("#{}", pull.number))
            }
            (_, State::Done) => (Group::Ready, '✓', Tone::Good, state),
            _ => (Group::Idle, '·', Tone::Faint, state),
        };
        let reason = status
            .attention
            .as_ref()
            .map(|it| it.reason.clone())
            .or(worktree.reason.as_ref().map(|_| present::reason(worktree)))
            .or(status.pull_request.as_ref().map(|pull| format!("{}: {}", present::pull_request(pull), pull.url)));
        Entry { name: worktree.name.to_string(), group, sign, tone, word, reason, row: Some(row.clone()) }
    }

    fn of_task(task: &TaskReport) -> Entry {
        let (group, sign, tone) = match task.state {
            TaskState::Running if task.machine.is_some() => (Group::Working, '●', Tone::Busy),
            TaskState::Pending | TaskState::Running | TaskState::Skipped => (Group::Waiting, '○', Tone::Faint),
            _ => (Group::NeedsYou, '✗', Tone::Bad),
        };
        let reason =
            task.reason.clone().or((!task.needs.is_empty()).then(|| format!("it needs {}", text::list(&task.needs))));
        let reason = task.machine.as_ref().map_or(reason, |machine| {
            Some(task.reason.iter().fold(format!("on {machine}"), |place, reason| format!("{place}: {reason}")))
        });
        Entry { name: task.id.to_string(), group, sign, tone, word: task.state.to_string(), reason, row: None }
    }

    /// Its state, or where its group says that already, its size or its time.
    fn remark(&self, with_cost: bool) -> String {
        let Some(BoardRow { status, .. }) = &self.row else { return self.word.clone() };
        let figure = match (self.group, self.word.as_str()) {
            (Group::Ready, _) => present::lines(status.lines),
            (Group::Working, "running") => present::time(&status.worktree),
            _ => String::new(),
        };
        let remark = if figure.is_empty() { self.word.clone() } else { figure };
        if with_cost { format!("{remark} {:>7}", present::spent(&status.worktree)) } else { remark }
    }

    /// Exactly `width` columns, with its state at the right end.
    pub(super) fn line(&self, theme: Theme, width: usize, is_selected: bool) -> Line<'static> {
        let has_conflict =
            self.row.as_ref().is_some_and(|row| !row.status.conflicts.is_empty()) && self.group != Group::NeedsYou;
        let word = text::shortened(&self.remark(width >= WIDE), width * 2 / 3);
        let room = width.saturating_sub(word.width() + 5 + if has_conflict { 2 } else { 0 });
        let name = text::shortened(&self.name, room);
        let parts = [
            (self.tone, format!("{}{} ", if is_selected { '>' } else { ' ' }, self.sign)),
            (Tone::Plain, format!("{name}{} ", " ".repeat(room.saturating_sub(name.width())))),
            (Tone::Bad, if has_conflict { "≠ ".to_owned() } else { String::new() }),
            (self.tone, format!("{word} ")),
        ];
        let line =
            Line::from_iter(parts.map(|(tone, text)| theme.span(if is_selected { Tone::Strong } else { tone }, text)));
        if is_selected { line.style(ratatui::style::Style::new().reversed()) } else { line }
    }

    /// Who has worked on it, for how long, at what cost, and how much that has changed.
    pub(super) fn figures(&self) -> String {
        let Some(BoardRow { status, .. }) = &self.row else { return "a task with no worktree".to_owned() };
        let counted =
            |count: Option<usize>, what| count.filter(|count| *count > 0).map(|count| format!("{count} {what}"));
        let figures = [
            status.worktree.agent.clone(),
            Some(present::time(&status.worktree)),
            Some(present::spent(&status.worktree)),
            Some(present::lines(status.lines)),
            counted(status.uncommitted_files, "uncommitted"),
            counted(status.behind.filter(|_| self.group != Group::Landed), "behind"),
            counted(Some(status.unread_messages), "unread"),
        ];
        let ports = status.listening.iter().map(|port| format!(":{port}"));
        Vec::from_iter(figures.into_iter().flatten().chain(ports).filter(|figure| !figure.is_empty())).join(" · ")
    }
}

/// How well each entry's name and state match what was typed. `None` is not at all.
pub(super) fn scores(entries: &[Entry], typed: &str) -> Vec<Option<u32>> {
    let (pattern, mut matcher) =
        (Pattern::parse(typed, CaseMatching::Smart, Normalization::Smart), Matcher::new(Config::DEFAULT));
    let mut score = |text: &str| pattern.score(Utf32Str::new(text, &mut Vec::new()), &mut matcher);
    entries
        .iter()
        .map(|entry| score(&entry.name).map(|it| it + 1).or(entry.word.starts_with(typed).then_some(0)))
        .collect()
}
