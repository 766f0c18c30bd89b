//! What `status` finds out about one worktree.

use std::path::PathBuf;

use indexmap::IndexMap;

use crate::git::{LineCounts, Oid};
use crate::store::Record;

/// A worktree with its work, its problem and its coming conflicts.
pub(crate) struct Row {
    pub(crate) record: Record,
    /// What is wrong with the worktree itself.
    pub(crate) problem: Option<String>,
    pub(crate) work: Option<Work>,
    /// Files, by the name of the worktree or target that they would conflict with.
    pub(crate) conflicts: IndexMap<String, Vec<PathBuf>>,
    pub(crate) last_activity: Option<String>,
}

/// How a worktree's commits and files stand to its target.
pub(crate) struct Work {
    pub(crate) ahead: usize,
    pub(crate) behind: usize,
    /// Unknown in a broken worktree.
    pub(crate) uncommitted: Option<usize>,
    pub(crate) merged: bool,
    /// Committed or not.
    pub(crate) lines: LineCounts,
    pub(super) target: Oid,
    pub(super) base: Oid,
    pub(super) tip: Oid,
    /// The tip, or a trial commit on it that has the uncommitted work.
    pub(super) latest: Oid,
}
