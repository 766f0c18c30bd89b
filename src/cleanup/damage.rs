//! Finding and repairing the removals whose list of dropped files cannot be read.

use super::slim::{self, Manifest};
use super::slot::Slot;
use super::trash;
use crate::error::{Kind, Result};
use crate::files;
use crate::project::Project;
use crate::store::document;
use crate::store::ledger::{EntryId, Removal};

pub(crate) struct DamagedList {
    pub(crate) message: String,
    id: EntryId,
    removal: Removal,
}

pub(crate) fn find(project: &Project) -> Result<Vec<DamagedList>> {
    let mut found = Vec::new();
    for entry in project.store.entries()? {
        for removal in entry.removals {
            match document::read::<Manifest>(&Slot::of(&project.store, &entry.id, &removal).dropped()) {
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
    pub(crate) fn repair(&self, project: &Project) -> Result<()> {
        let slot = Slot::of(&project.store, &self.id, &self.removal);
        let lock = trash::entry_lock(&project.store, &self.id).acquire()?;
        if let Some(place) = slot.own_files().filter(|place| files::exists(place)) {
            slim::refill_without_list(&project.repo, &slot, &self.removal, &place)?;
        }
        files::remove(&slot.dropped())?;
        slot.mark_swept()?;
        lock.delete();
        Ok(())
    }
}
