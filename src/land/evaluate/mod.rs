//! Finding out whether branches may land. Nothing here moves a target.

pub(super) mod admit;
pub(super) mod batch;
mod bisect;
pub(super) mod check;
mod check_changes;
pub(crate) mod check_run;
pub(super) mod explain;
mod gitlinks;
pub(super) mod guard;
mod manifests;
pub(super) mod seeded;
mod squash_message;
pub(super) mod temporary_merge;
mod uncommitted;
