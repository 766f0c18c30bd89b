//! Which branch work will land on, and which commit it starts from.

use std::collections::BTreeSet;

use super::resolve;
use crate::error::{Error, Kind, Result, bail};
use crate::git::{Branch, Head, Oid, Remote, RemoteHeads};
use crate::text;
use crate::workspace::Workspace;

/// Where new work starts, and where it will land.
#[derive(Debug, Clone)]
pub(crate) struct Base {
    pub(crate) target: Branch,
    pub(crate) start: Oid,
    /// Names that a new branch must keep clear of.
    pub(crate) remote_branches: BTreeSet<Branch>,
}

/// How far finding the base may involve the remote.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Network {
    Fetch,
    /// Asks the remote, but stores nothing: for a dry run.
    Look,
    Offline,
}

/// What a request says about the base.
#[derive(Debug, Clone, Default)]
pub(crate) struct BaseOptions {
    /// Takes the place of the setting `base`.
    pub(crate) branch: Option<String>,
    /// The remote is not contacted.
    pub(crate) offline: bool,
}

impl BaseOptions {
    pub(crate) fn network(&self, dry_run: bool) -> Network {
        match (self.offline, dry_run) {
            (true, _) => Network::Offline,
            (false, true) => Network::Look,
            (false, false) => Network::Fetch,
        }
    }
}

/// What `--base`, or else the setting, asks for.
struct BaseChoice {
    remote: Option<Remote>,
    branch: Option<Branch>,
    insists_on_remote: bool,
}

impl BaseChoice {
    fn read(workspace: &Workspace, requested: Option<&str>) -> Result<BaseChoice> {
        let remote = workspace.remote()?;
        let Some(base) = requested.or(workspace.config.base.as_deref()) else {
            return Ok(BaseChoice { remote, branch: None, insists_on_remote: false });
        };
        if let Some((prefix, branch)) = base.strip_prefix("refs/remotes/").unwrap_or(base).split_once('/')
            && let Some(named) =
                workspace.repo.remote(Some(prefix)).ok().flatten().filter(|named| named.to_string() == prefix)
        {
            return Ok(BaseChoice { remote: Some(named), branch: Some(branch.parse()?), insists_on_remote: true });
        }
        let branch = BaseChoice::branch_called(workspace, remote.as_ref(), base)?;
        Ok(BaseChoice { remote, branch: Some(branch), insists_on_remote: false })
    }

    /// A branch of that name, here or on the remote, comes before a worktree's.
    fn branch_called(workspace: &Workspace, remote: Option<&Remote>, word: &str) -> Result<Branch> {
        let (repo, branch) = (&workspace.repo, word.strip_prefix("refs/heads/").unwrap_or(word).parse::<Branch>());
        if let Ok(branch) = &branch {
            let on_remote = remote.map(|remote| repo.read_ref(&remote.tracking_ref(branch))).transpose()?.flatten();
            if on_remote.is_some() || repo.tip(branch)?.is_some() {
                return Ok(branch.clone());
            }
        }
        match resolve::find_worktree(workspace, word)? {
            Some(record) => Ok(record.branch),
            None if word == "." => resolve::respelled(workspace, word)?.parse(),
            None => branch,
        }
    }

    fn fetched_heads(&self, workspace: &Workspace) -> Result<RemoteHeads> {
        Ok(self.remote.as_ref().map(|remote| workspace.repo.fetched_heads(remote)).transpose()?.unwrap_or_default())
    }

    fn target(&self, workspace: &Workspace, remote_default: Option<Branch>) -> Result<Branch> {
        match (self.branch.clone().or(remote_default), workspace.repo.main_head()?) {
            (Some(branch), _) | (None, Head::Branch(branch)) => Ok(branch),
            (None, Head::Detached(_)) => bail!(
                Kind::NotFound
                    .because(
                        "there is no target branch: the main worktree's HEAD is detached, and no remote names a default"
                    )
                    .hint("name one with --base or --into, or set `base` in the configuration")
            ),
        }
    }
}

/// The target of work that names none. Uses no network.
pub(crate) fn default_target(workspace: &Workspace) -> Result<Branch> {
    target_for(workspace, &BaseOptions::default())
}

