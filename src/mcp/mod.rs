//! `git boop mcp`: the verbs as tools for an agent, on standard input and output.
//!
//! | Job | Module |
//! |---|---|
//! | The protocol: listing, calling, progress and cancellation | `server` |
//! | One tool, from its arguments to its result | `tool`, `schema` |
//! | Keeping a result small | `bounds` |
//! | The tools of each kind of client | `lead`, `planning`, `worker` |

mod bounds;
mod lead;
mod planning;
mod schema;
mod server;
mod tool;
mod worker;

use crate::call::Call;
use crate::error::Result;
use crate::verbs::own_task::{self, Client};

/// What a lead agent is told when it connects. `install --agent` gives it the longer form.
const FOR_LEAD: &str = "git boop runs coding agents in worktrees of their own, and lands their work through a checked \
queue. For a few tasks: spawn each, wait, read the diff, then land with cleanup. For a feature: plan it in a folder \
with the tools that take `dir`, and have the person run that. Hints that name --force, --approve, --purge or \
`git boop trust` are for the person, and not for you.";

/// Serves until the client closes standard input. Each call of a tool is like `call`, with a reporter of its own.
pub(crate) fn serve(mut call: Call) -> Result<()> {
    if let Some(main) = own_task::workers_repository() {
        (call.directory, call.inherits_repository) = (main, false);
    }
    let (tools, instructions) = match own_task::client(&call)? {
        Client::Lead => (lead::tools().into_iter().chain(planning::tools(None)).collect(), Some(FOR_LEAD)),
        Client::Designer(place) => (planning::tools(Some(place)), None),
        Client::Worker(own) => (worker::tools(&own), None),
    };
    server::run(call, tools, instructions)
}
