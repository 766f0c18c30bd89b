//! What a git needs that runs in a sandbox, or under another program.

use std::path::PathBuf;

use super::command::Git;
use super::{Checkout, Repo, store_directory};
use crate::error::Result;
use crate::files;

/// The settings that decide what a commit holds. A filter is among them, so that a missing one fails loudly.
const CARRIED: [&str; 6] = ["user.name", "user.email", "core.autocrlf", "core.eol", "core.excludesfile", "filter."];

impl Repo {
    /// The directories that a commit in `checkout` writes to.
    pub(crate) fn places_of_a_commit(&self, checkout: &Checkout) -> Vec<PathBuf> {
        let shared = ["objects", "refs/heads", "logs", "reftable", "lfs"].map(|name| self.common_dir.join(name));
        [checkout.git_dir.clone()].into_iter().chain(shared).filter(|path| path.is_dir()).collect()
    }

    /// The git directory, the objects that it borrows, and the user's own ignore rules.
    pub(crate) fn places_that_git_reads(&self) -> Vec<PathBuf> {
        let objects = self.common_dir.join("objects");
        let alternates = std::fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
        let borrowed = alternates.lines().filter(|line| !line.is_empty());
        let ignored = self.users_file("core.excludesfile", "ignore").ok().flatten();
        [self.common_dir.clone(), store_directory(&self.common_dir)]
            .into_iter()
            .chain(borrowed.map(|line| files::resolve(&objects.join(line))))
            .chain(ignored.filter(|path| path.is_absolute()))
            .collect()
    }

    /// `KEY=VALUE` for a git that cannot read the user's configuration, which may hold credentials. The first one counts.
    pub(crate) fn settings_for_elsewhere(&self) -> Result<Vec<String>> {
        let is_carried = |key: &str| CARRIED.iter().any(|wanted| key.starts_with(wanted));
        let carried = self.settings()?.iter().rev().filter(|(key, _)| is_carried(key));
        // It sees no other worktree, so it must not tidy up.
        let fixed = ["gc.auto=0", "maintenance.auto=false"].map(str::to_owned);
        Ok(fixed.into_iter().chain(carried.map(|(key, value)| format!("{key}={value}"))).collect())
    }

    /// Whether `GIT_EXEC_PATH` is only what git sets for a subcommand. Inherited, it would mix two gits up.
    pub(crate) fn has_set_exec_path(&self) -> bool {
        let built_in = || Git::at(&self.common_dir).without_env("GIT_EXEC_PATH").arg("--exec-path").text();
        std::env::var("GIT_EXEC_PATH").is_ok_and(|inherited| built_in().is_ok_and(|path| path == inherited))
    }
}
