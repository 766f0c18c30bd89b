//! Choosing the path, branch and ports of each worktree in a batch, and refusing what cannot be made.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::managed_files;
use super::ports::{OffsetChoice, Reservations, is_listening};
use super::seed::Seeds;
use crate::branch::base::Base;
use crate::branch::disambiguate::TakenNames;
use crate::config::{self, Naming};
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, Oid};
use crate::store::{CreatedBy, CreationStage, Name, Offset, Ports, Record, RegistryLock, Variables, Worker, Worktree};
use crate::workspace::Workspace;
use crate::{files, text};

/// A worktree that someone wants.
#[derive(Debug, Clone)]
pub(crate) struct WorktreeSpec {
    pub(crate) name: Name,
    pub(crate) offset: OffsetChoice,
    pub(crate) mode: CreatedBy,
    /// This very branch, which may exist. Without it, the name comes from `worktree.branch`.
    pub(crate) branch: Option<Branch>,
    /// Where `branch` starts if it exists only on a remote.
    pub(crate) remote_tip: Option<Oid>,
    /// Without it, the path comes from `worktree.dir`.
    pub(crate) path: Option<PathBuf>,
    /// Besides those of `[env]`.
    pub(crate) env: Variables,
    pub(crate) takes_spare: bool,
}

impl WorktreeSpec {
    pub(crate) fn new(name: Name, offset: OffsetChoice, mode: CreatedBy) -> WorktreeSpec {
        WorktreeSpec {
            name,
            offset,
            mode,
            branch: None,
            remote_tip: None,
            path: None,
            env: Variables::new(),
            takes_spare: true,
        }
    }
}

/// What a batch is made from, read once.
pub(crate) struct BatchInputs {
    pub(crate) base: Base,
    pub(crate) seeds: Seeds,
}

impl BatchInputs {
    pub(crate) fn gather(workspace: &Workspace, base: Base) -> Result<BatchInputs> {
        Ok(BatchInputs { base, seeds: Seeds::find(workspace)? })
    }
}

fn with_naming<T>(workspace: &Workspace, name: &Name, fill: impl FnOnce(&Naming) -> T) -> T {
    // The path and the branch go to git as arguments, and must come back as they are recorded.
    let name = workspace.repo.as_argument(name.as_str());
    fill(&Naming { name: &name, date: &config::today(), repo: &workspace.repo.name() })
}

/// What `worktree.dir` gives, with no link followed. `TrustedPlaces::resolve` makes it a place to write.
pub(crate) fn wanted_path(workspace: &Workspace, name: &Name) -> PathBuf {
    workspace.repo.root().join(with_naming(workspace, name, |naming| workspace.config.worktree.dir.fill(naming)))
}

/// Where to look for a worktree. A tracked link may have led there, so it is no place to make one.
pub(crate) fn path_for(workspace: &Workspace, name: &Name) -> PathBuf {
    files::resolve_parent(&wanted_path(workspace, name))
}

/// The branch that a new worktree called `name` would get, going by local names.
pub(crate) fn free_branch(workspace: &Workspace, name: &Name) -> Result<Branch> {
    TakenNames::new(workspace.repo.branches()?.keys()).take_free(&templated_branch(workspace, name)?)
}

pub(crate) fn clashes_with_a_branch(workspace: &Workspace, branch: &Branch) -> Result<bool> {
    let taken = TakenNames::new(workspace.repo.branches()?.keys());
    Ok(taken.above(branch.as_str()).or(taken.at_or_below(branch.as_str())).is_some())
}

fn templated_branch(workspace: &Workspace, name: &Name) -> Result<Branch> {
    with_naming(workspace, name, |naming| workspace.config.worktree.branch.fill(naming))
}

/// The records that the batch would have. It changes nothing.
pub(crate) fn allocate(
    workspace: &Workspace,
    registry: &RegistryLock,
    inputs: &BatchInputs,
    specs: &[WorktreeSpec],
) -> Result<Vec<Record>> {
    let (repo, base) = (&workspace.repo, &inputs.base);
    let (local, records, checkouts) = (repo.branches()?, workspace.store.records()?, repo.checkouts()?);
    let mut taken =
        TakenNames::new(local.keys().chain(&base.remote_branches).chain(records.iter().map(|record| &record.branch)));
    let mut reservations = Reservations::read(workspace, registry)?;

    // Given offsets go first, so that an automatic one cannot take theirs.
    let mut reserved: Vec<(usize, (Offset, Ports))> = Vec::new();
    for given in [true, false] {
        for (index, spec) in
            specs.iter().enumerate().filter(|(_, spec)| matches!(spec.offset, OffsetChoice::Given(_)) == given)
        {
            reserved.push((index, reservations.reserve(&spec.name, spec.offset, is_listening)?));
        }
    }
    reserved.sort_by_key(|(index, _)| *index);

    let (mut planned, mut places) = (Vec::new(), workspace.places());
    for (spec, (_, (offset, ports))) in specs.iter().zip(reserved) {
        let path = places.resolve(&spec.path.clone().unwrap_or_else(|| wanted_path(workspace, &spec.name)))?;
        if files::exists(&path) || checkouts.iter().any(|checkout| checkout.path == path) {
            bail!(foreign_path(&spec.name, &path, checkouts.iter().any(|checkout| checkout.path == path)));
        }
        if path.to_str().is_none() {
            let message = format!("the path {} is not UTF-8, so boop cannot record it", path.display());
            bail!(
                Kind::InvalidInput.because(message).hint("rename that directory, or set worktree.dir to another place")
            );
        }
        let (branch, existing) = match &spec.branch {
            Some(branch) => (branch.clone(), check_given_branch(workspace, &taken, base, branch, spec.remote_tip)?),
            None => (taken.take_free(&templated_branch(workspace, &spec.name)?)?, None),
        };
        let mut worktree = Worktree {
            name: spec.name.clone(),
            id: text::random_hex(12),
            path,
            offset,
            ports,
            env: Default::default(),
            seeded: Vec::new(),
        };
        worktree.env = reservations.fill_env(workspace, &worktree);
        worktree.env.extend(spec.env.clone());
        inputs.seeds.require_writable(&worktree.env)?;
        worktree.seeded = inputs.seeds.paths(&worktree.variables());
        planned.push(Record {
            worktree,
            stage: CreationStage::Making,
            mode: spec.mode,
            created: Timestamp::now(),
            owns_branch: !local.contains_key(&branch),
            branch,
            target: base.target.clone(),
            start: existing.unwrap_or(base.start),
            set_up: false,
            task: None,
            is_cancelled: false,
            work_and_flow: None,
            worker: Worker::default(),
        });
    }
    Ok(planned)
}

