//! Working out the state that a machine's next push is to bring about, from what has become of its tasks.

use super::coordinator::{Coordinator, Draft};
use super::desk::Wishes;
use super::state::SharedTask;
use crate::branch::merged;
use crate::error::Result;
use crate::git::{Branch, Oid};
use crate::schedule::task::{Progress, TaskId};
use crate::store::{Record, TaskState};
use crate::text;

const MAX_REASON_BYTES: usize = 500;

impl Coordinator {
    /// The task whose work is on `branch`, if this machine has its lease.
    pub(super) fn task_on(&self, branch: &Branch) -> Result<Option<TaskId>> {
        let (own, state) = (&self.agenda.rules.machine, self.state());
        for shared in state.tasks.values().filter(|it| it.is_with(own) && it.state != TaskState::Pending) {
            if self.worktree_under(shared)?.is_some_and(|record| record.branch == *branch)
                && self.is_wanted(shared)
                && !self.builds_on_dropped(shared)?
                && !state.ledger.landed.contains_key(&shared.id)
                && !self.host.fleet.is_removed(&own.id)
            {
                return Ok(Some(shared.id.clone()));
            }
        }
        Ok(None)
    }

    /// What is stored here of the task, once the run has taken up its present lease.
    fn progress_under(&self, shared: &SharedTask) -> Result<Option<Progress>> {
        Ok(Some(self.run_store.read(&shared.id)?).filter(|progress| progress.lease == shared.lease))
    }

    pub(super) fn worktree_under(&self, shared: &SharedTask) -> Result<Option<Record>> {
        self.progress_under(shared)?.map_or(Ok(None), |progress| self.run_store.worktree_of(&progress))
    }

    fn is_wanted(&self, shared: &SharedTask) -> bool {
        self.agenda.folder.task(&shared.id).is_some_and(|task| !task.is_held_back())
    }

    /// Whether landing the task would bring back what was taken off the target.
    fn builds_on_dropped(&self, shared: &SharedTask) -> Result<bool> {
        let repo = &self.workspace.repo;
        if self.dropped.is_empty() {
            return Ok(false);
        }
        let head = self.worktree_under(shared)?.map(|record| repo.tip(&record.branch)).transpose()?.flatten();
        head.map_or(Ok(false), |head| self.dropped.is_any_in(repo, head, self.tip))
    }

    pub(super) fn draft(&mut self, wishes: &Wishes, landed: &[(TaskId, Oid)]) -> Result<Draft> {
        self.agenda.failing_at = wishes.failing_at;
        let mut state = self.state().clone();
        // A claim may have been made just after another machine has landed the task.
        state.tasks.retain(|id, it| !(it.is_with(&self.agenda.rules.machine) && state.ledger.landed.contains_key(id)));
        for shared in state.tasks.values_mut().filter(|it| it.is_with(&self.agenda.rules.machine)) {
            self.bring_up_to_date(shared, wishes)?;
        }
        for (id, commit) in landed {
            let totals = self.run_store.read(id)?.totals();
            state.tasks.entry(id.clone()).and_modify(|shared| (shared.seconds, shared.cost) = totals);
            state.note_landed(id, Some(*commit), *commit);
        }
        let mut merged = Vec::new();
        for shared in state.tasks.values() {
            merged.extend(
                (shared.state == TaskState::Landed || self.is_merged_unseen(shared)?).then(|| shared.id.clone()),
            );
        }
        merged.iter().for_each(|id| state.note_landed(id, None, self.tip));
        // A claim that loses would take a heartbeat or a landing down with it again.
        let plays_safe = self.has_lost_race && (!landed.is_empty() || self.is_urgent(wishes));
        let claims = if wishes.is_leaving || plays_safe {
            0
        } else {
            self.agenda.claim(&self.host.fleet, &mut state, &wishes.load)
        };
        Ok(Draft { state, claims })
    }

    /// Has one of this machine's tasks say what has become of it here.
    fn bring_up_to_date(&self, shared: &mut SharedTask, Wishes { load, is_leaving, .. }: &Wishes) -> Result<()> {
        if shared.state == TaskState::Pending {
            return Ok(());
        }
        let progress = self.progress_under(shared)?;
        let is_running = shared.state == TaskState::Running
            || progress.as_ref().is_some_and(|progress| progress.state == TaskState::Running);
        if is_running && self.builds_on_dropped(shared)? {
            let (id, target) = (&shared.id, &self.agenda.rules.place.target);
            self.workspace
                .reporter
                .warn_once(format!("{id} starts afresh: it has commits that were taken off {target}"));
            shared.work = None;
            shared.release(TaskState::Pending, None);
            return Ok(());
        }
        // Its own landing may have taken its file away.
        let has_landed = progress.as_ref().is_some_and(|progress| progress.state == TaskState::Landed);
        if is_running && !has_landed && !self.is_wanted(shared) {
            shared.release(TaskState::Pending, None);
            return Ok(());
        }
        let is_given_back = *is_leaving || (load.is_halted && !load.under_way.contains(&shared.id));
        let (state, reason) = match progress.as_ref().map_or(TaskState::Pending, |progress| progress.state) {
            TaskState::Pending | TaskState::Running if !is_given_back => (TaskState::Running, None),
            // Another machine may have a login that is not at its limit.
            TaskState::Pending | TaskState::Running | TaskState::Limited => (TaskState::Pending, None),
            TaskState::Landed if !self.is_on_remote(progress.as_ref())? => {
                (TaskState::Conflict, Some("it has landed only in its machine's clone; push that".to_owned()))
            }
            state => (state, progress.as_ref().and_then(|progress| progress.reason.clone())),
        };
        let has_come_to_rest = std::mem::replace(&mut shared.state, state) != state && state != TaskState::Running;
        shared.reason = reason.map(|reason| text::beginning(&reason, MAX_REASON_BYTES));
        let Some(progress) = progress else { return Ok(()) };
        // The figures alone are worth no push.
        if state != TaskState::Running {
            (shared.code, (shared.seconds, shared.cost)) = (progress.code, progress.totals());
        }
        // No later heartbeat would bring this work.
        if has_come_to_rest && state != TaskState::Landed {
            self.add_work(shared);
        }
        Ok(())
    }

    fn is_on_remote(&self, progress: Option<&Progress>) -> Result<bool> {
        // Of a pull request, the forge has said so.
        let tip = progress.and_then(|progress| progress.attempt.as_ref()?.tip).filter(|_| !self.agenda.rules.proposes);
        tip.map_or(Ok(true), |tip| merged::is_in(&self.workspace, self.tip, tip))
    }

    /// Whether a task's pull request has been merged while its machine was not there to see it.
    fn is_merged_unseen(&mut self, shared: &SharedTask) -> Result<bool> {
        let is_away =
            |machine| !self.state().heartbeats.contains_key(machine) || self.agenda.is_gone(&self.host.fleet, machine);
        let is_unwatched = shared.state.awaits_landing() && shared.machine.as_ref().is_some_and(is_away);
        let Some(work) = shared.work.as_ref().filter(|_| is_unwatched && !self.unmerged.contains(&shared.id)) else {
            return Ok(false);
        };
        let is_merged = self.fetch_work(shared, work)? && merged::is_in(&self.workspace, self.tip, work.latest)?;
        self.unmerged.extend((!is_merged).then(|| shared.id.clone()));
        Ok(is_merged)
    }
}
