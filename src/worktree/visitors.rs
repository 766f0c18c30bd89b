//! The commands that `worktree exec` runs. A worktree stays for as long as one of them does.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Context, Result};
use crate::files;
use crate::process::family::ProcessId;
use crate::store::{Record, Store, document};

/// `exec/PID.json` in the directory of a worktree's record. A process keeps its identity when it becomes the command.
#[derive(Serialize, Deserialize)]
struct Visitor {
    process: ProcessId,
}

impl document::Document for Visitor {
    const VERSION: u64 = 1;
}

/// Counts this process as running in the worktree, until it ends or this is dropped.
pub(crate) struct Visit(PathBuf);

impl Drop for Visit {
    fn drop(&mut self) {
        files::remove_file(&self.0);
    }
}

fn directory(store: &Store, record: &Record) -> PathBuf {
    store.record_dir(record.name()).0.join("exec")
}

fn living(file: &Path) -> Option<ProcessId> {
    Some(document::read::<Visitor>(file).ok()??.process).filter(|process| process.is_alive())
}

pub(crate) fn begin(store: &Store, record: &Record) -> Result<Visit> {
    let directory = directory(store, record);
    for file in files::children(&directory)? {
        if file.extension().is_some_and(|extension| extension == "json") && living(&file).is_none() {
            files::remove_file(&file);
        }
    }
    let process = ProcessId::of(std::process::id()).context("cannot identify this process")?;
    let visit = Visit(directory.join(format!("{}.json", process.pid)));
    document::write_anew(&visit.0, &Visitor { process }).map(|()| visit)
}

/// The id of one such process.
pub(crate) fn running(store: &Store, record: &Record) -> Option<u32> {
    files::children(&directory(store, record)).ok()?.iter().find_map(|file| living(file)).map(|process| process.pid)
}
