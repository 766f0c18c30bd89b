//! Choosing the path, branch and ports of each worktree in a batch, and refusing what cannot be made.

use std::path::{Path, PathBuf};

use jiff::{Timestamp, ZonedDateTime};

use super::base::Base;
use super::branch::TakenNames;
use super::own_files;
use super::ports::{OffsetWish, Reservations, is_listening};
use super::seed::Seeds;
use crate::config::Naming;
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, Oid};
use crate::project::Project;
use crate::store::{Mode, Name, Offset, Ports, Record, Site, Stage, Variables, Worker};
use crate::{files, notice, text};

/// A worktree that someone wants.
#[derive(Debug, Clone)]
pub(crate) struct Order {
    pub(crate) name: Name,
    pub(crate) offset: OffsetWish,
    pub(crate) mode: Mode,
    /// This very branch, which may exist. Without it, the name comes from `worktree.branch`.
    pub(crate) branch: Option<Branch>,
    /// Without it, the path comes from `worktree.dir`.
    pub(crate) path: Option<PathBuf>,
    /// Besides those of `[env]`.
    pub(crate) env: Variables,
    pub(crate) takes_spare: bool,
}

impl Order {
    pub(crate) fn new(name: Name, offset: OffsetWish, mode: Mode) -> Order {
        Order { name, offset, mode, branch: None, path: None, env: Variables::new(), takes_spare: true }
    }
}

/// What a batch is made from, read once.
pub(crate) struct Materials {
    pub(crate) base: Base,
    pub(crate) seeds: Seeds,
}

impl Materials {
    pub(crate) fn gather(project: &Project, base: Base) -> Result<Materials> {
        Ok(Materials { base, seeds: Seeds::find(project)? })
    }
}

pub(crate) fn today() -> String {
    ZonedDateTime::now().date().to_string()
}

fn with_naming<T>(project: &Project, name: &Name, fill: impl FnOnce(&Naming) -> T) -> T {
    // The path and the branch go to git as arguments, and must come back as they are recorded.
    let name = project.repo.as_argument(name.as_str());
    fill(&Naming { name: &name, date: &today(), repo: &project.repo.name() })
}

/// What `worktree.dir` gives, with no link followed. `Places::resolve` makes it a place to write.
pub(crate) fn wanted_path(project: &Project, name: &Name) -> PathBuf {
    project.repo.root().join(with_naming(project, name, |naming| project.config.worktree.dir.fill(naming)))
}

/// Where to look for a worktree. A tracked link may have led there, so it is no place to make one.
pub(crate) fn path_for(project: &Project, name: &Name) -> PathBuf {
    files::resolve_parent(&wanted_path(project, name))
}

/// The branch that a new worktree called `name` would get, going by local names.
pub(crate) fn free_branch(project: &Project, name: &Name) -> Result<Branch> {
    TakenNames::new(project.repo.branches()?.keys()).take_free(&templated_branch(project, name)?)
}

pub(crate) fn clashes_with_a_branch(project: &Project, branch: &Branch) -> Result<bool> {
    let taken = TakenNames::new(project.repo.branches()?.keys());
    Ok(taken.above(branch.as_str()).or(taken.at_or_below(branch.as_str())).is_some())
}

fn templated_branch(project: &Project, name: &Name) -> Result<Branch> {
    with_naming(project, name, |naming| project.config.worktree.branch.fill(naming))
}

