//! Saving a checkpoint, without taking a lock of git's or writing to the repository.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::stored::{self, Checkpoint};
use super::thinning;
use crate::error::{AtPath, Context, Kind, Result, bail};
use crate::files::{self, Access, sync};
use crate::git::{self, Capture, Change, Changes, Checkout, Oid, RepeatedLook, Repo, SavedWork, ScratchStore};
use crate::store::{CheckpointId, Record, Store, document};
use crate::text;
use crate::worktree::ownership;

const FAILURE: &str = "cannot save a checkpoint";
const MAX_FILE_BYTES: u64 = 32 << 20;
const MAX_FILES: usize = 10_000;
/// For the uncommitted files together.
const MAX_BYTES: u64 = 64 << 20;

/// A worktree's uncommitted work, as far as a checkpoint can hold it.
pub(crate) struct Present {
    checkout: Checkout,
    head: Oid,
    has_staged: bool,
    paths: Vec<PathBuf>,
    left_out: Vec<PathBuf>,
    /// Changes with the commit and with any of the files.
    fingerprint: u64,
}

impl Present {
    pub(crate) fn look(repo: &Repo, checkout: Checkout) -> Result<Present> {
        Present::look_by(repo, checkout, |checkout| repo.changes_outside_submodules(checkout))
    }

    fn look_by(repo: &Repo, checkout: Checkout, look: impl FnOnce(&Checkout) -> Result<Changes>) -> Result<Present> {
        let head = repo.head_commit(&checkout)?.context("its branch has no commit")?;
        let mut changes = look(&checkout)?;
        // The look leaves submodules out, and so does not see a new commit that is staged for one.
        changes.has_staged |= files::exists(&checkout.path.join(".gitmodules"));
        // A tree of dependencies that nobody has ignored must not crowd out the work.
        changes.untracked.sort_by_key(|path| path.components().count());
        let (mut paths, mut left_out, mut bytes, mut hasher) = (Vec::new(), Vec::new(), 0, DefaultHasher::new());
        let index = changes.has_staged.then(|| checkout.git_dir.join("index").metadata().ok()).flatten();
        (head, index.map(|index| (index.ctime(), index.ctime_nsec()))).hash(&mut hasher);
        for path in changes.uncommitted() {
            let found = checkout.path.join(path).symlink_metadata().ok();
            let size = found.as_ref().filter(|found| !found.is_dir()).map_or(0, |found| found.len());
            let is_storable = found.as_ref().is_none_or(|found| {
                found.is_file()
                    || found.is_symlink()
                    || (found.is_dir() && !git::is_any_checkout(&checkout.path.join(path)))
            });
            if !is_storable || size > MAX_FILE_BYTES || bytes + size > MAX_BYTES || paths.len() >= MAX_FILES {
                left_out.push(path.clone());
            } else {
                (path, size, found.map(|found| (found.ctime(), found.ctime_nsec()))).hash(&mut hasher);
                paths.push(path.clone());
                bytes += size;
            }
        }
        Ok(Present { checkout, head, has_staged: changes.has_staged, paths, left_out, fingerprint: hasher.finish() })
    }

    pub(crate) fn capture<'a>(&'a self, scratch: &'a ScratchStore) -> Result<Capture<'a>> {
        Capture::new(scratch, &self.checkout, self.head, self.has_staged, &self.paths, &self.left_out)
    }

    /// The files that change on the way to `wanted`, unless any of them is in no checkpoint.
    pub(crate) fn changes_to(&self, capture: &Capture, wanted: SavedWork) -> Result<Vec<Change>> {
        let (changes, unsaved) = capture.compare(wanted)?;
        let too_large = self.left_out.iter().filter(|path| changes.iter().any(|change| change.path == **path));
        let in_the_way = BTreeSet::from_iter(unsaved.iter().chain(too_large));
        if !in_the_way.is_empty() {
            let message = format!("that would overwrite what no checkpoint holds: {}", text::list_paths(in_the_way));
            bail!(Kind::Refused.because(message).hint("move it away, and try again"));
        }
        Ok(changes)
    }
}

/// Why a checkpoint is saved.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Routine,
    BeforeMove,
    /// Making room spares that one.
    BeforeRewindTo(CheckpointId),
}

/// Saves the checkpoints of one worktree.
pub(crate) struct Saver<'a> {
    repo: &'a Repo,
    record: Record,
    last_seen: Option<u64>,
    has_large_commits: bool,
    repeated: Option<RepeatedLook>,
}

