//! `cleanup` and `worktree remove`: deciding what may go to the [`crate::trash`].
//!
//! | Step | Module |
//! |---|---|
//! | Gather facts about branches and records | `survey` |
//! | Decide from them | `decide` |
//! | Look inside each worktree that is to go | `inspect` |
//! | All of these in order, and the removal | `prune_merged` |

mod decide;
mod inspect;
mod prune_merged;
mod report;
mod survey;

pub(crate) use prune_merged::{clean, clean_by, remove};
pub(crate) use report::{Cleaned, CleanupCode, CleanupRequest, Item};
