//! Making planned worktrees: register one at a time, check out in parallel, roll back what fails.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::environment::Environment;
use super::plan::{self, Materials, Order};
use super::seed::{ENV_FILE, Seeds};
use super::{exclude, hooks, own_files, proof, spare};
use crate::config::Hook;
use crate::error::{Context, Result};
use crate::git::{Checkout, Existing, Head, Oid, RefEdit};
use crate::process::interrupt;
use crate::project::Project;
use crate::store::{Lock, Name, Record, Site, Stage};
use crate::{crash, files, notice, text};

pub(crate) const HOME: &str = crate::config::WORKTREES_HOME;

/// Waits until no other command acts on any of the names.
pub(crate) fn claim<'a>(project: &Project, names: impl IntoIterator<Item = &'a Name>) -> Result<Vec<Lock>> {
    // In one order everywhere, so that two commands cannot wait for each other.
    let sorted: std::collections::BTreeSet<_> = names.into_iter().collect();
    crate::process::allow_open_files(sorted.len());
    sorted
        .into_iter()
        .map(|name| {
            project.store.claim_lock(name).acquire_saying(&format!("waiting for another command that acts on {name}"))
        })
        .collect()
}

/// Makes a worktree for each order, whose name the caller has claimed. One that fails leaves nothing.
pub(crate) fn make(project: &Project, materials: &Materials, orders: &[Order]) -> Result<Vec<Result<Record>>> {
    plan::rehearse(project, materials, orders)?;
    let environment = Environment::of_repository(&project.repo).with("BOOP_TARGET", materials.base.target.as_str());
    hooks::run(project, Hook::PreSpawn, project.repo.main_or_root(), &environment).context("nothing was made")?;
    make_more(project, materials, orders)
}

/// A command's later batches, which repeat neither the warnings nor the `pre-spawn` hook.
pub(crate) fn make_more(project: &Project, materials: &Materials, orders: &[Order]) -> Result<Vec<Result<Record>>> {
    if orders.is_empty() {
        return Ok(Vec::new());
    }
    let registered = register_all(project, materials, orders)?;
    let is_twin = |checkout: &Checkout, record: &Record| {
        record.start == materials.base.start && !spare::is_reserved_for(checkout)
    };
    let twins = registered.iter().filter_map(|(made, record)| made.as_ref().ok().filter(|made| is_twin(made, record)));
    if let Err(error) = project.repo.check_out_twins(&twins.collect::<Vec<_>>()) {
        notice::trace(format!("checking out each worktree by itself: {error:#}"));
    }
    let fill = |(checkout, record): (Result<Checkout>, Record)| {
        let made =
            interrupt::check().and(checkout).and_then(|checkout| fill(project, &materials.seeds, &record, &checkout));
        if made.is_err() {
            notice::warn_on_error(roll_back(project, &record));
        }
        made.with_context(|| format!("{} was not made", record.name()))
    };
    Ok(registered.into_par_iter().with_max_len(1).map(fill).collect())
}

/// Plans the batch, and gives each of its worktrees a record, a branch, a git directory and perhaps a spare.
fn register_all(project: &Project, materials: &Materials, orders: &[Order]) -> Result<Vec<(Result<Checkout>, Record)>> {
    let _lock = project.store.registry_lock().acquire()?;
    let planned = plan::plan(project, materials, orders)?;
    project.store.keep_reserve();
    hide(project, planned.iter().map(|record| &record.site))?;
    let recorded: Vec<_> = planned.into_iter().map(|record| (project.store.save(&record), record)).collect();
    let files: Vec<_> = recorded.iter().map(|(_, record)| project.store.folder(record.name()).record()).collect();
    files::sync::files(&files)?;
    crash::point("make-recorded");
    let new = recorded.iter().filter(|(created, record)| created.is_ok() && record.owns_branch);
    // If that fails, each makes its own branch, and the one at fault says why.
    let are_new = create_branches(project, &new.map(|(_, record)| record).collect::<Vec<_>>()).is_ok();
    let register = |record: &Record, order: &Order| {
        let checkout = if are_new && record.owns_branch {
            mark(project.repo.register_new_branch(&record.site.path, &record.branch)?, record)?
        } else {
            register(project, record)?
        };
        order.takes_spare.then(|| spare::reserve(&project.store, &checkout)).transpose()?;
        crash::point("make-spare-reserved");
        Ok(checkout)
    };
    let batch = recorded.into_iter().zip(orders);
    Ok(batch.map(|((created, record), order)| (created.and_then(|()| register(&record, order)), record)).collect())
}

