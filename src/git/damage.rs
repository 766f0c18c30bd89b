//! The small files of a worktree's git directory that a power cut or a full disk may leave empty.

use std::fs;
use std::path::{Path, PathBuf};

use super::checkouts::git_dir_of;
use super::{Branch, Checkout, Oid, RefEdit, Repo};
use crate::error::{Context, Result};
use crate::files::{self, Access};

/// One that can be written again from what boop knows of the worktree, in the order in which to do that.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum GitFile {
    CommonDir,
    GitDir,
    Head,
    BranchRef,
    Index,
}

impl GitFile {
    const ALL: [GitFile; 5] = [GitFile::CommonDir, GitFile::GitDir, GitFile::Head, GitFile::BranchRef, GitFile::Index];

    pub(crate) fn path(self, repo: &Repo, git_dir: &Path, branch: Option<&Branch>) -> PathBuf {
        match self {
            GitFile::CommonDir => git_dir.join("commondir"),
            GitFile::GitDir => git_dir.join("gitdir"),
            GitFile::Head => git_dir.join("HEAD"),
            GitFile::BranchRef => repo.common_dir.join(branch.map(Branch::to_ref).unwrap_or_default()),
            GitFile::Index => git_dir.join("index"),
        }
    }
}

/// Some file systems leave zeros in place of what never reached the disk.
fn is_blank(file: &Path) -> bool {
    let mut first = [0];
    let read = fs::File::open(file).and_then(|mut opened| std::io::Read::read(&mut opened, &mut first));
    read.is_ok() && first == [0]
}

impl Repo {
    /// The linked worktree whose `.git` file is in `path`, however damaged its git directory is.
    pub(crate) fn damaged_checkout_at(&self, path: &Path) -> Option<Checkout> {
        let is_ours =
            |git_dir: &PathBuf| git_dir.parent() == Some(&self.common_dir.join("worktrees")) && git_dir.is_dir();
        let git_dir = git_dir_of(path).filter(|_| files::is_real_directory(path)).filter(is_ours)?;
        Some(Checkout { path: path.to_owned(), git_dir })
    }

    pub(crate) fn damaged_files(&self, checkout: &Checkout, branch: Option<&Branch>) -> Vec<GitFile> {
        let is_damaged = |file: &GitFile| {
            let path = file.path(self, &checkout.git_dir, branch);
            match file {
                GitFile::CommonDir | GitFile::GitDir => is_blank(&path) || !path.exists(),
                GitFile::Head => self.head_from_file(&checkout.git_dir).is_err(),
                GitFile::BranchRef => is_blank(&path),
                GitFile::Index => is_blank(&path) || (path.exists() && !checkout.can_read_index()),
            }
        };
        GitFile::ALL.into_iter().filter(is_damaged).collect()
    }

    /// Writes the file again. The caller has moved the damaged one away.
    pub(crate) fn rewrite(&self, file: GitFile, checkout: &Checkout, branch: &Branch) -> Result<()> {
        let path = file.path(self, &checkout.git_dir, Some(branch));
        let write = |line: &str| files::replace(&path, format!("{line}\n").as_bytes(), Access::Usual);
        match file {
            GitFile::CommonDir => write("../.."),
            GitFile::GitDir => checkout.link(),
            GitFile::Head if self.reftable => write("ref: refs/heads/.invalid"),
            GitFile::Head => write(&format!("ref: {}", branch.to_ref())),
            GitFile::BranchRef => {
                let logged = self.reflog(branch)?;
                let mut tips = logged.lines().rev().filter_map(|line| line.split(' ').nth(1)?.parse::<Oid>().ok());
                let tip = tips.find(|&tip| self.has_commit(tip)).context("its reflog names no commit that is whole")?;
                self.edit_refs(&[RefEdit::Create(branch.to_ref(), tip)], "boop: doctor")
            }
            GitFile::Index => self.rebuild_index(checkout),
        }
    }
}

impl Checkout {
    /// Other damage says nothing about the index, which may hold staged work.
    fn can_read_index(&self) -> bool {
        let listed = self.git().args(["ls-files", "--unmerged"]).attempt();
        !listed.is_ok_and(|listed| listed.code != 0 && listed.stderr.contains("index"))
    }
}
