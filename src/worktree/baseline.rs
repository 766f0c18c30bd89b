//! What a worktree held before anyone worked in it: the seeded files, and whatever `setup` wrote.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::tool_directory::ToolDirectory;
use crate::error::Result;
use crate::git::Changes;
use crate::store::{Record, Store, document};
use crate::{files, text};

/// A larger file is told by its size and time.
const MAX_HASHED_BYTES: u64 = 4 << 20;
/// The most files of one seeded directory that are looked at.
const MAX_FILES: usize = 200;

/// Fingerprints, by paths from the top of the worktree.
type Fingerprints = BTreeMap<String, String>;

/// `baseline.json` in the directory of a worktree's record.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Baseline {
    seeded: Fingerprints,
    /// The files that `setup` left uncommitted.
    from_setup: Fingerprints,
}

impl document::Document for Baseline {
    const VERSION: u64 = 1;
}

fn fingerprint(path: &Path) -> String {
    match path.symlink_metadata() {
        Err(_) => "missing".to_owned(),
        Ok(found) if found.is_symlink() => format!("link to {}", fs::read_link(path).unwrap_or_default().display()),
        Ok(found) if found.is_file() && found.len() <= MAX_HASHED_BYTES => {
            format!("{:o} {}", found.mode() & 0o100, text::digest(fs::read(path).unwrap_or_default()))
        }
        Ok(found) => format!("{} bytes at {}.{}", found.len(), found.mtime(), found.mtime_nsec()),
    }
}

fn of_seeded(top: &Path, path: &Path) -> String {
    let walk = WalkDir::new(top.join(path)).follow_root_links(false).sort_by_file_name().into_iter().flatten();
    let files = walk.filter(|entry| !entry.file_type().is_dir()).take(MAX_FILES);
    text::digest(
        files
            .map(|entry| format!("{} {}\n", entry.file_name().display(), fingerprint(entry.path())))
            .collect::<String>(),
    )
}

impl Baseline {
    pub(crate) fn of(store: &Store, record: &Record) -> Result<Baseline> {
        Ok(document::read_or_report(&store.record_dir(record.name()).baseline(), &store.reporter)?.unwrap_or_default())
    }

    /// Notes the seeded files as they are now, and that `from_setup` are nobody's work.
    pub(crate) fn note(store: &Store, record: &Record, from_setup: &[PathBuf]) -> Result<()> {
        let (mut baseline, top) = (Baseline::of(store, record)?, &record.worktree.path);
        // Tools write to their own directories all the time.
        for path in record.worktree.seeded.iter().filter(|path| ToolDirectory::at(&top.join(path)).is_none()) {
            baseline.seeded.insert(path.to_string_lossy().into_owned(), of_seeded(top, path));
        }
        for path in from_setup {
            baseline.from_setup.insert(path.to_string_lossy().into_owned(), fingerprint(&top.join(path)));
        }
        if baseline == Baseline::default() {
            Ok(())
        } else {
            document::write(&store.record_dir(record.name()).baseline(), &baseline)
        }
    }

    /// Takes the files that are still as `setup` left them out of `changes`, and gives them.
    pub(crate) fn set_aside(&self, top: &Path, changes: &mut Changes) -> Vec<PathBuf> {
        let is_as_left = |path: &mut PathBuf| {
            self.from_setup.get(&*path.to_string_lossy()).is_some_and(|then| *then == fingerprint(&top.join(path)))
        };
        changes.edited.extract_if(.., is_as_left).chain(changes.untracked.extract_if(.., is_as_left)).collect()
    }

    /// The seeded files that someone has changed. Deleting one loses nothing.
    pub(crate) fn edited_seeds(&self, top: &Path) -> Vec<&str> {
        let is_edited = |(path, then): &(&String, &String)| {
            files::exists(&top.join(path)) && **then != of_seeded(top, path.as_ref())
        };
        self.seeded.iter().filter(is_edited).map(|(path, _)| path.as_str()).collect()
    }
}
