//! The commands that are killed, and what each must have done in the end.

use super::agents::Work::{Committed, Conflicting, FailingCheck, Late, Uncommitted};
use super::agents::{Fixer, MARKER, Task};
use super::plan::{Exit, Plan, Repeat, Scenario};
use super::stage::{REMOTE, Stage};
use crate::support::{World, assert_has};

pub(super) const ALL: &[Scenario] = &[
    Scenario { name: "spawn", set_up: spawn },
    Scenario { name: "spawn-wait", set_up: spawn_and_wait },
    Scenario { name: "run", set_up: run },
    Scenario { name: "run-fix", set_up: run_with_good_fixers },
    Scenario { name: "run-fix-idle", set_up: run_with_an_idle_fixer },
    Scenario { name: "run-push", set_up: run_and_push },
    Scenario { name: "land-fix", set_up: land_with_good_fixers },
    Scenario { name: "land-fix-idle", set_up: land_with_an_idle_fixer },
    Scenario { name: "land-fix-failing", set_up: land_with_failing_fixers },
    Scenario { name: "land-commit", set_up: land_and_commit },
    Scenario { name: "land-push", set_up: land_and_push },
    Scenario { name: "land-pr", set_up: propose },
    Scenario { name: "land-shared", set_up: land_beside_others },
    Scenario { name: "land-shared-push", set_up: push_beside_others },
    Scenario { name: "land-lanes", set_up: land_in_lanes },
    Scenario { name: "revert", set_up: revert },
    Scenario { name: "sync", set_up: |stage| sync(stage, "sync --all") },
    Scenario { name: "sync-rebase", set_up: |stage| sync(stage, "sync --all --rebase") },
    Scenario { name: "cleanup", set_up: cleanup },
    Scenario { name: "undo-cleanup", set_up: undo_cleanup },
    Scenario { name: "undo-land", set_up: |stage| undo_landing(stage, "land a b") },
    Scenario { name: "undo-land-cleanup", set_up: |stage| undo_landing(stage, "land a b --cleanup") },
];

fn spawn(stage: &mut Stage) -> Plan {
    spawning(stage, "spawn --agent shell ../tasks/a.md ../tasks/b.md ../tasks/c.md")
}

fn spawn_and_wait(stage: &mut Stage) -> Plan {
    spawning(stage, "spawn --agent shell --wait --jobs 2 ../tasks/a.md ../tasks/b.md ../tasks/c.md")
}

fn spawning(stage: &Stage, arguments: &'static str) -> Plan {
    const NAMES: [&str; 3] = ["a", "b", "c"];
    stage.write_tasks(&NAMES.map(|name| Task::new(name, Committed)));
    let assert_done = |world: &World| {
        assert_worktrees(world, &NAMES);
        for name in NAMES {
            // A checkout that was cut short would show as deleted files.
            let changes = world.sh_in(name, "git status --porcelain; git diff --name-only main HEAD -- ':!old-?'");
            assert_eq!(changes, name, "the changes of {name}");
        }
        world.boop("wait").ok();
    };
    Plan::new(arguments, Exit::Success, assert_done).repeated(Repeat::ResumingLost)
}

fn run(stage: &mut Stage) -> Plan {
    stage.write_tasks(&[
        Task::new("a", Committed),
        Task::new("b", Uncommitted).needing(&["a"]),
        Task::new("c", Uncommitted),
        Task::new("d", FailingCheck),
    ]);
    Plan::new("run ../tasks --agent shell", Exit::NeedsPerson, |world| assert_landed(world, &["a", "b", "c"]))
}

fn run_with_good_fixers(stage: &mut Stage) -> Plan {
    stage.write_tasks(&[Task::new("a", Conflicting), Task::new("b", Conflicting), Task::new("c", FailingCheck)]);
    // One task may need a fix for the check, and another for a conflict that only arises then.
    Plan::new("run ../tasks --agent shell --fix=2", Exit::Success, |world| {
        assert_landed(world, &["a", "b", "c"]);
        assert_worktrees(world, &[]);
    })
}

fn run_with_an_idle_fixer(stage: &mut Stage) -> Plan {
    stage.write_tasks(&[Task::new("a", Conflicting), Task::new("b", Late).fixed_by(Fixer::Idle)]);
    Plan::new("run ../tasks --agent shell --fix", Exit::NeedsPerson, |world| assert_landed(world, &["a"]))
}