/// Checks the whole batch before anything is made, and warns of what will be unusual about it.
pub(crate) fn preflight(workspace: &Workspace, inputs: &BatchInputs, specs: &[WorktreeSpec]) -> Result<Vec<Record>> {
    // Another command's probe of a port would pass for a listener.
    let registry = workspace.store.registry_lock().acquire()?;
    let planned = allocate(workspace, &registry, inputs, specs)?;
    for (spec, record) in specs.iter().zip(&planned) {
        for (key, port) in record
            .worktree
            .ports
            .iter()
            .filter(|(_, port)| matches!(spec.offset, OffsetChoice::Given(_)) && is_listening(**port))
        {
            workspace.reporter.warn(format!("{}: something already listens on port {port} ({key})", spec.name));
        }
    }
    if let Some(first) = planned.first() {
        let wanted = templated_branch(workspace, first.name())?;
        if let Some((directory, _)) = wanted
            .as_str()
            .rsplit_once('/')
            .filter(|_| specs[0].branch.is_none() && !first.branch.as_str().contains('/'))
        {
            workspace
                .reporter
                .warn(format!("a branch stands in the way of the names under {directory}/, so using {}", first.branch));
        }
        refuse_tracked_own_files(workspace, first.start)?;
    }
    Ok(planned)
}

/// Writing them would change tracked files, and the agent would commit that.
pub(super) fn refuse_tracked_own_files(workspace: &Workspace, start: Oid) -> Result<()> {
    let tracked = workspace.repo.tracked_among(start, &managed_files::ALL)?;
    if !tracked.is_empty() {
        let names: Vec<_> = tracked.iter().map(|path| path.to_string_lossy()).collect();
        let message =
            format!("commit {} tracks {}, which boop writes in every worktree", start.short(), names.join(", "));
        bail!(Kind::Refused.because(message).hint(format!("run `git rm -r --cached {}` and commit", names.join(" "))));
    }
    Ok(())
}

fn foreign_path(name: &Name, path: &Path, is_worktree: bool) -> crate::error::Failure {
    let quoted = text::quote(path.display());
    let adopt =
        if is_worktree { format!("take it over with `git boop worktree adopt {quoted}`, ") } else { String::new() };
    let way_out =
        if is_worktree { format!("git worktree remove {quoted}") } else { format!("mv {quoted} {quoted}.old") };
    Kind::Refused
        .because(format!("{} is in the way of {name}, and boop did not make it", path.display()))
        .hint(format!("choose another name, {adopt}or clear the path with `{way_out}`"))
}

/// The tip of a branch that was asked for by name, if it exists here or on the remote.
fn check_given_branch(
    workspace: &Workspace,
    taken: &TakenNames,
    base: &Base,
    branch: &Branch,
    remote_tip: Option<Oid>,
) -> Result<Option<Oid>> {
    let repo = &workspace.repo;
    if let Some(checkout) = repo.checkouts_of(branch)?.first() {
        let message = format!("branch {branch} is in use in {}", checkout.path.display());
        bail!(Kind::Refused.because(message).hint("work there, or leave out --branch to get a new branch"));
    }
    if *branch == base.target {
        bail!(
            Kind::Refused
                .because(format!("{branch} is the target itself"))
                .hint("name another branch, or another target with --base")
        );
    }
    if let Some(tip) = repo.tip(branch)?.or(remote_tip) {
        return Ok(Some(tip));
    }
    if let Some(remote) = workspace.remote()?.filter(|_| base.remote_branches.contains(branch)) {
        let message = format!("{remote} has a branch {branch}, which has not been fetched");
        return Ok(Some(
            repo.read_ref(&remote.tracking_ref(branch))?
                .ok_or(Kind::NotFound.because(message).hint("leave out --no-fetch"))?,
        ));
    }
    if let Some(other) = taken.above(branch.as_str()).or(taken.at_or_below(branch.as_str())) {
        bail!(
            Kind::Refused
                .because(format!("branch {branch} cannot exist beside the branch {other}"))
                .hint("choose another name")
        );
    }
    Ok(None)
}
