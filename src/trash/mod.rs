//! The trash: where removed worktrees and branches are kept until `undo` restores them or they expire.

pub(crate) mod compact;
pub(crate) mod damage;
pub(crate) mod directory;
pub(crate) mod entry_list;
pub(crate) mod expire;
pub(crate) mod move_in;
pub(crate) mod removal;
pub(crate) mod removed;
pub(crate) mod restore;
pub(crate) mod sweeper;
pub(crate) mod undo_journal;
