//! `worktree adopt`: giving a record to a worktree that git or another tool has made. Nothing in it is overwritten.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::baseline::Baseline;
use super::ports::{OffsetChoice, Reservations, is_listening};
use super::seed::{ENV_FILE, Seeds};
use super::{allocate, info_exclude, managed_files, neighbours};
use crate::error::{Context, Kind, Result, bail};
use crate::git::{Branch, Checkout, Head, Repo};
use crate::store::{CreatedBy, CreationStage, Name, Record, Variables, Worker, Worktree};
use crate::text::{self, ShownPath, quote};
use crate::workspace::Workspace;
use crate::{branch, crash, files};

/// A worktree that is not boop's.
#[derive(Clone, PartialEq, Serialize, JsonSchema)]
pub(crate) struct OtherWorktree {
    pub(crate) path: ShownPath,
    /// Null with a detached HEAD.
    pub(crate) branch: Option<Branch>,
}

pub(crate) fn describe(repo: &Repo, checkout: Checkout) -> OtherWorktree {
    let branch = if let Ok(Head::Branch(branch)) = repo.head(&checkout.git_dir) { Some(branch) } else { None };
    OtherWorktree { path: ShownPath(checkout.path), branch }
}

/// The linked worktrees that are there, and that boop did not make.
pub(crate) fn others(workspace: &Workspace) -> Result<Vec<OtherWorktree>> {
    let repo = &workspace.repo;
    let is_other =
        |it: &Checkout| it.worktree_id().is_none() && Some(&*it.path) != repo.main_checkout() && it.is_attached();
    Ok(repo.checkouts()?.into_iter().filter(is_other).map(|checkout| describe(repo, checkout)).collect())
}

pub(crate) fn adopt(
    workspace: &Workspace,
    other: &OtherWorktree,
    target: &Branch,
    seeds: &Seeds,
    dry_run: bool,
) -> Result<Record> {
    let (repo, store, path) = (&workspace.repo, &workspace.store, &other.path.0);
    let checkout = repo.checkout_at(path).context("it is no longer a worktree")?;
    let Some(branch) = &other.branch else {
        let hint = format!("give it one: git -C {} switch -c BRANCH", quote(path.display()));
        bail!(Kind::Refused.because("it is on no branch").hint(hint));
    };
    if branch == target {
        bail!(
            Kind::Refused.because(format!("its branch {branch} is the target")).hint("name another target with --base")
        );
    }
    // An interrupted `adopt` has left a record, and no mark.
    let earlier = store.records()?.into_iter().find(|record| record.worktree.path == *path);
    let name =
        earlier.as_ref().map_or_else(|| free_name(workspace, other, branch), |record| Ok(record.name().clone()))?;
    let _claim = store.claim(&name)?;
    let record = match earlier {
        Some(record) if record.branch == *branch && record.stage == CreationStage::Made => record,
        Some(_) => bail!(
            Kind::Refused
                .because(format!("boop has a record of {name} at that path, for another branch"))
                .hint("`git boop doctor` says how to go on")
        ),
        None => register(workspace, name, &checkout, (branch, target), seeds, dry_run)?,
    };
    if !dry_run {
        crash::point("adopt-recorded");
        info_exclude::register(workspace, [&record.worktree])?;
        seeds.copy_into(&record.worktree)?;
        Baseline::note(store, &record, &[])?;
        managed_files::describe(&record)?;
        checkout.set_worktree_id(&record.worktree.id)?;
    }
    Ok(record)
}

/// That of its directory, or else of its branch. Some tools call every directory the same.
fn free_name(workspace: &Workspace, other: &OtherWorktree, branch: &Branch) -> Result<Name> {
    let directory = other.path.0.file_name().unwrap_or_default().to_string_lossy();
    let repository = workspace.repo.name();
    let own_part = directory.strip_prefix(&repository).and_then(|rest| rest.strip_prefix(['.', '-', '_']));
    let words = own_part.into_iter().chain([&*directory, branch.as_str()]).filter(|word| *word != repository);
    let numbered = (2..100).map(|number| format!("worktree-{number}"));
    let taken: Vec<_> = workspace.store.names()?.iter().map(|name| text::folded(name.as_str())).collect();
    let mut names = words.map(str::to_owned).chain(numbered).filter_map(|word| Name::from_word(&word).ok());
    names.find(|name| !taken.contains(&text::folded(name.as_str()))).context("no name is free for it")
}

fn register(
    workspace: &Workspace,
    name: Name,
    checkout: &Checkout,
    (branch, target): (&Branch, &Branch),
    seeds: &Seeds,
    dry_run: bool,
) -> Result<Record> {
    let (repo, store, path) = (&workspace.repo, &workspace.store, checkout.path.clone());
    let tip = repo.tip(branch)?.context("its branch has no commit")?;
    let target_tip =
        branch::base::target_tip(workspace, target)?.with_context(|| format!("there is no branch {target}"))?;
    let start = repo.merge_base(target_tip, tip)?.with_context(|| format!("its history is unrelated to {target}"))?;
    allocate::refuse_tracked_own_files(workspace, tip)?;
    path.to_str().context("its path is not UTF-8, so boop cannot record it")?;
    // boop would hide these from git, and later write over them.
    if let Some(file) = managed_files::ALL.iter().find(|file| files::exists(&path.join(file))) {
        bail!(Kind::Refused.because(format!("it has a file {file}, as boop writes one")).hint("rename or remove that"));
    }

    let (registry, _neighbours) = (store.registry_lock().acquire()?, neighbours::lock(store));
    if store.find(&name)?.is_some() {
        bail!(Kind::Refused.because(format!("another command has just taken the name {name}")).hint("try again"));
    }
    let mut reservations = Reservations::read(workspace, &registry)?;
    let (offset, ports) = reservations.reserve(&name, OffsetChoice::Lowest, is_listening)?;
    let mut worktree =
        Worktree { name, id: text::random_hex(12), path, offset, ports, env: Variables::new(), seeded: Vec::new() };
    worktree.env = reservations.fill_env(workspace, &worktree);
    seeds.require_writable(&worktree.env)?;
    let (present, mut missing): (Vec<_>, Vec<_>) =
        seeds.paths(&worktree.variables()).into_iter().partition(|seed| files::exists(&worktree.path.join(seed)));
    let tracked = repo.tracked_among(tip, &Vec::from_iter(missing.iter().filter_map(|seed| seed.to_str())))?;
    missing.retain(|seed| !tracked.contains(seed));
    if present.contains(&ENV_FILE.into()) && !worktree.ports.is_empty() {
        workspace
            .reporter
            .progress(format!("{}: its .env stays as it is, so the ports are only in the environment", worktree.name));
    }
    let record = Record {
        worktree: Worktree { seeded: missing, ..worktree },
        // Never `Making`, in which a worktree's files count as nobody's work.
        stage: CreationStage::Made,
        mode: CreatedBy::Worktree,
        created: Timestamp::now(),
        branch: branch.clone(),
        owns_branch: false,
        target: target.clone(),
        start,
        set_up: true,
        task: None,
        is_cancelled: false,
        work_and_flow: None,
        worker: Worker::default(),
    };
    if !dry_run {
        store.save(&record)?;
    }
    Ok(record)
}
