//! The name of an entry of the ledger.

use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text;

/// The random name of an entry, which `undo` takes.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct EntryId(pub(super) String);

impl EntryId {
    pub(crate) fn random() -> EntryId {
        EntryId(text::random_hex(8))
    }

    /// The ID that a file is named after.
    pub(crate) fn from_file(file: &Path) -> Option<EntryId> {
        file.file_name()?.to_str().map(|name| EntryId(name.to_owned()))
    }
}

impl fmt::Display for EntryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
