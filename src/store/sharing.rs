//! Opening the store to the group of a repository with `core.sharedRepository`.

use std::os::unix::fs::MetadataExt;

use super::Store;
use crate::error::Result;
use crate::files::{self, SHARED};

impl Store {
    /// Gives the store the group's rights once. What is made in it afterwards gets them from its directory.
    pub(crate) fn share_with_group(&self) -> Result<()> {
        if self.directory.metadata().is_ok_and(|found| found.mode() & SHARED == SHARED) {
            return Ok(());
        }
        files::make_directories(&self.directory)?;
        // A worktree's own files keep their modes, in the trash and in a spare.
        let is_boops = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() < 3 || !(name == "files" || name == "git-dir" || name.starts_with("cache-"))
        };
        let all: Vec<_> = walkdir::WalkDir::new(&self.directory).into_iter().filter_entry(is_boops).flatten().collect();
        // The top comes last, as it says that all is done.
        for entry in all.iter().rev() {
            let found = entry.metadata()?;
            if found.uid() == rustix::process::geteuid().as_raw() && !found.is_symlink() {
                files::set_mode(entry.path(), found.mode() | if found.is_dir() { SHARED | 0o070 } else { 0o060 })?;
            }
        }
        Ok(())
    }
}
