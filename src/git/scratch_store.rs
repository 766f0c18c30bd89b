//! Snapshots and merges that leave nothing in the repository and take none of its locks.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use tempfile::{NamedTempFile, TempDir};

use super::command::Git;
use super::diff::{self, Change};
use super::{Changes, Checkout, MergeResult, Merger, Oid, Repo, merge};
use crate::error::{Context, Result};
use crate::files::{self, Access};

/// Hashing a larger uncommitted file would make every look slow.
const MAX_FILE_BYTES: u64 = 8 << 20;

/// The lines that a diff adds and removes.
#[derive(Debug, Clone, Copy, Default, Serialize, PartialEq, JsonSchema)]
pub(crate) struct LineCounts {
    pub(crate) added: u64,
    pub(crate) removed: u64,
}

/// A temporary object store on top of the repository's.
pub(crate) struct ScratchStore<'a> {
    pub(super) repo: &'a Repo,
    /// `None` on a full disk. Then only what is committed can be looked at.
    objects: Option<TempDir>,
    /// The objects go into the repository after all, so that they can be checked out.
    is_lasting: bool,
}

impl<'a> ScratchStore<'a> {
    pub(crate) fn new(repo: &'a Repo) -> ScratchStore<'a> {
        let make = || -> Result<TempDir> {
            let (objects, shared) = (files::scratch_directory()?, repo.common_dir.join("objects"));
            let alternates = objects.path().join("info/alternates");
            files::replace(&alternates, shared.as_os_str().as_encoded_bytes(), Access::Usual).map(|()| objects)
        };
        ScratchStore {
            repo,
            is_lasting: false,
            objects: repo.reporter.warn_once_on_error(make().context("uncommitted work is not counted")),
        }
    }

    pub(crate) fn lasting(repo: &'a Repo) -> ScratchStore<'a> {
        ScratchStore { is_lasting: true, ..ScratchStore::new(repo) }
    }

    pub(super) fn inside(&self, git: Git) -> Git {
        self.objects
            .iter()
            .filter(|_| !self.is_lasting)
            .fold(git, |git, objects| git.env("GIT_OBJECT_DIRECTORY", objects.path()))
    }

    pub(super) fn room(&self) -> Result<&Path> {
        self.objects.as_ref().map(TempDir::path).context("there is no room for temporary files")
    }

    /// A commit on top of `head` with the checkout's uncommitted work, and its tree.
    pub(crate) fn snapshot(&self, checkout: &Checkout, head: Oid, changes: &Changes) -> Result<(Oid, Oid)> {
        self.snapshot_up_to(MAX_FILE_BYTES, checkout, head, changes)
    }

    /// Like [`ScratchStore::snapshot`], with files of any size.
    pub(crate) fn whole_snapshot(&self, checkout: &Checkout, head: Oid, changes: &Changes) -> Result<Oid> {
        self.snapshot_up_to(u64::MAX, checkout, head, changes).map(|(commit, _)| commit)
    }

    fn snapshot_up_to(&self, bytes: u64, checkout: &Checkout, head: Oid, changes: &Changes) -> Result<(Oid, Oid)> {
        // A directory is another repository, or stands where a file has been deleted.
        let is_taken = |path: &Path| match path.symlink_metadata() {
            Ok(found) if found.is_dir() => !super::is_any_checkout(path),
            Ok(found) => (found.is_file() || found.is_symlink()) && found.len() <= bytes,
            Err(_) => true,
        };
        let index = self.copy_of_index(checkout, head)?;
        index.add(changes.uncommitted().filter(|path| is_taken(&checkout.path.join(path))))?;
        index.commit(&[head])
    }

    pub(super) fn copy_of_index(&'a self, checkout: &'a Checkout, head: Oid) -> Result<IndexCopy<'a>> {
        let file = NamedTempFile::new_in(self.room()?)?;
        super::changes::copy_index(&checkout.git_dir.join("index"), file.as_file())?;
        let time = self.repo.commit(head)?.time.max(1);
        Ok(IndexCopy { store: self, checkout, file, time, without_hooks: self.repo.without_hooks()? })
    }

    pub(crate) fn changes(&self, pairs: &[(Oid, Oid)]) -> Result<Vec<Vec<Change>>> {
        let by_git = || diff::changes_by(self.inside(self.repo.diff_tree()), pairs);
        self.repo.changes_in_process(pairs).map_or_else(by_git, Ok)
    }

    pub(crate) fn lines(&self, pairs: &[(Oid, Oid)]) -> Result<Vec<LineCounts>> {
        let mut all: Vec<LineCounts> = Vec::new();
        if pairs.is_empty() {
            return Ok(all);
        }
        for line in
            self.inside(self.repo.diff_tree()).args(["-M", "--numstat"]).input(diff::pair_lines(pairs)).text()?.lines()
        {
            let mut numbers = line.split('\t').map(|number| number.parse().unwrap_or(0));
            match all.last_mut().filter(|_| line.contains('\t')) {
                Some(lines) => {
                    lines.added += numbers.next().unwrap_or(0);
                    lines.removed += numbers.next().unwrap_or(0);
                }
                None => all.push(LineCounts::default()),
            }
        }
        Ok(all)
    }

    /// Merges each pair with the attributes of `target`.
    pub(crate) fn merge(&self, target: Oid, pairs: &[(Oid, Oid)]) -> Result<Vec<MergeResult>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        self.room()?;
        let mut merger = Merger::new(self.repo);
        merge::merge_each(self.inside(merger.git_with_attributes_of(target)?), pairs)
    }
}