/// The target that new work would get with these options. Uses no network.
pub(crate) fn target_for(workspace: &Workspace, options: &BaseOptions) -> Result<Branch> {
    let choice = BaseChoice::read(workspace, options.branch.as_deref())?;
    choice.target(workspace, choice.fetched_heads(workspace)?.default)
}

/// Asks the remote for its default branch, if the target depends on it and it is not known here.
pub(crate) fn learn_default_target(workspace: &Workspace) -> Result<()> {
    let choice = BaseChoice::read(workspace, None)?;
    let remembered = choice.fetched_heads(workspace)?;
    if let Some(remote) = choice.remote.as_ref().filter(|_| choice.branch.is_none() && remembered.default.is_none()) {
        match workspace.repo.query_heads(remote, workspace.config.remote_timeout) {
            Ok(asked) => remember_default(workspace, remote, &asked),
            Err(error) => warn_offline(workspace, remote, &error),
        }
    }
    Ok(())
}

/// Keeps `REMOTE/HEAD` at the remote's default branch, which is how verbs that use no network know the target.
///
/// git sets it only when cloning.
pub(crate) fn remember_default(workspace: &Workspace, remote: &Remote, asked: &RemoteHeads) {
    let repo = &workspace.repo;
    let remember = |default: &Branch| {
        if repo.follow_ref(&format!("refs/remotes/{remote}/HEAD"))? == Some(remote.tracking_ref(default)) {
            return Ok(());
        }
        if repo.read_ref(&remote.tracking_ref(default))?.is_none() {
            fetch(workspace, remote, default, asked.branches[default])?;
        }
        repo.remember_default(remote, default)
    };
    // Another command may be doing the same.
    if let Some(Err(error)) = asked.default.as_ref().map(remember) {
        log::debug!("{error:#}");
    }
}

/// In a fork, the target follows another remote than the default one, which may be far behind.
fn warn_of_other_upstream(workspace: &Workspace, choice: &BaseChoice, target: &Branch, start: Oid) -> Result<()> {
    let repo = &workspace.repo;
    if let Some((remote, branch)) = repo.upstream_of(target)?
        && !choice.insists_on_remote
        && Some(&remote) != choice.remote.as_ref()
        && let Some(theirs) = repo.read_ref(&remote.tracking_ref(&branch))?
        && !repo.contains(start, theirs)?
    {
        workspace.reporter.warn_once(format!(
            "{target} tracks {remote}/{branch}, which has commits that the start lacks; pull them, or set remote = \"{remote}\""
        ));
    }
    Ok(())
}

/// Whether a worktree's `start` is further on than `tip`, the commit that its target has been brought to.
///
/// It is when the worktree began from a remote's newer target. What lies between is then not that worktree's work.
pub(crate) fn is_start_ahead(workspace: &Workspace, target: &Branch, start: Oid, tip: Oid) -> Result<bool> {
    let repo = &workspace.repo;
    Ok(start != tip && repo.has_commit(start) && repo.contains(start, tip)? && is_on_target(workspace, target, start)?)
}

/// Whether the target has `commit`, here or on a remote. If not, it is work, even where a worktree started at it.
fn is_on_target(workspace: &Workspace, target: &Branch, commit: Oid) -> Result<bool> {
    let (repo, suffix) = (&workspace.repo, format!("/{target}"));
    let remote = repo.refs_under("refs/remotes/")?.into_iter().filter(|(name, _)| name.ends_with(&suffix));
    let mut tips = repo.tip(target)?.into_iter().chain(remote.map(|(_, tip)| tip));
    tips.try_fold(false, |found, tip| Ok(found || repo.contains(tip, commit)?))
}

/// The local target, or the remote's until there is a local one.
pub(crate) fn target_tip(workspace: &Workspace, target: &Branch) -> Result<Option<Oid>> {
    match workspace.repo.tip(target)? {
        Some(tip) => Ok(Some(tip)),
        None => Ok(workspace
            .remote()?
            .map(|remote| workspace.repo.read_ref(&remote.tracking_ref(target)))
            .transpose()?
            .flatten()),
    }
}

/// The target and the start of new work. A dry run stores nothing that it learns from the remote.
pub(crate) fn resolve(workspace: &Workspace, options: &BaseOptions, dry_run: bool) -> Result<Base> {
    resolve_choice(workspace, &BaseChoice::read(workspace, options.branch.as_deref())?, options.network(dry_run))
}

