//! The one way to make a worktree that is ready to work in.

pub(crate) mod add;
pub(crate) mod allocate;
pub(crate) mod baseline;
pub(crate) mod check_worktree;
pub(crate) mod create;
mod env_file;
pub(crate) mod environment;
pub(crate) mod fix_merges;
mod given_branch;
pub(crate) mod hooks;
pub(crate) mod info_exclude;
pub(crate) mod inherited;
pub(crate) mod leftovers;
pub(crate) mod managed_files;
pub(crate) mod neighbours;
pub(crate) mod ownership;
pub(crate) mod ports;
pub(crate) mod renames;
pub(crate) mod seed;
pub(crate) mod sibling_dependencies;
pub(crate) mod side_effects;
pub(crate) mod spare;
pub(crate) mod stack;
pub(crate) mod switch;
pub(crate) mod tool_directory;
pub(crate) mod visitors;
