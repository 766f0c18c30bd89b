//! `worktree add`: one worktree with no worker, made or reused.

use std::slice;

use super::allocate::{self, BatchInputs, WorktreeSpec};
use super::given_branch::GivenBranch;
use super::ownership;
use super::ports::OffsetChoice;
use super::runner::Runner;
use super::seed::Seeds;
use super::side_effects::{self, SharedBefore};
use super::{create, hooks};
use crate::branch::base::{self, BaseOptions};
use crate::config::{Hook, TrustScope};
use crate::error::{Context, Kind, Result, bail};
use crate::git::{Branch, Oid};
use crate::store::{Claim, CreatedBy, Name, Offset, Record};
use crate::text;
use crate::workspace::Workspace;

/// What `worktree add` is asked to do.
#[derive(Clone)]
pub(crate) struct AddRequest {
    pub(crate) name: Name,
    pub(crate) offset: Option<Offset>,
    pub(crate) branch: Option<Branch>,
    /// Where `branch` starts if there is no such one yet, as for a pull request from a fork.
    pub(crate) remote_tip: Option<Oid>,
    pub(crate) at: Option<String>,
    pub(crate) require_clean: bool,
    pub(crate) base: BaseOptions,
    pub(crate) dry_run: bool,
}

impl AddRequest {
    /// `feat/login` is the worktree `feat-login`, on a branch of that name.
    pub(crate) fn from_word(word: &str) -> Result<AddRequest> {
        let (name, branch) = (Name::from_word(word)?, word.contains('/').then(|| word.parse()).transpose()?);
        Ok(AddRequest {
            name,
            offset: None,
            branch,
            remote_tip: None,
            at: None,
            require_clean: false,
            base: BaseOptions::default(),
            dry_run: false,
        })
    }
}

pub(crate) fn add(workspace: &Workspace, request: &AddRequest) -> Result<Record> {
    workspace.config.require_trust(TrustScope::Worktree)?;
    if workspace.config.hooks.line(Hook::Setup).is_some() {
        Runner::for_shell_lines(workspace)?;
    }
    if request.require_clean {
        require_clean_main(workspace)?;
    }
    // The remote may have a branch `pr/N` of its own, which is not that pull request.
    let is_copy = |branch: &&Branch| request.remote_tip.is_some() && branch.as_str().starts_with("pr/");
    let given = request.branch.as_ref().filter(|branch| !is_copy(branch));
    let given = given.map(|branch| GivenBranch::read(workspace, branch)).transpose()?;
    let branch = given.as_ref().map(|given| given.local.clone()).or(request.branch.clone());
    let request = &AddRequest { branch, ..request.clone() };
    let at = request.at.as_deref().map(|revision| resolve(workspace, revision)).transpose()?;
    let claim = workspace.store.claim(&request.name)?;
    let record = match workspace.store.find(&request.name)? {
        Some(record) => reuse(workspace, &claim, request, record)?,
        None => create(workspace, &claim, request, given, at)?,
    };
    // A worker runs the hook itself.
    if request.dry_run || record.set_up || workspace.store.worker_lock(record.name()).is_held()? {
        return Ok(record);
    }
    set_up(workspace, record)
}

/// Runs the `setup` hook in the foreground, and remembers that it succeeded.
pub(crate) fn set_up(workspace: &Workspace, record: Record) -> Result<Record> {
    if workspace.config.hooks.line(Hook::Setup).is_none() || workspace.store.is_unconfirmed_fork(&record.branch)? {
        return Ok(record);
    }
    let (runner, checkout) =
        (Runner::for_shell_lines(workspace)?, ownership::verify(&workspace.repo, &record.worktree)?);
    let shared = SharedBefore::read(&workspace.repo, &record.worktree);
    let run = || hooks::run_in(workspace, Hook::Setup, &runner, &record, &checkout);
    let ran = side_effects::around_setup(&workspace.repo, &record, run);
    workspace.reporter.warn_on_error(shared.compare(&workspace.repo, &record));
    side_effects::warn(workspace, &record);
    ran.with_context(|| format!("{} is made, but not set up", record.worktree.path.display()))?;
    workspace.store.update(record.name(), |record| record.set_up = true)
}

