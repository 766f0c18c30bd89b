//! The variables, markers and state file of `spawn-parallel-worktrees.sh`.

use serde_json::{Value, json};

use crate::support::{GATE, World, assert_has, is_alive};

const STATE_FILE: &str = ".worktrees/.orchestrator-state.json";

fn state(world: &World) -> Value {
    serde_json::from_str(&world.read(STATE_FILE)).unwrap()
}

#[test]
fn its_variables_act_as_flags_and_are_not_inherited() {
    let world = World::new();
    world.sh("git branch develop");
    let spawn = world.boop("spawn --wait --agent shell w -m 'env >>$TEST_ROOT/env'").at("..");
    let variables = [
        ("TARGET_REPO", "app"),
        ("SPAWN_MODEL", "small"),
        ("HEADLESSCODE_BASE_BRANCH", "develop"),
        ("PLAN_FIRST", "1"),
    ];
    let said = variables.iter().fold(spawn, |spawn, (name, value)| spawn.env(name, value)).ok().stderr;
    let seen = world.read("../env");
    for (name, value) in variables {
        assert_has(&said, &format!("using {name}={value}"));
        assert!(!seen.contains(name), "{name}");
    }
    for pair in ["BOOP_MODEL=small", "BOOP_TARGET=develop", "BOOP_PHASE=plan"] {
        assert_has(&seen, pair);
    }
    assert_has(world.read(".worktrees/w/.boop-worktree.json"), "\"model\": \"small\"");
}

#[test]
fn markers_appear_at_the_end_and_go_when_the_worker_starts_again() {
    let world = World::new();
    world.spawn("w", &format!("echo hello\n{GATE}exit 6"));
    let has_ended = || [".harness.exit", ".harness.done"].map(|marker| world.worktree("w").join(marker).exists());
    assert!(is_alive(world.await_line(".worktrees/w/.harness.pid")));
    assert_eq!((world.await_line(".worktrees/w/harness.log").as_str(), has_ended()), ("hello", [false; 2]));
    world.open_gate();
    world.boop("wait").exits(3);
    assert_eq!(world.sh_in("w", "test -d .harness.done; cat .harness.exit; git status --porcelain"), "6");

    world.sh("rm ../gate");
    world.boop("resume w").ok();
    assert_eq!(has_ended(), [false; 2]);
}

#[test]
fn the_state_file_keeps_other_programs_keys_until_a_name_is_reused() {
    let world = World::new();
    world.write("plans/w1-issue29-36.md", GATE);
    world.boop("spawn --agent shell w1:0:plans/w1-issue29-36.md").ok();
    let mut written = state(&world);
    let group = &mut written["groups"][0];
    assert!(group["spawned"].take().is_string());
    let expected = json!({
        "name": "w1", "worktree": ".worktrees/w1", "branch": world.branch_of("w1"), "issues": [29, 36],
        "task_file": "plans/w1-issue29-36.md", "status": "running", "spawned": null, "executor": "shell",
        "last_activity": { "note": "running" },
    });
    assert_eq!(*group, expected);

    (group["pr"], group["last_activity"]["by"]) = (json!(7), json!("reviewer"));
    written["round"] = json!(2);
    world.write(STATE_FILE, written.to_string());
    world.open_gate();
    world.boop("wait").ok();
    let (kept, group) = (state(&world), state(&world)["groups"][0].take());
    assert_eq!(
        json!([kept["round"], group["pr"], group["last_activity"]["by"], group["status"]]),
        json!([2, 7, "reviewer", "done"])
    );

    world.boop("worktree remove w1").ok();
    world.boop("spawn w1 -m true").ok();
    let groups = state(&world)["groups"].take();
    assert_eq!(json!([groups[0]["pr"], groups[0]["status"], groups[1]]), json!([null, "spawned", null]));
}

#[test]
fn the_views_can_be_lost_without_harm() {
    let world = World::new();
    world.write(STATE_FILE, "not json");
    world.boop("spawn --wait --agent shell w -m 'echo said; git clean -qfdx'").fails(0, "is damaged");
    assert_eq!(world.read(format!("{STATE_FILE}.damaged")), "not json");
    world.sh("git clean -qfdx");
    assert_eq!(world.boop("logs w").ok().stdout, "said\n");
    world.boop("resume w --wait").ok();
}

#[test]
fn a_users_file_by_a_markers_name_is_not_overwritten() {
    let world = World::new();
    world.sh("umask 077; git boop worktree add w; echo mine >.worktrees/w/harness.log");
    world.boop("spawn --agent shell w -m true").fails(1, "would overwrite");
    assert_eq!(world.read(".worktrees/w/harness.log"), "mine\n");
    assert_eq!(world.mode(".worktrees/w/.boop-worktree.json"), 0o600);
}

#[test]
#[cfg(target_os = "linux")]
fn a_batch_is_written_twice_however_large_it_is_and_then_once_for_each_ending() {
    use rustix::fs::inotify;

    let world = World::new();
    world.sh("mkdir .worktrees");
    let watcher = inotify::init(inotify::CreateFlags::NONBLOCK | inotify::CreateFlags::CLOEXEC).unwrap();
    // The system merges equal events that follow each other, so those of the temporary files stay in between.
    inotify::add_watch(&watcher, world.main.join(".worktrees"), inotify::WatchFlags::MOVE).unwrap();
    let rewrites = || {
        let mut buffer = [std::mem::MaybeUninit::uninit(); 1 << 16];
        let mut events = inotify::Reader::new(&watcher, &mut buffer);
        let names = std::iter::from_fn(|| Some(events.next().ok()?.file_name()?.to_owned()));
        names.filter(|name| STATE_FILE.ends_with(name.to_str().unwrap())).count()
    };
    let statuses = || crate::support::column(&state(&world)["groups"], "status").join(" ");
    world.boop("spawn --agent shell a b c d e -m").arg(GATE).ok();
    assert_eq!((rewrites(), statuses().as_str()), (2, "running running running running running"));
    world.open_gate();
    world.boop("wait").ok();
    assert_eq!((rewrites(), statuses().as_str()), (5, "done done done done done"));
}
