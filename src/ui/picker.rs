//! The picker of `switch`: type to narrow the worktrees down, and see each one's work beside them.

use std::cmp::Reverse;
use std::path::PathBuf;

use ratatui::Frame;
use ratatui::crossterm::event::{Event, KeyCode, KeyModifiers};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin};
use ratatui::text::Line;

use super::entry::{self, Entry, Group};
use super::feed::{Feed, News};
use super::pane::{self, Content, Subject, Tab};
use super::screen::Screen;
use super::theme::{Theme, Tone};
use super::{draw, keys};
use crate::call::Call;
use crate::error::Result;
use crate::verbs::board::Board;
use crate::verbs::switch;
use crate::worktree::adopt::OtherWorktree;

struct Picker {
    theme: Theme,
    /// The main worktree, and those of other tools.
    others: Vec<OtherWorktree>,
    board: Board,
    typed: String,
    /// The best match comes first.
    choices: Vec<(Entry, PathBuf)>,
    /// With none, the first.
    chosen: Option<PathBuf>,
    preview: Option<(Subject, Content)>,
    preview_columns: u16,
}

/// `None` if the user has given up.
pub(crate) fn pick(call: &Call, has_colour: bool) -> Result<Option<PathBuf>> {
    let (others, _critical) = (switch::other_places(call)?, call.cancel.critical_section()?);
    let (feed, mut requested) = (Feed::start(call), None);
    let (board, typed, choices) = Default::default();
    let mut picker = Picker {
        theme: Theme { has_colour },
        others,
        board,
        typed,
        choices,
        chosen: None,
        preview: None,
        preview_columns: 0,
    };
    // Keys that are typed ahead must find the whole list.
    while !picker.hear(feed.news.recv()?)? {}
    let (mut screen, mut is_outdated) = (Screen::take()?, true);
    while !call.cancel.is_cancelled() {
        for news in feed.news.try_iter() {
            picker.hear(news)?;
            is_outdated = true;
        }
        if std::mem::take(&mut is_outdated) {
            screen.draw(|frame| picker.draw(frame))?;
            if let Some(subject) = picker.subject().filter(|subject| requested.as_ref() != Some(subject)) {
                feed.request(requested.insert(subject).clone());
            }
        }
        let Some(event) = screen.next_event()? else { continue };
        is_outdated = true;
        let key = event.as_key_event().map(|key| (key.code, key.modifiers.contains(KeyModifiers::CONTROL)));
        match key {
            _ if matches!(&event, Event::Key(key) if keys::is_cancel(key)) => break,
            Some((KeyCode::Enter, _)) if let Some((_, path)) = picker.choices.get(picker.index()) => {
                return Ok(Some(path.clone()));
            }
            Some((KeyCode::Down | KeyCode::Tab, _) | (KeyCode::Char('n'), true)) => picker.step(1),
            Some((KeyCode::Up | KeyCode::BackTab, _) | (KeyCode::Char('p'), true)) => picker.step(-1),
            _ => picker.edit(&event),
        }
    }
    Ok(None)
}

impl Picker {
    /// Whether it was a board.
    fn hear(&mut self, news: News) -> Result<bool> {
        match news {
            News::Board(board) => {
                self.board = board;
                self.arrange();
                return Ok(true);
            }
            News::Pane(subject, content) => self.preview = Some((subject, content)),
            News::Broken(error) => return Err(error),
            News::Reply(_) => {}
        }
        Ok(false)
    }

    fn arrange(&mut self) {
        let of_other = |(index, OtherWorktree { path, branch }): (usize, &OtherWorktree)| {
            let name = branch.as_ref().map_or_else(|| path.to_string(), ToString::to_string);
            let word = if index == 0 { "main" } else { "not boop's" }.to_owned();
            (
                Entry { name, group: Group::Idle, sign: '·', tone: Tone::Faint, word, reason: None, row: None },
                path.0.clone(),
            )
        };
        let mut own = entry::of_board(&self.board);
        // An order that went by the work would change under the user's fingers.
        own.sort_by(|one, other| one.name.cmp(&other.name));
        let own = own.into_iter().filter_map(|entry| Some((entry.clone(), entry.row?.status.worktree.path.0)));
        let mut others = self.others.iter().enumerate().map(of_other);
        let (entries, paths): (Vec<_>, Vec<_>) = others.next().into_iter().chain(own).chain(others).unzip();
        let mut scored: Vec<_> =
            entry::scores(&entries, &self.typed).into_iter().zip(entries.into_iter().zip(paths)).collect();
        scored.sort_by_key(|(score, (entry, _))| (Reverse(*score), entry.name != self.typed));
        self.choices = scored.into_iter().filter_map(|(score, choice)| score.map(|_| choice)).collect();
    }

    fn edit(&mut self, event: &Event) {
        let before = self.typed.clone();
        keys::edit(&mut self.typed, event);
        if self.typed != before {
            self.chosen = None;
            self.arrange();
        }
    }

    fn index(&self) -> usize {
        self.choices.iter().position(|(_, path)| Some(path) == self.chosen.as_ref()).unwrap_or(0)
    }

    fn step(&mut self, by: isize) {
        let next = self.choices.get(self.index().saturating_add_signed(by)).map(|(_, path)| path.clone());
        self.chosen = next.or(self.chosen.take());
    }

    fn subject(&self) -> Option<Subject> {
        Subject::of(self.choices.get(self.index())?.0.row.as_ref()?, Tab::Diff, 0, self.preview_columns)
    }

    fn draw(&mut self, frame: &mut Frame) {
        let (theme, index) = (self.theme, self.index());
        let [top, middle] = Layout::vertical([Length(1), Fill(1)]).areas(frame.area());
        let [left, right] = Layout::horizontal([Fill(2), Fill(3)]).areas(middle);
        let prompt = Line::from_iter([theme.span(Tone::Strong, " Switch to: "), theme.span(Tone::Plain, &self.typed)]);
        frame.set_cursor_position((prompt.width() as u16, top.y));
        frame.render_widget(prompt, top);

        let list = left.inner(Margin::new(1, 1));
        frame.render_widget(draw::panel(theme).title_bottom(theme.span(Tone::Faint, " Enter goes, Esc stays ")), left);
        let shown = self.choices.iter().enumerate().skip((index + 1).saturating_sub(list.height.into()));
        for ((position, (entry, _)), place) in shown.zip(list.rows()) {
            frame.render_widget(entry.line(theme, list.width.into(), position == index), place);
        }

        let inner = right.inner(Margin::new(2, 1));
        self.preview_columns = inner.width;
        frame.render_widget(draw::panel(theme), right);
        let Some((entry, path)) = self.choices.get(index) else { return };
        let mut content = vec![(Tone::Plain, path.display().to_string())];
        if entry.row.is_some() {
            content.extend(draw::summary(entry, inner.width.into()).into_iter().chain([(Tone::Plain, String::new())]));
            let diff = self.preview.iter().filter(|(subject, _)| subject.name.as_str() == entry.name);
            content.extend(diff.flat_map(|(_, lines)| lines.iter().take(inner.height.into()).cloned()));
        }
        frame.render_widget(
            draw::lines(theme, pane::visible(&content, Tab::Diff, (inner.width.into(), inner.height.into()), &mut 0)),
            inner,
        );
    }
}
