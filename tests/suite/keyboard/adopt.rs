//! `worktree adopt`, and `worktree exec --jobs`.

use serde_json::json;

use crate::support::{World, assert_has, column};

/// `app.feature` has a commit, an edit and a `.env` of its own. `elsewhere/app` has nothing yet.
fn with_others() -> World {
    let world = World::new();
    world.commit(".gitignore", ".env*\n");
    world.sh(
        "echo MAIN=1 >.env; echo LOCAL=1 >.env.local
        git worktree add -q ../app.feature -b feature; git worktree add -q ../elsewhere/app -b fix/typo
        cd ../app.feature; touch work; git add work; git commit -qm Work; echo edit >>README; printf 'OWN=1\r\n' >.env",
    );
    world
}

#[test]
fn they_are_taken_over_where_they_are_and_nothing_is_overwritten() {
    let world = with_others();
    assert_has(world.boop("status").ok().stdout, "2 other worktrees");
    assert_has(world.boop("status --all").ok().stdout, "fix/typo");
    world.boop("worktree adopt --all -n").ok();
    assert!(!world.exists("../app.feature/.env.local"));

    let adopted = world.boop("worktree adopt --all").json()["worktrees"].take();
    let mut names = column(&adopted, "name");
    names.sort();
    assert_eq!(names, ["feature", "fix-typo"]);
    assert_eq!(world.read("../app.feature/.env") + &world.read("../app.feature/.env.local"), "OWN=1\r\nLOCAL=1\n");
    assert_has(world.read("../elsewhere/app/.env"), "HTTP_PORT=");
    assert_ne!(adopted[0]["ports"], adopted[1]["ports"]);
    assert_eq!(world.sh("git -C ../app.feature status --porcelain"), "M README");
    assert_eq!(world.boop("status").json()["others"], json!([]));
    assert_eq!(world.boop("diff feature --name-only").ok().stdout, "README\nwork\n");
    world.boop("worktree adopt ../app.feature").ok();
    world.boop("doctor").ok();

    world.boop("land feature --commit --cleanup").ok();
    assert_eq!(
        (world.exists("../app.feature"), world.branches()),
        (false, ["feature", "fix/typo", "main"].map(String::from).into())
    );
    world.boop("undo").ok();
    assert_eq!(world.read("../app.feature/.env"), "OWN=1\r\n");
}

#[test]
fn one_that_cannot_be_is_left_as_it_is_and_the_others_go_on() {
    let world = with_others();
    world.sh("git worktree add -q --detach ../loose; echo mine >../elsewhere/app/harness.log");
    world.boop("worktree adopt").fails(1, "no linked worktree");
    world.boop("worktree adopt ../app.feature ../nowhere").fails(1, "no linked worktree");
    let said = world.boop("worktree adopt --all").fails(1, "on no branch").stderr;
    assert_has(said, "it has a file harness.log");
    assert_eq!(column(&world.boop("worktree list").json()["worktrees"], "name"), ["feature"]);
    assert_eq!(world.sh("ls -A ../loose"), ".git\n.gitignore\nREADME");
}

#[test]
fn one_that_is_killed_is_finished_by_repeating_it() {
    let world = with_others();
    world.boop("worktree adopt").at("../app.feature").crashes_at("adopt-recorded");
    world.boop("cleanup").ok();
    world.boop("worktree adopt").at("../app.feature").ok();
    assert_eq!(column(&world.boop("status").json()["worktrees"], "problem"), ["null"]);
    assert_eq!(world.read("../app.feature/README"), "hello\nedit\n");
}

#[test]
fn exec_runs_several_at_a_time_with_a_name_before_each_line() {
    let world = World::new();
    world.boop("spawn a:: b::").ok();
    let script = "touch ../$BOOP_NAME.here; until [ -e ../a.here -a -e ../b.here ]; do sleep 0.01; done
        echo one; echo bad >&2; printf two; [ $BOOP_NAME = a ]";
    let ran = world.boop("worktree exec --all --jobs 2 -- sh -c").arg(script).fails(1, "failed in b (exit code 1)");
    let mut lines: Vec<_> = ran.stdout.lines().collect();
    lines.sort();
    assert_eq!(lines, ["a: one", "a: two", "b: one", "b: two"]);
    assert_has(ran.stderr, "a: bad\n");
}
