//! The user's other repositories, whose worktrees need ports and Compose names on the same machine.
//!
//! Nothing depends on the list being whole, so a home directory that cannot be written only leaves it short.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::error::{Context, Result};
use crate::store::{RecordDir, Store, Worktree, document};
use crate::{files, text};

/// The format version, as a part of the directory's name. Each entry is a link to a repository's store.
const LIST: &str = "boop/repositories-v1";

fn list() -> Option<PathBuf> {
    files::xdg_directory("XDG_STATE_HOME", ".local/state").map(|state| files::resolve(&state.join(LIST)))
}

/// Puts this repository on the list, and keeps all others from handing out ports until the result is dropped.
pub(crate) fn lock(store: &Store) -> Option<File> {
    let lock = || -> Result<File> {
        let (list, own) = (list().context("there is no home directory")?, store.path(""));
        files::make_directories(&list)?;
        let lock = files::open_locked(&list)?;
        let entry = list.join(&text::digest(own.as_os_str().as_encoded_bytes())[..16]);
        if !files::exists(&entry) {
            for gone in files::children(&list)?.iter().filter(|other| !other.exists()) {
                files::remove_file(gone);
            }
            files::make_link(&entry, &own)?;
        }
        Ok(lock)
    };
    lock().inspect_err(|error| log::debug!("{error:#}")).ok()
}

/// The worktrees of the other repositories, as far as their records can be read.
pub(super) fn worktrees(store: &Store) -> Vec<Worktree> {
    let children = |directory: &Path| files::children(directory).unwrap_or_default();
    let stores =
        list().iter().flat_map(|list| children(list)).filter_map(|entry| fs::read_link(entry).ok()).collect::<Vec<_>>();
    let records = stores.iter().filter(|other| **other != store.path("")).flat_map(|other| {
        let of_tasks = children(&other.join("worktrees")).into_iter().map(|directory| RecordDir(directory).record());
        of_tasks.chain(children(&other.join("own")))
    });
    records.filter_map(|file| document::read(&file).ok().flatten()).collect()
}
