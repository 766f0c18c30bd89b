//! The files that boop itself writes at the top of a worktree.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::error::Result;
use crate::files::{self, Access};
use crate::git::Checkout;
use crate::store::{Record, Worktree};

pub(crate) const DESCRIPTION: &str = ".boop-worktree.json";
pub(crate) const TASK: &str = "ORCHESTRATOR_TASK.md";
pub(crate) const PID: &str = ".harness.pid";
pub(crate) const LOG: &str = "harness.log";
pub(crate) const EXIT: &str = ".harness.exit";
pub(crate) const DONE: &str = ".harness.done";
pub(crate) const PLAN: &str = ".boop-plan.md";
pub(crate) const BLOCKED: &str = ".boop-blocked";
/// A directory.
pub(crate) const PROPOSALS: &str = ".boop-proposals";

pub(crate) const ALL: [&str; 9] = [DESCRIPTION, TASK, PID, LOG, EXIT, DONE, PLAN, BLOCKED, PROPOSALS];

/// All that boop puts in a worktree, and that no commit should add.
pub(crate) fn with_seeded<'a>(worktrees: impl IntoIterator<Item = &'a Worktree>) -> Vec<PathBuf> {
    let seeded = worktrees.into_iter().flat_map(|worktree| worktree.seeded.iter().map(PathBuf::as_path));
    let distinct: std::collections::BTreeSet<_> = ALL.iter().map(Path::new).chain(seeded).collect();
    distinct.into_iter().map(Path::to_owned).collect()
}

/// Those of boop's files that `git add -A` would take: a `!` line in `.gitignore` outranks `info/exclude`.
pub(crate) fn visible(checkout: &Checkout, worktree: &Worktree) -> Result<Vec<PathBuf>> {
    Ok(checkout.changes()?.set_aside(&with_seeded([worktree])))
}

/// Writes `.boop-worktree.json`.
pub(crate) fn describe(record: &Record) -> Result<()> {
    let mut description = json!({
        "version": 1,
        "mode": record.mode,
        "scope": record.worktree.name,
        "branch": record.branch,
        "worktreePath": record.worktree.path,
        "startTime": record.created.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
        "boopVersion": env!("CARGO_PKG_VERSION"),
        "operator": crate::config::variable("USER"),
        "budget": record.worker.budget,
        "model": record.worker.model,
        "workPath": record.work_and_flow.as_ref().map(|(work, _)| work),
        "flowPath": record.work_and_flow.as_ref().map(|(_, flow)| flow),
    });
    if let Some(fields) = description.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    files::replace(&record.worktree.path.join(DESCRIPTION), format!("{description:#}\n").as_bytes(), Access::Usual)
}

/// Whether the `.boop-worktree.json` in `directory` was written for this record.
pub(crate) fn describes(directory: &Path, record: &Record) -> bool {
    let read = std::fs::read(directory.join(DESCRIPTION))
        .ok()
        .and_then(|bytes| serde_json::from_slice::<serde_json::Value>(&bytes).ok());
    files::is_real_directory(directory)
        && read
            .is_some_and(|found| found["scope"] == record.name().as_str() && found["branch"] == record.branch.as_str())
}
