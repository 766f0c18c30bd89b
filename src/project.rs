//! What every verb starts from.

use std::path::{Path, PathBuf};

use crate::config::{Config, Flags};
use crate::error::Result;
use crate::git::{Remote, Repo};
use crate::store::Store;

pub(crate) struct Project {
    pub(crate) repo: Repo,
    pub(crate) store: Store,
    pub(crate) config: Config,
    /// Where the user stands, which relative arguments start from.
    pub(crate) directory: PathBuf,
}

impl Project {
    pub(crate) fn open(repo: Repo, directory: PathBuf, flags: Flags) -> Result<Project> {
        let store = Store::at(repo.common_dir());
        let config = Config::load(&repo, &store, flags)?;
        Ok(Project { repo, store, config, directory })
    }

    /// Looks for a path that the user gave: from here, from the top of this worktree, then from the main one's.
    pub(crate) fn find(&self, given: impl AsRef<Path>, is_wanted: fn(&Path) -> bool) -> Option<PathBuf> {
        let under = |top: &Path| Some(top.join(&given)).filter(|path| is_wanted(path));
        let under_current = || {
            let checkouts = self.repo.checkouts().ok()?;
            under(&checkouts.iter().find(|checkout| checkout.git_dir == self.repo.current_git_dir())?.path)
        };
        under(&self.directory).or_else(under_current).or_else(|| under(self.repo.main_or_root()))
    }

    pub(crate) fn remote(&self) -> Result<Option<Remote>> {
        self.repo.remote(self.config.remote.as_deref())
    }
}
