//! The scheduler's decisions about finished tasks: when each goes to the queue, is fixed, waits or is given up.

use std::time::Duration;

use super::messages::{Effect, QueueAnswer, Remedy};
use super::scheduler::{BackOff, Scheduler, TaskPhase};
use crate::land::fix::footprint::Footprint;
use crate::schedule::halt::Halt;
use crate::schedule::task::TaskId;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

impl Scheduler {
    /// The finished tasks as one batch, if the queue has room for another. Of too many, the most urgent go first.
    pub(super) fn next_batch(&mut self) -> Option<Effect> {
        let is_due = |id: &&TaskId| self.tasks[*id].back_off.is_none_or(|back_off| back_off.until <= self.now);
        let is_any_due = self.in_phase(TaskPhase::BackingOff).any(|id| is_due(&id));
        // Those that wait are likely to wait for the same thing, so they share a try.
        let waiting = self.in_phase(TaskPhase::BackingOff).filter(|_| is_any_due);
        let mut finished = Vec::from_iter(self.in_phase(TaskPhase::AwaitingQueue));
        if finished.len() > self.check_tally.longest_batch() {
            finished.sort_by_cached_key(|id| self.tasks[*id].urgency);
            finished.truncate(self.check_tally.longest_batch());
        }
        let batch: Vec<_> = waiting.chain(finished).cloned().collect();
        if batch.is_empty() || self.batches >= self.rules.batches {
            return None;
        }
        self.batches += 1;
        batch.iter().for_each(|id| self.enter(id, TaskPhase::InQueue));
        Some(Effect::Land(batch))
    }

    pub(super) fn queue_answered(&mut self, answers: Vec<QueueAnswer>) -> Vec<Effect> {
        // First, so that tasks which wait for the same cause do not keep the run going for each other.
        for QueueAnswer { id, remedy, .. } in &answers {
            let first = BackOff { since: self.now, pause: Duration::ZERO, until: self.now };
            self.change(id, |task| task.back_off = (*remedy == Remedy::Wait).then(|| task.back_off.unwrap_or(first)));
        }
        let (mut effects, mut landed, has_other_work) = (Vec::new(), Vec::new(), self.has_other_work());
        for answer in answers {
            let id = answer.id.clone();
            self.check_tally.count(&answer);
            match answer.remedy {
                Remedy::Fix(_) if answer.has_worktree && self.may_fix() && self.phase(&id) == TaskPhase::InQueue => {
                    self.enter(&id, TaskPhase::AwaitingFix);
                    self.change(&id, |task| task.answer = Some(answer));
                }
                Remedy::Wait if answer.has_worktree && (has_other_work || !self.is_out_of_patience(&id)) => {
                    effects.extend(self.back_off(answer));
                }
                _ => {
                    landed.extend(answer.state.is_success().then_some(id));
                    effects.push(self.settle(answer));
                }
            }
        }
        effects.extend(self.remove_worktrees(landed));
        effects
    }

    fn settle(&mut self, QueueAnswer { id, state, reason, has_worktree, .. }: QueueAnswer) -> Effect {
        self.enter(&id, TaskPhase::AtRest);
        self.change(&id, |task| (task.answer, task.back_off) = (None, None));
        if has_worktree || state.is_success() { Effect::Settle(id, state, reason) } else { Effect::SettleRemoved(id) }
    }

    /// Whether the run would go on even without the tasks that wait for a cause to pass.
    fn has_other_work(&self) -> bool {
        let is_watching = self.rules.keeps_going && self.halt().is_none();
        is_watching || self.could_start() || self.active.iter().any(|id| self.tasks[id].back_off.is_none())
    }

    fn is_out_of_patience(&self, id: &TaskId) -> bool {
        let back_off = self.tasks.get(id).and_then(|task| task.back_off);
        back_off.is_none_or(|back_off| self.now >= back_off.since + self.rules.patience)
    }

    fn back_off(&mut self, answer: QueueAnswer) -> Option<Effect> {
        let (id, now, patience) = (answer.id.clone(), self.now, self.rules.patience);
        self.enter(&id, TaskPhase::BackingOff);
        let task = self.tasks.get_mut(&id)?;
        let BackOff { since, pause, .. } = task.back_off?;
        let (pause, last_try) = ((pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE), since + patience);
        let until = if now < last_try { last_try.min(now + pause) } else { now + pause };
        task.back_off = Some(BackOff { since, pause, until });
        let reason = answer.reason.clone();
        let is_news = task.answer.replace(answer).is_none_or(|earlier| earlier.reason != reason);
        is_news.then_some(Effect::SayWaiting(id, reason))
    }

    /// `--max` counts tasks, and a fix is a part of one that has started.
    fn may_fix(&self) -> bool {
        self.rules.fixes && matches!(self.halt(), None | Some(Halt::MaxTasks(_)))
    }

    fn footprint(&self, id: &TaskId) -> Option<&Footprint> {
        if let Remedy::Fix(footprint) = &self.tasks.get(id)?.answer.as_ref()?.remedy { Some(footprint) } else { None }
    }

    /// Starts the fixes that have a slot and meet no other, oldest first. After a halt, it gives them up.
    pub(super) fn next_fixes(&mut self) -> Vec<Effect> {
        let mut effects = Vec::new();
        for id in self.in_phase(TaskPhase::AwaitingFix).cloned().collect::<Vec<_>>() {
            let meets = |other: &TaskId| {
                self.footprint(&id).zip(self.footprint(other)).is_some_and(|(one, other)| one.meets(other))
            };
            if !self.may_fix() {
                effects.extend(self.tasks[&id].answer.clone().map(|answer| self.settle(answer)));
            } else if self.free_slots() > 0 && !self.in_phase(TaskPhase::Fixing).any(meets) {
                self.enter(&id, TaskPhase::Fixing);
                effects.push(Effect::Fix(id));
            }
        }
        effects
    }
}