impl<'a> Saver<'a> {
    pub(crate) fn new(repo: &'a Repo, record: &Record) -> Saver<'a> {
        Saver { repo, record: record.clone(), last_seen: None, has_large_commits: false, repeated: None }
    }

    /// Goes by file times, so it reads no file twice.
    pub(crate) fn save_if_changed(&mut self) -> Result<()> {
        let mut look = || {
            let repeated = match &mut self.repeated {
                Some(repeated) => repeated,
                none => none.insert(RepeatedLook::new()?),
            };
            let checkout = ownership::verify(self.repo, &self.record.worktree)?;
            Present::look_by(self.repo, checkout, |checkout| repeated.changes(self.repo, checkout))
        };
        look().and_then(|present| self.save_present(&present)).context(FAILURE)
    }

    /// Goes by content.
    pub(crate) fn save(&mut self) -> Result<()> {
        self.last_seen = None;
        let look = || Present::look(self.repo, ownership::verify(self.repo, &self.record.worktree)?);
        look().and_then(|present| self.save_present(&present)).context(FAILURE)
    }

    fn save_present(&mut self, present: &Present) -> Result<()> {
        if !present.left_out.is_empty() {
            let warning = format!("checkpoints leave out {}", text::list_paths(&present.left_out));
            self.repo.reporter.warn_once_of("files left out of checkpoints", warning);
        }
        let is_untouched = present.head == self.record.start && present.paths.is_empty();
        if self.last_seen != Some(present.fingerprint) && (!is_untouched || self.directory().exists()) {
            let scratch = ScratchStore::new(self.repo);
            self.store(present, &present.capture(&scratch)?, &scratch, Purpose::Routine)?;
        }
        self.last_seen = Some(present.fingerprint);
        Ok(())
    }

    fn directory(&self) -> PathBuf {
        Store::of(self.repo).record_dir(self.record.name()).checkpoints()
    }

    /// Gives the checkpoint that holds `capture`: the newest, if that is the same.
    ///
    /// Only a routine one has a limit on its size.
    pub(crate) fn store(
        &mut self,
        present: &Present,
        capture: &Capture,
        scratch: &ScratchStore,
        purpose: Purpose,
    ) -> Result<CheckpointId> {
        let (repo, directory, work) = (self.repo, self.directory(), capture.work);
        let mut all = stored::list(&Store::of(repo).record_dir(self.record.name()), &repo.reporter)?;
        if let Some(newest) = all.last().filter(|newest| newest.work == work) {
            return Ok(newest.id);
        }
        let target = repo.tip(&self.record.target)?.unwrap_or(self.record.start);
        let base = repo.merge_base(target, work.head)?.unwrap_or(self.record.start);
        let id = CheckpointId(all.last().map_or(0, |newest| newest.id.0) + 1);

        let pack = id.pack(&directory);
        let limit = if purpose != Purpose::Routine { u64::MAX } else { thinning::MAX_PACK_BYTES };
        let mut packed = if self.has_large_commits { None } else { write_pack(capture, base, &pack, limit)? };
        if packed.is_none() {
            self.has_large_commits = true;
            repo.reporter.warn_once("the commits are too large for a checkpoint, so only git's reflog keeps them");
            packed = write_pack(capture, work.head, &pack, limit)?;
        }
        let checkpoint = Checkpoint {
            id,
            time: Timestamp::now(),
            work,
            bytes: packed.context("the uncommitted work is too large")?,
            commits: repo.commits_between(base, work.head)?.len(),
            files: scratch.changes(&[(base, work.snapshot)])?.concat().len(),
            uncommitted: present.paths.len(),
            left_out: present.left_out.len(),
        };
        document::write_anew(&id.document(&directory), &checkpoint)?;
        all.push(checkpoint);
        for old in thinning::surplus(all).into_iter().filter(|old| purpose != Purpose::BeforeRewindTo(*old)) {
            files::remove(&old.document(&directory)).and_then(|()| files::remove(&old.pack(&directory)))?;
        }
        Ok(id)
    }
}

/// Gives its size. One that would reach `limit` is not kept.
fn write_pack(capture: &Capture, known: Oid, path: &Path, limit: u64) -> Result<Option<u64>> {
    files::remove(path)?;
    let file = files::create(path, Access::Private).at("write", path)?;
    match capture.pack(known, &file, limit) {
        Ok(bytes) if bytes < limit => sync::flush(&file).at("write", path).map(|()| Some(bytes)),
        unusable => files::remove(path).and(unusable).map(|_| None),
    }
}