/// A temporary copy of a checkout's index, whose new objects go into the scratch store.
pub(super) struct IndexCopy<'a> {
    store: &'a ScratchStore<'a>,
    checkout: &'a Checkout,
    file: NamedTempFile,
    /// The date of its commits, which is that of HEAD. Git walks history newest first, and would read all of it
    /// before it came to a commit with an early date.
    time: i64,
    without_hooks: Vec<String>,
}

impl IndexCopy<'_> {
    pub(super) fn git(&self) -> Git {
        let git = self.store.inside(self.checkout.git()).env("GIT_INDEX_FILE", self.file.path());
        git.args(["-c", "core.splitIndex=false", "-c", "core.safecrlf=false"]).args(&self.without_hooks)
    }

    pub(super) fn add<'p>(&self, paths: impl IntoIterator<Item = &'p PathBuf>) -> Result<()> {
        // git refuses to look for a file whose directory has become a link.
        let is_behind_link = |path: &&PathBuf| {
            path.ancestors().skip(1).any(|above| above != "" && self.checkout.path.join(above).is_symlink())
        };
        let (gone, others): (Vec<_>, Vec<_>) = paths.into_iter().partition(is_behind_link);
        if !gone.is_empty() {
            self.git().args(["update-index", "--force-remove", "-z", "--stdin"]).input_paths(gone).run()?;
        }
        let add = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        self.git().args(add).input_paths(others).run().map(drop)
    }

    pub(super) fn unstage(&self, paths: &[PathBuf]) -> Result<()> {
        let reset = ["--literal-pathspecs", "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"];
        if paths.is_empty() { Ok(()) } else { self.git().args(reset).input_paths(paths).run().map(drop) }
    }

    /// A commit that is the same for the same content, and its tree.
    pub(super) fn commit(&self, parents: &[Oid]) -> Result<(Oid, Oid)> {
        let tree = self.git().arg("write-tree").text()?;
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let boop = format!("boop <> {} +0000", self.time);
        let commit = format!("tree {tree}\n{parents}author {boop}\ncommitter {boop}\n\nsnapshot\n");
        let id = self.git().args(["hash-object", "-w", "-t", "commit", "--stdin"]).input(commit).run()?;
        Ok((Oid::from_hex(&id)?, tree.parse()?))
    }
}
