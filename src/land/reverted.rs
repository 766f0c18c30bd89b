//! Finding earlier landings on a target, and knowing which of them `revert` has taken out.

use super::report::{LandCode, Outcome, Verdict};
use crate::branch::base;
use crate::error::Result;
use crate::git::{Branch, Oid};
use crate::store::ledger::{Landing, reversal_among};
use crate::workspace::Workspace;

/// Every landing that was ever recorded, with its target.
pub(super) struct History<'a> {
    workspace: &'a Workspace,
    landings: Vec<(Branch, Landing)>,
}

impl<'a> History<'a> {
    pub(super) fn read(workspace: &'a Workspace) -> Result<History<'a>> {
        Ok(History { workspace, landings: workspace.store.all_landings()? })
    }

    /// The last of the `wanted` landings that a target still has.
    pub(super) fn last(&self, is_wanted: impl Fn(&Branch, &Landing) -> bool) -> Result<Option<&(Branch, Landing)>> {
        let mut last = None::<&(Branch, Landing)>;
        for found @ (_, landing) in self.landings.iter().filter(|(target, landing)| is_wanted(target, landing)) {
            let is_earlier =
                last.map_or(Ok(false), |(_, last)| self.workspace.repo.contains(last.commit, landing.commit))?;
            if !is_earlier && self.is_kept(found)? {
                last = Some(found);
            }
        }
        Ok(last)
    }

    fn is_kept(&self, found: &(Branch, Landing)) -> Result<bool> {
        Ok(self.is_on_own_target(found)? || !self.targets_with(found)?.is_empty())
    }

    fn is_on_own_target(&self, (target, landing): &(Branch, Landing)) -> Result<bool> {
        let tip = base::target_tip(self.workspace, target)?;
        tip.map_or(Ok(false), |tip| self.workspace.repo.contains(tip, landing.commit))
    }

    /// A revert does, a revert of that does not, and so on.
    pub(super) fn takes_work_out(&self, landing: &Landing) -> bool {
        let undone = |commit| self.landings.iter().map(|(_, it)| it).find(|it| it.commit == commit);
        landing.reverts.is_some_and(|commit| undone(commit).is_none_or(|it| !self.takes_work_out(it)))
    }

    /// The branches that have the landing now: its own target, and then those on which that has landed with it.
    pub(super) fn targets_with<'h>(&'h self, found: &'h (Branch, Landing)) -> Result<Vec<&'h Branch>> {
        let (repo, mut carriers, mut targets) = (&self.workspace.repo, vec![found], Vec::new());
        let mut next = 0;
        while let Some(carrier @ (target, landing)) = carriers.get(next).copied() {
            next += 1;
            if self.is_on_own_target(carrier)? {
                targets.push(target);
            }
            for other in self.landings.iter().filter(|(_, other)| other.branch == *target && other.reverts.is_none()) {
                if !carriers.contains(&other)
                    && repo.has_commit(other.1.tip)
                    && repo.contains(other.1.tip, landing.commit)?
                {
                    carriers.push(other);
                }
            }
        }
        Ok(targets)
    }

    /// The commit that has taken the landing `commit` out of `target`, unless that was reverted in its turn.
    pub(super) fn reversal_of(&self, target: &Branch, commit: Oid) -> Result<Option<Oid>> {
        let mut reversals = Vec::new();
        for found @ (on, landing) in &self.landings {
            if on == target && landing.reverts.is_some() && self.is_kept(found)? {
                reversals.push(landing);
            }
        }
        Ok(reversal_among(&reversals, commit).map(|reversal| reversal.commit))
    }
}

/// git takes reverted work for merged, and so does the queue. This says so, and how to bring that work back.
pub(super) fn mention(workspace: &Workspace, verdict: &mut Verdict) -> Result<()> {
    if verdict.tip.is_none() || !workspace.store.was_reverted(&verdict.branch) {
        return Ok(());
    }
    let history = History::read(workspace)?;
    let is_its = |target: &Branch, landing: &Landing| *target == verdict.target && landing.branch == verdict.branch;
    let is_reverted = |commit| history.landings.iter().any(|(on, it)| is_its(on, it) && it.reverts == Some(commit));
    let Some(landed) = history.last(|on, it| is_its(on, it) && it.reverts.is_none() && is_reverted(it.commit))? else {
        return Ok(());
    };
    let is_in_branch = verdict.tip.map_or(Ok(false), |tip| workspace.repo.contains(tip, landed.1.tip))?;
    let Some(reversal) = history.reversal_of(&verdict.target, landed.1.commit)?.filter(|_| is_in_branch) else {
        return Ok(());
    };
    let (reversal, target) = (reversal.short(), &verdict.target);
    if verdict.outcome == Outcome::UpToDate {
        let reason = format!("it has landed on {target}, and {reversal} has reverted it");
        *verdict = verdict
            .clone()
            .because(LandCode::Reverted, reason)
            .then("# to bring it back")
            .then(format!("git boop revert {reversal}"));
    } else {
        workspace.reporter.warn(format!(
            "{}: its earlier work was reverted on {target}, and does not land again; `git boop revert {reversal}` brings it back",
            verdict.name
        ));
    }
    Ok(())
}
