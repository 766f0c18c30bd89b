//! What an `undo` set out to do. Without it, repeating a killed one would reverse the command before.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::files;
use crate::store::ledger::Entry;
use crate::store::{Name, Store, document};

/// `undo.json`: the arguments and the plan of the `undo` that is under way.
#[derive(Serialize, Deserialize)]
pub(crate) struct UndoJournal {
    /// The arguments, by which a repeat is known.
    pub(crate) which: Option<String>,
    pub(crate) rename: Option<Name>,
    /// Each removal with its destination, and one move for each target.
    pub(crate) plan: Entry,
}

impl document::Document for UndoJournal {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

pub(crate) fn read(store: &Store) -> Result<Option<UndoJournal>> {
    document::read(&store.undo_file())
}

pub(crate) fn write(store: &Store, journal: &UndoJournal) -> Result<()> {
    document::write_anew(&store.undo_file(), journal)
}

/// Ends the journal once the user has been told the result, so that another `undo` goes further back.
pub(crate) fn close(store: &Store) -> Result<()> {
    files::remove(&store.undo_file())
}
