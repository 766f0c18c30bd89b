//! What lies between starting and landing: reading, steering and catching up, and looking back.

mod after;
mod diff;
mod history;
mod naming;
mod notify;
mod overview;
mod rivals;
mod send;
mod sync;

use crate::support::{World, column};

/// The agent `mine` runs its task as a script, with the session in `$1` and the prompt in `$prompt`.
/// `say TEXT [COST]` prints an event.
fn world() -> World {
    let world = World::new();
    world.write_program("../bin/say", r#"echo "{\"text\":\"$1\",\"id\":\"s-$BOOP_NAME\",\"usd\":${2:-0}}""#);
    world.write_program("../bin/mine", r#"prompt=$(cat); export prompt; exec sh -e "$@""#);
    world.write(
        ".git/boop/config.toml",
        "agent.use = 'mine'\n[agents.mine]\ncommand = ['mine', '{script}']\nresume = ['mine', '{script}', '{session}']\n\
         [agents.mine.output]\nsession = [{ get = 'id' }]\nshow = [{ get = 'text' }]\ncost = [{ get = 'usd' }]",
    );
    world
}

fn spawn(world: &World, arguments: &str, task: &str) {
    world.boop(&format!("spawn {arguments} -m")).arg(task).ok();
}

/// `NAME OUTCOME` for each result of a `land` or a `sync`.
#[track_caller]
fn outcomes(world: &World, arguments: &str, code: i32) -> Vec<String> {
    let results = world.boop(arguments).json_exiting(code)["results"].take();
    column(&results, "name").iter().zip(column(&results, "outcome")).map(|(name, it)| format!("{name} {it}")).collect()
}
