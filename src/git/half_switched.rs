//! Making a checkout agree with its branch again, after a move of the two was cut short.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::changes::WHOLE_INDEX;
use super::{Checkout, LockScope, Oid, Repo};
use crate::error::{AtPath, Result};
use crate::files;

impl Repo {
    /// Takes what an unfinished move from `old` to `new` wrote out of the checkout again.
    ///
    /// A file that matches neither commit is the user's, and stays.
    pub(crate) fn roll_back(&self, checkout: &Checkout, old: Oid, new: Oid) -> Result<()> {
        self.writing(LockScope::of(&checkout.git_dir), || self.take_files_back(checkout, old, new))
    }

    fn take_files_back(&self, checkout: &Checkout, old: Oid, new: Oid) -> Result<()> {
        let Some(head) = self.head_commit(checkout)? else { return Ok(()) };
        let mut changed =
            self.changed_paths(&[(old, new), (head, new)])?.into_iter().map(HashSet::<PathBuf>::from_iter);
        let (by_move, from_head) = (changed.next().unwrap_or_default(), changed.next().unwrap_or_default());

        let scratch = tempfile::tempdir()?;
        let as_new = || checkout.git().env("GIT_INDEX_FILE", scratch.path().join("index")).args(WHOLE_INDEX);
        as_new().args(["read-tree", &new.to_string()]).run()?;
        as_new().args(["update-index", "-q", "--refresh"]).attempt()?;
        let unlike_new: HashSet<_> = as_new().args(["diff-files", "--name-only", "-z"]).paths()?.into_iter().collect();
        let in_new: HashSet<_> = as_new().args(["ls-files", "-z"]).paths()?.into_iter().collect();
        let staged_otherwise =
            checkout.git().args(["diff-index", "--cached", "--name-only", "-z", &new.to_string()]).paths()?;
        let staged_otherwise: HashSet<_> = staged_otherwise.into_iter().collect();

        let paths: Vec<_> = by_move.intersection(&from_head).collect();
        checkout.unstage(&Vec::from_iter(paths.iter().filter(|path| !staged_otherwise.contains(**path))))?;
        for path in paths {
            let file = checkout.path.join(path);
            let is_as_new = in_new.contains(path) && !unlike_new.contains(path);
            // An earlier rollback may have been cut short as well.
            if (is_as_new || checkout.is_cut_short(path, [new, head])?) && !files::is_real_directory(&file) {
                files::remove(&file)?;
                file.ancestors().skip(1).take_while(|above| *above != checkout.path).all(files::remove_if_empty);
            }
        }
        let missing = checkout.git().args(["ls-files", "--deleted", "-z"]).paths()?;
        let missing = missing.iter().filter(|path| by_move.contains(*path));
        checkout
            .git()
            .args(["checkout-index", "--index", "--quiet", "--stdin", "-z"])
            .input_paths(missing)
            .run()
            .map(drop)
    }
}

impl Checkout {
    /// Whether the file is the first blocks of what one of `commits` has there, as a kill or a full disk leaves it.
    pub(crate) fn is_cut_short(&self, path: &Path, commits: [Oid; 2]) -> Result<bool> {
        const SMALLEST_BLOCK: u64 = 512;
        let file = self.path.join(path);
        if !file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() % SMALLEST_BLOCK == 0) {
            return Ok(false);
        }
        let written = std::fs::read(&file).at("read", &file)?;
        for commit in commits {
            let mut object = OsString::from(format!("{commit}:"));
            object.push(path);
            let whole = self.git().args(["cat-file", "--filters"]).arg(object).attempt()?.stdout;
            if whole.len() > written.len() && whole.starts_with(&written) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
