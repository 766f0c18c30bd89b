//! x

pub(crate) mod bisect;
pub(crate) mod check;
pub(crate) mod temporary_merge;