/// The records that the batch would have. It changes nothing, and holds only under the registry lock.
pub(crate) fn plan(project: &Project, materials: &Materials, orders: &[Order]) -> Result<Vec<Record>> {
    let (repo, base) = (&project.repo, &materials.base);
    let (local, records, checkouts) = (repo.branches()?, project.store.records()?, repo.checkouts()?);
    let mut taken =
        TakenNames::new(local.keys().chain(&base.remote_branches).chain(records.iter().map(|record| &record.branch)));
    let mut reservations = Reservations::read(project)?;

    // Given offsets go first, so that an automatic one cannot take theirs.
    let mut reserved: Vec<(usize, (Offset, Ports))> = Vec::new();
    for given in [true, false] {
        for (index, order) in
            orders.iter().enumerate().filter(|(_, order)| matches!(order.offset, OffsetWish::Given(_)) == given)
        {
            reserved.push((index, reservations.reserve(&order.name, order.offset, is_listening)?));
        }
    }
    reserved.sort_by_key(|(index, _)| *index);

    let (mut planned, mut places) = (Vec::new(), project.places());
    for (order, (_, (offset, ports))) in orders.iter().zip(reserved) {
        let path = places.resolve(&order.path.clone().unwrap_or_else(|| wanted_path(project, &order.name)))?;
        if files::exists(&path) || checkouts.iter().any(|checkout| checkout.path == path) {
            bail!(foreign_path(&order.name, &path, checkouts.iter().any(|checkout| checkout.path == path)));
        }
        let (branch, existing) = match &order.branch {
            Some(branch) => (branch.clone(), check_given_branch(project, &taken, base, branch)?),
            None => (taken.take_free(&templated_branch(project, &order.name)?)?, None),
        };
        let mut site = Site {
            name: order.name.clone(),
            mark: text::random_hex(12),
            path,
            offset,
            ports,
            env: Default::default(),
            seeded: Vec::new(),
        };
        site.env = reservations.fill_env(project, &site);
        site.env.extend(order.env.clone());
        site.seeded = materials.seeds.paths(&site.variables());
        planned.push(Record {
            site,
            stage: Stage::Making,
            mode: order.mode,
            created: Timestamp::now(),
            owns_branch: !local.contains_key(&branch),
            branch,
            target: base.target.clone(),
            start: existing.unwrap_or(base.start),
            set_up: false,
            task: None,
            work_and_flow: None,
            worker: Worker::default(),
        });
    }
    Ok(planned)
}

/// Checks the whole batch before anything is made, and warns of what will be unusual about it.
pub(crate) fn rehearse(project: &Project, materials: &Materials, orders: &[Order]) -> Result<Vec<Record>> {
    // Another command's probe of a port would pass for a listener.
    let _lock = project.store.registry_lock().acquire()?;
    let planned = plan(project, materials, orders)?;
    for (order, record) in orders.iter().zip(&planned) {
        for (key, port) in record
            .site
            .ports
            .iter()
            .filter(|(_, port)| matches!(order.offset, OffsetWish::Given(_)) && is_listening(**port))
        {
            notice::warn(format!("{}: something already listens on port {port} ({key})", order.name));
        }
    }
    if let Some(first) = planned.first() {
        let wanted = templated_branch(project, first.name())?;
        if let Some((directory, _)) = wanted
            .as_str()
            .rsplit_once('/')
            .filter(|_| orders[0].branch.is_none() && !first.branch.as_str().contains('/'))
        {
            notice::warn(format!(
                "a branch stands in the way of the names under {directory}/, so using {}",
                first.branch
            ));
        }
        refuse_tracked_own_files(project, first.start)?;
    }
    Ok(planned)
}

/// Writing them would change tracked files, and the agent would commit that.
fn refuse_tracked_own_files(project: &Project, start: Oid) -> Result<()> {
    let tracked = project.repo.tracked_among(start, &own_files::ALL)?;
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
    let way_out =
        if is_worktree { format!("git worktree remove {quoted}") } else { format!("mv {quoted} {quoted}.old") };
    Kind::Refused
        .because(format!("{} is in the way of {name}, and boop did not make it", path.display()))
        .hint(format!("choose another name, or clear the path with `{way_out}`"))
}

/// The tip of a branch that was asked for by name, if it exists here or on the remote.
fn check_given_branch(project: &Project, taken: &TakenNames, base: &Base, branch: &Branch) -> Result<Option<Oid>> {
    let repo = &project.repo;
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
    if let Some(tip) = repo.tip(branch)? {
        return Ok(Some(tip));
    }
    if let Some(remote) = project.remote()?.filter(|_| base.remote_branches.contains(branch)) {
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
