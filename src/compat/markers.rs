//! The marker files that orchestrator scripts read. Nothing in boop reads them back.

use std::path::Path;

use crate::error::Result;
use crate::files::{self, Access, Dir};
use crate::git::Repo;
use crate::store::Worktree;
use crate::worktree::{managed_files, ownership};

pub(crate) fn reset_markers(worktree: &Worktree, log: &Path) -> Result<()> {
    for name in [managed_files::DONE, managed_files::EXIT, managed_files::PID] {
        files::remove(&worktree.path.join(name))?;
    }
    link_log(worktree, log)
}

/// The log itself stays in the git directory, out of reach of `git clean`.
pub(crate) fn link_log(worktree: &Worktree, log: &Path) -> Result<()> {
    let link = worktree.path.join(managed_files::LOG);
    files::remove(&link)?;
    files::make_link(&link, log)
}

pub(crate) fn write_pid(worktree: &Worktree) -> Result<()> {
    files::replace(
        &worktree.path.join(managed_files::PID),
        format!("{}\n", std::process::id()).as_bytes(),
        Access::Usual,
    )
}

/// The code comes first, so that whoever sees the directory can read it.
pub(crate) fn write_exit(repo: &Repo, worktree: &Worktree, code: i32) -> Result<()> {
    let top = ownership::verify(repo, worktree)?.path;
    files::replace(&top.join(managed_files::EXIT), format!("{code}\n").as_bytes(), Access::Usual)
}

/// Last, so that whoever sees it finds the worker ended. By then the worktree may have been removed.
pub(crate) fn write_done(repo: &Repo, worktree: &Worktree) {
    if let Ok(checkout) = ownership::verify(repo, worktree) {
        let _ = Dir::open(&checkout.path).and_then(|top| top.make_child(managed_files::DONE.as_ref(), Access::Usual));
    }
}
