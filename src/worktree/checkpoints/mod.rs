//! Saved states of a worktree: its commits, and its uncommitted files that git does not ignore.
//!
//! Each is a document and a pack of what the target lacks. They lie in the record's directory, and so go into the trash with it.

mod saver;
mod stored;
mod thinning;

pub(crate) use saver::{Present, Purpose, Saver};
pub(crate) use stored::{Checkpoint, list};
