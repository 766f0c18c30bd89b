//! The first checkout of a registered worktree, which a kill may cut short and a later command finish.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::{Checkout, Repo};
use crate::error::Result;
use crate::files::{self, Access};

/// A marker in the git directory until all files are written. An index proves nothing: any `git add` there makes one.
const UNFILLED: &str = "boop-unfilled";

impl Checkout {
    pub(crate) fn is_checkout_unfinished(&self) -> bool {
        self.git_dir.join(UNFILLED).exists()
    }

    pub(crate) fn mark_checkout_unfinished(&self) -> Result<()> {
        files::replace(&self.git_dir.join(UNFILLED), b"", Access::Usual)
    }

    pub(super) fn mark_checkout_finished(&self) -> Result<()> {
        files::remove(&self.git_dir.join(UNFILLED))
    }

    pub(crate) fn has_no_files(&self) -> Result<bool> {
        Ok(files::children(&self.path)?.iter().all(|child| child.ends_with(".git")))
    }

    /// Waits for a checkout that outlived its command, and would go on to overwrite an agent's work.
    fn lock_filling(&self) -> Result<File> {
        files::open_locked(&self.git_dir.join(UNFILLED))
    }

    /// The files that are not HEAD's, half-written ones included. No index is needed or believed.
    pub(crate) fn files_unlike_head(&self) -> Result<Vec<PathBuf>> {
        let _lock = if self.is_checkout_unfinished() { Some(self.lock_filling()?) } else { None };
        if self.has_no_files()? {
            return Ok(Vec::new());
        }
        let scratch = tempfile::tempdir()?;
        let git = || self.git().env("GIT_INDEX_FILE", scratch.path().join("index")).args(super::changes::WHOLE_INDEX);
        git().args(["read-tree", "HEAD"]).run()?;
        let mut names = git().args(["ls-files", "--modified", "--others", "-z"]).paths()?;
        names.sort();
        names.dedup_by(|inner, outer| inner.starts_with(outer));
        // Behind a link, a file is somebody else's.
        let is_here = |path: &Path| files::exists(path) && files::is_behind_no_link(path);
        let names = names.iter().map(|name| name.components().as_path().to_owned());
        Ok(names.filter(|name| is_here(&self.path.join(name))).collect())
    }
}

impl Repo {
    /// Checks the start commit out, unless an earlier call already did.
    pub(crate) fn check_out(&self, checkout: &Checkout) -> Result<()> {
        self.check_out_over(checkout, &checkout.git_dir.join("index"), 1)
    }

    /// Writes only what differs from the files that `index` lists, on so many cores unless the user has set that.
    pub(crate) fn check_out_over(&self, checkout: &Checkout, index: &Path, cores: usize) -> Result<()> {
        if !checkout.is_checkout_unfinished() {
            return Ok(());
        }
        let lock = checkout.lock_filling()?;
        files::remove(&index.with_extension("lock"))?;
        if !self.is_checked_out_as(checkout, index) {
            let workers = self.setting("checkout.workers")?.map_or_else(|| cores.to_string(), str::to_owned);
            let git = checkout.git().holding(lock).env("GIT_INDEX_FILE", index);
            // Unlike `reset --hard`, this locks no ref, so a kill leaves none locked.
            git.args(["-c", &format!("checkout.workers={workers}")])
                .args(["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"])
                .run()?;
        }
        files::rename(index, &checkout.git_dir.join("index"))?;
        checkout.mark_checkout_finished()
    }
}
