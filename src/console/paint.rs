//! A screen's rows, in the codes that every terminal knows.

use anstyle::{Ansi256Color, Color, Effects, RgbColor, Style};
use avt::Pen;

/// For a terminal that is empty.
pub(super) fn rows(screen: avt::Screen) -> String {
    let mut codes = String::new();
    for (number, row) in (1..).zip(screen.visible_rows()) {
        let runs: Vec<_> = row.chunks(|one, other| one.pen() != other.pen()).collect();
        codes += &format!("\x1b[{number}H");
        for (index, cells) in runs.iter().enumerate() {
            let (pen, text) = (cells[0].pen(), String::from_iter(cells.iter().map(avt::Cell::char)));
            let text = if index + 1 == runs.len() && pen.is_default() { text.trim_end() } else { &text };
            codes += &format!("{0}{text}{0:#}", style(pen));
        }
    }
    codes
}

fn style(pen: &Pen) -> Style {
    let colour = |colour| match colour {
        avt::Color::Indexed(index) => Color::Ansi256(Ansi256Color(index)),
        avt::Color::RGB(rgb) => Color::Rgb(RgbColor(rgb.r, rgb.g, rgb.b)),
    };
    let effects = [
        (pen.is_bold(), Effects::BOLD),
        (pen.is_faint(), Effects::DIMMED),
        (pen.is_italic(), Effects::ITALIC),
        (pen.is_underline(), Effects::UNDERLINE),
        (pen.is_strikethrough(), Effects::STRIKETHROUGH),
        (pen.is_inverse(), Effects::INVERT),
    ];
    let plain = Style::new().fg_color(pen.foreground().map(colour)).bg_color(pen.background().map(colour));
    effects.into_iter().filter(|(is_on, _)| *is_on).fold(plain, |style, (_, effect)| style | effect)
}
