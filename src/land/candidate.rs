//! A branch on its way into the queue.

use super::report::{LandCode, Outcome, Verdict};
use crate::branch::base;
use crate::error::Result;
use crate::git::{Branch, Checkout, Oid};
use crate::store::Record;
use crate::workspace::Workspace;

/// A branch that was asked for.
#[derive(Debug, Clone)]
pub(crate) struct Submission {
    /// The worktree's name, or else the branch's.
    pub(crate) name: String,
    pub(crate) branch: Branch,
    pub(crate) target: Branch,
    pub(crate) record: Option<Record>,
}

impl Submission {
    pub(crate) fn verdict(&self, outcome: Outcome) -> Verdict {
        Verdict { record: self.record.clone(), ..Verdict::new(&self.name, &self.branch, &self.target, outcome) }
    }

    pub(crate) fn refused(&self, code: LandCode, reason: impl Into<String>) -> Box<Verdict> {
        Box::new(self.verdict(Outcome::Refused).because(code, reason))
    }
}

/// A submission that may enter the queue, pinned at one commit.
#[derive(Debug, Clone)]
pub(crate) struct Candidate {
    pub(crate) submission: Submission,
    pub(crate) tip: Oid,
    /// Where its own work begins.
    pub(crate) fork: Oid,
    pub(crate) checkout: Option<Checkout>,
}

/// A candidate, or the verdict that keeps a submission out of the queue.
pub(crate) type Admitted = Result<Candidate, Box<Verdict>>;

impl Candidate {
    /// The commit that boop started its branch from, if that is further on than `tip` and is not its own work.
    pub(crate) fn start_ahead_of(&self, workspace: &Workspace, tip: Oid) -> Result<Option<Oid>> {
        let Some(Record { start, target, owns_branch: true, .. }) = &self.submission.record else { return Ok(None) };
        let is_ahead =
            base::is_start_ahead(workspace, target, *start, tip)? && workspace.repo.contains(self.tip, *start)?;
        Ok(is_ahead.then_some(*start))
    }
}
