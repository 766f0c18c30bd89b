//! A verb's result as text or JSON, and the exit code.

use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;
use serde_json::{Map, Value};

use super::common::Common;
use super::output::{self, BAD, BUSY};
use crate::error::{Error, Kind, Result, hint_of};
use crate::verbs::envelope::Envelope;

/// The exit codes.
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
    report: Option<Value>,
    text: String,
    exit: Exit,
    /// What went wrong besides, after some of the work was done.
    errors: Vec<Error>,
    /// The last step of a command that counts as unfinished until the user has its result.
    pub(super) once_printed: Option<Box<dyn FnOnce()>>,
}

impl Answer {
    pub(super) fn new(report: &impl Serialize, text: impl Into<String>) -> Answer {
        match serde_json::to_value(report) {
            Ok(report) => Answer { report: Some(report), ..Answer::only_text(text) },
            Err(error) => Answer::only_text(text).with_errors([error.into()]),
        }
    }

    pub(super) fn only_text(text: impl Into<String>) -> Answer {
        Answer { report: None, text: text.into(), exit: Exit::Done, errors: Vec::new(), once_printed: None }
    }

    pub(super) fn nothing() -> Answer {
        Answer::only_text("")
    }

    pub(super) fn exiting(self, exit: Exit) -> Answer {
        Answer { exit, ..self }
    }

    pub(super) fn with_errors(mut self, errors: impl IntoIterator<Item = Error>) -> Answer {
        self.errors.extend(errors);
        self
    }

    pub(super) fn with_more_text(self, more: &str) -> Answer {
        Answer { text: self.text + more, ..self }
    }

    /// For text that only confirms success, which `-q` leaves out.
    pub(super) fn unless_quiet(self, common: &Common) -> Answer {
        if common.quiet && self.exit == Exit::Done { Answer { text: String::new(), ..self } } else { self }
    }
}

/// Prints the result: as JSON if there are `json_warnings` to go with that, and otherwise as text.
pub(super) fn finish(result: Result<Answer>, json_warnings: Option<Vec<String>>) -> ExitCode {
    let is_closed_pipe = |error: &Error| {
        error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    };
    let mut answer = match result {
        Ok(answer) => answer,
        Err(error) if is_closed_pipe(&error) => Answer::nothing(),
        Err(error) => Answer::nothing().with_errors([error]),
    };
    if let Some(first) = answer.errors.first() {
        answer.exit = if matches!(Kind::of(first), Kind::Usage | Kind::Config) { Exit::Usage } else { Exit::Failed };
        answer.report.get_or_insert(Value::Object(Map::new()));
    }
    let printed = match answer.report.zip(json_warnings) {
        Some((report, warnings)) => print_json(&Envelope::new(report, warnings, answer.errors.first())),
        None => output::to_stdout(&answer.text),
    };
    if let Some(last_step) = answer.once_printed {
        last_step();
    }
    for error in &answer.errors {
        output::to_stderr(BAD.bold(), "error: ", &format!("{error:#}"));
        if let Some(hint) = hint_of(error) {
            output::to_stderr(BUSY, "hint: ", hint);
        }
    }
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            output::to_stderr(BAD.bold(), "error: ", &format!("cannot print the result: {error}"));
            Exit::Failed.into()
        }
        _ => answer.exit.into(),
    }
}

fn print_json(envelope: &Envelope<Value>) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string_pretty(envelope)?)
}
