//! Styles from the terminal's own palette, on its own background, so that they suit light and dark alike.

use ratatui::style::{Color, Style};
use ratatui::text::Span;

use crate::text;

/// What a piece of text means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Busy,
    Needy,
    Bad,
}

/// Without colours, every meaning still has its own sign or word.
#[derive(Clone, Copy)]
pub(super) struct Theme {
    pub(super) has_colour: bool,
}

impl Theme {
    pub(super) fn style(self, tone: Tone) -> Style {
        let coloured = |colour| if self.has_colour { Style::new().fg(colour) } else { Style::new() };
        match tone {
            Tone::Plain => Style::new(),
            Tone::Strong => Style::new().bold(),
            Tone::Faint => Style::new().dim(),
            Tone::Good => coloured(Color::Green),
            Tone::Busy => coloured(Color::Cyan),
            // Yellow cannot be read on white.
            Tone::Needy => coloured(Color::Magenta),
            Tone::Bad => coloured(Color::Red),
        }
    }

    /// The only way from any text to the screen. It spells control characters out.
    pub(super) fn span(self, tone: Tone, text: impl AsRef<str>) -> Span<'static> {
        Span::styled(text::printable(text.as_ref().replace('\t', "    ")), self.style(tone))
    }
}
