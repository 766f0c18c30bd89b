//! The one way to make a worktree that is ready to work in.

pub(crate) mod add;
pub(crate) mod base;
mod branch;
mod env_file;
pub(crate) mod environment;
pub(crate) mod exclude;
pub(crate) mod hooks;
pub(crate) mod make;
pub(crate) mod merged;
pub(crate) mod merges;
pub(crate) mod own;
pub(crate) mod own_files;
pub(crate) mod plan;
pub(crate) mod ports;
pub(crate) mod proof;
pub(crate) mod seed;
pub(crate) mod spare;
pub(crate) mod switch;
