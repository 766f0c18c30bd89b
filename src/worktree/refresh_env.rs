//! Giving a worktree the `[env]` keys that the configuration has now.

use super::baseline::Baseline;
use super::ports::Reservations;
use super::{managed_files, seed};
use crate::error::Result;
use crate::store::{CreatedBy, Record, Worktree};
use crate::workspace::Workspace;

/// Gives the keys that have changed.
pub(crate) fn refresh_env(workspace: &Workspace, record: &Record, dry_run: bool) -> Result<Vec<String>> {
    let (store, old) = (&workspace.store, &record.worktree.env);
    let env = Reservations::refill_env(workspace, &record.worktree);
    let differs = |key: &&String| env.get(*key) != old.get(*key);
    let changed: Vec<_> =
        env.keys().chain(old.keys().filter(|key| !env.contains_key(*key))).filter(differs).cloned().collect();
    // A `run` or `loop` gives its worktrees variables of its own.
    if changed.is_empty() || !matches!(record.mode, CreatedBy::Spawn | CreatedBy::Worktree) {
        return Ok(Vec::new());
    }
    if !dry_run {
        let was_as_seeded = Baseline::of(store, record)?.edited_seeds(&record.worktree.path).is_empty();
        seed::update_env(workspace, &Worktree { env: env.clone(), ..record.worktree.clone() })?;
        let record = store.update(record.name(), |record| record.worktree.env = env)?;
        managed_files::describe(&record)?;
        if was_as_seeded {
            Baseline::note(store, &record, &[])?;
        }
    }
    Ok(changed)
}
