//! Which machine takes which task. All that see the same state get the same answer, so few claims collide.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::state::USUAL_ROLE;
use crate::schedule::task::Task;
use crate::store::MachineId;

/// What a machine may take.
#[derive(Debug, Clone)]
pub(super) struct Abilities {
    pub(super) roles: Vec<String>,
    pub(super) agents: Vec<String>,
}

impl Abilities {
    pub(super) fn cover(&self, task: &Task) -> bool {
        let role = task.role.as_deref().unwrap_or(USUAL_ROLE);
        self.roles.iter().any(|own| own == role) && task.agent.as_ref().is_none_or(|agent| self.agents.contains(agent))
    }
}

/// A machine that is alive, and takes work.
#[derive(Debug, Clone)]
pub(super) struct Taker {
    pub(super) id: MachineId,
    pub(super) abilities: Abilities,
    pub(super) free_slots: usize,
}

/// The tasks of `ready` that go to the first of `takers`. A task that `is_open` for it goes to no other.
pub(super) fn picks<'t>(ready: &[&'t Task], takers: &[Taker], is_open: impl Fn(&Task) -> bool) -> Vec<&'t Task> {
    let mut pairs = Vec::new();
    for (task_index, task) in ready.iter().enumerate() {
        let is_own = takers.first().is_some_and(|own| own.abilities.cover(task)) && is_open(task);
        for (taker_index, taker) in takers.iter().enumerate().take(if is_own { 1 } else { takers.len() }) {
            if taker.free_slots > 0 && taker.abilities.cover(task) {
                let mut hasher = DefaultHasher::new();
                (&task.id, &taker.id).hash(&mut hasher);
                pairs.push((task.priority, hasher.finish(), task_index, taker_index));
            }
        }
    }
    pairs.sort_unstable();
    let (mut free, mut is_taken) = (Vec::from_iter(takers.iter().map(|it| it.free_slots)), vec![false; ready.len()]);
    let mut own = Vec::new();
    for (_, _, task_index, taker_index) in pairs {
        if free[taker_index] > 0 && !std::mem::replace(&mut is_taken[task_index], true) {
            free[taker_index] -= 1;
            own.extend((taker_index == 0).then_some(ready[task_index]));
        }
    }
    own
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::store::TaskId;

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]

        #[test]
        fn machines_that_see_the_same_pick_apart_and_leave_no_slot_or_urgent_task_unused(
            tasks in prop::collection::vec((0..3i64, any::<bool>()), 0..12),
            machines in prop::collection::vec((0..4usize, any::<bool>()), 1..5),
        ) {
            let task = |(id, &(priority, is_special)): (usize, &(i64, bool))| Task {
                priority,
                role: is_special.then(|| "gpu".to_owned()),
                ..Task::new(TaskId(id.to_string()), None, Vec::new())
            };
            let taker = |(id, &(free_slots, is_special)): (usize, &(usize, bool))| {
                let roles = [USUAL_ROLE, "gpu"][..1 + usize::from(is_special)].iter().map(|&role| role.to_owned()).collect();
                Taker { id: id.to_string().parse().unwrap(), abilities: Abilities { roles, agents: Vec::new() }, free_slots }
            };
            let tasks = Vec::from_iter(tasks.iter().enumerate().map(task));
            let (ready, mut takers) = (Vec::from_iter(&tasks), Vec::from_iter(machines.iter().enumerate().map(taker)));
            let mut shares = Vec::new();
            for _ in 0..takers.len() {
                takers.rotate_left(1);
                shares.push((takers[0].clone(), picks(&ready, &takers, |_| false)));
            }
            for task in &tasks {
                let owners = shares.iter().filter(|(_, own)| own.iter().any(|it| it.id == task.id)).count();
                prop_assert!(owners <= 1);
                for (taker, own) in shares.iter().filter(|(taker, _)| owners == 0 && taker.abilities.cover(task)) {
                    prop_assert!(own.len() == taker.free_slots && own.iter().all(|it| it.priority <= task.priority));
                }
            }
            prop_assert!(shares.iter().all(|(it, own)| own.len() <= it.free_slots && own.iter().all(|task| it.abilities.cover(task))));
        }
    }
}
