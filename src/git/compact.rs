//! Finding the files of a trashed worktree that git can write again, and writing them again.
//!
//! Files are compared with a commit that the trash keeps, never with an index, whose blobs gc may take.
//! Each is read: behind a filter, git calls a file unchanged that has bytes which no blob has.

use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::changes::WHOLE_INDEX;
use super::command::{Git, fields};
use super::{KnownBlobs, Oid};
use crate::error::{AtPath, Context, Result, bail};
use crate::files::{self, Access};

const FILES_AT_ONCE: usize = 128;
const LARGE_BYTES: u64 = 1 << 20;

/// A directory in the trash, and a commit that it was a checkout of.
pub(crate) struct TrashedCheckout {
    /// The checkout's directory, by a path that has no link in it.
    pub(crate) top: PathBuf,
    /// The repository that has the commit.
    pub(crate) git_dir: PathBuf,
    pub(crate) commit: Oid,
}

/// A tracked file that the trash need not keep.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct DroppedFile {
    pub(crate) path: String,
    mode: u32,
    /// The id of its bytes as a blob.
    hash: Oid,
    /// The file is what a checkout makes of the commit's blob, through line endings or a filter such as LFS.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_converted: bool,
}

fn git_for(top: &Path, git_dir: &Path) -> Git {
    // The links between the two broke when they moved.
    Git::at(top).env("GIT_DIR", git_dir).env("GIT_WORK_TREE", top).arg("--no-replace-objects").args(WHOLE_INDEX)
}

impl TrashedCheckout {
    /// A submodule, at its own HEAD.
    pub(crate) fn at_head(top: PathBuf, git_dir: PathBuf) -> Result<TrashedCheckout> {
        let commit = Oid::from_hex(&git_for(&top, &git_dir).args(["rev-parse", "--verify", "HEAD"]).run()?)?;
        Ok(TrashedCheckout { top, git_dir, commit })
    }

    fn git(&self) -> Git {
        git_for(&self.top, &self.git_dir)
    }

    /// The files that are exactly the commit's blobs and, if `converted_too`, those that a checkout makes of them.
    ///
    /// This reads every file, so it keeps asking `must_stop`, and fails when told to.
    pub(crate) fn reproducible_files(
        &self,
        converted_too: bool,
        known: &KnownBlobs,
        must_stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<Vec<DroppedFile>> {
        let listed = self.git().args(["ls-tree", "-r", "-z", "--full-tree", &self.commit.to_string()]).run()?;
        let entries = Vec::from_iter(fields(&listed).filter_map(|entry| str::from_utf8(entry).ok()?.split_once('\t')));
        let hashed = entries.par_chunks(FILES_AT_ONCE).map(|entries| self.hash_files(entries, known, must_stop));
        let (different, mut same): (Vec<_>, Vec<_>) =
            hashed.collect::<Result<Vec<_>>>()?.into_iter().flatten().partition(|file| file.is_converted);
        // After a power cut, a tree may name a blob whose file is empty.
        let asked: String = same.iter().map(|file| format!("{}\n", file.hash)).collect();
        let types = self.git().args(["cat-file", "--buffer", "--batch-check=%(objecttype)"]).input(asked).text()?;
        let mut types = types.lines();
        same.retain(|_| types.next() == Some("blob"));
        if converted_too
            && !different.is_empty()
            && let Ok(trial) = self.check_out_aside(&different.iter().collect::<Vec<_>>())
        {
            same.extend(different.into_iter().filter(|file| file.is_at(&trial.path().join("files"))));
        }
        Ok(same)
    }

    /// Takes entries of `git ls-tree`. Any file that is not its blob is given as converted.
    fn hash_files(
        &self,
        entries: &[(&str, &str)],
        known: &KnownBlobs,
        must_stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<Vec<DroppedFile>> {
        let (mut hashed, mut real_directory) = (Vec::new(), PathBuf::new());
        for &(about, path) in entries {
            let &["100644" | "100755", _, blob] = about.split(' ').collect::<Vec<_>>().as_slice() else { continue };
            let (file, blob) = (self.top.join(path), blob.parse::<Oid>()?);
            let Some(found) = file.symlink_metadata().ok().filter(|found| found.is_file()) else { continue };
            // A directory that became a link leads to files that are not ours to drop.
            let parent = file.parent().unwrap_or(&file);
            if parent != real_directory {
                if parent.canonicalize().ok().as_deref() != Some(parent) {
                    continue;
                }
                real_directory = parent.to_owned();
            }
            if (hashed.is_empty() || found.len() > LARGE_BYTES) && must_stop() {
                bail!("interrupted");
            }
            let Ok(hash) = known.id_of(&file, found.len(), blob) else { continue };
            let mode = found.permissions().mode() & 0o7777;
            hashed.push(DroppedFile { path: path.to_owned(), mode, hash, is_converted: hash != blob });
        }
        Ok(hashed)
    }

    /// Writes those of `dropped` that are missing. Gives the converted ones that git no longer makes as they were.
    pub(crate) fn reproduce<'a>(&self, dropped: &'a [DroppedFile]) -> Result<Vec<&'a str>> {
        let missing = dropped.iter().filter(|file| !files::exists(&self.top.join(&file.path)));
        let (converted, plain): (Vec<_>, Vec<_>) = missing.partition(|file| file.is_converted);
        self.write_blobs(&plain)?;
        if converted.is_empty() {
            return Ok(Vec::new());
        }
        // A filter that has broken since must not keep the rest of the worktree in the trash.
        if let Ok(made) = self.check_out_aside(&converted) {
            for file in &converted {
                self.put_in_place(&made.path().join("files").join(&file.path), file)?;
            }
        }
        Ok(converted.into_iter().filter(|file| !file.is_at(&self.top)).map(|file| file.path.as_str()).collect())
    }

