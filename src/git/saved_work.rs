//! A checkout's commits, index and files as a pack outside the repository, and putting them back.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::changes::DURABLY;
use super::command::Git;
use super::scratch_store::IndexCopy;
use super::{Branch, BranchMove, Change, Checkout, Oid, RefEdit, ScratchStore};
use crate::error::{AtPath, Result};
use crate::files::sync;

/// Three commits, each a descendant of the one before or the same. Equal work gives equal ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SavedWork {
    pub(crate) head: Oid,
    /// With the index as its tree.
    pub(crate) staged: Oid,
    /// With the files as its tree.
    pub(crate) snapshot: Oid,
}

/// A checkout as it is now, in a scratch store.
pub(crate) struct Capture<'a> {
    pub(crate) work: SavedWork,
    store: &'a ScratchStore<'a>,
    checkout: &'a Checkout,
    index: IndexCopy<'a>,
}

impl<'a> Capture<'a> {
    /// Of the uncommitted files, `paths` are taken, and `left_out` are not even if they are staged.
    pub(crate) fn new(
        store: &'a ScratchStore<'a>,
        checkout: &'a Checkout,
        head: Oid,
        has_staged: bool,
        paths: &[PathBuf],
        left_out: &[PathBuf],
    ) -> Result<Capture<'a>> {
        let index = store.copy_of_index(checkout)?;
        if has_staged {
            index.unstage(left_out)?;
        }
        // An index with conflicts is no tree. The files still show them.
        let staged = has_staged.then(|| index.commit(&[head]).ok()).flatten().map_or(head, |(commit, _)| commit);
        let snapshot =
            if paths.is_empty() { staged } else { index.add(paths).and_then(|()| index.commit(&[staged]))?.0 };
        Ok(Capture { work: SavedWork { head, staged, snapshot }, store, checkout, index })
    }

    /// Writes all that `known` does not reach, and gives its size. It stops at `limit` bytes.
    pub(crate) fn pack(&self, known: Oid, mut file: &File, limit: u64) -> Result<u64> {
        self.pack_objects(self.work.snapshot, known).stream(|pack| Ok(io::copy(&mut pack.take(limit), &mut file)?))
    }

    fn pack_objects(&self, tip: Oid, known: Oid) -> Git {
        let git =
            self.store.inside(self.store.repo.git()).args(["-c", "pack.threads=1", "-c", "pack.useBitmaps=false"]);
        git.args(["pack-objects", "--revs", "--stdout", "--quiet"]).input(format!("{tip}\n^{known}\n"))
    }

    /// The files that putting `wanted` in place would change, and those that are in its way.
    pub(crate) fn compare(&self, wanted: SavedWork) -> Result<(Vec<Change>, Vec<PathBuf>)> {
        let changes = self.store.changes(&[(self.work.snapshot, wanted.snapshot)])?.concat();
        let mut in_the_way = self.checkout.hidden_edits()?;
        in_the_way.retain(|path| changes.iter().any(|change| change.path == *path));
        in_the_way.extend(self.checkout.untracked_in_the_way_of(&changes)?);
        Ok((changes, in_the_way))
    }

    /// Makes the files, the index and `branch` as in `wanted`, after [`Capture::compare`] has given its `changes`.
    pub(crate) fn put_back(&self, wanted: SavedWork, changes: &[Change], branch: &Branch, reason: &str) -> Result<()> {
        let (repo, present) = (self.store.repo, self.work);
        // Only the commits and the staged files belong in the repository.
        let pack = self.pack_objects(wanted.staged, present.head).run()?;
        repo.git().args(DURABLY).args(["unpack-objects", "-q"]).input(pack).run()?;
        repo.sync_objects(&[wanted.head], &[present.head])?;
        repo.writing(BranchMove::scope(branch, Some(self.checkout)), || {
            // read-tree takes a new timestamp for an edit, and refuses to replace an edited file.
            self.index.git().args(["update-index", "-q", "--refresh"]).attempt()?;
            let trees = [present.snapshot, wanted.snapshot].map(|commit| commit.to_string());
            self.index
                .git()
                .args(["read-tree", "-m", "-u", "--no-recurse-submodules", "--no-sparse-checkout"])
                .args(trees)
                .run()?;
            sync::files(&Vec::from_iter(changes.iter().map(|change| self.checkout.path.join(&change.path))))?;
            crate::crash::point("move-files-updated");
            // What `git add --intent-to-add` has announced is in no tree.
            let mut announced = self
                .checkout
                .git()
                .args(["diff-files", "--name-only", "--ita-invisible-in-index", "--diff-filter=A", "-z"])
                .paths()?;
            announced.retain(|path| self.checkout.path.join(path).symlink_metadata().is_ok());
            self.checkout
                .git()
                .args(DURABLY)
                .args(["reset", "--quiet", &wanted.staged.to_string(), "--", ":/"])
                .run()?;
            let announce = [
                "--literal-pathspecs",
                "add",
                "--intent-to-add",
                "--force",
                "--pathspec-from-file=-",
                "--pathspec-file-nul",
            ];
            if announced.is_empty() {
                Ok(())
            } else {
                self.checkout.git().args(announce).input_paths(&announced).run().map(drop)
            }
        })?;
        repo.edit_refs(&[RefEdit::Move { name: branch.to_ref(), old: present.head, new: wanted.head }], reason)?;
        repo.sync_refs(&[branch.to_ref()])?;
        // Left where they were, the next `git add -A` would take their update back.
        repo.update_submodules_from(self.checkout, present.head)
    }
}

impl ScratchStore<'_> {
    pub(crate) fn unpack(&self, pack: &Path) -> Result<()> {
        let git = self.inside(self.repo.git()).args(["unpack-objects", "-q"]);
        git.holding(File::open(pack).at("read", pack)?).run().map(drop)
    }
}