/// The base for work on this very target, whatever the configuration says.
pub(crate) fn resolve_branch(workspace: &Workspace, target: &Branch, network: Network) -> Result<Base> {
    resolve_choice(
        workspace,
        &BaseChoice { remote: workspace.remote()?, branch: Some(target.clone()), insists_on_remote: false },
        network,
    )
}

fn resolve_choice(workspace: &Workspace, choice: &BaseChoice, network: Network) -> Result<Base> {
    let repo = &workspace.repo;
    let remembered = choice.fetched_heads(workspace)?;
    let asked = choice.remote.as_ref().filter(|_| network != Network::Offline).and_then(|remote| {
        let heads = repo.query_heads(remote, workspace.config.remote_timeout);
        heads.map_err(|error| warn_offline(workspace, remote, &error)).ok()
    });
    let target = choice.target(workspace, asked.as_ref().unwrap_or(&remembered).default.clone())?;

    workspace.store.refuse_unconfirmed_fork(&target)?;

    let mut theirs = asked.as_ref().unwrap_or(&remembered).branches.get(&target).copied();
    if let (Some(remote), Some(tip)) = (&choice.remote, theirs) {
        if network == Network::Fetch && asked.is_some() {
            let _ = fetch(workspace, remote, &target, tip).map_err(|error| warn_offline(workspace, remote, &error));
        }
        if !repo.has_commit(tip) {
            theirs = repo.read_ref(&remote.tracking_ref(&target))?;
        }
    }
    if let Some((remote, asked)) = choice.remote.as_ref().zip(asked.as_ref()).filter(|_| network == Network::Fetch) {
        remember_default(workspace, remote, asked);
    }
    let ours = repo.tip(&target)?.filter(|_| !choice.insists_on_remote);
    let start = match (ours, theirs) {
        (Some(ours), Some(theirs)) if repo.contains(theirs, ours)? => theirs,
        (Some(ours), Some(theirs)) if !repo.contains(ours, theirs)? => {
            let remote = choice.remote.as_ref().map(Remote::to_string).unwrap_or_default();
            workspace.reporter.warn_once(format!(
                "{target} and {remote}/{target} have diverged; starting from the local one (--base {remote}/{target} takes the other)"
            ));
            ours
        }
        (Some(tip), _) | (None, Some(tip)) => tip,
        (None, None) => return Err(missing(workspace, choice, &target)),
    };
    warn_of_other_upstream(workspace, choice, &target, start)?;
    let remote_branches =
        remembered.branches.into_keys().chain(asked.unwrap_or_default().branches.into_keys()).collect();
    Ok(Base { target, start, remote_branches })
}

/// Makes the remote-tracking branch catch up with `tip`. Of many commands that start together, one fetches.
pub(crate) fn fetch(workspace: &Workspace, remote: &Remote, branch: &Branch, tip: Oid) -> Result<()> {
    let is_stale = || workspace.repo.read_ref(&remote.tracking_ref(branch)).map(|known| known != Some(tip));
    if is_stale()? {
        let _lock = workspace.store.fetch_lock().acquire()?;
        if is_stale()? {
            workspace.repo.fetch(remote, branch, workspace.config.transfer_timeout())?;
        }
    }
    Ok(())
}

fn warn_offline(workspace: &Workspace, remote: &Remote, error: &crate::error::Error) {
    let cause = error.to_string();
    workspace.reporter.warn_once(format!(
        "cannot reach {remote}, so using what is here: {}",
        cause.lines().next().unwrap_or_default()
    ));
}

fn missing(workspace: &Workspace, choice: &BaseChoice, target: &Branch) -> Error {
    let remote = choice.remote.as_ref().filter(|_| choice.insists_on_remote);
    let wanted = remote.map_or(target.to_string(), |remote| format!("{remote}/{target}"));
    let branches = workspace.repo.branches().unwrap_or_default();
    match text::nearest(target.as_str(), branches.keys().map(Branch::as_str)) {
        None => Kind::NotFound.because("this repository has no commit yet").hint("make a first commit, then try again"),
        Some(nearest) => Kind::NotFound
            .because(format!("there is no branch {wanted} to start from"))
            .hint(format!("--base takes a worktree, or a local or remote branch, such as {nearest}")),
    }
    .into()
}
