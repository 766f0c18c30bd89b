//! Git's lock files: which a command may leave behind, and whether a live process can still hold one.
//!
//! Git closes a lock file while it holds it, so only the list of running git processes can tell.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use super::{Checkout, Head, LockScope, Repo};
use crate::error::Result;
use crate::files;
use crate::process::gits::{self, RunningGit};

/// Most locks are held for less than this, also by programs that are not called git.
const MOMENT: Duration = Duration::from_millis(100);
/// How long the git processes that might hold a lock get to end.
const PATIENCE: Duration = Duration::from_secs(2);
/// A process's start is known to the second.
const START_SLACK: Duration = Duration::from_secs(2);

/// Any git command that writes may take these, from the common git directory.
const SHARED_LOCKS: [&str; 6] = [
    "config.lock",
    "objects/maintenance.lock",
    "packed-refs.lock",
    "packed-refs.new",
    "reftable/tables.list.lock",
    "shallow.lock",
];

/// One lock file, told from a later one of the same name.
#[derive(PartialEq)]
struct LockFile {
    path: PathBuf,
    inode: u64,
    made: SystemTime,
    is_ours: bool,
}

impl LockFile {
    fn at(path: PathBuf) -> Option<LockFile> {
        let found = path.symlink_metadata().ok().filter(|found| found.is_file())?;
        let is_ours = found.uid() == rustix::process::geteuid().as_raw();
        // A locked copy of an index has the original's time of modification.
        let changed = Duration::new(found.ctime().try_into().ok()?, found.ctime_nsec().try_into().ok()?);
        Some(LockFile { path, inode: found.ino(), made: SystemTime::UNIX_EPOCH + changed, is_ours })
    }

    fn is_still_there(&self) -> bool {
        LockFile::at(self.path.clone()).as_ref() == Some(self)
    }
}

/// The files named `*.lock` at most `depth` levels below `directory`, but for those of `git gc` and of boop.
fn locks_in(directory: &Path, depth: usize) -> impl Iterator<Item = PathBuf> {
    let is_searched = |entry: &walkdir::DirEntry| {
        let (name, parent) = (entry.file_name(), entry.path().parent().unwrap_or(entry.path()));
        let is_own = name.as_encoded_bytes().starts_with(b"boop") && parent.join("HEAD").exists();
        let is_bulk = name == "lfs" || name == "hooks" || (parent.ends_with("objects") && name.len() == 2);
        entry.depth() == 0 || !entry.file_type().is_dir() || !(is_own || is_bulk)
    };
    let walk = walkdir::WalkDir::new(directory).max_depth(depth).into_iter().filter_entry(is_searched).flatten();
    walk.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"gc."))
        .map(walkdir::DirEntry::into_path)
        .filter(|path| path.extension().is_some_and(|extension| extension == "lock"))
}

impl Repo {
    /// Removes the locks of `scope` that were made at or after `since`. False if one may still be held, and so stays.
    pub(crate) fn clear_locks(&self, scope: &LockScope, since: SystemTime) -> Result<bool> {
        let mut locks: Vec<_> = self.possible_locks(scope).into_iter().filter_map(LockFile::at).collect();
        locks.retain(|lock| lock.made >= since);
        let is_clear = self.retain_unheld(&mut locks, scope.git_dir.as_deref())?;
        if !locks.is_empty() {
            // Of two commands that clear one lock, the second could remove a new one.
            let _alone = files::open_locked(&self.common_dir)?;
            for lock in locks.iter().filter(|lock| lock.is_still_there()) {
                files::remove(&files::resolve_parent(&lock.path))?;
                self.reporter.progress(format!("removed {}, which a killed git had left", lock.path.display()));
            }
        }
        Ok(is_clear)
    }

    /// Every lock file in the repository that no running git can hold.
    pub(crate) fn unheld_locks(&self) -> Result<Vec<PathBuf>> {
        let all = locks_in(&self.common_dir, usize::MAX).chain([self.common_dir.join("packed-refs.new")]);
        let mut locks = all.filter_map(LockFile::at).collect();
        self.retain_unheld(&mut locks, None)?;
        Ok(locks.into_iter().map(|lock| lock.path).collect())
    }

