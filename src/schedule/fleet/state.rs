//! All that a fleet keeps on its remote.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::git::{Branch, Oid};
use crate::land::LandCode;
use crate::schedule::task::{LeaseId, Progress, PushedWork, Task, TaskId};
use crate::store::{Machine, MachineId, TaskState};

pub(super) const USUAL_ROLE: &str = "implement";

/// The machines, and the folders that they work on.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Fleet {
    pub(super) machines: BTreeMap<MachineId, Enrolment>,
    pub(super) folders: BTreeMap<Place, FolderState>,
}

impl Fleet {
    pub(super) fn folder(&mut self, place: &Place) -> &mut FolderState {
        self.folders.entry(place.clone()).or_default()
    }

    pub(super) fn state_of(&self, place: &Place) -> &FolderState {
        static UNTOUCHED: LazyLock<FolderState> = LazyLock::new(FolderState::default);
        self.folders.get(place).unwrap_or(&UNTOUCHED)
    }

    pub(super) fn is_removed(&self, id: &MachineId) -> bool {
        self.machines.get(id).is_some_and(|machine| machine.is_removed)
    }
}

/// A folder on a target.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) target: Branch,
    pub(super) folder: PathBuf,
}

/// What a machine says of itself.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Enrolment {
    pub(super) id: MachineId,
    pub(super) label: String,
    pub(super) operator: String,
    pub(super) roles: Vec<String>,
    pub(super) capacity: usize,
    pub(super) agents: Vec<String>,
    pub(super) is_removed: bool,
}

/// How far one folder has come.
#[derive(Clone, Default, PartialEq)]
pub(super) struct FolderState {
    pub(super) heartbeats: BTreeMap<Machine, Heartbeat>,
    /// Those that have been begun or cancelled, and have not landed.
    pub(super) tasks: BTreeMap<TaskId, SharedTask>,
    pub(super) ledger: Ledger,
}

/// A sign of life, which renews all of a machine's leases in one folder.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Heartbeat {
    pub(super) machine: Machine,
    /// Random for each run, which tells two copies of one clone apart.
    pub(super) session: String,
    pub(super) count: u64,
    /// Whoever has seen no newer one for so long takes the machine for dead.
    #[serde(with = "humantime_serde")]
    pub(super) lasts: Duration,
    pub(super) takes_work: bool,
    /// Its last tasks have all failed.
    pub(super) is_resting: bool,
    pub(super) free_slots: usize,
    /// Its place in the line of those that wait to land. The lowest goes first.
    pub(super) ticket: Option<u64>,
}

/// A task that has not landed. It is a machine's for as long as it has that machine's lease.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct SharedTask {
    pub(super) id: TaskId,
    pub(super) state: TaskState,
    pub(super) reason: Option<String>,
    pub(super) code: Option<LandCode>,
    pub(super) machine: Option<Machine>,
    pub(super) lease: Option<LeaseId>,
    /// The same machine's lease before this one, whose worktree it goes on with.
    pub(super) continues: Option<LeaseId>,
    /// Of the text that was claimed.
    pub(super) digest: Option<String>,
    pub(super) work: Option<PushedWork>,
    /// Counts the fresh starts that have left work behind, from 1. Each has a ref of its own until the task lands.
    pub(super) attempt: u32,
    /// The next attempt does not go on from `work`.
    pub(super) wants_fresh: bool,
    pub(super) seconds: Option<i64>,
    pub(super) cost: Option<f64>,
}

impl SharedTask {
    pub(super) fn new(id: TaskId) -> SharedTask {
        let (reason, code, machine, lease, continues, digest, work, seconds, cost) = Default::default();
        let state = TaskState::Pending;
        SharedTask {
            id,
            state,
            reason,
            code,
            machine,
            lease,
            continues,
            digest,
            work,
            attempt: 1,
            wants_fresh: false,
            seconds,
            cost,
        }
    }