fn resolve(workspace: &Workspace, revision: &str) -> Result<Oid> {
    let unknown = Kind::NotFound
        .because(format!("'{}' names no commit", text::printable(revision)))
        .hint("--at takes a commit id, a tag or a branch");
    Ok(workspace.repo.resolve(revision)?.ok_or(unknown)?)
}

fn require_clean_main(workspace: &Workspace) -> Result<()> {
    let Some(main) = workspace.repo.main_checkout().and_then(|main| workspace.repo.checkout_at(main)) else {
        return Ok(());
    };
    let changes = main.changes()?;
    if !changes.is_clean() {
        let message = format!("the main worktree has uncommitted changes: {}", text::list_paths(changes.uncommitted()));
        bail!(Kind::Refused.because(message).hint("commit them, or leave out --require-clean"));
    }
    Ok(())
}

fn reuse(workspace: &Workspace, claim: &Claim, request: &AddRequest, record: Record) -> Result<Record> {
    let name = record.name();
    let mismatch = if request.at.is_some() {
        Some("and --at makes a fresh attempt that inherits nothing".to_owned())
    } else if let Some(branch) = request.branch.as_ref().filter(|branch| **branch != record.branch) {
        Some(format!("on branch {}, not {branch}", record.branch))
    } else if let Some(offset) = request.offset.filter(|offset| *offset != record.worktree.offset) {
        Some(format!("with offset {}, not {offset}", record.worktree.offset))
    } else if request.base.branch.is_some() && base::target_for(workspace, &request.base)? != record.target {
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
    let record = create::complete(workspace, claim, &Seeds::find(workspace)?, &record)?;
    workspace.reporter.progress(format!("reusing {} on {}", record.name(), record.branch));
    Ok(record)
}

fn create(
    workspace: &Workspace,
    claim: &Claim,
    request: &AddRequest,
    given: Option<GivenBranch>,
    at: Option<Oid>,
) -> Result<Record> {
    let mut base = base::resolve(workspace, &request.base, request.dry_run)?;
    let mut upstream = None;
    if let Some(given) = given {
        let (branch, network) = (&given.local, request.base.network(request.dry_run));
        upstream = given.on_remote(workspace, &base, network)?;
        let exists =
            workspace.repo.tip(branch)?.is_some() || upstream.is_some() || base.remote_branches.contains(branch);
        if at.is_some() && exists {
            let message = format!("branch {branch} exists, and --at makes a fresh attempt that inherits nothing");
            bail!(Kind::Refused.because(message).hint("name a new branch, or leave out --at"));
        }
        if let Some(upstream) = upstream.as_ref().filter(|_| *branch != base.target) {
            given.catch_up(workspace, upstream, request.dry_run)?;
        }
    }
    base.start = at.unwrap_or(base.start);
    let inputs = BatchInputs::gather(workspace, base)?;
    let offset = request.offset.map_or(OffsetChoice::Lowest, OffsetChoice::Given);
    let specs = [WorktreeSpec {
        branch: request.branch.clone(),
        remote_tip: upstream.as_ref().map(|&(_, tip)| tip).or(request.remote_tip),
        takes_spare: at.is_none() && request.remote_tip.is_none(),
        ..WorktreeSpec::new(request.name.clone(), offset, CreatedBy::Worktree)
    }];
    if request.dry_run {
        return Ok(allocate::preflight(workspace, &inputs, &specs)?.remove(0));
    }
    let record = create::create(workspace, slice::from_ref(claim), &inputs, &specs)?.remove(0)?;
    if let Some((remote, _)) =
        upstream.as_ref().filter(|_| workspace.repo.upstream_of(&record.branch).is_ok_and(|it| it.is_none()))
    {
        workspace.repo.set_upstream(&record.branch, remote)?;
    }
    let is_new = record.owns_branch && upstream.is_none() && request.remote_tip.is_none();
    let kind = if is_new && request.branch.is_some() { "the new branch " } else { "" };
    workspace.reporter.progress(format!(
        "made {} on {kind}{}, to land on {}",
        record.name(),
        record.branch,
        record.target
    ));
    Ok(record)
}
