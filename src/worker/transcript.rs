//! Reading an agent's log by the rules of its description, a bounded line at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use serde_json::Value;

use super::job::LastJob;
use crate::config::agent::{Output, Rule};
use crate::error::{AtPath, Result};
use crate::store::{Name, Record, Store, Worker};
use crate::{files, text};

/// A longer line is read in pieces, as plain text.
const MAX_LINE_BYTES: u64 = 1 << 20;
const MAX_MESSAGE_COLUMNS: usize = 300;
/// How many of the last plain lines may explain a failure. A stack trace can follow the cause.
const LAST_LINES: usize = 20;

/// Adds to `line` up to a line break or the limit. True if the line is now whole.
pub(crate) fn read_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    reader.take(MAX_LINE_BYTES - line.len() as u64).read_until(b'\n', line)?;
    Ok(line.ends_with(b"\n") || line.len() as u64 >= MAX_LINE_BYTES)
}

/// The rules of the agent that last ran in a worktree.
pub(crate) fn rules_in(store: &Store, name: &Name) -> Result<Output> {
    Ok(LastJob::of(store, name)?.map(|job| job.agent.output()).unwrap_or_default())
}

fn event(line: &[u8]) -> Option<Value> {
    line.starts_with(b"{").then(|| serde_json::from_slice(line).ok())?
}

fn values_at<'a>(event: &'a Value, path: &str) -> Vec<&'a Value> {
    path.split('.').fold(vec![event], |values, key| {
        let children = |value: &'a Value| match (value, key) {
            (Value::Array(items), "*") => items.iter().collect(),
            _ => Vec::from_iter(value.get(key)),
        };
        values.into_iter().flat_map(children).filter(|value| !value.is_null()).collect()
    })
}

fn picked<'a>(rules: &'a [Rule], event: &'a Value) -> impl Iterator<Item = (&'a Rule, &'a Value)> {
    let applies = |rule: &&Rule| rule.when.iter().all(|(path, wanted)| values_at(event, path).contains(&wanted));
    rules
        .iter()
        .filter(applies)
        .flat_map(|rule| values_at(event, &rule.get).into_iter().map(move |value| (rule, value)))
}

fn texts<'a>(rules: &'a [Rule], event: &'a Value) -> impl Iterator<Item = String> {
    picked(rules, event).map(|(rule, value)| {
        format!("{}{}", rule.prefix, value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    })
}

/// What a person should see of one line of the log. It is empty for an event of no interest.
pub(crate) fn readable(line: &[u8], rules: &Output) -> String {
    let shown = match event(line).filter(|_| !rules.show.is_empty()) {
        Some(event) => texts(&rules.show, &event)
            .chain(texts(&rules.failure, &event).take(1))
            .map(|text| format!("{}\n", text.trim_end()))
            .collect(),
        None => anstream::adapter::strip_str(&String::from_utf8_lossy(line)).to_string(),
    };
    text::printable_lines(&shown)
}

/// The last thing that the agent said or did.
pub(crate) fn last_activity(store: &Store, name: &Name) -> Option<String> {
    let tail = files::tail(&File::open(store.record_dir(name).log()).ok()?, 20).ok()?;
    let rules = if tail.contains('{') { rules_in(store, name).ok()? } else { Output::default() };
    // The tail may start in the middle of an event.
    let whole =
        tail.lines().rev().filter(|line| rules.show.is_empty() || line.starts_with('{') || !line.ends_with('}'));
    let mut shown = whole.map(|line| readable(line.as_bytes(), &rules));
    shown.find_map(|text| {
        text.lines().rfind(|line| !line.trim().is_empty()).map(|line| text::shortened(line.trim(), MAX_MESSAGE_COLUMNS))
    })
}

