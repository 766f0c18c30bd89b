//! What each `land`, `sync` and removal did, for `undo` and `cleanup`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::entry_id::EntryId;
use super::locks::MoveLock;
use super::{Name, Store, document};
use crate::error::Result;
use crate::files;
use crate::git::{Branch, Oid, Submodule};

/// All that one command did.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) id: EntryId,
    pub(crate) time: Timestamp,
    pub(crate) moves: Vec<Move>,
    pub(crate) removals: Vec<Removal>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) syncs: Vec<Synced>,
}

/// A worktree that `sync` has brought up to date. It is written before the move, which may not have happened.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Synced {
    pub(crate) name: Name,
    pub(crate) branch: Branch,
    pub(crate) before: Oid,
    pub(crate) after: Oid,
    /// The record's, from before.
    pub(crate) start: Oid,
}

impl document::Document for Entry {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

/// One step of a target.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Move {
    pub(crate) target: Branch,
    /// `None` when the landing created the local branch.
    pub(crate) before: Option<Oid>,
    pub(crate) after: Oid,
    pub(crate) pushed: bool,
    pub(crate) landings: Vec<Landing>,
}

/// One branch that a move brought onto its target.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Landing {
    pub(crate) name: String,
    pub(crate) branch: Branch,
    pub(crate) tip: Oid,
    /// The target's commits just before this work, and with it.
    pub(crate) onto: Oid,
    pub(crate) commit: Oid,
    /// For a `revert`: the `commit` of the landing that it takes out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reverts: Option<Oid>,
    /// A commit of the remote's target that the branch had pulled in. What that brought is not the branch's work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pulled: Option<Oid>,
    /// The id of its worktree, as names are used again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) worktree: Option<String>,
}

/// The one of `landings` that takes out the landing `commit`, unless another takes that out in its turn.
pub(crate) fn reversal_among<'a>(landings: &[&'a Landing], commit: Oid) -> Option<&'a Landing> {
    let stands = |landing: &Landing| reversal_among(landings, landing.commit).is_none();
    landings.iter().copied().find(|landing| landing.reverts == Some(commit) && stands(landing))
}

/// The commits from which an entry's moves start, and which were checked only as a part of a larger batch.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct UncheckedStarts {
    commits: Vec<Oid>,
}

impl document::Document for UncheckedStarts {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

/// The commits that one tip has become, oldest first.
#[derive(Serialize, Deserialize)]
pub(crate) struct LandedAs {
    commits: Vec<Oid>,
}

impl document::Document for LandedAs {
    const VERSION: u64 = 1;
}

/// A branch, a worktree or both, in the trash.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Removal {
    /// Names its folder in the entry, and its ref.
    pub(crate) slot: usize,
    pub(crate) name: String,
    /// Set when boop had a record of it.
    pub(crate) recorded_as: Option<Name>,
    pub(crate) branch: Option<RemovedBranch>,
    pub(crate) worktree: Option<RemovedWorktree>,
    /// Unmerged commits or uncommitted files, which never expire.
    pub(crate) holds_work: bool,
    /// The ignored directories that need not be kept, from the worktree's top.
    pub(crate) caches: Vec<PathBuf>,
    /// Where it goes if the command is killed: set while it is on its way into the trash or out of it.
    pub(crate) restoring: Option<Destination>,
}

/// All that is needed to make a removed branch again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RemovedBranch {
    pub(crate) name: Branch,
    pub(crate) tip: Oid,
    /// What it was judged against.
    pub(crate) target: Branch,
    /// False when only its worktree went.
    pub(crate) deleted: bool,
    pub(crate) settings: Vec<(String, String)>,
    pub(crate) reflog: String,
}

/// Where a removed worktree was, and where its parts are now.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RemovedWorktree {
    /// From the repository's root.
    pub(crate) path: PortablePath,
    /// Where its files are now; `None` when the directory was gone already.
    pub(crate) files: Option<FilesPlace>,
    /// The name of its git directory; `None` when git had forgotten it.
    pub(crate) git_dir_name: Option<String>,
    pub(crate) submodules: Vec<Submodule>,
}

/// Where the files of a removed worktree lie.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FilesPlace {
    InSlot,
    /// On another file system. `owner` is the slot that put them there, which a copy of the repository is not.
    Beside {
        path: PathBuf,
        owner: PathBuf,
    },
}

/// Relative if it lies inside its base, so that it follows a repository that is moved or copied.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct PortablePath(PathBuf);

impl PortablePath {
    pub(crate) fn new(base: &Path, path: &Path) -> PortablePath {
        PortablePath(path.strip_prefix(base).unwrap_or(path).to_owned())
    }

    pub(crate) fn under(&self, base: &Path) -> PathBuf {
        base.join(&self.0)
    }
}

/// What a removal becomes when it is put back.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Destination {
    pub(crate) name: Option<Name>,
    pub(crate) branch: Option<Branch>,
    /// From the repository's root.
    pub(crate) path: Option<PortablePath>,
    /// From the common git directory.
    pub(crate) git_dir: Option<PortablePath>,
}

