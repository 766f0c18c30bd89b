use serde_json::json;

use super::common::Common;
use super::output::{self, Answer, DIM, UNSURE};
use crate::config::{Flags, Origin, PROJECT_FILE};
use crate::error::{Kind, Result, bail};
use crate::text;

/// Show each setting in effect, and where it came from
#[derive(clap::Args)]
pub(super) struct Args {
    /// Only this key or table, such as land or agents.claude
    key: Option<String>,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let workspace = common.open(Flags::default())?;
    let config = &workspace.config;
    let all = config.effective()?;
    let is_under =
        |key: &str, table: &str| key.strip_prefix(table).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    // The presets are long, and would bury the rest.
    let chosen = format!("agents.{}", config.agent.chosen.as_deref().unwrap_or_default());
    let is_unused_preset = |key: &str| {
        (is_under(key, "agents") || is_under(key, "sandboxes"))
            && !is_under(key, &chosen)
            && *config.origin(key) == Origin::Default
    };
    let shown: Vec<_> = all
        .iter()
        .filter(|(key, _)| args.key.as_ref().map_or(!is_unused_preset(key), |wanted| is_under(key, wanted)))
        .collect();
    if let Some(key) = args.key.as_ref().filter(|_| shown.is_empty()) {
        let nearest = text::nearest(key, all.keys().map(String::as_str)).unwrap_or_default();
        bail!(
            Kind::NotFound
                .because(format!("'{}' is not set", text::printable(key)))
                .hint(format!("the nearest key that is set is {nearest}"))
        );
    }
    let (mut lines, mut settings) = (String::new(), Vec::new());
    for (key, value) in shown {
        let (origin, ignored) = (config.origin(key).to_string(), config.ignored_value(key));
        let links = (key == "worktree.dir").then(|| config.require_trusted_links(&workspace.repo, &workspace.store));
        let doubt = match (ignored, links) {
            (Some(ignored), _) => Some(format!("; {ignored} in {PROJECT_FILE} keeps less, and is not trusted")),
            (None, Some(Err(error))) => Some(format!("; {error}")),
            (None, _) => config.awaits_trust(key).then(|| ", not trusted".to_owned()),
        };
        let is_trusted = doubt.is_none();
        let note =
            output::paint(if is_trusted { DIM } else { UNSURE }, format!("# {origin}{}", doubt.unwrap_or_default()));
        // On one line, even if it holds several.
        let spelled = value.as_str().map_or(value.to_string(), |text| json!(text).to_string());
        lines += &format!("{}  {note}\n", text::printable(format!("{key} = {spelled}")));
        settings
            .push(json!({ "key": key, "value": value, "origin": origin, "trusted": is_trusted, "ignored": ignored }));
    }
    Ok(Answer::new(json!({ "settings": settings }), lines))
}
