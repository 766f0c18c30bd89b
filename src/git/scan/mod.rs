//! Comparing a checkout with its index in this process, which is quicker than starting `git status`.
//!
//! A scan only ever shows that a path is unchanged or ignored. Git is asked about each other path, and about the
//! whole checkout where anything is unusual.

mod ignore_rules;
mod stamped_index;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix::index::Entry;
use gix::index::entry::Flags;

use super::{Checkout, Oid, Repo};
use ignore_rules::IgnoreRules;
use stamped_index::StampedIndex;

/// Git compares each path that it is given with every entry of the index, so with more it may as well look at all.
const MAX_SUSPECTS: usize = 32;
const MAX_HASHED_BYTES: u64 = 1 << 20;

/// All of a checkout that is not known to be as its HEAD has it.
#[derive(Debug, Default)]
pub(super) struct Scan {
    /// Tracked files, or directories of them, that may have changed.
    tracked: Vec<PathBuf>,
    /// Files and directories that are neither tracked nor ignored.
    untracked: Vec<PathBuf>,
    /// Files that are exactly their blobs, though their times do not show it.
    reread: Vec<PathBuf>,
    pub(super) ignored: Vec<PathBuf>,
    folds_names: bool,
}

impl Scan {
    pub(super) fn is_clean(&self) -> bool {
        self.tracked.is_empty() && self.untracked.is_empty()
    }

    /// The paths to ask git about, or none if it has to look at all of them.
    pub(super) fn suspects(self) -> Vec<PathBuf> {
        let suspects = [self.tracked, self.untracked, self.reread].concat();
        // A name on the disk may stand for another in the index.
        if suspects.len() > MAX_SUSPECTS || self.folds_names { Vec::new() } else { suspects }
    }
}

impl Repo {
    /// `None` if only git can tell. Otherwise nothing is staged, and no flag in the index hides an edit.
    pub(super) fn scan(&self, checkout: &Checkout) -> Option<Scan> {
        let index = self.unstaged_index(checkout, &checkout.git_dir.join("index"))?;
        let found = walk::walk(&checkout.path, &index, index.state.entries())?;
        let folds_case = self.is_true("core.ignorecase").ok()?;
        let folds_names = folds_case || self.is_true("core.precomposeunicode").ok()?;
        let mut scan = Scan { tracked: found.changed, folds_names, ..Scan::default() };
        for (name, entry) in found.touched {
            if scan.reread.len() < MAX_SUSPECTS && is_small_and_same(checkout, &name, entry) {
                scan.reread.push(name);
            } else {
                scan.tracked.push(name);
            }
        }
        if !found.untracked.is_empty() {
            let mut rules = IgnoreRules::new(self, &checkout.path, folds_case)?;
            for (name, is_directory) in found.untracked {
                let list = if rules.cover(&name, is_directory)? { &mut scan.ignored } else { &mut scan.untracked };
                list.push(name);
            }
        }
        scan.ignored.sort();
        Some(scan)
    }

    /// Whether nothing is staged, and the tracked files at, above and below `paths` are known to be unchanged.
    pub(super) fn is_unedited_around(&self, checkout: &Checkout, paths: &[&Path]) -> bool {
        let Some(index) = self.unstaged_index(checkout, &checkout.git_dir.join("index")) else { return false };
        let exact: HashSet<_> = paths.iter().map(|path| path.as_os_str().as_bytes()).collect();
        let above: HashSet<_> =
            paths.iter().flat_map(|it| it.ancestors()).map(|it| it.as_os_str().as_bytes()).collect();
        let is_near = |entry: &&Entry| {
            let name: &[u8] = entry.path(&index.state);
            above.contains(name) || (0..name.len()).any(|end| name[end] == b'/' && exact.contains(&name[..end]))
        };
        let near: Vec<_> = index.state.entries().iter().filter(is_near).cloned().collect();
        walk::walk(&checkout.path, &index, &near).is_some_and(|found| {
            found.changed.is_empty()
                && found.touched.len() <= MAX_SUSPECTS
                && found.touched.iter().all(|(name, entry)| is_small_and_same(checkout, name, entry))
        })
    }

    /// Whether the file `index` lists exactly HEAD's files, and shows by their times that each is in place.
    pub(super) fn is_checked_out_as(&self, checkout: &Checkout, index: &Path) -> bool {
        self.unstaged_index(checkout, index).is_some_and(|index| {
            let found = walk::walk(&checkout.path, &index, index.state.entries());
            found.is_some_and(|found| found.changed.is_empty() && found.touched.is_empty())
        })
    }

    /// Whether it is a checkout of this repository, with that one's settings, and with no merge to conclude.
    fn is_ordinary(&self, checkout: &Checkout) -> crate::error::Result<bool> {
        let is_ours = checkout.git_dir == self.common_dir
            || checkout.git_dir.parent() == Some(&self.common_dir.join("worktrees"));
        let has_own_settings =
            [&checkout.git_dir, &self.common_dir].iter().any(|it| it.join("config.worktree").exists());
        // With a file system monitor, git does not have to look at the files at all.
        Ok(is_ours
            && checkout.is_attached()
            && !has_own_settings
            && !self.has_settings_by_worktree()?
            && !self.is_true("core.fsmonitor")?
            && checkout.merge_head().is_none())
    }

    /// The index in `file`, if the checkout is ordinary and that lists exactly HEAD's files, each in the plain way.
    fn unstaged_index(&self, checkout: &Checkout, file: &Path) -> Option<StampedIndex> {
        if !self.is_ordinary(checkout).ok()? {
            return None;
        }
        let tree = self.commit(self.head_commit(checkout).ok()??).ok()?.tree;
        let stamped = StampedIndex::read(file, tree)?;
        let index = &stamped.state;
        // Git keeps the tree that a commit would have in the index, for as long as no entry changes.
        let cached = index.tree().filter(|cached| cached.num_entries == Some(index.entries().len() as u32))?;
        let unusual = Flags::STAGE_MASK | Flags::ASSUME_VALID | Flags::SKIP_WORKTREE | Flags::INTENT_TO_ADD;
        let is_plain = index.link().is_none() && index.entries().iter().all(|entry| !entry.flags.intersects(unusual));
        (cached.id == tree.0 && is_plain).then_some(stamped)
    }
}

fn is_small_and_same(checkout: &Checkout, name: &Path, entry: &Entry) -> bool {
    u64::from(entry.stat.size) <= MAX_HASHED_BYTES && Oid(entry.id).is_content_of(&checkout.path.join(name))
}
