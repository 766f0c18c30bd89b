//! The scheduler against scripted and simulated runs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use proptest::prelude::*;

use super::*;
use crate::config::Dollars;
use crate::land::fix::footprint::Footprint;
use crate::schedule::graph::TaskGraph;
use crate::schedule::halt::Halt;
use crate::schedule::task::{Task, TaskId};
use crate::store::{State, TaskState};

const RULES: Rules = Rules {
    jobs: 2,
    max: None,
    max_cost: None,
    lands: true,
    fixes: false,
    batches: 1,
    patience: Duration::from_secs(120),
    resume_limit: 0,
    keeps_going: false,
    is_shared: false,
};
const TICK: Event = Event::Tick { now: Duration::ZERO, spent: 0.0, awaits_spare: false };

fn id(number: usize) -> TaskId {
    TaskId(number.to_string())
}

/// Pending tasks called 0, 1 and so on, each with the numbers of those that it needs.
fn scheduler(rules: Rules, needs: &[Vec<usize>]) -> Scheduler {
    let task = |(number, needs): (usize, &Vec<usize>)| Task {
        needs: needs.iter().copied().map(id).collect(),
        ..Task::new(id(number), None, Vec::new())
    };
    let tasks: Vec<_> = needs.iter().enumerate().map(task).collect();
    let listed = |task: &Task| ListedTask { id: task.id.clone(), stored: TaskState::Pending, is_cancelled: false };
    let mut scheduler = Scheduler::new(rules, CheckTally::default());
    scheduler.step(Event::Listed(tasks.iter().map(listed).collect(), TaskGraph::new(&tasks).unwrap()));
    scheduler
}

/// Steps, and carries out the effects that take no time, as the driver does.
fn tell(scheduler: &mut Scheduler, event: Event) -> Vec<Effect> {
    let effects = scheduler.step(event);
    for effect in &effects {
        let events = match effect {
            Effect::Start(tasks) => tasks
                .iter()
                .flat_map(|(id, _)| {
                    [
                        Event::Stored(id.clone(), TaskState::Running),
                        Event::Claimed(id.clone()),
                        Event::WorkerRunning(id.clone()),
                    ]
                })
                .collect(),
            Effect::Resume(id, _) => vec![Event::WorkerRunning(id.clone())],
            Effect::Settle(id, state, _) => vec![Event::Stored(id.clone(), *state)],
            _ => Vec::new(),
        };
        assert!(events.into_iter().all(|event| scheduler.step(event).is_empty()));
    }
    effects
}

fn end(state: State) -> WorkerEnd {
    WorkerEnd {
        state,
        reason: None,
        is_worth_resuming: false,
        set_in_source: None,
        has_changes: Ok(true),
        allow_empty: false,
        lacks_setup: false,
    }
}

fn answer(id: TaskId, state: TaskState) -> QueueAnswer {
    // Tasks whose numbers are both even, or both odd, change the same file.
    let footprint = Footprint([PathBuf::from((id.0.parse::<usize>().unwrap() % 2).to_string())].into());
    let remedy = if state == TaskState::Landed { Remedy::None } else { Remedy::Fix(footprint) };
    QueueAnswer { id, state, reason: None, remedy, has_worktree: true }
}

fn afresh(numbers: &[usize]) -> Effect {
    Effect::Start(numbers.iter().map(|&number| (id(number), Start::Afresh)).collect())
}

#[test]
fn tasks_that_finish_while_the_queue_is_busy_share_the_next_batch() {
    let run = &mut scheduler(Rules { jobs: 3, ..RULES }, &[vec![], vec![], vec![]]);
    assert_eq!(tell(run, TICK), [afresh(&[0, 1, 2])]);
    tell(run, Event::WorkerEnded(id(0), end(State::Done)));
    assert_eq!(tell(run, TICK), [Effect::Land(vec![id(0)])]);
    tell(run, Event::WorkerEnded(id(2), end(State::Done)));
    tell(run, Event::WorkerEnded(id(1), end(State::Done)));
    assert_eq!(tell(run, TICK), []);
    tell(run, Event::QueueAnswered(vec![answer(id(0), TaskState::Landed)]));
    tell(run, Event::BatchEnded);
    assert_eq!(tell(run, TICK), [Effect::Land(vec![id(2), id(1)])]);
}

