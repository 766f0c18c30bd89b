//! How tasks depend on each other, and what follows from that. Nothing here has an effect.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::report::TaskReport;
use super::task::{Progress, Task, TaskId};
use crate::error::{Kind, Result, bail};
use crate::store::TaskState;
use crate::text;
use crate::worktree::leftovers;

/// Tasks by their positions, known to have no cycle.
#[derive(Debug, Clone, Default)]
pub(crate) struct TaskGraph {
    pub(super) needs: Vec<Vec<usize>>,
    pub(super) priorities: Vec<i64>,
    /// Each task after all that it needs.
    pub(super) order: Vec<usize>,
}

/// Sorts the most urgent task first: by priority, then by the longest chain of tasks that wait for it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Urgency {
    priority: i64,
    chain: Reverse<usize>,
}

impl TaskGraph {
    pub(super) fn new(tasks: &[Task]) -> Result<TaskGraph> {
        let positions: HashMap<_, _> = tasks.iter().map(|task| &task.id).zip(0..).collect();
        let position = |task: &Task, needed: &TaskId| {
            positions.get(needed).copied().ok_or_else(|| {
                let others = tasks.iter().filter(|other| other.id != task.id).map(|other| other.id.0.as_str());
                let hint = text::nearest(&needed.0, others)
                    .map_or("an id is a task file's name without .md".to_owned(), |nearest| {
                        format!("the nearest id is {nearest}")
                    });
                let place = task.identity.file.as_ref().map_or(task.id.to_string(), |file| file.display().to_string());
                Kind::InvalidInput.because(format!("{place} needs '{needed}', and there is no such task")).hint(hint)
            })
        };
        let needs = tasks
            .iter()
            .map(|task| task.needs.iter().map(|needed| position(task, needed)).collect())
            .collect::<Result<Vec<_>, _>>()?;
        match order(&needs) {
            Ok(order) => Ok(TaskGraph { needs, priorities: tasks.iter().map(|task| task.priority).collect(), order }),
            Err(cycle) => {
                let path: Vec<_> = cycle.iter().map(|&index| tasks[index].id.to_string()).collect();
                bail!(
                    Kind::InvalidInput
                        .because(format!("the tasks form a cycle: {}", path.join(" -> ")))
                        .hint("take one of them out of another's `needs`")
                )
            }
        }
    }

    pub(super) fn urgencies(&self) -> impl Iterator<Item = Urgency> {
        let mut chains = vec![0; self.needs.len()];
        for &index in self.order.iter().rev() {
            for &needed in &self.needs[index] {
                chains[needed] = usize::max(chains[needed], chains[index] + 1);
            }
        }
        self.priorities.iter().zip(chains).map(|(&priority, chain)| Urgency { priority, chain: Reverse(chain) })
    }

    /// For each pending task that cannot start in this run, the task at the root of that.
    fn causes(&self, states: &[TaskState]) -> Vec<Option<usize>> {
        use TaskState::{Blocked, Conflict, Draft, Failed, InReview, Newer, Stopped, VerifyFailed};
        let mut causes = vec![None; states.len()];
        for &index in self.order.iter().filter(|&&index| states[index] == TaskState::Pending) {
            let cause = |&needed: &usize| {
                if matches!(
                    states[needed],
                    Failed | Blocked | Stopped | Conflict | VerifyFailed | InReview | Draft | Newer
                ) {
                    Some(needed)
                } else {
                    causes[needed]
                }
            };
            causes[index] = self.needs[index].iter().find_map(cause);
        }
        causes
    }

