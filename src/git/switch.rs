//! Moving a branch together with the checkout that is on it.
//!
//! A lock is held while the files change, so a commit by the user either comes wholly before the move or fails.
//! `git merge --ff-only` promises neither. The lock is the branch's own, but a reftable has one for all
//! branches, which would stop every agent's commit. There it is the checkout's index that is locked.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::index_lock::IndexLock;
use super::transaction::Transaction;
use super::{Branch, Checkout, LockScope, Oid, Repo};
use crate::error::{Context, Kind, Result, bail};
use crate::files::sync;

/// How an attempt to move a branch ended.
#[derive(Debug)]
pub(crate) enum MoveResult {
    Done,
    /// The branch or the checkout is no longer where the caller saw it.
    Moved,
    /// Another git command holds a lock.
    Busy(String),
    InTheWay(Vec<PathBuf>),
}

/// A move of a branch, and of the checkout that is on it.
pub(crate) struct BranchMove<'a> {
    pub(crate) branch: &'a Branch,
    pub(crate) old: Option<Oid>,
    pub(crate) new: Oid,
    pub(crate) checkout: Option<&'a Checkout>,
    /// The message for the reflog.
    pub(crate) reason: &'a str,
    /// Stays locked for as long as files change, whatever becomes of boop.
    pub(crate) lock: File,
    /// Called once nothing is in the way. After an error that comes later, the checkout may need [`Repo::roll_back`].
    pub(crate) before_writing: &'a dyn Fn() -> Result<()>,
}

impl BranchMove<'_> {
    pub(crate) fn scope(branch: &Branch, checkout: Option<&Checkout>) -> LockScope {
        checkout.map_or(LockScope::default(), |checkout| LockScope::of(&checkout.git_dir)).with_refs([branch.to_ref()])
    }
}

impl Repo {
    pub(crate) fn switch(&self, switch: &BranchMove) -> Result<MoveResult> {
        self.writing(BranchMove::scope(switch.branch, switch.checkout), || match switch.checkout {
            Some(checkout) if self.reftable => self.switch_holding_index(switch, checkout),
            _ => self.switch_holding_branch(switch),
        })
    }

    fn switch_holding_branch(&self, switch: &BranchMove) -> Result<MoveResult> {
        let transaction = match self.lock_branch(switch)? {
            Ok(transaction) => transaction,
            Err(stopped) => return Ok(stopped),
        };
        let switched = match switch.checkout {
            Some(checkout) => self.switch_files(switch, checkout, &checkout.git_dir.join("index"))?,
            // The user has only just switched to it.
            None if self.checkouts_of(switch.branch)?.iter().any(Checkout::is_attached) => MoveResult::Moved,
            None => MoveResult::Done,
        };
        if matches!(switched, MoveResult::Done) {
            self.commit_switch(switch, transaction)?;
        }
        Ok(switched)
    }

    fn switch_holding_index(&self, switch: &BranchMove, checkout: &Checkout) -> Result<MoveResult> {
        let index = match IndexLock::try_take(checkout)? {
            Ok(index) => index,
            Err(lock) => return Ok(MoveResult::Busy(format!("{} exists", lock.display()))),
        };
        let mut has_written = false;
        let mut attempt = || {
            if self.tip(switch.branch)? != switch.old {
                return Ok(MoveResult::Moved);
            }
            match self.switch_files(switch, checkout, index.draft())? {
                MoveResult::Done => has_written = true,
                stopped => return Ok(stopped),
            }
            let transaction = match self.lock_branch(switch)? {
                Ok(_) if !self.is_idle_on(checkout, switch.branch)? => return Ok(MoveResult::Moved),
                Ok(transaction) => transaction,
                Err(stopped) => return Ok(stopped),
            };
            // The index goes first. One that is behind its branch has the landing's reversal staged.
            index.publish()?;
            crate::crash::point("land-index-replaced");
            self.commit_switch(switch, transaction).map(|()| MoveResult::Done)
        };
        let switched = attempt();
        drop(index);
        if let Some(old) =
            switch.old.filter(|_| has_written && matches!(switched, Ok(MoveResult::Moved | MoveResult::Busy(_))))
        {
            self.roll_back(checkout, old, switch.new)?;
        }
        switched
    }

    fn lock_branch(&self, switch: &BranchMove) -> Result<Result<Transaction, MoveResult>> {
        let git = switch.checkout.map_or_else(|| self.git(), Checkout::git).args(self.ref_lock_timeout_arguments());
        let mut transaction = Transaction::start(git, switch.reason)?;
        let Err(said) = transaction.prepare(switch.branch, switch.old, switch.new)? else { return Ok(Ok(transaction)) };
        match self.tip(switch.branch)? {
            tip if tip != switch.old => Ok(Err(MoveResult::Moved)),
            _ if said.contains("cannot lock") => Ok(Err(MoveResult::Busy(said))),
            _ => bail!(Kind::Git.because(format!("cannot move {}: {said}", switch.branch))),
        }
    }

    fn commit_switch(&self, BranchMove { branch, .. }: &BranchMove, transaction: Transaction) -> Result<()> {
        transaction.commit()?.map_err(|said| Kind::Git.because(format!("cannot move {branch}: {said}")))?;
        self.sync_refs(&[branch.to_ref()])
    }

    /// Changes the checkout's files, and the index in the file `index`, and syncs them.
    fn switch_files(&self, switch: &BranchMove, checkout: &Checkout, index: &Path) -> Result<MoveResult> {
        if !self.is_idle_on(checkout, switch.branch)? {
            return Ok(MoveResult::Moved);
        }
        let (old, new) = (switch.old.with_context(|| format!("{} has no commit yet", switch.branch))?, switch.new);
        let changes = self.changes(&[(old, new)])?.concat();
        let in_the_way = self.in_the_way_of(checkout, &changes)?;
        if !in_the_way.is_empty() {
            return Ok(MoveResult::InTheWay(in_the_way));
        }
        (switch.before_writing)()?;
        let git = || switch.lock.try_clone().map(|lock| checkout.git().env("GIT_INDEX_FILE", index).outliving(lock));
        let read_tree = ["read-tree", "-m", "-u", "--no-recurse-submodules", &old.to_string(), &new.to_string()];
        let mut finished = git()?.args(read_tree).attempt()?;
        if finished.stderr.contains("not uptodate") {
            // read-tree takes a new timestamp for an edit.
            finished = git()?.args(["update-index", "--refresh"]).attempt()?;
            if !finished.stderr.contains("index.lock") {
                finished = git()?.args(read_tree).attempt()?;
            }
        }
        match finished.code {
            0 => {}
            _ if finished.stderr.contains("index.lock': File exists") => return Ok(MoveResult::Busy(finished.stderr)),
            _ => bail!(git()?.args(read_tree).failure(&finished)),
        }
        crate::crash::point("land-files-updated");
        // After a power cut, a file that was only half on the disk would pass for the user's edit.
        let written = changes.iter().map(|change| checkout.path.join(&change.path));
        sync::files(&Vec::from_iter(written.chain([index.to_owned()])))?;
        Ok(MoveResult::Done)
    }
}
