//! Taking back what a `sync` did to worktrees. Their uncommitted work comes along.

use crate::error::{Failure, Kind, Result, bail};
use crate::git::Merger;
use crate::store::ledger::Synced;
use crate::workspace::Workspace;
use crate::worktree::moving::{self, Move};
use crate::{text, worker};

fn cannot_reverse(Synced { name, .. }: &Synced, why: &str) -> Failure {
    Kind::Refused
        .because(format!("the sync of {name} cannot be undone: {why}"))
        .hint(format!("`git boop rewind {name} --list` has its state from before"))
}

/// The caller holds the worktree's claim. One that is where it was already, or is gone, is left alone.
pub(super) fn reverse(workspace: &Workspace, synced: &Synced, dry_run: bool) -> Result<()> {
    let (repo, store) = (&workspace.repo, &workspace.store);
    let Some(record) = store.find(&synced.name)?.filter(|record| record.branch == synced.branch) else { return Ok(()) };
    let record = &worker::observe(repo, store, record)?;
    match repo.tip(&record.branch)? {
        tip if tip == Some(synced.before) => return Ok(()),
        tip if tip != Some(synced.after) => bail!(cannot_reverse(synced, "its branch has moved since")),
        _ => {}
    }
    if let Some(reason) = worker::busy_reason(record) {
        bail!(cannot_reverse(synced, &reason));
    }
    let reason = format!(
        "reset: moving to {}",
        if synced.before == synced.start { record.target.to_string() } else { synced.before.short() }
    );
    let (back, mut merger) = (Move { repo, record, reason, start: synced.start, dry_run }, Merger::new(repo));
    let moved = back.to_commit(moving::require_at_rest(repo, record)?, synced.before, &mut |ours, theirs| {
        merger.merge(ours, theirs)
    })?;
    if let Err(files) = moved {
        bail!(cannot_reverse(synced, &format!("its uncommitted work would conflict in {}", text::list_paths(files))));
    }
    Ok(())
}
