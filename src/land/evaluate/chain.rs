//! Entrants merged one on top of the other. Each merge is made when it is first needed, and only once.

use std::collections::HashMap;

use super::temporary_merge::{Combined, TemporaryMerger};
use crate::error::Result;
use crate::git::Oid;
use crate::land::entrant::{Entrant, Ruling};
use crate::store::ledger::Landing;
use crate::text::ShownPath;
use crate::workspace::Workspace;

/// What came of merging one entrant. It holds only if the entrants before it land.
#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) index: usize,
    /// The commit that has it, or for one that gave none, the commit before it.
    pub(crate) head: Oid,
    pub(crate) ruling: Ruling,
}

impl Link {
    pub(crate) fn landing(&self) -> Option<&Landing> {
        if let Ruling::Landed { landing, .. } = &self.ruling { Some(landing) } else { None }
    }
}

/// Temporary commits, which no branch has yet.
pub(crate) struct Chains<'a> {
    workspace: &'a Workspace,
    pub(crate) merger: TemporaryMerger<'a>,
    /// By the commit that the entrant was merged onto, and its index.
    made: HashMap<(Oid, usize), Link>,
}

impl<'a> Chains<'a> {
    pub(crate) fn new(workspace: &'a Workspace, merger: TemporaryMerger<'a>) -> Chains<'a> {
        Chains { workspace, merger, made: HashMap::new() }
    }

    /// Merges the `entrants` at these `indices` onto `base`, in that order.
    pub(crate) fn merge(&mut self, base: Oid, entrants: &[Entrant], indices: &[usize]) -> Result<Vec<Link>> {
        let mut links: Vec<Link> = Vec::new();
        for &index in indices {
            let head = links.last().map_or(base, |link| link.head);
            if !self.made.contains_key(&(head, index)) {
                let link = self.link(head, index, &entrants[index])?;
                self.made.insert((head, index), link);
            }
            links.push(self.made[&(head, index)].clone());
        }
        Ok(links)
    }

    fn link(&mut self, head: Oid, index: usize, entrant: &Entrant) -> Result<Link> {
        let combined = self.merger.combine(head, entrant);
        self.workspace.cancel.check()?;
        let shown = |files: Vec<_>| files.into_iter().map(ShownPath).collect();
        let ruling = match combined {
            Ok(Combined::Commit(commit, resolved)) => {
                let Entrant { name, branch, tip, reverts, pulled, worktree, .. } = entrant.clone();
                let landing = Landing { name, branch, tip, onto: head, commit, reverts, pulled, worktree };
                return Ok(Link {
                    index,
                    head: commit,
                    ruling: Ruling::Landed { landing, resolved: shown(resolved), flake: None },
                });
            }
            Ok(Combined::UpToDate) => Ruling::UpToDate { onto: head },
            Ok(Combined::Conflict(files)) => Ruling::Conflict { onto: head, files: shown(files) },
            Err(error) => Ruling::of_error(&error),
        };
        Ok(Link { index, head, ruling })
    }
}
