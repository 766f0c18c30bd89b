//! Pushing a branch for its pull request. No commit that boop did not push is ever overwritten.

use std::collections::hash_map::{Entry, HashMap};

use crate::branch::base;
use crate::crash;
use crate::error::{Kind, Result, bail};
use crate::git::{Branch, Oid, Remote, RemoteHeads};
use crate::land::deliver::remote_target::{self, unreachable};
use crate::store::Proposal;
use crate::workspace::Workspace;

/// The remotes' branches, asked for once in each pass.
pub(super) struct Remotes<'a> {
    workspace: &'a Workspace,
    /// The one that has the targets.
    pub(super) upstream: Remote,
    heads: HashMap<Remote, RemoteHeads>,
}

/// Where a branch is pushed to, and what is there.
pub(super) struct Destination {
    pub(super) remote: Remote,
    pub(super) branch: Branch,
    pub(super) tip: Option<Oid>,
    /// The commit there that the local branch has to have, as it is not boop's.
    pub(super) foreign: Option<Oid>,
}

impl<'a> Remotes<'a> {
    pub(super) fn new(workspace: &'a Workspace) -> Result<Remotes<'a>> {
        Ok(Remotes { workspace, upstream: remote_target::required_remote(workspace)?, heads: HashMap::new() })
    }

    fn heads(&mut self, remote: &Remote) -> Result<&mut RemoteHeads> {
        Ok(match self.heads.entry(remote.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let heads = self.workspace.repo.query_heads(remote, self.workspace.config.remote_timeout);
                place
                    .insert(heads.map_err(|error| unreachable(Kind::Git, format!("cannot reach {remote}: {error:#}")))?)
            }
        })
    }

    /// After a merge or a push has made them stale.
    pub(super) fn forget(&mut self) {
        self.heads.clear();
    }

    /// Where the remote's branch is, with its commits fetched.
    pub(super) fn fetch(&mut self, remote: &Remote, branch: &Branch) -> Result<Option<Oid>> {
        let Some(&tip) = self.heads(remote)?.branches.get(branch) else { return Ok(None) };
        base::fetch(self.workspace, remote, branch, tip)
            .map_err(|error| unreachable(Kind::Git, format!("cannot fetch from {remote}: {error:#}")))?;
        self.workspace.repo.read_ref(&remote.tracking_ref(branch))
    }

    pub(super) fn push_remote(&self, branch: &Branch) -> Result<Remote> {
        Ok(self.workspace.repo.push_remote(branch)?.unwrap_or(self.upstream.clone()))
    }

    pub(super) fn destination(&mut self, proposal: &Proposal) -> Result<Destination> {
        let of_pull_request = proposal.open_pull_request().and(proposal.remote.as_ref());
        let remote = match of_pull_request.map(|name| self.workspace.repo.remote_named(name)).transpose()?.flatten() {
            Some(remote) => remote,
            None => self.push_remote(&proposal.branch)?,
        };
        let branch = proposal.remote_branch.clone();
        if remote == self.upstream && self.heads(&remote)?.default.as_ref() == Some(&branch) {
            let message = format!("{branch} is the default branch of {remote}, which --pr never pushes");
            bail!(Kind::Refused.because(message).hint("put the work on a branch of its own"));
        }
        let tip = self.fetch(&remote, &branch)?;
        let foreign = tip.and_then(|tip| if proposal.pushed.contains(&tip) { proposal.foreign } else { Some(tip) });
        Ok(Destination { remote, branch, tip, foreign })
    }

    /// Pushes `tip`, which has the destination's foreign commit. Gives what the remote said.
    pub(super) fn push(&mut self, local: &Branch, to: &Destination, tip: Oid) -> Result<String> {
        let (workspace, Destination { remote, branch, .. }) = (self.workspace, to);
        if to.tip == Some(tip) {
            return Ok(String::new());
        }
        workspace.store.update_proposal(local, |proposal| {
            proposal.pushed.retain(|earlier| Some(*earlier) == to.tip);
            proposal.pushed.push(tip);
            proposal.foreign = to.foreign;
        })?;
        let is_rewrite = to.tip.map_or(Ok(false), |old| workspace.repo.contains(tip, old).map(|has| !has))?;
        let (replacing, limit) = (to.tip.filter(|_| is_rewrite), remote_target::push_limit(workspace)?);
        let pushed = workspace.repo.push(remote, tip, branch, replacing, limit);
        crash::point("propose-pushed");
        let refusal = match pushed {
            Ok(said) => {
                self.heads(remote)?.branches.insert(branch.clone(), tip);
                return Ok(said);
            }
            Err(refusal) => refusal,
        };
        workspace.cancel.check()?;
        self.forget();
        match self.fetch(remote, branch)? {
            // The connection broke after the remote had accepted it.
            now if now == Some(tip) => Ok(String::new()),
            now if now != to.tip => bail!(
                Kind::Refused.because(format!("someone has pushed to {remote}/{branch} meanwhile")).hint("run this again")
            ),
            _ if remote_target::is_cut_off(&refusal.to_string()) => {
                bail!(unreachable(Kind::Refused, format!("the push to {remote} did not get through: {refusal}")))
            }
            _ => bail!(
                Kind::Refused
                    .because(format!("the push to {remote} was declined: {refusal}"))
                    .hint("fix what it reports; with no write access, add your fork as a remote, and name that in remote.pushDefault")
            ),
        }
    }
}
