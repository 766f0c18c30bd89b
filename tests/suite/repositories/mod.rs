//! Repositories as people have them: with environments, hooks, submodules and neighbours.

mod commits;
mod ecosystems;
mod environments;
mod guard;
mod init;
mod ordinary;
mod outside;
mod stale;
mod ways_out;

use serde_json::Value;

use crate::support::{Cmd, World, column};

const SAVE: &str = "git add -A && git commit -qm Save";

impl World {
    /// A finished worker that ran `script`, and committed only what that does.
    fn left(&self, name: &str, script: &str) {
        self.boop(&format!("spawn --wait --agent shell {name} -m")).arg(script).ok();
    }

    /// `run` on a folder with one task.
    fn run_task(&self, flags: &str, task: &str) -> Cmd {
        self.write("../tasks/task.md", task);
        self.boop(&format!("run ../tasks --agent shell {flags}"))
    }

    fn files_on_main(&self) -> String {
        self.sh("git ls-tree -r --name-only main | grep -v -e README -e .gitignore | xargs")
    }

    /// The repository `../lib`, whose file `v` is 1 in the first commit and 2 in the second.
    fn add_library(&self) {
        self.sh(&format!(
            "git config --global protocol.file.allow always; git init -q ../lib; cd ../lib; echo 1 >v; {SAVE}; echo 2 >v; {SAVE}"
        ));
    }
}

/// The one result of a `land`, with the command's warnings as one text.
#[track_caller]
fn only_result(mut report: Value, outcome: &str) -> (Value, String) {
    assert_eq!(column(&report["results"], "outcome"), [outcome], "{report:#}");
    (report["results"][0].take(), report["warnings"].to_string())
}
