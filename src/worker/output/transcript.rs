//! What a person sees of an agent's log.

use std::fs::File;

use super::line::{self, Line, MAX_LINE_BYTES};
use super::{MAX_MESSAGE_COLUMNS, rules_in};
use crate::config::output_rules::Output;
use crate::store::{Name, Store};
use crate::worktree::secrets::Secrets;
use crate::{files, text};

/// Turns a log into readable text, line by line, with its secrets masked.
pub(crate) struct Transcript<'a> {
    rules: &'a Output,
    secrets: &'a Secrets,
    /// Pieces of text that no line break has followed yet. A secret may be spread over several.
    unfinished: String,
    /// Agents repeat their last message as the reason for failing.
    last_shown: String,
}

impl<'a> Transcript<'a> {
    pub(crate) fn new(rules: &'a Output, secrets: &'a Secrets) -> Transcript<'a> {
        Transcript { rules, secrets, unfinished: String::new(), last_shown: String::new() }
    }

    /// What is now to be shown. It is empty for an event of no interest.
    pub(crate) fn take(&mut self, bytes: &[u8]) -> String {
        let line = Line::new(bytes);
        if line.plain().is_some() || self.rules.show.is_empty() {
            return self.finish() + &self.fit_to_show(&String::from_utf8_lossy(bytes));
        }
        let mut shown = String::new();
        for (rule, text) in line.picked(&self.rules.show) {
            shown += &if rule.pieces { self.add_piece(&text) } else { self.whole(&format!("{}{text}", rule.prefix)) };
        }
        if let Some(call) = line.first(&self.rules.denied) {
            shown += &self.whole(&format!("  denied: {call}"));
        }
        if let Some(cause) = line.first(&self.rules.retry) {
            shown += &self.whole(&format!("retrying: {cause}"));
        } else if let Some(failure) = line.first(&self.rules.failure).filter(|it| it.trim_end() != self.last_shown) {
            shown += &self.whole(&failure);
        }
        shown
    }

    /// What was held back for a line break that did not come.
    pub(crate) fn finish(&mut self) -> String {
        match std::mem::take(&mut self.unfinished).trim_end() {
            "" => String::new(),
            rest => self.fit_to_show(&format!("{rest}\n")),
        }
    }

    fn add_piece(&mut self, piece: &str) -> String {
        self.unfinished += piece;
        match self.unfinished.rfind('\n') {
            Some(end) => {
                let lines: String = self.unfinished.drain(..=end).collect();
                self.fit_to_show(&lines)
            }
            None if self.unfinished.len() as u64 > MAX_LINE_BYTES => self.finish(),
            None => String::new(),
        }
    }

    fn whole(&mut self, text: &str) -> String {
        if text.trim().is_empty() {
            return String::new();
        }
        self.last_shown = text.trim_end().to_owned();
        self.finish() + &self.fit_to_show(&format!("{}\n", self.last_shown))
    }

    fn fit_to_show(&self, text: &str) -> String {
        text::printable_lines(&self.secrets.mask(&line::without_escapes(text)))
    }
}

/// The last thing that the agent said or did.
pub(crate) fn last_activity(store: &Store, name: &Name, secrets: impl FnOnce() -> Secrets) -> Option<String> {
    let tail = files::tail(&File::open(store.record_dir(name).log()).ok()?, 100).ok()?;
    let (rules, secrets) =
        (if tail.contains('{') { rules_in(store, name).ok()? } else { Output::default() }, secrets());
    // The tail may start in the middle of an event.
    let whole = tail.lines().filter(|line| rules.show.is_empty() || line.starts_with('{') || !line.ends_with('}'));
    let mut transcript = Transcript::new(&rules, &secrets);
    let shown: String = whole.map(|line| transcript.take(format!("{line}\n").as_bytes())).collect();
    let shown = shown + &transcript.finish();
    shown.lines().rfind(|line| !line.trim().is_empty()).map(|line| text::shortened(line.trim(), MAX_MESSAGE_COLUMNS))
}