    fn possible_locks(&self, scope: &LockScope) -> Vec<PathBuf> {
        let mut refs = scope.refs.clone();
        let mut locks = Vec::from(SHARED_LOCKS.map(|name| self.common_dir.join(name)));
        locks.extend(locks_in(&self.common_dir.join("reftable"), 1));
        if let Some(git_dir) = &scope.git_dir {
            if git_dir.starts_with(self.common_dir.join("worktrees")) {
                locks.extend(locks_in(git_dir, usize::MAX));
            } else {
                locks.extend(locks_in(git_dir, 1).chain(locks_in(&git_dir.join("reftable"), 1)));
            }
            if let Ok(Head::Branch(branch)) = self.head_from_file(git_dir) {
                refs.push(branch.to_ref());
            }
        }
        for top in scope.git_dir.iter().chain([&self.common_dir]) {
            locks.extend(refs.iter().map(|name| top.join(format!("{name}.lock"))));
            for directory in refs.iter().filter(|name| name.ends_with('/')) {
                locks.extend(locks_in(&top.join(directory), usize::MAX));
            }
        }
        locks.sort();
        locks.dedup();
        locks
    }

    /// Keeps the locks that outlast every git which might hold them. False if such a git does not end.
    fn retain_unheld(&self, locks: &mut Vec<LockFile>, elsewhere: Option<&Path>) -> Result<bool> {
        let began = Instant::now();
        while !locks.is_empty() && began.elapsed() < MOMENT {
            thread::sleep(MOMENT / 20);
            locks.retain(LockFile::is_still_there);
        }
        if locks.is_empty() {
            return Ok(true);
        }
        let checkouts = self.checkouts()?;
        // A git that starts from now on cannot hold a lock that is there already.
        let mut suspects: Option<Vec<_>> = None;
        loop {
            let Some(mut running) = gits::running() else {
                locks.clear();
                return Ok(false);
            };
            let suspects = suspects.get_or_insert_with(|| running.iter().map(|git| git.identity).collect());
            running.retain(|git| git.is_housekeeping || suspects.contains(&git.identity));
            locks.retain(LockFile::is_still_there);
            let may_be_held = |lock: &LockFile| {
                running.iter().any(|git| self.may_hold(git, lock, &checkouts, elsewhere))
                    || gits::is_open_anywhere(&lock.path)
            };
            let is_clear = !locks.iter().any(may_be_held);
            if is_clear || began.elapsed() > PATIENCE {
                locks.retain(|lock| !may_be_held(lock));
                return Ok(is_clear);
            }
            thread::sleep(MOMENT / 2);
        }
    }

    fn may_hold(&self, git: &RunningGit, lock: &LockFile, checkouts: &[Checkout], elsewhere: Option<&Path>) -> bool {
        if git.caller_since.is_some_and(|started| started > lock.made + START_SLACK) {
            return false;
        }
        if git.places.is_empty() {
            return !lock.is_ours;
        }
        // The innermost, as linked worktrees often lie inside the main one.
        let git_dir_at = |place: &Path| {
            let tops = checkouts.iter().flat_map(|it| [(&it.path, &it.git_dir), (&it.git_dir, &it.git_dir)]);
            let tops = tops.chain([(&self.common_dir, &self.common_dir)]).filter(|(top, _)| place.starts_with(top));
            tops.max_by_key(|(top, _)| top.as_os_str().len()).map(|(_, git_dir)| git_dir.as_path())
        };
        // Only a git in that very checkout takes its index's lock.
        let owner = checkouts.iter().find(|checkout| lock.path == checkout.git_dir.join("index.lock"));
        git.places.iter().any(|place| match owner {
            Some(owner) => git_dir_at(place) == Some(&owner.git_dir),
            None => git_dir_at(place).is_some() || elsewhere.is_some_and(|top| place.starts_with(top)),
        })
    }
}
