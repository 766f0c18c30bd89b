//! States that only a later release knows.

use crate::support::{World, assert_has, column};

fn set_state(world: &World, file: &str, old: &str) {
    let stored = world.read(file);
    assert_has(&stored, old);
    world.write(file, stored.replace(old, r#""state": "paused""#));
}

#[test]
fn such_a_worker_is_shown_as_newer_and_left_alone() {
    let world = World::new();
    world.worked("w", "touch file");
    let record = ".git/boop/worktrees/w/record.json";
    set_state(&world, record, r#""state": "done""#);
    assert_eq!(world.status("w")["state"], "newer");
    world.boop("doctor --fix").ok();
    assert_has(world.boop("land w").exits(1).stdout, "newer git boop");
    assert_has(world.boop("cleanup --force w").ok().stdout, "newer git boop");
    world.boop("resume w").fails(1, "newer git boop");
    // This rewrites the record.
    world.sh("git worktree move .worktrees/w ../moved; git boop doctor --fix");
    assert_has(world.read(record), "/moved");
    assert_has(world.read(record), r#""state": "paused""#);
}

#[test]
fn such_a_task_is_not_run_again_and_holds_up_those_that_need_it() {
    let world = World::new();
    world.write("../tasks/a.md", "echo >>$TEST_ROOT/starts; exit 1");
    world.write("../tasks/b.md", "---\nneeds: a\n---\ntouch b");
    world.boop("run ../tasks --agent shell").exits(3);
    let page = world.sh("ls .git/boop/runs/*/tasks/a-*");
    set_state(&world, &page, r#""state": "failed""#);
    let tasks = world.boop("run ../tasks --agent shell").json_exiting(3)["tasks"].take();
    assert_eq!(
        (column(&tasks, "state").join(" "), world.read("../starts")),
        ("newer skipped".to_owned(), "\n".to_owned())
    );
    assert_has(world.read(page), "paused");
}

#[test]
fn a_newer_job_still_gives_a_log_and_a_resume() {
    let world = World::new();
    world.worked("w", "echo said; date +%N >>file");
    let file = ".git/boop/worktrees/w/job.json";
    let mut job: serde_json::Value = serde_json::from_str(&world.read(file)).unwrap();
    (job["agent"]["later"], job["hooks"]["later"], job["agent"]["output"]["later"]) = (1.into(), 1.into(), 1.into());
    job["agent"]["flags"]["later"] = serde_json::json!([]);
    world.write(file, job.to_string());
    let logs = world.boop("logs w").ok();
    assert_eq!((logs.stdout.trim(), logs.stderr.as_str()), ("said", ""));
    world.boop("doctor").ok();
    world.boop("resume w").ok();
    world.boop("wait w").ok();
}
