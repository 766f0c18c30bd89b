//! `sync`.

use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use crate::branch::resolve;
use crate::call::Call;
use crate::error::Result;
use crate::land::sync::{self, SyncOptions, SyncResult};
use crate::store::EntryId;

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
    let records = match resolve::find_worktree(&workspace, ".")? {
        Some(current) if request.names.is_empty() && !request.all => vec![current],
        _ => workspace.store.select(&resolve::names(&workspace, &request.names)?)?,
    };
    if records.is_empty() {
        call.reporter.progress("there is no worktree to sync");
    }
    let (results, undo) = sync::sync(&workspace, &records, &request.options)?;
    Ok(SyncReport { results, undo })
}
