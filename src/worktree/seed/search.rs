//! Finding the main worktree's untracked files that are to be copied.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::copy::is_pipe;
use super::copy::{MAX_BYTES, is_env_file};
use crate::config::InsidePath;
use crate::error::{Kind, Result};
use crate::files::{self, Patterns};
use crate::git::Checkout;
use crate::text;
use crate::workspace::Workspace;
use crate::worktree::managed_files;

const INCLUDE_FILE: &str = ".worktreeinclude";

/// The untracked paths that `copy` picks, and the ignored ones that `.worktreeinclude` picks.
pub(super) fn matching(workspace: &Workspace, main: &Checkout) -> Result<Vec<PathBuf>> {
    let listed = files::read_limited(&main.path.join(INCLUDE_FILE), MAX_BYTES, Kind::Config)?.unwrap_or_default();
    let include = Patterns::new(
        String::from_utf8_lossy(&text::unix_text(&listed)).lines().map(str::to_owned).collect(),
        INCLUDE_FILE,
    )?;
    let copy = Patterns::new(workspace.config.worktree.copy.clone(), "worktree.copy")?;
    let hooks = ignored_hooks(workspace, main)?;
    if copy.is_empty() && include.is_empty() {
        return Ok(Vec::from_iter(hooks));
    }
    // git lists no named pipe, and a password manager serves `.env` as one.
    let pipes = files::children(&main.path)?.into_iter().filter(|child| is_env_file(child) && is_pipe(child));
    let pipes = pipes.filter(|pipe| !pipe.is_symlink()).filter_map(|pipe| pipe.file_name().map(PathBuf::from));
    let tops: Vec<_> = main.untracked_tops()?.into_iter().chain(pipes).collect();
    let mut found = search(workspace, &main.path, &tops, &copy)?;
    let included = search(workspace, &main.path, &tops, &include)?;
    let ignored = main.ignored_among(&included)?;
    found.extend(included.into_iter().filter(|path| ignored.contains(path)));
    found.extend(hooks);
    found.sort();
    found.dedup_by(|inner, outer| inner.starts_with(outer));
    Ok(found)
}

fn search(workspace: &Workspace, main: &Path, tops: &[PathBuf], patterns: &Patterns) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let worktrees = workspace.repo.checkouts()?;
    let holds_worktree = |directory: &Path| worktrees.iter().any(|worktree| worktree.path.starts_with(directory));
    for top in tops.iter().filter(|_| !patterns.is_empty()) {
        let mut walk = WalkDir::new(main.join(top)).follow_root_links(false).into_iter();
        while let Some(entry) = walk.next() {
            // What cannot be read, such as a database's volume, cannot be wanted either.
            let Ok(entry) = entry else { continue };
            let (path, is_directory) = (entry.path().strip_prefix(main)?, entry.file_type().is_dir());
            let is_picked = patterns.picks(path, is_directory)
                && path.to_str().is_some_and(|name| !managed_files::ALL.contains(&name));
            if !is_directory {
                // A directory called `.env` is a Python environment.
                if is_picked && !(is_env_file(path) && entry.path().is_dir()) {
                    found.push(path.to_owned());
                }
                continue;
            }
            let is_foreign = is_env_file(path)
                || path == Path::new(crate::config::WORKTREES_HOME)
                || files::exists(&entry.path().join(".git"));
            let is_unwanted_cache =
                !is_picked && workspace.config.cleanup.is_cache(path) && !patterns.names_something_in(path);
            if is_foreign || is_unwanted_cache {
                walk.skip_current_dir();
            } else if is_picked && !patterns.has_exceptions() && !holds_worktree(entry.path()) {
                found.push(path.to_owned());
                walk.skip_current_dir();
            }
        }
    }
    Ok(found)
}

/// A `core.hooksPath` that git does not track, as husky generates it. Without it, a worktree's commits meet no hook.
fn ignored_hooks(workspace: &Workspace, main: &Checkout) -> Result<Option<PathBuf>> {
    let Some(Ok(InsidePath(hooks))) =
        workspace.repo.setting("core.hookspath")?.map(|path| PathBuf::from(path).try_into())
    else {
        return Ok(None);
    };
    let is_ignored = files::is_real_directory(&main.path.join(&hooks))
        && main.untracked_tops()?.iter().any(|top| hooks.starts_with(top))
        && main.visible_untracked(&[&hooks])?.is_empty();
    Ok(is_ignored.then_some(hooks))
}
