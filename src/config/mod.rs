//! Layered configuration, read once when a command starts.

pub(crate) mod agent;
mod keeping;
mod layers;
pub(crate) mod output_rules;
mod places;
mod schema;
mod trust;
mod values;
mod variables;

use std::collections::HashMap;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use toml::{Table, Value};

use crate::error::{Kind, Result, bail};
use crate::git::Repo;
use crate::reporter::Reporter;
use crate::store::Store;
use crate::{files, text};
use agent::AgentCatalog;
use keeping::Loosening;
use variables::trusts_everything;

pub(crate) use layers::{FlatSettings, Origin};
pub(crate) use places::{TrustedPlaces, WORKTREES_HOME};
pub(crate) use schema::{ForgeKind, Hook, Hooks, PortRule, Resolution, Settings, Strategy};
pub(crate) use trust::{Approval, SettingChange, TrustScope};
pub(crate) use values::{CheckJobs, Dollars, InsidePath, Naming, Retries, VariableName, today};
pub(crate) use variables::{is_switched_on, variable};

pub(crate) const PROJECT_FILE: &str = ".boop.toml";

const PRESETS: &[&str] = &[
    include_str!("presets/claude.toml"),
    include_str!("presets/codex.toml"),
    include_str!("presets/gemini.toml"),
    include_str!("presets/opencode.toml"),
    include_str!("presets/copilot.toml"),
    include_str!("presets/qwen.toml"),
    include_str!("presets/pi.toml"),
    include_str!("presets/aider.toml"),
    include_str!("presets/cursor-agent.toml"),
    include_str!("presets/kiro-cli.toml"),
    include_str!("presets/agy.toml"),
    include_str!("presets/shell.toml"),
    include_str!("presets/bubblewrap.toml"),
    include_str!("presets/containers.toml"),
];

const VARIABLES: [(&str, &str); 3] =
    [("BOOP_AGENT", "agent.use"), ("BOOP_MODEL", "agent.model"), ("BOOP_BASE", "base")];

/// The settings in effect, with where each came from and whether it is trusted.
pub(crate) struct Config {
    settings: Settings,
    merged: Table,
    catalog: OnceLock<AgentCatalog>,
    /// Where each key came from that is not at its default.
    origins: HashMap<String, Origin>,
    /// The part of `.boop.toml` that `git boop trust` approves.
    sensitive: Approval,
    pub(crate) approved: Approval,
    unapproved: Vec<SettingChange>,
    /// The `[cleanup]` values of `.boop.toml` that do not count, for lack of trust.
    ignored: Vec<Loosening>,
    pub(crate) project_file: PathBuf,
    user_file: Option<PathBuf>,
    model_in_files: Option<String>,
}

fn user_file() -> Option<PathBuf> {
    files::xdg_directory("XDG_CONFIG_HOME", ".config").map(|home| home.join("boop/config.toml"))
}

/// The presets under the user's own tables, with no say for any repository.
pub(crate) fn users_catalog() -> Result<AgentCatalog> {
    let mut all: Table = PRESETS.concat().parse()?;
    layers::overlay(&mut all, user_file().as_deref().map(layers::read).transpose()?.unwrap_or_default());
    Ok(all.try_into()?)
}

impl Deref for Config {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.settings
    }
}

impl Config {
    pub(crate) fn load(repo: &Repo, store: &Store) -> Result<Config> {
        Config::read(repo, store, layers::read, Approval::read(store)?)
    }

    pub(crate) fn without_files(repo: &Repo, store: &Store) -> Result<Config> {
        Config::read(repo, store, |_| Ok(Table::new()), None)
    }

