//! One batch: candidates merged one on top of the other, and the check's verdict on them.

use std::path::PathBuf;

use super::bisect::bisect;
use super::check::Checker;
use super::guard::Guard;
use super::temporary_merge::{Combined, TemporaryMerger};
use crate::error::{Error, Result};
use crate::git::{Branch, Oid};
use crate::land::candidate::Candidate;
use crate::land::report::FailedCheck;
use crate::store::ledger::Landing;
use crate::text;
use crate::workspace::Workspace;

/// A candidate, by its index, merged on top of those before it.
pub(crate) struct MergedBranch {
    pub(crate) index: usize,
    pub(crate) landing: Landing,
}

/// A candidate that gave no commit. Its reason holds only if those that were merged before it really land.
pub(crate) struct UnmergedBranch {
    pub(crate) index: usize,
    pub(crate) merged_before: usize,
    pub(crate) onto: Oid,
    pub(crate) reason: UnmergedReason,
}

/// Why a candidate gave no commit.
pub(crate) enum UnmergedReason {
    UpToDate,
    Conflict(Vec<PathBuf>),
    Error(Error),
}

/// Why a commit of a batch may not land.
pub(crate) enum Fault {
    Fails(FailedCheck),
    NeedsOwnGuardedFiles,
}

/// Temporary commits, which no branch has yet.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) merged: Vec<MergedBranch>,
    pub(crate) unmerged: Vec<UnmergedBranch>,
}

impl Batch {
    /// Merges the candidates onto `base` in order, until `size` of them have given a commit.
    pub(crate) fn merge<'a>(
        workspace: &Workspace,
        merger: &mut TemporaryMerger,
        base: Oid,
        candidates: impl Iterator<Item = (usize, &'a Candidate)>,
        size: usize,
    ) -> Result<Batch> {
        let (mut batch, mut head) = (Batch::default(), base);
        for (index, candidate) in candidates {
            if batch.merged.len() == size {
                break;
            }
            let Candidate { submission, tip, .. } = candidate;
            let onto = candidate.start_ahead_of(workspace, head)?.unwrap_or(head);
            let reason = match merger.combine(onto, candidate) {
                Ok(Combined::Commit(commit)) => {
                    let (name, branch) = (submission.name.clone(), submission.branch.clone());
                    batch
                        .merged
                        .push(MergedBranch { index, landing: Landing { name, branch, tip: *tip, onto: head, commit } });
                    head = commit;
                    continue;
                }
                Ok(Combined::UpToDate) => UnmergedReason::UpToDate,
                Ok(Combined::Conflict(files)) => UnmergedReason::Conflict(files),
                Err(error) => UnmergedReason::Error(error),
            };
            batch.unmerged.push(UnmergedBranch { index, merged_before: batch.merged.len(), onto: head, reason });
        }
        Ok(batch)
    }

    /// The commit that has all of the merged candidates, if there are any.
    pub(crate) fn head(&self) -> Option<Oid> {
        self.merged.last().map(|last| last.landing.commit)
    }

    /// The position of a merged candidate that fails the check while the one before it passes.
    pub(crate) fn first_failing(
        &self,
        checker: &mut Checker,
        guard: &mut Guard,
        target: &Branch,
    ) -> Result<Option<(usize, Fault)>> {
        bisect(self.merged.len(), |position| {
            let names = text::list(self.merged[..=position].iter().map(|merged| &merged.landing.name));
            let (base, commit) = (self.merged[0].landing.onto, self.merged[position].landing.commit);
            Ok(match checker.failure(commit, target, &format!("{target} with {names}"))? {
                Some(check) => Some(Fault::Fails(check)),
                None => guard.judge(checker, target, base, commit)?.map(|_| Fault::NeedsOwnGuardedFiles),
            })
        })
    }
}
