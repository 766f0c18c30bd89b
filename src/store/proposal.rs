//! `proposals/KEY.json`: what boop knows about one branch on the forge.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::pull_request::{Number, PullRequest};
use super::{Store, document};
use crate::error::{Kind, Result, bail};
use crate::files;
use crate::git::{Branch, Oid};

/// A branch that has a pull request, or is to get one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Proposal {
    pub(crate) branch: Branch,
    /// Its name on the remote, which stays when the local one changes.
    pub(crate) remote_branch: Branch,
    pub(crate) pull_request: Option<PullRequest>,
    /// The remote that has the pull request's branch.
    pub(crate) remote: Option<String>,
    /// The tips that boop may have left on the remote. Each is noted before its push.
    pub(crate) pushed: Vec<Oid>,
    /// The last tip on the remote that boop did not push. No push may drop it.
    pub(crate) foreign: Option<Oid>,
    /// The tip that was last checked and offered, and the branch that it was offered to.
    pub(crate) offered: Option<(Oid, Branch)>,
    /// The last `-m`.
    pub(crate) message: Option<String>,
    /// Of the description that boop last wrote. Any other is a person's, and stays.
    pub(crate) body_digest: Option<String>,
    /// The issue that its task came from.
    pub(crate) closes: Option<Number>,
    /// Set if the branch is a copy of a pull request from a fork.
    pub(crate) fork: Option<ForkTrust>,
    /// How often its agent has been asked to answer the forge.
    pub(crate) fixes: usize,
    /// The keys of the reviews and comments that its agent has been given.
    pub(crate) passed_on: Vec<String>,
    /// The checks that its agent was asked to fix and that have not passed since, each with the commit that failed.
    pub(crate) failed_checks: Vec<(String, Oid)>,
}

impl document::Document for Proposal {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

/// Whether the user has agreed to run a fork's code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ForkTrust {
    Confirmed,
    #[serde(other)]
    Unconfirmed,
}

impl Proposal {
    fn new(branch: &Branch) -> Proposal {
        Proposal {
            branch: branch.clone(),
            remote_branch: branch.clone(),
            pull_request: None,
            pushed: Vec::new(),
            foreign: None,
            offered: None,
            message: None,
            body_digest: None,
            closes: None,
            fork: None,
            remote: None,
            fixes: 0,
            passed_on: Vec::new(),
            failed_checks: Vec::new(),
        }
    }

    pub(crate) fn open_pull_request(&self) -> Option<&PullRequest> {
        self.pull_request.as_ref().filter(|pull| pull.is_open())
    }
}

impl Store {
    pub(crate) fn proposal_file(&self, branch: &Branch) -> PathBuf {
        self.path("proposals").join(format!("{}.json", branch.key()))
    }

    /// An empty one, for a branch that has never been near the forge.
    pub(crate) fn proposal(&self, branch: &Branch) -> Result<Proposal> {
        Ok(document::read(&self.proposal_file(branch))?.unwrap_or_else(|| Proposal::new(branch)))
    }

    pub(crate) fn proposals(&self) -> Result<Vec<Proposal>> {
        document::read_all(&self.path("proposals"), &self.reporter)
    }

    /// For showing it. A damaged file is only reported.
    pub(crate) fn pull_request_of(&self, branch: &Branch) -> Option<PullRequest> {
        self.reporter.warn_once_on_error(self.proposal(branch))?.pull_request
    }

    pub(crate) fn update_proposal(&self, branch: &Branch, change: impl FnOnce(&mut Proposal)) -> Result<Proposal> {
        let _lock = self.records_lock().acquire()?;
        let before = self.proposal(branch)?;
        let mut proposal = before.clone();
        change(&mut proposal);
        if proposal != before {
            document::write(&self.proposal_file(branch), &proposal)?;
        }
        Ok(proposal)
    }

    pub(crate) fn forget_proposal(&self, branch: &Branch) {
        files::remove_file(&self.proposal_file(branch));
    }

    /// Follows `git branch -m` and `undo --as`. The old name's stays, as another command may still be using that.
    pub(crate) fn copy_proposal(&self, old: &Branch, new: &Branch) -> Result<()> {
        let known = self.proposal(old)?;
        let has_been_pushed = !known.pushed.is_empty() || known.pull_request.is_some();
        let remote_branch = if has_been_pushed { known.remote_branch.clone() } else { new.clone() };
        self.update_proposal(new, |it| *it = Proposal { branch: new.clone(), remote_branch, ..known }).map(drop)
    }

    /// Whether the branch is a stranger's code, on which nothing may run.
    pub(crate) fn is_unconfirmed_fork(&self, branch: &Branch) -> Result<bool> {
        Ok(self.proposal(branch)?.fork == Some(ForkTrust::Unconfirmed))
    }

    pub(crate) fn refuse_unconfirmed_fork(&self, branch: &Branch) -> Result<()> {
        if let Proposal { fork: Some(ForkTrust::Unconfirmed), pull_request, .. } = self.proposal(branch)? {
            let number = pull_request.map_or("N".to_owned(), |pull| pull.number.to_string());
            bail!(
                Kind::Untrusted
                    .because(format!("{branch} is a fork's code, which nobody has agreed to run here"))
                    .hint(format!("read it, then confirm with `git boop worktree add --pr {number} --trust-fork`"))
            );
        }
        Ok(())
    }
}
