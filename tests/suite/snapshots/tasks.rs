//! `run`, `task`, and `loop` without a tracker.

use super::{assert_text_and_json, world_without_ports};
use crate::support::World;

fn write_task(world: &World, id: &str, needs: &str, script: &str) {
    world.write(format!("../tasks/{id}.md"), format!("---\nneeds: [{needs}]\n---\n{script}\n"));
}

// Tasks that could end side by side would be reported in any order, so each run here has one that can start.
#[test]
fn run_and_task() {
    assert_text_and_json("run", world_without_ports, |world, terminal| {
        terminal.boop("task list");
        write_task(world, "schema", "", "echo schema >schema");
        write_task(world, "login", "schema", "exit 1");
        write_task(world, "search", "login", "echo search >search");
        terminal.boop("run ../tasks --agent shell --dry-run");
        terminal.boop("run ../tasks --agent shell");
        terminal.boop("task list");
        terminal.boop("task retry login --dry-run");
        terminal.boop("task retry login");
        terminal.boop("task cancel login");
        terminal.boop("task cancel missing");
        terminal.boop("run ../tasks --agent shell --verify false");
        terminal.boop("run ../tasks --agent shell --verify true");
    });
}

#[test]
fn changing_tasks() {
    assert_text_and_json("task", world_without_ports, |_, terminal| {
        terminal.boop("task add schema -m '# Add the table'");
        terminal.boop("task add login --needs schema --draft -m '# Add the page' --reason 'Users asked'");
        terminal.boop("task edit schema --needs login");
        terminal.boop("task edit login --priority high -m 'It blocks the release'");
        terminal.boop("task note login 'Reuse the form'");
        terminal.boop("task show login");
        terminal.boop("report");
        terminal.boop("task accept login");
        terminal.boop("task cancel schema -m 'It exists'");
    });
}

#[test]
fn refusals() {
    assert_text_and_json("run-refusals", world_without_ports, |world, terminal| {
        terminal.boop("run ../tasks --agent shell");
        write_task(world, "one", "", "true");
        terminal.boop("run ../tasks");
        write_task(world, "one", "two", "true");
        terminal.boop("run ../tasks --agent shell");
        write_task(world, "two", "one", "true");
        terminal.boop("run ../tasks --agent shell");
    });
}

#[test]
fn loop_without_a_tracker() {
    assert_text_and_json("loop", world_without_ports, |_, terminal| {
        terminal.boop("loop");
        terminal.boop("loop --prefix app");
        terminal.boop("loop --prefix app --run --agent shell");
    });
}