#[test]
fn once_tasks_fail_the_check_a_backlog_lands_in_parts_and_long_chains_first() {
    // One task needs 12, and a chain of two needs 13.
    let needs = [vec![vec![]; 14], vec![vec![12], vec![13], vec![15]]].concat();
    for (second, batch) in
        [(TaskState::VerifyFailed, vec![13, 12, 2, 3, 4, 5, 6, 7]), (TaskState::Conflict, Vec::from_iter(2..14))]
    {
        let run = &mut scheduler(Rules { jobs: 14, ..RULES }, &needs);
        tell(run, TICK);
        (0..2).for_each(|number| drop(tell(run, Event::WorkerEnded(id(number), end(State::Done)))));
        tell(run, TICK);
        (2..14).for_each(|number| drop(tell(run, Event::WorkerEnded(id(number), end(State::Done)))));
        tell(run, Event::QueueAnswered(vec![answer(id(0), TaskState::VerifyFailed), answer(id(1), second)]));
        tell(run, Event::BatchEnded);
        assert_eq!(tell(run, TICK), [Effect::Land(batch.into_iter().map(id).collect())]);
    }
}

#[test]
fn a_dependant_starts_before_its_batch_has_ended() {
    let run = &mut scheduler(RULES, &[vec![], vec![], vec![0]]);
    tell(run, TICK);
    tell(run, Event::WorkerEnded(id(0), end(State::Done)));
    tell(run, Event::WorkerEnded(id(1), end(State::Done)));
    tell(run, TICK);
    tell(run, Event::QueueAnswered(vec![answer(id(0), TaskState::Landed)]));
    assert_eq!(tell(run, TICK), [afresh(&[2])]);
}

#[test]
fn the_next_batch_does_not_wait_until_many_tasks_have_started() {
    let needs = [vec![vec![]; 3], vec![vec![0]; 10]].concat();
    let run = &mut scheduler(Rules { jobs: 20, ..RULES }, &needs);
    tell(run, TICK);
    tell(run, Event::WorkerEnded(id(0), end(State::Done)));
    tell(run, TICK);
    tell(run, Event::WorkerEnded(id(1), end(State::Done)));
    tell(run, Event::QueueAnswered(vec![answer(id(0), TaskState::Landed)]));
    assert_eq!(tell(run, TICK), [afresh(&[3, 4, 5, 6, 7, 8, 9, 10])]);
    tell(run, Event::BatchEnded);
    assert_eq!(tell(run, TICK), [Effect::Land(vec![id(1)]), afresh(&[11, 12])]);
}

/// Answers each try of task 0 with a passing cause. Gives the seconds of the tries, and what followed the last.
fn wait_out(run: &mut Scheduler, seconds: std::ops::Range<u64>) -> (Vec<u64>, Vec<Effect>) {
    let (mut tries, mut last) = (Vec::new(), Vec::new());
    for second in seconds {
        if tell(run, Event::Tick { now: Duration::from_secs(second), spent: 0.0, awaits_spare: false })
            == [Effect::Land(vec![id(0)])]
        {
            tries.push(second);
            last = tell(
                run,
                Event::QueueAnswered(vec![QueueAnswer { remedy: Remedy::Wait, ..answer(id(0), TaskState::Conflict) }]),
            );
            tell(run, Event::BatchEnded);
        }
    }
    (tries, last)
}

#[test]
fn a_passing_cause_is_waited_out_for_two_minutes_and_never_fixed() {
    let run = &mut scheduler(Rules { fixes: true, ..RULES }, &[vec![]]);
    tell(run, TICK);
    tell(run, Event::WorkerEnded(id(0), end(State::Done)));
    let (tries, last) = wait_out(run, 0..200);
    assert_eq!(tries, [0, 1, 3, 7, 15, 30, 45, 60, 75, 90, 105, 120]);
    assert_eq!(last, [Effect::Settle(id(0), TaskState::Conflict, None)]);
}

