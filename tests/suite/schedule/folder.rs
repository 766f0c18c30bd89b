//! What `run` makes of a folder before anything starts.

use super::{states, task};
use crate::support::{World, assert_has, column};

#[test]
#[ignore = "slow: many commands"]
fn a_bad_folder_is_refused_before_anything_starts() {
    for (front_matter, cause) in [
        ("needs: c", "cycle: b -> c -> b"),
        ("needs: b", "cycle: b -> b"),
        ("needs: [setpu]", "the nearest id is setup"),
        ("model: m\npriority: soon", "tasks/b.md, line 3"),
        ("needs: [setup]\ndepends_on: [setup]", "tasks/b.md, line"),
    ] {
        let world = World::new();
        world.task("setup", "", "touch made");
        world.task("b", front_matter, "touch b");
        world.task("c", "needs: b", "touch c");
        world.run("").fails(1, cause);
        assert_eq!(world.run("-n").json_exiting(1)["error"]["kind"], "invalid-input");
        world.assert_nothing_made();
    }
}

#[test]
fn what_cannot_run_is_named() {
    let world = World::new();
    world.run("").fails(1, "is not a folder");
    world.write("tasks/README.md", "The brief\n");
    world.run("").fails(1, "there is no task");
    world.write("tasks/a.md", "---\npriority: 1\n---\n\n");
    world.run("").fails(1, "tasks/a.md is empty");
    world.write("tasks/a.md", "---\npriority: 1\ntouch a\n");
    world.run("").fails(1, "never closed");
    world.write("tasks/a.md", "---\rneeds: b\r---\rtouch a\r");
    world.run("").fails(1, "carriage returns");
    world.task("a", "", "touch a");
    world.boop("run tasks").fails(1, "no agent is configured");
    world.run("--max-cost 1").fails(1, "reports no cost");
    world.run("--push").fails(1, "no remote");
    world.task("b", "agent: nobody", "touch b");
    assert_has(world.run("").run().stderr, "cannot run the task b");
    world.assert_nothing_made();
}

#[test]
fn a_key_that_is_nearly_boops_own_gets_a_warning() {
    let world = World::new();
    world.task("a", "depends-on: b\ncanceled: true\nowner: me\npriority: 1", "true");
    let warnings = world.run("-n -q").ok().stderr;
    assert_has(&warnings, "tasks/a.md: boop ignores the key 'depends-on'; its own is 'depends_on'");
    assert_eq!(warnings.lines().count(), 2, "{warnings}");
}

#[test]
fn a_dry_run_draws_the_waves() {
    let world = World::new();
    world.task("last", "blocked_by: [left, right]", "true");
    world.task("left", "needs: root", "true");
    world.task("right", "depends_on: root\npriority: high", "true");
    world.task("root", "owner: me", "true");
    let planned = world.run("-n").json();
    assert_eq!(column(&planned["tasks"], "id"), ["root", "right", "left", "last"]);
    assert_eq!(column(&planned["tasks"], "wave"), ["1", "2", "2", "3"]);
    assert_has(world.run("-n").ok().stdout, "left, right");
    assert!(!world.exists(".git/boop/runs"));
    world.assert_nothing_made();
}

#[test]
#[ignore = "slow: as many tasks as are allowed"]
fn the_longest_chain_is_read_and_a_longer_one_refused() {
    let world = World::new();
    for number in 0..10_000 {
        let needs = if number < 9_999 { format!("needs: t{}", number + 1) } else { String::new() };
        world.task(&format!("t{number}"), &needs, "true");
    }
    assert_eq!(task(&world.run("-n").json(), "t0")["wave"], 10_000);
    world.task("one-more", "", "true");
    world.run("-n").fails(1, "limit of 10000");
}

#[test]
#[ignore = "slow: many commands"]
fn any_file_name_is_an_id_and_any_directory_finds_the_folder() {
    let world = World::new();
    world.task("Fix the login (again)", "", "touch one");
    world.write("tasks/run.MD", "\u{feff}---\r\nneeds: Fix the login (again)\r\n---\r\ncp one two\r\n");
    world.write("tasks/notes.txt", "no task");
    world.write("deep/er/file", "");
    assert_eq!(states(&world.run("").at("deep/er").json()), "Fix the login (again):landed run:landed");
    assert!(world.exists("two"));
}

#[test]
fn an_agent_gets_the_body_its_model_and_the_brief() {
    let world = World::new();
    world.configure("agent.model = 'large'\n[agents.mine]\ncommand = ['sh', '-c', 'cat >prompt; echo {model} >model']\npreamble = true");
    world.write("tasks/README.md", "The shared brief\n");
    world.write("tasks/a.md", "---\nagent: mine\nmodel: small\nowner: private\n---\nThe body\n");
    world.run("").ok();
    assert_has(world.read("prompt"), "The shared brief\n\nThe body\n");
    assert!(!world.read("prompt").contains("private"));
    assert_eq!(world.read("model"), "small\n");
}

#[test]
#[ignore = "slow: many commands"]
fn a_specification_becomes_task_files_and_nothing_runs() {
    let world = World::new();
    let plan = |second: &str| {
        let script = format!(
            "cd \"$BOOP_TASKS_DIR\"; echo 'touch a' >a.md; printf -- '---\\nneeds: {second}\\n---\\ntouch b\\n' >b.md"
        );
        world.write("SPEC.md", script);
        world.run("--from-spec SPEC.md")
    };
    plan("a").arg("-n").ok();
    assert!(!world.exists("tasks"));
    assert_eq!(states(&plan("a").json()), "a:pending b:pending");
    world.assert_nothing_made();
    plan("a").fails(1, "has tasks already");
    assert_eq!(states(&world.run("").json()), "a:landed b:landed");

    world.sh("mv tasks/b.md tasks/old.md; git add tasks; git commit -qm Tasks; rm -r tasks");
    assert_eq!(crate::support::column(&plan("a").json()["tasks"], "id"), ["a", "b"]);

    world.sh("rm -r tasks");
    plan("missing").fails(1, "the planner's tasks are not valid");
    assert!(!world.exists("tasks"));
}
