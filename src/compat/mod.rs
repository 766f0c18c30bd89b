//! The files that scripts written for `spawn-parallel-worktrees.sh` read. boop never reads them back.

pub(crate) mod markers;
pub(crate) mod state_file;
