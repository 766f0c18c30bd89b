//! `landings.jsonl`: every landing, for `revert`. The ledger has them too, but only until its entries expire.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Store;
use super::ledger::{Landing, Move};
use super::locks::MoveLock;
use crate::error::{AtPath, Result};
use crate::files::{self, Access};
use crate::git::Branch;

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Line {
    version: u64,
    target: Branch,
    landings: Vec<Landing>,
}

impl Store {
    fn landing_log(&self) -> PathBuf {
        self.path("landings.jsonl")
    }

    fn revert_marker(&self, branch: &Branch) -> PathBuf {
        self.path("reverted").join(format!("v{VERSION}-{}", branch.key()))
    }

    /// Whether a landing of a branch of that name was ever reverted. If not, the log need not be read.
    pub(crate) fn was_reverted(&self, branch: &Branch) -> bool {
        self.revert_marker(branch).exists()
    }

    pub(super) fn log_landings(&self, _lock: &MoveLock, step: &Move) -> Result<()> {
        let line = Line { version: VERSION, target: step.target.clone(), landings: step.landings.clone() };
        for landing in step.landings.iter().filter(|landing| landing.reverts.is_some()) {
            files::replace(&self.revert_marker(&landing.branch), b"", Access::Private)?;
        }
        // The newline comes first, so that a line which a crash cut short spoils no other.
        let (path, text) = (self.landing_log(), format!("\n{}", serde_json::to_string(&line)?));
        files::append_to(&path, Access::Private)?.write_all(text.as_bytes()).at("write", &path)
    }

    /// The landings with their targets, in no certain order, and with those that were undone.
    pub(crate) fn all_landings(&self) -> Result<Vec<(Branch, Landing)>> {
        let path = self.landing_log();
        let logged = files::if_present(fs::read(&path)).at("read", &path)?.unwrap_or_default();
        let lines = logged.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Line>(line).ok());
        let logged = lines.filter(|line| line.version <= VERSION).map(|line| (line.target, line.landings));
        let recorded =
            self.entries()?.into_iter().flat_map(|entry| entry.moves).map(|step| (step.target, step.landings));
        let mut all = Vec::new();
        for (target, landings) in recorded.chain(logged) {
            all.extend(landings.into_iter().map(|landing| (target.clone(), landing)));
        }
        Ok(all)
    }
}
