//! Commits that a forced push has taken off the target. No task may bring them back.

use std::collections::HashSet;

use super::state::Ledger;
use crate::error::Result;
use crate::git::{Branch, Oid, Remote, Repo};
use crate::reporter::Reporter;
use crate::text;

/// The commits that this clone has seen on the remote's target, and that are no longer there.
pub(super) struct Dropped(HashSet<Oid>);

impl Dropped {
    pub(super) fn find(repo: &Repo, remote: &Remote, target: &Branch, tip: Oid) -> Result<Dropped> {
        Ok(Dropped(repo.graph(&repo.former_tips(remote, target)?, &[tip])?.commits().collect()))
    }

    /// The target has moved from `old` to `new`.
    pub(super) fn follow(&mut self, repo: &Repo, old: Oid, new: Oid) -> Result<()> {
        let seen = Vec::from_iter(self.0.iter().copied().chain([old]).filter(|&commit| repo.has_commit(commit)));
        self.0 = repo.graph(&seen, &[new])?.commits().collect();
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn is_any_in(&self, repo: &Repo, head: Oid, tip: Oid) -> Result<bool> {
        Ok(repo.graph(&[head], &[tip])?.commits().any(|commit| self.0.contains(&commit)))
    }

    /// They stay landed, as their changes may have been kept in other commits.
    pub(super) fn warn_of_landings(&self, reporter: &Reporter, target: &Branch, ledger: &Ledger) {
        if self.is_empty() {
            return;
        }
        let gone = ledger.landed.iter().filter(|(_, landed)| landed.commit.is_some_and(|it| self.0.contains(&it)));
        let ids = Vec::from_iter(gone.map(|(id, _)| id));
        if !ids.is_empty() {
            reporter.warn_once(format!(
                "{target} was rewritten, and lacks the commits of {}; `git boop task retry ID` runs a task again",
                text::list(ids)
            ));
        }
    }
}
