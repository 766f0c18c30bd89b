//! A repository, with boop's store and settings for it, as one call sees them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::call::Call;
use crate::config::{Config, TrustedPlaces};
use crate::error::{Kind, Result, bail};
use crate::git::{Remote, Repo};
use crate::process::{Cancel, Program};
use crate::reporter::Reporter;
use crate::store::Store;
use crate::text;

/// What a verb works on. It is read from files alone, and is cheap to open again for the next call.
pub(crate) struct Workspace {
    pub(crate) repo: Repo,
    pub(crate) store: Store,
    pub(crate) config: Arc<Config>,
    /// These four are the [`Call`]'s.
    pub(crate) directory: PathBuf,
    pub(crate) reporter: Reporter,
    pub(crate) cancel: Cancel,
    pub(crate) program: Program,
}

impl Workspace {
    /// Reads the repository and its settings. It does not recover from killed commands; `verbs::open` does.
    pub(crate) fn read(call: &Call) -> Result<Workspace> {
        Workspace::read_with(call, Config::load)
    }

    /// Like [`Workspace::read`], with only the default settings.
    pub(crate) fn read_without_settings(call: &Call) -> Result<Workspace> {
        Workspace::read_with(call, Config::without_files)
    }

    /// For a background process, which was given no directory.
    pub(crate) fn around(repo: &Repo) -> Result<Workspace> {
        let (reporter, cancel) = (repo.reporter.clone(), repo.cancel.clone());
        Workspace::read(&Call {
            directory: repo.main_or_root().to_owned(),
            inherits_repository: false,
            reporter,
            cancel,
            program: Program::This,
        })
    }

    fn read_with(call: &Call, read_config: fn(&Repo, &Store) -> Result<Config>) -> Result<Workspace> {
        let repo = call.repo()?;
        let store = Store::of(&repo);
        let config = Arc::new(read_config(&repo, &store)?);
        let Call { directory, reporter, cancel, program, .. } = call.clone();
        Ok(Workspace { repo, store, config, directory, reporter, cancel, program })
    }

    /// The same workspace, for a part of the call that speaks and is cancelled apart.
    pub(crate) fn for_part(&self, reporter: Reporter, cancel: Cancel) -> Workspace {
        let repo = self.repo.for_part(&reporter, &cancel);
        let (store, config) = (Store::of(&repo), Arc::clone(&self.config));
        let (directory, program) = (self.directory.clone(), self.program.clone());
        Workspace { repo, store, config, directory, reporter, cancel, program }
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
