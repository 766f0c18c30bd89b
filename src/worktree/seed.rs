//! Giving a worktree the untracked files that it needs from the main one.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use walkdir::WalkDir;

use super::{env_file, managed_files};
use crate::error::{AtPath, Kind, Result};
use crate::files::{self, Access};
use crate::git::Checkout;
use crate::store::{Variables, Worktree};
use crate::text;
use crate::workspace::Workspace;

pub(crate) const ENV_FILE: &str = ".env";
const INCLUDE_FILE: &str = ".worktreeinclude";
const MAX_BYTES: u64 = 1 << 20;

/// What to copy and link, found once for a whole batch. Paths are from the top of a worktree.
#[derive(Default)]
pub(crate) struct Seeds {
    source: PathBuf,
    copies: Vec<PathBuf>,
    links: Vec<PathBuf>,
    /// The content and mode that `.env` starts from.
    env: Option<(Vec<u8>, u32)>,
    with_secrets: bool,
}

/// Gitignore patterns that pick files rather than hide them.
struct Picker {
    rules: Gitignore,
    lines: Vec<String>,
}

impl Picker {
    fn new(lines: Vec<String>, origin: &str) -> Result<Picker> {
        let invalid = |error| Kind::Config.because(format!("{origin}: {error}"));
        let mut builder = GitignoreBuilder::new("");
        for line in &lines {
            builder.add_line(None, line).map_err(invalid)?;
        }
        Ok(Picker { rules: builder.build().map_err(invalid)?, lines })
    }

    fn picks(&self, path: &Path, is_directory: bool) -> bool {
        self.rules.matched_path_or_any_parents(path, is_directory).is_ignore()
    }

    fn has_exceptions(&self) -> bool {
        self.rules.num_whitelists() > 0
    }

    fn names_something_in(&self, directory: &Path) -> bool {
        self.lines.iter().any(|line| Path::new(line.trim_start_matches('/')).starts_with(directory))
    }
}

impl Seeds {
    pub(crate) fn find(workspace: &Workspace) -> Result<Seeds> {
        let settings = &workspace.config.worktree;
        let Some(main) = workspace.repo.main_checkout().and_then(|main| workspace.repo.checkout_at(main)) else {
            return Ok(Seeds::default());
        };
        let is_allowed = |path: &Path| settings.secrets || !is_env_file(path);
        let mut links: Vec<_> =
            settings.link.iter().map(|link| link.0.clone()).filter(|link| is_allowed(link)).collect();
        links.retain(|link| {
            let is_there = files::exists(&main.path.join(link));
            if !is_there {
                workspace.reporter.warn_once(format!(
                    "worktree.link names {}, which the main worktree does not have",
                    link.display()
                ));
            }
            is_there
        });
        let mut copies = matching(workspace, &main)?;
        copies.retain(|path| is_allowed(path) && !links.iter().any(|link| path.starts_with(link)));

        let mut env = None;
        if let Some(index) = copies.iter().position(|path| path == Path::new(ENV_FILE)) {
            // Read through a link, and written as a file: editing a linked copy would change the original.
            let original = main.path.join(copies.remove(index));
            if let Some(content) = files::read_limited(&original, MAX_BYTES, Kind::InvalidInput)? {
                env = Some((content, secret_mode(fs::metadata(&original).at("read", &original)?.permissions().mode())));
            }
        }
        Ok(Seeds { source: main.path, copies, links, env, with_secrets: settings.secrets })
    }

    /// All that [`Seeds::copy_into`] may write, for a worktree with these variables.
    pub(crate) fn paths(&self, variables: &Variables) -> Vec<PathBuf> {
        let env = (self.env.is_some() || !variables.is_empty()).then(|| PathBuf::from(ENV_FILE));
        env.into_iter().chain(self.copies.iter().chain(&self.links).cloned()).collect()
    }

    /// Writes what is missing of the worktree's `seeded` paths. Nothing that exists is touched.
    pub(crate) fn copy_into(&self, worktree: &Worktree) -> Result<()> {
        for path in &worktree.seeded {
            let (from, to) = (self.source.join(path), worktree.path.join(path));
            // Where a commit has put a link, the file has no place.
            if !files::is_behind_no_link(&to) {
                continue;
            }
            if self.copies.contains(path) {
                self.copy_missing(&from, &to)?;
            } else if files::exists(&to) {
                continue;
            } else if self.links.contains(path) {
                files::make_link(&to, &from)?;
            } else if path == Path::new(ENV_FILE) {
                let (content, mode) = self.env.clone().unwrap_or((Vec::new(), 0o600));
                files::replace(&to, &env_file::set(&content, &worktree.variables()), Access::Exactly(mode))?;
            }
        }
        Ok(())
    }

