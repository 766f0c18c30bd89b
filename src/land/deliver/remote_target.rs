//! The target's branch on the remote: reading it, merging earlier local landings into it, and pushing to it.

use std::collections::{HashMap, HashSet};
use std::thread;
use std::time::Duration;

use super::delivery::RoundStart;
use crate::branch::base;
use crate::error::Failure;
use crate::error::Obstacle;
use crate::error::{Context, Kind, Result, bail};
use crate::git::{Branch, Oid, Remote};
use crate::land::evaluate::temporary_merge::{Combined, TemporaryMerger};
use crate::land::leases::Leases;
use crate::store::ledger::Landing;
use crate::text::{self, quote};
use crate::workspace::Workspace;

/// The longest of the doubling pauses for a branch that is locked on the remote.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// One branch of the remote.
pub(crate) struct RemoteTarget<'a> {
    workspace: &'a Workspace,
    remote: Remote,
    target: &'a Branch,
    /// Merges of the local and the remote branch. Made again, one would pass for a target that has moved.
    joined: HashMap<(Oid, Oid), Oid>,
}

/// The remote that `--push` and `--pr` mean.
pub(crate) fn required_remote(workspace: &Workspace) -> Result<Remote> {
    let none = Kind::Refused
        .because("there is no remote to push to")
        .hint("add one, set `remote` in the configuration, or leave out --push and --pr");
    Ok(workspace.remote()?.ok_or(none)?)
}

