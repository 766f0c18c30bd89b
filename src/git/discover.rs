//! Finding the repository, and its main worktree, from wherever boop was started.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use super::command::{Git, path};
use super::{Head, Repo};
use crate::error::{Context, Kind, Result, bail};
use crate::files;

/// Where the main worktree is, for a repository whose git directory does not say (`--separate-git-dir`).
const MAIN_WORKTREE_KEY: &str = "boop.mainWorktree";

impl Repo {
    /// The repository that git would use in `directory`. With `inherit`, a hook's `GIT_DIR` counts.
    pub(crate) fn discover(directory: &Path, inherit: bool) -> Result<Repo> {
        let mut git = Git::at(directory).args([
            "rev-parse",
            "--path-format=absolute",
            "--git-common-dir",
            "--git-dir",
            "--show-cdup",
        ]);
        for name in ["GIT_DIR", "GIT_WORK_TREE"] {
            if let Some(value) = env::var_os(name).filter(|_| inherit) {
                git = git.env(name, std::path::absolute(value)?);
            }
        }
        let found = git.attempt()?;
        if found.stderr.contains("not a git repository") {
            let message = format!("{} is not in a git repository", directory.display());
            bail!(Kind::NoRepository.because(message).hint("change to a repository, or name one with -C DIR"));
        }
        let mut lines = found.stdout.split(|&byte| byte == b'\n').map(path);
        let (0, Some(common_dir), Some(git_dir)) = (found.code, lines.next(), lines.next()) else {
            bail!(git.failure(&found));
        };
        if !git_dir.is_absolute() || !common_dir.join("objects").is_dir() {
            bail!(Kind::InvalidInput.because("the repository's path holds a line break, which git cannot report"));
        }
        let top = lines.next().map(|up| files::resolve(&directory.join(up)));
        Repo::open(files::resolve(&common_dir), files::resolve(&git_dir), top)
    }

    /// For a background helper, which is told where the repository is.
    pub(crate) fn at_common_dir(common_dir: &Path) -> Result<Repo> {
        Repo::open(common_dir.to_owned(), common_dir.to_owned(), None)
    }

    fn open(common_dir: PathBuf, git_dir: PathBuf, top: Option<PathBuf>) -> Result<Repo> {
        // Git has judged the directory's ownership already. The spare slots are for packs that arrive later.
        let options = gix::open::Options::isolated()
            .with_trust(gix::sec::Trust::Full)
            .open_path_as_is(true)
            .object_store_slots(gix::odb::store::init::Slots::AsNeededByDiskState { multiplier: 1.1, minimum: 256 });
        let mut objects = options.open(&common_dir).with_context(|| format!("cannot read {}", common_dir.display()))?;
        objects.object_cache_size_if_unset(8 << 20);

        let config = objects.config_snapshot();
        let setting = |key: &str| config.string(key).map(|value| path(&value));
        let reftable = setting("extensions.refStorage").is_some_and(|format| format != Path::new("files"));
        let bare = config.boolean("core.bare").unwrap_or(false);
        let beside = common_dir.parent().filter(|parent| files::exists(&parent.join(".git")));
        let container = beside.filter(|parent| super::checkouts::git_dir_of(parent).as_ref() == Some(&common_dir));
        let main = match setting("core.worktree") {
            _ if bare => None,
            Some(configured) => Some(files::resolve(&common_dir.join(configured))),
            None => {
                container.map(Path::to_owned).or(top.filter(|_| git_dir == common_dir)).or(setting(MAIN_WORKTREE_KEY))
            }
        };
        let main_is_recorded =
            bare || container.is_some() || setting("core.worktree").is_some() || setting(MAIN_WORKTREE_KEY) == main;
        let hidden_bare = common_dir.parent().filter(|_| common_dir.ends_with(".bare"));
        let root = main.as_deref().or(container).or(hidden_bare).unwrap_or(&common_dir).to_owned();

        let mut repo = Repo {
            has_main_worktree: main.is_some(),
            main,
            main_is_recorded,
            root,
            common_dir,
            git_dir,
            reftable,
            objects: Mutex::new(objects),
            settings: OnceLock::new(),
            version: OnceLock::new(),
        };
        if bare {
            repo.main = repo.checkout_of_default_branch()?;
        }
        Ok(repo)
    }

    /// In a bare repository, this one stands in for the main worktree.
    fn checkout_of_default_branch(&self) -> Result<Option<PathBuf>> {
        let Head::Branch(default) = self.head(&self.common_dir)? else { return Ok(None) };
        let found = self
            .checkouts_of(&default)?
            .into_iter()
            .find(|checkout| checkout.mark().is_none() && checkout.path.is_dir());
        Ok(found.map(|checkout| checkout.path))
    }

    /// Lets commands in linked worktrees find the main one where git alone could not.
    pub(super) fn record_main_worktree(&self) -> Result<()> {
        if let Some(main) = self.main.as_ref().filter(|_| !self.main_is_recorded) {
            self.git().args(["config", MAIN_WORKTREE_KEY]).arg(main).run()?;
        }
        Ok(())
    }
}
