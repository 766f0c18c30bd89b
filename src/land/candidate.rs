//! A branch on its way into the queue.

use super::report::{LandCode, Outcome, Verdict};
use crate::branch::base;
use crate::error::Result;
use crate::git::{Branch, Checkout, Oid};
use crate::land::entrant::Entrant;
use crate::land::request::LandRequest;
use crate::store::Record;
use crate::worker;
use crate::workspace::Workspace;
use crate::worktree::relations::Dependency;

/// A branch that was asked for.
#[derive(Debug, Clone)]
pub(crate) struct Submission {
    /// The worktree's name, or else the branch's.
    pub(crate) name: String,
    pub(crate) branch: Branch,
    pub(crate) target: Branch,
    pub(crate) record: Option<Record>,
    /// What it builds on, and the target did not have then.
    pub(crate) after: Vec<Dependency>,
}

impl Submission {
    pub(super) fn is(&self, dependency: &Dependency) -> bool {
        self.record.as_ref().is_some_and(|record| record.worktree.id == dependency.id)
    }

    pub(super) fn builds_on(&self, other: &Submission) -> bool {
        self.after.iter().any(|dependency| other.is(dependency))
    }

    pub(crate) fn verdict(&self, outcome: Outcome) -> Verdict {
        Verdict { record: self.record.clone(), ..Verdict::new(&self.name, &self.branch, &self.target, outcome) }
    }

    /// Takes in the target that its worktree has now, as its parent may have landed.
    pub(crate) fn follow_record(&mut self, workspace: &Workspace, request: &LandRequest) -> Result<()> {
        if let Some(now) = self.record.as_ref().map(|record| workspace.store.find(record.name())).transpose()?.flatten()
        {
            self.target = request.into.clone().unwrap_or(now.target.clone());
            self.record = Some(worker::observe(&workspace.repo, &workspace.store, now)?);
        }
        Ok(())
    }

    pub(crate) fn refused(&self, code: LandCode, reason: impl Into<String>) -> Box<Verdict> {
        Box::new(self.verdict(Outcome::Refused).because(code, reason))
    }
}

/// A submission that may enter the queue, pinned at one commit.
#[derive(Debug, Clone)]
pub(crate) struct Candidate {
    pub(crate) submission: Submission,
    pub(crate) entrant: Entrant,
    /// Where its own work begins.
    pub(crate) fork: Oid,
    pub(crate) checkout: Option<Checkout>,
}

/// A candidate, or the verdict that keeps a submission out of the queue.
pub(crate) type Admitted = Result<Candidate, Box<Verdict>>;

impl Candidate {
    /// `fork` is where `tip` and the target part. The files that it changes are not filled in.
    pub(crate) fn new(
        workspace: &Workspace,
        request: &LandRequest,
        submission: &Submission,
        (fork, tip): (Oid, Oid),
        checkout: Option<Checkout>,
    ) -> Result<Candidate> {
        let Submission { name, branch, target, record, .. } = submission;
        let entrant = Entrant {
            name: name.clone(),
            branch: branch.clone(),
            tip,
            start: record.as_ref().map(|record| record.start),
            owns_branch: record.as_ref().is_some_and(|record| record.owns_branch),
            files: Vec::new(),
            message: request.message.clone(),
            reverts: None,
            pulled: pulled(workspace, target, (fork, tip))?,
            worktree: record.as_ref().map(|record| record.worktree.id.clone()),
            builds_on: submission.after.iter().filter_map(|dependency| dependency.tip).collect(),
            order: request.order,
        };
        let fork = entrant.start_ahead_of(workspace, target, fork)?.unwrap_or(fork);
        Ok(Candidate { submission: submission.clone(), entrant, fork, checkout })
    }

    pub(crate) fn tip(&self) -> Oid {
        self.entrant.tip
    }
}

/// The newest commit that the branch has from the remote's target, if the local one lacks it.
fn pulled(workspace: &Workspace, target: &Branch, (fork, tip): (Oid, Oid)) -> Result<Option<Oid>> {
    let (repo, Some(remote)) = (&workspace.repo, workspace.remote()?) else { return Ok(None) };
    // A child in a stack pulls from where its parent will land.
    let default_target = base::default_target(workspace).ok().filter(|default| default != target);
    for branch in [target].into_iter().chain(&default_target) {
        // If the remote has the whole branch, nothing tells its own commits from the others.
        if let Some(theirs) = repo.read_ref(&remote.tracking_ref(branch))?.filter(|&theirs| theirs != fork)
            && let Some(shared) = repo.merge_base(theirs, tip)?.filter(|&shared| shared != tip)
            && !repo.contains(fork, shared)?
        {
            return Ok(Some(shared));
        }
    }
    Ok(None)
}
