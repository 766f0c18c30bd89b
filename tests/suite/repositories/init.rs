//! What `init` chooses, and `doctor --check`.

use crate::support::{World, assert_has};

fn drafted(world: &World) -> toml::Table {
    world.boop("init -n").json()["content"].as_str().unwrap().parse().unwrap()
}

#[test]
fn only_the_ports_that_the_project_listens_on() {
    let world = World::new();
    world.write(".env", "API_KEY=x\nSMTP_PORT=587\n");
    world.boop("init").ok();
    world.boop("worktree add w").ok();
    assert_eq!(world.read(".worktrees/w/.env"), world.read(".env"));

    world.sh("rm .boop.toml");
    world.write(".env", "\u{feff}export PORT=\"3000\"\r\nDB_PORT=5440\r\nSMTP_PORT=587");
    world.write("compose.yaml", "services:\r\n  db:\r\n    ports:\r\n      - \"${DB_PORT:-5432}:5432\"\r\n");
    world.write("requirements.txt", "pydantic_settings");
    let draft = drafted(&world);
    assert_eq!(draft["ports"].to_string(), "{ PORT = { base = 3001, step = 1 }, DB_PORT = { base = 5441, step = 1 } }");
    assert_eq!((draft.get("env"), draft["worktree"]["env-file"].as_bool()), (None, Some(false)));
}

#[test]
fn a_place_outside_the_checkout_where_tools_would_trip() {
    let world = World::new();
    assert_eq!(drafted(&world).get("worktree"), None);
    world.commit("Cargo.toml", "[workspace]");
    assert_eq!(drafted(&world)["worktree"]["dir"].as_str(), Some("../{repo}.worktrees/{name}"));
    world.add_library();
    world.commit("Cargo.toml", "[workspace.dependencies]\nlib = { path = '../lib' }");
    world.boop("init").ok();
    assert_eq!(world.sh("cat $(git boop worktree add w)/../lib/v"), "2");
}

#[test]
fn only_tools_that_are_installed_and_a_guard_for_their_check() {
    let world = World::new();
    world.write_program("../bin/npm", "exit 1");
    world.write_program("scripts/test", "true");
    world.write("package.json", r#"{"scripts": {"test": "./scripts/test src/index.js"}}"#);
    world.sh("mkdir tests src; touch composer.lock src/index.js; ln -s $(command -v git) ../bin/git");
    let path = std::env::join_paths([world.root.join("bin"), crate::support::binaries()]).unwrap();
    let content = world.boop("init").env("PATH", path).fails(0, "doctor --check").stdout;
    assert_has(&content, "# Left out, as not installed: composer.");
    assert_has(&content, "# Add \"/tests/\" so that");
    assert_has(&content, "guard = [\"/scripts/test\", \"package.json\",");
}

#[test]
#[ignore = "slow: many commands"]
fn doctor_sees_whether_the_check_passes_and_can_fail() {
    let world = World::new();
    world.write("lib/unused.sh", "");
    world.commit("lib/used.sh", "true");
    let with = |check: &str| {
        world.configure(&format!("land.verify = '{check}'"));
        world.boop("doctor --check")
    };
    assert_has(with("").exits(1).stdout, "there is no check");
    assert_has(with("echo no tool; false").exits(1).stdout, "failed with exit code 1: no tool");
    assert_has(with("true").exits(1).stdout, "it still passes with all 2 source files broken");
    assert_has(with("cd lib && sh used.sh").ok().stdout, "it fails with all 2 source files broken");
    assert_eq!(world.sh("git worktree list | wc -l; git status --porcelain"), "1");
}

#[test]
fn a_lock_file_that_git_ignores_is_not_relied_on() {
    let world = World::new();
    for tool in ["cargo", "npm", "uv"] {
        world.write_program(format!("../bin/{tool}"), "true");
    }
    world.sh("touch Cargo.lock package-lock.json uv.lock; echo '*lock*' >>.gitignore; git add -f uv.lock");
    let file = world.boop("init -n").ok().stdout;
    assert_has(&file, r#"setup = "npm install --prefer-offline && uv sync --frozen && cargo fetch""#);
    assert!(file.contains("/uv.lock") && !file.contains("/Cargo.lock"), "{file}");
}
