//! The merges of the target that boop has begun in a worktree, and what each fixer made of them.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::ownership;
use crate::error::Result;
use crate::git::{Checkout, Oid, Repo};
use crate::store::{Record, RecordDir, document};

/// `merges.json`: the merges that boop has begun in one worktree for fixes.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct FixMerges {
    /// Oldest first.
    merges: Vec<Merge>,
}

/// One merge of the target, and what its fixer did.
#[derive(Serialize, Deserialize)]
pub(crate) struct Merge {
    /// The target's commit.
    pub(crate) theirs: Oid,
    /// The files that differed from `theirs` at the moment when the fixer ended.
    touched: Vec<String>,
    /// Where the branch was at that moment.
    pub(crate) left_at: Option<Oid>,
    /// What was uncommitted when its supervisor ended.
    leftovers: Option<Stamps>,
}

/// Each file's size and time of modification, unless it is deleted.
type Stamps = BTreeMap<String, Option<(u64, SystemTime)>>;

fn uncommitted(checkout: &Checkout) -> Result<Stamps> {
    let stamp = |path: &PathBuf| {
        let found = checkout.path.join(path).symlink_metadata().ok();
        (path.to_string_lossy().into_owned(), found.and_then(|found| Some((found.len(), found.modified().ok()?))))
    };
    Ok(checkout.changes()?.uncommitted().map(stamp).collect())
}

impl Merge {
    /// Whether the worktree has uncommitted changes that the fixer did not leave.
    pub(crate) fn is_edited_since(&self, checkout: &Checkout) -> Result<bool> {
        let Some(leftovers) = &self.leftovers else { return Ok(false) };
        Ok(uncommitted(checkout)?.iter().any(|(path, stamp)| leftovers.get(path) != Some(stamp)))
    }
}

impl document::Document for FixMerges {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

/// A merge commit that has put files back as they were before the target changed them.
pub(crate) struct DroppedChanges {
    pub(crate) merge: Oid,
    pub(crate) theirs: Oid,
    pub(crate) files: Vec<PathBuf>,
}

impl FixMerges {
    pub(crate) fn of(record_dir: &RecordDir) -> Result<FixMerges> {
        Ok(document::read(&record_dir.merges())?.unwrap_or_default())
    }

    pub(crate) fn add(record_dir: &RecordDir, theirs: Oid) -> Result<()> {
        let mut all = FixMerges::of(record_dir)?;
        all.merges.retain(|earlier| earlier.theirs != theirs || earlier.left_at.is_some());
        all.merges.push(Merge { theirs, touched: Vec::new(), left_at: None, leftovers: None });
        document::write_anew(&record_dir.merges(), &all)
    }

    /// Forgets a merge that was taken back whole.
    pub(crate) fn forget(record_dir: &RecordDir, theirs: Oid) -> Result<()> {
        let mut all = FixMerges::of(record_dir)?;
        match all.merges.pop_if(|last| last.theirs == theirs) {
            Some(_) => document::write(&record_dir.merges(), &all),
            None => Ok(()),
        }
    }

    /// Notes what the fixer has touched. Only the supervisor sees the worktree as the fixer left it.
    pub(crate) fn note_fixers_end(repo: &Repo, record_dir: &RecordDir, record: &Record) -> Result<()> {
        let mut all = FixMerges::of(record_dir)?;
        let Some(last) = all.merges.last_mut() else { return Ok(()) };
        let unlike = repo.files_unlike(&ownership::verify(repo, &record.worktree)?, last.theirs)?;
        last.touched = unlike.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        last.left_at = repo.tip(&record.branch)?;
        document::write(&record_dir.merges(), &all)
    }

    /// Notes what is uncommitted, once the supervisor's `post-worker` hook has ended too.
    pub(crate) fn note_leftovers(repo: &Repo, record_dir: &RecordDir, record: &Record) -> Result<()> {
        let mut all = FixMerges::of(record_dir)?;
        let Some(last) = all.merges.last_mut() else { return Ok(()) };
        last.leftovers = Some(uncommitted(&ownership::verify(repo, &record.worktree)?)?);
        document::write(&record_dir.merges(), &all)
    }

    pub(crate) fn last(&self) -> Option<&Merge> {
        self.merges.last()
    }

    /// The first of these merges in `base..tip` that drops a change which nobody on the branch has touched.
    pub(crate) fn dropping_changes(&self, repo: &Repo, base: Oid, tip: Oid) -> Result<Option<DroppedChanges>> {
        if self.merges.is_empty() {
            return Ok(None);
        }
        let unmerged = repo.graph(&[tip], &[base])?;
        for merge in unmerged.reached_from(tip) {
            let &[ours, theirs] = unmerged.parents(merge) else { continue };
            let begun: Vec<_> = self.merges.iter().filter(|begun| begun.theirs == theirs).collect();
            if begun.is_empty() {
                continue;
            }
            let Some(fork) = repo.merge_base(ours, theirs)? else { continue };
            let later = unmerged.commits().filter(|&commit| commit != merge && unmerged.reaches(commit, merge));
            let later = later.filter_map(|commit| Some((*unmerged.parents(commit).first()?, commit)));
            let pairs: Vec<_> = [(fork, theirs), (fork, ours), (ours, merge)].into_iter().chain(later).collect();
            let mut changed = repo.changed_paths(&pairs)?.into_iter();
            let mut files = changed.next().unwrap_or_default();
            let by_branch: HashSet<_> = changed.flatten().collect();
            // A fixer that throws the target's side away whole, as `merge -s ours` does, has judged no file of it.
            let takes_something = repo.commit(merge)?.tree != repo.commit(ours)?.tree;
            let touched = begun.iter().filter(|_| takes_something).flat_map(|begun| &begun.touched);
            let by_fixer: HashSet<_> = touched.map(String::as_str).collect();
            files.retain(|file| !by_branch.contains(file) && !by_fixer.contains(&*file.to_string_lossy()));
            if !files.is_empty() {
                return Ok(Some(DroppedChanges { merge, theirs, files }));
            }
        }
        Ok(None)
    }
}
