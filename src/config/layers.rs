//! Reading one layer of configuration, and laying it over those before it.

use std::fmt;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use toml::{Table, Value};

use super::Settings;
use crate::error::{Failure, Kind, Result, bail};
use crate::{files, text};

/// The tables whose keys are fixed.
const TABLES: [&str; 9] = ["fleet", "agent", "plan", "mcp", "worktree", "hooks", "land", "cleanup", "run"];
const MAX_BYTES: u64 = 1 << 20;

/// The layer that a value came from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Origin {
    Default,
    File(PathBuf),
    Variable(&'static str),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Origin::Default => f.write_str("default"),
            Origin::File(path) => path.display().fmt(f),
            Origin::Variable(name) => write!(f, "${name}"),
        }
    }
}

/// Values by their dotted keys. `ports` is one value, since a layer replaces it whole.
pub(crate) type FlatSettings = IndexMap<String, Value>;

pub(super) fn read(path: &Path) -> Result<Table> {
    let Some(bytes) = files::read_limited(path, MAX_BYTES, Kind::Config)? else { return Ok(Table::new()) };
    let source = String::from_utf8(text::unix_text(&bytes)).map_err(|error| {
        let line = line_at(error.as_bytes(), error.utf8_error().valid_up_to());
        Kind::Config
            .because(format!("{}, line {line}: the text is not UTF-8", path.display()))
            .hint("save the file as UTF-8")
    })?;
    let explain = |error| explain(&error, &source, path);
    toml::from_str::<Settings>(&source).map_err(explain)?;
    let table: Table = source.parse().map_err(explain)?;
    // serde would fill such a table from a list, by position, and trust goes by the names of keys.
    if let Some(name) = TABLES.iter().find(|&&name| table.get(name).is_some_and(|value| !value.is_table())) {
        let message = format!("{}: `{name}` is a list, and must be a table", path.display());
        bail!(Kind::Config.because(message).hint(format!("write [{name}], and each key with its name below that")));
    }
    Ok(table)
}

fn line_at(source: &[u8], offset: usize) -> usize {
    1 + source.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

fn explain(error: &toml::de::Error, source: &str, path: &Path) -> Failure {
    let line = line_at(source.as_bytes(), error.span().map_or(0, |span| span.start));
    let place = format!("{}, line {line}", path.display());
    // serde puts the unknown word, and then the known ones, in backticks.
    let mut quoted = error.message().split('`').skip(1).step_by(2);
    let unknown = quoted.next().filter(|_| error.message().starts_with("unknown field"));
    match unknown.and_then(|key| Some((key, text::nearest(key, quoted)?))) {
        Some((key, nearest)) => Kind::Config
            .because(format!("{place}: unknown key `{key}`"))
            .hint(format!("the nearest known key is `{nearest}`{}", tables_with(key))),
        None => {
            let shown: String = source.lines().nth(line - 1).unwrap_or_default().trim().chars().take(120).collect();
            Kind::Config
                .because(format!("{place}: {}", in_toml_terms(error.message().trim())))
                .hint(format!("fix this line: {shown}"))
        }
    }
}

/// The end of a hint that names the tables which know `key`, as it may stand under the wrong heading.
fn tables_with(key: &str) -> String {
    let knows = |table: &&str| {
        let tried = single(&format!("{table}.{key}"), true.into()).try_into::<Settings>();
        !tried.is_err_and(|error| error.message().starts_with("unknown field"))
    };
    let tables = TABLES.into_iter().filter(knows);
    match tables.map(|table| format!("[{table}]")).collect::<Vec<_>>().join(" or ") {
        none if none.is_empty() => none,
        tables => format!("; `{key}` belongs under {tables}"),
    }
}

fn in_toml_terms(message: &str) -> String {
    match message.rsplit_once(", expected ") {
        Some((found, "a sequence")) => format!("{found}, expected a list, as in [\"one\", \"two\"]"),
        Some((found, wanted)) if wanted.starts_with("struct ") => {
            format!("{found}, expected a [table] with keys of its own")
        }
        _ => message.to_owned(),
    }
}

pub(super) fn flatten(table: &Table) -> FlatSettings {
    let mut found = FlatSettings::new();
    for (key, value) in table {
        collect(key.clone(), value, &mut found);
    }
    found
}

fn collect(path: String, value: &Value, found: &mut FlatSettings) {
    match value {
        Value::Table(table) if path != "ports" => {
            for (key, value) in table {
                let is_bare = key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
                collect(if is_bare { format!("{path}.{key}") } else { format!("{path}.{key:?}") }, value, found);
            }
        }
        _ => drop(found.insert(path, value.clone())),
    }
}

pub(super) fn overlay(below: &mut Table, mut above: Table) {
    if let Some(ports) = above.remove("ports") {
        below.insert("ports".to_owned(), ports);
    }
    merge(below, above);
}

fn merge(below: &mut Table, above: Table) {
    for (key, value) in above {
        match (below.get_mut(&key), value) {
            (Some(Value::Table(below)), Value::Table(above)) => merge(below, above),
            (_, value) => drop(below.insert(key, value)),
        }
    }
}

/// A layer that sets one dotted key.
pub(super) fn single(key: &str, value: Value) -> Table {
    match key.split_once('.') {
        Some((section, rest)) => Table::from_iter([(section.to_owned(), Value::Table(single(rest, value)))]),
        None => Table::from_iter([(key.to_owned(), value)]),
    }
}
