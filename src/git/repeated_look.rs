//! Looking at one checkout again and again, cheaply and without its index lock.

use std::os::unix::fs::MetadataExt;

use tempfile::TempDir;

use super::command::Git;
use super::{Changes, Checkout, Repo, changes};
use crate::error::{AtPath, Result};
use crate::files::{self, Access};

/// A copy of the index that git may refresh. With the real one, it would read each file of a new checkout every time.
pub(crate) struct RepeatedLook {
    directory: TempDir,
    /// The inode and the change time of the index that was copied.
    copied: Option<(u64, i64, i64)>,
}

impl RepeatedLook {
    pub(crate) fn new() -> Result<RepeatedLook> {
        Ok(RepeatedLook { directory: files::scratch_directory()?, copied: None })
    }

    /// As [`Repo::changes_outside_submodules`].
    pub(crate) fn changes(&mut self, repo: &Repo, checkout: &Checkout) -> Result<Changes> {
        repo.changes_outside_submodules_by(checkout, || self.git(repo, checkout))
    }

    fn git(&mut self, repo: &Repo, checkout: &Checkout) -> Result<Git> {
        let (index, copy) = (checkout.git_dir.join("index"), self.directory.path().join("index"));
        let found = index.metadata().at("read", &index)?;
        let version = Some((found.ino(), found.ctime(), found.ctime_nsec()));
        // Something may tidy the temporary directory during a long night.
        if self.copied != version || !copy.exists() {
            files::remove(&copy)?;
            changes::copy_index(&index, &files::create(&copy, Access::Private).at("create", &copy)?)?;
            self.copied = version;
        }
        let settings = ["core.splitIndex=false", "core.untrackedCache=true", "status.showUntrackedFiles=all"];
        let git = checkout.git().env("GIT_INDEX_FILE", copy).env("GIT_OPTIONAL_LOCKS", "1").args(repo.without_hooks()?);
        Ok(git.args(settings.into_iter().flat_map(|setting| ["-c", setting])))
    }
}
