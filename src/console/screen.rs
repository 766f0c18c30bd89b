//! What a program has drawn on its terminal: for a viewer that comes later, and as plain text for the log.

use std::collections::BTreeSet;

use anstyle_parse::{Params, Parser, Perform};
use avt::observer::Transcript;

use super::paint;
use crate::error::Result;
use crate::process::terminal::Size;

/// The private modes that make a terminal report the mouse, the focus and a change of theme.
const REPORTING_MODES: [u16; 6] = [1000, 1002, 1003, 1004, 1006, 2031];
/// A screen takes memory by its area.
const LARGEST: u16 = 1000;

/// Follows a program's output.
pub(super) struct Screen {
    terminal: avt::Terminal,
    transcript: Transcript,
    /// The start of a character whose rest has not come yet.
    unfinished: Vec<u8>,
    parser: Parser,
    requests: Requests,
}

/// What the program has asked of its terminal, apart from drawing.
#[derive(Default)]
struct Requests {
    reporting: BTreeSet<u16>,
    /// The flags of kitty's keyboard protocol, which are a stack.
    keyboard: Vec<u16>,
    other_keys: u16,
    questions: Vec<Question>,
}

#[derive(Clone, Copy)]
enum Question {
    CursorPosition,
    Identity,
}

impl Perform for Requests {
    fn csi_dispatch(&mut self, parameters: &Params, prefix: &[u8], _: bool, action: u8) {
        let numbers: Vec<_> = parameters.iter().map(|parts| parts[0]).collect();
        match (prefix, action, &numbers[..]) {
            (b"?", b'h', modes) => self.reporting.extend(modes.iter().filter(|mode| REPORTING_MODES.contains(mode))),
            (b"?", b'l', modes) => self.reporting.retain(|mode| !modes.contains(mode)),
            (b">", b'u', &[flags]) if self.keyboard.len() < 16 => self.keyboard.push(flags),
            (b"<", b'u', _) => drop(self.keyboard.pop()),
            (b">", b'm', [4, level @ ..]) => self.other_keys = level.first().copied().unwrap_or(0),
            (b"", b'n', [6]) => self.questions.push(Question::CursorPosition),
            (b"", b'c', [] | [0]) => self.questions.push(Question::Identity),
            _ => {}
        }
    }
}

fn bounded(size: Size) -> (usize, usize) {
    (size.columns.clamp(2, LARGEST).into(), size.rows.clamp(1, LARGEST).into())
}

impl Screen {
    pub(super) fn new(size: Size) -> Result<Screen> {
        let (columns, rows) = bounded(size);
        let (terminal, transcript) = (avt::Terminal::new(columns, rows)?, Transcript::new());
        Ok(Screen {
            terminal,
            transcript,
            unfinished: Vec::new(),
            parser: Parser::default(),
            requests: Requests::default(),
        })
    }

    /// Gives the lines that have scrolled out of sight.
    pub(super) fn feed(&mut self, output: &[u8]) -> Vec<String> {
        output.iter().for_each(|&byte| self.parser.advance(&mut self.requests, byte));
        self.unfinished.extend(output);
        let rest = self.unfinished.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let whole: Vec<_> = self.unfinished.drain(..self.unfinished.len() - rest).collect();
        self.terminal.feed_with(&*String::from_utf8_lossy(&whole), &mut self.transcript)
    }

    pub(super) fn resize(&mut self, size: Size) -> Vec<String> {
        let (columns, rows) = bounded(size);
        self.terminal.resize_with(columns, rows, &mut self.transcript)
    }

    /// What a terminal would answer to the questions so far. Some programs give up without that.
    pub(super) fn take_answers(&mut self) -> String {
        let answer = |question| match question {
            Question::CursorPosition => format!("\x1b[{}R", self.cursor()),
            Question::Identity => "\x1b[?62c".to_owned(),
        };
        let answers = self.requests.questions.iter().copied().map(answer).collect();
        self.requests.questions.clear();
        answers
    }

    fn cursor(&self) -> String {
        let cursor = self.terminal.cursor();
        format!("{};{}", cursor.row + 1, (cursor.col + 1).min(self.terminal.size().0))
    }

