//! Worktrees that boop keeps for itself. They have no branch, and nothing in them is anybody's work.

mod siblings;
mod stale;

use std::path::{Path, PathBuf};

use super::ports::{OffsetChoice, Reservations, is_listening};
use super::seed::{Seeds, linked_packages};
use super::{create, info_exclude, neighbours, ownership};
use crate::config::{PROJECT_FILE, WORKTREES_HOME};
use crate::error::Result;
use crate::git::{Checkout, ExistingSubmodule, Head, Oid, Repo, is_any_checkout};
use crate::store::{Claim, Name, Worktree, document};
use crate::workspace::Workspace;
use crate::{files, text};

/// A place outside the main worktree, where tools that search upwards find none of its files.
fn outside_path(workspace: &Workspace, name: &Name) -> PathBuf {
    let repo = &workspace.repo;
    let key = text::digest(repo.common_dir().as_os_str().as_encoded_bytes());
    let cache = files::xdg_directory("XDG_CACHE_HOME", ".cache").map(|cache| files::resolve(&cache.join("boop")));
    let temporary =
        || files::resolve(&std::env::temp_dir().join(format!("boop-{}", rustix::process::getuid().as_raw())));
    let home = cache.filter(|cache| !cache.starts_with(repo.main_or_root())).unwrap_or_else(temporary);
    home.join(format!("{}-{}", repo.name(), &key[..12])).join(name.as_str().trim_start_matches('+'))
}

/// How much of what earlier checks have left may stay.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reuse {
    /// Ignored files stay, unless the commit lacks a file that the last one had.
    IgnoredFiles,
    /// Only what is seeded or in `cleanup.discard` stays.
    Caches,
    Nothing,
}

/// Brings the claimed worktree to `commit`, making it if need be. `lines` are the shell lines that will run there.
pub(crate) fn prepare(
    workspace: &Workspace,
    claim: &Claim,
    commit: Oid,
    reuse: Reuse,
    lines: &[&str],
) -> Result<Worktree> {
    let (repo, name) = (&workspace.repo, claim.name());
    let seeds = Seeds::find(workspace)?.without_shared_builds();
    let (mut worktree, checkout) = reserve(workspace, &seeds, name, commit, reuse)?;
    repo.share_filter_keys(&checkout)?;
    repo.check_out_everything(&checkout)?;
    checkout.clear_skip_worktree()?;
    stale::switch(workspace, &worktree, &checkout, commit, reuse == Reuse::Caches)?;
    create::finish_checkout(workspace, &seeds, &mut worktree, &checkout, commit, ExistingSubmodule::Reset)?;
    workspace.reporter.warn_once_on_error(siblings::link(repo, &worktree.path, commit, lines));
    document::write(&workspace.store.check_worktree_file(name), &worktree)?;
    Ok(worktree)
}

/// What the main worktree has that the one for checks lacks, or has otherwise.
pub(crate) fn differences(workspace: &Workspace, worktree: &Worktree) -> Result<Vec<String>> {
    let repo = &workspace.repo;
    let Some(main) = repo.main_checkout().and_then(|main| repo.checkout_at(main)) else { return Ok(Vec::new()) };
    let is_boops = |path: &PathBuf| path.starts_with(WORKTREES_HOME) || path == Path::new(PROJECT_FILE);
    let lacking =
        main.untracked_tops()?.into_iter().filter(|path| !is_boops(path) && !files::exists(&worktree.path.join(path)));
    let edited = main.changes()?.edited.into_iter().filter(|path| !is_boops(path));
    let edited = edited.map(|path| format!("your uncommitted edit to {}", path.display()));
    Ok(lacking.map(|path| path.display().to_string()).chain(edited).collect())
}

/// Goes back to `commit` if a command has switched to a branch there, which the user could not check out meanwhile.
pub(crate) fn release_branch(workspace: &Workspace, worktree: &Worktree, commit: Oid) -> Result<()> {
    let checkout = ownership::verify(&workspace.repo, worktree)?;
    match workspace.repo.head(&checkout.git_dir)? {
        Head::Branch(_) => workspace.repo.reset_to(&checkout, commit),
        Head::Detached(_) => Ok(()),
    }
}

