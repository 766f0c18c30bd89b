//! What the placeholders in the description of an agent or a sandbox stand for.

use std::collections::HashMap;
use std::path::Path;

use crate::git::{Checkout, Repo};
use crate::store::Worktree;
use crate::text;

/// Values by their keys. `{key:json}` escapes one for a JSON or TOML string.
#[derive(Clone)]
pub(crate) struct Placeholders(HashMap<&'static str, String>);

impl Placeholders {
    pub(crate) fn of(repo: &Repo, worktree: &Worktree, checkout: &Checkout) -> Placeholders {
        Placeholders(HashMap::new())
            .with("name", &worktree.name)
            .with_path("worktree", &checkout.path)
            .with_path("main", repo.main_or_root())
            .with_path("git-dir", &checkout.git_dir)
            .with_path("common-dir", repo.common_dir())
            .with_path("home", std::env::home_dir().unwrap_or_default())
    }

    pub(crate) fn with(mut self, key: &'static str, value: impl ToString) -> Placeholders {
        self.0.insert(key, value.to_string());
        self
    }

    /// A value that this run does not have is empty.
    pub(crate) fn with_optional(self, key: &'static str, value: Option<impl ToString>) -> Placeholders {
        self.with(key, value.map(|value| value.to_string()).unwrap_or_default())
    }

    pub(crate) fn with_path(self, key: &'static str, path: impl AsRef<Path>) -> Placeholders {
        self.with(key, path.as_ref().display())
    }

    pub(crate) fn fill(&self, template: &str) -> String {
        text::fill(template, |key| match key.strip_suffix(":json") {
            Some(key) => {
                serde_json::to_string(self.0.get(key)?).ok().map(|quoted| quoted[1..quoted.len() - 1].to_owned())
            }
            None => self.0.get(key).cloned(),
        })
    }

    /// Whether the template needs a model or the like that this run does not have.
    pub(crate) fn lacks(&self, template: &str) -> bool {
        let is_needed = |key: &str| template.contains(&format!("{{{key}}}"));
        let is_missing = |key: &str| self.0.get(key).is_none_or(String::is_empty);
        ["model", "budget", "max-turns", "session", "check", "policy", "mcp"]
            .into_iter()
            .any(|key| is_needed(key) && is_missing(key))
    }

    /// Fills an argument list, in which the word `slot` stands for all of `spliced`.
    pub(crate) fn fill_all(&self, words: &[String], slot: &str, spliced: &[String]) -> Vec<String> {
        words.iter().flat_map(|word| if word == slot { spliced.to_vec() } else { vec![self.fill(word)] }).collect()
    }
}
