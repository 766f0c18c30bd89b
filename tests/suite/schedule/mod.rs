//! `run`, `task`, `loop` and `service`.

mod beads;
mod changing;
mod continuing;
mod crashes;
mod editing;
mod folder;
mod limits;
mod loop_meddling;
mod machines;
mod meddling;
mod model;
mod newer_bd;
mod outcomes;
mod patience;
mod scripts;
mod service;
mod side_by_side;
mod tracker;
mod tracker_faults;
mod tracker_reports;

use std::process::Child;

use serde_json::Value;

use crate::support::{Cmd, World, column, eventually};

/// A script that waits until the file `name` is in the test's root.
fn until(name: &str) -> String {
    format!("until [ -e \"$TEST_ROOT/{name}\" ]; do sleep 0.02; done\n")
}

/// `shell`, with costs and usage limits.
const METERED: &str = "[agents.metered]\ncommand = ['sh', '-e', '{script}']\n\
                       output = { cost = [{ get = 'usd' }], limit-text = ['quota exceeded'] }\n";

/// Such as `a:landed b:failed`.
fn states(answer: &Value) -> String {
    let (ids, states) = (column(&answer["tasks"], "id"), column(&answer["tasks"], "state"));
    ids.iter().zip(states).map(|(id, state)| format!("{id}:{state}")).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn task<'a>(answer: &'a Value, id: &str) -> &'a Value {
    answer["tasks"].as_array().unwrap().iter().find(|task| task["id"] == id).unwrap_or_else(|| panic!("{answer}"))
}

impl World {
    /// Writes `tasks/ID.md`, a script that first notes its start for [`World::starts`].
    fn task(&self, id: &str, front_matter: &str, script: &str) {
        let content = format!("---\n{front_matter}\n---\nset -e\necho '{id}' >>\"$TEST_ROOT/starts\"\n{script}\n");
        self.write(format!("tasks/{id}.md"), content);
    }

    /// The ids of the tasks whose agents have started, in order.
    fn starts(&self) -> String {
        let noted = std::fs::read_to_string(self.root.join("starts")).unwrap_or_default();
        noted.lines().collect::<Vec<_>>().join(" ")
    }

    /// `run tasks`, with no `git` in between, so that a signal to the child reaches boop.
    fn run(&self, flags: &str) -> Cmd {
        let agent = if flags.contains("--agent") { "" } else { "--agent shell" };
        self.command("git-boop").args(shlex::split(&format!("run tasks {agent} {flags}")).unwrap())
    }

    #[track_caller]
    fn await_states(&self, wanted: &str) {
        eventually(wanted, || states(&self.boop("task list tasks").json()) == wanted);
    }

    #[track_caller]
    fn await_starts(&self, wanted: &str) {
        eventually(wanted, || self.starts() == wanted);
    }

    fn interrupt(&self, child: &Child) {
        self.sh(&format!("kill -INT {}", child.id()));
    }

    fn worktree_names(&self) -> Vec<String> {
        let mut names = column(&self.boop("worktree list").json()["worktrees"], "name");
        names.sort();
        names
    }
}
