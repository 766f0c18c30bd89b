//! Finding a removed worktree, with the record, the log and the checkpoints that went into the trash with it.

use jiff::Timestamp;

use super::directory::TrashDir;
use crate::branch::resolve;
use crate::error::Result;
use crate::store::ledger::Removal;
use crate::store::{Name, Record, RecordDir, document};
use crate::workspace::Workspace;

/// A worktree of boop's in the trash.
pub(crate) struct Removed {
    pub(crate) removal: Removal,
    pub(crate) record: Record,
    pub(crate) record_dir: RecordDir,
}

/// Those that `is_wanted` picks by their removal and its time, oldest first.
pub(crate) fn list(workspace: &Workspace, is_wanted: impl Fn(&Removal, Timestamp) -> bool) -> Result<Vec<Removed>> {
    let mut found = Vec::new();
    for entry in workspace.store.entries()? {
        for removal in entry.removals.into_iter().filter(|removal| is_wanted(removal, entry.time)) {
            let record_dir = RecordDir(TrashDir::of(&workspace.store, &entry.id, &removal).record_dir());
            if let Some(record) = document::read_or_report(&record_dir.record(), &workspace.reporter)? {
                found.push(Removed { removal, record, record_dir });
            }
        }
    }
    Ok(found)
}

/// Whether `word` names it in any of the ways that name a worktree.
pub(crate) fn is_named(workspace: &Workspace, word: &str, removal: &Removal) -> bool {
    let path = removal.worktree.as_ref().map(|worktree| worktree.path.under(workspace.repo.root()));
    removal.name == word
        || removal.branch.as_ref().is_some_and(|branch| resolve::names_branch(word, &branch.name))
        || resolve::is_place_or_slash(workspace, word, &removal.name, path.as_deref())
}

/// Like [`resolve::respelled`], for a verb that is about the past.
pub(crate) fn respelled(workspace: &Workspace, word: &str) -> Result<String> {
    let respelled = resolve::respelled(workspace, word)?;
    if respelled != word || word.parse::<Name>().is_ok() {
        return Ok(respelled);
    }
    let removals: Vec<_> = workspace.store.entries()?.into_iter().flat_map(|entry| entry.removals).collect();
    let is_branch = |it: &Removal| it.branch.as_ref().is_some_and(|branch| resolve::names_branch(word, &branch.name));
    let named = removals.iter().rfind(|removal| is_named(workspace, word, removal));
    Ok(named.filter(|_| !removals.iter().any(is_branch)).map_or(respelled, |removal| removal.name.clone()))
}
