//! The main worktree's manifests, and the tools on this machine, as `init` reads them.

use std::path::Path;

use crate::error::Kind;
use crate::workspace::Workspace;
use crate::{files, text};

const MAX_MANIFEST_BYTES: u64 = 1 << 20;

/// What `init` looks at.
pub(super) struct Project<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) root: &'a Path,
}

/// What one language's tools call for.
#[derive(Default)]
pub(super) struct Proposal {
    pub(super) setup: Vec<String>,
    pub(super) checks: Vec<String>,
    /// Patterns for the files that configure those checks, be they there yet or not.
    pub(super) guard: Vec<&'static str>,
    /// Tools that the project uses, and that are not installed.
    pub(super) missing: Vec<&'static str>,
}

impl Project<'_> {
    pub(super) fn has(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    /// Whether git ignores the file, so that no other worktree has it.
    pub(super) fn is_ignored(&self, name: &str) -> bool {
        let main = self.workspace.repo.checkout_at(self.root);
        main.is_some_and(|main| {
            // A pattern may match a file that is tracked all the same.
            main.ignored_among(&[name.into()]).is_ok_and(|ignored| !ignored.is_empty())
                && main.untracked_tops().is_ok_and(|untracked| untracked.contains(&name.into()))
        })
    }

    /// The command `install`, or if a library keeps its lock file out of git, the one that needs none.
    pub(super) fn install_line(&self, lock_file: &str, install: &str) -> String {
        const UNLOCKED: [(&str, &str); 5] = [
            (" --frozen-lockfile", ""),
            (" --frozen", ""),
            (" --locked", ""),
            ("npm ci", "npm install"),
            ("pipenv sync", "pipenv install"),
        ];
        let replacements = if self.is_ignored(lock_file) { &UNLOCKED[..] } else { &[] };
        replacements.iter().fold(install.to_owned(), |line, (locked, unlocked)| line.replace(locked, unlocked))
    }

    pub(super) fn text(&self, name: &str) -> Option<String> {
        let file = Some(self.root.join(name)).filter(|file| file.is_file())?;
        let bytes = files::read_limited(&file, MAX_MANIFEST_BYTES, Kind::InvalidInput).ok()??;
        Some(String::from_utf8_lossy(&text::unix_text(&bytes)).into_owned())
    }

    pub(super) fn toml(&self, name: &str) -> Option<toml::Table> {
        self.text(name)?.parse().ok()
    }

    pub(super) fn json(&self, name: &str) -> Option<serde_json::Value> {
        serde_json::from_str(&self.text(name)?).ok()
    }

    /// A tool inside the checkout, as in an activated environment, is not there for a new worktree.
    pub(super) fn is_installed(&self, tool: &str) -> bool {
        which::which_all(tool).is_ok_and(|mut found| found.any(|path| !path.starts_with(self.root)))
    }
}

impl Proposal {
    /// Whether `tool` is installed. If not, that is noted.
    pub(super) fn finds(&mut self, project: &Project, tool: &'static str) -> bool {
        let is_installed = project.is_installed(tool);
        if !is_installed && !self.missing.contains(&tool) {
            self.missing.push(tool);
        }
        is_installed
    }
}
