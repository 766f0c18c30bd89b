//! What `status` finds out about one worktree.

use std::path::PathBuf;

use indexmap::IndexMap;
use jiff::Timestamp;

use crate::git::Branch;
use crate::git::{LineCounts, Oid};
use crate::land::{LandTerms, LastVerdict};
use crate::store::Name;
use crate::store::{PullRequest, Record};
use crate::text::ShownPath;
use crate::worktree::relations::Relations;

/// A worktree with its work, its problem and its coming conflicts.
pub(crate) struct Row {
    pub(crate) record: Record,
    /// What is wrong with the worktree itself.
    pub(crate) problem: Option<String>,
    pub(crate) relations: Relations,
    pub(crate) work: Option<Work>,
    pub(crate) listening: Vec<u16>,
    /// Messages that its agent has not had yet.
    pub(crate) unread_messages: usize,
    pub(crate) has_checkpoints: bool,
    /// Files, by the name of the worktree or target that they would conflict with.
    pub(crate) conflicts: IndexMap<String, Vec<PathBuf>>,
    pub(crate) last_activity: Option<String>,
    pub(crate) silent_since: Option<Timestamp>,
    pub(crate) verdict: Option<LastVerdict>,
    pub(crate) stored_terms: LandTerms,
    pub(crate) pull_request: Option<PullRequest>,
    /// What the last `status --check` found, as far as that still holds.
    pub(crate) breaks: Vec<Breakage>,
    /// Counts the changes to its record and its log, while it is watched.
    pub(crate) revision: u64,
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
    pub(crate) target: Oid,
    pub(crate) base: Oid,
    pub(crate) tip: Oid,
    /// The tip, or a trial commit on it that has the uncommitted work.
    pub(crate) latest: Oid,
    /// That commit's.
    pub(super) tree: Oid,
    /// The remote's target as last fetched, if it has anything that the local one lacks.
    pub(super) remote: Option<RemoteSide>,
}

impl Work {
    /// Whether it has anything that is still to land.
    pub(crate) fn is_open(&self) -> bool {
        self.latest != self.base && !(self.merged && self.latest == self.tip)
    }
}

/// A remote-tracking branch, and where a worktree's branch left it.
pub(crate) struct RemoteSide {
    pub(super) name: String,
    pub(super) base: Oid,
    pub(super) tip: Oid,
}

/// Work that passes the check alone, and fails it together with that of other worktrees.
#[derive(Clone, PartialEq)]
pub(crate) struct Breakage {
    pub(crate) with: Vec<Name>,
    pub(crate) log: ShownPath,
}

/// The work that is still to land, each with the index of its row.
pub(super) fn open_by_target(rows: &[Row]) -> IndexMap<&Branch, Vec<(usize, &Work)>> {
    let mut by_target: IndexMap<_, Vec<_>> = IndexMap::new();
    for (index, row) in rows.iter().enumerate() {
        if let Some(work) = row.work.as_ref().filter(|work| work.is_open()) {
            by_target.entry(&row.record.target).or_default().push((index, work));
        }
    }
    by_target
}
