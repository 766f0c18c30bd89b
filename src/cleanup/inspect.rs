//! The last look inside a worktree, for every kind of work that git would delete without a word.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::report::{CleanupCode, Reason};
use super::{CleanupRequest, survey};
use crate::error::{Context, Error, Result};
use crate::git::{self, Changes, Checkout, Head};
use crate::store::CreationStage;
use crate::trash::removal::{Contents, PendingRemoval, Removable};
use crate::workspace::Workspace;
use crate::worktree::baseline::Baseline;
use crate::worktree::{managed_files, ownership, visitors};
use crate::{files, text, worker};

/// Claims the worktree and fills in its contents. The error is the reason to keep it.
pub(super) fn last_look(
    workspace: &Workspace,
    request: &CleanupRequest,
    has_lost_to_rival: bool,
    pending: &mut PendingRemoval,
) -> Result<(), Reason> {
    let repo = &workspace.repo;
    claim(workspace, pending)?;
    let removable = &pending.removable;
    if let Some(reason) = survey::lock_veto(removable) {
        return Err(reason);
    }
    if let Some(pid) = removable
        .record
        .as_ref()
        .filter(|_| !request.force)
        .and_then(|record| visitors::running(&workspace.store, record))
    {
        return Err(
            CleanupCode::Busy.because(format!("`git boop worktree exec` is still running in it, as process {pid}"))
        );
    }
    let mut contents = Contents { may_have_staged: true, ..Contents::default() };
    let is_half_made = removable.record.as_ref().is_some_and(|record| record.stage == CreationStage::Making);
    // What cannot be read is unknown, and so counts as work.
    let unreadable = |error: Error| format!("files that cannot be read ({error:#})");
    let is_attached_or_empty =
        |checkout: &Checkout| checkout.is_attached() || files::is_missing_or_empty(&checkout.path);
    let mut work = Vec::new();
    match &removable.checkout {
        Some(checkout) if is_half_made && !checkout.has_index() && is_attached_or_empty(checkout) => {
            contents.has_files = files::exists(&checkout.path);
            work.extend(put_in_half_made(checkout).unwrap_or_else(|error| Some(unreadable(error))));
        }
        Some(checkout) if checkout.is_attached() => {
            contents.has_files = true;
            work = look_inside(workspace, removable, checkout, &mut contents)
                .unwrap_or_else(|error| vec![unreadable(error)]);
        }
        registered => {
            let path = removable.path.as_deref().context("it has no worktree")?;
            contents.has_files = files::exists(path) && !crate::git::is_any_checkout(path);
            if registered.is_some() || (files::exists(path) && !(is_half_made && files::is_missing_or_empty(path))) {
                let broken =
                    removable.record.as_ref().and_then(|record| ownership::verify(repo, &record.worktree).err());
                work.push(broken.map_or(format!("its worktree {} is broken or missing", path.display()), |broken| {
                    broken.to_string()
                }));
            }
        }
    }
    if let Some(checkout) = &removable.checkout {
        contents.submodules = checkout.submodules()?;
        contents.stray_commits = Vec::from_iter(repo.commits_named_in(checkout)?);
        if let Some(tip) = removable.tip {
            let stray = repo.graph(&contents.stray_commits, &[tip])?;
            contents.stray_commits.retain(|&commit| stray.contains(commit));
        }
    }
    // A rival that has lost goes with what it has left uncommitted, unless somebody is in the middle of something there.
    let is_at_rest =
        |checkout: &Checkout| checkout.is_attached() && repo.is_idle_on(checkout, &removable.branch).unwrap_or(false);
    let may_hold_work = request.force || (has_lost_to_rival && removable.checkout.as_ref().is_some_and(is_at_rest));
    if !work.is_empty() && !may_hold_work {
        return Err(CleanupCode::Uncommitted.because(work.join("; ")));
    }
    contents.uncommitted = work;
    pending.contents = contents;
    Ok(())
}

/// The work in a worktree that stays anyway. Only the wording rests on this, so it takes no claim.
pub(super) fn uncommitted_work(workspace: &Workspace, removable: &Removable) -> Option<Reason> {
    let checkout = removable.checkout.as_ref().filter(|checkout| checkout.is_attached())?;
    let work = look_inside(workspace, removable, checkout, &mut Contents::default()).ok()?;
    (!work.is_empty()).then(|| CleanupCode::Uncommitted.because(work.join("; ")))
}

/// Under the claim no worker can start, so what is read now stays true.
fn claim(workspace: &Workspace, pending: &mut PendingRemoval) -> Result<(), Reason> {
    let store = &workspace.store;
    let Some(surveyed) = pending.removable.record.as_ref().filter(|_| pending.claim.is_none()) else { return Ok(()) };
    pending.claim = Some(
        store.try_claim(surveyed.name())?.ok_or(CleanupCode::Busy.because("another boop command is acting on it"))?,
    );
    let is_same =
        |record: &crate::store::Record| record.worktree.id == surveyed.worktree.id && record.stage == surveyed.stage;
    let record = store
        .find(surveyed.name())?
        .filter(is_same)
        .ok_or(CleanupCode::Busy.because("another boop command has just changed it"))?;
    let record = worker::observe(&workspace.repo, store, record)?;
    if let Some(reason) = worker::busy_reason(&record) {
        return Err(CleanupCode::Busy.because(reason));
    }
    let lock = store.worker_lock(record.name());
    if lock.is_held()? && !lock.is_held_by_caller() {
        let has_hook = workspace.config.hooks.line(crate::config::Hook::PostWorker).is_some();
        if has_hook {
            return Err(CleanupCode::Busy.because("its post-worker hook is still running"));
        }
        lock.wait_until_free()?;
    }
    pending.removable.record = Some(record);
    Ok(())
}