impl<'a> RemoteTarget<'a> {
    pub(crate) fn new(workspace: &'a Workspace, target: &'a Branch) -> Result<RemoteTarget<'a>> {
        Ok(RemoteTarget { workspace, remote: required_remote(workspace)?, target, joined: HashMap::new() })
    }

    pub(super) fn name(&self) -> &Remote {
        &self.remote
    }

    /// The start of a round: all that the remote has now, and boop's earlier landings on the local target.
    pub(super) fn start(&mut self, merger: &mut TemporaryMerger) -> Result<RoundStart> {
        let (local, remote) = (self.workspace.repo.tip(self.target)?, self.look()?);
        let commit =
            self.join(local, remote, merger)?.with_context(|| format!("there is no branch {}", self.target))?;
        Ok(RoundStart { local, remote, commit })
    }

    /// For a fleet, to which this clone's own commits mean nothing. A local target that has some is left as it is.
    pub(super) fn start_from_remote(&self) -> Result<RoundStart> {
        let (repo, remote) = (&self.workspace.repo, self.look()?);
        let commit = remote.with_context(|| format!("{} has no branch {}", self.remote, self.target))?;
        let local = match repo.tip(self.target)? {
            Some(local) if repo.contains(commit, local)? => Some(local),
            _ => None,
        };
        Ok(RoundStart { local, remote, commit })
    }

    /// Where the remote's branch is now, with its commits fetched.
    fn look(&self) -> Result<Option<Oid>> {
        let (repo, remote) = (&self.workspace.repo, &self.remote);
        let heads = repo
            .query_heads(remote, self.workspace.config.remote_timeout)
            .map_err(|error| unreachable(Kind::Git, format!("cannot reach {remote}: {error:#}")))?;
        base::remember_default(self.workspace, remote, &heads);
        let Some(&tip) = heads.branches.get(self.target) else { return Ok(None) };
        base::fetch(self.workspace, remote, self.target, tip)
            .map_err(|error| unreachable(Kind::Git, format!("cannot fetch from {remote}: {error:#}")))?;
        repo.read_ref(&remote.tracking_ref(self.target))
    }

    /// A commit with all that the remote has, and boop's earlier landings on the local target.
    fn join(&mut self, local: Option<Oid>, theirs: Option<Oid>, merger: &mut TemporaryMerger) -> Result<Option<Oid>> {
        let (repo, remote, target) = (&self.workspace.repo, &self.remote, self.target);
        let Some(ours) = local else { return Ok(theirs) };
        if let Some(&joined) = theirs.and_then(|theirs| self.joined.get(&(ours, theirs))) {
            return Ok(Some(joined));
        }
        // A new branch on the remote may start from any commit that the remote has.
        let published = match theirs {
            Some(tip) => vec![tip],
            None => repo.fetched_heads(remote)?.branches.into_values().collect(),
        };
        let unpushed = repo.graph(&[ours], &published)?;
        let mut landed = HashSet::new();
        if unpushed.contains(ours) {
            let steps = self.workspace.store.entries()?.into_iter().flat_map(|entry| entry.moves);
            // What was pushed once and is gone from the remote was taken off it on purpose.
            let landings = steps.filter(|step| !step.pushed).flat_map(|step| step.landings);
            for landing in landings.filter(|landing| unpushed.contains(landing.commit)) {
                landed.extend(repo.commits_between(landing.onto, landing.commit)?);
            }
            // A later push, by hand or by boop, leaves no trace in the ledger.
            let never_pushed = repo.graph(&[ours], &[published, repo.former_tips(remote, target)?].concat())?;
            landed.retain(|&commit| never_pushed.contains(commit));
        }
        let foreign: Vec<_> =
            unpushed.reached_from(ours).into_iter().filter(|commit| !landed.contains(commit)).collect();
        let by_hand =
            format!("`git pull --no-rebase {} {}` on {target}, then `git push`", quote(remote), quote(target));
        if !foreign.is_empty() {
            let described = foreign.iter().map(|&id| {
                format!("{} {}", id.short(), repo.commit(id).map(|commit| commit.subject()).unwrap_or_default())
            });
            let message = format!(
                "{target} has commits that {remote} lacks and that are not boop's to push: {}",
                text::list(described)
            );
            bail!(
                Kind::Refused
                    .because(message)
                    .hint(format!("push them yourself first ({by_hand}), or land without --push"))
            );
        }
        match theirs {
            Some(theirs) if !unpushed.contains(ours) => Ok(Some(theirs)),
            Some(theirs) if !repo.contains(ours, theirs)? => {
                match merger.merge(theirs, ours, &format!("Merge earlier landings into {target}\n"))? {
                    Combined::Conflict(files) => {
                        let message = format!(
                            "earlier landings on {target} conflict with {remote}/{target} in {}",
                            text::list_paths(&files)
                        );
                        bail!(Kind::Refused.because(message).hint(format!("resolve that first: {by_hand}")))
                    }
                    Combined::Commit(joined, _) => Ok(Some(*self.joined.entry((ours, theirs)).or_insert(joined))),
                    Combined::UpToDate => Ok(Some(theirs)),
                }
            }
            _ => Ok(Some(ours)),
        }
    }

    /// Pushes without force. False when another machine got there first.
    pub(crate) fn push(&self, commit: Oid, expected: Option<Oid>) -> Result<bool> {
        let (repo, limit) = (&self.workspace.repo, push_limit(self.workspace)?);
        self.push_by(commit, expected, || repo.push(&self.remote, commit, self.target, None, limit).map(|_| true))
    }

    /// Like [`RemoteTarget::push`], together with the end of the landings' leases.
    pub(super) fn push_with_leases(
        &self,
        commit: Oid,
        expected: Option<Oid>,
        leases: &dyn Leases,
        landings: &[Landing],
    ) -> Result<bool> {
        let (repo, limit) = (&self.workspace.repo, push_limit(self.workspace)?);
        self.push_by(commit, expected, || {
            // Within the real push, a slow hook would hold up the machine's heartbeat.
            if repo.has_foreign_pre_push_hook()? {
                repo.rehearse_push(&self.remote, commit, self.target, limit)?;
            }
            leases.push(commit, expected, landings)
        })
    }

    fn push_by(&self, commit: Oid, expected: Option<Oid>, send: impl Fn() -> Result<bool>) -> Result<bool> {
        let (repo, mut pause) = (&self.workspace.repo, Duration::from_millis(250));
        loop {
            let refusal = match send() {
                Ok(is_pushed) => return Ok(is_pushed),
                Err(refusal) => refusal,
            };
            match self.look() {
                // The connection broke after the remote had accepted it.
                Ok(Some(now)) if repo.contains(now, commit)? => return Ok(true),
                Ok(now) if now != expected => return Ok(false),
                // Another push may be under way at this very moment.
                Ok(_) if refusal.to_string().contains("cannot lock ref") && pause <= LONGEST_PAUSE => {
                    thread::sleep(pause)
                }
                looked if looked.is_err() || Obstacle::of(&refusal).is_some() || is_cut_off(&refusal.to_string()) => {
                    self.workspace.cancel.check()?;
                    let message = format!("the push to {} did not get through: {refusal}", self.remote);
                    bail!(unreachable(Kind::Refused, message))
                }
                _ => bail!(Kind::Refused.because(format!("the push to {} was declined: {refusal}", self.remote)).hint(
                    if is_protection(&refusal.to_string()) {
                        format!("{} is protected; --pr in place of --push opens a pull request", self.target)
                    } else {
                        "fix what it reports; if that branch takes only pull requests, use --pr in place of --push"
                            .to_owned()
                    }
                )),
            }
            pause *= 2;
        }
    }
}

/// How long a push may take. A pre-push hook of the user's may run a whole check of its own.
pub(crate) fn push_limit(Workspace { repo, config, .. }: &Workspace) -> Result<Duration> {
    let for_hook = if repo.has_foreign_pre_push_hook()? { config.land.timeout } else { Duration::ZERO };
    Ok(config.transfer_timeout().saturating_add(for_hook))
}

/// Whether a forge has declined a push by its rules for that branch.
fn is_protection(said: &str) -> bool {
    ["protected", "repository rule violations", "pull request"].iter().any(|sign| said.to_lowercase().contains(sign))
}

pub(crate) fn unreachable(kind: Kind, message: String) -> Failure {
    let hint = "check the connection and try again; remote-timeout sets how long boop waits";
    kind.because(message).hint(hint).owing_to(Obstacle::RemoteUnreachable)
}

/// Whether a push failed for lack of an answer, and not because the remote or a hook said no.
pub(crate) fn is_cut_off(said: &str) -> bool {
    const SIGNS: [&str; 7] = [
        "no answer within",
        "hung up unexpectedly",
        "unexpected disconnect",
        "Could not read from remote",
        "Failed to connect",
        "Connection reset",
        "cannot lock ref",
    ];
    !said.contains("declined") && SIGNS.iter().any(|sign| said.contains(sign))
}
