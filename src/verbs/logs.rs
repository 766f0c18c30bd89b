//! `logs`.

use std::io::Write;

use schemars::JsonSchema;
use serde::Serialize;

use super::follow::follow;
use super::open::open_despite_settings;
use crate::call::Call;
use crate::error::Result;
use crate::store::Name;
use crate::text::ShownPath;
use crate::worker::output::{self, Transcript};
use crate::worktree::secrets::Secrets;

/// Which log to read, and how.
pub(crate) struct LogsRequest {
    pub(crate) name: Name,
    /// Go on until the worker ends.
    pub(crate) follow: bool,
    /// The agent's own bytes, not a readable transcript.
    pub(crate) raw: bool,
}

/// Where a worktree's log is. It may be larger than memory, so no report holds it.
#[derive(Serialize, JsonSchema)]
pub(crate) struct LogsReport {
    name: Name,
    /// Null until a worker has run there.
    log: Option<ShownPath>,
}

/// Finds the log, and writes it to `out` if there is one.
pub(crate) fn logs(call: &Call, request: &LogsRequest, out: Option<&mut dyn Write>) -> Result<LogsReport> {
    let workspace = open_despite_settings(call)?;
    let (store, name) = (&workspace.store, request.name.clone());
    let worktree = store.get(&name)?.worktree;
    let log = Some(store.record_dir(&name).log()).filter(|log| log.exists());
    match (&log, out) {
        (_, None) => {}
        (None, Some(_)) => call.reporter.progress(format!("no worker has run in {name} yet")),
        (Some(log), Some(out)) => {
            let (rules, lock) = (output::rules_in(store, &name)?, store.worker_lock(&name));
            let secrets = Secrets::of(&workspace, &worktree);
            let mut transcript = Transcript::new(&rules, &secrets);
            let may_grow = || Ok(request.follow && lock.is_held()?);
            follow(log, &call.cancel, may_grow, out, |line, out| {
                if request.raw { out.write_all(line) } else { out.write_all(transcript.take(line).as_bytes()) }
            })?;
            out.write_all(transcript.finish().as_bytes()).and_then(|()| out.flush())?;
        }
    }
    Ok(LogsReport { name, log: log.map(ShownPath) })
}
