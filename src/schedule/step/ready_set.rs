//! Which tasks may start, given each one's state. A change costs only as much as the task has dependants.

use std::collections::{BTreeSet, HashMap};

use crate::schedule::graph::TaskGraph;
use crate::store::TaskState;

/// Tasks by their positions in the graph.
#[derive(Default)]
pub(crate) struct ReadySet {
    nodes: Vec<Node>,
    /// By priority, then by position.
    ready: BTreeSet<(i64, usize)>,
    counts: HashMap<TaskState, usize>,
}

struct Node {
    state: TaskState,
    priority: i64,
    unmet_needs: usize,
    dependants: Vec<usize>,
}

impl ReadySet {
    /// With every task pending.
    pub(crate) fn new(graph: &TaskGraph) -> ReadySet {
        let node = |(needs, &priority): (&Vec<usize>, &i64)| Node {
            state: TaskState::Pending,
            priority,
            unmet_needs: needs.len(),
            dependants: Vec::new(),
        };
        let nodes: Vec<_> = graph.needs.iter().zip(&graph.priorities).map(node).collect();
        let counts = HashMap::from([(TaskState::Pending, nodes.len())]);
        let mut ready_set = ReadySet { nodes, ready: BTreeSet::new(), counts };
        for (index, needs) in graph.needs.iter().enumerate() {
            for &needed in needs {
                ready_set.nodes[needed].dependants.push(index);
            }
            ready_set.update_readiness(index);
        }
        ready_set
    }

    pub(crate) fn set(&mut self, index: usize, state: TaskState) {
        let before = std::mem::replace(&mut self.nodes[index].state, state);
        *self.counts.entry(before).or_default() -= 1;
        *self.counts.entry(state).or_default() += 1;
        self.update_readiness(index);
        if before.satisfies() != state.satisfies() {
            for dependant in self.nodes[index].dependants.clone() {
                let unmet = &mut self.nodes[dependant].unmet_needs;
                *unmet = if state.satisfies() { *unmet - 1 } else { *unmet + 1 };
                self.update_readiness(dependant);
            }
        }
    }

    fn update_readiness(&mut self, index: usize) {
        let Node { state, priority, unmet_needs, .. } = self.nodes[index];
        if state == TaskState::Pending && unmet_needs == 0 {
            self.ready.insert((priority, index));
        } else {
            self.ready.remove(&(priority, index));
        }
    }

    /// The pending tasks whose needs are satisfied, in the order in which to start them.
    pub(crate) fn ready(&self) -> impl Iterator<Item = usize> {
        self.ready.iter().map(|&(_, index)| index)
    }

    pub(crate) fn count(&self, state: TaskState) -> usize {
        self.counts.get(&state).copied().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::schedule::task::{Task, TaskId};

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]

        #[test]
        fn what_is_ready_depends_on_the_states_alone(
            specs in prop::collection::vec((any::<[bool; 6]>(), 0..3i64), 6),
            changes in prop::collection::vec((0..6usize, 0..5usize), 0..20),
        ) {
            use TaskState::{Cancelled, Failed, Landed, Pending, Running};
            let task = |(index, (edges, priority)): (usize, &([bool; 6], i64))| {
                let needs = (0..index).filter(|&needed| edges[needed]).map(|needed| TaskId(needed.to_string())).collect();
                Task { needs, priority: *priority, ..Task::new(TaskId(index.to_string()), None, Vec::new()) }
            };
            let graph = TaskGraph::new(&specs.iter().enumerate().map(task).collect::<Vec<_>>()).unwrap();
            let (mut ready_set, mut states) = (ReadySet::new(&graph), [Pending; 6]);
            for (index, state) in changes {
                states[index] = [Pending, Running, Landed, Failed, Cancelled][state];
                ready_set.set(index, states[index]);
                let is_met = |&needed: &usize| matches!(states[needed], Landed | Cancelled);
                let mut ready: Vec<_> = (0..6).filter(|&at| states[at] == Pending && graph.needs[at].iter().all(is_met)).collect();
                ready.sort_by_key(|&at| specs[at].1);
                prop_assert_eq!(ready_set.ready().collect::<Vec<_>>(), ready);
                prop_assert_eq!(ready_set.count(Landed), states.iter().filter(|&&state| state == Landed).count());
            }
        }
    }
}
