//! Approval of the parts of `.boop.toml` that act on the user's machine.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use toml::Value;

use super::layers::Leaves;
use super::values::stays_inside;
use crate::error::Result;
use crate::files;
use crate::store::{Store, document};

/// What a verb is about to do with the configuration.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Use {
    /// Make a worktree, or run a command with its variables.
    Worktree,
    Worker,
    Land,
    Remove,
}

impl Use {
    pub(super) fn covers(self, key: &str) -> bool {
        let prefixes: &[&str] = match self {
            Use::Worktree => &["ports", "env.", "worktree.", "hooks.pre-spawn", "hooks.setup"],
            Use::Worker => {
                &["agent.", "agents.", "sandboxes.", "plan.", "land.verify", "hooks.setup", "hooks.post-worker"]
            }
            Use::Land => &["land.verify", "hooks.post-land"],
            Use::Remove => &["hooks.pre-remove"],
        };
        prefixes.iter().any(|prefix| key.starts_with(prefix))
    }
}

/// Values, as TOML, by their dotted keys.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Approval {
    pub(crate) settings: BTreeMap<String, String>,
}

impl document::Document for Approval {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

/// A key whose value in `.boop.toml` is not the approved one.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Unapproved {
    pub(crate) key: String,
    pub(crate) approved: Option<String>,
    pub(crate) now: Option<String>,
}

impl Unapproved {
    /// Keeping secrets from agents needs no approval. It is recorded so that giving them back does.
    pub(crate) fn only_narrows(&self) -> bool {
        self.key == "worktree.secrets" && self.now.as_deref() == Some("false")
    }
}

impl Approval {
    /// The part of `.boop.toml` that needs approval, given the user's own layer below it.
    pub(super) fn needed_for(project: &Leaves, user: &Leaves, root: &Path) -> Approval {
        let needs_approval = |key: &str, value: &Value| match key {
            "agent.timeout" | "plan.timeout" => false,
            "worktree.dir" => value.as_str().is_none_or(|dir| {
                // A link that came with the clone can lead outside too.
                let resolved = files::resolve(&root.join(dir));
                // Where a placeholder above the worktree leads is not known yet.
                let has_open_parent = dir.rsplit_once('/').is_some_and(|(parent, _)| parent.contains('{'));
                dir.starts_with('~') || has_open_parent || !resolved.strip_prefix(root).is_ok_and(stays_inside)
            }),
            "worktree.secrets" => value.as_bool() == Some(false) || user.get(key).is_some_and(|own| own != value),
            _ if key.starts_with("worktree.") => false,
            _ => [Use::Worktree, Use::Worker, Use::Land, Use::Remove].iter().any(|used| used.covers(key)),
        };
        let needed = project.iter().filter(|(key, value)| needs_approval(key, value));
        Approval { settings: needed.map(|(key, value)| (key.clone(), value.to_string())).collect() }
    }

    pub(super) fn read(store: &Store) -> Result<Approval> {
        Ok(document::read_or_report(&store.path("trust.json"))?.unwrap_or_default())
    }

    pub(crate) fn save(&self, store: &Store) -> Result<()> {
        document::write(&store.path("trust.json"), self)
    }

    /// A removed key counts too: a branch must not be able to switch off the check that guards the target.
    pub(super) fn differences(&self, now: &Approval) -> Vec<Unapproved> {
        let keys: std::collections::BTreeSet<_> = self.settings.keys().chain(now.settings.keys()).collect();
        let pairs = keys.into_iter().map(|key| Unapproved {
            key: key.clone(),
            approved: self.settings.get(key).cloned(),
            now: now.settings.get(key).cloned(),
        });
        pairs.filter(|pair| pair.approved != pair.now).collect()
    }
}
