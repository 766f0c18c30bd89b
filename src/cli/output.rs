//! Results go to stdout; progress, warnings and errors to stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Mutex;

use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};

use super::common::Common;
use crate::error::{Error, Kind, Result, hint_of};
use crate::notice::{self, Level};
use crate::text::{printable, printable_lines, shortened};

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const BUSY: Style = AnsiColor::Cyan.on_default();
pub(super) const UNSURE: Style = AnsiColor::Yellow.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default();

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    NeedsPerson = 3,
    TimedOut = 124,
    Interrupted = 130,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> ExitCode {
        ExitCode::from(exit as u8)
    }
}

/// A verb's result, in both forms.
pub(super) struct Answer {
    /// `None` when the verb has streamed its output already.
    pub(super) json: Option<Value>,
    pub(super) text: String,
    pub(super) exit: Exit,
    /// What went wrong besides, after some of the work was done.
    pub(super) errors: Vec<Error>,
    /// The last step of a command that counts as unfinished until the user has its result.
    pub(super) once_printed: Option<Box<dyn FnOnce() -> Result<()>>>,
}

impl Answer {
    pub(super) fn new(json: Value, text: impl Into<String>) -> Answer {
        Answer { json: Some(json), text: text.into(), exit: Exit::Done, errors: Vec::new(), once_printed: None }
    }

    pub(super) fn nothing() -> Answer {
        Answer { json: None, text: String::new(), exit: Exit::Done, errors: Vec::new(), once_printed: None }
    }

    pub(super) fn exiting(self, exit: Exit) -> Answer {
        Answer { exit, ..self }
    }

    /// Adds the text and the keys of a second step of the same command.
    pub(super) fn append(&mut self, next: Answer) {
        self.text += &next.text;
        if let (Some(Value::Object(keys)), Some(Value::Object(more))) = (&mut self.json, next.json) {
            keys.extend(more);
        }
    }

    /// For text that only confirms success, which `-q` leaves out.
    pub(super) fn unless_quiet(self, common: &Common) -> Answer {
        if common.quiet && self.exit == Exit::Done { Answer { text: String::new(), ..self } } else { self }
    }
}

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

/// In its two largest units, such as `3m07s` or `2d04h`.
pub(super) fn span(duration: jiff::SignedDuration) -> String {
    match duration.as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds @ ..86400 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d{:02}h", seconds / 86400, seconds / 3600 % 24),
    }
}

pub(super) fn start(common: &Common) {
    match common.color {
        clap::ColorChoice::Auto => anstream::ColorChoice::Auto,
        clap::ColorChoice::Always => anstream::ColorChoice::Always,
        clap::ColorChoice::Never => anstream::ColorChoice::Never,
    }
    .write_global();
    let least = match (common.verbose, common.quiet) {
        (true, _) => Level::Trace,
        (false, true) => Level::Warning,
        (false, false) => Level::Progress,
    };
    notice::listen(least, print_notice);
}

pub(super) fn print_notice(level: Level, text: &str) {
    static WARNED: Mutex<Vec<String>> = Mutex::new(Vec::new());
    if let Some(mut warned) = (level == Level::Warning).then(|| WARNED.lock().ok()).flatten() {
        // A command may read the same damaged file many times.
        if warned.iter().any(|earlier| earlier == text) {
            return;
        }
        warned.push(text.to_owned());
    }
    match level {
        Level::Trace => to_stderr(DIM, "$ ", text),
        Level::Live => draw_live_line(text),
        Level::Progress => to_stderr(PLAIN, "", text),
        Level::Hint => to_stderr(BUSY, "hint: ", text),
        Level::Warning => to_stderr(UNSURE.bold(), "warning: ", text),
    }
}

fn to_stderr(style: Style, label: &str, text: &str) {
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

pub(super) fn versioned(content: Value) -> Value {
    let mut object = json!({ "version": 1 });
    if let (Some(object), Value::Object(content)) = (object.as_object_mut(), content) {
        object.extend(content);
    }
    object
}

pub(super) fn finish(result: Result<Answer>, wants_json: bool) -> ExitCode {
    let is_closed_pipe = |error: &Error| {
        error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    };
    let mut answer = match result {
        Ok(answer) => answer,
        Err(error) if is_closed_pipe(&error) => Answer::nothing(),
        Err(error) => Answer { errors: vec![error], ..Answer::new(json!({}), "") },
    };
    if let Some(first) = answer.errors.first() {
        answer.exit = if matches!(Kind::of(first), Kind::Usage | Kind::Config) { Exit::Usage } else { Exit::Failed };
        let error = json!({ "kind": Kind::of(first), "message": format!("{first:#}"), "hint": hint_of(first) });
        answer.json.get_or_insert_with(|| json!({}))["error"] = error;
    }
    let printed = match answer.json {
        Some(json) if wants_json => writeln!(io::stdout(), "{:#}", versioned(json)),
        _ => to_stdout(&answer.text),
    };
    if let Some(last_step) = answer.once_printed {
        notice::warn_on_error(last_step());
    }
    for error in &answer.errors {
        to_stderr(BAD.bold(), "error: ", &format!("{error:#}"));
        hint_of(error).into_iter().for_each(|hint| to_stderr(BUSY, "hint: ", hint));
    }
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            to_stderr(BAD.bold(), "error: ", &format!("cannot print the result: {error}"));
            Exit::Failed.into()
        }
        _ => answer.exit.into(),
    }
}
