//! Every lock that boop takes, in the order in which they may be waited for.
//!
//! A thread that holds one waits only for those further down, or for more claims in the order of their names.
//! A debug build checks that. A function that needs a lock takes its guard as an argument.

use std::collections::BTreeSet;

use super::lock_file::{Lock, LockFile, LockKind};
use super::{EntryId, Name, Store};
use crate::error::Result;
use crate::git::Branch;
use crate::process;

/// Declares a type for each kind of lock, ranked by its place in the list.
macro_rules! in_order {
    ($($(#[$doc:meta])* $kind:ident,)+) => {
        enum Rank { $($kind),+ }
        $(
            $(#[$doc])*
            pub(crate) enum $kind {}

            impl LockKind for $kind {
                const RANK: u8 = Rank::$kind as u8;
                // A scheduler waits for all of its threads, so none of their hooks may wait for its lock.
                const IS_FOR_PROCESS: bool = matches!(Rank::$kind, Rank::Scheduling);
            }
        )+
    };
}

in_order! {
    /// `KEY.run`: a `run` or `loop` works through one source of tasks.
    Scheduling,
    /// `KEY.edit`: the files of one folder of tasks are checked and changed.
    Editing,
    /// `lead`: a lead agent's limits are checked, and its workers started.
    Leading,
    /// `KEY.proposal`: a branch is checked and pushed, and its pull request is opened or updated.
    Proposing,
    /// `warm`: `worktree warm` counts and makes spares.
    Warming,
    /// `KEY.commit`: the uncommitted work of a branch is committed, on its way into the queue.
    Committing,
    /// `ID.ticket`: a command waits for another to serve its branches.
    Queueing,
    /// `KEY.queue`: the turn at one target. Its holder merges into it and checks it, for all who wait.
    Serving,
    /// `N.lane`: the holder of a turn uses that worktree for checks. Nobody waits for it.
    UsingLane,
    /// `queue`: a target and its checkout move. Version 0.1.0 holds it for a whole `land`.
    Moving,
    /// `NAME.claim`: a worktree is made, started, committed in or removed.
    Claiming,
    /// `sweeper`: the sweeper is at work.
    Sweeping,
    /// `right-of-way`: a person waits for a command that needs the trash, so the sweeper steps aside.
    PausingSweeper,
    /// `ID.trash`: files move into, out of or within an entry of the trash.
    MovingTrash,
    /// `NAME.worker`: the worktree's supervisor lives.
    Supervising,
    /// `NAME.turn`: the worker is queued behind `spawn --jobs`.
    AwaitingSlot,
    /// `KEY.probe`: a worker tries whether a usage limit has ended, for all who wait. Nobody waits for the lock.
    Probing,
    /// `registry`: names, branches and ports are handed out, or git's list of worktrees changes.
    Registering,
    /// `fetch`: a remote-tracking branch is brought up to date.
    Fetching,
    /// `tasks`: a task's progress is rewritten.
    WritingTasks,
    /// `records`: a worktree's record, or a proposal, is rewritten.
    WritingRecords,
    /// `ledger`: an entry, or the order of the entries, is rewritten.
    WritingLedger,
    /// `exclude`: `info/exclude` is rewritten.
    WritingExclude,
    /// `state-file`: `.orchestrator-state.json` is rewritten.
    WritingStateFile,
    /// `trust`: `trust.json` is rewritten.
    WritingTrust,
    /// `events`: the event log is added to or rotated.
    WritingEvents,
}

/// The guard of one target's queue.
pub(crate) type Turn = Lock<Serving>;
/// The guard under which a target moves.
pub(crate) type MoveLock = Lock<Moving>;
/// The guard under which ports, branch names and git's list of worktrees stay as they were read.
pub(crate) type RegistryLock = Lock<Registering>;
/// The guard of one entry of the trash.
pub(crate) type EntryLock = Lock<MovingTrash>;

/// The guard of one worktree's name: no other command makes, starts, commits in or removes that worktree.
pub(crate) struct Claim {
    name: Name,
    lock: Lock<Claiming>,
}

impl Claim {
    pub(crate) fn name(&self) -> &Name {
        &self.name
    }

    pub(crate) fn lock(&self) -> &Lock<Claiming> {
        &self.lock
    }

    /// Releases the claim on a worktree that is gone.
    pub(crate) fn delete(self) {
        self.lock.delete();
    }
}

impl Store {
    fn lock_file<K: LockKind>(&self, name: &str) -> LockFile<K> {
        LockFile::new(self.path("locks").join(name), self.reporter.clone(), self.cancel.clone())
    }

    /// Waits until no other command acts on the worktree.
    pub(crate) fn claim(&self, name: &Name) -> Result<Claim> {
        self.claim_saying(name, &format!("waiting for another command that acts on {name}"))
    }

    pub(crate) fn claim_saying(&self, name: &Name, waiting: &str) -> Result<Claim> {
        Ok(Claim { name: name.clone(), lock: self.claim_lock(name).acquire_saying(waiting)? })
    }

    /// `None` if another command acts on the worktree.
    pub(crate) fn try_claim(&self, name: &Name) -> Result<Option<Claim>> {
        Ok(self.claim_lock(name).try_acquire()?.map(|lock| Claim { name: name.clone(), lock }))
    }

    pub(crate) fn is_claimed(&self, name: &Name) -> Result<bool> {
        self.claim_lock(name).is_held()
    }

    /// Claims the names in their sorted order, so that two commands cannot wait for each other.
    pub(crate) fn claim_all<'a>(&self, names: impl IntoIterator<Item = &'a Name>) -> Result<Vec<Claim>> {
        let sorted: BTreeSet<_> = names.into_iter().collect();
        process::allow_open_files(sorted.len());
        sorted.into_iter().map(|name| self.claim(name)).collect()
    }

    fn claim_lock(&self, name: &Name) -> LockFile<Claiming> {
        self.lock_file(&format!("{name}.claim"))
    }

    pub(crate) fn run_lock(&self, source_key: &str) -> LockFile<Scheduling> {
        self.lock_file(&format!("{source_key}.run"))
    }

    pub(crate) fn edit_lock(&self, source_key: &str) -> LockFile<Editing> {
        self.lock_file(&format!("{source_key}.edit"))
    }

    pub(crate) fn lead_lock(&self) -> LockFile<Leading> {
        self.lock_file("lead")
    }

    pub(crate) fn proposal_lock(&self, branch: &Branch) -> LockFile<Proposing> {
        self.lock_file(&format!("{}.proposal", branch.key()))
    }

    pub(crate) fn warm_lock(&self) -> LockFile<Warming> {
        self.lock_file("warm")
    }

    pub(crate) fn commit_lock(&self, branch: &Branch) -> LockFile<Committing> {
        self.lock_file(&format!("{}.commit", branch.key()))
    }

    pub(crate) fn ticket_lock(&self, id: &str) -> LockFile<Queueing> {
        self.lock_file(&format!("{id}.ticket"))
    }

    pub(crate) fn turn_lock(&self, target: &Branch) -> LockFile<Serving> {
        self.lock_file(&format!("{}.queue", target.key()))
    }

    /// Whether this process was started by the holder of a turn, as a pre-push hook is by `land --push`.
    pub(crate) fn is_within_turn_of(&self, target: &Branch) -> bool {
        self.turn_lock(target).is_held_by_caller()
    }

    pub(crate) fn lane_lock(&self, lane: usize) -> LockFile<UsingLane> {
        self.lock_file(&format!("{lane}.lane"))
    }

    pub(crate) fn move_lock(&self) -> LockFile<Moving> {
        self.lock_file("queue")
    }

    pub(crate) fn sweeper_lock(&self) -> LockFile<Sweeping> {
        self.lock_file("sweeper")
    }

    pub(crate) fn sweeper_pause(&self) -> LockFile<PausingSweeper> {
        self.lock_file("right-of-way")
    }

    pub(crate) fn entry_lock(&self, id: &EntryId) -> LockFile<MovingTrash> {
        self.lock_file(&format!("{id}.trash"))
    }

    pub(crate) fn worker_lock(&self, name: &Name) -> LockFile<Supervising> {
        self.lock_file(&format!("{name}.worker"))
    }

    pub(crate) fn slot_lock(&self, name: &Name) -> LockFile<AwaitingSlot> {
        self.lock_file(&format!("{name}.turn"))
    }

    pub(crate) fn probe_lock(&self, limit_key: &str) -> LockFile<Probing> {
        self.lock_file(&format!("{limit_key}.probe"))
    }

    pub(crate) fn registry_lock(&self) -> LockFile<Registering> {
        self.lock_file("registry")
    }

    pub(crate) fn fetch_lock(&self) -> LockFile<Fetching> {
        self.lock_file("fetch")
    }

    pub(crate) fn tasks_lock(&self) -> LockFile<WritingTasks> {
        self.lock_file("tasks")
    }

    pub(crate) fn records_lock(&self) -> LockFile<WritingRecords> {
        self.lock_file("records")
    }

    pub(crate) fn ledger_lock(&self) -> LockFile<WritingLedger> {
        self.lock_file("ledger")
    }

    pub(crate) fn exclude_lock(&self) -> LockFile<WritingExclude> {
        self.lock_file("exclude")
    }

    pub(crate) fn state_file_lock(&self) -> LockFile<WritingStateFile> {
        self.lock_file("state-file")
    }

    pub(crate) fn trust_lock(&self) -> LockFile<WritingTrust> {
        self.lock_file("trust")
    }

    pub(crate) fn events_lock(&self) -> LockFile<WritingEvents> {
        self.lock_file("events")
    }
}
