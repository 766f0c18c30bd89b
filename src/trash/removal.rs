//! What is on its way into the trash.

use std::path::PathBuf;

use crate::git::{Branch, Checkout, Oid, Submodule};
use crate::store::{Claim, Record};

/// A branch, a worktree, or the two together.
#[derive(Debug, Clone)]
pub(crate) struct Removable {
    pub(crate) name: String,
    pub(crate) record: Option<Record>,
    pub(crate) branch: Branch,
    /// The commit that was judged.
    pub(crate) tip: Option<Oid>,
    pub(crate) target: Branch,
    /// Git's record of its worktree, whose directory may be broken or gone.
    pub(crate) checkout: Option<Checkout>,
    pub(crate) path: Option<PathBuf>,
}

/// What the trash has to take care of.
#[derive(Default)]
pub(crate) struct Contents {
    /// False when the directory is gone, or is somebody else's now.
    pub(crate) has_files: bool,
    pub(crate) caches: Vec<PathBuf>,
    pub(crate) submodules: Vec<Submodule>,
    /// Commits that the branch does not reach.
    pub(crate) stray_commits: Vec<Oid>,
    pub(crate) may_have_staged: bool,
    /// Each kind of work that only `--force` lets go, in words.
    pub(crate) uncommitted: Vec<String>,
}

/// A worktree or a branch that is to go, with what the last look found.
pub(crate) struct PendingRemoval {
    pub(crate) removable: Removable,

    pub(crate) deletes_branch: bool,
    pub(crate) has_unmerged: bool,
    pub(crate) contents: Contents,
    pub(crate) claim: Option<Claim>,
    /// The commit that keeps its objects from gc.
    pub(crate) keep_commit: Option<Oid>,
}

impl PendingRemoval {
    /// Whether it has unmerged commits or uncommitted files. Such a removal never expires.
    pub(crate) fn holds_work(&self) -> bool {
        self.has_unmerged || !self.contents.uncommitted.is_empty()
    }
}
