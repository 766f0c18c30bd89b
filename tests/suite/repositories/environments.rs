//! The caller's variables and the user's links, where they lead into another checkout.

use super::{SAVE, only_result};
use crate::support::{World, assert_has};

/// Stands in for `python3 -m venv .venv && pip install -e .`: its `value` prints the file of the checkout that made it.
const MAKE_VENV: &str = r#"mkdir -p .venv/bin .venv/lib/python3/site-packages; echo '*' >.venv/.gitignore; touch .venv/pyvenv.cfg
echo "$PWD" >.venv/lib/python3/site-packages/app.pth
printf '#!/bin/sh\ncat "%s/answer"\n' "$PWD" >.venv/bin/value; chmod +x .venv/bin/value"#;
const ACTIVATE: &str = "export VIRTUAL_ENV=$PWD/.venv PATH=$PWD/.venv/bin:$PATH";
const LAND: &str = "git boop land broken --json --verify 'test $(value) = 42'";

/// The main worktree has an environment, and the worktree `broken` spoils what the check reads.
fn with_venv(configuration: &str) -> World {
    let world = World::new();
    world.write("make-venv.sh", MAKE_VENV);
    world.commit("answer", "42\n");
    world.sh("sh make-venv.sh");
    world.configure(configuration);
    world.worked("broken", "echo 0 >answer");
    world
}

#[test]
#[ignore = "slow: many commands"]
fn an_activated_environment_gives_way_to_the_worktrees_own() {
    let world = with_venv("hooks.setup = 'sh make-venv.sh'");
    let (_, warnings) = only_result(world.script(&format!("{ACTIVATE}; {LAND}")).exits(3).json(), "verify-failed");
    assert_eq!(warnings, "[]");

    let seen = world.sh(&format!(
        "{ACTIVATE}; export PYTHON=$PWD/.venv/bin/python PYTHONPATH=$PWD:/other REPORTS=$PWD/out
        git boop worktree exec broken -- sh -c 'value; echo $VIRTUAL_ENV $PYTHON $PYTHONPATH $REPORTS'"
    ));
    let (own, main) = (world.worktree("broken"), &world.main);
    assert_eq!(seen, format!("0\n{0}/.venv {0}/.venv/bin/python {0}:/other {1}/out", own.display(), main.display()));
}

#[test]
fn with_no_environment_of_its_own_the_check_runs_and_the_user_is_warned() {
    let world = with_venv("");
    let doctor = world.script(&format!("{ACTIVATE}; git boop doctor")).ok().stdout;
    assert_has(doctor, "VIRTUAL_ENV leads to");
    let (_, warnings) = only_result(world.script(&format!("{ACTIVATE}; {LAND}")).ok().json(), "landed");
    assert_has(&warnings, "VIRTUAL_ENV leads to");
    assert_has(&warnings, "hooks.setup");
}

#[test]
#[ignore = "slow: every way to reach an environment"]
fn an_environment_is_found_by_path_alone_outside_the_checkout_and_through_a_link() {
    let outside = "mv .venv ../elsewhere; export VIRTUAL_ENV=$TEST_ROOT/elsewhere PATH=$TEST_ROOT/elsewhere/bin:$PATH";
    for reach in ["PATH=$PWD/.venv/bin:$PATH", outside, "ln -s app ../alias; PATH=$TEST_ROOT/alias/.venv/bin:$PATH"] {
        let world = with_venv("hooks.setup = 'sh make-venv.sh'");
        only_result(world.script(&format!("{reach}; {LAND}")).exits(3).json(), "verify-failed");
    }
    let world = with_venv("worktree.link = ['.venv']");
    assert_has(world.boop("doctor").ok().stdout, "worktree.link shares .venv");
    let (_, warnings) = only_result(world.boop("land broken --verify .venv/bin/value").json(), "landed");
    assert_has(warnings, "worktree.link shares .venv");
}

#[test]
fn a_copied_environment_runs_the_copys_code() {
    let world = with_venv("worktree.copy = ['.venv']");
    assert_eq!(
        world.sh_in("broken", ".venv/bin/value; cat .venv/lib/*/*/app.pth"),
        format!("0\n{}", world.worktree("broken").display())
    );
}

