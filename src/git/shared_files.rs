//! git's configuration and hooks, which all worktrees of a repository share.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::Repo;
use super::url::hide_passwords;
use crate::error::Result;
use crate::{files, text};

const MAX_HOOK_BYTES: u64 = 1 << 20;

/// Their content at one moment. Reading it starts no process.
#[derive(PartialEq)]
pub(crate) struct SharedFiles {
    config: Vec<u8>,
    /// By name. A link counts as its target.
    hooks: BTreeMap<String, Vec<u8>>,
}

impl Repo {
    pub(crate) fn shared_files(&self) -> SharedFiles {
        let read = |path: &PathBuf| match fs::read_link(path) {
            Ok(target) => Some(target.into_os_string().into_encoded_bytes()),
            Err(_) if path.metadata().ok()?.len() <= MAX_HOOK_BYTES => fs::read(path).ok(),
            Err(_) => None,
        };
        let hooks = files::children(&self.common_dir.join("hooks")).unwrap_or_default();
        let hooks = hooks.iter().filter(|path| path.extension().is_none_or(|extension| extension != "sample"));
        SharedFiles {
            config: fs::read(self.common_dir.join("config")).unwrap_or_default(),
            hooks: hooks
                .filter_map(|path| Some((path.file_name()?.to_string_lossy().into_owned(), read(path)?)))
                .collect(),
        }
    }

    /// The settings and hooks that differ, in words.
    pub(crate) fn shared_changes(&self, before: &SharedFiles, after: &SharedFiles) -> Result<Vec<String>> {
        if before == after {
            return Ok(Vec::new());
        }
        let (before, after) = (self.items_of(before)?, self.items_of(after)?);
        let changed: BTreeSet<_> = before.symmetric_difference(&after).map(|(name, _)| name.clone()).collect();
        Ok(Vec::from_iter(changed))
    }

    /// The settings and hooks that name `directory` or something in it, in words.
    pub(crate) fn shared_mentions(&self, shared: &SharedFiles, directory: &Path) -> Result<Vec<String>> {
        let mentions = |content: &[u8]| text::mentions_path(content, directory);
        if !mentions(&shared.config) && !shared.hooks.values().any(|hook| mentions(hook)) {
            return Ok(Vec::new());
        }
        Ok(self.items_of(shared)?.into_iter().filter(|(_, value)| mentions(value)).map(|(name, _)| name).collect())
    }

    fn items_of(&self, shared: &SharedFiles) -> Result<BTreeSet<(String, Vec<u8>)>> {
        let git = self.git().args(["config", "--file", "-", "--no-includes", "--list", "-z"]);
        let listed = git.input(shared.config.clone()).text()?;
        let settings = listed.split_terminator('\0').map(|entry| entry.split_once('\n').unwrap_or((entry, "")));
        // git and boop write these in the course of ordinary work.
        let is_routine = |key: &str| {
            ["branch.", "submodule.", "lfs.", "boop.", "extensions."].iter().any(|section| key.starts_with(section))
                || key == "core.repositoryformatversion"
        };
        let settings = settings.filter(|(key, _)| !is_routine(key));
        let settings = settings
            .map(|(key, value)| (format!("{} in git's config", hide_passwords(key)), value.as_bytes().to_vec()));
        let hooks = shared.hooks.iter().map(|(name, content)| (format!("git's {name} hook"), content.clone()));
        Ok(settings.chain(hooks).collect())
    }
}
