//! `land`, with each outcome.

use super::{NO_PORTS, assert_text_and_json, world_without_ports};
use crate::support::World;

#[test]
fn landings() {
    assert_text_and_json("land", world_without_ports, |world, terminal| {
        terminal.boop("land --all");
        for name in ["one", "two", "three"] {
            world.worked(name, &format!("echo {name} >{name}"));
        }
        terminal.boop("land --all --dry-run");
        terminal.boop("land one --verify true --verify-only");
        terminal.boop("land one two --verify 'test -e one'");
        terminal.boop("land one");
        terminal.boop("land three --strategy squash --cleanup");
    });
}

#[test]
fn conflicts_and_failed_checks() {
    assert_text_and_json("land-failures", world_without_ports, |world, terminal| {
        world.worked("first", "echo first >README");
        world.worked("second", "echo second >README");
        world.worked("broken", "echo bad >bad");
        terminal.boop("land first second --dry-run");
        terminal.boop("land first second broken --verify 'test ! -e bad || { echo found bad; exit 4; }'");
        terminal.boop("land second --strategy rebase");
    });
}

#[test]
fn refusals() {
    assert_text_and_json("land-refusals", world_without_ports, |world, terminal| {
        world.worked("work", "echo work >README");
        terminal.boop("land");
        terminal.boop("land missing");
        terminal.boop("land work --into missing");
        terminal.boop("land work --push");
        terminal.note("The user has edited the same file");
        world.write("README", "mine\n");
        terminal.boop("land work");
        world.sh("git restore README");
        terminal.note("The worktree has an uncommitted file");
        world.write(".worktrees/work/draft", "draft\n");
        terminal.boop("land work");
        terminal.boop("land work --commit");
    });
}

#[test]
fn fix() {
    assert_text_and_json("land-fix", world_without_ports, |world, terminal| {
        let conflicting_worker = |name: &str, fix: &str| {
            world.worked(name, &format!("if [ $BOOP_PHASE = fix ]; then {fix}; else echo {name} >README; fi"));
        };
        conflicting_worker("able", "echo both >README");
        conflicting_worker("unable", "exit 1");
        world.commit("README", "ours\n");
        terminal.boop("land able --fix");
        terminal.boop("land unable --fix");
    });
}

#[test]
fn revert() {
    assert_text_and_json("revert", world_without_ports, |world, terminal| {
        world.worked("one", "echo one >README");
        world.worked("two", "echo two >two");
        world.boop("land --all").ok();
        terminal.boop("revert one --dry-run");
        terminal.boop("revert two --verify true");
        terminal.boop("revert two");
        terminal.boop("land two");
        terminal.boop("revert three");
        world.commit("README", "later\n");
        terminal.boop("revert one");
    });
}

#[test]
fn push() {
    assert_text_and_json("land-push", World::with_origin, |world, terminal| {
        world.configure(NO_PORTS);
        world.worked("one", "echo one >one");
        world.worked("two", "echo two >two");
        terminal.boop("land one --push --dry-run");
        terminal.boop("land one --push");
        terminal.boop("undo");
        terminal.note("The remote declines");
        world.write_program("../origin.git/hooks/pre-receive", "exit 1");
        terminal.boop("land two --push");
    });
}
