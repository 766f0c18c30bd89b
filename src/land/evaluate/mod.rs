//! Finding out whether branches may land. Nothing here moves a target.

pub(super) mod admit;
pub(super) mod batch;
mod bisect;
pub(super) mod check;
pub(super) mod explain;
pub(super) mod seeded;
pub(super) mod temporary_merge;
