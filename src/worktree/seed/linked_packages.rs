//! A `node_modules` of links to the main worktree's packages, in place of one link to the whole.
//!
//! Through one link, `npm ci` empties the original, and a workspace's own packages resolve to the main worktree's.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files::{self, Access};

/// Marks the directory as boop's. An installer that replaces the links removes it too.
const MARKER: &str = ".boop-linked";

/// The packages and programs in a `node_modules`, without the tools' own notes and caches.
fn entries(node_modules: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for child in files::children(node_modules)? {
        let name = child.file_name().unwrap_or_default().to_string_lossy();
        if (name.starts_with('@') || name == ".bin") && files::is_real_directory(&child) {
            found.extend(files::children(&child)?);
        } else if !name.starts_with('.') || name == ".prisma" {
            found.push(child);
        }
    }
    Ok(found)
}

/// Where an entry leads in the checkout `main`, if that is to one of the project's own packages.
fn own_package(entry: &Path, main: &Path) -> Option<PathBuf> {
    let inside = files::resolve(entry).strip_prefix(main).ok()?.to_owned();
    (entry.is_symlink() && !inside.iter().any(|part| part == "node_modules")).then_some(inside)
}

pub(super) fn has_own_packages(node_modules: &Path, main: &Path) -> Result<bool> {
    Ok(entries(node_modules)?.iter().any(|entry| own_package(entry, main).is_some()))
}

pub(crate) fn is_linked(node_modules: &Path) -> bool {
    node_modules.is_symlink() || files::exists(&node_modules.join(MARKER))
}

/// Fills `path` in the worktree `top` from the same path in `main`, unless an installer has taken it over.
pub(super) fn link(path: &Path, main: &Path, top: &Path) -> Result<()> {
    let (from, to) = (main.join(path), top.join(path));
    if files::exists(&to) && (to.is_symlink() || !is_linked(&to)) {
        return Ok(());
    }
    files::replace(&to.join(MARKER), b"", Access::Usual)?;
    for entry in entries(&from)? {
        let link = to.join(entry.strip_prefix(&from)?);
        if !files::exists(&link) && files::is_behind_no_link(&link) {
            // Relative, so that it follows a directory that is handed on to another worktree.
            let own =
                own_package(&entry, main).and_then(|inside| pathdiff::diff_paths(top.join(inside), link.parent()?));
            files::make_link(&link, &own.unwrap_or(entry))?;
        }
    }
    Ok(())
}
