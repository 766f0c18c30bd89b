//! Approval of the parts of a repository that act on the user's machine.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Value;

use super::keeping::Loosening;
use super::layers::FlatSettings;
use super::values::stays_inside;
use crate::error::Result;
use crate::files;
use crate::store::{Store, document};

const FILE: &str = "trust.json";

/// What a verb is about to do with the configuration.
#[derive(Debug, Clone, Copy)]
pub(crate) enum TrustScope {
    /// Make a worktree, or run a command with its variables.
    Worktree,
    Worker,
    Land,
    Remove,
    /// Run `setup` or the check, in a sandbox or not.
    Shell,
    Sandbox,
    /// Let a lead agent start a worker.
    Lead,
}

impl TrustScope {
    pub(super) fn covers(self, key: &str) -> bool {
        let prefixes: &[&str] = match self {
            TrustScope::Worktree => &["ports", "env.", "worktree.", "hooks.pre-spawn", "hooks.setup"],
            TrustScope::Worker => &[
                "agent.",
                "agents.",
                "sandboxes.",
                "plan.",
                "land.verify",
                "hooks.setup",
                "hooks.post-worker",
                "hooks.notify",
            ],
            TrustScope::Land => &[
                "land.verify",
                "land.guard",
                "land.resolve.",
                "land.sandbox",
                "land.pr",
                "hooks.post-land",
                "hooks.notify",
            ],
            TrustScope::Shell => &["land.sandbox"],
            TrustScope::Sandbox => &["agent.sandbox", "agent.image", "agent.pass-env", "sandboxes."],
            TrustScope::Lead => &["mcp."],
            TrustScope::Remove => &["hooks.pre-remove"],
        };
        prefixes.iter().any(|prefix| key.starts_with(prefix))
    }
}

/// Values, as TOML, by their dotted keys.
type Values = BTreeMap<String, String>;

/// Version 0.1.0 knows only `settings`, and would take any other key in there for one that was removed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Approval {
    pub(super) settings: Values,
    /// `None` in a file that version 0.1.0 wrote.
    pub(super) cleanup: Option<Values>,
    /// Where tracked links on the way to worktrees lead.
    #[serde(default)]
    pub(super) links: BTreeMap<String, String>,
}

impl document::Document for Approval {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

/// A key whose value in `.boop.toml` is not the approved one.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct SettingChange {
    pub(crate) key: String,
    pub(crate) approved: Option<String>,
    pub(crate) now: Option<String>,
}

impl SettingChange {
    /// Keeping secrets from agents, or guarding more, needs no approval. Each is recorded so that taking it back does.
    pub(crate) fn only_narrows(&self) -> bool {
        match self.key.as_str() {
            "worktree.secrets" => self.now.as_deref() == Some("false"),
            "land.guard" => guards_all_of(self.now.as_deref(), self.approved.as_deref()),
            key => key.starts_with("land.resolve.") && self.now.is_none(),
        }
    }
}

impl Approval {
    /// The part of `.boop.toml` that needs approval, given the user's own layer below it.
    pub(super) fn needed_for(
        project: &FlatSettings,
        user: &FlatSettings,
        loosenings: &[Loosening],
        root: &Path,
    ) -> Approval {
        let needs_approval = |key: &str, value: &Value| match key {
            "agent.timeout" | "agent.idle" | "plan.timeout" => false,
            "worktree.dir" => value.as_str().is_none_or(|dir| {
                // A link that came with the clone can lead outside too.
                let resolved = files::resolve(&root.join(dir));
                // Where a placeholder above the worktree leads is not known yet.
                let has_open_parent = dir.rsplit_once('/').is_some_and(|(parent, _)| parent.contains('{'));
                dir.starts_with('~') || has_open_parent || !resolved.strip_prefix(root).is_ok_and(stays_inside)
            }),
            "worktree.secrets" => {
                value.as_bool() == Some(false) || user.get(key).is_some_and(|of_user| of_user != value)
            }
            _ if key.starts_with("worktree.") => false,
            _ if key.starts_with("land.resolve.") => value.as_str() != Some("union") || key.ends_with(".run"),
            _ => [TrustScope::Worktree, TrustScope::Worker, TrustScope::Land, TrustScope::Remove, TrustScope::Lead]
                .iter()
                .any(|used| used.covers(key)),
        };
        let needed = project.iter().filter(|(key, value)| needs_approval(key, value));
        Approval {
            settings: needed.map(|(key, value)| (key.clone(), value.to_string())).collect(),
            cleanup: Some(loosenings.iter().map(|found| (found.key.to_owned(), found.value.to_string())).collect()),
            links: BTreeMap::new(),
        }
    }

