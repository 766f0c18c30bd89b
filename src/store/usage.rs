//! The time and the tokens that a task has used, over all of its workers.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A part of a worker's record that only grows.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Usage {
    /// At work, and not waiting, up to `busy_since`.
    pub(crate) seconds: f64,
    pub(crate) busy_since: Option<Timestamp>,
    pub(crate) tokens: Option<u64>,
    /// In US dollars, of the task's attempts in other worktrees.
    pub(crate) earlier_cost: Option<f64>,
    /// What the agent last reported for its whole session. Only what it reports beyond these is new.
    pub(crate) session_cost: f64,
    pub(crate) session_tokens: f64,
}

impl Usage {
    /// How often a supervisor stores its time.
    pub(crate) const INTERVAL: Duration = Duration::from_secs(30);

    /// Time that a supervisor has not stored long after it was due is that of one which has died, or of a laptop asleep.
    pub(crate) fn seconds_until(&self, now: Timestamp) -> f64 {
        let unstored = self.busy_since.map_or(0.0, |since| now.duration_since(since).as_secs_f64());
        self.seconds + unstored.clamp(0.0, 2.0 * Usage::INTERVAL.as_secs_f64())
    }

    pub(crate) fn count_time(&mut self, is_busy: bool) {
        let now = Timestamp::now();
        (self.seconds, self.busy_since) = (self.seconds_until(now), is_busy.then_some(now));
    }

    pub(crate) fn begin_session(&mut self) {
        (self.session_cost, self.session_tokens) = (0.0, 0.0);
    }
}
