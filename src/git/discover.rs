//! Finding the repository, and its main worktree, from wherever boop was started.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::Mutex;
use std::{env, fs};

use super::command::{Git, path};
use super::{Head, LockScope, Repo};
use crate::error::{Context, Kind, Result, bail};
use crate::process::Cancel;
use crate::reporter::Reporter;
use crate::{files, text};

/// Where the main worktree is, for a repository whose git directory does not say (`--separate-git-dir`).
const MAIN_WORKTREE_KEY: &str = "boop.mainWorktree";
const PINS: [&str; 2] = ["GIT_DIR", "GIT_WORK_TREE"];

/// The common and the own git directory of the user's worktree whose top is `directory`.
///
/// Hooks and aliases start there, and it saves each command a process. Any other case is left to git.
fn at_top(directory: &Path) -> Option<(PathBuf, PathBuf)> {
    let git_dir = super::checkouts::git_dir_of(directory)?;
    let common_dir = match files::if_present(fs::read(git_dir.join("commondir"))).ok()? {
        Some(pointer) => files::resolve(&git_dir.join(path(pointer.trim_ascii_end()))),
        None => git_dir.clone(),
    };
    let is_sound = |path: &PathBuf| {
        path.metadata().is_ok_and(|found| found.uid() == rustix::process::geteuid().as_raw())
            && !path.as_os_str().as_encoded_bytes().contains(&b'\n')
    };
    let parts =
        [directory.into(), directory.join(".git"), git_dir.clone(), git_dir.join("HEAD"), common_dir.join("objects")];
    parts.iter().all(is_sound).then_some((common_dir, git_dir))
}

/// Whether this value of `core.sharedRepository` lets the group write.
fn lets_group_write(value: &str) -> bool {
    let by_mode = u32::from_str_radix(value, 8).is_ok_and(|mode| mode & 0o020 != 0);
    by_mode || ["group", "true", "yes", "on", "1", "all", "world", "everybody", "2"].contains(&value)
}

impl Repo {
    /// The repository that git would use in `directory`. With `inherit`, a hook's `GIT_DIR` counts.
    pub(crate) fn discover(directory: &Path, inherit: bool, reporter: &Reporter, cancel: &Cancel) -> Result<Repo> {
        let is_pinned = inherit && PINS.iter().any(|name| env::var_os(name).is_some());
        if !is_pinned && let Some((common_dir, git_dir)) = at_top(directory) {
            return Repo::open(common_dir, git_dir, Some(files::resolve(directory)), reporter, cancel);
        }
        let mut git = Git::at(directory).args([
            "rev-parse",
            "--path-format=absolute",
            "--git-common-dir",
            "--git-dir",
            "--show-cdup",
        ]);
        for name in PINS {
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
        let git_dir = files::resolve(&git_dir);
        // Inside a git directory, git names no top, which reads the same as being at it.
        let top = top.filter(|top| super::checkouts::git_dir_of(top).as_ref() == Some(&git_dir));
        Repo::open(files::resolve(&common_dir), git_dir, top, reporter, cancel)
    }

    /// Opens the repository for a background helper, which is told where it is.
    pub(crate) fn at_common_dir(common_dir: &Path, reporter: &Reporter, cancel: &Cancel) -> Result<Repo> {
        Repo::open(common_dir.to_owned(), common_dir.to_owned(), None, reporter, cancel)
    }

    fn open(
        common_dir: PathBuf,
        git_dir: PathBuf,
        top: Option<PathBuf>,
        reporter: &Reporter,
        cancel: &Cancel,
    ) -> Result<Repo> {
        // The repository's ownership has been checked already. The spare slots are for packs that arrive later.
        let options = gix::open::Options::isolated()
            .with_trust(gix::sec::Trust::Full)
            .open_path_as_is(true)
            .object_store_slots(gix::odb::store::init::Slots::AsNeededByDiskState { multiplier: 1.1, minimum: 256 });
        if let Ok(branch) = fs::read_link(common_dir.join("HEAD"))
            && !common_dir.join(&branch).exists()
        {
            let plain =
                format!("git -c core.preferSymlinkRefs=false symbolic-ref HEAD {}", text::quote(branch.display()));
            let message = "HEAD is a symbolic link to a packed ref, which boop cannot read";
            bail!(Kind::Refused.because(message).hint(format!("make it a file, in the main worktree: `{plain}`")));
        }
        let mut objects = options.open(&common_dir).with_context(|| format!("cannot read {}", common_dir.display()))?;
        objects.object_cache_size_if_unset(8 << 20);

        let config = objects.config_snapshot();
        let setting = |key: &str| config.string(key).map(|value| path(&value));
        let reftable = setting("extensions.refStorage").is_some_and(|format| format != Path::new("files"));
        let bare = config.boolean("core.bare").unwrap_or(false);
        let folds_case = config.boolean("core.ignoreCase").unwrap_or(false);
        let is_shared =
            setting("core.sharedRepository").is_some_and(|value| lets_group_write(&value.to_string_lossy()));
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
            folds_case,
            is_shared,
            reporter: reporter.clone(),
            cancel: cancel.clone(),
            objects: Mutex::new(objects),
            settings: Arc::default(),
            version: Arc::default(),
            last_unsettled: Mutex::default(),
        };
        if bare {
            repo.main = repo.checkout_of_default_branch()?;
        }
        Ok(repo)
    }

    /// The checkout of a bare repository's default branch, which stands in for the main worktree.
    fn checkout_of_default_branch(&self) -> Result<Option<PathBuf>> {
        let Head::Branch(default) = self.head(&self.common_dir)? else { return Ok(None) };
        let found = self
            .checkouts_of(&default)?
            .into_iter()
            .find(|checkout| checkout.worktree_id().is_none() && checkout.path.is_dir());
        Ok(found.map(|checkout| checkout.path))
    }

    /// Lets commands in linked worktrees find the main one where git alone could not.
    pub(super) fn record_main_worktree(&self) -> Result<()> {
        if let Some(main) = self.main.as_ref().filter(|_| !self.main_is_recorded) {
            self.writing(LockScope::default(), || self.git().args(["config", MAIN_WORKTREE_KEY]).arg(main).run())?;
        }
        Ok(())
    }
}
