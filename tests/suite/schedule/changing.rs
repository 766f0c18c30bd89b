//! `task add`, `edit`, `note` and `accept`, and the timeline.

use super::{states, task, until};
use crate::support::{GATE, Ran, World, assert_has, column, eventually};

#[test]
fn a_batch_with_any_fault_writes_nothing() {
    let world = World::new();
    world.task("a", "", "true");
    world.write("../good.md", "---\nneeds: [a, other]\n---\ntrue\n");
    for (other, cause) in [
        ("---\nneeds: good\n---\ntrue", "cycle: good -> other -> good"),
        ("---\nneeds: nosuch\n---\ntrue", "needs 'nosuch', and there is no such task"),
        ("---\nagent: nosuch\n---\ntrue", "no agent called 'nosuch'"),
        ("---\npriority: soon\n---\ntrue", "bad front matter"),
        ("---\nneeds: a\n---\n", "is empty"),
    ] {
        world.write("../other.md", other);
        world.boop("task add ../good.md ../other.md").fails(1, cause);
    }
    world.boop("task add A -m true").fails(1, "there is a task A in tasks already");
    world.boop("task add readme -m true").fails(1, "brief");
    world.boop("task add '.hidden' -m true").fails(1, "not a valid name");
    world.boop("task add b").fails(1, "task add b -m TEXT");
    world.boop("task add b -m -").stdin(vec![b'x'; 2 << 20]).fails(1, "limit of 1024 KiB");
    world.boop("task add -n b -m true").ok();
    assert_eq!(world.sh("ls -A tasks"), "a.md");
    assert_eq!(world.boop("report").json()["timeline"], serde_json::json!([]));

    // What a crash leaves of a batch can be run.
    world.write("../other.md", "true");
    world.boop("task add ../good.md ../other.md").crashes_at("task-added");
    assert_eq!(states(&world.boop("task list").json()), "a:pending other:pending");
}

#[test]
fn an_edit_keeps_the_rest_of_the_file_and_the_earlier_text() {
    let world = World::new();
    world.task("a", "", "true");
    let saved = |lines: &str| format!("\u{feff}{}", lines.replace('\n', "\r\n"));
    let before = saved("---\n# mine\nowner: José # lead\ndepends_on: b # why\n---\nold");
    world.write("tasks/b.md", &before);
    world.boop("task list tasks").fails(1, "cycle");
    world.boop("task edit b --priority high").fails(1, "cycle");
    world.boop("task edit b --needs a --priority high --text 'né\nw' -m 'It was a cycle'").ok();
    let after = saved("---\n# mine\nowner: José # lead\ndepends_on: [a] # why\npriority: high\n---\nné\nw\n");
    assert_eq!(world.read("tasks/b.md"), after);

    let shown = world.boop("task show b").json();
    assert_eq!(shown["text"], "né\nw\n");
    assert_eq!(shown["timeline"][0]["detail"], "text, needs, priority");
    assert_eq!(world.read(shown["timeline"][0]["earlier"].as_str().unwrap()), before);
    assert_has(world.boop("report").ok().stdout, "edited b (text, needs, priority): It was a cycle");

    let in_editor = |script: &str| {
        world.write_program("../bin/editor", &format!("sed '{script}' \"$1\" >\"$1.new\"; mv \"$1.new\" \"$1\""));
        world.boop("task edit b").env("GIT_EDITOR", "editor")
    };
    let refused = in_editor("s/.a. #/nosuch #/").fails(1, "no such task").stderr;
    assert_has(world.read(refused.split("kept in ").nth(1).unwrap().lines().next().unwrap()), "nosuch");
    assert_eq!(world.read("tasks/b.md"), after);
    in_editor("s/high/low/").ok();
    assert_eq!(world.read("tasks/b.md"), after.replace("high", "low"));
}

#[test]
fn changes_reach_a_run_that_is_under_way_and_spare_what_runs_or_has_landed() {
    let world = World::new();
    world.task("a", "", &format!("{GATE}touch a"));
    world.task("b", "needs: a", "touch old");
    world.task("c", "", "touch half; echo why >$BOOP_BLOCKED_FILE");
    let run = world.run("--json").start();
    world.await_states("a:running b:pending c:blocked");
    world.boop("task edit a --text true").fails(1, "a cannot be edited: it is running");
    world.write("tasks/unfinished.md", "touch by-hand");

    world.boop("task edit b --text 'touch new'").ok();
    world.boop("task edit c --text 'touch c'").ok();
    world.boop("task add d --needs c --draft -m 'cp c d'").ok();
    world.await_states("a:running b:pending c:landed d:draft unfinished:pending");
    assert_has(world.boop("task edit c --text true").fails(1, "it has landed").stderr, "add a new task");
    world.boop("task accept b").fails(1, "it is no draft");
    world.boop("task accept d").ok();
    world.await_states("a:running b:pending c:landed d:landed unfinished:pending");

    world.open_gate();
    assert_eq!(states(&Ran::of(run).json()), "a:landed b:landed c:landed d:landed");
    assert_eq!(world.sh("git ls-files"), ".gitignore\nREADME\na\nc\nd\nnew");
}

