//! Every way of naming a worktree works in every verb.

use crate::support::{World, assert_has};

fn spellings(world: &World) -> [String; 6] {
    let (branch, path) = (world.branch_of("feat-login"), world.worktree("feat-login").display().to_string());
    ["feat/login".into(), format!("refs/heads/{branch}"), branch, path, "../feat-login/".into(), ".".into()]
}

fn assert_named_in(verbs: &[&str]) {
    let world = World::new();
    world.worked("feat-login", "touch work");
    world.worked("other", "touch other");
    for word in spellings(&world) {
        for verb in verbs {
            let command = world.boop(&verb.replace("NAME", &word)).at(world.worktree("feat-login"));
            let said = command.arg("--json").ok().stdout;
            assert!(said.contains("feat-login") && !said.contains("\"other\""), "{verb} with {word}: {said}");
        }
    }
}

#[test]
fn in_the_verbs_that_read() {
    assert_named_in(&["status NAME", "logs NAME", "diff NAME"]);
}

#[test]
#[ignore = "slow: many commands"]
fn in_all_others() {
    assert_named_in(&[
        "wait NAME",
        "stop NAME -n",
        "resume NAME -n",
        "send NAME hello -n",
        "sync NAME -n",
        "rewind NAME 1 -n",
        "land NAME -n",
        "cleanup NAME -n --force",
        "worktree path NAME",
        "worktree remove NAME -n --force",
        "worktree add new --base NAME -n",
    ]);
}

#[test]
fn the_main_worktree_and_a_name_with_a_slash() {
    let world = World::new();
    assert_eq!(world.boop("worktree path main").ok().stdout.trim(), world.main.to_str().unwrap());
    world.boop("worktree add feat/login").ok();
    assert_eq!(world.branch_of("feat-login"), "feat/login");
    world.boop("worktree remove feat/login").ok();
    world.boop("undo feat/login").ok();
    assert!(world.exists(".worktrees/feat-login/README"));
    assert_has(world.boop("logs .").exits(1).stderr, "you are in no worktree");
}