    /// Brings an empty terminal to this state.
    pub(super) fn redraw(&self) -> String {
        let Requests { reporting, keyboard, other_keys, .. } = &self.requests;
        let mut codes = paint::rows(self.terminal.primary_screen());
        if self.terminal.active_screen_kind() == avt::ScreenKind::Alternate {
            codes += &format!("\x1b[?1049h{}", paint::rows(self.terminal.screen()));
        }
        codes += &format!("\x1b[{}H", self.cursor());
        let modes = [
            (self.terminal.cursor_key_app_mode(), "1h"),
            (!self.terminal.cursor().visible, "25l"),
            (self.takes_pastes(), "2004h"),
        ];
        codes.extend(modes.iter().filter(|(is_set, _)| *is_set).map(|(_, mode)| format!("\x1b[?{mode}")));
        codes.extend(reporting.iter().map(|mode| format!("\x1b[?{mode}h")));
        codes.extend(keyboard.iter().map(|flags| format!("\x1b[>{flags}u")));
        codes.extend((*other_keys > 0).then(|| format!("\x1b[>4;{other_keys}m")));
        codes
    }

    /// Takes a terminal from this state back to the one that a shell expects.
    pub(super) fn leave(&self) -> String {
        let Requests { reporting, keyboard, other_keys, .. } = &self.requests;
        let mut codes: String = reporting.iter().map(|mode| format!("\x1b[?{mode}l")).collect();
        codes += &"\x1b[<u".repeat(keyboard.len());
        codes.extend((*other_keys > 0).then_some("\x1b[>4m"));
        codes.extend((self.terminal.active_screen_kind() == avt::ScreenKind::Alternate).then_some("\x1b[?1049l"));
        let used =
            self.terminal.primary_screen().visible_rows().enumerate().filter(|(_, row)| !row.text().trim().is_empty());
        let last_row = used.last().map_or(0, |(index, _)| index) + 1;
        codes + &format!("\x1b[0m\x1b[r\x1b[?1l\x1b[?7h\x1b[?25h\x1b[?2004l\x1b[{last_row}H\r\n")
    }

    pub(super) fn takes_pastes(&self) -> bool {
        self.terminal.bracketed_paste_mode()
    }

    /// What is in sight.
    pub(super) fn text(&self) -> String {
        let lines: Vec<_> = self.terminal.screen().text().iter().map(|line| line.trim_end().to_owned()).collect();
        lines.join("\n").trim_end().to_owned()
    }

    /// The lines that never scrolled out of sight. The screen is empty afterwards.
    pub(super) fn take_rest(&mut self) -> Vec<String> {
        let mut rest = std::mem::take(&mut self.transcript).finish(&self.terminal);
        rest.truncate(rest.iter().rposition(|line| !line.trim().is_empty()).map_or(0, |last| last + 1));
        self.terminal.feed("\x1bc");
        rest
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SIZE: Size = Size { columns: 10, rows: 3 };

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]

        #[test]
        fn output_may_be_cut_anywhere(text in "(é|漢|a| |\r\n|\x1b\\[1m|\x1b\\[\\?1000h){0,40}", cut in 1..9usize) {
            let (mut whole, mut pieces) = (Screen::new(SIZE).unwrap(), Screen::new(SIZE).unwrap());
            let scrolled: Vec<_> = text.as_bytes().chunks(cut).flat_map(|piece| pieces.feed(piece)).collect();
            prop_assert_eq!((scrolled, pieces.redraw()), (whole.feed(text.as_bytes()), whole.redraw()));
        }
    }

    #[test]
    fn leaving_switches_off_what_the_program_has_switched_on() {
        let (mut screen, mut viewer) = (Screen::new(SIZE).unwrap(), Screen::new(SIZE).unwrap());
        screen.feed(b"shell\x1b[?1049h\x1b[?1002;1006;2004h\x1b[>1u\x1b[>4;2m\x1b[2;3Hfull\x1b[6n");
        assert_eq!(screen.take_answers(), "\x1b[2;7R");
        viewer.feed(screen.redraw().as_bytes());
        assert_eq!((viewer.text(), viewer.leave()), ("\n  full".to_owned(), screen.leave()));
        viewer.feed(screen.leave().as_bytes());
        assert_eq!((viewer.text().as_str(), viewer.takes_pastes()), ("shell", false));
        assert_eq!(viewer.leave(), Screen::new(SIZE).unwrap().leave());
    }
}