#[test]
#[ignore = "slow: many commands"]
fn a_tracked_directory_on_path_is_the_worktrees_and_downloaded_tools_are_still_found() {
    let world = World::new();
    world.write_program("bin/own-script", "true");
    world.sh(SAVE);
    world.worked("w", "git rm -q bin/own-script; mkdir bin; touch bin/other");
    let land = |check: &str| {
        world.script(&format!("PATH=$PWD/bin:$PATH git boop land w --verify-only --json --verify {check}"))
    };
    only_result(land("own-script").exits(3).json(), "verify-failed");
    world.write_program("bin/tool.ignored", "true");
    only_result(land("tool.ignored").ok().json(), "would-land");
}

#[test]
fn linked_node_modules_resolve_a_workspaces_packages_in_the_worktree() {
    let world = World::new();
    world.commit("packages/core/answer", "42\n");
    world.write("node_modules/dep/index.js", "");
    world.sh("mkdir node_modules/@app; ln -s ../../packages/core node_modules/@app/core");
    world.configure("worktree.link = ['node_modules']");
    world.worked("broken", "echo 0 >packages/core/answer");
    assert_eq!(world.sh_in("broken", "cat node_modules/@app/core/answer node_modules/dep/index.js"), "0");
    let land =
        world.boop("land broken --verify 'test -e node_modules/dep/index.js && grep 42 node_modules/@app/core/answer'");
    assert_has(only_result(land.json_exiting(3), "verify-failed").1, "worktree.link shares node_modules");
}

#[test]
#[ignore = "slow: many commands"]
fn setup_does_not_empty_the_main_worktree_through_a_link() {
    for setup in ["npm ci", "./install"] {
        let world = World::new();
        for program in ["../bin/npm", "install"] {
            world.write_program(program, "rm -rf node_modules/* node_modules/.[a-z]*; mkdir -p node_modules/new");
        }
        world.sh(SAVE);
        world.write("node_modules/dep/index.js", "");
        world.configure(&format!("worktree.link = ['node_modules']\nhooks.setup = '{setup}'"));
        world.worked("w", "touch work");
        world.boop("land w --verify 'test -e node_modules/new'").ok();
        assert_eq!(
            world.sh("ls node_modules/* .worktrees/w/node_modules | xargs"),
            ".worktrees/w/node_modules: new node_modules/dep: index.js"
        );
    }
}

#[test]
#[ignore = "slow: many commands"]
fn the_check_never_shares_cargos_target_directory() {
    let world = World::new();
    world.worked("w", "touch work");
    let target_in_check = |before: &str| {
        world.sh(&format!(
            "{before} git boop land w -q --verify-only --verify 'echo $PWD $CARGO_TARGET_DIR >$TEST_ROOT/seen'"
        ));
        let seen = world.await_line("../seen");
        seen.split_once(' ')
            .map(|(top, target)| target.replace(top, "TOP").replace(world.root.to_str().unwrap(), "ROOT"))
    };
    assert_eq!(target_in_check(""), None);
    assert_eq!(target_in_check("CARGO_TARGET_DIR=$PWD/target").unwrap(), "TOP/target");
    assert!(target_in_check("CARGO_TARGET_DIR=$TEST_ROOT/all").unwrap().starts_with("ROOT/all/boop-"));
    world.write("../home/.cargo/config.toml", "build.target-dir = 'builds'");
    assert!(target_in_check("").unwrap().starts_with("ROOT/home/builds/boop-"));
}

#[test]
fn a_cache_that_records_its_location_is_not_handed_on() {
    let world = World::new();
    world.write("make-venv.sh", MAKE_VENV);
    world.commit(".gitignore", "node_modules/\ntarget/\n");
    let setup =
        "sh make-venv.sh; mkdir -p node_modules/.bin target; echo $PWD/x >node_modules/.bin/shim; touch target/warm";
    world.configure(&format!("hooks.setup = '{setup}'"));
    world.boop("worktree warm 1").ok();
    world.boop("spawn w::").ok();
    assert_eq!(world.sh_in("w", "ls -d .venv node_modules target/* 2>/dev/null || true"), "target/warm");
}
