//! What one machine has to change in the fleet's state, given what it has seen and what its run is doing.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::liveness::Liveness;
use super::pace;
use super::picks::{self, Abilities, Taker};
use super::roster::Roster;
use super::shared_folder::SharedFolder;
use super::state::{Enrolment, Fleet, FolderState, Place, SharedTask};
use crate::config::agent::Grant;
use crate::schedule::source::Load;
use crate::schedule::task::{LeaseId, Task, TaskId};
use crate::store::{Machine, TaskState};

/// A machine holds at most so many times its slots, however long its finished work waits to land.
const BACKLOG: usize = 2;

/// What holds for one run.
pub(super) struct Rules {
    pub(super) place: Place,
    pub(super) machine: Machine,
    pub(super) enrolment: Enrolment,
    pub(super) lease: Duration,
    pub(super) jobs: usize,
    /// Those of the roster that the run has begun with.
    pub(super) grants: Option<Vec<Grant>>,
    pub(super) is_watching: bool,
    pub(super) proposes: bool,
}

/// What a machine's decisions rest on, besides the fleet's state. Nothing here has an effect.
pub(super) struct Agenda {
    pub(super) rules: Rules,
    pub(super) folder: Arc<SharedFolder>,
    pub(super) roster: Roster,
    pub(super) liveness: Liveness,
    /// What `--max` has left.
    pub(super) starts_left: usize,
    /// Since when this machine has seen each task wait for a taker.
    pub(super) ready_since: HashMap<TaskId, Instant>,
    pub(super) failing_at: Option<Instant>,
    pub(super) began: Instant,
}

impl Agenda {
    pub(super) fn is_gone(&self, fleet: &Fleet, machine: &Machine) -> bool {
        *machine != self.rules.machine && (self.liveness.is_expired(machine) || fleet.is_removed(&machine.id))
    }

    /// A run's grants are fixed, so it has to begin anew.
    pub(super) fn have_grants_changed(&self) -> bool {
        self.roster.terms(&self.rules.enrolment).is_some_and(|terms| terms.grants != self.rules.grants)
    }

    /// `None` if this machine takes no work now.
    pub(super) fn abilities(&self, load: &Load) -> Option<Abilities> {
        let takes_work = !load.is_halted && self.starts_left > 0 && !self.have_grants_changed();
        self.roster.abilities(&self.rules.enrolment).filter(|_| takes_work)
    }