#[test]
fn a_passing_cause_is_waited_out_for_as_long_as_other_tasks_keep_the_run_going() {
    let run = &mut scheduler(RULES, &[vec![], vec![]]);
    tell(run, TICK);
    tell(run, Event::WorkerEnded(id(0), end(State::Done)));
    assert_eq!(wait_out(run, 0..1000).1, []);
    tell(run, Event::WorkerEnded(id(1), end(State::Failed)));
    assert_eq!(wait_out(run, 1000..1100), (vec![1005], vec![Effect::Settle(id(0), TaskState::Conflict, None)]));
}

#[test]
fn max_stops_starts_but_not_fixes_and_every_other_halt_stops_both() {
    for (halting, is_fixed) in [(None, true), (Some(Event::Failed), false)] {
        let run = &mut scheduler(Rules { max: Some(1), fixes: true, ..RULES }, &[vec![], vec![]]);
        assert_eq!(tell(run, TICK), [afresh(&[0])]);
        tell(run, Event::WorkerEnded(id(0), end(State::Done)));
        assert_eq!(tell(run, TICK), [Effect::Land(vec![id(0)])]);
        assert_eq!(run.halt(), Some(&Halt::MaxTasks(1)));
        if let Some(event) = halting {
            tell(run, event);
        }
        let expected = if is_fixed { Effect::Fix(id(0)) } else { Effect::Settle(id(0), TaskState::Conflict, None) };
        let answered = tell(run, Event::QueueAnswered(vec![answer(id(0), TaskState::Conflict)]));
        assert_eq!(Vec::from_iter(answered.into_iter().chain(tell(run, TICK))), [expected]);
    }
}

#[test]
fn a_spent_budget_or_a_usage_limit_ends_even_a_run_that_keeps_going() {
    let rules = Rules { jobs: 1, max_cost: Some(Dollars(2.0)), keeps_going: true, ..RULES };
    let run = &mut scheduler(rules.clone(), &[vec![]]);
    assert_eq!(tell(run, Event::Tick { now: Duration::ZERO, spent: 2.0, awaits_spare: false }), [Effect::Finish]);

    let run = &mut scheduler(rules, &[vec![], vec![]]);
    tell(run, TICK);
    tell(run, Event::WorkerEnded(id(0), end(State::Limited)));
    assert_eq!(tell(run, TICK), [Effect::Finish]);
    assert_eq!((run.halt(), run.state(&id(1))), (Some(&Halt::UsageLimit(id(0))), TaskState::Pending));
}

#[test]
fn a_shared_worktree_goes_to_the_task_that_is_half_done() {
    let run = &mut scheduler(Rules { jobs: 1, lands: false, ..RULES }, &[vec![], vec![]]);
    tell(run, Event::Due(id(1), Start::Resume));
    assert_eq!(tell(run, TICK), [Effect::Start(vec![(id(1), Start::Resume)])]);
    assert_eq!(tell(run, Event::WorkerEnded(id(1), end(State::Done))), [Effect::Commit(id(1))]);
}

#[test]
fn an_unfinished_worker_is_resumed_up_to_the_limit_and_a_stopped_one_never() {
    let run = &mut scheduler(Rules { resume_limit: 1, ..RULES }, &[vec![], vec![]]);
    tell(run, TICK);
    assert_eq!(tell(run, Event::WorkerEnded(id(0), end(State::Lost))), [Effect::Resume(id(0), None)]);
    assert_eq!(
        tell(run, Event::WorkerEnded(id(0), end(State::Failed))),
        [Effect::Settle(id(0), TaskState::Failed, None)]
    );
    assert_eq!(
        tell(run, Event::WorkerEnded(id(1), end(State::Stopped))),
        [Effect::Settle(id(1), TaskState::Stopped, None)]
    );
}

#[test]
fn half_of_a_closed_issue_does_not_land() {
    let run = &mut scheduler(RULES, &[vec![]]);
    tell(run, TICK);
    let closed = WorkerEnd { set_in_source: Some((TaskState::Done, "closed".to_owned())), ..end(State::Failed) };
    assert!(matches!(tell(run, Event::WorkerEnded(id(0), closed))[..], [Effect::Settle(_, TaskState::Stopped, _)]));
    assert_eq!(tell(run, TICK), [Effect::Finish]);
}

/// What becomes of a simulated task.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Fate {
    Lands,
    Fails,
    LandsIfFixed,
    NeverLands,
}