    fn read(
        repo: &Repo,
        store: &Store,

        read: fn(&Path) -> Result<Table>,
        approved: Option<Approval>,
    ) -> Result<Config> {
        let user_file = user_file();
        let project_file = repo.main_or_root().join(PROJECT_FILE);
        let local_file = store.path("config.toml");
        let user = user_file.as_deref().map(read).transpose()?.unwrap_or_default();
        let (mut project, local) = (read(&project_file)?, read(&local_file)?);
        let mut merged: Table = include_str!("defaults.toml").parse()?;

        let (of_project, of_user) = (layers::flatten(&project), layers::flatten(&user));
        let below = layers::flatten(&merged).into_iter().chain(of_user.clone()).collect();
        let mut ignored = Loosening::all_in(&of_project, &below);
        let sensitive = Approval::needed_for(&of_project, &of_user, &ignored, repo.root());
        let approved = match approved {
            Some(earlier) if earlier.cleanup.is_none() => earlier.adopt(store, &of_project, &sensitive, || {
                let of_project: Settings = project.clone().try_into()?;
                places::needing_trust(repo, &places::parents_of_worktrees(repo, &of_project.worktree.dir))
            }),
            approved => approved.unwrap_or_default(),
        };
        let of_local = layers::flatten(&local);
        let is_trusted = |found: &Loosening| approved.cleanup.as_ref().is_some_and(|values| found.is_among(values));
        ignored.retain(|found| !is_trusted(found) && !trusts_everything() && !of_local.contains_key(found.key));
        for found in &ignored {
            found.take_out_of(&mut project);
        }

        let mut all = vec![
            (Origin::File(user_file.clone().unwrap_or_default()), user),
            (Origin::File(project_file.clone()), project),
            (Origin::File(local_file), local),
        ];
        let model_in_files =
            all.iter().rev().find_map(|(_, layer)| layer.get("agent")?.get("model")?.as_str()).map(str::to_owned);
        for (name, key) in VARIABLES {
            all.extend(variable(name).map(|value| (Origin::Variable(name), layers::single(key, value.into()))));
        }

        let mut origins = HashMap::new();
        for (origin, layer) in all {
            origins.extend(layers::flatten(&layer).into_keys().map(|key| (key, origin.clone())));
            layers::overlay(&mut merged, layer);
        }
        let settings =
            merged.clone().try_into().map_err(|error: toml::de::Error| Kind::Config.because(error.message()))?;
        let mut unapproved = approved.differences(&sensitive);
        let users_guard = of_user.get("land.guard").map(Value::to_string);
        for change in unapproved.iter_mut().filter(|change| change.key == "land.guard" && change.now.is_some()) {
            // It takes the place of the user's own guard, so it must cover that one too.
            if !trust::guards_all_of(change.now.as_deref(), users_guard.as_deref()) {
                change.approved = users_guard.clone();
            }
        }
        Ok(Config {
            settings,
            merged,
            catalog: OnceLock::new(),
            origins,
            sensitive,
            approved,
            unapproved,
            ignored,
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

    /// Whether the value comes from `.boop.toml`, which anyone who can land a commit can change.
    pub(crate) fn is_from_project(&self, key: &str) -> bool {
        *self.origin(key) == Origin::File(self.project_file.clone())
    }

    /// `agent.model`, had no variable replaced it.
    pub(crate) fn model_in_files(&self) -> Option<&str> {
        self.model_in_files.as_deref()
    }

    /// Equal for two configurations that have the same values.
    pub(crate) fn digest(&self) -> String {
        text::digest(self.merged.to_string())
    }

    pub(crate) fn effective(&self) -> Result<FlatSettings> {
        Ok(layers::flatten(&self.with_presets()?))
    }

    /// The presets under the user's own tables. Parsing them takes longer than most commands do, so it is left until now.
    pub(crate) fn catalog(&self) -> Result<&AgentCatalog> {
        if let Some(catalog) = self.catalog.get() {
            return Ok(catalog);
        }
        let catalog = self.with_presets()?.try_into()?;
        Ok(self.catalog.get_or_init(|| catalog))
    }

    fn with_presets(&self) -> Result<Table> {
        let mut all: Table = PRESETS.concat().parse()?;
        layers::overlay(&mut all, self.merged.clone());
        Ok(all)
    }

    /// Whether the agent of this name runs a task's text, rather than reading it.
    pub(crate) fn runs_scripts(&self, agent: &str) -> bool {
        self.catalog().is_ok_and(|catalog| catalog.agents.get(agent).is_some_and(agent::Agent::runs_scripts))
    }

    /// What `git boop trust` approves: the sensitive part of `.boop.toml`, and where tracked links lead worktrees.
    pub(crate) fn full_approval(&self, repo: &Repo) -> Result<Approval> {
        Ok(Approval {
            links: places::needing_trust(repo, &self.directories_for_worktrees(repo))?,
            ..self.sensitive.clone()
        })
    }

    /// Like [`Config::full_approval`], with no link that the user has not been shown.
    pub(crate) fn approval_of_file(&self) -> Approval {
        Approval { links: self.approved.links.clone(), ..self.sensitive.clone() }
    }

    /// Refuses if a tracked link could lead a worktree, or the state file, to a place that is not trusted.
    pub(crate) fn require_trusted_links(&self, repo: &Repo, store: &Store) -> Result<()> {
        let mut places = TrustedPlaces::new(repo, store);
        self.directories_for_worktrees(repo).iter().try_for_each(|directory| places.require_trust(directory))
    }

    fn directories_for_worktrees(&self, repo: &Repo) -> Vec<PathBuf> {
        [places::parents_of_worktrees(repo, &self.worktree.dir), vec![repo.root().join(WORKTREES_HOME)]].concat()
    }

    /// What `.boop.toml` has for this key, if that is ignored for keeping less.
    pub(crate) fn ignored_value(&self, key: &str) -> Option<&Value> {
        self.ignored.iter().find(|found| found.key == key).map(|found| &found.value)
    }

    /// Names the `[cleanup]` values that are ignored, if there are any.
    pub(crate) fn ignored_cleanup(&self) -> Option<String> {
        let keys = text::list(self.ignored.iter().map(|found| found.key));
        let file = self.project_file.display();
        (!self.ignored.is_empty()).then(|| format!("{file} is not trusted to keep less, so that is ignored in {keys}"))
    }

    pub(crate) fn warn_of_ignored_cleanup(&self, reporter: &Reporter) {
        if let Some(ignored) = self.ignored_cleanup() {
            reporter.warn_once(format!("{ignored}; `git boop trust` approves it"));
        }
    }

    /// Whether `.boop.toml` changed this key without approval, and no later layer replaces it.
    pub(crate) fn awaits_trust(&self, key: &str) -> bool {
        let is_overridden = match self.origin(key) {
            Origin::Default => false,
            Origin::File(path) => *path != self.project_file && Some(path) != self.user_file.as_ref(),
            Origin::Variable(_) => true,
        };
        !is_overridden
            && self.unapproved.iter().any(|change| change.key == key && !change.only_narrows())
            && !trusts_everything()
    }

    /// Refuses if `scope` would take anything from `.boop.toml` that was not approved.
    pub(crate) fn require_trust(&self, scope: TrustScope) -> Result<()> {
        self.require_trust_except(scope, &[])
    }

    /// Like [`Config::require_trust`], for a request that brings its own values for the keys `replaced`.
    pub(crate) fn require_trust_except(&self, scope: TrustScope, replaced: &[&str]) -> Result<()> {
        let is_needed = |key: &str| scope.covers(key) && !replaced.contains(&key);
        let keys: Vec<_> =
            self.unapproved.iter().filter(|change| is_needed(&change.key) && self.awaits_trust(&change.key)).collect();
        if keys.is_empty() {
            return Ok(());
        }
        let (gone, others): (Vec<_>, Vec<_>) = keys.into_iter().partition(|change| change.now.is_none());
        let described = |change: &trust::SettingChange| {
            format!("{}{}", change.key, if change.approved.is_some() { " (changed)" } else { "" })
        };
        let faults = [
            ("has settings that you have not trusted", text::list(others.into_iter().map(described))),
            ("has lost settings that you had trusted", text::list(gone.iter().map(|change| &change.key))),
        ];
        let faults = faults.iter().filter(|(_, keys)| !keys.is_empty()).map(|(fault, keys)| format!("{fault}: {keys}"));
        let message = format!("{} {}", self.project_file.display(), faults.collect::<Vec<_>>().join("; and "));
        bail!(
            Kind::Untrusted
                .because(message)
                .hint("read them with `git boop trust --dry-run`, then run `git boop trust`")
        )
    }
}
