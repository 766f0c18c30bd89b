//! Finding and repairing the removals whose list of dropped files cannot be read.

use super::compact::{self, Manifest};
use super::directory::TrashDir;
use crate::error::{Kind, Result};
use crate::files;
use crate::store::ledger::Removal;
use crate::store::{EntryId, document};
use crate::workspace::Workspace;

/// A removal whose list of dropped files cannot be read.
pub(crate) struct DamagedList {
    pub(crate) message: String,
    id: EntryId,
    removal: Removal,
}

pub(crate) fn find(workspace: &Workspace) -> Result<Vec<DamagedList>> {
    let mut found = Vec::new();
    for entry in workspace.store.entries()? {
        for removal in entry.removals {
            match document::read::<Manifest>(&TrashDir::of(&workspace.store, &entry.id, &removal).dropped()) {
                Err(error) if Kind::of(&error) == Kind::Damaged => {
                    found.push(DamagedList { message: error.to_string(), id: entry.id.clone(), removal })
                }
                read => read.map(drop)?,
            }
        }
    }
    Ok(found)
}

impl DamagedList {
    /// Makes the removal whole, so that it needs no list.
    pub(crate) fn repair(&self, workspace: &Workspace) -> Result<()> {
        let trashed = TrashDir::of(&workspace.store, &self.id, &self.removal);
        let lock = workspace.store.entry_lock(&self.id).acquire()?;
        if let Some(place) = trashed.files_if_ours().filter(|place| files::exists(place)) {
            compact::refill_without_list(&workspace.repo, &trashed, &self.removal, &place)?;
        }
        files::remove(&trashed.dropped())?;
        trashed.mark_swept()?;
        lock.delete();
        Ok(())
    }
}
