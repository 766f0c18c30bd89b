//! What one run's output says about it.

use std::fs::File;
use std::io::{BufReader, Seek, SeekFrom};
use std::mem;
use std::path::Path;

use jiff::{Timestamp, ZonedDateTime};

use super::line::{self, Line};
use super::{reset_time, rules_in};
use crate::config::output_rules::{Output, Rule};
use crate::error::{AtPath, Result};
use crate::store::{Record, Store, Worker};

/// How many of the last plain lines may explain a failure. A stack trace can follow the cause.
const LAST_LINES: usize = 20;
/// Far more than is shown, so that no secret is cut in two before it is masked.
const KEPT_BYTES: usize = 8192;

/// The record with what its agent has reported since that was last stored, unless that is too much for a quick look.
pub(crate) fn with_unread(store: &Store, mut record: Record) -> Record {
    const QUICK_BYTES: u64 = 8 << 20;
    let log = store.record_dir(record.name()).log();
    let is_quick = |from: &u64| log.metadata().is_ok_and(|log| (from + 1..from + QUICK_BYTES).contains(&log.len()));
    if let Some(mut summary) = record.worker.unread_from.filter(is_quick).map(OutputSummary::starting_at)
        && let Ok(rules) = rules_in(store, record.name())
        && summary.catch_up(&log, &rules).is_ok()
    {
        summary.add_to(&mut record.worker);
    }
    record
}

/// A cost or a number of tokens that is not in the record yet.
#[derive(Debug, Default)]
struct Tally {
    added: Option<f64>,
    session_total: Option<f64>,
}

impl Tally {
    fn take(&mut self, line: &Line, rules: &[Rule]) -> bool {
        let mut of_line = None;
        for (rule, number) in line.numbers(rules) {
            *if rule.total { &mut of_line } else { &mut self.added }.get_or_insert(0.0) += number;
        }
        // A run that could not open its session reports zero, which says nothing about that session.
        self.session_total = of_line.filter(|total| *total > 0.0).or(self.session_total).or(of_line);
        line.numbers(rules).any(|(_, number)| number > 0.0)
    }

    /// What is new, given the session's total so far. A total below that one has started from zero again.
    fn increase(self, known_total: &mut f64) -> Option<f64> {
        let beyond = self.session_total.map(|total| match total {
            0.0 => 0.0,
            total => total - Some(mem::replace(known_total, total)).filter(|known| *known <= total).unwrap_or(0.0),
        });
        self.added.into_iter().chain(beyond).reduce(|sum, part| sum + part)
    }
}

/// Grows as the log does.
#[derive(Debug, Default)]
pub(crate) struct OutputSummary {
    read_to: u64,
    pub(crate) session: Option<String>,
    cost: Tally,
    tokens: Tally,
    denied: usize,
    pub(crate) failure: Option<String>,
    limit_event: Option<String>,
    resets: Option<Timestamp>,
    has_events: bool,
    /// The model has answered, so its service is up.
    pub(crate) was_answered: bool,
    /// It has done something since the last proper end of a turn.
    pub(crate) is_mid_turn: bool,
    /// What the model has said since it last used a tool.
    pub(crate) last_words: String,
    /// The plain lines since the last event of interest.
    last_lines: Vec<String>,
}

impl OutputSummary {
    pub(crate) fn starting_at(offset: u64) -> OutputSummary {
        OutputSummary { read_to: offset, ..OutputSummary::default() }
    }

    /// Reads the whole lines that are new.
    pub(crate) fn catch_up(&mut self, log: &Path, rules: &Output) -> Result<()> {
        self.read(log, rules).map(drop)
    }

    /// Reads all that is left of a run that has ended.
    pub(crate) fn finish(&mut self, log: &Path, rules: &Output) -> Result<()> {
        let rest = self.read(log, rules)?;
        self.take(&Line::new(&rest), rules);
        Ok(())
    }

