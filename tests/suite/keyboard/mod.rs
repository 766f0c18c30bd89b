//! What a person does at the keyboard: talking to agents, moving between worktrees, and watching.

mod adopt;
mod attach;
mod dashboard;
mod switch;
mod tmux;
mod watch;

use crate::support::{World, eventually};

/// In its terminal interface, the agent `mine` runs each line that it is given as a turn, and has hooks.
const TERMINAL_INTERFACE: &str = r#"session=$1; shift
turn() {
    sh "$BOOP_HOOK" working "{\"id\":\"$session\"}"
    eval "$1"
    echo '{"said":"That is done."}' | sh "$BOOP_HOOK" waiting -
}
echo "session $session on $PORT"
sh "$BOOP_HOOK" started
[ $# = 0 ] || turn "$1"
while printf 'agent> ' && read -r line; do turn "$line"; done"#;

fn world() -> World {
    let world = World::new();
    world.write_program("../bin/mine", TERMINAL_INTERFACE);
    world.write(
        ".git/boop/config.toml",
        r#"env.PORT = "port-{name}"
        ports = {}
        agent.use = "mine"
        [agents.mine]
        command = ["sh", "-c", 'echo "{\"id\":\"headless\"}"; . "$0"', "{script}"]
        resume = ["sh", "-c", 'echo "headless in $0"', "{session}"]
        output.session = [{ get = "id" }]
        [agents.mine.interactive]
        command = ["mine", "new"]
        resume = ["mine", "{session}"]
        prompt = ["{prompt}"]
        env.HOOK = "{hook}"
        session-key = "id"
        message-key = "said"
        "#,
    );
    world
}

#[track_caller]
fn await_status(world: &World, name: &str, key: &str, value: &str) {
    eventually(&format!("{key} = {value}"), || world.status(name)[key] == value);
}
