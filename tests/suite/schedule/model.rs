//! A generated graph ends as a simple model predicts, however often `run` is killed.

use std::collections::BTreeSet;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::task;
use crate::support::{Cmd, Ran, World, eventually};

const TASKS: usize = 200;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Good,
    Excused,
    Fails,
    Empty,
    Blocks,
    Conflicts,
    BreaksTheCheck,
    CancelledInFile,
    CancelledByCommand,
}

struct Node {
    id: String,
    kind: Kind,
    needs: Vec<usize>,
    priority: usize,
}

struct Dice(TestRng);

impl Dice {
    fn new(seed: u8) -> Dice {
        Dice(TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]))
    }

    fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }
}

fn generate(dice: &mut Dice) -> Vec<Node> {
    use Kind::*;
    let unusual = [Excused, Fails, Empty, Blocks, Conflicts, BreaksTheCheck, CancelledInFile, CancelledByCommand];
    let node = |index: usize| Node {
        // The order of the names says nothing about that of the graph.
        id: format!("t{:03}", index * 77 % TASKS),
        kind: unusual.get(dice.below(40)).copied().unwrap_or(Good),
        needs: (0..dice.below(3).min(index)).map(|_| dice.below(index)).collect(),
        priority: dice.below(4),
    };
    (0..TASKS).map(node).collect()
}

/// Each task's final state.
fn predict(nodes: &[Node]) -> Vec<&'static str> {
    let mut states = Vec::new();
    for node in nodes {
        let may_start = node.needs.iter().all(|&needed| matches!(states[needed], "landed" | "cancelled"));
        states.push(match node.kind {
            Kind::CancelledInFile | Kind::CancelledByCommand => "cancelled",
            _ if !may_start => "skipped",
            Kind::Good | Kind::Excused => "landed",
            Kind::Fails | Kind::Empty => "failed",
            Kind::Blocks => "blocked",
            Kind::Conflicts => "conflict",
            Kind::BreaksTheCheck => "verify-failed",
        });
    }
    states
}

fn world_with(nodes: &[Node]) -> World {
    let world = World::new();
    let root = world.rev("main");
    world.commit("README", "changed\n");
    for node in nodes {
        let (id, needs) = (&node.id, node.needs.iter().map(|&needed| &nodes[needed]));
        let inputs = needs.clone().filter(|needed| needed.kind == Kind::Good);
        let checks: String = inputs.map(|needed| format!("test -e {}.out\n", needed.id)).collect();
        let work = format!("echo {id} >>{id}.out");
        let (key, script) = match node.kind {
            Kind::Good | Kind::CancelledByCommand => ("", work),
            Kind::CancelledInFile => ("cancelled: true", work),
            Kind::Excused => ("allow_empty: true", String::new()),
            Kind::Empty => ("", String::new()),
            Kind::Fails => ("", format!("{work}; exit 1")),
            Kind::Blocks => ("", format!("{work}; echo why >$BOOP_BLOCKED_FILE")),
            Kind::Conflicts => ("", format!("git reset -q --hard {root}; {work}; echo {id} >README")),
            Kind::BreaksTheCheck => ("", format!("{work}; touch bad")),
        };
        let needs = needs.map(|needed| needed.id.as_str()).collect::<Vec<_>>().join(", ");
        world.task(id, &format!("needs: [{needs}]\npriority: {}\n{key}", node.priority), &(checks + &script));
    }
    let cancelled = nodes.iter().filter(|node| node.kind == Kind::CancelledByCommand).map(|node| &node.id);
    world.boop("task cancel").args(cancelled).ok();
    world
}

fn run(world: &World) -> Cmd {
    world.run("-q -j6 --verify 'test ! -e bad'")
}

/// Only a failed task may have been started more than once, and at most once for each of the `runs`.
fn assert_ends_as_predicted(world: &World, nodes: &[Node], runs: usize) {
    let (answer, predicted, starts) = (run(world).json_exiting(3), predict(nodes), world.starts());
    assert_eq!(predicted.iter().collect::<BTreeSet<_>>().len(), 7, "the seed should bring about every state");
    let (mut outputs, mut kept) = (BTreeSet::new(), BTreeSet::new());
    for (node, state) in nodes.iter().zip(predicted) {
        let found = task(&answer, &node.id);
        assert_eq!(found["state"], state, "{found}");
        let allowed = match state {
            "skipped" | "cancelled" => 0..=0,
            "failed" => 1..=runs,
            _ => 1..=1,
        };
        let started = starts.matches(&node.id).count();
        assert!(allowed.contains(&started), "started {started} times: {found}");
        if state == "landed" && node.kind == Kind::Good {
            outputs.insert(node.id.clone());
        } else if started > 0 && state != "landed" {
            kept.insert(found["worktree"].as_str().unwrap().to_owned());
        }
    }
    assert_eq!(world.sh("cat *.out").lines().collect::<Vec<_>>(), Vec::from_iter(&outputs));
    assert_eq!(world.sh("git log --first-parent --oneline -- bad; git status --porcelain -uno"), "");
    assert_eq!(world.branches().len(), kept.len() + 1);
    assert_eq!(world.worktree_names(), Vec::from_iter(kept));
}

#[test]
#[ignore = "slow: a large generated graph"]
fn a_generated_graph_ends_as_predicted() {
    let nodes = generate(&mut Dice::new(1));
    assert_ends_as_predicted(&world_with(&nodes), &nodes, 1);
}

#[test]
#[ignore = "slow: a large generated graph, and many kills"]
fn it_ends_the_same_when_run_is_killed_again_and_again() {
    let mut dice = Dice::new(2);
    let nodes = generate(&mut dice);
    let world = world_with(&nodes);
    let events = || world.read(".git/boop/events.jsonl").lines().count();
    let mut kills = 0;
    while kills < 25 {
        let (moment, mut child) = (events() + 1 + dice.below(70), run(&world).start());
        eventually("the moment to kill", || events() >= moment || child.try_wait().unwrap().is_some());
        child.kill().unwrap();
        let ran = Ran::of(child);
        if ran.code.is_some() {
            assert_eq!(ran.code, Some(3), "{ran:?}");
            break;
        }
        kills += 1;
    }
    assert!(kills >= 10, "only {kills} kills");
    assert_ends_as_predicted(&world, &nodes, kills + 2);
}
