//! What each key and click means in the dashboard.

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::actions::{Action, Intent, Question};
use super::pane::Tab;
use super::state::{Field, Mode, State};
use super::theme::Tone;
use crate::store::{self, Name};
use crate::text;

pub(super) const HELP: [(&str, &str); 18] = [
    ("↑ ↓ j k", "choose a worktree; g and G: the first, the last"),
    ("Tab 1-4", "the log, the diff, the check, the conflicts"),
    ("PgUp PgDn", "scroll; also K and J, and the mouse wheel"),
    ("/", "filter by name or state; Esc clears"),
    ("n", "spawn a new task"),
    ("m", "send a message; M interrupts the agent first"),
    ("a Enter", "attach to the agent; Ctrl-Z comes back"),
    ("s", "stop the worker"),
    ("r", "resume it"),
    ("l", "land it; L lands all that is done"),
    ("f", "land it, and have its agent fix what fails"),
    ("A", "approve its change to the check, and land it"),
    ("d", "remove it, to the trash"),
    ("c", "clean up all that has landed"),
    ("u", "undo the last landing, removal or sync"),
    ("q", "quit; the workers go on"),
    ("", ""),
    ("≠", "would conflict with other work"),
];

/// Applies a key or a paste to a line that is being typed.
pub(super) fn edit(line: &mut String, event: &Event) {
    match event {
        Event::Paste(text) => *line += &text.replace("\r\n", "\n").replace('\r', "\n"),
        Event::Key(key) => match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char(letter), false) => line.push(letter),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => drop(line.pop()),
            (KeyCode::Char('u'), true) => line.clear(),
            (KeyCode::Char('w'), true) => line.truncate(line.trim_end().rfind(' ').map_or(0, |space| space + 1)),
            _ => {}
        },
        _ => {}
    }
}

pub(super) fn is_cancel(key: &KeyEvent) -> bool {
    key.code == KeyCode::Esc || (key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL))
}

/// The task's first words, as a name.
fn name_for(task: &str) -> String {
    let words =
        task.split(|letter: char| !letter.is_alphanumeric()).filter(|word| word.chars().count() > 2 && *word != "the");
    Vec::from_iter(words.take(3)).join("-").to_lowercase()
}

impl State {
    pub(super) fn handle(&mut self, event: &Event) -> Option<Intent> {
        if let Event::Key(_) = event {
            (self.said, self.follows_selection) = (None, true);
        }
        match (std::mem::replace(&mut self.mode, Mode::Browsing), event) {
            (Mode::Browsing, Event::Key(key)) => return self.browse(key),
            (Mode::Browsing, Event::Mouse(mouse)) => self.point(mouse),
            (Mode::Help, Event::Key(_) | Event::Mouse(_)) => {}
            (Mode::Asking(question), Event::Key(key)) => {
                return (key.code == KeyCode::Char('y')).then_some(question.if_yes);
            }
            (Mode::Typing(Field::Filter, _), Event::Key(key)) if is_cancel(key) => self.set_filter(""),
            (Mode::Typing(..), Event::Key(key)) if is_cancel(key) => {}
            (Mode::Typing(field, line), Event::Key(key)) if key.code == KeyCode::Enter => {
                return self.submit(field, line);
            }
            (Mode::Typing(field, mut line), event) => {
                edit(&mut line, event);
                if let Field::Filter = field {
                    self.set_filter(&line);
                }
                self.mode = Mode::Typing(field, line);
            }
            (mode, _) => self.mode = mode,
        }
        None
    }

    fn set_filter(&mut self, filter: &str) {
        filter.clone_into(&mut self.filter);
        self.arrange();
    }

    fn submit(&mut self, field: Field, line: String) -> Option<Intent> {
        match field {
            _ if line.trim().is_empty() => {}
            Field::Filter => {}
            Field::Task => self.mode = Mode::Typing(Field::NameFor { task: line.clone() }, name_for(&line)),
            Field::NameFor { task } => match Name::from_word(line.trim()) {
                Ok(name) => return Some(Intent::Run(Action::Spawn { name, task })),
                // What was typed as the task must not be lost to a bad name.
                Err(error) => {
                    (self.said, self.mode) =
                        (Some((Tone::Bad, error.to_string())), Mode::Typing(Field::NameFor { task }, line))
                }
            },
            Field::Message { name, now } => return Some(Intent::Run(Action::Send { name, text: line, now })),
        }
        None
    }

    fn ask(&mut self, text: String, if_yes: Intent) -> Option<Intent> {
        self.mode = Mode::Asking(Question { text, if_yes });
        None
    }

