//! What every verb starts from.

use std::path::PathBuf;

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

    pub(crate) fn remote(&self) -> Result<Option<Remote>> {
        self.repo.remote(self.config.remote.as_deref())
    }
}
