//! Planning a feature with an agent: a folder whose documents and tasks go through phases.
//!
//! | Job | Module |
//! |---|---|
//! | The phases and their gates | `phase` |
//! | What the planning tools change | `planner`, with `tasks` and `map` |
//! | What they read | `context` |
//! | The agent's session, for `design` | `session` |

pub(crate) mod context;
pub(crate) mod map;
pub(crate) mod phase;
pub(crate) mod planner;
pub(crate) mod session;
pub(crate) mod tasks;
