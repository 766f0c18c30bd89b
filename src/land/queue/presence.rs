//! `queueing/ID.json`: which branches a command has in the queue, for those who watch. The queue itself does not read it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::files;
use crate::git::Branch;
use crate::process::family::ProcessId;
use crate::store::{Store, document};
use crate::text;

/// One command's visit to the queue.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Presence {
    process: Option<ProcessId>,
    pub(crate) target: Branch,
    pub(crate) names: Vec<String>,
}

impl document::Document for Presence {
    const VERSION: u64 = 1;
}

/// Dropping it ends the visit.
pub(super) struct Announced(PathBuf);

impl Drop for Announced {
    fn drop(&mut self) {
        files::remove_file(&self.0);
    }
}

pub(super) fn announce(store: &Store, target: &Branch, names: Vec<String>) -> Announced {
    for (path, _) in stored(store).filter(|(_, presence)| !presence.is_alive()) {
        files::remove_file(&path);
    }
    let path = store.path("queueing").join(format!(
        "{}-{}.json",
        jiff::Timestamp::now().as_microsecond(),
        text::random_hex(6)
    ));
    // On a full disk the landing goes on unseen.
    let _ = document::write_anew(
        &path,
        &Presence { process: ProcessId::of(std::process::id()), target: target.clone(), names },
    );
    Announced(path)
}

/// Oldest first.
pub(crate) fn all(store: &Store) -> Vec<Presence> {
    stored(store).map(|(_, presence)| presence).filter(Presence::is_alive).collect()
}

fn stored(store: &Store) -> impl Iterator<Item = (PathBuf, Presence)> {
    let paths = files::children(&store.path("queueing")).unwrap_or_default();
    let is_document = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "json");
    paths.into_iter().filter(is_document).filter_map(|path| Some((path.clone(), document::read(&path).ok()??)))
}

impl Presence {
    fn is_alive(&self) -> bool {
        self.process.is_some_and(ProcessId::is_alive)
    }
}
