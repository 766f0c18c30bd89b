//! The tasks whose work was in a push that failed. It may be too large, or not to the host's liking.
//!
//! Their work is pushed alone from then on, until that succeeds, so that it takes no heartbeat or other work down.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::store::TaskId;

/// Each waits for its turn to be pushed alone.
#[derive(Default)]
pub(super) struct Suspects {
    untried: VecDeque<TaskId>,
    refused: VecDeque<TaskId>,
    last_refusal: Option<Instant>,
}

impl Suspects {
    pub(super) fn add(&mut self, tasks: Vec<TaskId>) {
        self.untried.extend(tasks);
    }

    /// Its work has failed alone too.
    pub(super) fn add_refused(&mut self, id: TaskId) {
        self.refused.push_back(id);
        self.last_refusal = Some(Instant::now());
    }

    pub(super) fn has(&self, id: &TaskId) -> bool {
        self.untried.contains(id) || self.refused.contains(id)
    }

    /// Refused ones come only after a `pause`, as no landing can go out during a push that hangs.
    pub(super) fn next(&mut self, pause: Duration) -> Option<TaskId> {
        let has_paused = self.last_refusal.is_none_or(|last| last.elapsed() >= pause);
        self.untried.pop_front().or_else(|| if has_paused { self.refused.pop_front() } else { None })
    }

    pub(super) fn take_untried(&mut self) -> VecDeque<TaskId> {
        std::mem::take(&mut self.untried)
    }
}
