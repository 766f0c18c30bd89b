//! `init`, `config`, `trust`, `doctor`, `install`, `ensure-checkout` and `service`.

use super::{assert_text_and_json, world_without_ports};
use crate::support::World;

#[test]
fn init() {
    assert_text_and_json("init", World::new, |world, terminal| {
        terminal.boop("init --dry-run");
        terminal.note("With an agent on PATH, and a Makefile");
        world.write_program("../bin/claude", "exit 1");
        world.write_program("../bin/make", "exit 1");
        world.write("Makefile", "test:\n\ttrue\n");
        terminal.boop("init");
        terminal.boop("init");
    });
}

#[test]
fn config_and_trust() {
    assert_text_and_json("config", World::new, |world, terminal| {
        terminal.boop("config");
        terminal.boop("trust");
        world.configure("land.strategy = 'squash'\n[ports]\n");
        world.write(".boop.toml", "hooks.setup = 'true'\nland.verify = 'make test'\n");
        terminal.boop("config land");
        terminal.boop("config lnad");
        terminal.boop("worktree add one");
        terminal.boop("trust --dry-run");
        terminal.boop("trust");
        terminal.boop("config land.verify");
        terminal.boop("trust --revoke");
        terminal.note("A misspelled key");
        world.write(".boop.toml", "[land]\nverfy = 'make test'\n");
        terminal.boop("config");
    });
}

#[test]
fn doctor() {
    assert_text_and_json("doctor", world_without_ports, |world, terminal| {
        world.boop("worktree add one").ok();
        terminal.boop("doctor");
        terminal.note("A worktree's directory is gone, a stranger is there, and a hook is not trusted");
        world.sh("rm -r .worktrees/one; mkdir .worktrees/stranger");
        world.write(".boop.toml", "hooks.setup = 'true'\n");
        terminal.boop("doctor");
        world.sh("rm .boop.toml");
        terminal.boop("doctor --fix");
    });
}

#[test]
fn install() {
    assert_text_and_json("install", World::new, |_, terminal| {
        terminal.boop("install --dry-run");
        terminal.boop("install --prefix ../prefix");
        terminal.boop("install --pre-push --dry-run");
        terminal.boop("install --pre-push");
        terminal.boop("install --pre-push");
    });
}

#[test]
fn ensure_checkout() {
    assert_text_and_json("ensure-checkout", World::with_origin, |world, terminal| {
        terminal.boop("ensure-checkout ../origin.git ../clone --dry-run");
        terminal.boop("ensure-checkout ../origin.git ../clone");
        terminal.boop("ensure-checkout ../origin.git ../clone");
        terminal.boop("ensure-checkout ../other.git ../clone");
        world.write("../occupied/file", "");
        terminal.boop("ensure-checkout ../origin.git ../occupied");
    });
}

#[test]
fn service() {
    assert_text_and_json("service", World::new, |world, terminal| {
        terminal.boop("service --systemd -- loop --prefix app --run --poll");
        terminal.boop("service --launchd -- run tasks --watch");
        terminal.boop("service -- loop --prefix app");
        terminal.boop("service -- nonsense");
        world.write_program("../bin/systemctl", "");
        terminal.boop("service --systemd --install --dry-run -- run tasks");
        terminal.boop("service --systemd --install -- run tasks");
        terminal.boop("service --systemd --uninstall -- run tasks");
        world.sh("git remote add origin git@example.invalid:team/app.git");
        terminal.boop("service --kubernetes --image agents:1 -- run tasks --shared");
        terminal.boop("service --github-actions --image agents:1 -- run tasks --shared");
    });
}
