//! Where a run's threads leave word for each other. Nobody holds it while waiting for the network.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::shared_folder::SharedFolder;
use super::state::{Ledger, SharedTask};
use crate::error::Error;
use crate::schedule::source::Load;
use crate::store::TaskId;

/// What the scheduler and the queue have to tell the coordinator.
#[derive(Clone, Default)]
pub(super) struct Wishes {
    /// Counts the changes of these, and of the tasks' stored progress.
    pub(super) revision: u64,
    pub(super) load: Load,
    /// When a task last failed here, if several have in a row.
    pub(super) failing_at: Option<Instant>,
    pub(super) wants_turn: bool,
    pub(super) is_leaving: bool,
}

/// What the coordinator has last seen.
pub(super) struct News {
    pub(super) folder: Arc<SharedFolder>,
    /// The tasks that have a lease of this machine's.
    pub(super) own: BTreeMap<TaskId, SharedTask>,
    pub(super) ledger: Ledger,
    /// Other machines wait for their turns to land.
    pub(super) has_line: bool,
    pub(super) has_turn: bool,
    /// The revision of the wishes with which nothing was left for this run to do.
    pub(super) is_over_at: Option<u64>,
}

/// All that is on the desk.
pub(super) struct Papers {
    pub(super) wishes: Wishes,
    pub(super) news: Option<Arc<News>>,
    /// What ends this machine's part.
    pub(super) failure: Option<Error>,
}

/// Shared by the threads of one run.
pub(super) struct Desk {
    papers: Mutex<Papers>,
    wished: Condvar,
}

impl Desk {
    pub(super) fn new() -> Desk {
        Desk {
            papers: Mutex::new(Papers { wishes: Wishes::default(), news: None, failure: None }),
            wished: Condvar::new(),
        }
    }

    pub(super) fn papers(&self) -> MutexGuard<'_, Papers> {
        self.papers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn news(&self) -> Option<Arc<News>> {
        self.papers().news.clone()
    }

    /// Wakes the coordinator.
    pub(super) fn wish(&self, change: impl FnOnce(&mut Wishes)) {
        let wishes = &mut self.papers().wishes;
        change(wishes);
        wishes.revision += 1;
        self.wished.notify_all();
    }

    /// Waits until the wishes are newer than `revision`, or for `pause`. Gives whether they are.
    pub(super) fn await_wish(&self, revision: u64, pause: Duration) -> bool {
        let waited = self.wished.wait_timeout_while(self.papers(), pause, |papers| papers.wishes.revision == revision);
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }
}
