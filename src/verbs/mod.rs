//! Each verb as one function from a typed request to a typed report, for any front end.
//!
//! A verb takes a [`crate::call::Call`], which has its reporter and its way to cancel. It opens the workspace anew,
//! prints nothing, and keeps no state in the process. Its report is the command's JSON, and `schema/` describes that.

pub(crate) mod attach;
pub(crate) mod board;
pub(crate) mod cleanup;
pub(crate) mod config;
pub(crate) mod design;
pub(crate) mod diff;
pub(crate) mod doctor;
pub(crate) mod ensure_checkout;
pub(crate) mod envelope;
pub(crate) mod exec;
pub(crate) mod fleet;
mod folders;
mod follow;
pub(crate) mod init;
pub(crate) mod install;
pub(crate) mod land;
pub(crate) mod lead;
pub(crate) mod logs;
pub(crate) mod open;
pub(crate) mod own_task;
pub(crate) mod review;
pub(crate) mod rewind;
#[cfg(test)]
mod schemas;
pub(crate) mod service;
pub(crate) mod spawn;
pub(crate) mod status;
pub(crate) mod switch;
pub(crate) mod sync;
pub(crate) mod task;
pub(crate) mod tasks;
#[cfg(test)]
mod tests;
pub(crate) mod trust;
pub(crate) mod undo;
pub(crate) mod workers;
pub(crate) mod worktree;
pub(crate) mod worktree_report;
