//! Layered configuration, read once when a command starts.

pub(crate) mod agent;
mod layers;
mod schema;
mod trust;
mod values;

use std::collections::HashMap;
use std::env;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use agent::Catalogue;
pub(crate) use layers::{Leaves, Origin};
pub(crate) use schema::{Hook, Hooks, PortRule, Settings, Strategy};
use toml::{Table, Value};
pub(crate) use trust::{Approval, Unapproved, Use};
pub(crate) use values::{Dollars, Naming, VariableName};

use crate::error::{Kind, Result, bail};
use crate::git::Repo;
use crate::store::Store;
use crate::{files, text};

pub(crate) const PROJECT_FILE: &str = ".boop.toml";

const PRESETS: &[&str] = &[
    include_str!("presets/claude.toml"),
    include_str!("presets/codex.toml"),
    include_str!("presets/gemini.toml"),
    include_str!("presets/opencode.toml"),
    include_str!("presets/cursor-agent.toml"),
    include_str!("presets/kiro-cli.toml"),
    include_str!("presets/agy.toml"),
    include_str!("presets/shell.toml"),
    include_str!("presets/bubblewrap.toml"),
];

const VARIABLES: [(&str, &str); 3] =
    [("BOOP_AGENT", "agent.use"), ("BOOP_MODEL", "agent.model"), ("BOOP_BASE", "base")];

/// The flags of one command that stand for configuration keys.
#[derive(Default)]
pub(crate) struct Flags(Vec<(&'static str, Value)>);

impl Flags {
    pub(crate) fn with(mut self, key: &'static str, value: Option<impl Into<Value>>) -> Flags {
        self.0.extend(value.map(|value| (key, value.into())));
        self
    }
}

pub(crate) struct Config {
    settings: Settings,
    merged: Table,
    catalogue: OnceLock<Catalogue>,
    /// Of the keys that are not at their defaults.
    origins: HashMap<String, Origin>,
    /// The part of `.boop.toml` that `git boop trust` approves.
    pub(crate) sensitive: Approval,
    pub(crate) unapproved: Vec<Unapproved>,
    project_file: PathBuf,
    user_file: Option<PathBuf>,
    model_in_files: Option<String>,
}

impl Deref for Config {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.settings
    }
}

impl Config {
    pub(crate) fn load(repo: &Repo, store: &Store, flags: Flags) -> Result<Config> {
        Config::read(repo, store, flags, layers::read)
    }

    pub(crate) fn without_files(repo: &Repo, store: &Store) -> Result<Config> {
        Config::read(repo, store, Flags::default(), |_| Ok(Table::new()))
    }

    fn read(repo: &Repo, store: &Store, flags: Flags, read: fn(&Path) -> Result<Table>) -> Result<Config> {
        let user_file = files::xdg_directory("XDG_CONFIG_HOME", ".config").map(|home| home.join("boop/config.toml"));
        let project_file = repo.main_or_root().join(PROJECT_FILE);
        let local_file = store.path("config.toml");
        let user = user_file.as_deref().map(read).transpose()?.unwrap_or_default();
        let project = read(&project_file)?;
        let sensitive = Approval::needed_for(&layers::leaves(&project), &layers::leaves(&user), repo.root());

        let mut all = vec![
            (Origin::File(user_file.clone().unwrap_or_default()), user),
            (Origin::File(project_file.clone()), project),
            (Origin::File(local_file.clone()), read(&local_file)?),
        ];
        let model_in_files =
            all.iter().rev().find_map(|(_, layer)| layer.get("agent")?.get("model")?.as_str()).map(str::to_owned);
        for (name, key) in VARIABLES {
            all.extend(variable(name).map(|value| (Origin::Variable(name), layers::single(key, value.into()))));
        }
        all.extend(flags.0.into_iter().map(|(key, value)| (Origin::Flag, layers::single(key, value))));

        let mut merged: Table = include_str!("defaults.toml").parse()?;
        let mut origins = HashMap::new();
        for (origin, layer) in all {
            origins.extend(layers::leaves(&layer).into_keys().map(|key| (key, origin.clone())));
            layers::overlay(&mut merged, layer);
        }
        let settings =
            merged.clone().try_into().map_err(|error: toml::de::Error| Kind::Config.because(error.message()))?;
        let unapproved = Approval::read(store)?.differences(&sensitive);
        Ok(Config {
            settings,
            merged,
            catalogue: OnceLock::new(),
            origins,
            sensitive,
            unapproved,
            project_file,
            user_file,
            model_in_files,
        })
    }

    pub(crate) fn origin(&self, key: &str) -> &Origin {
        self.origins.get(key).unwrap_or(&Origin::Default)
    }

    /// Whether the user asked for this value, rather than leaving the default.
    pub(crate) fn is_set(&self, key: &str) -> bool {
        self.origins.contains_key(key)
    }

    /// `agent.model`, had no variable or flag replaced it.
    pub(crate) fn model_in_files(&self) -> Option<&str> {
        self.model_in_files.as_deref()
    }

    pub(crate) fn effective(&self) -> Result<Leaves> {
        Ok(layers::leaves(&self.with_presets()?))
    }

    /// The presets under the user's own tables. Parsing them takes longer than most commands do, so it is left until now.
    pub(crate) fn catalogue(&self) -> Result<&Catalogue> {
        if let Some(catalogue) = self.catalogue.get() {
            return Ok(catalogue);
        }
        let catalogue = self.with_presets()?.try_into()?;
        Ok(self.catalogue.get_or_init(|| catalogue))
    }

    fn with_presets(&self) -> Result<Table> {
        let mut all: Table = PRESETS.concat().parse()?;
        layers::overlay(&mut all, self.merged.clone());
        Ok(all)
    }

    /// Whether `.boop.toml` changed this key without approval, and no later layer replaces it.
    pub(crate) fn awaits_trust(&self, key: &str) -> bool {
        let is_overridden = match self.origin(key) {
            Origin::Default => false,
            Origin::File(path) => *path != self.project_file && Some(path) != self.user_file.as_ref(),
            Origin::Variable(_) | Origin::Flag => true,
        };
        !is_overridden
            && self.unapproved.iter().any(|change| change.key == key && !change.only_narrows())
            && !is_switched_on("BOOP_TRUST")
    }

    /// Refuses if `used` would take anything from `.boop.toml` that was not approved.
    pub(crate) fn require_trust(&self, used: Use) -> Result<()> {
        let keys: Vec<_> = self
            .unapproved
            .iter()
            .filter(|change| used.covers(&change.key) && self.awaits_trust(&change.key))
            .collect();
        if keys.is_empty() {
            return Ok(());
        }
        let described = keys.iter().map(|change| match (&change.approved, &change.now) {
            (None, _) => change.key.clone(),
            (_, None) => format!("{} (removed)", change.key),
            _ => format!("{} (changed)", change.key),
        });
        let message = format!(
            "{} has settings that you have not trusted: {}",
            self.project_file.display(),
            text::list(described)
        );
        bail!(
            Kind::Untrusted
                .because(message)
                .hint("read them with `git boop trust --dry-run`, then run `git boop trust`")
        )
    }
}

/// An empty variable counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn is_switched_on(name: &str) -> bool {
    variable(name).is_some_and(|value| matches!(value.to_lowercase().as_str(), "1" | "true" | "yes" | "on"))
}
