//! `land`: the merge queue.
//!
//! | Step | Module |
//! |---|---|
//! | Which branches are meant | `select` |
//! | Whether each may land: merged, and checked. No ref moves | `evaluate` |
//! | Moving the target, here or on the remote | `deliver` |
//! | Those two, batch after batch | `queue` |
//! | Handing what failed back to its agent | `fix` |
//! | All of these in order | `pipeline` |

mod candidate;
pub(crate) mod deliver;
mod evaluate;
pub(crate) mod fix;
mod next_steps;
mod pipeline;
pub(crate) mod pre_push;
mod queue;
mod report;
mod request;
mod select;

pub(crate) use evaluate::check_run;
pub(crate) use pipeline::{fix_and_land, land};
pub(crate) use report::{LandCode, LandResults, Outcome, Verdict};
pub(crate) use request::{LandMode, LandOptions, LandRequest, Selection};
