//! Giving a worktree the untracked files that it needs from the main one.

mod copy;
pub(crate) mod linked_packages;
mod search;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::env_file;
use super::tool_directory::ToolDirectory;
use crate::config::Hook;
use crate::error::{AtPath, Kind, Result};
use crate::files::{self, Access};
use crate::store::{Variables, Worktree};
use crate::workspace::Workspace;
pub(super) use copy::is_env_file;
use copy::{Copier, MAX_BYTES, is_pipe, secret_mode};

pub(crate) use copy::ENV_FILE;

/// What to copy and link, found once for a whole batch. Paths are from the top of a worktree.
#[derive(Default)]
pub(crate) struct Seeds {
    source: PathBuf,
    copies: Vec<PathBuf>,
    links: Vec<PathBuf>,
    /// Each `node_modules` of `worktree.link` whose packages are linked one by one.
    package_links: Vec<PathBuf>,
    /// The content and mode that `.env` starts from.
    env: Option<(Vec<u8>, u32)>,
    /// Whether a worktree's variables go into its `.env`.
    edits_env: bool,
    with_secrets: bool,
}

impl Seeds {
    pub(crate) fn find(workspace: &Workspace) -> Result<Seeds> {
        let settings = &workspace.config.worktree;
        let mut seeds = Seeds { edits_env: settings.env_file, with_secrets: settings.secrets, ..Seeds::default() };
        let Some(main) = workspace.repo.main_checkout().and_then(|main| workspace.repo.checkout_at(main)) else {
            return Ok(seeds);
        };
        seeds.source = main.path.clone();
        let is_allowed = |path: &Path| settings.secrets || !is_env_file(path);
        let links: Vec<_> = settings.link.iter().map(|link| link.0.clone()).filter(|link| is_allowed(link)).collect();
        for link in &links {
            seeds.add_link(workspace, link)?;
        }
        seeds.copies = search::matching(workspace, &main)?;
        seeds.copies.retain(|path| is_allowed(path) && !links.iter().any(|link| path.starts_with(link)));

        let original = main.path.join(ENV_FILE);
        let Some(index) = seeds.copies.iter().position(|path| path == Path::new(ENV_FILE)) else { return Ok(seeds) };
        if is_pipe(&original) {
            workspace.reporter.progress(".env is a pipe, so it is linked, and the ports are only in the environment");
            return Ok(Seeds { edits_env: false, ..seeds });
        }
        // Read through a link, and written as a file: editing a linked copy would change the original.
        seeds.copies.remove(index);
        if let Some(content) = files::read_limited(&original, MAX_BYTES, Kind::InvalidInput)? {
            seeds.env =
                Some((content, secret_mode(fs::metadata(&original).at("read", &original)?.permissions().mode())));
        }
        Ok(seeds)
    }

    fn add_link(&mut self, workspace: &Workspace, link: &Path) -> Result<()> {
        let (original, shown) = (self.source.join(link), link.display());
        let setup = workspace.config.hooks.line(Hook::Setup);
        match ToolDirectory::at(&original) {
            _ if !files::exists(&original) => {
                workspace.reporter.warn_once(format!("worktree.link names {shown}, which the main worktree does not have"));
            }
            Some(kind) if setup.is_some_and(|line| kind.is_made_by(line)) => workspace.reporter.warn_once(format!(
                "{shown} is not linked, as hooks.setup would rewrite the main worktree's through the link; take it out of worktree.link"
            )),
            Some(ToolDirectory::NodeModules) if setup.is_some() || linked_packages::has_own_packages(&original, &self.source)? => {
                self.package_links.push(link.to_owned());
            }
            _ => self.links.push(link.to_owned()),
        }
        Ok(())
    }

    /// Cargo goes by file times, and so would take the main worktree's build for that of the commit to be checked.
    pub(super) fn without_shared_builds(mut self) -> Seeds {
        self.links.retain(|link| ToolDirectory::at(&self.source.join(link)) != Some(ToolDirectory::CargoTarget));
        self
    }

    /// Refuses variables that `.env` cannot hold.
    pub(super) fn require_writable(&self, variables: &Variables) -> Result<()> {
        if self.edits_env && !self.links.contains(&ENV_FILE.into()) {
            env_file::require_portable(variables)
        } else {
            Ok(())
        }
    }

    /// All that [`Seeds::copy_into`] may write, for a worktree with these variables.
    pub(crate) fn paths(&self, variables: &Variables) -> Vec<PathBuf> {
        let env = (self.env.is_some() || (self.edits_env && !variables.is_empty())).then(|| PathBuf::from(ENV_FILE));
        env.into_iter().chain([&self.copies, &self.links, &self.package_links].into_iter().flatten().cloned()).collect()
    }

    /// Writes what is missing of the worktree's `seeded` paths. Nothing that exists is touched.
    pub(crate) fn copy_into(&self, worktree: &Worktree) -> Result<()> {
        let copier = Copier { main: &self.source, top: &worktree.path, with_secrets: self.with_secrets };
        for path in &worktree.seeded {
            let to = worktree.path.join(path);
            // Where a commit has put a link, the file has no place.
            if !files::is_behind_no_link(&to) {
                continue;
            }
            if self.copies.contains(path) {
                copier.copy_missing(path)?;
            } else if self.package_links.contains(path) {
                linked_packages::link(path, &self.source, &worktree.path)?;
            } else if files::exists(&to) {
                continue;
            } else if self.links.contains(path) {
                files::make_link(&to, &self.source.join(path))?;
            } else if path == Path::new(ENV_FILE) {
                let (content, mode) = self.env.clone().unwrap_or((Vec::new(), 0o600));
                let content = if self.edits_env { env_file::set(&content, &worktree.variables()) } else { content };
                files::replace(&to, &content, Access::Exactly(mode))?;
            }
        }
        Ok(())
    }
}

/// Sets the worktree's keys in a `.env` that boop wrote, after its ports have changed.
pub(crate) fn update_env(workspace: &Workspace, worktree: &Worktree) -> Result<()> {
    let path = worktree.path.join(ENV_FILE);
    let is_ours = workspace.config.worktree.env_file && worktree.seeded.contains(&ENV_FILE.into());
    let Some(found) = path.symlink_metadata().ok().filter(|found| found.is_file() && is_ours) else { return Ok(()) };
    let content = env_file::set(&fs::read(&path).at("read", &path)?, &worktree.variables());
    files::replace(&path, &content, Access::Exactly(found.permissions().mode()))
}