fn run_and_push(stage: &mut Stage) -> Plan {
    stage.add_remote();
    stage.write_tasks(&[Task::new("a", Committed), Task::new("b", Uncommitted).needing(&["a"])]);
    Plan::new("run ../tasks --agent shell --push", Exit::Success, |world| {
        assert_landed(world, &["a", "b"]);
        assert_eq!(world.sh(&format!("git -C {REMOTE} rev-parse main")), world.rev("main"), "the remote's target");
    })
}

fn land_with_good_fixers(stage: &mut Stage) -> Plan {
    stage.work_on(&[Task::new("a", Conflicting), Task::new("b", Conflicting), Task::new("c", FailingCheck)]);
    Plan::new("land --all --fix", Exit::Success, |world| assert_landed(world, &["a", "b", "c"]))
}

fn land_with_an_idle_fixer(stage: &mut Stage) -> Plan {
    failing_to_fix(stage, &[Task::new("b", Conflicting).fixed_by(Fixer::Idle)])
}

fn land_with_failing_fixers(stage: &mut Stage) -> Plan {
    let tasks = [Task::new("b", Conflicting), Task::new("c", FailingCheck)];
    failing_to_fix(stage, &tasks.map(|task| task.fixed_by(Fixer::Failing)))
}

fn failing_to_fix(stage: &Stage, unfixable: &[Task]) -> Plan {
    const STATE: &str = "git rev-parse HEAD; git status --porcelain; git rev-parse -q --verify MERGE_HEAD || true";
    stage.work_on(&[&[Task::new("a", Conflicting)], unfixable].concat());
    let before = Vec::from_iter(unfixable.iter().map(|task| (task.name, stage.world.sh_in(task.name, STATE))));
    Plan::new("land --all --fix", Exit::NeedsPersonOnce, move |world| {
        assert_landed(world, &["a"]);
        let attempts = world.sh("git for-each-ref refs/boop/fixes");
        for (name, state) in &before {
            assert_eq!(&world.sh_in(name, STATE), state, "{name} is not as it was");
            assert_has(&attempts, &format!("refs/boop/fixes/{name}/"));
        }
    })
}

fn land_and_commit(stage: &mut Stage) -> Plan {
    stage.work_on(&[Task::new("a", Uncommitted), Task::new("b", FailingCheck), Task::new("c", Uncommitted)]);
    Plan::new("land --all --commit", Exit::NeedsPerson, |world| {
        assert_landed(world, &["a", "c"]);
        assert_eq!(world.sh("git ls-tree --name-only main:new"), "a\nc");
    })
}

fn land_and_push(stage: &mut Stage) -> Plan {
    stage.add_remote();
    stage.work_on(&[Task::new("a", Committed), Task::new("b", FailingCheck), Task::new("c", Committed)]);
    Plan::new("land --all --push", Exit::NeedsPerson, |world| {
        assert_landed(world, &["a", "c"]);
        assert_eq!(world.sh(&format!("git -C {REMOTE} rev-parse main")), world.rev("main"), "the remote's target");
    })
}

fn propose(stage: &mut Stage) -> Plan {
    stage.add_remote();
    stage.work_on(&[Task::new("a", Committed), Task::new("b", FailingCheck), Task::new("c", Uncommitted)]);
    let target = stage.world.sh(&format!("git -C {REMOTE} rev-parse main"));
    Plan::new("land --all --pr --commit", Exit::NeedsPerson, move |world| {
        assert_landed(world, &[]);
        let pushed = world.sh(&format!("git -C {REMOTE} for-each-ref --format='%(objectname)' refs/heads"));
        let wanted = [world.rev(&world.branch_of("a")), world.rev(&world.branch_of("c")), target.clone()];
        assert_eq!(pushed, wanted.join("\n"), "the remote's branches");
    })
}

fn one_failing_among_four(stage: &Stage) {
    stage.work_on(&[
        Task::new("a", Committed),
        Task::new("b", FailingCheck),
        Task::new("c", Committed),
        Task::new("d", Committed),
    ]);
}

fn land_beside_others(stage: &mut Stage) -> Plan {
    one_failing_among_four(stage);
    Plan::new("land b a", Exit::NeedsPerson, |world| assert_landed(world, &["a", "c", "d"]))
        .beside(&["land c", "land d"])
}

fn push_beside_others(stage: &mut Stage) -> Plan {
    stage.add_remote();
    one_failing_among_four(stage);
    let assert_done = |world: &World| {
        assert_landed(world, &["a", "c", "d"]);
        assert_eq!(world.sh(&format!("git -C {REMOTE} rev-parse main")), world.rev("main"), "the remote's target");
    };
    Plan::new("land b a --push", Exit::NeedsPerson, assert_done).beside(&["land c --push", "land d --push"])
}

