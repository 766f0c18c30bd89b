//! `mcp`, `design` and `install --agent`.

mod client;
mod design;
mod install;
mod lead;
mod sdk;
mod worker;

use serde_json::{Value, json};

use crate::support::{GATE, World};
use client::Client;

/// An agent that runs its task as a script, and leaves the path of its server's script in `../NAME.mcp`.
const WITH_TOOLS: &str = r#"
[agents.tooled]
command = ["sh", "-c", 'echo "$1" >"$TEST_ROOT/$BOOP_NAME.mcp"; exec sh -e "$0"', "{script}"]
flags.mcp = ["{mcp}"]
"#;

fn new_task(id: &str, needs: &[&str]) -> Value {
    let criteria = ["It works."];
    json!({ "id": id, "title": format!("Do {id}"), "goal": "A goal.", "context": "Some.", "acceptance_criteria": criteria, "needs": needs })
}

impl World {
    fn lead(&self) -> Client {
        Client::connect(self.boop("mcp"))
    }

    /// Connects as the agent `tooled` in that worktree would.
    fn tools_of(&self, name: &str) -> Client {
        Client::connect(self.command("sh").arg(self.await_line(format!("../{name}.mcp"))))
    }

    /// A worker that has run `script`, and goes on until the gate opens.
    fn working(&self, name: &str, script: &str) {
        let task = format!("{script}\necho >\"$TEST_ROOT/{name}.ready\"\n{GATE}");
        self.boop(&format!("spawn --agent tooled {name} -m")).arg(task).ok();
        self.await_line(format!("../{name}.ready"));
    }
}
