//! `worktree add --branch`: finding the branch that is meant, here or on a remote.

use crate::branch::base::{Base, Network};
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, Oid, RefEdit, Remote};
use crate::workspace::Workspace;

/// The branch to check out, and where else it is.
pub(super) struct GivenBranch {
    pub(super) local: Branch,
    /// The remote that was named with it, as in `origin/feature`.
    named_remote: Option<Remote>,
}

impl GivenBranch {
    /// `origin/feature` means that remote's `feature`, unless a local branch has the whole name.
    pub(super) fn read(workspace: &Workspace, word: &Branch) -> Result<GivenBranch> {
        if let Some((prefix, name)) = word.as_str().split_once('/')
            && workspace.repo.tip(word)?.is_none()
            && let Some(remote) = workspace.repo.remote_named(prefix)?
        {
            return Ok(GivenBranch { local: name.parse()?, named_remote: Some(remote) });
        }
        Ok(GivenBranch { local: word.clone(), named_remote: None })
    }

    /// The remote that has the branch, with its tip there.
    pub(super) fn on_remote(
        &self,
        workspace: &Workspace,
        base: &Base,
        network: Network,
    ) -> Result<Option<(Remote, Oid)>> {
        let (repo, default) = (&workspace.repo, workspace.remote()?);
        let Some(remote) = self.named_remote.clone().or(default.clone()) else { return Ok(None) };
        let is_default = Some(&remote) == default.as_ref();
        if is_default && !base.remote_branches.contains(&self.local) {
            return Ok(None);
        }
        if network == Network::Fetch {
            workspace.reporter.warn_on_error(repo.fetch(&remote, &self.local, workspace.config.transfer_timeout()));
        }
        let tip = repo.read_ref(&remote.tracking_ref(&self.local))?;
        if tip.is_none() && !is_default {
            bail!(
                Kind::NotFound
                    .because(format!("{remote} has no branch {} that has been fetched", self.local))
                    .hint("`git branch --remotes` lists them")
            );
        }
        Ok(tip.map(|tip| (remote, tip)))
    }

    /// Brings a local branch that is behind up to the remote's, if that is what was asked for. Otherwise it only warns.
    pub(super) fn catch_up(
        &self,
        workspace: &Workspace,
        (remote, theirs): &(Remote, Oid),
        dry_run: bool,
    ) -> Result<()> {
        let (repo, branch) = (&workspace.repo, &self.local);
        let Some(ours) = repo.tip(branch)? else { return Ok(()) };
        if repo.contains(ours, *theirs)? || !repo.checkouts_of(branch)?.is_empty() {
            return Ok(());
        }
        if self.named_remote.is_none() || !repo.contains(*theirs, ours)? {
            workspace.reporter.warn(format!(
                "the local {branch} lacks commits of {remote}/{branch}; `git pull` in the worktree brings them"
            ));
        } else if !dry_run {
            let edit = RefEdit::Move { name: branch.to_ref(), old: ours, new: *theirs };
            repo.edit_refs(&[edit], &format!("merge {remote}/{branch}: Fast-forward"))?;
            workspace.reporter.progress(format!("brought {branch} up to {remote}/{branch}"));
        }
        Ok(())
    }
}
