//! `run --shared`: machines that work through one folder, and have only a git remote in common.
//!
//! | Job | Module |
//! |---|---|
//! | What the remote's refs hold, and reading and changing them | `state`, `refs`, `host` |
//! | The folder and `.boop-fleet.toml`, as the target has them | `shared_folder`, `roster` |
//! | Who is alive, who takes which task, and when to look again | `liveness`, `picks`, `pace` |
//! | One machine's part: what it sends, and when | `agenda`, `draft`, `coordinator` |
//! | Work that is under way, and what it must not bring back | `unfinished_work`, `work_pushes`, `suspects`, `rewrites` |
//! | Its ties to the scheduler and the queue | `desk`, `source`, `member`, `run` |
//! | `fleet`, and `task` on a shared folder | `machines`, `tasks` |

mod agenda;
mod coordinator;
mod desk;
mod draft;
mod host;
mod liveness;
pub(crate) mod machines;
mod member;
mod pace;
mod picks;
mod refs;
mod rewrites;
mod roster;
mod run;
mod shared_folder;
mod source;
mod state;
mod suspects;
pub(crate) mod tasks;
mod unfinished_work;
mod work_pushes;

pub(crate) use run::run;
