//! Finding out whether branches may land. Nothing here moves a target.

pub(super) mod admit;
pub(super) mod blame;
pub(super) mod chain;
pub(crate) mod check;
mod check_changes;
pub(crate) mod check_log;
pub(crate) mod check_run;
pub(super) mod explain;
mod gitlinks;
pub(super) mod guard;
mod lanes;
mod manifests;
pub(super) mod resolver;
pub(super) mod seeded;
mod squash_message;
pub(crate) mod temporary_merge;
mod uncommitted;
