//! Which machine of a fleet this clone is.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Name, Store, document};
use crate::error::{Error, Result};
use crate::text;

const FILE: &str = "machine.json";

/// What a machine is enrolled as. It follows the rules for a worktree's name, and is in lower case.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct MachineId(Name);

impl FromStr for MachineId {
    type Err = Error;

    fn from_str(word: &str) -> Result<MachineId> {
        // It is a part of refs, which some hosts keep as files that ignore case.
        word.to_lowercase().parse().map(MachineId)
    }
}

impl fmt::Display for MachineId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One clone. A pod that replaces another has the same id, and none of its worktrees.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Machine {
    pub(crate) id: MachineId,
    pub(crate) clone: Name,
}

impl document::Document for Machine {
    const VERSION: u64 = 1;
    const IS_DURABLE: bool = true;
}

impl Store {
    pub(crate) fn machine(&self) -> Result<Option<Machine>> {
        document::read(&self.path(FILE))
    }

    /// Without `id`, the clone keeps the one that it has, or gets a random one.
    pub(crate) fn machine_called(&self, id: Option<MachineId>) -> Result<Machine> {
        let kept = self.machine()?.filter(|machine| id.as_ref().is_none_or(|id| *id == machine.id));
        let id = id.map_or_else(|| format!("m-{}", text::random_hex(6)).parse(), Ok)?;
        Ok(kept.unwrap_or(Machine { id, clone: text::random_hex(8).parse()? }))
    }

    pub(crate) fn set_machine(&self, machine: &Machine) -> Result<()> {
        document::write(&self.path(FILE), machine)
    }
}
