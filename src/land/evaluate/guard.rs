//! `land.guard`: checking work once more with the check's own files as the target has them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::manifests::{self, GuardedManifest};
use crate::error::Result;
use crate::files::Patterns;
use crate::git::{EntryChange, Oid, TreeEntry};
use crate::land::request::LandRequest;
use crate::workspace::Workspace;

/// A commit's tree with the target's version of the guarded files that it changes.
#[derive(Clone)]
pub(crate) struct Restored {
    pub(crate) commit: Oid,
    pub(crate) paths: Vec<PathBuf>,
}

/// The guard of one request.
pub(crate) struct Guard<'a> {
    workspace: &'a Workspace,
    patterns: Patterns,
    /// By the target's commit and the commit on top of it.
    made: HashMap<(Oid, Oid), Option<Restored>>,
}

impl<'a> Guard<'a> {
    pub(crate) fn new(workspace: &'a Workspace, request: &LandRequest) -> Result<Guard<'a>> {
        let is_off = request.approve || request.check(&workspace.config).is_none();
        let lines = if is_off { Vec::new() } else { workspace.config.land.guard.clone() };
        Ok(Guard { workspace, patterns: Patterns::new(lines, "land.guard")?, made: HashMap::new() })
    }

    fn covers(&self, path: &Path) -> bool {
        self.patterns.picks(path, false)
    }

    /// `commit` with the guarded files of `base`, if it has changed any.
    pub(crate) fn restored(&mut self, base: Oid, commit: Oid) -> Result<Option<Restored>> {
        if let Some(known) = self.made.get(&(base, commit)) {
            return Ok(known.clone());
        }
        let (repo, edits) = (&self.workspace.repo, self.restoring_edits(base, commit)?);
        let mut restored = None;
        if !edits.is_empty() {
            let made =
                repo.private_commit(repo.tree_with(commit, &edits)?, &[commit], "Restore the guarded files\n")?;
            restored = Some(Restored { commit: made, paths: edits.into_iter().map(|(path, _)| path).collect() });
        }
        self.made.insert((base, commit), restored.clone());
        Ok(restored)
    }

    fn restoring_edits(&self, base: Oid, commit: Oid) -> Result<Vec<(PathBuf, Option<TreeEntry>)>> {
        let (repo, mut edits) = (&self.workspace.repo, Vec::new());
        let changes =
            if self.patterns.is_empty() { Vec::new() } else { repo.entry_changes(&[(base, commit)])?.concat() };
        for EntryChange { path, old, new } in changes.into_iter().filter(|change| self.covers(&change.path)) {
            let restored = match (old, new) {
                // A new package cannot work without its manifest.
                (None, Some(_)) if manifests::is_manifest(&path) && path.parent() != Some(Path::new("")) => continue,
                (Some(old), Some(new)) if manifests::is_manifest(&path) && old.is_file() && new.is_file() => {
                    match manifests::guarded(&path, &repo.content_of(old)?, &repo.content_of(new)?) {
                        GuardedManifest::Branches => continue,
                        GuardedManifest::Targets => Some(old),
                        GuardedManifest::Mixed(content) => Some(repo.entry_with_content(old, content.as_bytes())?),
                    }
                }
                _ => old,
            };
            edits.push((path, restored));
        }
        Ok(edits)
    }
}
