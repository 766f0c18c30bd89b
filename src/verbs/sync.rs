//! `sync`.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use crate::branch::resolve;
use crate::call::Call;
use crate::error::Result;
use crate::land::sync::{self, SyncOptions, SyncResult};
use crate::store::{EntryId, Record};
use crate::workspace::Workspace;

/// What `sync` is asked to do.
pub(crate) struct SyncRequest {
    /// With none, the worktree that the user stands in, or outside of any, all.
    pub(crate) names: Vec<String>,
    pub(crate) all: bool,
    pub(crate) options: SyncOptions,
}

/// What became of each worktree.
#[derive(Serialize, JsonSchema)]
pub(crate) struct SyncReport {
    pub(crate) results: Vec<SyncResult>,
    /// The entry that `undo` takes, if any worktree has moved.
    pub(crate) undo: Option<EntryId>,
}

pub(crate) fn sync(call: &Call, request: &SyncRequest) -> Result<SyncReport> {
    let workspace = open(call)?;
    let mut records = match resolve::find_worktree(&workspace, ".")? {
        Some(current) if request.names.is_empty() && !request.all => vec![current],
        _ => workspace.store.select(&resolve::names(&workspace, &request.names)?)?,
    };
    if request.names.is_empty() {
        leave_out_targets(&workspace, &mut records)?;
    }
    if records.is_empty() {
        call.reporter.progress("there is no worktree to sync");
    }
    let (results, undo) = sync::sync(&workspace, &records, &request.options)?;
    Ok(SyncReport { results, undo })
}

/// A sync runs no check, so it moves a branch of the user's on which work lands only if they name it.
fn leave_out_targets(workspace: &Workspace, records: &mut Vec<Record>) -> Result<()> {
    if records.iter().all(|record| record.owns_branch) {
        return Ok(());
    }
    let mut targets = HashSet::<_>::from_iter(workspace.store.all_landings()?.into_iter().map(|(target, _)| target));
    targets.extend(workspace.store.records()?.into_iter().map(|record| record.target));
    for record in records.extract_if(.., |record| !record.owns_branch && targets.contains(&record.branch)) {
        let (name, branch) = (record.name(), &record.branch);
        workspace.reporter.warn(format!("{name} is left out, as work lands on {branch}; name it to sync it unchecked"));
    }
    Ok(())
}
