//! `worktree add`: one worktree with no worker, made or reused.

use super::base::{self, Network};
use super::environment::Environment;
use super::plan::{self, Materials, Order};
use super::ports::OffsetWish;
use super::seed::Seeds;
use super::{hooks, make};
use crate::config::{Hook, Origin, Use};
use crate::error::{Context, Kind, Result, bail};
use crate::git::{Branch, Oid};
use crate::project::Project;
use crate::store::{Mode, Name, Offset, Record};
use crate::{notice, text};

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) name: Name,
    pub(crate) offset: Option<Offset>,
    pub(crate) branch: Option<Branch>,
    pub(crate) at: Option<String>,
    pub(crate) require_clean: bool,
    pub(crate) network: Network,
    pub(crate) dry_run: bool,
}

pub(crate) fn add(project: &Project, request: &Request) -> Result<Record> {
    project.config.require_trust(Use::Worktree)?;
    if request.require_clean {
        require_clean_main(project)?;
    }
    let request = &Request {
        branch: request.branch.as_ref().map(|branch| local_name(project, branch)).transpose()?,
        ..request.clone()
    };
    let at = request.at.as_deref().map(|revision| resolve(project, revision)).transpose()?;
    let _claim = make::claim(project, [&request.name])?;
    let record = match project.store.find(&request.name)? {
        Some(record) => reuse(project, request, record)?,
        None => create(project, request, at)?,
    };
    // A worker runs the hook itself.
    if request.dry_run || record.set_up || project.store.worker_lock(record.name()).is_held()? {
        return Ok(record);
    }
    set_up(project, record)
}

/// Runs the `setup` hook in the foreground, and remembers that it succeeded.
pub(crate) fn set_up(project: &Project, record: Record) -> Result<Record> {
    if project.config.hooks.line(Hook::Setup).is_none() {
        return Ok(record);
    }
    let environment = Environment::of(&project.repo, &record).marked(&record.site);
    hooks::run(project, Hook::Setup, &record.site.path, &environment)
        .with_context(|| format!("{} is made, but not set up", record.site.path.display()))?;
    project.store.update(record.name(), |record| record.set_up = true)
}

/// `origin/feature` means the remote's `feature`. A local branch of that name would shadow it.
fn local_name(project: &Project, branch: &Branch) -> Result<Branch> {
    let prefix = project.remote()?.map(|remote| format!("{remote}/"));
    match prefix.and_then(|prefix| branch.as_str().strip_prefix(&prefix)) {
        Some(name) if project.repo.tip(branch)?.is_none() => name.parse(),
        _ => Ok(branch.clone()),
    }
}

fn resolve(project: &Project, revision: &str) -> Result<Oid> {
    let unknown = Kind::NotFound
        .because(format!("'{}' names no commit", text::printable(revision)))
        .hint("--at takes a commit id, a tag or a branch");
    Ok(project.repo.resolve(revision)?.ok_or(unknown)?)
}

fn require_clean_main(project: &Project) -> Result<()> {
    let Some(main) = project.repo.main_checkout().and_then(|main| project.repo.checkout_at(main)) else {
        return Ok(());
    };
    let changes = main.changes()?;
    if !changes.is_clean() {
        let message = format!(
            "the main worktree has uncommitted changes: {}",
            text::list(changes.uncommitted().map(|path| path.display()))
        );
        bail!(Kind::Refused.because(message).hint("commit them, or leave out --require-clean"));
    }
    Ok(())
}

fn reuse(project: &Project, request: &Request, record: Record) -> Result<Record> {
    let name = record.name();
    let base = project.config.base.as_deref().filter(|_| *project.config.origin("base") == Origin::Flag);
    let mismatch = if request.at.is_some() {
        Some("and --at makes a fresh attempt that inherits nothing".to_owned())
    } else if let Some(branch) = request.branch.as_ref().filter(|branch| **branch != record.branch) {
        Some(format!("on branch {}, not {branch}", record.branch))
    } else if let Some(offset) = request.offset.filter(|offset| *offset != record.site.offset) {
        Some(format!("with offset {}, not {offset}", record.site.offset))
    } else if base.is_some() && base::default_target(project)? != record.target {
        Some(format!("with the target {}", record.target))
    } else {
        None
    };
    if let Some(mismatch) = mismatch {
        let hint =
            format!("choose another name, or move it to the trash with `git boop worktree remove --force {name}`");
        bail!(Kind::Refused.because(format!("worktree {name} exists already, {mismatch}")).hint(hint));
    }
    if request.dry_run {
        return Ok(record);
    }
    let record = make::complete(project, &Seeds::find(project)?, &record)?;
    notice::progress(format!("reusing {} on {}", record.name(), record.branch));
    Ok(record)
}

fn create(project: &Project, request: &Request, at: Option<Oid>) -> Result<Record> {
    let mut base = base::resolve(project, request.network)?;
    if let Some(branch) = &request.branch {
        let is_local = project.repo.tip(branch)?.is_some();
        let remote = project.remote()?.filter(|_| !is_local && base.remote_branches.contains(branch));
        if at.is_some() && (is_local || remote.is_some()) {
            let message = format!("branch {branch} exists, and --at makes a fresh attempt that inherits nothing");
            bail!(Kind::Refused.because(message).hint("name a new branch, or leave out --at"));
        }
        if let Some(remote) = remote.filter(|_| request.network == Network::Fetch) {
            notice::warn_on_error(project.repo.fetch(&remote, branch, project.config.transfer_timeout()));
        }
    }
    base.start = at.unwrap_or(base.start);
    let materials = Materials::gather(project, base)?;
    let offset = request.offset.map_or(OffsetWish::Lowest, OffsetWish::Given);
    let orders = [Order {
        branch: request.branch.clone(),
        takes_spare: at.is_none(),
        ..Order::new(request.name.clone(), offset, Mode::Worktree)
    }];
    if request.dry_run {
        return Ok(plan::rehearse(project, &materials, &orders)?.remove(0));
    }
    let record = make::make(project, &materials, &orders)?.remove(0)?;
    let is_new = record.owns_branch && !materials.base.remote_branches.contains(&record.branch);
    let kind = if is_new && request.branch.is_some() { "the new branch " } else { "" };
    notice::progress(format!("made {} on {kind}{}, to land on {}", record.name(), record.branch, record.target));
    Ok(record)
}