    pub(super) fn reports(
        &self,
        tasks: &[Task],
        progress: &[Progress],
        is_script: impl Fn(&Task, &Progress) -> bool,
    ) -> Vec<TaskReport> {
        let states: Vec<_> = tasks.iter().zip(progress).map(|(task, progress)| progress.state_given(task)).collect();
        let causes = self.causes(&states);
        let mut waves = vec![1; tasks.len()];
        for &index in &self.order {
            waves[index] += self.needs[index].iter().map(|&needed| waves[needed]).max().unwrap_or(0);
        }
        let report = |(index, (task, progress)): (usize, (&Task, &Progress))| {
            let changed = progress.state == TaskState::Landed && !task.cancelled && progress.is_outdated_by(task);
            let (state, reason) = match causes[index] {
                Some(cause) if states[cause] == TaskState::InReview => {
                    (TaskState::Skipped, Some(format!("it needs {}, which is in review", tasks[cause].id)))
                }
                Some(cause) if states[cause] == TaskState::Draft => {
                    (TaskState::Skipped, Some(format!("it needs {}, which is a draft", tasks[cause].id)))
                }
                Some(cause) => (
                    TaskState::Skipped,
                    Some(format!("it needs {}, which ended as {}", tasks[cause].id, states[cause])),
                ),
                None if changed => (
                    states[index],
                    Some(format!(
                        "its file has changed since it landed; `git boop task retry {}` runs it again",
                        text::quote(&task.id)
                    )),
                ),
                None => (states[index], progress.reason.clone().filter(|_| states[index] == progress.state)),
            };
            let (worktree, branch) = progress.attempt.clone().map(|attempt| (attempt.name, attempt.branch)).unzip();
            let (id, needs, priority, seconds, cost) =
                (task.id.clone(), task.needs.clone(), task.priority, progress.seconds, progress.cost);
            let (total_seconds, total_cost) = progress.totals();
            let (wave, script) = (waves[index], is_script(task, progress));
            let (code, hint) =
                if state.awaits_landing() { (progress.code, progress.hint.clone()) } else { (None, None) };
            TaskReport {
                id,
                title: leftovers::title_of(&String::from_utf8_lossy(&task.body)),
                is_research: task.is_research,
                state,
                reason,
                code,
                hint,
                needs,
                priority,
                wave,
                changed,
                script,
                worktree,
                branch,
                machine: None,
                fetch_command: None,
                seconds,
                cost,
                total_seconds,
                total_cost,
            }
        };
        tasks.iter().zip(progress).enumerate().map(report).collect()
    }
}

/// Every position after those that it needs, or else a path that ends where it began.
fn order(needs: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let (mut is_placed, mut is_on_path) = (vec![false; needs.len()], vec![false; needs.len()]);
    let mut order = Vec::new();
    for first in 0..needs.len() {
        // Not by recursion: a chain may be thousands of tasks long.
        let mut path = Vec::from_iter((!is_placed[first]).then(|| (first, needs[first].iter())));
        while let Some((index, unvisited)) = path.last_mut() {
            is_on_path[*index] = true;
            match unvisited.next() {
                Some(&needed) if is_placed[needed] => {}
                Some(&needed) if is_on_path[needed] => {
                    return Err(path
                        .iter()
                        .map(|(index, _)| *index)
                        .skip_while(|&index| index != needed)
                        .chain([needed])
                        .collect());
                }
                Some(&needed) => path.push((needed, needs[needed].iter())),
                None => {
                    is_placed[*index] = true;
                    order.push(*index);
                    path.pop();
                }
            }
        }
    }
    Ok(order)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::schedule::step::ReadySet;

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]

        #[test]
        fn there_is_an_order_or_a_real_cycle(needs in prop::collection::vec(prop::collection::vec(0..6usize, 0..2), 6)) {
            match order(&needs) {
                Ok(order) => {
                    prop_assert_eq!(order.len(), needs.len());
                    for (place, &index) in order.iter().enumerate() {
                        prop_assert!(needs[index].iter().all(|needed| order[..place].contains(needed)));
                    }
                }
                Err(cycle) => prop_assert!(cycle.len() > 1 && cycle.first() == cycle.last() && cycle.windows(2).all(|pair| needs[pair[0]].contains(&pair[1]))),
            }
        }

        #[test]
        fn when_nothing_is_ready_every_pending_task_has_a_failed_cause(specs in prop::collection::vec((any::<[bool; 8]>(), 0..3i64, 0..4u8), 8)) {
            let task = |(index, (edges, priority, _)): (usize, &([bool; 8], i64, u8))| {
                let needs = (0..index).filter(|&needed| edges[needed]).map(|needed| TaskId(needed.to_string())).collect();
                Task { needs, priority: *priority, ..Task::new(TaskId(index.to_string()), None, Vec::new()) }
            };
            let graph = TaskGraph::new(&specs.iter().enumerate().map(task).collect::<Vec<_>>()).unwrap();
            let mut states = vec![TaskState::Pending; specs.len()];
            let mut ready_set = ReadySet::new(&graph);
            while let Some(first) = { ready_set.ready().next() } {
                states[first] = [TaskState::Failed, TaskState::Cancelled].get(usize::from(specs[first].2)).copied().unwrap_or(TaskState::Landed);
                ready_set.set(first, states[first]);
            }
            for (state, cause) in states.iter().zip(graph.causes(&states)) {
                prop_assert_eq!(cause.map(|cause| states[cause]), (*state == TaskState::Pending).then_some(TaskState::Failed));
            }
        }
    }
}
