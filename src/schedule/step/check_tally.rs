//! How often tasks fail the check, and what that means for the size of a batch.

use serde::{Deserialize, Serialize};

use super::messages::{QueueAnswer, Remedy};
use crate::store::TaskState;

/// Each batch with a failure costs some runs of its own, so smaller ones would gain nothing.
const SHORTEST_BATCH: usize = 8;

/// The queue's answers over all runs of the same tasks.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct CheckTally {
    landed: usize,
    blamed: usize,
}

impl CheckTally {
    pub(super) fn count(&mut self, answer: &QueueAnswer) {
        self.landed += usize::from(answer.state == TaskState::Landed);
        self.blamed += usize::from(answer.state == TaskState::VerifyFailed && matches!(answer.remedy, Remedy::Fix(_)));
    }

    /// A longer batch would likely be split anyway, and no task can get ahead of it meanwhile.
    pub(super) fn longest_batch(self) -> usize {
        // One failure says nothing of a rate.
        if self.blamed > 1 { (self.landed * 2 / 3 / self.blamed).max(SHORTEST_BATCH) } else { usize::MAX }
    }
}