    fn copy_missing(&self, from: &Path, to: &Path) -> Result<()> {
        if files::is_real_directory(from) && files::is_real_directory(to) {
            return files::children(from)?
                .iter()
                .try_for_each(|child| self.copy_missing(child, &to.join(child.file_name().unwrap_or_default())));
        }
        if files::exists(to) || (is_env_file(from) && !self.with_secrets) {
            return Ok(());
        }
        // Under another name first, so that a copy that was cut short is never taken for a whole one.
        let part = files::make_parent(to)?.join(format!("{}copy", files::UNFINISHED));
        files::remove(&part)?;
        self.copy(from, &part)?;
        if files::exists(&part) { files::rename(&part, to) } else { Ok(()) }
    }

    fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        let Some(found) = files::if_present(from.symlink_metadata()).at("read", from)? else { return Ok(()) };
        let mode = found.permissions().mode();
        if found.is_symlink() {
            return files::make_link(to, &fs::read_link(from).at("read", from)?);
        } else if found.is_dir() {
            files::make_directory(to, Access::Private)?;
            for child in files::children(from)?.iter().filter(|child| self.with_secrets || !is_env_file(child)) {
                self.copy(child, &to.join(child.file_name().unwrap_or_default()))?;
            }
        } else if found.is_file() {
            files::copy(from, to)?;
        } else {
            return Ok(());
        }
        files::set_mode(to, if found.is_file() && is_env_file(from) { secret_mode(mode) } else { mode })
    }
}

/// Sets the worktree's keys in a `.env` that boop wrote, after its ports have changed.
pub(crate) fn update_env(worktree: &Worktree) -> Result<()> {
    let path = worktree.path.join(ENV_FILE);
    let found =
        path.symlink_metadata().ok().filter(|found| found.is_file() && worktree.seeded.contains(&ENV_FILE.into()));
    let Some(found) = found else { return Ok(()) };
    files::replace(
        &path,
        &env_file::set(&fs::read(&path).at("read", &path)?, &worktree.variables()),
        Access::Exactly(found.permissions().mode()),
    )
}

fn is_env_file(path: &Path) -> bool {
    path.file_name().and_then(|name| name.to_str()).is_some_and(|name| name == ENV_FILE || name.starts_with(".env."))
}

/// A mode that was chosen stays. One that everybody can read is only the umask's default.
fn secret_mode(mode: u32) -> u32 {
    if mode & 0o004 == 0 { mode } else { mode & 0o700 }
}

/// The untracked paths that `copy` picks, and the ignored ones that `.worktreeinclude` picks.
fn matching(workspace: &Workspace, main: &Checkout) -> Result<Vec<PathBuf>> {
    let listed = files::read_limited(&main.path.join(INCLUDE_FILE), MAX_BYTES, Kind::Config)?.unwrap_or_default();
    let include = Picker::new(
        String::from_utf8_lossy(&text::unix_text(&listed)).lines().map(str::to_owned).collect(),
        INCLUDE_FILE,
    )?;
    let copy = Picker::new(workspace.config.worktree.copy.clone(), "worktree.copy")?;
    if copy.rules.is_empty() && include.rules.is_empty() {
        return Ok(Vec::new());
    }
    let tops = main.untracked_tops()?;
    let mut found = search(workspace, &main.path, &tops, &copy)?;
    let included = search(workspace, &main.path, &tops, &include)?;
    let ignored = main.ignored_among(&included)?;
    found.extend(included.into_iter().filter(|path| ignored.contains(path)));
    found.sort();
    found.dedup_by(|inner, outer| inner.starts_with(outer));
    Ok(found)
}

fn search(workspace: &Workspace, main: &Path, tops: &[PathBuf], picker: &Picker) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let worktrees = workspace.repo.checkouts()?;
    let holds_worktree = |directory: &Path| worktrees.iter().any(|worktree| worktree.path.starts_with(directory));
    for top in tops.iter().filter(|_| !picker.rules.is_empty()) {
        let mut walk = WalkDir::new(main.join(top)).follow_root_links(false).into_iter();
        while let Some(entry) = walk.next() {
            // What cannot be read, such as a database's volume, cannot be wanted either.
            let Ok(entry) = entry else { continue };
            let (path, is_directory) = (entry.path().strip_prefix(main)?, entry.file_type().is_dir());
            let is_picked = picker.picks(path, is_directory)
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
                !is_picked && workspace.config.cleanup.is_cache(path) && !picker.names_something_in(path);
            if is_foreign || is_unwanted_cache {
                walk.skip_current_dir();
            } else if is_picked && !picker.has_exceptions() && !holds_worktree(entry.path()) {
                found.push(path.to_owned());
                walk.skip_current_dir();
            }
        }
    }
    Ok(found)
}