    /// Writes every file of the commit that is missing.
    pub(crate) fn write_missing(&self) -> Result<()> {
        let scratch = self.scratch()?;
        let git = || self.git().env("GIT_INDEX_FILE", scratch.path().join("index"));
        git().args(["read-tree", &self.commit.to_string()]).run()?;
        let missing = git().args(["ls-files", "--deleted", "-z"]).paths()?;
        // git skips a file whose place something else has taken, and then exits with 1.
        git().args(["checkout-index", "--quiet", "--stdin", "-z"]).input_paths(missing).answer().map(drop)
    }

    /// Beside the files, so that a rename reaches them and a kill leaves nothing among them.
    fn scratch(&self) -> Result<TempDir> {
        let beside = self.top.parent().unwrap_or(&self.top);
        tempfile::Builder::new().prefix(".boop-").tempdir_in(beside).at("write in", beside)
    }

    /// Checks `wanted` out into `files` in a new directory.
    fn check_out_aside(&self, wanted: &[&DroppedFile]) -> Result<TempDir> {
        let scratch = self.scratch()?;
        let git = || self.git().env("GIT_INDEX_FILE", scratch.path().join("index"));
        git().args(["read-tree", &self.commit.to_string()]).run()?;
        let prefix = format!("--prefix={}/files/", scratch.path().display());
        git()
            .args(["checkout-index", "--stdin", "-z", &prefix])
            .input_paths(wanted.iter().map(|file| &file.path))
            .run()?;
        Ok(scratch)
    }

    /// Blobs are streamed, so they may be of any size.
    fn write_blobs(&self, wanted: &[&DroppedFile]) -> Result<()> {
        if wanted.is_empty() {
            return Ok(());
        }
        let scratch = self.scratch()?;
        let partial = scratch.path().join("file");
        let lines: String = wanted.iter().map(|file| format!("{}\n", file.hash)).collect();
        self.git().args(["cat-file", "--buffer", "--batch=%(objectsize)"]).input(lines).stream(|output| {
            for file in wanted {
                let mut header = String::new();
                output.read_line(&mut header)?;
                let size =
                    header.trim().parse().ok().with_context(|| format!("git has no content for {}", file.path))?;
                let mut written = files::create(&partial, Access::Private).at("write", &partial)?;
                if io::copy(&mut Read::take(&mut *output, size), &mut written).at("write", &partial)? != size {
                    bail!("git gave only a part of {}", file.path);
                }
                output.read_line(&mut header)?;
                self.put_in_place(&partial, file)?;
            }
            Ok(())
        })
    }

    fn put_in_place(&self, made: &Path, file: &DroppedFile) -> Result<()> {
        files::set_mode(made, file.mode)?;
        files::rename(made, &self.top.join(&file.path))
    }
}

impl DroppedFile {
    fn is_at(&self, top: &Path) -> bool {
        self.hash.is_content_of(&top.join(&self.path))
    }
}