/// Nothing tells a half-written file from one of the user's, but a kill mostly leaves an empty one.
fn put_in_half_made(checkout: &Checkout) -> Result<Option<String>> {
    let mut found = checkout.files_unlike_head()?;
    found.retain(|file| !checkout.path.join(file).symlink_metadata().is_ok_and(|it| it.is_file() && it.len() == 0));
    let listed = text::list_paths(&found);
    Ok((!found.is_empty()).then(|| format!("files that are not its commit's: {listed}")))
}

/// Each kind of work that the worktree holds, in words.
fn look_inside(
    workspace: &Workspace,
    removable: &Removable,
    checkout: &Checkout,
    contents: &mut Contents,
) -> Result<Vec<String>> {
    let repo = &workspace.repo;
    let mut work = Vec::from_iter(repo.operation_in(checkout)?.map(|operation| format!("a {operation} in progress")));
    match repo.head(&checkout.git_dir)? {
        Head::Branch(branch) if branch == removable.branch => {}
        Head::Branch(other) => work.push(format!("a HEAD that has left its branch for {other}")),
        Head::Detached(commit) => work.push(format!("a detached HEAD at {}", commit.short())),
    }
    let managed = managed_files::with_seeded(removable.record.iter().map(|record| &record.worktree));
    let mut found = Findings::default();
    let baseline = removable.record.as_ref().map(|record| Baseline::of(&workspace.store, record)).transpose()?;
    let changes = found.add(workspace, checkout, Path::new(""), &managed, &baseline.unwrap_or_default())?;
    contents.may_have_staged = changes.has_staged || !changes.edited.is_empty();
    for submodule in checkout.submodules()? {
        if repo.has_sole_commits(checkout, &submodule)? {
            found.submodules_with_commits.push(submodule.name().to_owned());
        }
        if let Some(inner) = checkout.submodule_checkout(&submodule) {
            found.add(workspace, &inner, &submodule.path, &[], &Baseline::default())?;
        }
    }
    work.extend(found.in_words());
    contents.caches = found.caches;
    for (name, commit) in checkout.private_refs()? {
        if !repo.is_reachable(commit)? {
            work.push(format!("commits that only {name} has"));
        }
    }
    Ok(work)
}

/// Paths from the top of a worktree, gathered from it and its submodules.
#[derive(Default)]
struct Findings {
    edited: Vec<PathBuf>,
    untracked: Vec<PathBuf>,
    hidden_edits: Vec<PathBuf>,
    repositories: Vec<PathBuf>,
    filled_submodules: Vec<PathBuf>,
    submodules_with_commits: Vec<PathBuf>,
    caches: Vec<PathBuf>,
}

impl Findings {
    /// Looks at the checkout that lies at `within`. The files that boop and `setup` put there are nobody's work.
    fn add(
        &mut self,
        workspace: &Workspace,
        checkout: &Checkout,
        within: &Path,
        managed: &[PathBuf],
        baseline: &Baseline,
    ) -> Result<Changes> {
        let (mut changes, hidden) = workspace.repo.everything_in(checkout)?;
        changes.set_aside(managed);
        baseline.set_aside(&checkout.path, &mut changes);
        let caches = caches(workspace, checkout, &changes);
        let nested = nested_repositories(checkout, &changes.ignored, &caches);
        let add = |all: &mut Vec<PathBuf>, more: &[PathBuf]| all.extend(more.iter().map(|path| within.join(path)));
        add(&mut self.edited, &changes.edited);
        add(&mut self.untracked, &changes.untracked);
        add(&mut self.hidden_edits, &hidden.edits);
        add(&mut self.repositories, &[hidden.repositories, nested].concat());
        add(&mut self.filled_submodules, &hidden.filled_submodules);
        add(&mut self.caches, &caches);
        Ok(changes)
    }

    fn in_words(&self) -> Vec<String> {
        let kinds = [
            ("uncommitted changes", &self.edited),
            ("untracked files", &self.untracked),
            ("edits hidden by skip-worktree or assume-unchanged", &self.hidden_edits),
            ("a nested repository", &self.repositories),
            ("files in a submodule that is not checked out", &self.filled_submodules),
            ("commits that exist only in a submodule", &self.submodules_with_commits),
        ];
        let present = kinds.into_iter().filter(|(_, paths)| !paths.is_empty());
        present.map(|(what, paths)| format!("{what}: {}", text::list_paths(paths))).collect()
    }
}

/// The ignored directories that `cleanup.discard` names.
fn caches(workspace: &Workspace, checkout: &Checkout, changes: &Changes) -> Vec<PathBuf> {
    let ignored: HashSet<&Path> = changes.ignored.iter().map(PathBuf::as_path).collect();
    let is_cache = |directory: &Path| {
        workspace.config.cleanup.is_cache(directory) && files::is_real_directory(&checkout.path.join(directory))
    };
    // A virtual environment ignores itself from within, and git then lists its parts.
    let is_in_cache = |path: &Path| {
        path.parent().is_some_and(|parent| ignored.contains(parent.join(".gitignore").as_path()) && is_cache(parent))
    };
    changes
        .ignored
        .iter()
        .filter(|path| path.to_str().is_some() && (is_cache(path) || is_in_cache(path)))
        .cloned()
        .collect()
}

fn nested_repositories(checkout: &Checkout, ignored: &[PathBuf], caches: &[PathBuf]) -> Vec<PathBuf> {
    let searched = ignored.iter().filter(|path| !caches.contains(path));
    let found = searched
        .flat_map(|path| git::repositories_in(&checkout.path.join(path)).collect::<Vec<_>>())
        .filter(|top| !git::is_clean_clone(top));
    found.filter_map(|top| Some(top.strip_prefix(&checkout.path).ok()?.to_owned())).collect()
}
