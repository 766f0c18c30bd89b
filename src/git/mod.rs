//! The only code that names gix or starts git.
//!
//! gix reads commits, refs and trees. git makes the changes, so that hooks, filters, credentials and
//! signing behave as the user set them, and reads whatever a partial clone may lack.

mod changes;
mod checkouts;
mod command;
mod commit_all;
mod compact;
mod confined;
mod content_conflicts;
mod copy_checkout;
mod damage;
mod diff;
mod discover;
mod durable;
mod editor;
mod first_checkout;
mod gitlinks;
mod half_switched;
mod hidden;
mod history;
mod in_the_way;
mod index_lock;
mod known_blobs;
mod links;
mod lock_files;
mod lock_scope;
mod merge;
mod merge_base;
mod names;
mod nested;
mod populate;
mod preserve;
mod put_back;
mod refs;
mod register;
mod remote;
mod repeated_look;
mod saved_work;
mod scan;
mod scratch_store;
mod shared_files;
mod shared_refs;
mod spare;
mod spelling;
mod submodules;
mod switch;
mod transaction;
mod tree_diff;
mod tree_merge;
mod trees;
mod url;
mod users_diff;
mod worktree_merge;
mod writing;

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub(crate) use changes::Changes;
pub(crate) use checkouts::{Checkout, Head, is_any_checkout};
use command::Git;
pub(crate) use compact::{DroppedFile, TrashedCheckout};
pub(crate) use content_conflicts::{ContentConflict, Keep};
pub(crate) use damage::GitFile;
pub(crate) use diff::{Change, PatchId};
pub(crate) use history::{Commit, CommitGraph};
pub(crate) use known_blobs::KnownBlobs;
pub(crate) use links::{Escape, Links};
pub(crate) use lock_scope::LockScope;
pub(crate) use merge::{MergeResult, Merger};
pub(crate) use names::{Branch, Oid, Remote};
pub(crate) use nested::{is_clean_clone, is_scaffold, repositories_in};
pub(crate) use preserve::Submodule;
pub(crate) use refs::RefEdit;
pub(crate) use remote::{RemoteHeads, clone, origin_of};
pub(crate) use repeated_look::RepeatedLook;
pub(crate) use saved_work::{Capture, SavedWork};
pub(crate) use scratch_store::{LineCounts, ScratchStore};
pub(crate) use shared_files::SharedFiles;
pub(crate) use shared_refs::{RefPush, Replaces};
pub(crate) use submodules::ExistingSubmodule;
pub(crate) use switch::{BranchMove, MoveResult};
pub(crate) use trees::{EntryChange, TreeEntry};
pub(crate) use url::Address;
pub(crate) use url::{hide_passwords, repository_identity};
pub(crate) use users_diff::DiffArguments;
pub(crate) use worktree_merge::FIX_IN_REFLOG;

use crate::error::Result;
use crate::process::Cancel;
use crate::reporter::Reporter;

/// git's major and minor version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(pub(crate) u32, pub(crate) u32);

/// A repository, opened for one call. The other files of `git` add its methods.
pub(crate) struct Repo {
    common_dir: PathBuf,
    /// The git directory of the worktree that boop was started in.
    git_dir: PathBuf,
    root: PathBuf,
    main: Option<PathBuf>,
    has_main_worktree: bool,
    main_is_recorded: bool,
    /// gix cannot read this ref format, so git is asked.
    reftable: bool,
    /// `core.ignoreCase`, which git sets on a file system that folds case.
    folds_case: bool,
    /// `core.sharedRepository`: the members of a group all write to it.
    is_shared: bool,
    /// These two belong to the call that opened the repository.
    pub(crate) reporter: Reporter,
    pub(crate) cancel: Cancel,
    objects: Mutex<gix::Repository>,
    settings: Arc<OnceLock<Vec<(String, String)>>>,
    version: Arc<OnceLock<Version>>,
    /// When a lock that a killed git may have left could last not be cleared.
    last_unsettled: Mutex<Option<std::time::Instant>>,
}

/// Where boop keeps its own files. The user may have made it a link to another disk.
pub(crate) fn store_directory(common_dir: &Path) -> PathBuf {
    crate::files::follow_own_link(common_dir.join("boop"))
}

impl Repo {
    /// The same repository, for a part of the call that speaks and is cancelled apart.
    pub(crate) fn for_part(&self, reporter: &Reporter, cancel: &Cancel) -> Repo {
        Repo {
            common_dir: self.common_dir.clone(),
            git_dir: self.git_dir.clone(),
            root: self.root.clone(),
            main: self.main.clone(),
            reporter: reporter.clone(),
            cancel: cancel.clone(),
            objects: Mutex::new(self.objects().clone()),
            settings: self.settings.clone(),
            version: self.version.clone(),
            last_unsettled: Mutex::default(),
            ..*self
        }
    }

