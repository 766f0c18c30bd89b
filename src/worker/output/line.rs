//! One line of an agent's output, and what rules pick out of it.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

use serde_json::Value;

use crate::config::output_rules::Rule;

/// A longer line is read in pieces, as plain text.
pub(super) const MAX_LINE_BYTES: u64 = 1 << 20;

/// Adds to `line` up to a line break or the limit. True if the line is now whole.
pub(crate) fn read_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    reader.take(MAX_LINE_BYTES - line.len() as u64).read_until(b'\n', line)?;
    Ok(line.ends_with(b"\n") || line.len() as u64 >= MAX_LINE_BYTES)
}

/// A JSON object, or else a string with the line's text.
pub(super) struct Line(Value);

impl Line {
    pub(super) fn new(bytes: &[u8]) -> Line {
        let event = bytes.starts_with(b"{").then(|| serde_json::from_slice(bytes).ok()).flatten();
        Line(event.unwrap_or_else(|| without_escapes(&String::from_utf8_lossy(bytes)).into()))
    }

    /// `None` for an event.
    pub(super) fn plain(&self) -> Option<&str> {
        self.0.as_str()
    }

    fn values_at(&self, path: &str) -> Vec<&Value> {
        if path == "." {
            return Vec::from_iter(Some(&self.0).filter(|line| line.is_string()));
        }
        path.split('.').fold(vec![&self.0], |values, key| {
            let children = values.into_iter().flat_map(|value| match (value, key) {
                (Value::Array(items), "*") => items.iter().collect(),
                (Value::Object(keys), "*") => keys.values().collect(),
                _ => Vec::from_iter(value.get(key)),
            });
            children.filter(|value| !value.is_null()).collect()
        })
    }

    fn fits(&self, rule: &Rule) -> bool {
        let holds =
            |text: &str, part: &str| part.strip_prefix('^').map_or(text.contains(part), |it| text.starts_with(it));
        rule.when.iter().all(|(path, wanted)| self.values_at(path).contains(&wanted))
            && rule.contains.iter().all(|(path, part)| self.values_at(path).iter().any(|it| holds(&as_text(it), part)))
    }

    /// Each value that a rule picks, without the rule's prefix.
    pub(super) fn picked<'a>(&'a self, rules: &'a [Rule]) -> impl Iterator<Item = (&'a Rule, String)> {
        rules.iter().filter(|rule| self.fits(rule)).flat_map(|rule| {
            self.values_at(&rule.get).into_iter().map(as_text).filter_map(move |text| match &rule.after {
                Some(words) => text.split_once(words).map(|(_, rest)| (rule, rest.to_owned())),
                None => Some((rule, text.into_owned())),
            })
        })
    }

    pub(super) fn first(&self, rules: &[Rule]) -> Option<String> {
        self.picked(rules).next().map(|(rule, text)| format!("{}{text}", rule.prefix))
    }

    pub(super) fn numbers<'a>(&'a self, rules: &'a [Rule]) -> impl Iterator<Item = (&'a Rule, f64)> {
        self.picked(rules).filter_map(|(rule, text)| Some((rule, leading_number(&text)?)))
    }
}

pub(super) fn without_escapes(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

fn as_text(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::from)
}

/// Also as people write one: `1,200` or `1.2k`.
fn leading_number(text: &str) -> Option<f64> {
    let word = text.split_whitespace().next()?.replace(',', "");
    let (digits, factor) = word.strip_suffix('k').map_or((word.as_str(), 1.0), |digits| (digits, 1000.0));
    digits.parse::<f64>().ok().map(|number| number * factor).filter(|number| number.is_finite() && *number >= 0.0)
}
