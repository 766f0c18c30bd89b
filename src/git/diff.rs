//! Differences between many pairs of commits, each kind in at most one git process.

use std::io::BufRead;
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::command::{Git, fields, path};
use super::{Oid, Repo};
use crate::error::{Kind, Result, bail};

/// For more, git is quicker even with the time that it takes to start.
pub(super) const MAX_PAIRS_IN_PROCESS: usize = 200;

/// A hash that is equal for two diffs that differ only in their line numbers. White space counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct PatchId([u8; 32]);

/// One file that differs between two commits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Change {
    pub(crate) path: PathBuf,
    pub(crate) is_added: bool,
    pub(crate) is_deleted: bool,
    /// Between a file, a link and a submodule.
    pub(crate) is_retyped: bool,
}

impl Repo {
    pub(super) fn diff_tree(&self) -> Git {
        self.git().args([
            "--literal-pathspecs",
            "diff-tree",
            "--stdin",
            "--always",
            "-r",
            "--no-renames",
            "--ignore-submodules=none",
        ])
    }

    /// For each pair `(old, new)`, the files that differ.
    pub(crate) fn changes(&self, pairs: &[(Oid, Oid)]) -> Result<Vec<Vec<Change>>> {
        self.changes_in_process(pairs).map_or_else(|| changes_by(self.diff_tree(), pairs), Ok)
    }

    pub(crate) fn changed_paths(&self, pairs: &[(Oid, Oid)]) -> Result<Vec<Vec<PathBuf>>> {
        Ok(self
            .changes(pairs)?
            .into_iter()
            .map(|changes| changes.into_iter().map(|change| change.path).collect())
            .collect())
    }

    /// For each commit, the files at or under `paths` that it has and none of its parents does.
    pub(crate) fn added_by(&self, commits: &[Oid], paths: &[PathBuf]) -> Result<Vec<Vec<PathBuf>>> {
        let in_process = |&commit: &Oid| {
            let &[parent] = self.commit(commit).ok()?.parents.as_slice() else { return None };
            let added = self.changes_in_process(&[(parent, commit)])?.concat().into_iter().filter(|it| it.is_added);
            Some(added.map(|it| it.path).filter(|path| paths.iter().any(|top| path.starts_with(top))).collect())
        };
        if commits.len() <= MAX_PAIRS_IN_PROCESS
            && let Some(added) = commits.iter().map(in_process).collect()
        {
            return Ok(added);
        }
        let lines = commits.iter().map(|commit| format!("{commit}\n")).collect();
        let git = self.diff_tree().args(["--root", "-c", "--name-status", "-z", "--"]).args(paths);
        let added = |changes: Vec<Change>| {
            changes.into_iter().filter(|change| change.is_added).map(|change| change.path).collect()
        };
        Ok(parse_changes(git, lines, commits.len())?.into_iter().map(added).collect())
    }

    /// For each pair `(old, new)`, the identity of its diff. Diffs are streamed, so their size is free.
    pub(crate) fn patch_ids(&self, pairs: &[(Oid, Oid)]) -> Result<Vec<PatchId>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let git = self.diff_tree().args(["--patch", "--full-index", "--no-ext-diff", "--no-textconv"]);
        let hashers = git.input(pair_lines(pairs)).stream(hash_patches)?;
        if hashers.len() != pairs.len() {
            bail!(Kind::Git.because(format!(
                "git diff-tree answered for {} of {} commits",
                hashers.len(),
                pairs.len()
            )));
        }
        Ok(hashers.into_iter().map(|hasher| PatchId(hasher.finalize().into())).collect())
    }
}

pub(super) fn changes_by(diff_tree: Git, pairs: &[(Oid, Oid)]) -> Result<Vec<Vec<Change>>> {
    parse_changes(diff_tree.args(["--name-status", "-z"]), pair_lines(pairs), pairs.len())
}

/// On such a line, git takes the second commit for the parent of the first.
pub(super) fn pair_lines(pairs: &[(Oid, Oid)]) -> String {
    pairs.iter().map(|(old, new)| format!("{new} {old}\n")).collect()
}

fn parse_changes(git: Git, lines: String, expected: usize) -> Result<Vec<Vec<Change>>> {
    if expected == 0 {
        return Ok(Vec::new());
    }
    let listed = git.input(lines).run()?;
    let mut all: Vec<Vec<Change>> = Vec::new();
    let mut fields = fields(&listed);
    while let Some(field) = fields.next() {
        if !field.iter().all(u8::is_ascii_uppercase) {
            all.push(Vec::new());
        } else if let Some((changes, name)) = all.last_mut().zip(fields.next()) {
            let is = |letter| field.iter().all(|&status| status == letter);
            changes.push(Change { path: path(name), is_added: is(b'A'), is_deleted: is(b'D'), is_retyped: is(b'T') });
        }
    }
    if all.len() != expected {
        bail!(Kind::Git.because(format!("git diff-tree answered for {} of {expected} commits", all.len())));
    }
    Ok(all)
}

/// Hashes each commit's patch in the output of `git diff-tree`, without line numbers and the ids of text blobs.
fn hash_patches(output: &mut dyn BufRead) -> Result<Vec<Sha256>> {
    let mut hashers: Vec<Sha256> = Vec::new();
    let mut blob_ids = Vec::new();
    for line in output.split(b'\n') {
        let line = line?;
        if Oid::from_hex(&line).is_ok() && !line.starts_with(b" ") {
            hashers.push(Sha256::new());
        } else if line.starts_with(b"index ") {
            blob_ids = line;
        } else if let Some(hasher) = hashers.last_mut() {
            if line.starts_with(b"Binary files ") {
                hasher.update(&blob_ids);
            }
            hasher.update(if line.starts_with(b"@@") { b"@@" } else { line.as_slice() });
            hasher.update(b"\n");
        }
    }
    Ok(hashers)
}
