//! What a sandbox is told about the program that it is to hold.

use std::path::PathBuf;

use crate::error::Result;
use crate::files::{self, Access};
use crate::git::{Checkout, Repo};
use crate::store::Worktree;
use crate::worktree::placeholders::Placeholders;

/// Where a program works, and what else it needs to reach.
pub(crate) struct Guest<'a> {
    pub(super) repo: &'a Repo,
    pub(super) worktree: &'a Worktree,
    pub(super) checkout: &'a Checkout,
    pub(crate) placeholders: Placeholders,
    /// What it writes to, from the home directory.
    pub(crate) state: &'a [String],
    /// What it reads there.
    pub(crate) settings: &'a [String],
    /// Its standard input is a terminal.
    pub(crate) has_keyboard: bool,
}

impl<'a> Guest<'a> {
    pub(crate) fn new(repo: &'a Repo, worktree: &'a Worktree, checkout: &'a Checkout) -> Guest<'a> {
        let placeholders = Placeholders::of(repo, worktree, checkout);
        Guest { repo, worktree, checkout, placeholders, state: &[], settings: &[], has_keyboard: false }
    }

    /// Makes what a sandbox can mount only if it exists. Gives the paths of the guest's state, and of `more`.
    pub(super) fn prepare_mounts(&self, more: &[String]) -> Result<Vec<PathBuf>> {
        // It is mounted read-only: the guest must not get to create this one.
        files::append_to(&self.checkout.git_dir.join("config.worktree"), Access::Private)?;
        let home = std::env::home_dir().unwrap_or_default();
        let paths: Vec<_> = self.state.iter().chain(more).map(|path| home.join(path)).collect();
        // A name with an extension is a file, which the agent may need to find whole or not at all.
        let is_missing_directory =
            |path: &&PathBuf| path.is_absolute() && path.extension().is_none() && !files::exists(path);
        for path in paths.iter().filter(is_missing_directory) {
            // Another worker may be making it too, and a sandbox does without one that cannot be made.
            let _ = files::make_directory(&files::resolve(path), Access::Private);
        }
        Ok(paths)
    }
}
