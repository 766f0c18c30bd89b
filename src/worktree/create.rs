//! Making planned worktrees: register one at a time, check out in parallel, roll back what fails.

use std::collections::HashSet;
use std::path::PathBuf;

use rayon::prelude::*;

use super::allocate::{self, BatchInputs, WorktreeSpec};
use super::baseline::Baseline;
use super::environment::Environment;
use super::seed::{ENV_FILE, Seeds};
use super::{hooks, info_exclude, managed_files, neighbours, ownership, spare};
use crate::config::{Hook, WORKTREES_HOME};
use crate::error::{Context, Result};
use crate::git::{Checkout, ExistingSubmodule, Head, Oid, RefEdit};
use crate::store::{Claim, CreationStage, Record, RegistryLock, Worktree};
use crate::workspace::Workspace;
use crate::{crash, files, text};

/// Makes a worktree for each spec. One that fails leaves nothing.
pub(crate) fn create(
    workspace: &Workspace,
    claims: &[Claim],
    inputs: &BatchInputs,
    specs: &[WorktreeSpec],
) -> Result<Vec<Result<Record>>> {
    allocate::preflight(workspace, inputs, specs)?;
    let environment = Environment::of_repository(&workspace.repo).with("BOOP_TARGET", inputs.base.target.as_str());
    hooks::run(workspace, Hook::PreSpawn, workspace.repo.main_or_root(), &environment).context("nothing was made")?;
    create_more(workspace, claims, inputs, specs)
}

/// A command's later batches, which repeat neither the warnings nor the `pre-spawn` hook.
pub(crate) fn create_more(
    workspace: &Workspace,
    claims: &[Claim],
    inputs: &BatchInputs,
    specs: &[WorktreeSpec],
) -> Result<Vec<Result<Record>>> {
    debug_assert!(specs.iter().all(|spec| claims.iter().any(|claim| *claim.name() == spec.name)));
    if specs.is_empty() {
        return Ok(Vec::new());
    }
    let registered = register_all(workspace, inputs, specs)?;
    let is_copy =
        |checkout: &Checkout, record: &Record| record.start == inputs.base.start && !spare::is_reserved_for(checkout);
    let copies = registered.iter().filter_map(|(made, record)| made.as_ref().ok().filter(|made| is_copy(made, record)));
    if let Err(error) = workspace.repo.check_out_by_copying(&copies.collect::<Vec<_>>()) {
        log::debug!("checking out each worktree by itself: {error:#}");
    }
    let fill = |(checkout, record): (Result<Checkout>, Record)| {
        let made = workspace
            .cancel
            .check()
            .and(checkout)
            .and_then(|checkout| fill(workspace, &inputs.seeds, &record, &checkout));
        if made.is_err() {
            workspace.reporter.warn_on_error(roll_back(workspace, &record));
        }
        made.with_context(|| format!("{} was not made", record.name()))
    };
    Ok(registered.into_par_iter().with_max_len(1).map(fill).collect())
}

/// Plans the batch, and gives each of its worktrees a record, a branch, a git directory and perhaps a spare.
fn register_all(
    workspace: &Workspace,
    inputs: &BatchInputs,
    specs: &[WorktreeSpec],
) -> Result<Vec<(Result<Checkout>, Record)>> {
    let registry = workspace.store.registry_lock().acquire()?;
    let neighbours = neighbours::lock(&workspace.store);
    let planned = allocate::allocate(workspace, &registry, inputs, specs)?;
    // A new branch has nothing to do with the pull request that an earlier one of its name had.
    for (record, _) in
        planned.iter().zip(specs).filter(|(record, spec)| record.owns_branch && spec.remote_tip.is_none())
    {
        workspace.store.forget_proposal(&record.branch);
    }
    workspace.store.keep_reserve();
    info_exclude::register(workspace, planned.iter().map(|record| &record.worktree))?;
    let recorded: Vec<_> = planned.into_iter().map(|record| (workspace.store.save(&record), record)).collect();
    drop(neighbours);
    let files: Vec<_> = recorded.iter().map(|(_, record)| workspace.store.record_dir(record.name()).record()).collect();
    files::sync::files(&files)?;
    crash::point("make-recorded");
    let new = recorded.iter().filter(|(created, record)| created.is_ok() && record.owns_branch);
    // If that fails, each makes its own branch, and the one at fault says why.
    let are_new = create_branches(workspace, &new.map(|(_, record)| record).collect::<Vec<_>>()).is_ok();
    let register = |record: &Record, spec: &WorktreeSpec| {
        let checkout = if are_new && record.owns_branch {
            mark(workspace.repo.register_new_branch(&record.worktree.path, &record.branch)?, record)?
        } else {
            register(workspace, record)?
        };
        if spec.takes_spare {
            spare::reserve(&workspace.store, &checkout)?;
        }
        crash::point("make-spare-reserved");
        Ok(checkout)
    };
    let batch = recorded.into_iter().zip(specs);
    Ok(batch.map(|((created, record), spec)| (created.and_then(|()| register(&record, spec)), record)).collect())
}

