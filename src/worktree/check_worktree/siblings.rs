//! Making `../NAME` lead from the worktree for checks to where it leads from the main one.

use std::path::Path;

use crate::error::Result;
use crate::files;
use crate::git::{Oid, Repo};
use crate::worktree::sibling_dependencies;

/// Links each such directory that the commit's manifests or the `lines` name. Linking all would let a check write there.
pub(super) fn link(repo: &Repo, top: &Path, commit: Oid, lines: &[&str]) -> Result<()> {
    let Some((main, parent)) = repo.main_checkout().zip(top.parent()) else { return Ok(()) };
    for name in sibling_dependencies::named_by(repo, commit, lines)? {
        if !files::exists(&parent.join(&name)) {
            files::make_link(&parent.join(&name), &main.with_file_name(&name))?;
        }
    }
    Ok(())
}

/// Removes the directory that held the worktrees for checks, once they are gone.
pub(super) fn remove_if_only_links(parent: &Path) -> Result<()> {
    if files::children(parent)?.iter().all(|child| child.is_symlink()) { files::remove(parent) } else { Ok(()) }
}
