//! Worktrees that boop keeps for itself. They have no branch, and nothing in them is anybody's work.

use std::path::PathBuf;

use super::ports::{OffsetWish, Reservations, is_listening};
use super::seed::Seeds;
use super::{make, proof};
use crate::error::Result;
use crate::git::{Checkout, Head, Oid, Repo, is_any_checkout};
use crate::project::Project;
use crate::store::{Name, Site, document};
use crate::{files, text};

/// A place outside the main worktree, where tools that search upwards find none of its files.
fn outside_path(project: &Project, name: &Name) -> PathBuf {
    let repo = &project.repo;
    let key = text::digest(repo.common_dir().as_os_str().as_encoded_bytes());
    let cache = files::xdg_directory("XDG_CACHE_HOME", ".cache").map(|cache| files::resolve(&cache.join("boop")));
    let temporary =
        || files::resolve(&std::env::temp_dir().join(format!("boop-{}", rustix::process::getuid().as_raw())));
    let home = cache.filter(|cache| !cache.starts_with(repo.main_or_root())).unwrap_or_else(temporary);
    home.join(format!("{}-{}", repo.name(), &key[..12])).join(name.as_str().trim_start_matches('+'))
}

/// Brings the worktree called `name` to `commit`, making it if need be. Its ignored files stay.
///
/// The caller holds a lock for the name.
pub(crate) fn prepare(project: &Project, name: &Name, commit: Oid) -> Result<Site> {
    let seeds = Seeds::find(project)?;
    let (mut site, checkout) = reserve(project, &seeds, name, commit)?;
    project.repo.check_out_everything(&checkout)?;
    checkout.clear_skip_worktree()?;
    project.repo.reset_to(&checkout, commit)?;
    make::furnish(project, &seeds, &mut site, &checkout, commit, crate::git::Existing::Reset)?;
    document::write(&project.store.own_site_file(name), &site)?;
    Ok(site)
}

/// Goes back to `commit` if a command has switched to a branch there, which the user could not check out meanwhile.
pub(crate) fn release_branch(project: &Project, site: &Site, commit: Oid) -> Result<()> {
    let checkout = proof::of_site(&project.repo, site)?;
    match project.repo.head(&checkout.git_dir)? {
        Head::Branch(_) => project.repo.reset_to(&checkout, commit),
        Head::Detached(_) => Ok(()),
    }
}

fn reserve(project: &Project, seeds: &Seeds, name: &Name, commit: Oid) -> Result<(Site, Checkout)> {
    let file = project.store.own_site_file(name);
    let _lock = project.store.registry_lock().acquire()?;
    let earlier: Option<Site> = document::read_or_report(&file)?;
    let mut proven = earlier.as_ref().and_then(|site| proof::of_site(&project.repo, site).ok());
    if let Some(site) = &earlier
        && proven.take_if(|checkout| is_damaged(&project.repo, checkout)).is_some()
    {
        make::erase(project, site)?;
    }
    // The configuration and the user's files may have changed, so ports and seeded files are made anew.
    let stale = earlier
        .iter()
        .filter(|_| proven.is_some())
        .flat_map(|site| site.seeded.iter().map(|path| site.path.join(path)));
    stale.filter(|path| !files::is_real_directory(path)).try_for_each(|path| files::remove(&path))?;
    // It is what a move of the repository left behind. In a copy, it would still be the original's checkout.
    if let Some(site) = earlier.as_ref().filter(|site| proven.is_none() && !is_any_checkout(&site.path))
        && proof::registration(&project.repo, site)?.is_some()
    {
        make::erase(project, site)?;
    }
    files::remove(&file)?;

    let mut reservations = Reservations::read(project)?;
    let (offset, ports) = reservations.reserve(name, OffsetWish::High, is_listening)?;
    let (path, mark) = match earlier.filter(|_| proven.is_some()) {
        Some(site) => (site.path, site.mark),
        None => (outside_path(project, name), text::random_hex(12)),
    };
    let mut site = Site { name: name.clone(), mark, path, offset, ports, env: Default::default(), seeded: Vec::new() };
    site.env = reservations.fill_env(project, &site);
    site.seeded = seeds.paths(&site.variables());
    document::write(&file, &site)?;
    make::hide(project, [&site])?;
    if let Some(checkout) = proven {
        return Ok((site, checkout));
    }
    make::erase(project, &site)?;
    // It holds secrets. In a shared temporary directory, this also fails if another user made the top.
    for directory in files::make_parent(&site.path)?.ancestors().take(2) {
        files::set_mode(directory, 0o700)?;
    }
    let checkout = project.repo.register(&site.path, &Head::Detached(commit))?;
    checkout.set_mark(&site.mark)?;
    Ok((site, checkout))
}

/// Nothing in such a worktree is worth a repair.
pub(crate) fn is_damaged(repo: &Repo, checkout: &Checkout) -> bool {
    !repo.damaged_files(checkout, None).is_empty()
}

/// A copy of the repository has a copy of the record, which names the original's directory.
pub(crate) fn is_ours(project: &Project, site: &Site) -> bool {
    proof::of_site(&project.repo, site).is_ok() || !files::exists(&site.path)
}

/// Deletes the worktree with its caches, and frees its ports. The caller holds a lock for its name.
pub(crate) fn discard(project: &Project, site: &Site) -> Result<()> {
    let _lock = project.store.registry_lock().acquire()?;
    if is_ours(project, site) {
        make::erase(project, site)?;
        site.path.parent().map(files::remove_if_empty);
    }
    files::remove(&project.store.own_site_file(&site.name))
}
