//! Lists of the entries that recovery or the sweeper has yet to see to.

use std::path::PathBuf;

use crate::error::Result;
use crate::files::{self, Access};
use crate::store::{EntryId, Store};

/// Lists of entries, as directories of empty files, so that a look at them costs nothing.
#[derive(Clone, Copy)]
pub(crate) enum EntryList {
    /// Something is on its way in or out.
    Unsettled,
    Unswept,
}

impl EntryList {
    fn directory(self, store: &Store) -> PathBuf {
        store.path(if matches!(self, EntryList::Unsettled) { "unsettled" } else { "unswept" })
    }

    pub(crate) fn add(self, store: &Store, id: &EntryId) -> Result<()> {
        let file = self.directory(store).join(id.to_string());
        files::append_to(&file, Access::Private)?;
        files::sync::names(&file)
    }

    pub(crate) fn remove(self, store: &Store, id: &EntryId) -> Result<()> {
        files::remove(&self.directory(store).join(id.to_string()))
    }

    pub(crate) fn list(self, store: &Store) -> Result<Vec<EntryId>> {
        Ok(files::children(&self.directory(store))?.iter().filter_map(|file| EntryId::from_file(file)).collect())
    }
}
