//! All that the dashboard remembers between two frames.

use ratatui::layout::Rect;

use super::actions::{Action, Question, Reply};
use super::entry::{self, Entry};
use super::feed::News;
use super::pane::{Content, Subject, Tab};
use super::theme::{Theme, Tone};
use crate::error::Result;
use crate::store::Name;
use crate::verbs::board::Board;

/// What the keys mean just now.
#[derive(Clone)]
pub(super) enum Mode {
    Browsing,
    Help,
    Typing(Field, String),
    Asking(Question),
}

/// What is being typed.
#[derive(Clone)]
pub(super) enum Field {
    Filter,
    Task,
    NameFor { task: String },
    Message { name: Name, now: bool },
}

/// Where the last frame has put what can be clicked.
#[derive(Default)]
pub(super) struct Places {
    pub(super) entries: Vec<(Rect, usize)>,
    pub(super) tabs: Vec<(Rect, Tab)>,
    pub(super) pane: Rect,
}

/// The dashboard's own.
pub(super) struct State {
    pub(super) theme: Theme,
    /// `None` until the first has come.
    pub(super) board: Option<Board>,
    pub(super) filter: String,
    /// Those that pass the filter.
    pub(super) entries: Vec<Entry>,
    pub(super) selected: usize,
    /// While the first looks still reorder the list, its top is selected, whichever entry that is.
    pub(super) follows_selection: bool,
    /// How many of the list's lines are above the screen.
    pub(super) list_offset: usize,
    pub(super) tab: Tab,
    pub(super) pane: Option<(Subject, Content)>,
    pub(super) scroll: usize,
    pub(super) mode: Mode,
    pub(super) said: Option<(Tone, String)>,
    pub(super) running_commands: usize,
    pub(super) places: Places,
}

impl State {
    pub(super) fn new(theme: Theme) -> State {
        State {
            theme,
            board: None,
            filter: String::new(),
            entries: Vec::new(),
            selected: 0,
            follows_selection: false,
            list_offset: 0,
            tab: Tab::Log,
            pane: None,
            scroll: 0,
            mode: Mode::Browsing,
            said: None,
            running_commands: 0,
            places: Places::default(),
        }
    }

    pub(super) fn entry(&self) -> Option<&Entry> {
        self.entries.get(self.selected)
    }

    /// What the pane should be showing.
    pub(super) fn subject(&self) -> Option<Subject> {
        Subject::of(self.entry()?.row.as_ref()?, self.tab, self.board.as_ref()?.revision, self.places.pane.width)
    }

    pub(super) fn hear(&mut self, news: News) -> Result<()> {
        match news {
            News::Board(board) => {
                let is_settled = board.worktrees.iter().all(|row| row.span.is_some() || row.status.problem.is_some());
                let has_entries = !board.worktrees.is_empty();
                self.board = Some(board);
                self.arrange();
                self.follows_selection |= is_settled && has_entries;
            }
            News::Pane(subject, content) => self.pane = Some((subject, content)),
            News::Reply(Reply::Said(tone, text)) => self.said = Some((tone, text)),
            News::Reply(Reply::Ask(question)) if matches!(self.mode, Mode::Browsing) => {
                self.mode = Mode::Asking(question)
            }
            // It must not take a key that was meant for something else.
            News::Reply(Reply::Ask(question)) => {
                self.said = Some((Tone::Needy, format!("not done: {}", question.text)))
            }
            News::Reply(Reply::Failed(why, action)) => {
                self.said = Some((Tone::Bad, why));
                self.mode = match (self.mode.clone(), action) {
                    (Mode::Browsing, Action::Spawn { name, task }) => {
                        Mode::Typing(Field::NameFor { task }, name.to_string())
                    }
                    (Mode::Browsing, Action::Send { name, text, now }) => {
                        Mode::Typing(Field::Message { name, now }, text)
                    }
                    (mode, _) => mode,
                };
            }
            News::Broken(error) => return Err(error),
        }
        Ok(())
    }

    /// The selection stays with its entry, so that a key never acts on another that has moved under it.
    pub(super) fn arrange(&mut self) {
        let before = self.entry().filter(|_| self.follows_selection).map(|entry| entry.name.clone());
        let all = self.board.as_ref().map(entry::of_board).unwrap_or_default();
        let scores = entry::scores(&all, &self.filter);
        self.entries = all.into_iter().zip(scores).filter_map(|(entry, score)| score.map(|_| entry)).collect();
        match self.entries.iter().position(|entry| Some(&entry.name) == before.as_ref()) {
            Some(index) => self.selected = index,
            None => self.select(self.selected),
        }
    }

    pub(super) fn select(&mut self, index: usize) {
        (self.selected, self.scroll) = (index.min(self.entries.len().saturating_sub(1)), 0);
    }

    pub(super) fn show(&mut self, tab: Tab) {
        (self.tab, self.scroll) = (tab, 0);
    }

    /// Down for a positive number.
    pub(super) fn scroll_by(&mut self, rows: isize) {
        self.scroll = self.scroll.saturating_add_signed(if self.tab.grows() { -rows } else { rows });
    }
}
