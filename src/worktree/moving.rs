//! The one way to put a worktree's branch, index and files at another state: for `rewind`, `sync` and `--after`.
//!
//! The present state is saved as a checkpoint first. What a move has written before it fails is taken back.

use std::path::PathBuf;

use super::baseline::Baseline;
use super::checkpoints::{self, Checkpoint, Present, Purpose, Saver};
use super::{half_moved, ownership};
use crate::error::{Context, Kind, Result, bail};
use crate::git::{Capture, Change, Checkout, MergeResult, Oid, Repo, SavedWork, ScratchStore, TreeEntry};
use crate::store::{CheckpointId, Record, Step, Store};
use crate::text;

/// Merges two commits.
pub(crate) type Merge<'a> = &'a mut dyn FnMut(Oid, Oid) -> Result<MergeResult>;

/// A move that may be made now. Nothing else acts in its worktree meanwhile.
pub(crate) struct Move<'a> {
    pub(crate) repo: &'a Repo,
    pub(crate) record: &'a Record,
    /// The message for the reflog.
    pub(crate) reason: String,
    /// What the record's `start` becomes.
    pub(crate) start: Oid,
    pub(crate) dry_run: bool,
}

/// What a move has done, or would do.
pub(crate) struct Moved {
    /// Has the state from before. `None` in a dry run.
    pub(crate) saved: Option<CheckpointId>,
    pub(crate) changed: Vec<PathBuf>,
}

/// The checkout, unless git or a fix is in the middle of something there.
pub(crate) fn require_at_rest(repo: &Repo, record: &Record) -> Result<Checkout> {
    let name = record.name();
    if Store::of(repo).record_dir(name).fix().exists() {
        let hint = format!("`git boop land {name}` finishes it or takes it back");
        bail!(Kind::Refused.because(format!("a fix is open in {name}")).hint(hint));
    }
    let checkout = ownership::verify_on_branch(repo, record)?;
    if let Some(operation) = repo.operation_in(&checkout)? {
        bail!(Kind::Refused.because(format!("a {operation} is under way in {name}")).hint("finish or abort it first"));
    }
    Ok(checkout)
}