/// What the run that is under way has cost so far, unless its log is too long for a quick look.
pub(crate) fn unread_cost(store: &Store, record: &Record) -> Option<f64> {
    const QUICK_BYTES: u64 = 8 << 20;
    let (name, worker) = (record.name(), &record.worker);
    let record_dir = store.record_dir(name);
    let from = worker
        .unread_from
        .filter(|from| record_dir.log().metadata().is_ok_and(|log| log.len() < from + QUICK_BYTES))?;
    let rules = Output { cost: rules_in(store, name).ok()?.cost, ..Output::default() };
    OutputSummary::read(&record_dir.log(), from, &rules).ok()?.cost
}

/// What one run's output says about it.
#[derive(Debug, Default)]
pub(crate) struct OutputSummary {
    pub(super) from: u64,
    session: Option<String>,
    pub(crate) cost: Option<f64>,
    pub(super) failure: Option<String>,
    limit_event: Option<String>,
    has_events: bool,
    /// The plain lines since the last event.
    last_lines: Vec<String>,
}

impl OutputSummary {
    pub(crate) fn read(log: &Path, from: u64, rules: &Output) -> Result<OutputSummary> {
        let mut digest = OutputSummary { from, ..OutputSummary::default() };
        if [&rules.session, &rules.cost, &rules.failure, &rules.limit].iter().all(|rules| rules.is_empty())
            && rules.limit_text.is_empty()
        {
            return Ok(digest);
        }
        let mut reader = BufReader::new(File::open(log).at("read", log)?);
        reader.seek(SeekFrom::Start(from))?;
        let mut line = Vec::new();
        while read_line(&mut reader, &mut line)? {
            digest.take(&line, rules);
            line.clear();
        }
        digest.take(&line, rules);
        Ok(digest)
    }

    fn take(&mut self, line: &[u8], rules: &Output) {
        let message = |text: String| text::shortened(text.trim(), MAX_MESSAGE_COLUMNS);
        let Some(event) = event(line) else {
            if !line.trim_ascii().is_empty() {
                self.last_lines.push(message(String::from_utf8_lossy(&line[..line.len().min(1024)]).into_owned()));
                self.last_lines.drain(..self.last_lines.len().saturating_sub(LAST_LINES));
            }
            return;
        };
        self.has_events = true;
        // The id goes into a command, where it must not pass for a flag.
        let session =
            texts(&rules.session, &event).find(|id| !id.is_empty() && id.len() <= 200 && !id.starts_with('-'));
        self.session = session.or(self.session.take());
        for cost in picked(&rules.cost, &event).filter_map(|(_, value)| value.as_f64()) {
            *self.cost.get_or_insert(0.0) += cost.max(0.0);
        }
        let failure = texts(&rules.failure, &event).next().map(message);
        let limit = texts(&rules.limit, &event).next().map(message);
        if failure.is_none() && limit.is_none() && texts(&rules.show, &event).next().is_some() {
            // The agent went on working, so it got past whatever came before.
            (self.failure, self.limit_event) = (None, None);
            self.last_lines.clear();
        }
        self.failure = failure.or(self.failure.take());
        self.limit_event = limit.or(self.limit_event.take());
    }

    /// The message of a usage limit that ended the run. What the model itself wrote is never searched.
    pub(super) fn limit(&self, rules: &Output, exit_code: i32) -> Option<String> {
        let has_failed = exit_code != 0 || self.failure.is_some();
        // Where the model speaks in events, a plain line comes from the program around it.
        let searched_lines = if has_failed { LAST_LINES } else { usize::from(self.has_events) };
        let plain = |text: &str| text.to_lowercase().replace('’', "'");
        let tells_of_limit = |text: &&String| rules.limit_text.iter().any(|words| plain(text).contains(&plain(words)));
        let told = self.failure.iter().chain(self.last_lines.iter().rev().take(searched_lines)).find(tells_of_limit);
        told.or(self.limit_event.as_ref().filter(|_| has_failed)).cloned()
    }

    pub(super) fn add_to(&self, worker: &mut Worker) {
        worker.unread_from = None;
        worker.session = self.session.clone().or(worker.session.take());
        worker.cost = self.cost.map(|cost| cost + worker.cost.unwrap_or(0.0)).or(worker.cost);
    }
}
