//! `land`: the merge queue.
//!
//! | Step | Module |
//! |---|---|
//! | Which branches are meant | `select`, or for a `revert` that module |
//! | Whether each may land: merged, and checked. No ref moves | `evaluate` |
//! | Which of them to check together next | `search` |
//! | Moving the target, here or on the remote | `deliver` |
//! | Those three, for all commands that wait at one target | `queue` |
//! | One command's visit to the queue, and its verdicts | `pass` |
//! | In place of that, a pull request; and following it to its end | `propose`, `await_merge` |
//! | Handing what failed back to its agent | `fix` |
//! | All of these in order | `pipeline` |
//! | The other way round: bringing the target into a worktree | `sync` |

pub(crate) mod await_merge;
mod candidate;
pub(crate) mod deliver;
mod dependencies;
mod entrant;
mod evaluate;
pub(crate) mod fix;
mod last_verdict;
mod leases;
mod next_steps;
mod notices;
mod pass;
mod pipeline;
pub(crate) mod pre_push;
pub(crate) mod propose;
mod queue;
pub(crate) mod queue_history;
mod report;
mod request;
pub(crate) mod resolve_rules;
mod revert;
mod reverted;
mod route;
mod search;
mod select;
pub(crate) mod sync;
mod terms;

pub(crate) use evaluate::check::Checker;
pub(crate) use evaluate::resolver::Resolver;
pub(crate) use evaluate::seeded::Additions;
pub(crate) use evaluate::{check_log, check_run};
pub(crate) use last_verdict::LastVerdict;
pub(crate) use leases::Leases;
pub(crate) use notices::notify_of_rejections;
pub(crate) use pipeline::land;
pub(crate) use queue::presence;
pub(crate) use report::{LandCode, LandResults, Outcome, PassedOver, Verdict};
pub(crate) use request::{LandMode, LandOptions, LandRequest, Selection, TrustedPasses};
pub(crate) use search::Order;
pub(crate) use terms::LandTerms;
