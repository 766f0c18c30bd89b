//! Copying the main worktree's untracked files so that they work in their new place.

use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::error::{AtPath, Result};
use crate::files::{self, Access};
use crate::worktree::tool_directory::{self, ToolDirectory};

pub(crate) const ENV_FILE: &str = ".env";
pub(super) const MAX_BYTES: u64 = 1 << 20;
/// 2000-01-01. To a tool that goes by file times, copied build output must look older than every source.
const LONG_AGO: i64 = 946_684_800;

/// Copies from the checkout `main` to the worktree `top`.
pub(super) struct Copier<'a> {
    pub(super) main: &'a Path,
    pub(super) top: &'a Path,
    pub(super) with_secrets: bool,
}

impl Copier<'_> {
    pub(super) fn copy_missing(&self, path: &Path) -> Result<()> {
        let (from, to) = (self.main.join(path), self.top.join(path));
        // A tool's directory is one whole, which files from another would spoil.
        if files::is_real_directory(&from) && files::is_real_directory(&to) && ToolDirectory::at(&to).is_none() {
            return files::children(&from)?
                .iter()
                .try_for_each(|child| self.copy_missing(child.strip_prefix(self.main)?));
        }
        if files::exists(&to) || (is_env_file(&from) && !self.with_secrets) {
            return Ok(());
        }
        // Under another name first, so that a copy that was cut short is never taken for a whole one.
        let part = files::make_parent(&to)?.join(format!("{}copy", files::UNFINISHED));
        files::remove(&part)?;
        if is_pipe(&from) {
            files::make_link(&part, &from)?;
        } else {
            self.copy(&from, &part)?;
        }
        if files::is_real_directory(&part) && ToolDirectory::at(&part) == Some(ToolDirectory::Python) {
            tool_directory::relocate_python(&part, self.main, self.top)?;
        }
        if files::exists(&part) { files::rename(&part, &to) } else { Ok(()) }
    }

    fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        let Some(found) = files::if_present(from.symlink_metadata()).at("read", from)? else { return Ok(()) };
        let mode = found.permissions().mode();
        if found.is_symlink() {
            return files::make_link(to, &self.target_of(from)?);
        } else if found.is_dir() {
            files::make_directory(to, Access::Private)?;
            for child in files::children(from)?.iter().filter(|child| self.with_secrets || !is_env_file(child)) {
                let copy = to.join(child.file_name().unwrap_or_default());
                self.copy(child, &copy)?;
                if copy.symlink_metadata().is_ok_and(|found| found.is_file()) {
                    files::set_time(&copy, LONG_AGO)?;
                }
            }
        } else if found.is_file() {
            files::copy(from, to)?;
        } else {
            return Ok(());
        }
        files::set_mode(to, if found.is_file() && is_env_file(from) { secret_mode(mode) } else { mode })
    }

    /// A relative link that leaves the main worktree would lead nowhere from another.
    fn target_of(&self, link: &Path) -> Result<PathBuf> {
        let target = fs::read_link(link).at("read", link)?;
        let place = files::resolve_parent(&link.parent().unwrap_or(link).join(&target));
        Ok(if target.is_relative() && !place.starts_with(self.main) && place.exists() { place } else { target })
    }
}

/// Whether it is, or leads to, a named pipe. A password manager serves secrets through one, and reading it may block.
pub(super) fn is_pipe(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.file_type().is_fifo())
}

pub(crate) fn is_env_file(path: &Path) -> bool {
    path.file_name().and_then(|name| name.to_str()).is_some_and(|name| name == ENV_FILE || name.starts_with(".env."))
}

/// A mode that was chosen stays. One that everybody can read is only the umask's default.
pub(super) fn secret_mode(mode: u32) -> u32 {
    if mode & 0o004 == 0 { mode } else { mode & 0o700 }
}
