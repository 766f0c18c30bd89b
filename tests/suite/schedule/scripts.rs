//! Which tasks run as scripts, and that no flag turns another into one.

use super::{states, task};
use crate::support::{GATE, Ran, World, assert_has, column, eventually};

/// Two agents that read their task. Each notes its name, and does what `../deed` says.
fn with_readers(deed: &str) -> World {
    let world = World::new();
    let agent =
        |name| format!("agents.{name}.command = ['sh', '-c', 'echo {name} >>$TEST_ROOT/starts; . $TEST_ROOT/deed']\n");
    world.configure(&format!("{}{}agents.bash.command = ['sh', '-e', '{{script}}']", agent("own"), agent("other")));
    world.write("../deed", deed);
    world
}

/// Leaves the task `a` with its worker stopped.
fn stop_first_attempt(world: &World, flags: &str) {
    world.write("../deed", GATE);
    let before = world.starts();
    let running = world.run(flags).start();
    eventually("a start", || world.starts() != before);
    world.boop("stop a").ok();
    assert_eq!(Ran::of(running).code, Some(3));
    world.write("../deed", "touch done");
}

#[test]
fn run_and_its_dry_run_name_the_scripts() {
    let world = with_readers("touch $BOOP_NAME");
    world.task("a", "agent: shell", "touch a");
    world.task("b", "agent: bash", "touch b");
    world.task("c", "agent: own", "");
    world.task("d", "", "touch d");
    world.task("e", "agent: shell\ncancelled: true", "");
    let by_files = "warning: a, b will run as scripts, as their task files say\n";
    assert_eq!(world.run("-n -q --agent shell").ok().stderr, by_files);
    assert_eq!(world.run("-n --agent shell").ok().stderr, format!("{by_files}d will run as a script\n"));
    assert_has(world.boop("run tasks -n").env("BOOP_AGENT", "bash").ok().stderr, "d will run as a script");

    let ran = world.run("-q --json --agent other").ok();
    assert_eq!(ran.stderr, by_files);
    assert_eq!(column(&ran.json()["tasks"], "script"), ["true", "true", "false", "false", "true"]);
    assert_eq!(world.run("-q --agent other").ok().stderr, "");
}

#[test]
#[ignore = "slow: many commands"]
fn watch_names_a_script_that_arrives_and_refuses_a_link_that_does() {
    let world = with_readers("echo secret >../../../note; ln -s ../../note tasks/leak.md");
    world.commit("tasks/README.md", "");
    let watching = world.script("exec git-boop run tasks --watch -q --agent own 2>../said").start();
    world.task("a", "agent: shell", "touch a");
    world.await_states("a:landed");
    world.task("b", "", "");
    eventually("the refusal", || world.read("../said").contains("a tracked link leads tasks/leak.md"));
    world.interrupt(&watching);
    Ran::of(watching);
    assert_eq!(world.read("../said").matches("a will run as a script").count(), 1);
    assert_eq!(world.starts(), "a own");
}

#[test]
fn a_tasks_own_agent_resumes_it_whatever_the_flag_says() {
    let world = with_readers("");
    world.task("a", "agent: own", "touch script");
    stop_first_attempt(&world, "--agent shell");
    let answer = world.run("--agent shell").json();
    assert_eq!((states(&answer), world.starts()), ("a:landed".into(), "own own".into()));
    assert_eq!(task(&answer, "a")["script"], false);
}

#[test]
#[ignore = "slow: many commands"]
fn a_tasks_own_agent_fixes_it_whatever_the_flag_says() {
    let world = with_readers("touch $BOOP_PHASE");
    world.task("a", "agent: own", "touch script");
    world.run("--agent shell --fix --verify 'test -e fix || test ! -e work'").ok();
    assert_eq!(world.starts(), "own own");
}

#[test]
#[ignore = "slow: many commands"]
fn resume_replaces_a_tasks_own_agent_and_run_only_the_configured_one() {
    let world = with_readers("");
    world.task("a", "agent: own", "");
    stop_first_attempt(&world, "--agent other");
    world.boop("resume a --wait --agent other").ok();
    assert_eq!(world.starts(), "own other");

    let world = with_readers("");
    world.task("a", "", "");
    stop_first_attempt(&world, "--agent own");
    world.run("--agent other").ok();
    assert_eq!(world.starts(), "own other");
}

#[test]
fn an_attempt_that_goes_on_as_a_script_is_named_as_one() {
    let world = with_readers("");
    world.task("a", "", GATE);
    stop_first_attempt(&world, "--agent shell");
    assert_has(world.boop("run tasks -n").env("BOOP_AGENT", "own").ok().stderr, "a will run as a script");
}
