//! A checkout's commits, index and files as a pack outside the repository.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::command::Git;
use super::scratch_store::IndexCopy;
use super::{Checkout, Oid, ScratchStore};
use crate::error::{AtPath, Result};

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
    pub(super) store: &'a ScratchStore<'a>,
    pub(super) checkout: &'a Checkout,
    pub(super) index: IndexCopy<'a>,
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
        let index = store.copy_of_index(checkout, head)?;
        if has_staged {
            index.unstage(left_out)?;
        }
        // An index with conflicts is no tree. The files still show them.
        let staged = has_staged.then(|| index.commit(&[head]).ok()).flatten();
        let unchanged = store.repo.commit(head)?.tree;
        let staged = staged.filter(|(_, tree)| *tree != unchanged).map_or(head, |(commit, _)| commit);
        let snapshot =
            if paths.is_empty() { staged } else { index.add(paths).and_then(|()| index.commit(&[staged]))?.0 };
        Ok(Capture { work: SavedWork { head, staged, snapshot }, store, checkout, index })
    }

    /// Writes all that `known` does not reach, and gives its size. It stops at `limit` bytes.
    pub(crate) fn pack(&self, known: Oid, mut file: &File, limit: u64) -> Result<u64> {
        self.pack_objects(self.work.snapshot, known).stream(|pack| Ok(io::copy(&mut pack.take(limit), &mut file)?))
    }

    pub(super) fn pack_objects(&self, tip: Oid, known: Oid) -> Git {
        let git =
            self.store.inside(self.store.repo.git()).args(["-c", "pack.threads=1", "-c", "pack.useBitmaps=false"]);
        git.args(["pack-objects", "--revs", "--stdout", "--quiet"]).input(format!("{tip}\n^{known}\n"))
    }
}

impl ScratchStore<'_> {
    pub(crate) fn unpack(&self, pack: &Path) -> Result<()> {
        let git = self.inside(self.repo.git()).args(["unpack-objects", "-q"]);
        git.holding(File::open(pack).at("read", pack)?).run().map(drop)
    }
}
