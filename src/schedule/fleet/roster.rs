//! `.boop-fleet.toml`: the machines that may take work, and on what terms.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml_edit::{DocumentMut, Item, Table, value};

use super::picks::Abilities;
use super::state::{Enrolment, USUAL_ROLE};
use crate::config::agent::Grant;
use crate::error::{Context, Failure, Kind, Result, bail};
use crate::git::{Oid, Repo};
use crate::store::MachineId;
use crate::text;

pub(super) const FILE: &str = ".boop-fleet.toml";
const VERSION: i64 = 1;
const MAX_BYTES: usize = 1 << 20;

/// Without the file, every machine is taken at its word.
#[derive(Default)]
pub(super) struct Roster {
    approved: Option<BTreeMap<MachineId, Terms>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Content {
    #[serde(rename = "version")]
    _version: Option<i64>,
    #[serde(default)]
    machines: BTreeMap<String, Terms>,
}

/// What is confirmed of one machine.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Terms {
    /// For whoever reviews the file.
    #[serde(default)]
    pub(super) label: String,
    #[serde(default)]
    pub(super) operator: String,
    #[serde(default = "usual_roles")]
    pub(super) roles: Vec<String>,
    pub(super) capacity: usize,
    /// The most that its agents get. Without the key, its own configuration decides.
    pub(super) grants: Option<Vec<Grant>>,
}

pub(super) fn usual_roles() -> Vec<String> {
    vec![USUAL_ROLE.to_owned()]
}

impl Terms {
    pub(super) fn as_reported(Enrolment { label, operator, roles, capacity, .. }: Enrolment) -> Terms {
        Terms { label, operator, roles, capacity, grants: None }
    }
}

fn unreadable(why: impl std::fmt::Display) -> Failure {
    Kind::Config.because(format!("{FILE} cannot be read: {why}"))
}

fn as_text(content: &[u8]) -> Result<String> {
    if content.len() > MAX_BYTES {
        bail!(unreadable("it is larger than the limit of 1 MiB"));
    }
    Ok(String::from_utf8(text::unix_text(content)).map_err(|_| unreadable("it is not UTF-8"))?)
}

impl Roster {
    /// In place of a file that cannot be read.
    pub(super) fn of_nobody() -> Roster {
        Roster { approved: Some(BTreeMap::new()) }
    }

    pub(super) fn at(repo: &Repo, commit: Oid) -> Result<Roster> {
        let Some(entry) = repo.entry_at(commit, Path::new(FILE))? else { return Ok(Roster::default()) };
        Roster::parse(&repo.content_of(entry)?)
    }

    pub(super) fn parse(content: &[u8]) -> Result<Roster> {
        let source = as_text(content)?;
        let explain = |error: toml::de::Error| {
            let line = error.span().map_or(1, |span| source[..span.start].matches('\n').count() + 1);
            unreadable(format!("line {line}: {}", error.message()))
        };
        let all: toml::Table = toml::from_str(&source).map_err(explain)?;
        if all.get("version").and_then(toml::Value::as_integer).is_some_and(|version| version > VERSION) {
            bail!(Kind::NewerFormat.because(format!("{FILE} is from a newer git boop")).hint("upgrade git boop"));
        }
        let machines = toml::from_str::<Content>(&source).map_err(explain)?.machines.into_iter();
        let approved = machines.map(|(id, terms)| Ok((id.parse().map_err(unreadable)?, terms)));
        Ok(Roster { approved: Some(approved.collect::<Result<_>>()?) })
    }

    pub(super) fn exists(&self) -> bool {
        self.approved.is_some()
    }

    /// `None` for a machine that may take no work.
    pub(super) fn terms(&self, machine: &Enrolment) -> Option<Terms> {
        match &self.approved {
            _ if machine.is_removed => None,
            Some(approved) => approved.get(&machine.id).cloned(),
            None => Some(Terms::as_reported(machine.clone())),
        }
    }

    pub(super) fn abilities(&self, machine: &Enrolment) -> Option<Abilities> {
        let terms = self.terms(machine).filter(|terms| terms.capacity > 0)?;
        Some(Abilities { roles: terms.roles, agents: machine.agents.clone() })
    }
}

/// The file with one machine's terms set, or taken out. Its comments and its line ends stay.
pub(super) fn with_terms(content: &[u8], id: &MachineId, terms: Option<&Terms>) -> Result<Vec<u8>> {
    Roster::parse(content)?;
    let mut document: DocumentMut = as_text(content)?.parse()?;
    document.entry("version").or_insert(value(VERSION));
    let mut without_heading = Table::new();
    without_heading.set_implicit(true);
    let machines = document.entry("machines").or_insert(Item::Table(without_heading));
    let machines = machines.as_table_like_mut().context("`machines` is no table")?;
    let written = machines.iter().map(|(key, _)| key).find(|key| key.parse().ok().as_ref() == Some(id));
    let key = written.map_or(id.to_string(), str::to_owned);
    match terms {
        Some(Terms { label, operator, roles, capacity, grants }) => {
            let entry = machines.entry(&key).or_insert(toml_edit::table());
            entry["label"] = value(label);
            entry["operator"] = value(operator);
            entry["roles"] = value(toml_edit::Array::from_iter(roles));
            entry["capacity"] = value(*capacity as i64);
            if let Some(grants) = grants {
                let words: Vec<String> = serde_json::from_value(serde_json::to_value(grants)?)?;
                entry["grants"] = value(toml_edit::Array::from_iter(words));
            }
        }
        None => drop(machines.remove(&key)),
    }
    Ok(text::saved_like(content, &document.to_string()))
}