fn land_in_lanes(stage: &mut Stage) -> Plan {
    one_failing_among_four(stage);
    Plan::new("land --all --check-jobs 3", Exit::NeedsPerson, |world| assert_landed(world, &["a", "c", "d"]))
}

fn revert(stage: &mut Stage) -> Plan {
    land_one_of_three(stage);
    stage.world.boop("land a b").ok();
    stage.undone.push(stage.world.rev("main"));
    Plan::new("revert a", Exit::Success, |world| {
        assert_landed(world, &["b", "earlier"]);
        assert_eq!(world.sh("git log --format=%s --grep ^Revert"), "Revert a");
    })
}

fn sync(stage: &mut Stage, arguments: &'static str) -> Plan {
    const OWN_WORK: &str = "git status --porcelain; git diff --name-status main HEAD; git rev-list --count ..main";
    stage.work_on(&[Task::new("a", Committed), Task::new("b", Committed), Task::new("c", Uncommitted)]);
    let before = ["b", "c"].map(|name| stage.world.sh_in(name, OWN_WORK));
    stage.world.boop("land a").ok();
    Plan::new(arguments, Exit::Success, move |world| {
        assert_eq!(["b", "c"].map(|name| world.sh_in(name, OWN_WORK)), before, "their own work");
    })
}

fn cleanup(stage: &mut Stage) -> Plan {
    let world = &stage.world;
    stage.work_on(&[
        Task::new("a", Committed),
        Task::new("b", Committed),
        Task::new("c", Committed),
        Task::new("d", Uncommitted),
    ]);
    world.boop("land a b").ok();
    let before = contents(world, &["a", "b", "c", "d"]);
    Plan::new("cleanup", Exit::Success, move |world| {
        assert_worktrees(world, &["c", "d"]);
        world.sh("git boop undo a; git boop undo b");
        assert_eq!(contents(world, &["a", "b", "c", "d"]), before, "after undoing the cleanup");
    })
}

fn undo_cleanup(stage: &mut Stage) -> Plan {
    land_one_of_three(stage);
    stage.world.boop("land a b").ok();
    undoing(stage, "cleanup a b")
}

fn undo_landing(stage: &mut Stage, landing: &str) -> Plan {
    land_one_of_three(stage);
    let plan = undoing(stage, landing);
    stage.undone.push(stage.world.rev("main"));
    plan
}

/// Leaves an entry that one `undo` too many would reverse.
fn land_one_of_three(stage: &Stage) {
    stage.work_on(&["a", "b", "earlier"].map(|name| Task::new(name, Committed)));
    stage.world.boop("land earlier").ok();
}

fn undoing(stage: &Stage, arguments: &str) -> Plan {
    let state = |world: &World| (world.rev("main"), contents(world, &["a", "b"]));
    let before = state(&stage.world);
    stage.world.boop(arguments).ok();
    let assert_done = move |world: &World| {
        assert_worktrees(world, &["a", "b", "earlier"]);
        assert_eq!(state(world), before, "the target and the worktrees");
    };
    Plan::new("undo", Exit::Success, assert_done).repeated(Repeat::UnlessReported)
}

/// The branch, the commit, the changes and the files of each of these worktrees.
fn contents(world: &World, names: &[&str]) -> String {
    let each = "git --no-optional-locks status --porcelain=2 --branch; grep -s '' * || true";
    world.sh(&format!("for name in {}; do cd \"$TEST_ROOT/app/.worktrees/$name\"; {each}; done", names.join(" ")))
}

/// The target has the work of these tasks, and of no other.
fn assert_landed(world: &World, names: &[&str]) {
    let markers = world.sh(&format!("git grep -h ^{MARKER} main || true"));
    let mut landed = Vec::from_iter(markers.lines().filter_map(|marker| marker.split(':').nth(1)));
    landed.sort_unstable();
    landed.dedup();
    assert_eq!(landed, names, "the tasks that landed");
}

/// These worktrees exist, and no other folder or branch is left.
fn assert_worktrees(world: &World, names: &[&str]) {
    assert_eq!(Vec::from_iter(world.sh("ls .worktrees || true").lines()), names, "the worktrees");
    let branches = world.branches();
    assert_eq!(branches.len(), names.len() + 1, "the branches are {branches:?}");
}
