//! `install --agent`: adding boop's server, skill and hooks to an agent's own files, and changing nothing else there.

use std::path::PathBuf;

use jsonc_parser::cst::{CstInputValue, CstRootNode};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::config;
use crate::config::agent::InstallStep;
use crate::error::{Context, Kind, Result, bail};
use crate::files::{self, Access};
use crate::text::{self, ShownPath};

const SKILL: &str = include_str!("skill.md");
const SKILL_MARK: &str = "Written by `git boop install --agent`";

/// What is to be done to one file.
#[derive(Serialize, JsonSchema)]
pub(crate) struct FileChange {
    pub(crate) file: ShownPath,
    pub(crate) action: FileAction,
    /// The settings that it is to have. Null for the skill.
    pub(crate) settings: Option<String>,
    /// Why it is left alone.
    pub(crate) reason: Option<String>,
    #[serde(skip)]
    content: Vec<u8>,
}

/// What becomes of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FileAction {
    Create,
    Change,
    /// It has all of it already.
    Unchanged,
    /// It cannot be read, or has other values there, which are the user's.
    Skip,
}

pub(crate) fn plan(agent: &str) -> Result<Vec<FileChange>> {
    let agents = config::users_catalog()?.agents;
    let Some(steps) = agents.get(agent).map(|agent| &agent.install).filter(|steps| !steps.is_empty()) else {
        let known =
            Vec::from_iter(agents.iter().filter(|(_, it)| !it.install.is_empty()).map(|(name, _)| name.as_str()));
        let hint = format!("it can set up {}; any other MCP client can start `git boop mcp`", known.join(", "));
        bail!(Kind::NotFound.because(format!("boop cannot set up '{}'", text::printable(agent))).hint(hint));
    };
    steps.iter().map(plan_step).collect()
}

fn place_of(step: &InstallStep) -> Result<PathBuf> {
    let usual = std::env::home_dir().context("HOME is not set")?.join(&step.directory);
    let chosen = Some(&step.variable).filter(|name| !name.is_empty()).and_then(|name| config::variable(name));
    let directory = chosen.map(PathBuf::from).filter(|path| path.is_absolute()).unwrap_or(usual);
    let paths = Vec::from_iter(step.files.iter().map(|file| directory.join(&file.0)));
    let path = paths.iter().find(|path| path.exists()).or(paths.last()).context("a step of `install` names no file")?;
    // Many people's settings are links into a repository of their own.
    Ok(files::resolve(path))
}

fn plan_step(step: &InstallStep) -> Result<FileChange> {
    let path = place_of(step)?;
    let edit = || {
        if path.is_symlink() {
            bail!("it is a link that leads nowhere");
        }
        let saved = &files::if_present(std::fs::read(&path)).context("it cannot be read")?.unwrap_or_default();
        let old = String::from_utf8(text::unix_text(saved)).context("it is not UTF-8")?;
        let new = match step.settings.as_str() {
            "" if old.trim().is_empty() || old.contains(SKILL_MARK) => SKILL.to_owned(),
            "" => bail!("it is a skill of your own"),
            settings if path.extension().is_some_and(|it| it == "toml") => with_toml(&old, settings)?,
            settings => with_json(&old, settings)?,
        };
        Ok((new != old).then(|| text::saved_like(saved, &new)))
    };
    let (action, content, reason) = match edit() {
        Ok(Some(content)) => (if path.exists() { FileAction::Change } else { FileAction::Create }, content, None),
        Ok(None) => (FileAction::Unchanged, Vec::new(), None),
        Err(error) => (FileAction::Skip, Vec::new(), Some(format!("{error:#}"))),
    };
    let settings = Some(step.settings.trim().to_owned()).filter(|settings| !settings.is_empty());
    Ok(FileChange { file: ShownPath(path), action, settings, reason, content })
}

/// Each entry of each table in `wanted` that `present` lacks, such as `boop` in `mcpServers`.
fn missing<'a>(present: &Value, wanted: &'a Value) -> Result<Vec<(&'a str, &'a str, &'a Value)>> {
    let entries = |value: &'a Value| value.as_object().into_iter().flatten();
    let mut missing = Vec::new();
    for (table, key, value) in
        entries(wanted).flat_map(|(table, inner)| entries(inner).map(move |(key, value)| (table, key, value)))
    {
        match &present[table][key] {
            Value::Null if present[table].is_null() || present[table].is_object() => {
                missing.push((table.as_str(), key.as_str(), value))
            }
            Value::Array(none) if none.is_empty() && value.is_array() => missing.push((table, key, value)),
            found if includes(found, value) => {}
            _ => bail!("it has a {table}.{key} of your own"),
        }
    }
    Ok(missing)
}

/// The user may have added keys and items to what boop wrote.
fn includes(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (Value::Object(_), Value::Object(wanted)) => wanted.iter().all(|(key, value)| includes(&found[key], value)),
        (Value::Array(found), Value::Array(wanted)) => {
            wanted.iter().all(|value| found.iter().any(|it| includes(it, value)))
        }
        _ => found == wanted,
    }
}

/// The file's comments and its layout stay.
fn with_json(old: &str, settings: &str) -> Result<String> {
    let (root, wanted) =
        (CstRootNode::parse(old, &Default::default()).context("it is not JSON")?, serde_json::from_str(settings)?);
    let top = root.object_value_or_create().context("it is no JSON object")?;
    for (table, key, value) in missing(&root.to_serde_value().unwrap_or_default(), &wanted)? {
        let table = top.object_value_or_set(table);
        match table.get(key) {
            Some(null) => null.set_value(as_input(value)),
            None => drop(table.append(key, as_input(value))),
        }
    }
    Ok(root.to_string())
}

fn as_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(is_true) => CstInputValue::Bool(*is_true),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(as_input).collect()),
        Value::Object(keys) => {
            CstInputValue::Object(keys.iter().map(|(key, value)| (key.clone(), as_input(value))).collect())
        }
    }
}

fn with_toml(old: &str, settings: &str) -> Result<String> {
    let parse =
        |source: &str| toml::from_str::<Value>(source).map_err(|error| Kind::InvalidInput.because(error.message()));
    if missing(&parse(old).context("it is not TOML")?, &parse(settings)?)?.is_empty() {
        return Ok(old.to_owned());
    }
    let new = format!("{}\n\n{}\n", old.trim_end(), settings.trim()).trim_start_matches('\n').to_owned();
    parse(&new).context("a table cannot be added at its end")?;
    Ok(new)
}

impl FileChange {
    pub(crate) fn writes(&self) -> bool {
        matches!(self.action, FileAction::Create | FileAction::Change)
    }

    /// Such files may hold keys, so a new one is private, and an old one keeps its mode.
    pub(crate) fn apply(&self) -> Result<()> {
        files::rewrite_durably(self.file.as_ref(), &self.content, Access::Private)
    }
}
