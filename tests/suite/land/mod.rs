//! The merge queue.

mod blame;
mod check;
mod checkout;
mod conflicts;
mod crashes;
mod histories;
mod pre_push;
mod push;
mod races;
mod refusals;
mod resolve;
mod revert;
mod search;
mod selection;
mod shared;
mod stacks;
mod strategies;

use serde_json::Value;

use crate::support::{World, column};

/// Makes the plain branch `name` from `main`, with one commit of what `script` does. No checkout changes.
fn branch(world: &World, name: &str, script: &str) {
    world.sh(&format!("git branch {name} refs/heads/main"));
    extend(world, name, script);
}

/// Adds a commit of what `script` does to a branch that is checked out nowhere.
fn extend(world: &World, name: &str, script: &str) {
    world.sh(&format!(
        "git worktree add -q ../making {name}
        (cd ../making\n{script}\ngit add -A\ngit commit -q --allow-empty -m 'Work of {name}')
        git worktree remove --force ../making"
    ));
}

/// Makes a branch for each name that adds the file of that name.
fn branches_adding(world: &World, names: &str) {
    world.sh(&format!(
        "export GIT_INDEX_FILE=\"$TEST_ROOT/index\"
        for name in {names}; do
            git read-tree refs/heads/main
            git update-index --add --cacheinfo 100644,$(echo $name | git hash-object -w --stdin),$name
            git branch $name $(git commit-tree -p refs/heads/main -m \"Add $name\" $(git write-tree))
        done"
    ));
}

/// A world whose `main` has the submodule `lib`, checked out.
fn with_submodule() -> World {
    let world = World::new();
    world.sh("git config --global protocol.file.allow always
        git init -q ../lib && git -C ../lib commit -q --allow-empty -m First
        git submodule -q add \"$TEST_ROOT/lib\" lib && git commit -qm 'Add lib'");
    world
}

fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{prefix}{number}")).collect()
}

#[track_caller]
fn outcomes(report: &Value) -> Vec<String> {
    column(&report["results"], "outcome")
}

/// Lands one branch, and gives its result.
#[track_caller]
fn land_one(world: &World, arguments: &str, code: i32, outcome: &str) -> Value {
    let mut report = world.boop(&format!("land {arguments}")).json_exiting(code);
    assert_eq!(outcomes(&report), [outcome], "{report:#}");
    report["results"][0].take()
}

/// Pastes a result's commands into a shell. At the first sentence, `by_hand` runs where they work.
#[track_caller]
pub(crate) fn follow(world: &World, result: &Value, by_hand: &str) {
    let steps: Vec<_> = result["next_steps"].as_array().unwrap().iter().map(|step| step.as_str().unwrap()).collect();
    let place = steps.iter().find(|step| step.starts_with("git -C")).map(|step| shlex::split(step).unwrap().remove(2));
    let mut by_hand = Some(by_hand);
    for (index, step) in steps.iter().enumerate() {
        if step.starts_with('#') {
            world.script(by_hand.take().unwrap_or_default()).at(place.as_deref().unwrap_or(".")).ok();
        } else {
            let stops = steps.get(index + 1).is_some_and(|next| next.starts_with("# resolve"));
            world.script(step).exits(stops.into());
        }
    }
}

/// The checkout agrees with its branch, and the queue has left nothing behind.
#[track_caller]
fn assert_settled(world: &World) {
    assert_eq!(world.sh("git status --porcelain"), "");
    assert_eq!(world.sh("git for-each-ref refs/boop/landing refs/boop/queue refs/stash"), "");
    assert_eq!(world.sh("find .git -name trash -prune -o \\( -name '*.lock' -o -name 'landing.*' \\) -print"), "");
}
