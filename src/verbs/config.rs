//! `config`.

use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use crate::call::Call;
use crate::config::Origin;
use crate::error::{Error, Kind, Result, bail};
use crate::text;
use crate::workspace::Workspace;

/// Which settings to show.
pub(crate) struct ConfigRequest {
    /// One key or table. With none, all but the presets that are not in use.
    pub(crate) key: Option<String>,
}

/// The settings in effect.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ConfigReport {
    pub(crate) settings: Vec<Setting>,
}

/// One key, with its value.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Setting {
    pub(crate) key: String,
    #[schemars(with = "serde_json::Value")]
    pub(crate) value: toml::Value,
    /// A file, a variable, or `default`.
    pub(crate) origin: String,
    trusted: bool,
    /// What `.boop.toml` has for it, if that is ignored for keeping less.
    #[schemars(with = "serde_json::Value")]
    ignored: Option<toml::Value>,
    #[serde(skip)]
    pub(crate) distrust: Option<Distrust>,
}

/// What about a setting lacks trust.
pub(crate) enum Distrust {
    /// Its value.
    Value,
    /// This value of `.boop.toml`, which keeps less than the one in effect.
    Ignored(toml::Value),
    /// A tracked link on the way to the directory that it names.
    Link(Error),
}

pub(crate) fn config(call: &Call, request: &ConfigRequest) -> Result<ConfigReport> {
    let workspace = open(call)?;
    let config = &workspace.config;
    let all = config.effective()?;
    // The presets are long, and would bury the rest.
    let chosen = format!("agents.{}", config.agent.chosen.as_deref().unwrap_or_default());
    let is_unused_preset = |key: &str| {
        (is_under(key, "agents") || is_under(key, "sandboxes"))
            && !is_under(key, &chosen)
            && *config.origin(key) == Origin::Default
    };
    let is_shown = |key: &str| request.key.as_ref().map_or(!is_unused_preset(key), |wanted| is_under(key, wanted));
    let settings: Vec<_> =
        all.iter().filter(|(key, _)| is_shown(key)).map(|(key, value)| setting(&workspace, key, value)).collect();
    if let Some(key) = request.key.as_ref().filter(|_| settings.is_empty()) {
        let tables = all.keys().filter_map(|key| Some(key.split_once('.')?.0));
        let nearest = text::nearest(key, all.keys().map(String::as_str).chain(tables)).unwrap_or_default();
        bail!(
            Kind::NotFound
                .because(format!("'{}' is not set", text::printable(key)))
                .hint(format!("the nearest key that is set is {nearest}"))
        );
    }
    Ok(ConfigReport { settings })
}

fn is_under(key: &str, table: &str) -> bool {
    key.strip_prefix(table).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn setting(Workspace { repo, store, config, .. }: &Workspace, key: &str, value: &toml::Value) -> Setting {
    let ignored = config.ignored_value(key).cloned();
    let distrust = if let Some(ignored) = &ignored {
        Some(Distrust::Ignored(ignored.clone()))
    } else if key == "worktree.dir"
        && let Err(error) = config.require_trusted_links(repo, store)
    {
        Some(Distrust::Link(error))
    } else {
        config.awaits_trust(key).then_some(Distrust::Value)
    };
    let origin = config.origin(key).to_string();
    Setting { key: key.to_owned(), value: value.clone(), origin, trusted: distrust.is_none(), ignored, distrust }
}
