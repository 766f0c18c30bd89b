//! `[cleanup]` in `.boop.toml`: without trust, it can keep more than would otherwise be kept, but never less.

use std::collections::BTreeMap;

use toml::{Table, Value};

use super::layers::FlatSettings;

/// A value of `.boop.toml` that keeps less than the layers below it.
pub(super) struct Loosening {
    pub(super) key: &'static str,
    pub(super) value: Value,
    /// The part of it that keeps more, if any does.
    harmless: Option<Value>,
}

impl Loosening {
    /// `below` has the defaults, and the user's own values over them.
    pub(super) fn all_in(project: &FlatSettings, below: &FlatSettings) -> Vec<Loosening> {
        let judge = |key: &'static str| {
            let (value, otherwise) = (project.get(key)?, below.get(key)?);
            let harmless = match key {
                "cleanup.keep" if duration(value) < duration(otherwise) => None,
                "cleanup.discard" if !lacking(value, otherwise).is_empty() => {
                    Some(patterns(value).iter().filter(|pattern| has(otherwise, pattern)).cloned().collect())
                }
                "cleanup.protect" if !lacking(otherwise, value).is_empty() => {
                    Some([patterns(value), &lacking(otherwise, value)].concat())
                }
                _ => return None,
            };
            let harmless = harmless.map(Value::Array).filter(|harmless| harmless != otherwise);
            Some(Loosening { key, value: value.clone(), harmless })
        };
        ["cleanup.protect", "cleanup.discard", "cleanup.keep"].into_iter().filter_map(judge).collect()
    }

    pub(super) fn is_among(&self, approved: &BTreeMap<String, String>) -> bool {
        approved.get(self.key) == Some(&self.value.to_string())
    }

    /// Leaves only the harmless part in the project's layer.
    pub(super) fn take_out_of(&self, project: &mut Table) {
        let Some(Value::Table(cleanup)) = project.get_mut("cleanup") else { return };
        let name = self.key.trim_start_matches("cleanup.");
        match &self.harmless {
            Some(harmless) => cleanup.insert(name.to_owned(), harmless.clone()),
            None => cleanup.remove(name),
        };
    }
}

fn duration(value: &Value) -> Option<std::time::Duration> {
    humantime::parse_duration(value.as_str()?).ok()
}

fn patterns(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A slash at either end of a pattern means nothing.
fn has(list: &Value, pattern: &Value) -> bool {
    let bare = |pattern: &Value| pattern.as_str().map(|text| text.trim_matches('/').to_owned());
    patterns(list).iter().any(|other| bare(other) == bare(pattern))
}

/// The patterns of `list` that `other` does not have.
fn lacking(list: &Value, other: &Value) -> Vec<Value> {
    patterns(list).iter().filter(|pattern| !has(other, pattern)).cloned().collect()
}