fn reserve(
    workspace: &Workspace,
    seeds: &Seeds,
    name: &Name,
    commit: Oid,
    reuse: Reuse,
) -> Result<(Worktree, Checkout)> {
    let file = workspace.store.check_worktree_file(name);
    let registry = workspace.store.registry_lock().acquire()?;
    let earlier: Option<Worktree> = document::read_or_report(&file, &workspace.reporter)?;
    let mut verified = earlier.as_ref().and_then(|worktree| ownership::verify(&workspace.repo, worktree).ok());
    if let Some(worktree) = &earlier
        && verified.take_if(|checkout| reuse == Reuse::Nothing || is_damaged(&workspace.repo, checkout)).is_some()
    {
        create::erase(workspace, &registry, worktree)?;
    }
    // The configuration and the user's files may have changed, so ports and seeded files are made anew.
    let stale = earlier
        .iter()
        .filter(|_| verified.is_some())
        .flat_map(|worktree| worktree.seeded.iter().map(|path| worktree.path.join(path)));
    stale
        .filter(|path| !files::is_real_directory(path) || linked_packages::is_linked(path))
        .try_for_each(|path| files::remove(&path))?;
    // A registered worktree that is no checkout any more was left behind by a move of the repository. In a copy, it would still be the original's checkout.
    if let Some(worktree) = earlier.as_ref().filter(|worktree| verified.is_none() && !is_any_checkout(&worktree.path))
        && ownership::registration(&workspace.repo, worktree)?.is_some()
    {
        create::erase(workspace, &registry, worktree)?;
    }
    files::remove(&file)?;
    let neighbours = neighbours::lock(&workspace.store);
    let mut reservations = Reservations::read(workspace, &registry)?;
    let (offset, ports) = reservations.reserve(name, OffsetChoice::High, is_listening)?;
    let (path, id) = match earlier.filter(|_| verified.is_some()) {
        Some(worktree) => (worktree.path, worktree.id),
        None => (outside_path(workspace, name), text::random_hex(12)),
    };
    let mut worktree =
        Worktree { name: name.clone(), id, path, offset, ports, env: Default::default(), seeded: Vec::new() };
    worktree.env = reservations.fill_env(workspace, &worktree);
    seeds.require_writable(&worktree.env)?;
    worktree.seeded = seeds.paths(&worktree.variables());
    document::write(&file, &worktree)?;
    drop(neighbours);
    info_exclude::register(workspace, [&worktree])?;
    if let Some(checkout) = verified {
        return Ok((worktree, checkout));
    }
    create::erase(workspace, &registry, &worktree)?;
    // The worktree will hold secrets. In a shared temporary directory, this also fails if another user made the top.
    for directory in files::make_parent(&worktree.path)?.ancestors().take(2) {
        files::set_mode(directory, 0o700)?;
    }
    let checkout = workspace.repo.register(&worktree.path, &Head::Detached(commit))?;
    checkout.set_worktree_id(&worktree.id)?;
    Ok((worktree, checkout))
}

/// Nothing in such a worktree is worth a repair.
pub(crate) fn is_damaged(repo: &Repo, checkout: &Checkout) -> bool {
    !repo.damaged_files(checkout, None).is_empty()
}

/// A copy of the repository has a copy of the record, which names the original's directory.
pub(crate) fn is_ours(workspace: &Workspace, worktree: &Worktree) -> bool {
    ownership::verify(&workspace.repo, worktree).is_ok() || !files::exists(&worktree.path)
}

/// Deletes the worktree with its caches, and frees its ports.
pub(crate) fn discard(workspace: &Workspace, _claim: &Claim, worktree: &Worktree) -> Result<()> {
    let registry = workspace.store.registry_lock().acquire()?;
    if is_ours(workspace, worktree) {
        create::erase(workspace, &registry, worktree)?;
        if let Some(parent) = worktree.path.parent() {
            siblings::remove_if_only_links(parent)?;
        }
    }
    files::remove(&workspace.store.check_worktree_file(&worktree.name))
}
