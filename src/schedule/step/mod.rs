//! The scheduler's decisions, as a pure function: [`Scheduler::step`] takes an event and gives effects.
//!
//! Nothing here reads a file, starts a process or looks at a clock. `drive` does that, and tells what it found.

mod check_tally;
mod ending;
mod messages;
mod queueing;
mod ready_set;
mod scheduler;
#[cfg(test)]
mod tests;

pub(super) use check_tally::CheckTally;
pub(super) use ending::{Rules, WorkerEnd};

pub(super) use messages::{Effect, Event, ListedTask, QueueAnswer, Remedy, Start};
#[cfg(test)]
pub(super) use ready_set::ReadySet;
pub(super) use scheduler::{Scheduler, TaskPhase};
