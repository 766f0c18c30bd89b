//! `status`: workers, changes and coming conflicts. Looking takes no lock of git's, and writes no object.

mod attention;
mod clashes;
mod forecast;
mod listening;
mod look;
mod memo;
mod notifications;
mod row;
mod survey;
pub(crate) mod together;
pub(crate) mod watch;

pub(crate) use attention::{Attention, WorkOutcome};
pub(crate) use row::{Breakage, Row};
pub(crate) use survey::survey;
