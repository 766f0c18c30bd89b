//! Gitignore patterns that pick files rather than hide them.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::error::{Kind, Result};

/// A list of them, for paths from the top of a worktree.
pub(crate) struct Patterns {
    rules: Gitignore,
    lines: Vec<String>,
}

impl Patterns {
    /// `origin` names the setting or the file, for an error.
    pub(crate) fn new(lines: Vec<String>, origin: &str) -> Result<Patterns> {
        let invalid = |error| Kind::Config.because(format!("{origin}: {error}"));
        let mut builder = GitignoreBuilder::new("");
        for line in &lines {
            builder.add_line(None, line).map_err(invalid)?;
        }
        Ok(Patterns { rules: builder.build().map_err(invalid)?, lines })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    pub(crate) fn picks(&self, path: &Path, is_directory: bool) -> bool {
        self.rules.matched_path_or_any_parents(path, is_directory).is_ignore()
    }

    pub(crate) fn has_exceptions(&self) -> bool {
        self.rules.num_whitelists() > 0
    }

    pub(crate) fn names_something_in(&self, directory: &Path) -> bool {
        self.lines.iter().any(|line| Path::new(line.trim_start_matches('/')).starts_with(directory))
    }
}