/// Finishes a half-made worktree, or puts back the files that a made one lacks.
pub(crate) fn complete(project: &Project, seeds: &Seeds, record: &Record) -> Result<Record> {
    project.places().resolve(&record.site.path)?;
    let mut record = record.clone();
    let known: HashSet<_> = record.site.seeded.iter().cloned().collect();
    let new = seeds.paths(&record.site.variables()).into_iter().filter(|path| !known.contains(path));
    let new: Vec<_> = new.filter(|path| !files::exists(&record.site.path.join(path))).collect();
    record.site.seeded.extend(new);
    hide(project, [&record.site])?;
    let checkout = if record.stage == Stage::Made {
        proof::of(&project.repo, &record)?
    } else {
        let _lock = project.store.registry_lock().acquire()?;
        match proof::of_site(&project.repo, &record.site) {
            Ok(checkout) => checkout,
            Err(_) => erase_if_ours(project, &record.site).and_then(|()| register(project, &record))?,
        }
    };
    if checkout.is_unfilled() && !checkout.has_no_files()? {
        clear_the_way(project, &record, &checkout)?;
    }
    fill(project, seeds, &record, &checkout)
}

/// Someone may have worked in a half-made worktree, and nothing tells their files from half-written ones.
fn clear_the_way(project: &Project, record: &Record, checkout: &Checkout) -> Result<()> {
    let (name, aside) = (record.name(), project.store.new_place_for_damage());
    let (moved, place) = (checkout.files_unlike_head()?, aside.join("files"));
    moved.iter().try_for_each(|file| files::rename(&checkout.path.join(file), &place.join(file)))?;
    if !moved.is_empty() {
        let moved = text::list(moved.iter().map(|file| file.display()));
        notice::warn(format!("{name} was never checked out whole; moved {moved} to {}", place.display()));
    }
    if checkout.has_index() {
        files::rename(&checkout.git_dir.join("index"), &aside.join("index"))?;
        // A commit from such an index drops every file that was not added by hand.
        let tip = project.repo.head_commit(checkout)?.unwrap_or(record.start);
        let changes = project.repo.changes(&[(record.start, tip)])?.concat();
        let deleted: Vec<_> = changes.iter().filter(|one| one.is_deleted).map(|one| one.path.display()).collect();
        if !deleted.is_empty() {
            let deleted = text::list(deleted);
            notice::warn(format!("{name} was never checked out whole, and its commits delete {deleted}"));
        }
    }
    Ok(())
}

/// Registers all that boop puts in the sites, and the sites themselves, in `info/exclude`.
pub(crate) fn hide<'a>(project: &Project, sites: impl IntoIterator<Item = &'a Site> + Clone) -> Result<()> {
    let mut paths = vec![PathBuf::from(HOME)];
    paths.extend(own_files::with_seeded(sites.clone()));
    if let Some(main) = project.repo.main_checkout() {
        let nested = sites.into_iter().filter_map(|site| site.path.strip_prefix(main).ok());
        paths.extend(nested.filter(|path| !path.starts_with(HOME)).map(Path::to_owned));
    }
    exclude::register(&project.repo, &project.store, &paths)
}

/// The records share one target.
fn create_branches(project: &Project, records: &[&Record]) -> Result<()> {
    let Some(first) = records.first() else { return Ok(()) };
    // From an object id, a branch gets no upstream, so no `git push` can reach the target.
    let edits: Vec<_> = records.iter().map(|record| RefEdit::Create(record.branch.to_ref(), record.start)).collect();
    project.repo.edit_refs(&edits, &format!("branch: Created from {}", first.target))?;
    crash::point("make-branch-created");
    Ok(())
}

fn register(project: &Project, record: &Record) -> Result<Checkout> {
    if project.repo.tip(&record.branch)?.is_none() {
        create_branches(project, &[record])?;
    }
    mark(project.repo.register(&record.site.path, &Head::Branch(record.branch.clone()))?, record)
}

