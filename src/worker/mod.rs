//! Supervised runs of an agent in a worktree.

pub(crate) mod choose;
mod invocation;
pub(crate) mod job;
pub(crate) mod launch;
mod options;
mod prompt;
pub(crate) mod resume;
mod state;
pub(crate) mod stop;
pub(crate) mod supervisor;
pub(crate) mod transcript;
pub(crate) mod wait;
mod watch;

pub(crate) use options::AgentOptions;
pub(crate) use state::{busy_reason, observe, observe_all, transition};

/// The limit for a task, and for any other text that goes to an agent.
pub(crate) const MAX_TASK_BYTES: u64 = 1 << 20;