/// Finishes a half-made worktree, or puts back the files that a made one lacks.
pub(crate) fn complete(workspace: &Workspace, _claim: &Claim, seeds: &Seeds, record: &Record) -> Result<Record> {
    workspace.places().resolve(&record.worktree.path)?;
    let mut record = record.clone();
    let known: HashSet<_> = record.worktree.seeded.iter().cloned().collect();
    let new = seeds.paths(&record.worktree.variables()).into_iter().filter(|path| !known.contains(path));
    let new: Vec<_> = new.filter(|path| !files::exists(&record.worktree.path.join(path))).collect();
    record.worktree.seeded.extend(new);
    // Stored first, or a removal elsewhere might take the new lines for ones that nothing needs.
    workspace.store.update(record.name(), |stored| stored.worktree.seeded = record.worktree.seeded.clone())?;
    info_exclude::register(workspace, [&record.worktree])?;
    let checkout = if record.stage == CreationStage::Made {
        ownership::verify_on_branch(&workspace.repo, &record)?
    } else {
        let registry = workspace.store.registry_lock().acquire()?;
        match ownership::verify(&workspace.repo, &record.worktree) {
            Ok(checkout) => checkout,
            Err(_) => {
                erase_if_ours(workspace, &registry, &record.worktree).and_then(|()| register(workspace, &record))?
            }
        }
    };
    if checkout.is_checkout_unfinished() && !checkout.has_no_files()? {
        move_stray_files_aside(workspace, &record, &checkout)?;
    }
    fill(workspace, seeds, &record, &checkout)
}

/// Someone may have worked in a half-made worktree, and nothing tells their files from half-written ones.
fn move_stray_files_aside(workspace: &Workspace, record: &Record, checkout: &Checkout) -> Result<()> {
    let (name, aside) = (record.name(), workspace.store.new_damage_directory());
    let (moved, place) = (checkout.files_unlike_head()?, aside.join("files"));
    moved.iter().try_for_each(|file| files::rename(&checkout.path.join(file), &place.join(file)))?;
    if !moved.is_empty() {
        let moved = text::list_paths(&moved);
        workspace.reporter.warn(format!("{name} was never checked out whole; moved {moved} to {}", place.display()));
    }
    if checkout.has_index() {
        files::rename(&checkout.git_dir.join("index"), &aside.join("index"))?;
        // A commit from such an index drops every file that was not added by hand.
        let tip = workspace.repo.head_commit(checkout)?.unwrap_or(record.start);
        let changes = workspace.repo.changes(&[(record.start, tip)])?.concat();
        let deleted: Vec<_> = changes.iter().filter(|one| one.is_deleted).map(|one| one.path.display()).collect();
        if !deleted.is_empty() {
            let deleted = text::list(deleted);
            workspace.reporter.warn(format!("{name} was never checked out whole, and its commits delete {deleted}"));
        }
    }
    Ok(())
}

/// The records share one target.
fn create_branches(workspace: &Workspace, records: &[&Record]) -> Result<()> {
    let Some(first) = records.first() else { return Ok(()) };
    // From an object id, a branch gets no upstream, so no `git push` can reach the target.
    let edits: Vec<_> = records.iter().map(|record| RefEdit::Create(record.branch.to_ref(), record.start)).collect();
    workspace.repo.edit_refs(&edits, &format!("branch: Created from {}", first.target))?;
    crash::point("make-branch-created");
    Ok(())
}

fn register(workspace: &Workspace, record: &Record) -> Result<Checkout> {
    if workspace.repo.tip(&record.branch)?.is_none() {
        create_branches(workspace, &[record])?;
    }
    mark(workspace.repo.register(&record.worktree.path, &Head::Branch(record.branch.clone()))?, record)
}

fn mark(checkout: Checkout, record: &Record) -> Result<Checkout> {
    crash::point("make-registered");
    checkout.mark_checkout_unfinished()?;
    checkout.set_worktree_id(&record.worktree.id)?;
    crash::point("make-marked");
    Ok(checkout)
}