impl Entry {
    pub(crate) fn new(id: EntryId) -> Entry {
        Entry { id, time: Timestamp::now(), moves: Vec::new(), removals: Vec::new(), syncs: Vec::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.moves.is_empty() && self.removals.is_empty() && self.syncs.is_empty()
    }
}

pub(crate) fn is_untouched_for(file: &Path, age: Duration) -> bool {
    file.metadata().and_then(|found| found.modified()).is_ok_and(|time| time.elapsed().is_ok_and(|since| since > age))
}

impl Store {
    pub(crate) fn entry_directory(&self, id: &EntryId) -> PathBuf {
        self.path("trash").join(&id.0)
    }

    pub(super) fn entry_file(&self, id: &EntryId) -> PathBuf {
        self.entry_directory(id).join("entry.json")
    }

    /// The journal of an `undo`, which is there until that has printed its result.
    pub(crate) fn undo_file(&self) -> PathBuf {
        self.path("undo.json")
    }

    /// The entry, or an empty one if the command has written nothing yet.
    pub(crate) fn entry(&self, id: &EntryId) -> Result<Entry> {
        Ok(document::read(&self.entry_file(id))?.unwrap_or_else(|| Entry::new(id.clone())))
    }

    /// Oldest first.
    pub(crate) fn entries(&self) -> Result<Vec<Entry>> {
        self.entries_where(|_| true)
    }

    /// Opens none of the others, so a hook pays little for a large trash.
    pub(crate) fn entries_untouched_for(&self, age: Duration) -> Result<Vec<Entry>> {
        self.entries_where(|file| is_untouched_for(file, age))
    }

    fn entries_where(&self, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<Entry>> {
        let all = files::children(&self.path("trash"))?.into_iter().map(|directory| directory.join("entry.json"));
        let read = all
            .filter(|file| is_wanted(file))
            .filter_map(|file| document::read_or_report(&file, &self.reporter).transpose());
        let mut entries: Vec<Entry> = read.collect::<Result<_>>()?;
        self.sort_entries(&mut entries)?;
        Ok(entries)
    }

    /// Changes an entry under a lock. One that ends up empty is deleted with its directory.
    pub(crate) fn update_entry(&self, id: &EntryId, change: impl FnOnce(&mut Entry)) -> Result<()> {
        let lock = self.ledger_lock().acquire()?;
        let mut entry = self.entry(id)?;
        change(&mut entry);
        if entry.is_empty() {
            return files::remove(&self.entry_directory(id));
        }
        let is_new = !self.entry_file(id).exists();
        if is_new {
            // From now on, `undo` means this entry and not an interrupted `undo`.
            files::remove(&self.undo_file())?;
            self.append_to_order(&lock, id)?;
        }
        document::write(&self.entry_file(id), &entry)?;
        if is_new { files::sync::names(&self.entry_directory(id)) } else { Ok(()) }
    }

    /// Keeps a removal from ever expiring.
    pub(crate) fn mark_as_work(&self, id: &EntryId, slot: usize) -> Result<()> {
        self.update_entry(id, |entry| {
            if let Some(removal) = entry.removals.iter_mut().find(|removal| removal.slot == slot) {
                removal.holds_work = true;
            }
        })
    }

    /// Doing it twice, as recovery may, records the move once.
    pub(crate) fn record_move(&self, lock: &MoveLock, id: &EntryId, step: &Move) -> Result<()> {
        self.note_landings(lock, &step.landings)?;
        self.reporter.warn_once_on_error(self.log_landings(lock, step));
        self.update_entry(id, |entry| {
            if !entry.moves.contains(step) {
                entry.moves.push(step.clone());
            }
        })
    }

    fn unchecked_file(&self, id: &EntryId) -> PathBuf {
        self.entry_directory(id).join("unchecked.json")
    }

    /// Keeps `undo` from taking a target back to `commit`.
    pub(crate) fn note_unchecked_start(&self, _lock: &MoveLock, id: &EntryId, commit: Oid) -> Result<()> {
        let mut starts: UncheckedStarts = document::read(&self.unchecked_file(id))?.unwrap_or_default();
        starts.commits.push(commit);
        document::write(&self.unchecked_file(id), &starts)
    }

    pub(crate) fn is_unchecked_start(&self, id: &EntryId, commit: Oid) -> Result<bool> {
        let starts: Option<UncheckedStarts> = document::read(&self.unchecked_file(id))?;
        Ok(starts.is_some_and(|starts| starts.commits.contains(&commit)))
    }

    /// Notes what each tip has become, unless it was a fast-forward.
    pub(crate) fn note_landings(&self, lock: &MoveLock, landings: &[Landing]) -> Result<()> {
        landings.iter().try_for_each(|landing| self.note_landing(lock, landing.tip, landing.commit))
    }

    pub(crate) fn note_landing(&self, _lock: &MoveLock, tip: Oid, commit: Oid) -> Result<()> {
        let mut commits = self.landed_as(tip)?;
        if commit != tip && !commits.contains(&commit) {
            commits.push(commit);
            document::write(&self.landing_file(tip), &LandedAs { commits })?;
        }
        Ok(())
    }

    /// What exactly this commit became, on any target. A landing may have been undone since.
    pub(crate) fn landed_as(&self, tip: Oid) -> Result<Vec<Oid>> {
        Ok(document::read_or_report::<LandedAs>(&self.landing_file(tip), &self.reporter)?
            .map_or(Vec::new(), |landed| landed.commits))
    }

    pub(crate) fn landing_file(&self, tip: Oid) -> PathBuf {
        self.path("landed").join(format!("{tip}.json"))
    }
}
