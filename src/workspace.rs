//! What every verb starts from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::config::{Config, Flags, TrustedPlaces};
use crate::error::{Kind, Result, bail};
use crate::git::{Remote, Repo};
use crate::store::Store;
use crate::text;

pub(crate) struct Workspace {
    pub(crate) repo: Repo,
    pub(crate) store: Store,
    pub(crate) config: Config,
    /// Where the user stands, which relative arguments start from.
    pub(crate) directory: PathBuf,
    task_agents: Mutex<HashMap<PathBuf, Option<String>>>,
}

impl Workspace {
    pub(crate) fn open(repo: Repo, directory: PathBuf, flags: Flags) -> Result<Workspace> {
        let store = Store::at(repo.common_dir());
        let config = Config::load(&repo, &store, flags)?;
        Ok(Workspace::new(repo, store, config, directory))
    }

    pub(crate) fn new(repo: Repo, store: Store, config: Config, directory: PathBuf) -> Workspace {
        Workspace { repo, store, config, directory, task_agents: Mutex::default() }
    }

    /// The agent that each task file names, for the files that this command has read. It outranks `--agent`.
    pub(crate) fn task_agents(&self) -> MutexGuard<'_, HashMap<PathBuf, Option<String>>> {
        self.task_agents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn places(&self) -> TrustedPlaces<'_> {
        TrustedPlaces::new(&self.repo, &self.store)
    }

    /// For paths whose text goes to an agent. A clone must not choose which of the user's other files that is.
    pub(crate) fn refuse_escapes(&self, paths: &[impl AsRef<Path>]) -> Result<()> {
        let mut links = self.repo.links();
        for path in paths {
            if let Some(escape) = links.escape(path.as_ref())? {
                let link = text::printable(escape.link.strip_prefix(&self.directory).unwrap_or(&escape.link).display());
                let place = text::printable(escape.place.display());
                let message = format!("a tracked link leads {link} to {place}, outside the repository's own files");
                bail!(Kind::Refused.because(message).hint(
                    "if an agent is meant to read that, name it by its real path, or put a copy in the link's place"
                ));
            }
        }
        Ok(())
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
