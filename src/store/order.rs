//! The order of the ledger's entries, which a clock that is set back must not change.
//!
//! It is a file of its own, since an older release drops the keys that it does not know from an entry.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::ledger::Entry;
use super::lock_file::Lock;
use super::locks::WritingLedger;
use super::{EntryId, Store, document};
use crate::error::Result;
use crate::files;

/// Oldest first.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct EntryOrder {
    entries: Vec<EntryId>,
}

impl document::Document for EntryOrder {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

impl Store {
    fn order(&self) -> Result<EntryOrder> {
        Ok(document::read_or_report(&self.path("order.json"), &self.reporter)?.unwrap_or_default())
    }

    /// Oldest first. Entries that an older release has made since the last new one come after it, by their times.
    pub(super) fn sort_entries(&self, entries: &mut [Entry]) -> Result<()> {
        if entries.len() > 1 {
            let places: HashMap<_, _> = self.order()?.entries.into_iter().zip(0..).collect();
            entries.sort_by_key(|entry| (places.get(&entry.id).copied().unwrap_or(usize::MAX), entry.time));
        }
        Ok(())
    }

    /// Puts a new entry last.
    pub(super) fn append_to_order(&self, _lock: &Lock<WritingLedger>, id: &EntryId) -> Result<()> {
        let present = files::children(&self.path("trash"))?;
        let mut unlisted: indexmap::IndexSet<_> = present.iter().filter_map(|path| EntryId::from_file(path)).collect();
        unlisted.swap_remove(id);
        let mut order = self.order()?;
        order.entries.retain(|listed| unlisted.swap_remove(listed));
        let older = unlisted.iter().filter_map(|id| document::read::<Entry>(&self.entry_file(id)).ok().flatten());
        let mut older: Vec<_> = older.collect();
        older.sort_by_key(|entry| entry.time);
        order.entries.extend(older.into_iter().map(|entry| entry.id).chain([id.clone()]));
        document::write(&self.path("order.json"), &order)
    }
}