#[test]
#[ignore = "slow: many commands"]
fn an_edit_that_races_a_start_is_either_refused_or_what_runs() {
    let world = World::new();
    let ids = Vec::from_iter((0..12).map(|number| format!("t{number:02}")));
    world.task("first", "", &format!("{}touch first", until("go")));
    ids.iter().for_each(|id| world.task(id, "needs: first", &format!("echo 0 >{id}")));
    let mut run = world.run("--jobs 2").start();
    world.write("../go", "");
    let mut accepted = vec![0; ids.len()];
    for round in 1.. {
        let mut is_any_open = false;
        for (id, accepted) in ids.iter().zip(&mut accepted) {
            if world.boop(&format!("task edit {id} --text 'echo {round} >{id}'")).run().code == Some(0) {
                (*accepted, is_any_open) = (round, true);
            }
        }
        if !is_any_open || run.try_wait().unwrap().is_some() {
            break;
        }
    }
    assert_eq!(Ran::of(run).code, Some(0));
    assert_eq!(Vec::from_iter(ids.iter().map(|id| world.read(id).trim().parse::<i32>().unwrap())), accepted);
}

#[test]
fn a_draft_holds_up_only_what_needs_it() {
    let world = World::new();
    world.task("a", "", "touch a");
    world.task("idea", "boop-draft: true\nagent: nosuch", "touch idea");
    assert_eq!(states(&world.run("").json()), "a:landed idea:draft");
    world.task("later", "needs: idea", "touch later");
    assert_eq!(task(&world.run("").json_exiting(3), "later")["reason"], "it needs idea, which is a draft");
    assert_eq!(column(&world.boop("report").json()["items"], "outcome"), ["landed", "draft"]);

    let cancelled = world.boop("task cancel idea -m 'Not now'").json();
    assert_eq!(task(&cancelled, "idea")["reason"], "Not now");
    assert_eq!(states(&world.run("").json()), "a:landed idea:cancelled later:landed");
}

#[test]
fn a_worker_gets_the_documents_and_the_notes_on_its_own_task() {
    let world = World::new();
    world.configure("[agents.reader]\ncommand = ['sh', '-c', 'cat >$BOOP_NAME.txt']\npreamble = true");
    world.write("tasks/README.md", "The brief.");
    world.write("tasks/docs/spec.md", "\u{feff}The spec.\r\n");
    world.write("tasks/docs/decisions.md", format!("Decided. {}END", "é".repeat(40_000)));
    world.write("tasks/docs/research-x.md", "Findings.");
    world.write("tasks/a.md", "Task a.");
    world.write("tasks/b.md", "Task b.");
    world.boop("task note a 'Mind the cache.'").ok();
    world.boop("task note tasks 'For the folder.'").ok();
    world.boop("task note a ''").fails(1, "empty");
    world.run("--agent reader").ok();

    let prompt = world.read("a.txt");
    assert_has(&prompt, "The brief.\n\nThe feature's tasks/docs/spec.md:\n\nThe spec.\n\n");
    let other = world.main.join("tasks/docs/research-x.md");
    assert_has(&prompt, &format!("tasks/docs/decisions.md.]\n\nIts other documents are {}.", other.display()));
    assert_has(&prompt, "Mind the cache.\n\nTask a.");
    assert!(!prompt.contains("END") && !prompt.contains("Findings") && !world.read("b.txt").contains("cache"));
}

#[test]
fn a_task_whose_agent_is_missing_holds_up_no_other_change() {
    let world = World::new();
    world.configure("agents.absent.command = ['no-such-agent']");
    world.task("a", "", &format!("{GATE}touch a"));
    world.task("b", "needs: a", "echo old >b");
    world.sh("git add tasks; git commit -qm Tasks; git worktree add -q ../copy");
    let run = world.run("").start();
    world.await_states("a:running b:pending");
    world.boop("task add y --agent absent -m Anything").ok();
    world.boop("task edit tasks/b.md --text true").at("../copy").fails(1, "not this worktree's copy");
    world.boop("task edit b --text 'echo new >b'").ok();
    world.await_states("a:running b:pending y:failed");
    world.open_gate();
    assert_eq!((Ran::of(run).code, world.read("b").as_str()), (Some(3), "new\n"));
}

#[test]
fn a_new_task_takes_nothing_over_from_a_deleted_one() {
    let world = World::new();
    world.task("a", "", "touch first");
    world.run("").ok();
    world.sh("rm tasks/a.md");
    world.boop("task add a -m 'touch second'").ok();
    world.sh("chmod 600 tasks/a.md");
    world.boop("task edit a --priority high -m -").stdin("It is urgent").ok();
    assert_has(world.boop("task show a").ok().stdout, "It is urgent");
    assert_has(world.sh("ls -l tasks/a.md"), "-rw-------");
    world.run("").ok();
    assert!(world.exists("second"));
}

#[test]
fn a_resumed_worker_is_told_what_has_changed_meanwhile() {
    let world = World::new();
    let command = "['sh', '-c', 'cat >prompt; test -e began && exit; touch began; sleep 600']";
    world.configure(&format!("[agents.reader]\ncommand = {command}\npreamble = true"));
    world.task("a", "agent: reader", "Read this.");
    world.write("tasks/docs/spec.md", "The old way.");
    let run = world.run("").start();
    eventually("it has begun", || world.worktree("a").join("began").exists());
    world.boop("stop a").ok();
    Ran::of(run);
    world.write("tasks/docs/spec.md", "The new way.");
    world.boop("task note a 'Mind the gap.'").ok();
    world.run("").ok();
    let prompt = world.read("prompt");
    assert!(prompt.contains("The new way.") && prompt.contains("Mind the gap."), "{prompt}");
}
