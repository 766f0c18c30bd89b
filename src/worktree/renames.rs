//! Following a worktree's branch through `git branch -m`, with which agents like to give it a better name.

use super::{managed_files, ownership};
use crate::error::Result;
use crate::git::{Head, Repo};
use crate::store::{CreationStage, Record, Store};

/// The record, with the branch's new name if it has one.
pub(crate) fn follow(repo: &Repo, store: &Store, record: Record) -> Result<Record> {
    if record.stage != CreationStage::Made || repo.tip(&record.branch)?.is_some() {
        return Ok(record);
    }
    let Ok(checkout) = ownership::verify(repo, &record.worktree) else { return Ok(record) };
    match repo.head(&checkout.git_dir) {
        Ok(Head::Branch(now)) if now != record.target && repo.was_renamed_from(&now, &record.branch)? => {
            store.copy_proposal(&record.branch, &now)?;
            let record = store.update(record.name(), |record| record.branch = now)?;
            managed_files::describe(&record).map(|()| record)
        }
        _ => Ok(record),
    }
}
