//! The one way to make a worktree that is ready to work in.

pub(crate) mod add;
pub(crate) mod allocate;
pub(crate) mod check_worktree;
pub(crate) mod create;
mod env_file;
pub(crate) mod environment;
pub(crate) mod fix_merges;
pub(crate) mod hooks;
pub(crate) mod info_exclude;
pub(crate) mod managed_files;
pub(crate) mod ownership;
pub(crate) mod ports;
pub(crate) mod seed;
pub(crate) mod spare;
pub(crate) mod switch;
