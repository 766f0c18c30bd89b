//! Supervised runs of an agent in a worktree.

pub(crate) mod attach;
mod check_spellings;
pub(crate) mod choose;
pub(crate) mod enforceable;
mod hook_reports;
pub(crate) mod inbox;
mod invocation;
pub(crate) mod job;
pub(crate) mod launch;
mod options;
pub(crate) mod output;
mod permissions;
mod prompt;
pub(crate) mod resume;
mod rights;
pub(crate) mod send;
mod state;
pub(crate) mod stop;
pub(crate) mod supervisor;
pub(crate) mod wait;

pub(crate) use options::{AgentOptions, Shown, TerminalOptions};
pub(crate) use state::{busy_reason, is_waiting, observe, observe_all, transition};

/// The limit for a task, and for any other text that goes to an agent.
pub(crate) const MAX_TASK_BYTES: u64 = 1 << 20;

/// A worker that has been silent for so long needs a look.
pub(crate) const LONG_SILENCE: std::time::Duration = std::time::Duration::from_secs(10 * 60);
