//! A ref that keeps the temporary commits of a turn from `git gc`, while their checks run.

use std::collections::HashSet;

use crate::error::Result;
use crate::git::{Branch, Oid, RefEdit};
use crate::land::deliver::advance;
use crate::workspace::Workspace;

/// Dropping this deletes the ref, also one that a killed command has left.
pub(super) struct Pins<'a> {
    workspace: &'a Workspace,
    target: &'a Branch,
    pinned: HashSet<Oid>,
    /// Reaches all of those.
    top: Option<Oid>,
}

impl<'a> Pins<'a> {
    pub(super) fn new(workspace: &'a Workspace, target: &'a Branch) -> Pins<'a> {
        Pins { workspace, target, pinned: HashSet::new(), top: None }
    }

    pub(super) fn pin(&mut self, commits: impl IntoIterator<Item = Oid>) -> Result<()> {
        let new: Vec<_> = commits.into_iter().filter(|&commit| self.pinned.insert(commit)).collect();
        let Some(&first) = new.first() else { return Ok(()) };
        let (repo, parents) = (&self.workspace.repo, Vec::from_iter(new.into_iter().chain(self.top)));
        let top = *self.top.insert(repo.private_commit(repo.commit(first)?.tree, &parents, "Being checked\n")?);
        repo.edit_refs(&[RefEdit::Set(advance::temporary_ref(self.target), top)], "boop: land")
    }
}

impl Drop for Pins<'_> {
    fn drop(&mut self) {
        self.workspace.reporter.warn_on_error(advance::drop_ref(self.workspace, &advance::temporary_ref(self.target)));
    }
}
