//! The remote that a fleet shares: looking at it, and changing it by compare-and-swap.

use std::time::Duration;

use super::pace;
use super::refs::{self, Refs};
use super::state::Fleet;
use crate::error::{Error, Kind, Result, bail};
use crate::git::{Branch, RefPush, Remote, Replaces};
use crate::land::deliver::remote_target;
use crate::process::Cancel;
use crate::workspace::Workspace;

/// How often a push that cannot wait is tried, while others keep getting ahead of it.
pub(super) const MAX_RACES: u32 = 12;
const MAX_FAILURES: u32 = 3;
const LONGEST_HURRIED_PAUSE: Duration = Duration::from_secs(3);

/// The remote, with what was last seen of it.
pub(super) struct Host {
    pub(super) remote: Remote,
    pub(super) fleet: Fleet,
    refs: Refs,
    /// For a look, or a push with no work in it.
    pub(super) limit: Duration,
}

impl Host {
    /// With what any command in this clone has fetched. It uses no network.
    pub(super) fn open(workspace: &Workspace) -> Result<Host> {
        let none =
            Kind::Refused.because("a fleet needs a remote").hint("add one, or set `remote` in the configuration");
        let (remote, config) = (workspace.remote()?.ok_or(none)?, &workspace.config);
        // A connection that hangs must not use the whole lease up.
        let limit = (config.fleet.lease / 4).clamp(config.remote_timeout, config.transfer_timeout());
        let mut host = Host { remote, fleet: Fleet::default(), refs: Refs::new(), limit };
        host.read(workspace).map(|_| host)
    }

    fn read(&mut self, workspace: &Workspace) -> Result<bool> {
        let refs = workspace.repo.refs_under(refs::PREFIX)?;
        let has_changed = refs != self.refs;
        if has_changed {
            (self.fleet, self.refs) = (refs::read(&workspace.repo, &refs)?, refs);
        }
        Ok(has_changed)
    }

    /// Fetches the fleet's state, and `target` with it. Gives whether that state has changed.
    pub(super) fn look(&mut self, workspace: &Workspace, target: Option<&Branch>) -> Result<bool> {
        let _lock = workspace.store.fetch_lock().acquire()?;
        workspace
            .repo
            .mirror(&self.remote, refs::PREFIX, target, self.limit)
            .map_err(|error| unreachable(&self.remote, &error))?;
        self.read(workspace)
    }

    /// Makes the remote's state `next`, and its target `landing`, unless something that this rests on has changed.
    /// After any outcome but success, it has looked again.
    pub(super) fn swap(&mut self, workspace: &Workspace, next: &Fleet, landing: Option<RefPush>) -> Result<bool> {
        let mut pushes = refs::changes(&workspace.repo, &self.refs, &self.fleet, next)?;
        let has_work = pushes.iter().any(|push| push.new.is_some() && !push.name.starts_with(refs::PREFIX));
        let limit = match &landing {
            Some(_) => workspace.config.transfer_timeout(),
            // No heartbeat can go out meanwhile, and the next one has to be in time.
            None if has_work => {
                (workspace.config.fleet.lease / 2).clamp(self.limit, workspace.config.transfer_timeout())
            }
            None => self.limit,
        };
        pushes.extend(landing);
        if pushes.is_empty() {
            return Ok(true);
        }
        let Err(refusal) = workspace.repo.push_together(&self.remote, &pushes, limit) else { return Ok(true) };
        self.look(workspace, None)?;
        let is_now = |push: &RefPush, value| self.refs.get(&push.name).copied() == value;
        // The connection may have broken after the remote had taken it.
        if pushes.iter().any(|push| push.new.is_some() && is_now(push, push.new)) {
            return Ok(true);
        }
        let is_stale = |push: &RefPush| matches!(push.replaces, Replaces::Exactly(old) if !is_now(push, old));
        if pushes.iter().any(is_stale) {
            log::debug!("lost a race for the fleet's refs");
            return Ok(false);
        }
        Err(refusal)
    }

    /// For a command that makes one change. `edit` is called again whenever another machine was first.
    pub(super) fn change(
        &mut self,
        workspace: &Workspace,
        mut edit: impl FnMut(&mut Fleet) -> Result<()>,
    ) -> Result<()> {
        let (remote, mut is_repeat) = (self.remote.clone(), false);
        insist(&remote, &workspace.cancel, || {
            if std::mem::replace(&mut is_repeat, true) {
                self.look(workspace, None)?;
            }
            let mut next = self.fleet.clone();
            edit(&mut next)?;
            self.swap(workspace, &next, None)
        })?;
        self.look(workspace, None).map(drop)
    }
}

/// For a push that cannot wait: repeats `attempt` until it gives true.
pub(super) fn insist(remote: &Remote, cancel: &Cancel, mut attempt: impl FnMut() -> Result<bool>) -> Result<()> {
    let mut failures = 0;
    for tries in 1..=MAX_RACES {
        match attempt() {
            Ok(true) => return Ok(()),
            Ok(false) => {}
            Err(error) if Kind::of(&error) != Kind::Git => return Err(error),
            Err(error) if failures + 1 == MAX_FAILURES => return Err(explain(remote, error)),
            Err(_) => failures += 1,
        }
        cancel.sleep(pace::back_off(tries, LONGEST_HURRIED_PAUSE))?;
    }
    bail!(Kind::Refused.because("other machines keep changing the fleet's state").hint("try again"))
}

fn unreachable(remote: &Remote, cause: &Error) -> Error {
    remote_target::unreachable(Kind::Git, format!("cannot reach {remote}: {cause:#}")).into()
}

fn explain(remote: &Remote, error: Error) -> Error {
    let said = format!("{error:#}");
    if said.starts_with("cannot reach") {
        error
    } else if remote_target::is_cut_off(&said) && !said.contains("--atomic") {
        unreachable(remote, &error)
    } else {
        let hint = "a fleet needs the right to push refs under refs/boop/, and a host that takes atomic pushes";
        Kind::Refused.because(format!("{remote} cannot carry a fleet: {said}")).hint(hint).into()
    }
}
