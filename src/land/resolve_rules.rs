//! `[land.resolve]`: which conflicts need no agent, and the rules that most projects want.

use std::path::Path;
use std::path::PathBuf;

use crate::config::{Config, Resolution};
use crate::error::Result;
use crate::files::Patterns;

/// Lock files, each with the command that brings it in line with its manifests and upgrades nothing.
const LOCK_FILES: [(&str, &str); 10] = [
    ("package-lock.json", "npm install --package-lock-only --ignore-scripts --no-audit"),
    ("pnpm-lock.yaml", "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts"),
    ("yarn.lock", "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install"),
    ("bun.lock", "bun install --lockfile-only"),
    ("uv.lock", "uv lock"),
    ("poetry.lock", "poetry lock"),
    ("Cargo.lock", "cargo update --workspace"),
    ("go.sum", "go mod tidy"),
    ("Gemfile.lock", "bundle lock"),
    ("composer.lock", "composer update --lock --no-install"),
];
const CHANGELOGS: [&str; 5] = ["changelog", "changes", "history", "news", "release_notes"];

/// The configured rules.
pub(crate) struct ResolveRules<'a>(Vec<(Patterns, &'a Resolution)>);

impl<'a> ResolveRules<'a> {
    pub(crate) fn of(config: &'a Config) -> Result<ResolveRules<'a>> {
        let rule = |(pattern, how): (&String, _)| Ok((Patterns::new(vec![pattern.clone()], "land.resolve")?, how));
        config.land.resolve.iter().map(rule).collect::<Result<_>>().map(ResolveRules)
    }

    pub(crate) fn find(&self, path: &Path) -> Option<&'a Resolution> {
        self.0.iter().rfind(|(pattern, _)| pattern.picks(path, false)).map(|(_, how)| *how)
    }

    /// Whether a conflict in these files needs no agent. One that names no file always does.
    pub(crate) fn settle(&self, files: &[PathBuf]) -> bool {
        !files.is_empty() && files.iter().all(|file| self.covers(file))
    }

    pub(crate) fn covers(&self, path: impl AsRef<Path>) -> bool {
        self.find(path.as_ref()).is_some()
    }
}

/// The rule for a well-known file at the top of the repository.
pub(crate) struct UsualRule {
    /// As it stands under `[land.resolve]`.
    pub(crate) line: String,
    /// The program that it runs.
    pub(crate) tool: Option<&'static str>,
}

impl UsualRule {
    pub(crate) fn of(path: &Path) -> Option<UsualRule> {
        let name = path.to_str().filter(|name| !name.contains('/'))?;
        let (stem, extension) = name.split_once('.').unwrap_or((name, "txt"));
        if CHANGELOGS.contains(&stem.to_lowercase().as_str()) && ["md", "rst", "txt", "adoc"].contains(&extension) {
            return Some(UsualRule { line: format!("\"/{name}\" = \"union\""), tool: None });
        }
        let (_, command) = LOCK_FILES.iter().find(|(lock_file, _)| *lock_file == name)?;
        let tool = command.split(' ').find(|word| !word.contains('='));
        Some(UsualRule { line: format!("\"/{name}\" = {{ run = \"{command}\" }}"), tool })
    }
}
