//! Carrying out the scheduler's effects, and telling it what comes of them.

mod driver;
mod ending;
mod intake;
mod main_loop;
mod queueing;
mod reviews;
mod starting;
mod target;
mod waits;

pub(super) use main_loop::drive;
