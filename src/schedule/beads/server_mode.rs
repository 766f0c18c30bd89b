//! Parallel work needs a database that several processes can open at once.

use std::num::NonZeroUsize;

use serde_json::Value;

use super::actor;
use super::client::Client;
use super::program::Program;
use crate::config::variable;
use crate::error::{Kind, Result, bail};
use crate::schedule::options::ScheduleOptions;
use crate::text;
use crate::workspace::Workspace;

/// The options of a loop that lands, with one job if the database allows no more and no flag asks for more.
pub(super) fn fit_options(
    workspace: &Workspace,
    program: &mut Program,
    options: &ScheduleOptions,
) -> Result<ScheduleOptions> {
    if !(options.land.push || options.jobs(&workspace.config) > 1) {
        return Ok(options.clone());
    }
    if is_served(&Client { program, actor: actor::of_clone(workspace) }) {
        program.let_calls_overlap();
        return Ok(options.clone());
    }
    let (asked, otherwise) = match (options.land.push, options.jobs.is_some_and(|jobs| jobs.get() > 1)) {
        (true, true) => ("--push and --jobs need", "leave out both"),
        (true, false) => ("--push needs", "leave out --push"),
        (false, true) => ("parallel work needs", "pass --jobs 1"),
        (false, false) => {
            workspace.reporter.progress("working on one issue at a time, as beads is not in Dolt server mode");
            return Ok(ScheduleOptions { jobs: Some(NonZeroUsize::MIN), ..options.clone() });
        }
    };
    let message = format!("{asked} beads in Dolt server mode, and {} is embedded", program.database.display());
    bail!(Kind::Refused.because(message).hint(format!(
        "{otherwise}, or move the issues with `bd backup` to a new database, which \
         `bd init --server --server-host HOST --server-port PORT` makes on a `dolt sql-server`"
    )));
}

/// Looks where bd looks, in its order.
fn is_served(client: &Client) -> bool {
    let is_shared = |value: String| value == "1" || value.eq_ignore_ascii_case("true");
    if variable("BEADS_DOLT_SERVER_MODE").is_some_and(|value| value == "1")
        || variable("BEADS_DOLT_SHARED_SERVER").is_some_and(is_shared)
    {
        return true;
    }
    let in_metadata = || {
        let bytes = std::fs::read(client.program.database.join("metadata.json")).ok()?;
        let metadata: Value = serde_json::from_slice(&text::unix_text(&bytes)).ok()?;
        metadata["dolt_mode"].as_str().filter(|mode| !mode.is_empty()).map(str::to_owned)
    };
    let mode = in_metadata().or_else(|| client.setting("dolt.mode").ok());
    mode.is_some_and(|mode| matches!(mode.to_lowercase().as_str(), "server" | "proxied-server"))
}
