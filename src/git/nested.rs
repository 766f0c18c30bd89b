//! Repositories that lie inside a worktree and are no submodules of it.

use std::fs;
use std::path::{Path, PathBuf};

use super::checkouts::git_dir_of;
use super::command::Git;
use crate::error::Result;
use crate::files;

/// The tops of the repositories at or under `path`, bare or not.
pub(crate) fn repositories_in(path: &Path) -> impl Iterator<Item = PathBuf> {
    let is_sign = |entry: &walkdir::DirEntry| {
        let has_sibling = |name: &str| entry.path().with_file_name(name).is_dir();
        // Some tools leave an empty `.git` file in a cache, to stop git's search upwards.
        (entry.file_name() == ".git" && entry.metadata().is_ok_and(|found| !found.is_file() || found.len() > 0))
            || (entry.file_name() == "HEAD" && has_sibling("objects") && has_sibling("refs"))
    };
    let is_outside_git_dir =
        |entry: &walkdir::DirEntry| !entry.path().parent().is_some_and(|parent| parent.ends_with(".git"));
    let walk = walkdir::WalkDir::new(path).follow_root_links(false).into_iter().filter_entry(is_outside_git_dir);
    walk.flatten().filter(is_sign).filter_map(|sign| sign.path().parent().map(Path::to_owned))
}

/// Whether the directory is a repository that was made there, as by a project generator, and not cloned.
pub(crate) fn is_scaffold(top: &Path) -> bool {
    files::is_real_directory(&top.join(".git")) && keys_of(&top.join(".git")).is_ok_and(|keys| !has_remote(&keys))
}

/// Whether the repository holds nothing that its remote lacks, so that cloning it again would do.
pub(crate) fn is_clean_clone(top: &Path) -> bool {
    let judge = || -> Result<bool> {
        let git_dir = git_dir_of(top).unwrap_or(top.to_owned());
        let keys = keys_of(&git_dir)?;
        // An agent may have written these settings, and `git status` would run what they name.
        let runs_programs = keys.lines().any(|key| key.starts_with("filter.") || key.starts_with("include"));
        if runs_programs || !has_remote(&keys) {
            return Ok(false);
        }
        if git_dir == top {
            return Ok(keys.lines().any(|key| key.ends_with(".mirror")));
        }
        let git =
            || Git::at(top).env("GIT_DIR", &git_dir).env("GIT_WORK_TREE", top).args(["-c", "core.fsmonitor=false"]);
        let status = ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty"];
        // The edge of a shallow clone came from the remote, though only a tag may lead to it.
        let edge = fs::read_to_string(git_dir.join("shallow")).unwrap_or_default();
        let unpushed = ["rev-list", "-1", "--ignore-missing", "HEAD", "refs/stash", "--branches", "--not", "--remotes"];
        Ok(git().args(status).run()?.is_empty() && git().args(unpushed).args(edge.lines()).run()?.is_empty())
    };
    judge().unwrap_or(false)
}

/// The names of the settings in a git directory's own configuration, one on each line.
fn keys_of(git_dir: &Path) -> Result<String> {
    Git::at(git_dir).args(["config", "--file", "config", "--no-includes", "--name-only", "--list"]).text()
}

fn has_remote(keys: &str) -> bool {
    keys.lines().any(|key| key.starts_with("remote.") && key.ends_with(".url"))
}
