//! `run` and `loop`: one scheduler, fed by a folder of task files, the beads tracker or a forge's issues.
//!
//! | Job | Module |
//! |---|---|
//! | Deciding, as a pure function | `step`, `graph` |
//! | Acting on that | `drive`, `attempt`, `shared_worktree`, `removal` |
//! | Storing each task's progress, and going on from it | `run_store`, `resume_action` |
//! | Where tasks come from | `source`, which `files`, `fleet`, `beads` and `issues` implement |
//! | One pull request for a whole run | `gathered` |

mod attempt;
pub(crate) mod beads;
pub(crate) mod draft;
mod drive;
pub(crate) mod files;
pub(crate) mod fleet;
mod gathered;
mod graph;
mod halt;
pub(crate) mod issues;
mod options;
mod preview;
mod removal;
mod report;
mod resume_action;
mod run_store;
mod scripts;
mod shared_worktree;
mod source;
mod step;
mod task;

pub(crate) use options::{Backlog, BeadsBacklog, LoopRequest, ScheduleOptions, WorktreeMode};
pub(crate) use report::{RunOutcome, TaskReport};
pub(crate) use run_store::RunMeta;
pub(crate) use task::Progress;
