//! A whole `run` with nobody there.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use jiff::Timestamp;

use super::isolation::{As, is_rerun_isolated};
use super::lab::{Lab, work};
use super::model::{Step, run, write};
use super::program::Program::{self, *};
use super::wire::Outage;
use crate::support::{assert_has, column, eventually};

const TASKS: usize = 20;

fn agent_of(task: usize) -> Program {
    match task {
        1 => Opencode,
        2 => Gemini,
        3 => Qwen,
        4 => Copilot,
        5 => Aider,
        _ => [Claude, Codex, Claude, Pi][task % 4],
    }
}

#[test]
#[ignore = "needs the agents' programs and unshare"]
fn twenty_tasks_land_through_a_limit_an_overload_a_silence_and_a_denial() {
    if is_rerun_isolated(As::User) {
        return;
    }
    let lab = Lab::new(&Program::ALL);
    let (world, model) = (&lab.world, &lab.model);
    world.configure("land.verify = 'test -e README'");
    for task in 0..TASKS {
        let (name, agent) = (format!("t{task:02}"), agent_of(task));
        let trouble = match task {
            1 => vec![write("first-half", "1"), Step::Read(".env".into()), run("deploy")],
            7 => vec![write("before-the-silence", "1"), Step::Hang],
            8 => vec![write("before-the-limit", "1"), Step::Fail(Outage::UsageLimit(Timestamp::now().as_second()))],
            9 => vec![write("before-the-overload", "1"), Step::Fail(Outage::Overload)],
            _ => Vec::new(),
        };
        lab.script(&name, agent, [trouble, work(&name)].concat());
        let needs = if task >= 15 { format!("needs: [t{:02}]\n", task - 10) } else { String::new() };
        world.write(
            format!("../tasks/{name}.md"),
            format!("---\nagent: {agent}\n{needs}---\nFollow script:{name} now.\n"),
        );
    }

    let is_over = AtomicBool::new(false);
    let report = thread::scope(|scope| {
        // Each service comes back once a worker has been seen to wait for it.
        for (task, agent) in [("t08", Claude), ("t09", Codex)] {
            let (log, is_over) = (world.main.join(format!(".git/boop/worktrees/{task}/worker.log")), &is_over);
            scope.spawn(move || {
                let waits = || std::fs::read_to_string(&log).is_ok_and(|log| log.contains("boop: waiting until"));
                eventually("the outage", || waits() || is_over.load(Ordering::SeqCst));
                model.recover(agent);
            });
        }
        let ran =
            lab.boop("run ../tasks --jobs 4 --on-limit wait --idle 40s --json").env("BOOP_TEST_PATIENCE", "2000").run();
        is_over.store(true, Ordering::SeqCst);
        println!("{}", ran.stderr);
        ran.json()
    });
    assert_eq!(column(&report["tasks"], "state"), ["landed"; TASKS], "{report:#}");
    assert_eq!(world.sh("git ls-files 't*' 'before-*' first-half").lines().count(), TASKS + 4);
    let events = world.boop("status --events").ok().stdout;
    for trouble in ["rate limit", "at capacity", "no output and no change of files"] {
        assert_has(&events, trouble);
    }
    let billed: f64 = (0..TASKS)
        .filter_map(|task| Some(agent_of(task).price()? * f64::from(model.answers(&format!("t{task:02}")))))
        .sum();
    let total: f64 = report["tasks"].as_array().unwrap().iter().filter_map(|task| task["total_cost"].as_f64()).sum();
    assert!(billed > 0.2 && (total - billed).abs() < 1e-9, "{total} for {billed}");
}