    /// Takes it from its machine, which then puts its worktree in the trash.
    pub(super) fn release(&mut self, state: TaskState, reason: Option<String>) {
        (self.state, self.reason, self.code, self.wants_fresh) = (state, reason, None, true);
        (self.machine, self.lease, self.continues) = (None, None, None);
    }

    pub(super) fn latest_work(&self) -> Option<Oid> {
        self.work.as_ref().map(|work| work.latest)
    }

    pub(super) fn is_with(&self, machine: &Machine) -> bool {
        self.lease.is_some() && self.machine.as_ref() == Some(machine)
    }

    pub(super) fn is_outdated_by(&self, task: &Task) -> bool {
        self.digest.as_ref().is_some_and(|digest| *digest != task.identity.digest)
    }
}

/// The tasks that have landed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub(super) landed: BTreeMap<TaskId, Landed>,
    /// A commit of the target that has them all.
    pub(super) tip: Option<Oid>,
}

/// One task in the ledger.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Landed {
    pub(super) machine: Option<MachineId>,
    pub(super) lease: Option<LeaseId>,
    pub(super) digest: Option<String>,
    pub(super) commit: Option<Oid>,
    /// By the clock of whoever noted it. It is only shown.
    pub(super) time: Timestamp,
    pub(super) seconds: Option<i64>,
    pub(super) cost: Option<f64>,
    /// What a later release has added, as every machine writes the whole ledger.
    #[serde(flatten)]
    other: serde_json::Map<String, serde_json::Value>,
}

impl FolderState {
    pub(super) fn with_newer_work_than(&self, earlier: &FolderState) -> Vec<TaskId> {
        let before = |id| earlier.tasks.get(id).and_then(SharedTask::latest_work);
        let newer = self.tasks.iter().filter(|(id, task)| task.work.is_some() && task.latest_work() != before(*id));
        newer.map(|(id, _)| id.clone()).collect()
    }

    /// Moves a task into the ledger.
    pub(super) fn note_landed(&mut self, id: &TaskId, commit: Option<Oid>, tip: Oid) {
        let Some(SharedTask { machine, lease, digest, seconds, cost, .. }) = self.tasks.remove(id) else { return };
        let (machine, time, other) = (machine.map(|it| it.id), Timestamp::now(), Default::default());
        self.ledger.landed.insert(id.clone(), Landed { machine, lease, digest, commit, time, seconds, cost, other });
        self.ledger.tip = Some(tip);
    }

    /// How far a task has come, in the terms of a run on one machine.
    pub(super) fn progress(&self, task: &Task) -> Progress {
        let new = Progress::new(task.id.clone());
        match (self.ledger.landed.get(&task.id), self.tasks.get(&task.id)) {
            (Some(Landed { digest, seconds, cost, .. }), _) => Progress {
                state: TaskState::Landed,
                digest: digest.clone(),
                total_seconds: *seconds,
                total_cost: *cost,
                ..new
            },
            (None, Some(shared)) => {
                let (state, reason) = (self.state(task), shared.reason.clone());
                let reason = reason.filter(|_| state == shared.state);
                Progress {
                    state,
                    reason,
                    code: shared.code,
                    total_seconds: shared.seconds,
                    total_cost: shared.cost,
                    ..new
                }
            }
            (None, None) => new,
        }
    }

    /// A task that has come to rest starts afresh once its text has changed.
    pub(super) fn state(&self, task: &Task) -> TaskState {
        use TaskState::{Cancelled, Draft, InReview, Landed, Newer, Pending, Running};
        match self.tasks.get(&task.id).map(|shared| (shared.state, shared.is_outdated_by(task))) {
            _ if self.ledger.landed.contains_key(&task.id) => Landed,
            Some((state @ (Running | Cancelled | Newer), _)) => state,
            _ if task.cancelled => Cancelled,
            _ if task.is_draft => Draft,
            Some((state, false) | (state @ InReview, _)) => state,
            _ => Pending,
        }
    }
}