    fn read(&mut self, log: &Path, rules: &Output) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if rules.is_read() {
            let mut reader = BufReader::new(File::open(log).at("read", log)?);
            reader.seek(SeekFrom::Start(self.read_to))?;
            while line::read_line(&mut reader, &mut bytes)? {
                self.take(&Line::new(&bytes), rules);
                self.read_to += mem::take(&mut bytes).len() as u64;
            }
        }
        Ok(bytes)
    }

    fn take(&mut self, line: &Line, rules: &Output) {
        // The id goes into a command, where it must not pass for a flag.
        let mut ids = line.picked(&rules.session).map(|(_, id)| id.trim().to_owned());
        self.session = ids.find(|id| !id.is_empty() && id.len() <= 200 && !id.starts_with('-')).or(self.session.take());
        let has_used_something = self.cost.take(line, &rules.cost) | self.tokens.take(line, &rules.tokens);
        // Where events tell of the work, a failure can repeat the totals of earlier runs.
        self.was_answered |= has_used_something && line.plain().is_some();
        self.denied += usize::from(line.first(&rules.denied).is_some());
        let mut resets = line.numbers(&rules.resets);
        self.resets = resets.find_map(|(_, second)| Timestamp::from_second(second as i64).ok()).or(self.resets);

        let (failure, limit) = (line.first(&rules.failure).map(kept), line.first(&rules.limit).map(kept));
        if line.first(&rules.retry).is_some() {
            self.failure = None;
        } else if failure.is_some() || limit.is_some() {
            self.failure = failure.or(self.failure.take());
            self.limit_event = limit.or(self.limit_event.take());
        } else {
            self.take_work(line, rules);
        }
        self.is_mid_turn &= line.first(&rules.end).is_none();
        match line.plain().map(str::trim) {
            None => self.has_events = true,
            Some("") => {}
            Some(text) => {
                self.last_lines.push(kept(text.to_owned()));
                self.last_lines.drain(..self.last_lines.len().saturating_sub(LAST_LINES));
            }
        }
    }

    fn take_work(&mut self, line: &Line, rules: &Output) {
        for (rule, text) in line.picked(&rules.show).filter(|(_, text)| !text.is_empty()) {
            // The agent went on working, so it got past whatever came before.
            (self.failure, self.limit_event, self.resets) = (None, None, None);
            self.last_lines.clear();
            (self.was_answered, self.is_mid_turn) = (true, !rules.end.is_empty());
            if !rule.pieces {
                self.last_words.clear();
            }
            if rule.prefix.is_empty() {
                self.last_words += &text;
                self.last_words
                    .drain(..self.last_words.ceil_char_boundary(self.last_words.len().saturating_sub(KEPT_BYTES)));
            }
        }
    }

    /// The message that ended the run, if it has any of `words`. What the model itself wrote is never searched.
    pub(crate) fn ended_with(&self, words: &[String], exit_code: i32) -> Option<&String> {
        // Where the model speaks in events, a plain line comes from the program around it.
        let searched_lines = if self.has_failed(exit_code) { LAST_LINES } else { usize::from(self.has_events) };
        let plain = |text: &str| text.to_lowercase().replace('’', "'");
        let mut messages = self.failure.iter().chain(self.last_lines.iter().rev().take(searched_lines));
        messages.find(|message| words.iter().any(|words| plain(message).contains(&plain(words))))
    }

    pub(crate) fn has_failed(&self, exit_code: i32) -> bool {
        exit_code != 0 || self.failure.is_some()
    }

    /// The message of a usage limit that ended the run.
    pub(crate) fn limit(&self, rules: &Output, exit_code: i32) -> Option<&String> {
        let event = self.limit_event.as_ref().filter(|_| self.has_failed(exit_code));
        self.ended_with(&rules.limit_text, exit_code).or(event)
    }

    /// When the agent said that its usage limit ends.
    pub(crate) fn resets_at(&self) -> Option<Timestamp> {
        let mut messages = self.failure.iter().chain(&self.limit_event).chain(self.last_lines.iter().rev());
        self.resets.or_else(|| messages.find_map(|message| reset_time::find(message, &ZonedDateTime::now())))
    }

    /// What follows `mark` at the start of a line of the model's last message.
    pub(crate) fn said_after(&self, mark: &str) -> Option<&str> {
        let plain = self.last_lines.iter().map(String::as_str).filter(|_| !self.has_events);
        let mut lines = self.last_words.lines().chain(plain).rev();
        lines.find_map(|line| Some(line.trim_start_matches(['*', ' ']).strip_prefix(mark)?.trim_matches(['*', ' '])))
    }

    /// The line that best tells why the program died. A version or a stack trace often follows it.
    pub(crate) fn error_line(&self) -> Option<&String> {
        let names_an_error = |word: &str| {
            let is_errno = word.len() > 3 && word.starts_with('E') && word.chars().all(|it| it.is_ascii_uppercase());
            is_errno || ["error", "fatal"].iter().any(|ending| word.to_lowercase().ends_with(ending))
        };
        let is_error = |line: &&String| line.split_once(": ").is_some_and(|(start, _)| names_an_error(start));
        self.last_lines.iter().rfind(is_error)
    }

    /// Moves what has been counted so far into the record.
    pub(crate) fn add_to(&mut self, worker: &mut Worker) {
        worker.unread_from = Some(self.read_to);
        worker.session = self.session.clone().or(worker.session.take());
        worker.denied += mem::take(&mut self.denied);
        let usage = worker.usage_mut();
        if let Some(tokens) = mem::take(&mut self.tokens).increase(&mut usage.session_tokens) {
            usage.tokens = Some(usage.tokens.unwrap_or(0).saturating_add(tokens as u64));
        }
        if let Some(cost) = mem::take(&mut self.cost).increase(&mut usage.session_cost) {
            worker.cost = Some(worker.cost.unwrap_or(0.0) + cost);
        }
    }
}

fn kept(text: String) -> String {
    text[..text.floor_char_boundary(KEPT_BYTES)].trim().to_owned()
}
