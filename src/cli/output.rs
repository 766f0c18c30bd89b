//! Results go to stdout; progress, warnings and errors to stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Mutex;

use anstyle::{AnsiColor, Style};

use crate::reporter::{Level, Listener};
use crate::text::{printable, printable_lines, shortened};

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const BUSY: Style = AnsiColor::Cyan.on_default();
pub(super) const UNSURE: Style = AnsiColor::Yellow.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default();

/// Users' text in a style. It cannot bring escape codes of its own.
pub(super) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", printable(text))
}

pub(super) fn indented(text: &str, margin: &str) -> String {
    printable_lines(text).lines().map(|line| format!("{margin}{line}\n")).collect()
}

pub(super) fn bytes(count: u64) -> String {
    let (mut amount, mut units) = (count as f64 / 1024.0, ["KiB", "MiB", "GiB", "TiB"].as_slice());
    while amount >= 1024.0 && units.len() > 1 {
        (amount, units) = (amount / 1024.0, &units[1..]);
    }
    format!("{amount:.*} {}", usize::from(amount < 10.0 && units[0] != "KiB"), units[0])
}

/// Sets up what holds for the whole process: colour, and the diagnostics of `-v`.
pub(super) fn start(color: clap::ColorChoice, verbose: bool) {
    match color {
        clap::ColorChoice::Auto => anstream::ColorChoice::Auto,
        clap::ColorChoice::Always => anstream::ColorChoice::Always,
        clap::ColorChoice::Never => anstream::ColorChoice::Never,
    }
    .write_global();
    if verbose && log::set_logger(&Diagnostics).is_ok() {
        log::set_max_level(log::LevelFilter::Debug);
    }
}

/// Prints what boop logs, and nothing of its libraries'.
struct Diagnostics;

impl log::Log for Diagnostics {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            to_stderr(DIM, "$ ", &record.args().to_string());
        }
    }

    fn flush(&self) {}
}

/// Prints a call's notices on standard error.
pub(super) struct Terminal {
    only_warnings: bool,
    /// Kept only for JSON, since a run may go on for days.
    warnings: Option<Mutex<Vec<String>>>,
}

impl Terminal {
    pub(super) fn new(only_warnings: bool, keeps_warnings: bool) -> Terminal {
        Terminal { only_warnings, warnings: keeps_warnings.then(Mutex::default) }
    }

    pub(super) fn only_warnings() -> Terminal {
        Terminal::new(true, false)
    }

    pub(super) fn take_warnings(&self) -> Vec<String> {
        let kept = self.warnings.as_ref().and_then(|warnings| warnings.lock().ok());
        kept.map(|mut warnings| std::mem::take(&mut *warnings)).unwrap_or_default()
    }
}

impl Listener for Terminal {
    fn notice(&self, level: Level, text: &str) {
        match level {
            Level::Warning => {
                to_stderr(UNSURE.bold(), "warning: ", text);
                if let Some(Ok(mut warnings)) = self.warnings.as_ref().map(Mutex::lock) {
                    warnings.push(text.to_owned());
                }
            }
            _ if self.only_warnings => {}
            Level::Live => draw_live_line(text),
            Level::Progress => to_stderr(PLAIN, "", text),
            Level::Hint => to_stderr(BUSY, "hint: ", text),
        }
    }

    fn shows_progress(&self) -> bool {
        !self.only_warnings
    }
}

pub(super) fn to_stderr(style: Style, label: &str, text: &str) {
    let line = format!("{style}{label}{style:#}{}\n", printable_lines(text).replace('\n', "\n  "));
    let _in_one_piece = io::stderr().lock();
    let shown = LIVE_LINE.lock().map(|line| line.clone()).unwrap_or_default();
    draw_live_line("");
    let _ = anstream::stderr().write_all(line.as_bytes());
    draw_live_line(&shown);
}

static LIVE_LINE: Mutex<String> = Mutex::new(String::new());

/// Replaces the last line of a terminal, below what has been said. A log gets none.
fn draw_live_line(text: &str) {
    let mut stderr = io::stderr().lock();
    if let (Ok(size), Ok(mut shown)) = (rustix::termios::tcgetwinsize(&stderr), LIVE_LINE.lock())
        && *shown != text
    {
        let _ = write!(stderr, "\r\x1b[K{}", shortened(&printable(text), usize::from(size.ws_col).max(20) - 1));
        text.clone_into(&mut shown);
    }
}

pub(super) fn to_stdout(text: &str) -> io::Result<()> {
    let mut stdout = anstream::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
}
