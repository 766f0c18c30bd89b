//! What has become of a task's earlier attempt: its worktree, its worker and its work.

use std::collections::HashSet;

use super::Attempts;
use crate::branch::base;
use crate::branch::merged::{self, Fate};
use crate::error::Result;
use crate::git::{Branch, Oid};
use crate::land;
use crate::schedule::task::{Attempt, Progress};
use crate::store::{Record, State, TaskState};
use crate::worker::{self, launch};
use crate::worktree::leftovers::Leftovers;
use crate::worktree::{ownership, renames};

impl Attempts<'_> {
    /// The worktree of the task's last attempt, if it is still there and still that task's.
    pub(in crate::schedule) fn record_of(&self, progress: &Progress) -> Result<Option<Record>> {
        let Some(attempt) = &progress.attempt else { return Ok(None) };
        let has_this_task = |record: &Record| {
            self.policy.lands() || record.task.as_ref().map(|task| &task.digest) == progress.digest.as_ref()
        };
        let Some(record) = self.record_on_branch(attempt)?.filter(has_this_task) else { return Ok(None) };
        worker::observe(&self.workspace.repo, &self.workspace.store, record).map(Some)
    }

    /// The worktree of that name, if it is on the attempt's branch, be that renamed.
    fn record_on_branch(&self, attempt: &Attempt) -> Result<Option<Record>> {
        let (repo, store) = (&self.workspace.repo, &self.workspace.store);
        let Some(record) = store.find(&attempt.name)? else { return Ok(None) };
        let record = renames::follow(repo, store, record)?;
        Ok((record.branch == attempt.branch || repo.was_renamed_from(&record.branch, &attempt.branch)?)
            .then_some(record))
    }

    /// What the attempt's branch is called now.
    fn branch_of(&self, attempt: &Attempt) -> Result<Branch> {
        Ok(self.record_on_branch(attempt)?.map_or(attempt.branch.clone(), |record| record.branch))
    }

    pub(in crate::schedule) fn is_fix(&self, record: &Record) -> Result<bool> {
        Ok(self.policy.lands() && launch::is_fix(self.workspace, record)?)
    }

    /// Whether someone has resumed the worker since its work was found complete, so that this may be half done now.
    pub(in crate::schedule) fn was_resumed(&self, progress: &Progress, record: &Record) -> Result<bool> {
        let has_changed = match record.worker.state {
            State::Done => progress.attempt.as_ref().is_some_and(|attempt| attempt.ended != record.worker.ended),
            State::Failed | State::Blocked | State::Limited | State::Stopped | State::Lost => true,
            state => state.is_live() && !worker::is_waiting(&self.workspace.store, record),
        };
        Ok(has_changed && !self.is_fix(record)?)
    }

    /// Whether a killed run has landed the work, but has yet to run the hook or to follow its own push.
    pub(in crate::schedule) fn is_half_landed(&self, record: &Record) -> Result<bool> {
        let (workspace, repo) = (self.workspace, &self.workspace.repo);
        let Some(tip) = repo.tip(&record.branch)?.filter(|_| record.worker.state == State::Done) else {
            return Ok(false);
        };
        let local = repo.tip(&record.target)?.filter(|_| self.options.land.push);
        Ok(land::deliver::post_land::is_owed(workspace, &record.branch)
            || local.map_or(Ok(false), |local| merged::is_in(workspace, local, tip).map(|is_in| !is_in))?)
    }

    /// Sends work that an earlier run left to the branch that `--into` names now.
    pub(in crate::schedule) fn retarget(&self, progress: &Progress) -> Result<()> {
        if self.options.into.is_some()
            && self.policy.lands()
            && !progress.state.satisfies()
            && let Some(record) = self.record_of(progress)?.filter(|record| record.target != self.target)
        {
            self.workspace.store.update(record.name(), |record| record.target = self.target.clone())?;
        }
        Ok(())
    }

    /// Like [`Attempts::work`], also after the branch has been removed.
    pub(in crate::schedule) fn latest_work(&self, attempt: &Attempt) -> Result<Option<Oid>> {
        let is_gone = self.workspace.repo.tip(&self.branch_of(attempt)?)?.is_none();
        if is_gone { self.last_known_work(attempt) } else { self.work(attempt) }
    }

    /// The tip of the attempt's branch, if that has work of its own.
    pub(in crate::schedule) fn work(&self, attempt: &Attempt) -> Result<Option<Oid>> {
        let branch = self.branch_of(attempt)?;
        let Some(tip) = self.workspace.repo.tip(&branch)? else { return Ok(None) };
        self.work_at(attempt, tip, &self.workspace.repo.reflog_messages(&branch)?)
    }

    /// A branch that has taken its work back, or has merely caught up with the target, looks merged.
    fn work_at(&self, attempt: &Attempt, tip: Oid, reflog: &[String]) -> Result<Option<Oid>> {
        let (repo, start) = (&self.workspace.repo, attempt.start);
        let is_as_at_start = repo.has_commit(start)
            && (repo.contains(start, tip)? || repo.commit(start)?.tree == repo.commit(tip)?.tree);
        let follows = |reflog: &[String]| !reflog.is_empty() && merged::only_follows(reflog, &self.target, true);
        let last_reset = reflog.iter().rposition(|message| message.starts_with("reset: "));
        let is_empty = is_as_at_start || follows(&reflog[last_reset.unwrap_or(0)..]) || self.cancels_out(start, tip)?;
        Ok((!is_empty).then_some(tip))
    }

    /// Whether a branch has commits of its own that change nothing together, however often it has caught up.
    fn cancels_out(&self, start: Oid, tip: Oid) -> Result<bool> {
        let (workspace, repo) = (self.workspace, &self.workspace.repo);
        let remote = workspace.remote()?.filter(|_| self.options.land.is_remote());
        let theirs = remote.map(|remote| repo.read_ref(&remote.tracking_ref(&self.target))).transpose()?.flatten();
        let Some(target) = theirs.or(base::target_tip(workspace, &self.target)?) else { return Ok(false) };
        let unchanged_fork = |commit| match repo.fork_if_unchanged(target, commit)? {
            // Going back to before its start is work: it reverts what that had.
            Some(fork) => Ok(repo.contains(fork, start)?.then_some(fork)),
            None => Result::<_>::Ok(None),
        };
        let Some(fork) = unchanged_fork(tip)? else { return Ok(false) };
        // A merge may have dropped its work, or have brought in the squash of it.
        let mut before_merges = tip;
        while let [own, _, ..] = repo.commit(before_merges)?.parents[..] {
            before_merges = own;
        }
        Ok(unchanged_fork(before_merges)?.is_some() || !merged::is_in(workspace, fork, before_merges)?)
    }

    /// Like [`Attempts::work`], for a branch that is gone.
    fn last_known_work(&self, attempt: &Attempt) -> Result<Option<Oid>> {
        let entries = self.workspace.store.entries()?;
        let mut removed =
            entries.iter().flat_map(|entry| &entry.removals).filter_map(|removal| removal.branch.as_ref());
        if let Some(branch) = removed.rfind(|branch| branch.name == attempt.branch) {
            let reflog = branch.reflog.lines().filter_map(|line| Some(line.split_once('\t')?.1.to_owned()));
            return self.work_at(attempt, branch.tip, &Vec::from_iter(reflog));
        }
        let mut landings = entries.iter().flat_map(|entry| &entry.moves).flat_map(|step| &step.landings);
        let landed = landings.rfind(|landing| landing.branch == attempt.branch).map(|landing| landing.tip);
        Ok(landed.or(attempt.tip).filter(|&tip| self.workspace.repo.has_commit(tip)))
    }

    /// The tips of unlanded tasks that the run's target has never had. One search of its history serves them all.
    pub(in crate::schedule) fn never_merged<'p>(
        &self,
        all: impl Iterator<Item = &'p Progress>,
    ) -> Result<HashSet<Oid>> {
        let open = all.filter(|progress| self.policy.lands() && !progress.state.satisfies());
        let tips = open.filter_map(|progress| self.workspace.repo.tip(&progress.attempt.as_ref()?.branch).transpose());
        let tips = tips.collect::<Result<Vec<_>>>()?;
        let fates = merged::fates(self.workspace, &self.target, &tips)?;
        Ok(tips.into_iter().filter(|tip| !fates.contains_key(tip)).collect())
    }

    /// The task's state and reason if all of its work has been merged, though its worktree and branch may be gone.
    pub(in crate::schedule) fn merged(
        &self,
        progress: &Progress,
        record: Option<&Record>,
        never_merged: &HashSet<Oid>,
    ) -> Result<Option<(TaskState, String)>> {
        let (workspace, Some(attempt)) = (self.workspace, &progress.attempt) else { return Ok(None) };
        let Some(tip) = self.latest_work(attempt)? else { return Ok(None) };
        let target = record.map_or(&self.target, |record| &record.target);
        if *target == self.target && never_merged.contains(&tip) {
            return Ok(None);
        }
        let Some(fate) = merged::fates(workspace, target, &[tip])?.remove(&tip) else { return Ok(None) };
        // Someone may have taken it out on purpose, so it does not land unasked either.
        if fate == Fate::TakenOut {
            let way = record.map_or(format!("task retry {}", progress.id), |it| format!("land {}", it.name()));
            let reason = format!("{target} had the same change, and has taken it out; `git boop {way}` brings it back");
            return Ok(Some((TaskState::Conflict, reason)));
        }
        let checkout = record.and_then(|record| ownership::verify(&workspace.repo, &record.worktree).ok());
        let is_clean = checkout.map_or(Ok(true), |checkout| {
            Leftovers::find(&workspace.repo, &checkout, record).map(|found| found.work.is_clean())
        })?;
        if !is_clean {
            return Ok(None);
        }
        // The tasks that need it start from the local branch.
        let local = workspace.repo.tip(target)?.filter(|_| !self.options.land.is_remote());
        Ok(Some(if local.map_or(Ok(true), |local| merged::is_in(workspace, local, tip))? {
            (TaskState::Landed, "its work was on the target already".to_owned())
        } else {
            (TaskState::Conflict, format!("only the remote's {target} has its work; pull that, and run again"))
        }))
    }

    pub(in crate::schedule) fn has_changed_something(&self, progress: &Progress, record: &Record) -> Result<bool> {
        let checkout = ownership::verify(&self.workspace.repo, &record.worktree)?;
        let (tip, head) = (self.workspace.repo.tip(&record.branch)?, self.workspace.repo.head_commit(&checkout)?);
        let has_commits = progress.attempt.as_ref().map_or(Ok(None), |attempt| self.work(attempt))?.is_some();
        Ok(has_commits
            || head != tip
            || !Leftovers::find(&self.workspace.repo, &checkout, Some(record))?.committable()?.work.is_clean())
    }
}