fn mark(checkout: Checkout, record: &Record) -> Result<Checkout> {
    crash::point("make-registered");
    checkout.set_unfilled()?;
    checkout.set_mark(&record.site.mark)?;
    crash::point("make-marked");
    Ok(checkout)
}

fn fill(project: &Project, seeds: &Seeds, record: &Record, checkout: &Checkout) -> Result<Record> {
    let mut site = record.site.clone();
    if record.stage == Stage::Making {
        spare::check_out(project, checkout, record.start)?;
        crash::point("make-checked-out");
        let aside = project.store.new_place_for_damage();
        furnish(project, seeds, &mut site, checkout, record.start, Existing::Kept(&aside))?;
    } else {
        seeds.plant(&site)?;
    }
    own_files::describe(record)?;
    project.store.update(record.name(), |record| {
        record.site = site;
        record.stage = Stage::Made;
    })
}

/// All that follows the checkout of `commit`.
pub(super) fn furnish(
    project: &Project,
    seeds: &Seeds,
    site: &mut Site,
    checkout: &Checkout,
    commit: Oid,
    submodules: Existing,
) -> Result<()> {
    // A tracked file is the project's own, even where a sparse checkout leaves it out.
    let might_be_tracked = |path: &&PathBuf| files::exists(&site.path.join(path)) || checkout.is_sparse();
    let suspects: Vec<_> = site.seeded.iter().filter(might_be_tracked).filter_map(|path| path.to_str()).collect();
    if !suspects.is_empty() {
        let tracked = project.repo.tracked_among(commit, &suspects)?;
        if tracked.contains(&ENV_FILE.into()) && !site.variables().is_empty() {
            notice::progress(format!("{}: .env is tracked, so the ports are only in the environment", site.name));
        }
        site.seeded.retain(|path| !tracked.contains(path) || files::is_real_directory(&site.path.join(path)));
    }
    project.repo.mirror_submodules(checkout, submodules)?;
    seeds.plant(site)?;
    project.repo.run_post_checkout(checkout, commit)
}

/// Erases a proven site, or the directory with at most a `.git` file that a killed registration left.
fn erase_if_ours(project: &Project, site: &Site) -> Result<()> {
    let dot_git = site.path.join(".git");
    let is_only_a_pointer =
        files::is_real_directory(&site.path) && files::children(&site.path)? == [dot_git.clone()] && dot_git.is_file();
    if !is_only_a_pointer && !files::is_missing_or_empty(&site.path) {
        proof::of_site(&project.repo, site)?;
    }
    erase(project, site)
}

/// Deletes a site that holds nobody's work. The caller holds the registry lock.
pub(super) fn erase(project: &Project, site: &Site) -> Result<()> {
    files::remove(&site.path)?;
    let registered = project
        .repo
        .checkouts()?
        .into_iter()
        .filter(|checkout| checkout.path == site.path)
        .map(|checkout| checkout.git_dir);
    let is_named_alike = |git_dir: &PathBuf| {
        git_dir
            .file_name()
            .zip(site.path.file_name())
            .is_some_and(|(id, name)| id.as_encoded_bytes().starts_with(name.as_encoded_bytes()))
    };
    registered
        .chain(project.repo.unreadable_git_dirs()?.into_iter().filter(is_named_alike))
        .try_for_each(|git_dir| files::remove(&git_dir))
}

/// Takes back a worktree that this command made, and in which no worker has run.
pub(crate) fn roll_back(project: &Project, record: &Record) -> Result<()> {
    let _lock = project.store.registry_lock().acquire()?;
    // If a kill cuts this short, the missing files must not pass for deleted ones. A full disk must not stop it.
    if let Ok(checkout) = proof::of_site(&project.repo, &record.site) {
        let _ = checkout.set_unfilled();
        let _ = project.store.update(record.name(), |record| record.stage = Stage::Making);
    }
    erase_if_ours(project, &record.site)?;
    if record.owns_branch && project.repo.tip(&record.branch)? == Some(record.start) {
        project.repo.edit_refs(&[RefEdit::Delete(record.branch.to_ref(), record.start)], "boop: roll back")?;
    }
    if let Some(parent) = record.site.path.parent().filter(|parent| parent.ends_with(HOME)) {
        files::remove_if_empty(parent);
    }
    files::remove(&project.store.folder(record.name()).0)
}
