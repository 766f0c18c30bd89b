//! Snapshots and merges that leave nothing in the repository and take none of its locks.

use std::fs;

use serde::Serialize;
use tempfile::TempDir;

use super::command::Git;
use super::diff::{self, Change};
use super::{Changes, Checkout, Merged, Merger, Oid, Repo, merge};
use crate::error::{AtPath, Result};
use crate::files::{self, Access};

/// Hashing a larger uncommitted file would make every look slow.
const MAX_FILE_BYTES: u64 = 8 << 20;

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub(crate) struct Lines {
    pub(crate) added: u64,
    pub(crate) removed: u64,
}

/// A temporary object store on top of the repository's.
pub(crate) struct Trial<'a> {
    repo: &'a Repo,
    objects: TempDir,
}

impl<'a> Trial<'a> {
    pub(crate) fn new(repo: &'a Repo) -> Result<Trial<'a>> {
        let (objects, shared) = (files::scratch_directory()?, repo.common_dir.join("objects"));
        files::replace(&objects.path().join("info/alternates"), shared.as_os_str().as_encoded_bytes(), Access::Usual)?;
        Ok(Trial { repo, objects })
    }

    fn inside(&self, git: Git) -> Git {
        git.env("GIT_OBJECT_DIRECTORY", self.objects.path())
    }

    /// A commit on top of `head` with the checkout's uncommitted work.
    pub(crate) fn snapshot(&self, checkout: &Checkout, head: Oid, changes: &Changes) -> Result<Oid> {
        let index = tempfile::NamedTempFile::new_in(self.objects.path())?;
        let original = checkout.git_dir.join("index");
        fs::File::open(&original)
            .and_then(|mut file| std::io::copy(&mut file, &mut index.as_file()))
            .at("copy", &original)?;
        // Git compares the index's own time with its files', to know which timestamps it can trust.
        index.as_file().set_modified(fs::metadata(&original)?.modified()?)?;
        let settings = ["-c", "core.splitIndex=false", "-c", "core.safecrlf=false", "-c", "core.hooksPath=/dev/null"];
        let git = || self.inside(checkout.git()).env("GIT_INDEX_FILE", index.path()).args(settings);

        let is_left_out = |found: fs::Metadata| found.is_dir() || found.len() > MAX_FILE_BYTES;
        let paths =
            changes.uncommitted().filter(|path| !checkout.path.join(path).symlink_metadata().is_ok_and(is_left_out));
        git().args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).input_paths(paths).run()?;
        let tree = git().arg("write-tree").text()?;
        let commit =
            format!("tree {tree}\nparent {head}\nauthor boop <> 1 +0000\ncommitter boop <> 1 +0000\n\nsnapshot\n");
        Oid::from_hex(&git().args(["hash-object", "-w", "-t", "commit", "--stdin"]).input(commit).run()?)
    }

    pub(crate) fn changes(&self, pairs: &[(Oid, Oid)]) -> Result<Vec<Vec<Change>>> {
        diff::changes_by(self.inside(self.repo.diff_tree()), pairs)
    }

    pub(crate) fn lines(&self, pairs: &[(Oid, Oid)]) -> Result<Vec<Lines>> {
        let mut all: Vec<Lines> = Vec::new();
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
                None => all.push(Lines::default()),
            }
        }
        Ok(all)
    }

    /// Merges each pair with the attributes of `target`.
    pub(crate) fn merge(&self, target: Oid, pairs: &[(Oid, Oid)]) -> Result<Vec<Merged>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let mut merger = Merger::new(self.repo);
        merge::merge_each(self.inside(merger.git_with_attributes_of(target)?), pairs)
    }
}
