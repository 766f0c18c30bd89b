//! Why a run starts no more tasks.

use std::fmt;

use super::task::TaskId;
use crate::config::Dollars;

/// Why no more tasks start.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Halt {
    MaxTasks(usize),
    MaxCost(Dollars),
    UsageLimit(TaskId),
    Error,
}

impl fmt::Display for Halt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Halt::MaxTasks(max) => write!(f, "--max {max} was reached"),
            Halt::MaxCost(max) => write!(f, "--max-cost ${:.2} was reached", max.0),
            Halt::UsageLimit(id) => write!(f, "{id} hit a usage limit"),
            Halt::Error => f.write_str("an error stopped the run"),
        }
    }
}
