//! Spares: files that are checked out already, with warm caches, for the next new worktree.
//!
//! A spare is not a worktree. It has no git directory, ports or processes, and it holds only
//! `discard` caches and files that were found to be a commit's own bytes. So nothing of its last
//! user can reach the next.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::tool_directory::ToolDirectory;
use crate::error::Result;
use crate::git::{Checkout, Oid};
use crate::store::{Store, document};
use crate::workspace::Workspace;
use crate::{crash, files, text};

/// Where a spare lies, in a new worktree's git directory, while it is being taken over.
const TAKEN: &str = "boop-spare";

/// Who made a spare, which decides how long it stays.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SpareOwner {
    /// From `worktree warm`; it stays until it is taken.
    User,
    /// From a landed task; it goes when a run ends.
    Run,
}

/// `spare.json`: what a finished spare holds.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SpareLabel {
    pub(crate) commit: Oid,
    /// git's settings for filters and line endings. With other ones, a checkout might write other bytes than the spare has.
    conversions: String,
    #[serde(rename = "keeper")]
    pub(crate) owner: SpareOwner,
    /// Where each belongs, from the top of a worktree.
    pub(crate) caches: Vec<PathBuf>,
}

impl document::Document for SpareLabel {
    const VERSION: u64 = 1;
}

impl SpareLabel {
    pub(crate) fn new(workspace: &Workspace, commit: Oid, owner: SpareOwner) -> Result<SpareLabel> {
        Ok(SpareLabel { commit, conversions: workspace.repo.conversions()?, owner, caches: Vec::new() })
    }
}

/// The directory of one spare.
pub(crate) struct Spare(PathBuf);

impl Spare {
    /// A place to gather one in. Nobody takes it before it is finished.
    pub(crate) fn begin(store: &Store) -> Result<Spare> {
        let spare = Spare(store.path("spares").join(text::random_hex(12)));
        files::make_directories(&spare.files()).map(|()| spare)
    }

    pub(crate) fn finish(&self, workspace: &Workspace, label: &SpareLabel, was_sparse: bool) -> Result<()> {
        workspace.repo.complete_spare(&self.files(), &self.index(), label.commit, was_sparse)?;
        document::write(&self.label_file(), label)
    }

    pub(crate) fn directory(&self) -> &Path {
        &self.0
    }

    pub(crate) fn files(&self) -> PathBuf {
        self.0.join("files")
    }

    /// Where the cache at that position of the label lies.
    pub(crate) fn cache(&self, number: usize) -> PathBuf {
        self.0.join(format!("cache-{number}"))
    }

    fn index(&self) -> PathBuf {
        self.0.join("index")
    }

    fn label_file(&self) -> PathBuf {
        self.0.join("spare.json")
    }
}

/// Each spare with its label, which an unfinished one lacks.
pub(crate) fn all(store: &Store) -> Result<Vec<(Spare, Option<SpareLabel>)>> {
    let spares = files::children(&store.path("spares"))?.into_iter().map(Spare);
    spares
        .map(|spare| document::read_or_report(&spare.label_file(), &store.reporter).map(|label| (spare, label)))
        .collect()
}

pub(crate) fn count(store: &Store) -> Result<usize> {
    Ok(all(store)?.iter().filter(|(_, label)| label.is_some()).count())
}

/// Gives a registered, empty worktree a spare, if there is one on its file system.
pub(super) fn reserve(store: &Store, checkout: &Checkout) -> Result<()> {
    if files::is_on_one_device(&checkout.path, &checkout.git_dir) {
        // Of two commands that want the same one, a rename lets only one win.
        let spares = files::children(&store.path("spares"))?.into_iter().map(Spare);
        spares
            .filter(|spare| spare.label_file().exists())
            .any(|spare| files::rename(&spare.0, &checkout.git_dir.join(TAKEN)).is_ok());
    }
    Ok(())
}

pub(super) fn is_reserved_for(checkout: &Checkout) -> bool {
    files::exists(&checkout.git_dir.join(TAKEN))
}

/// The first checkout of `start`, from the worktree's spare if it has one. After a kill it can be repeated.
pub(super) fn check_out(workspace: &Workspace, checkout: &Checkout, start: Oid) -> Result<()> {
    let spare = Spare(checkout.git_dir.join(TAKEN));
    let Some(label) = document::read_or_report::<SpareLabel>(&spare.label_file(), &workspace.reporter)? else {
        return workspace.repo.check_out(checkout);
    };
    if checkout.is_checkout_unfinished() {
        let is_alike = label.conversions == workspace.repo.conversions()?;
        // After a kill, something may have been put where its files would go.
        let has_room = !files::exists(&spare.files()) || checkout.has_no_files()?;
        if is_alike && has_room && !checkout.is_sparse() && workspace.repo.writes_files_alike(label.commit, start)? {
            if files::exists(&spare.files()) {
                // The directory is renamed as a whole: git would take each file that was itself renamed for a changed one.
                files::rename(&checkout.path.join(".git"), &spare.files().join(".git"))?;
                files::rename(&spare.files(), &checkout.path)?;
            }
            crash::point("spare-moved");
            workspace.repo.check_out_over(checkout, &spare.index(), 1)?;
        } else {
            workspace.repo.check_out(checkout)?;
        }
    }
    // A cache goes in only where the new commit has its parent, and ignores it too.
    let mut placed = Vec::new();
    for (number, cache) in label.caches.iter().enumerate().filter(|(number, _)| files::exists(&spare.cache(*number))) {
        let to = checkout.path.join(cache);
        // The first release put Python environments in spares, where they keep the path of their last worktree.
        let is_python = ToolDirectory::at(&spare.cache(number)) == Some(ToolDirectory::Python);
        if !is_python && !files::exists(&to) && files::is_behind_no_link(&to) && to.parent().is_some_and(Path::is_dir) {
            files::rename(&spare.cache(number), &to)?;
            placed.push(cache.as_path());
        }
    }
    if !placed.is_empty() {
        let visible = checkout.visible_untracked(&placed)?;
        let mut unignored = placed.iter().filter(|cache| visible.iter().any(|file| file.starts_with(cache)));
        unignored.try_for_each(|cache| files::remove(&checkout.path.join(cache)))?;
    }
    files::remove(&spare.0)
}