    pub(super) fn running_here<'s>(&self, state: &'s FolderState) -> impl Iterator<Item = &'s SharedTask> {
        state.tasks.values().filter(|task| task.state == TaskState::Running && task.is_with(&self.rules.machine))
    }

    /// The fault may be this machine's, which would then fail task after task faster than any other can do one.
    pub(super) fn is_resting(&self) -> bool {
        self.failing_at.is_some_and(|time| time.elapsed() < self.rules.lease)
    }

    fn leaves_work_to_others(&self, state: &FolderState) -> bool {
        let mut others = state.heartbeats.values().filter(|it| it.machine != self.rules.machine);
        self.is_resting() && others.any(|it| it.takes_work && !it.is_resting && !self.liveness.is_expired(&it.machine))
    }

    pub(super) fn free_slots(&self, state: &FolderState, load: &Load) -> usize {
        let confirmed = self.roster.terms(&self.rules.enrolment).filter(|_| self.roster.exists());
        let slots = confirmed.map_or(self.rules.jobs, |terms| terms.capacity.min(self.rules.jobs));
        let held = self.running_here(state).count();
        let working = self.running_here(state).filter(|task| !load.landing.contains(&task.id)).count();
        let free = slots.saturating_sub(working).min((slots * BACKLOG).saturating_sub(held));
        if self.abilities(load).is_some() && !self.leaves_work_to_others(state) {
            free.min(self.starts_left)
        } else {
            0
        }
    }

    /// The tasks that could be claimed: those that nobody has, and those of machines that are gone.
    pub(super) fn ready(&self, fleet: &Fleet, state: &FolderState) -> Vec<&Task> {
        let is_free = |task: &&Task| match state.state(task) {
            TaskState::Pending => true,
            TaskState::Running => {
                !task.is_held_back() && state.tasks[&task.id].machine.as_ref().is_none_or(|it| self.is_gone(fleet, it))
            }
            _ => false,
        };
        self.folder.tasks.iter().filter(is_free).filter(|task| self.folder.needs_are_met(task, state)).collect()
    }

    fn other_takers(&self, fleet: &Fleet, state: &FolderState) -> Vec<Taker> {
        let others = state.heartbeats.values().filter(|it| it.machine != self.rules.machine && it.takes_work);
        let taker = |id, free_slots| {
            let abilities = self.roster.abilities(fleet.machines.get(&id)?)?;
            Some(Taker { id, abilities, free_slots })
        };
        others
            .filter(|it| !self.is_gone(fleet, &it.machine))
            .filter_map(|it| taker(it.machine.id.clone(), it.free_slots))
            .collect()
    }

    /// Claims as many tasks as can start. Gives how many.
    pub(super) fn claim(&self, fleet: &Fleet, state: &mut FolderState, load: &Load) -> usize {
        let (own, free_slots) = (&self.rules.machine, self.free_slots(state, load));
        let Some(abilities) = self.abilities(load).filter(|_| free_slots > 0) else { return 0 };
        let mut takers = vec![Taker { id: own.id.clone(), abilities, free_slots }];
        takers.extend(self.other_takers(fleet, state));
        let patience = pace::longest_pause(takers.len(), self.rules.lease) * 2;
        // Nobody else has seen a task that this very push makes ready. One that was given back has its worktree here.
        let is_open = |task: &Task| {
            self.ready_since.get(&task.id).is_none_or(|since| since.elapsed() > patience)
                || state.tasks.get(&task.id).is_some_and(|shared| shared.is_with(own))
        };
        let picks = picks::picks(&self.ready(fleet, state), &takers, is_open);
        for task in &picks {
            let shared = state.tasks.entry(task.id.clone()).or_insert_with(|| SharedTask::new(task.id.clone()));
            let is_fresh = std::mem::take(&mut shared.wants_fresh) || shared.is_outdated_by(task);
            shared.continues = shared.lease.clone().filter(|_| shared.is_with(own) && !is_fresh);
            shared.attempt += u32::from(shared.work.take_if(|_| is_fresh).is_some());
            (shared.state, shared.reason, shared.code) = (TaskState::Running, None, None);
            (shared.machine, shared.lease) = (Some(own.clone()), Some(LeaseId::random()));
            shared.digest = Some(task.identity.digest.clone());
        }
        picks.len()
    }

    /// The other machines that wait to land, in their order.
    pub(super) fn line<'s>(&self, fleet: &Fleet, state: &'s FolderState) -> Vec<(u64, &'s Machine)> {
        let others = state.heartbeats.values().filter(|it| it.machine != self.rules.machine);
        let waiting = others.filter(|it| !self.is_gone(fleet, &it.machine));
        let mut line: Vec<_> = waiting.filter_map(|it| Some((it.ticket?, &it.machine))).collect();
        line.sort();
        line
    }

    /// How many machines land before this one, if it has a ticket.
    pub(super) fn place_in_line(&self, fleet: &Fleet, state: &FolderState) -> Option<usize> {
        let own = (state.heartbeats.get(&self.rules.machine)?.ticket?, &self.rules.machine);
        Some(self.line(fleet, state).into_iter().filter(|other| *other < own).count())
    }

    /// Whether this run has nothing to wait for.
    pub(super) fn is_over(&self, fleet: &Fleet, state: &FolderState, load: &Load) -> bool {
        if self.running_here(state).next().is_some() {
            return false;
        }
        if self.starts_left == 0 || self.have_grants_changed() {
            return true;
        }
        let mut able = Vec::from_iter(self.other_takers(fleet, state).into_iter().map(|taker| taker.abilities));
        able.extend(self.abilities(load));
        // Machines that were started together need some time to show up.
        if self.began.elapsed() < self.rules.lease {
            let others = fleet.machines.values().filter(|machine| machine.id != self.rules.machine.id);
            able.extend(others.filter_map(|machine| self.roster.abilities(machine)));
        }
        let is_at_work = |task: &SharedTask| {
            task.state == TaskState::Running && task.machine.as_ref().is_some_and(|it| !self.is_gone(fleet, it))
        };
        let can_start = |task: &&Task| able.iter().any(|abilities| abilities.cover(task));
        !self.rules.is_watching
            && !state.tasks.values().any(is_at_work)
            && !self.ready(fleet, state).iter().any(can_start)
    }
}