impl Move<'_> {
    /// Goes to the newest checkpoint that `is_wanted`, given the present state. `None` if there is no such one.
    pub(crate) fn to_checkpoint(
        &self,
        checkout: Checkout,
        is_wanted: impl Fn(&Checkpoint, SavedWork) -> bool,
    ) -> Result<Option<(Checkpoint, Oid, Moved)>> {
        let (present, scratch) = (Present::look(self.repo, checkout)?, ScratchStore::new(self.repo));
        let (capture, record_dir) = (present.capture(&scratch)?, Store::of(self.repo).record_dir(self.record.name()));
        let all = checkpoints::list(&record_dir, &self.repo.reporter)?;
        let Some(wanted) = all.into_iter().rfind(|it| is_wanted(it, capture.work)) else { return Ok(None) };
        let opened = scratch.unpack(&wanted.id.pack(&record_dir.checkpoints()));
        let changes = opened.with_context(|| format!("cannot open checkpoint {}", wanted.id));
        let changes = changes.and_then(|()| present.changes_to(&capture, wanted.work))?;
        let save = || self.save(&present, &capture, &scratch, Purpose::BeforeRewindTo(wanted.id));
        let moved = self.apply(&capture, wanted.work, changes, save)?;
        Ok(Some((wanted, capture.work.head, moved)))
    }

    /// Goes to the commit `head`, and takes the uncommitted work along. The error has the files in which that conflicts.
    pub(crate) fn to_commit(&self, checkout: Checkout, head: Oid, merge: Merge) -> Result<Result<Moved, Vec<PathBuf>>> {
        let (repo, scratch) = (self.repo, ScratchStore::lasting(self.repo));
        // As after a `git stash pop`. Carried along, the markers would pass for work.
        let conflicts = checkout.unmerged()?;
        if !conflicts.is_empty() {
            let message = format!("it has unresolved conflicts: {}", text::list_paths(&conflicts));
            bail!(Kind::Refused.because(message).hint("resolve them and `git add` them, then try again"));
        }
        let present = Present::look(repo, checkout.clone())?;
        let capture = present.capture(&scratch)?;
        let (mut now, mut carried) = (capture.work, vec![head]);
        let outdated = self.outdated_by_setup(&checkout, now, head)?;
        if !outdated.is_empty() {
            now.snapshot =
                repo.private_commit(repo.tree_with(now.snapshot, &outdated)?, &[now.staged], "Uncommitted work\n")?;
        }
        // A sibling of the uncommitted work has the old head as its merge base, wherever the new one is.
        let sibling = repo.private_commit(repo.commit(head)?.tree, &[now.head], "Move\n")?;
        for (layer, below) in [(now.staged, now.head), (now.snapshot, now.staged)] {
            let last = carried[carried.len() - 1];
            carried.push(match (layer != below).then(|| merge(sibling, layer)).transpose()? {
                None => last,
                Some(MergeResult::Clean(tree)) => repo.private_commit(tree, &[last], "Uncommitted work\n")?,
                Some(MergeResult::Conflict(files)) => return Ok(Err(files)),
            });
        }
        let wanted = SavedWork { head, staged: carried[1], snapshot: carried[2] };
        let changes = present.changes_to(&capture, wanted)?;
        if !outdated.is_empty() && !self.dry_run {
            Store::of(repo).update(self.record.name(), |record| record.set_up = false)?;
        }
        let save = || {
            // Taking the move back after a power cut needs them.
            repo.sync_objects(&[wanted.snapshot], &[now.head])?;
            self.save(&present, &capture, &scratch, Purpose::BeforeMove)
        };
        self.apply(&capture, wanted, changes, save).map(Ok)
    }

    /// The files that only `setup` has changed and that differ at `head`, each as it was before `setup`.
    /// Carried along, they would pass for work.
    fn outdated_by_setup(
        &self,
        checkout: &Checkout,
        now: SavedWork,
        head: Oid,
    ) -> Result<Vec<(PathBuf, Option<TreeEntry>)>> {
        if now.snapshot == now.staged {
            return Ok(Vec::new());
        }
        let baseline = Baseline::of(&Store::of(self.repo), self.record)?;
        let from_setup = baseline.set_aside(&checkout.path, &mut self.repo.changes_in(checkout)?);
        if from_setup.is_empty() {
            return Ok(Vec::new());
        }
        let incoming = self.repo.changed_paths(&[(now.head, head)])?.concat();
        let edits = self.repo.entry_changes(&[(now.staged, now.snapshot)])?.concat().into_iter();
        Ok(edits
            .filter(|edit| from_setup.contains(&edit.path) && incoming.contains(&edit.path))
            .map(|edit| (edit.path, edit.old))
            .collect())
    }

    fn save(&self, present: &Present, capture: &Capture, scratch: &ScratchStore, why: Purpose) -> Result<CheckpointId> {
        Saver::new(self.repo, self.record).store(present, capture, scratch, why)
    }

    fn apply(
        &self,
        capture: &Capture,
        wanted: SavedWork,
        changes: Vec<Change>,
        save: impl FnOnce() -> Result<CheckpointId>,
    ) -> Result<Moved> {
        let changed = changes.iter().map(|change| change.path.clone()).collect();
        if self.dry_run {
            return Ok(Moved { saved: None, changed });
        }
        let (store, record, _critical) = (Store::of(self.repo), self.record, self.repo.cancel.critical_section()?);
        let saved = save()?;
        let begin = || store.begin_step(&record.worktree, Step::Move { saved, to: wanted, start: self.start });
        capture.put_back(wanted, &changes, &record.branch, &self.reason, begin).inspect_err(|_| {
            if let Ok(Some(step)) = store.step_in(&record.worktree) {
                self.repo.reporter.warn_on_error(half_moved::finish_or_roll_back(self.repo, record, &step));
            }
        })?;
        store.update(record.name(), |record| record.start = self.start)?;
        store.end_step(record.name()).map(|()| Moved { saved: Some(saved), changed })
    }
}