    fn browse(&mut self, key: &KeyEvent) -> Option<Intent> {
        let (page, tab) = (self.places.pane.height.saturating_sub(1).max(1) as isize, self.tab as usize);
        match key.code {
            KeyCode::Esc => self.set_filter(""),
            code if code == KeyCode::Char('q') || is_cancel(key) => {
                let question =
                    format!("Interrupt {} under way, and quit?", text::count(self.running_commands, "command"));
                return if self.running_commands == 0 { Some(Intent::Quit) } else { self.ask(question, Intent::Quit) };
            }
            _ if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => {}
            KeyCode::Down | KeyCode::Char('j') => self.select(self.selected + 1),
            KeyCode::Up | KeyCode::Char('k') => self.select(self.selected.saturating_sub(1)),
            KeyCode::Home | KeyCode::Char('g') => self.select(0),
            KeyCode::End | KeyCode::Char('G') => self.select(usize::MAX),
            KeyCode::Tab | KeyCode::Right => self.show(Tab::ALL[(tab + 1) % 4]),
            KeyCode::BackTab | KeyCode::Left => self.show(Tab::ALL[(tab + 3) % 4]),
            KeyCode::Char(digit @ '1'..='4') => self.show(Tab::ALL[digit as usize - '1' as usize]),
            KeyCode::PageDown | KeyCode::Char(' ') => self.scroll_by(page),
            KeyCode::PageUp => self.scroll_by(-page),
            KeyCode::Char('J') => self.scroll_by(1),
            KeyCode::Char('K') => self.scroll_by(-1),
            KeyCode::Char('?') => self.mode = Mode::Help,
            KeyCode::Char('/') => self.mode = Mode::Typing(Field::Filter, self.filter.clone()),
            KeyCode::Char('n') => self.mode = Mode::Typing(Field::Task, String::new()),
            KeyCode::Char('c') => return Some(Intent::Run(Action::Cleanup)),
            KeyCode::Char('u') => return Some(Intent::Run(Action::PlanUndo)),
            KeyCode::Char('L') => {
                let rows = self.entries.iter().filter_map(|entry| entry.row.as_ref());
                let done = rows.filter(|row| row.status.worktree.state == store::State::Done);
                let uncommitted = done.filter_map(|row| row.status.uncommitted_files).sum();
                let all = Action::Land { name: None, commit: uncommitted > 0, fix: false, approve: false, terms: None };
                return self.ask(format!("Land all that is done{}?", with_files(uncommitted)), Intent::Run(all));
            }
            KeyCode::Enter => return self.act_on_selected('a'),
            KeyCode::Char(letter) => return self.act_on_selected(letter),
            _ => {}
        }
        None
    }

    fn act_on_selected(&mut self, letter: char) -> Option<Intent> {
        let status = self.entry()?.row.as_ref()?.status.clone();
        let (name, uncommitted) = (status.worktree.name.clone(), status.uncommitted_files.unwrap_or(0));
        let land = Action::Land {
            name: Some(name.clone()),
            commit: uncommitted > 0,
            fix: letter == 'f',
            approve: letter == 'A',
            terms: None,
        };
        let commit = with_files(uncommitted);
        match letter {
            'm' | 'M' => self.mode = Mode::Typing(Field::Message { name, now: letter == 'M' }, String::new()),
            'a' if status.worktree.state.is_live() && !status.worktree.interactive => {
                let question = format!("End the worker of {name}, and take its session over?");
                return self.ask(question, Intent::Attach { name, takes_over: true });
            }
            'a' => return Some(Intent::Attach { name, takes_over: false }),
            's' => return self.ask(format!("Stop {name}?"), Intent::Run(Action::Stop(name))),
            'r' => return Some(Intent::Run(Action::Resume(name))),
            'A' => {
                return self.ask(
                    format!("Approve the changes of {name} to the check, and land it{commit}?"),
                    Intent::Run(land),
                );
            }
            'l' | 'f' if uncommitted > 0 => return self.ask(format!("Land {name}{commit}?"), Intent::Run(land)),
            'l' | 'f' => return Some(Intent::Run(land)),
            'd' => return self.ask(format!("Remove {name}?"), Intent::Run(Action::Remove { name, force: false })),
            _ => {}
        }
        None
    }

    fn point(&mut self, mouse: &MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        self.follows_selection = true;
        match (mouse.kind, at.x >= self.places.pane.x) {
            (MouseEventKind::ScrollDown, true) => self.scroll_by(3),
            (MouseEventKind::ScrollUp, true) => self.scroll_by(-3),
            (MouseEventKind::ScrollDown, false) => self.select(self.selected + 1),
            (MouseEventKind::ScrollUp, false) => self.select(self.selected.saturating_sub(1)),
            (MouseEventKind::Down(_), _) => {
                if let Some(&(_, index)) = self.places.entries.iter().find(|(place, _)| place.contains(at)) {
                    self.select(index);
                } else if let Some(&(_, tab)) = self.places.tabs.iter().find(|(place, _)| place.contains(at)) {
                    self.show(tab);
                }
            }
            _ => {}
        }
    }
}

fn with_files(uncommitted: usize) -> String {
    if uncommitted > 0 { format!(", with {}", text::count(uncommitted, "uncommitted file")) } else { String::new() }
}
