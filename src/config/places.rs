//! Trust in the places outside the repository to which tracked links lead worktrees.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::trust::Approval;
use super::values::{DirTemplate, Naming};
use crate::error::{Kind, Result, bail};
use crate::git::{Escape, Links, Repo};
use crate::store::Store;
use crate::{files, text};

/// Where the default `worktree.dir` and the orchestrator's state file are, from the root.
pub(crate) const WORKTREES_HOME: &str = ".worktrees";

/// Judges directories that are about to be written in. A link can arrive with any landing, so it is made anew each time.
pub(crate) struct TrustedPlaces<'a> {
    repo: &'a Repo,
    store: &'a Store,
    links: Links<'a>,
}

impl<'a> TrustedPlaces<'a> {
    pub(crate) fn new(repo: &'a Repo, store: &'a Store) -> TrustedPlaces<'a> {
        TrustedPlaces { repo, store, links: repo.links() }
    }

    /// `path` with the links above it followed. Its last part stays, so that a link in its place is seen as one.
    pub(crate) fn resolve(&mut self, path: &Path) -> Result<PathBuf> {
        self.require_trust(path.parent().unwrap_or(path))?;
        Ok(files::resolve_parent(path))
    }

    /// Refuses if a tracked link leads `directory` to a place that needs trust and lacks it.
    pub(super) fn require_trust(&mut self, directory: &Path) -> Result<()> {
        if super::variables::trusts_everything() {
            return Ok(());
        }
        let Some(escape) = self.links.escape(directory)? else { return Ok(()) };
        let (link, place) = spelled(self.repo, &escape);
        if Approval::read(self.store)?.unwrap_or_default().links.get(&link) != Some(&place) {
            let message = format!(
                "a tracked link leads {} to {}, where you have not trusted boop to write",
                text::printable(link),
                text::printable(place)
            );
            bail!(Kind::Untrusted.because(message).hint(
                "see it with `git boop trust --dry-run`, then run `git boop trust`, or set worktree.dir to another place"
            ));
        }
        Ok(())
    }
}

fn spelled(repo: &Repo, Escape { link, place }: &Escape) -> (String, String) {
    (link.strip_prefix(repo.root()).unwrap_or(link).display().to_string(), place.display().to_string())
}

/// Where each of `directories` that needs trust really leads.
pub(super) fn needing_trust(repo: &Repo, directories: &[PathBuf]) -> Result<BTreeMap<String, String>> {
    let mut links = repo.links();
    let escapes = directories.iter().filter_map(|directory| links.escape(directory).transpose());
    escapes.map(|escape| Ok(spelled(repo, &escape?))).collect()
}

/// The directories that may come to hold a worktree. A name or a date stands for all that is there and fits it.
pub(super) fn parents_of_worktrees(repo: &Repo, template: &DirTemplate) -> Vec<PathBuf> {
    let open = template.fill(&Naming { name: "{name}", date: "{date}", repo: &repo.name() });
    let mut parents = vec![repo.root().to_owned()];
    for part in open.parent().into_iter().flatten() {
        let spelled = part.to_string_lossy().to_lowercase();
        let mut fitting = Vec::new();
        if let Some(((start, _), (_, end))) = spelled.split_once('{').zip(spelled.rsplit_once('}')) {
            fitting.extend(parents.iter().flat_map(|parent| files::children(parent).unwrap_or_default()));
            fitting.retain(|child| {
                let name = child.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
                name.starts_with(start) && name.ends_with(end) && (child.is_dir() || !child.exists())
            });
        }
        parents = parents.iter().map(|parent| parent.join(part)).chain(fitting).collect();
    }
    parents
}
