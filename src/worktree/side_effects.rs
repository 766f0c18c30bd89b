//! What an agent or `setup` does besides the work: to what all worktrees share, and to files that are not its task.

use std::collections::HashSet;
use std::env;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::leftovers::Leftovers;
use super::{managed_files, ownership, tool_directory};
use crate::error::{Context, Result};
use crate::git::{Repo, SharedFiles};
use crate::store::{Record, Store, Worktree, document};
use crate::workspace::Workspace;
use crate::{files, text};

/// An installer of another version rewrites these. Put back, they cannot end up in an agent's `git add -A`.
const LOCK_FILES: [&str; 12] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "uv.lock",
    "poetry.lock",
    "Pipfile.lock",
    "pdm.lock",
    "Cargo.lock",
    "Gemfile.lock",
    "composer.lock",
];

/// `side-effects.json` in the directory of a worktree's record. Nobody listens to a supervisor, so they wait here.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct SideEffects {
    /// Each names something that all worktrees share, and that changed while a command ran in this one.
    changed: Vec<String>,
}

impl document::Document for SideEffects {
    const VERSION: u64 = 1;
}

/// What was shared before a command ran in a worktree.
pub(crate) struct SharedBefore {
    git: SharedFiles,
    /// What each linked directory of the main worktree held.
    linked: Vec<(PathBuf, Vec<PathBuf>)>,
    editable: Vec<PathBuf>,
}

/// The sources of the editable packages in the caller's Python environment and in the main worktree's.
fn editable_sources(repo: &Repo, worktree: &Worktree) -> Vec<PathBuf> {
    let usual = [".venv", "venv"].map(|name| repo.main_or_root().join(name));
    let shared = env::var_os("VIRTUAL_ENV").map(PathBuf::from).into_iter().chain(usual);
    let shared = shared.filter(|environment| !environment.starts_with(&worktree.path));
    let mut sources: Vec<_> = shared.flat_map(|environment| tool_directory::editable_sources(&environment)).collect();
    sources.retain(|source| source.starts_with(&worktree.path));
    sources
}

const EDITABLE: &str = "an editable install in your Python environment";

impl SharedBefore {
    pub(crate) fn read(repo: &Repo, worktree: &Worktree) -> SharedBefore {
        let links = worktree.seeded.iter().filter(|path| worktree.path.join(path).is_symlink());
        let linked = links.filter_map(|path| Some((path.clone(), files::children(&worktree.path.join(path)).ok()?)));
        SharedBefore { git: repo.shared_files(), linked: linked.collect(), editable: editable_sources(repo, worktree) }
    }

    /// What has changed since, in words.
    pub(crate) fn changes(self, repo: &Repo, worktree: &Worktree) -> Result<Vec<String>> {
        let mut changed: Vec<_> = repo.shared_changes(&self.git, &repo.shared_files())?;
        for (link, held) in self.linked {
            if worktree.path.join(&link).is_symlink() && held.iter().any(|child| !files::exists(child)) {
                changed.push(format!("the linked directory {}, which has lost files", link.display()));
            }
        }
        if self.editable != editable_sources(repo, worktree) {
            changed.push(EDITABLE.to_owned());
        }
        Ok(changed)
    }

    /// Stores what has changed since, for [`warn`].
    pub(crate) fn compare(self, repo: &Repo, record: &Record) -> Result<()> {
        let (store, mut changed) = (Store::of(repo), self.changes(repo, &record.worktree)?);
        if changed.is_empty() {
            return Ok(());
        }
        let file = store.record_dir(record.name()).side_effects();
        let mut all: SideEffects = document::read_or_report(&file, &store.reporter)?.unwrap_or_default();
        changed.retain(|change| !all.changed.contains(change));
        all.changed.extend(changed);
        document::write(&file, &all)
    }
}

/// Says what changed while commands ran in the worktree.
pub(crate) fn warn(workspace: &Workspace, record: &Record) {
    let file = workspace.store.record_dir(record.name()).side_effects();
    let stored: Option<SideEffects> = workspace.reporter.warn_once_on_error(document::read(&file)).flatten();
    for change in stored.unwrap_or_default().changed {
        say(workspace, record.name().as_str(), &change);
    }
}

/// Workers that ran side by side have all seen the change, so it is said for the first.
pub(crate) fn say(workspace: &Workspace, who: &str, change: &str) {
    let text = format!("something that all worktrees share changed while {who} ran: {}", text::printable(change));
    workspace.reporter.warn_once_of(change, text);
}

/// Says what depends on a worktree that is about to go.
pub(crate) fn warn_of_dependants(repo: &Repo, shared: &SharedFiles, worktree: &Worktree) -> Result<()> {
    let mut dependants: Vec<_> = repo.shared_mentions(shared, &worktree.path)?;
    if !editable_sources(repo, worktree).is_empty() {
        dependants.push(EDITABLE.to_owned());
    }
    if !dependants.is_empty() {
        let (dependants, path) = (text::list(dependants), worktree.path.display());
        repo.reporter.warn(format!(
            "removing {} breaks what leads to {path}: {dependants}; set that up again from the main worktree",
            worktree.name
        ));
    }
    Ok(())
}

/// Runs the `setup` hook through `run`, and keeps what it changes in the worktree from passing for work.
pub(crate) fn around_setup<T>(repo: &Repo, record: &Record, run: impl FnOnce() -> Result<T>) -> Result<T> {
    let checkout = ownership::verify(repo, &record.worktree)?;
    let before: HashSet<_> = Leftovers::find(repo, &checkout, Some(record))?.work.uncommitted().cloned().collect();
    let ended = run();
    let note = || {
        let mut changes = checkout.changes()?;
        changes.set_aside(&managed_files::with_seeded([&record.worktree]));
        let is_lock_file =
            |path: &&PathBuf| LOCK_FILES.iter().any(|name| path.ends_with(name)) && !before.contains(*path);
        let locks: Vec<_> = changes.edited.iter().filter(is_lock_file).cloned().collect();
        let changed: Vec<_> = changes.uncommitted().filter(|path| !before.contains(*path)).cloned().collect();
        Baseline::note(&Store::of(repo), record, &changed)?;
        if locks.is_empty() { Ok(()) } else { repo.restore_files(&checkout, &locks) }
    };
    repo.reporter.warn_on_error(note().context("cannot tell what the setup hook has changed"));
    ended
}
