//! The public library: a front end over [`crate::verbs`], as the command line is.
//!
//! Its types are its own, so that the private ones stay free to change and no dependency shows.
//! All that is `pub` here is promised for good.

pub(crate) mod add_worktree;
pub(crate) mod cleanup;
pub(crate) mod error;
pub(crate) mod land;
pub(crate) mod spawn;
pub(crate) mod status;
pub(crate) mod workspace;
pub(crate) mod worktree;