fn fill(workspace: &Workspace, seeds: &Seeds, record: &Record, checkout: &Checkout) -> Result<Record> {
    let mut worktree = record.worktree.clone();
    if record.stage == CreationStage::Making {
        let is_unconfirmed_fork = workspace.store.is_unconfirmed_fork(&record.branch)?;
        if is_unconfirmed_fork {
            checkout.forbid_hooks()?;
        }
        spare::check_out(workspace, checkout, record.start)?;
        crash::point("make-checked-out");
        let aside = workspace.store.new_damage_directory();
        finish_checkout(workspace, seeds, &mut worktree, checkout, record.start, ExistingSubmodule::Kept(&aside))?;
        if !is_unconfirmed_fork {
            workspace.repo.run_post_checkout(checkout, record.start)?;
        }
        Baseline::note(&workspace.store, &Record { worktree: worktree.clone(), ..record.clone() }, &[])?;
    } else {
        seeds.copy_into(&worktree)?;
    }
    managed_files::describe(record)?;
    workspace.store.update(record.name(), |record| {
        record.worktree = worktree;
        record.stage = CreationStage::Made;
    })
}

/// All that comes between the checkout of `commit` and the `post-checkout` hook.
pub(super) fn finish_checkout(
    workspace: &Workspace,
    seeds: &Seeds,
    worktree: &mut Worktree,
    checkout: &Checkout,
    commit: Oid,
    submodules: ExistingSubmodule,
) -> Result<()> {
    // A tracked file is the project's own, even where a sparse checkout leaves it out.
    let might_be_tracked = |path: &&PathBuf| files::exists(&worktree.path.join(path)) || checkout.is_sparse();
    let suspects: Vec<_> = worktree.seeded.iter().filter(might_be_tracked).filter_map(|path| path.to_str()).collect();
    if !suspects.is_empty() {
        let tracked = workspace.repo.tracked_among(commit, &suspects)?;
        if tracked.contains(&ENV_FILE.into()) && !worktree.variables().is_empty() {
            workspace
                .reporter
                .progress(format!("{}: .env is tracked, so the ports are only in the environment", worktree.name));
        }
        worktree.seeded.retain(|path| !tracked.contains(path) || files::is_real_directory(&worktree.path.join(path)));
    }
    workspace.repo.mirror_submodules(checkout, submodules)?;
    seeds.copy_into(worktree)
}

/// Erases a verified worktree, or the directory with at most a `.git` file that a killed registration left.
fn erase_if_ours(workspace: &Workspace, registry: &RegistryLock, worktree: &Worktree) -> Result<()> {
    let dot_git = worktree.path.join(".git");
    let is_only_a_pointer = files::is_real_directory(&worktree.path)
        && files::children(&worktree.path)? == [dot_git.clone()]
        && dot_git.is_file();
    if !is_only_a_pointer && !files::is_missing_or_empty(&worktree.path) {
        ownership::verify(&workspace.repo, worktree)?;
    }
    erase(workspace, registry, worktree)
}

/// Deletes a worktree that holds nobody's work.
pub(super) fn erase(workspace: &Workspace, _registry: &RegistryLock, worktree: &Worktree) -> Result<()> {
    files::remove(&worktree.path)?;
    let registered = workspace
        .repo
        .checkouts()?
        .into_iter()
        .filter(|checkout| checkout.path == worktree.path)
        .map(|checkout| checkout.git_dir);
    let is_named_alike = |git_dir: &PathBuf| {
        git_dir
            .file_name()
            .zip(worktree.path.file_name())
            .is_some_and(|(id, name)| id.as_encoded_bytes().starts_with(name.as_encoded_bytes()))
    };
    registered
        .chain(workspace.repo.unreadable_git_dirs()?.into_iter().filter(is_named_alike))
        .try_for_each(|git_dir| files::remove(&git_dir))
}

/// Takes back a worktree that this command made, and in which no worker has run.
pub(crate) fn roll_back(workspace: &Workspace, record: &Record) -> Result<()> {
    let registry = workspace.store.registry_lock().acquire()?;
    // If a kill cuts this short, the missing files must not pass for deleted ones. A full disk must not stop it.
    if let Ok(checkout) = ownership::verify(&workspace.repo, &record.worktree) {
        let _ = checkout.mark_checkout_unfinished();
        let _ = workspace.store.update(record.name(), |record| record.stage = CreationStage::Making);
    }
    erase_if_ours(workspace, &registry, &record.worktree)?;
    if record.owns_branch && workspace.repo.tip(&record.branch)? == Some(record.start) {
        workspace.repo.edit_refs(&[RefEdit::Delete(record.branch.to_ref(), record.start)], "boop: roll back")?;
    }
    if let Some(parent) = record.worktree.path.parent().filter(|parent| parent.ends_with(WORKTREES_HOME)) {
        files::remove_if_empty(parent);
    }
    files::remove(&workspace.store.record_dir(record.name()).0)?;
    drop(registry);
    info_exclude::prune(workspace)
}