proptest! {
    #![proptest_config(crate::unit_tests::seeded_cases())]
    #[test]
    fn in_any_order_of_events_exactly_what_can_land_does_within_the_limits(
        specs in prop::collection::vec((prop::collection::vec(0..8usize, 0..3), 0..6usize), 1..=8),
        jobs in 1..4usize,
        fixes in any::<bool>(),
        max in prop::option::weighted(0.3, 0..8usize),
        picks in prop::collection::vec(0..12usize, 64),
    ) {
        let needs: Vec<Vec<_>> = specs.iter().enumerate().map(|(own, (needs, _))| needs.iter().copied().filter(|&needed| needed < own).collect()).collect();
        let fate_of = |kind: usize| [Fate::Fails, Fate::LandsIfFixed, Fate::NeverLands].get(kind).copied().unwrap_or(Fate::Lands);
        let fates: HashMap<_, _> = specs.iter().enumerate().map(|(number, (_, kind))| (id(number), fate_of(*kind))).collect();
        let answers = |tasks: Vec<TaskId>, is_fixed: bool| {
            let lands = |task: &TaskId| fates[task] == Fate::Lands || (is_fixed && fates[task] == Fate::LandsIfFixed);
            let state = |task: &TaskId| if lands(task) { TaskState::Landed } else { TaskState::Conflict };
            Event::QueueAnswered(tasks.iter().map(|task| answer(task.clone(), state(task))).collect())
        };
        let run = &mut scheduler(Rules { jobs, fixes, max, ..RULES }, &needs);
        let (mut under_way, mut started, mut is_finished) = (Vec::new(), Vec::new(), false);
        for pick in picks {
            let next = if under_way.is_empty() { None } else { Some(under_way.remove(pick % under_way.len())) };
            let ends_batch = matches!(&next, Some(Event::QueueAnswered(answers)) if run.phase(&answers[0].id) == TaskPhase::InQueue);
            let mut effects = next.map(|event| tell(run, event)).unwrap_or_default();
            if ends_batch {
                tell(run, Event::BatchEnded);
            }
            let was_landing = run.in_phase(TaskPhase::InQueue).count() > 0;
            effects.extend(tell(run, TICK));
            for effect in effects {
                match effect {
                    Effect::Start(tasks) => {
                        prop_assert!(run.in_phase(TaskPhase::Working).chain(run.in_phase(TaskPhase::Fixing)).count() <= jobs);
                        for (task, _) in tasks {
                            prop_assert!(!started.contains(&task));
                            prop_assert!(needs[task.0.parse::<usize>().unwrap()].iter().all(|&needed| run.state(&id(needed)) == TaskState::Landed));
                            under_way.push(Event::WorkerEnded(task.clone(), end(if fates[&task] == Fate::Fails { State::Failed } else { State::Done })));
                            started.push(task);
                        }
                    }
                    Effect::Land(tasks) => {
                        prop_assert!(!was_landing);
                        under_way.push(answers(tasks, false));
                    }
                    Effect::Fix(task) => {
                        let fixing = Vec::from_iter(run.in_phase(TaskPhase::Fixing).map(|task| task.0.parse::<usize>().unwrap() % 2));
                        prop_assert!(fixing.len() + run.in_phase(TaskPhase::Working).count() <= jobs);
                        prop_assert!(matches!(fixing[..], [_] | [0, 1] | [1, 0]), "fixes that meet run side by side");
                        under_way.push(answers(vec![task], true));
                    }
                    Effect::RemoveWorktrees { .. } => under_way.push(Event::WorktreesRemoved),
                    Effect::Finish => is_finished = true,
                    _ => {}
                }
            }
            prop_assert!(!is_finished || under_way.is_empty());
        }
        prop_assert!(is_finished);
        prop_assert!(started.len() <= max.unwrap_or(usize::MAX));
        for (number, needs) in needs.iter().enumerate() {
            let (task, has_started) = (id(number), started.contains(&id(number)));
            let is_ready = needs.iter().all(|&needed| run.state(&id(needed)) == TaskState::Landed);
            prop_assert!(has_started == is_ready || Some(started.len()) == max);
            let can_land = fates[&task] == Fate::Lands || (fixes && fates[&task] == Fate::LandsIfFixed);
            prop_assert_eq!(run.state(&task) == TaskState::Landed, has_started && can_land);
        }
    }
}