    pub(crate) fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// What `worktree.dir` is relative to: the main worktree, or a bare repository's container.
    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// The checkout that has the user's `.boop.toml` and `.env`.
    pub(crate) fn main_checkout(&self) -> Option<&Path> {
        self.main.as_deref()
    }

    pub(crate) fn main_or_root(&self) -> &Path {
        self.main_checkout().unwrap_or(&self.root)
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.is_shared
    }

    pub(crate) fn name(&self) -> String {
        let name = self.root.file_name().unwrap_or_default().to_string_lossy();
        name.strip_suffix(".git").unwrap_or(&name).to_owned()
    }

    pub(crate) fn version(&self) -> Result<Version> {
        if let Some(version) = self.version.get() {
            return Ok(*version);
        }
        let said = self.git().arg("version").text()?;
        let mut numbers = said.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
        Ok(*self.version.get_or_init(|| Version(numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))))
    }

    /// Git's whole configuration, as it was when this was first asked.
    fn settings(&self) -> Result<&[(String, String)]> {
        // Threads that ask at one moment share one git.
        static READING: Mutex<()> = Mutex::new(());
        let _reading = self.settings.get().is_none().then(|| READING.lock());
        if let Some(settings) = self.settings.get() {
            return Ok(settings);
        }
        let settings = self.read_settings()?;
        Ok(self.settings.get_or_init(|| settings))
    }

    /// Git's whole configuration now, in the order that it is read.
    fn read_settings(&self) -> Result<Vec<(String, String)>> {
        let listed = self.git().args(["config", "--list", "-z"]).text()?;
        let pairs = listed.split_terminator('\0').map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
        Ok(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }

    /// `key` is spelled as git lists it: section and variable in lower case.
    pub(crate) fn setting(&self, key: &str) -> Result<Option<&str>> {
        Ok(self.settings()?.iter().rfind(|(name, _)| name == key).map(|(_, value)| value.as_str()))
    }

    fn is_true(&self, key: &str) -> Result<bool> {
        let is_off = |value: &str| matches!(value.to_lowercase().as_str(), "" | "false" | "no" | "off" | "0");
        Ok(self.setting(key)?.is_some_and(|value| !is_off(value)))
    }

    /// The file that the setting `key` names, or else the one called `usual` in the user's directory for git.
    fn users_file(&self, key: &str, usual: &str) -> Result<Option<PathBuf>> {
        Ok(match self.setting(key)? {
            Some(set) => set.strip_prefix("~/").map_or(Some(set.into()), |below| Some(env::home_dir()?.join(below))),
            None => crate::files::xdg_directory("XDG_CONFIG_HOME", ".config").map(|it| it.join("git").join(usual)),
        })
    }

    /// The filters that a checkout runs. An attribute that names any other does nothing there.
    fn smudge_filters(&self) -> Result<Vec<&str>> {
        let drivers = self.settings()?.iter().filter_map(|(key, _)| key.strip_prefix("filter.")?.rsplit_once('.'));
        Ok(drivers.filter(|(_, variable)| *variable != "clean").map(|(name, _)| name).collect())
    }

    /// Whether a worktree's settings may depend on its branch or its name, and so differ from those that were read.
    fn has_settings_by_worktree(&self) -> Result<bool> {
        // A git directory above the repository, given with no wildcard, holds all of its worktrees or none.
        let is_above = |pattern: &str| {
            pattern.trim_end_matches('*').strip_suffix('/').is_some_and(|top| !top.contains(['*', '?', '[']))
                && !pattern.contains("worktrees")
        };
        let is_alike_for_all = |condition: &str| match condition.split_once(':') {
            Some(("gitdir" | "gitdir/i", pattern)) => is_above(pattern),
            other => other.is_some_and(|(kind, _)| kind == "hasconfig"),
        };
        let mut conditions =
            self.settings()?.iter().filter_map(|(key, _)| key.strip_prefix("includeif.")?.strip_suffix(".path"));
        Ok(!conditions.all(is_alike_for_all))
    }

    /// The arguments that keep git from running hooks, be they files or settings.
    fn without_hooks(&self) -> Result<Vec<String>> {
        let configured =
            self.settings()?.iter().filter_map(|(key, _)| key.strip_prefix("hook.")?.strip_suffix(".event"));
        let settings = configured.map(|name| format!("hook.{name}.enabled=false"));
        Ok(settings
            .chain(["core.hooksPath=/dev/null".to_owned()])
            .flat_map(|setting| ["-c".to_owned(), setting])
            .collect())
    }

    /// A command in the checkout whose sparse patterns and hooks a new worktree gets.
    fn git_in_main(&self) -> Git {
        self.main.as_deref().map_or_else(|| self.git(), Git::at)
    }

    /// A command for the repository as a whole.
    fn git(&self) -> Git {
        if self.has_main_worktree { Git::at(&self.root) } else { Git::at(&self.common_dir).arg("--git-dir=.") }
    }

    fn objects(&self) -> MutexGuard<'_, gix::Repository> {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
