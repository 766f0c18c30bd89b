//! Pull requests: with no forge, on a real Gitea, and with the real `gh` and `glab` against a stand-in.
//!
//! A test that runs a forge's program runs again in namespaces of its own, which have no network but loopback.

mod description;
mod fleet_on_gitea;
mod following;
mod gitea;
mod hosted;
mod no_forge;
mod on_gitea;
mod stand_in;
mod tasks_on_gitea;

use crate::support::World;
use crate::support::isolation::{As, installed, is_rerun_with};

/// The task is a script, which finds its prompt on standard input.
const AGENT: &str = "agent.use = 'mine'\nagents.mine.command = ['sh', '-e', '{script}']\n";

/// Adds the file that is named like its worktree. As a fixer, it adds a line, and keeps its prompt in `../prompts/N`.
const TASK: &str = r#"# Add a file, for @lead
name=$(basename "$PWD")
if [ $BOOP_PHASE = fix ]; then
    mkdir -p $TEST_ROOT/prompts; cat >$TEST_ROOT/prompts/$(($(ls $TEST_ROOT/prompts | wc -l) + 1))
    test ! -e $TEST_ROOT/outage
    git diff --name-only --diff-filter=U | while read file; do echo both >$file; done
fi
echo $BOOP_PHASE >>$name; git add -A; git commit -qm "Change $name"
"#;

/// False in the second run, which is the one to do the work.
fn is_rerun_isolated() -> bool {
    is_rerun_with(installed("BOOP_TEST_FORGES"), As::User)
}

fn work(world: &World, name_and_flags: &str) {
    world.boop(&format!("spawn --wait {name_and_flags} -m")).arg(TASK).ok();
}

fn prompts(world: &World) -> usize {
    std::fs::read_dir(world.root.join("prompts")).map_or(0, Iterator::count)
}
