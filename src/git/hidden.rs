//! What a checkout holds that `git status` never shows.

use std::path::PathBuf;

use super::changes::WHOLE_INDEX;
use super::command::{fields, path};
use super::scan::Scan;
use super::{Changes, Checkout, Repo};
use crate::error::Result;
use crate::files;

/// What `git status` does not show, whatever it is asked.
#[derive(Debug, Default)]
pub(crate) struct HiddenWork {
    /// Behind `--skip-worktree` or `--assume-unchanged`.
    pub(crate) edits: Vec<PathBuf>,
    /// Repositories that were committed as a link, and whose history lives inside the checkout.
    pub(crate) repositories: Vec<PathBuf>,
    /// Submodules that are not checked out, and whose directories hold files all the same.
    pub(crate) filled_submodules: Vec<PathBuf>,
}

impl Repo {
    /// With the ignored files, and with what `git status` never shows.
    pub(crate) fn everything_in(&self, checkout: &Checkout) -> Result<(Changes, HiddenWork)> {
        match self.scan(checkout).filter(Scan::is_clean) {
            Some(Scan { ignored, .. }) => Ok((Changes { ignored, ..Changes::default() }, HiddenWork::default())),
            None => Ok((checkout.changes_and_ignored()?, checkout.hidden()?)),
        }
    }
}

impl Checkout {
    /// Edits that `--skip-worktree` or `--assume-unchanged` hide from `git status`.
    pub(crate) fn hidden_edits(&self) -> Result<Vec<PathBuf>> {
        self.flagged_edits(&self.index_entries()?)
    }

    /// Not even a forced checkout resets a file behind `--skip-worktree`.
    pub(crate) fn clear_skip_worktree(&self) -> Result<()> {
        let listed = self.index_entries()?;
        let flagged: Vec<_> =
            fields(&listed).filter(|entry| entry[0].eq_ignore_ascii_case(&b'S')).map(name_in).collect();
        if !flagged.is_empty() {
            self.git().args(["update-index", "--no-skip-worktree", "-z", "--stdin"]).input_paths(&flagged).run()?;
        }
        Ok(())
    }

    fn index_entries(&self) -> Result<Vec<u8>> {
        self.git().args(["ls-files", "-v", "--stage", "-z"]).run()
    }

    /// Costs one listing of the index, unless it has flagged entries.
    pub(crate) fn hidden(&self) -> Result<HiddenWork> {
        let listed = self.index_entries()?;
        let mut hidden = HiddenWork { edits: self.flagged_edits(&listed)?, ..HiddenWork::default() };
        for name in fields(&listed).filter(|entry| entry[2..].starts_with(b"160000")).map(name_in) {
            let directory = self.path.join(&name);
            if files::is_real_directory(&directory.join(".git")) {
                hidden.repositories.push(name);
            } else if !super::is_any_checkout(&directory) && !files::is_missing_or_empty(&directory) {
                hidden.filled_submodules.push(name);
            }
        }
        Ok(hidden)
    }

    /// The edited ones among the entries of `ls-files -v --stage` that git was told not to look at.
    fn flagged_edits(&self, listed: &[u8]) -> Result<Vec<PathBuf>> {
        let mut flagged = Vec::new();
        for entry in fields(listed).filter(|entry| entry[0] == b'S' || entry[0].is_ascii_lowercase()) {
            // A file that a sparse checkout leaves out is no edit.
            if files::exists(&self.path.join(name_in(entry))) {
                flagged.extend([&entry[2..], b"\0"].concat());
            }
        }
        if flagged.is_empty() {
            return Ok(Vec::new());
        }
        let scratch = tempfile::tempdir()?;
        let unflagged = || self.git().env("GIT_INDEX_FILE", scratch.path().join("index")).args(WHOLE_INDEX);
        unflagged().args(["update-index", "-z", "--index-info"]).input(flagged).run()?;
        unflagged().args(["update-index", "-q", "--refresh"]).attempt()?;
        unflagged().args(["diff-files", "--name-only", "-z"]).paths()
    }
}

fn name_in(index_entry: &[u8]) -> PathBuf {
    path(index_entry.splitn(2, |&byte| byte == b'\t').last().unwrap_or_default())
}