    pub(super) fn read(store: &Store) -> Result<Option<Approval>> {
        document::read_or_report(&store.path(FILE), &store.reporter)
    }

    pub(crate) fn save(&self, store: &Store) -> Result<()> {
        let _lock = store.trust_lock().acquire()?;
        document::write(&store.path(FILE), self)
    }

    /// Takes back what a later release has approved, too.
    pub(crate) fn revoke(store: &Store) -> Result<()> {
        let _lock = store.trust_lock().acquire()?;
        document::write_anew(&store.path(FILE), &Approval { cleanup: Some(Values::new()), ..Approval::default() })
    }

    /// Extends an approval by version 0.1.0 to what needed none then, as that stands now. It is stored, so it happens once.
    pub(super) fn adopt(
        self,
        store: &Store,
        project: &FlatSettings,
        needed: &Approval,
        links: impl FnOnce() -> Result<BTreeMap<String, String>>,
    ) -> Approval {
        // `--revoke` left no settings. So did `trust`, but only for a file that had none to approve.
        let was_revoked = self.settings.is_empty() && !needed.settings.is_empty();
        let cleanup = project.iter().filter(|(key, _)| key.starts_with("cleanup.") && !was_revoked);
        // A link counts only if it is part of a `worktree.dir` that the user was shown.
        let approved_dir = self.settings.get("worktree.dir");
        let has_seen_dir = approved_dir.is_some() && approved_dir == needed.settings.get("worktree.dir");
        let adopted = Approval {
            settings: self.settings.clone(),
            cleanup: Some(cleanup.map(|(key, value)| (key.clone(), value.to_string())).collect()),
            links: if has_seen_dir { links().unwrap_or_default() } else { BTreeMap::new() },
        };
        let store_once = || -> Result<()> {
            let _lock = store.trust_lock().acquire()?;
            let is_unchanged = Approval::read(store)?.as_ref() == Some(&self);
            if is_unchanged { document::write(&store.path(FILE), &adopted) } else { Ok(()) }
        };
        // On a full disk, the next command tries again.
        if let Err(error) = store_once() {
            log::debug!("{error:#}");
        }
        adopted
    }

    pub(crate) fn has_links(&self) -> bool {
        !self.links.is_empty()
    }

    /// All that it approves, as `trust` shows it.
    pub(crate) fn listing(&self) -> Values {
        let link = |(link, place): (&String, &String)| {
            (format!("worktree.dir via {link}"), Value::from(place.as_str()).to_string())
        };
        let values = self.settings.clone().into_iter().chain(self.cleanup.clone().unwrap_or_default());
        values.chain(self.links.iter().map(link)).collect()
    }

    /// A removed setting counts too: a branch must not be able to switch off the check that guards the target.
    pub(crate) fn differences(&self, now: &Approval) -> Vec<SettingChange> {
        let (approved, now) = (self.listing(), now.listing());
        let keys: std::collections::BTreeSet<_> = self.settings.keys().chain(now.keys()).collect();
        let pairs = keys.into_iter().map(|key| SettingChange {
            key: key.clone(),
            approved: approved.get(key).cloned(),
            now: now.get(key).cloned(),
        });
        pairs.filter(|pair| pair.approved != pair.now).collect()
    }
}

/// Whether one value of `land.guard`, as TOML, covers every file that `other` does.
pub(super) fn guards_all_of(guard: Option<&str>, other: Option<&str>) -> bool {
    let patterns =
        |list: Option<&str>| list.and_then(|list| list.parse::<Value>().ok()?.try_into::<Vec<String>>().ok());
    let (guard, other) = (patterns(guard).unwrap_or_default(), patterns(other).unwrap_or_default());
    // An exception takes back whatever stands before it, so where there is one the order counts too.
    let Some(last_exception) = guard.iter().rposition(|pattern| pattern.starts_with('!')) else {
        return other.iter().all(|pattern| pattern.starts_with('!') || guard.contains(pattern));
    };
    other.is_empty() || (last_exception < other.len() && guard.starts_with(&other))
}
