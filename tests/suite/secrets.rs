//! Values from `.env` files and `agent.pass-env` stay out of what boop passes on.

use crate::support::{World, assert_has};

const KEY: &str = "sk-0123456789é";

fn with_secret(env_file: &str) -> World {
    let world = World::new();
    world.commit(".gitignore", ".env*\n");
    world.write(".env", env_file.replace("KEY_HERE", KEY));
    world
}

fn assert_masked(text: String) {
    assert!(text.contains("[$API_KEY]") && !text.contains("0123456"), "{text}");
}

#[test]
fn a_reason_an_event_and_the_transcript_are_masked_and_the_raw_log_is_private() {
    let world = with_secret("API_KEY=KEY_HERE\nSHORT=abc1234\n");
    let long = "x".repeat(280);
    world.spawn(
        "failed",
        &format!(". ./.env; echo abc1234 $COMPOSE_PROJECT_NAME; rm .env; echo {long} $API_KEY; exit 1"),
    );
    world.spawn("blocked", ". ./.env; echo \"Is $API_KEY right?\" >$BOOP_BLOCKED_FILE");
    assert_masked(world.boop("wait").exits(3).stdout);
    for command in ["status", "status --json", "status --events", "logs failed", "logs blocked"] {
        assert_masked(world.boop(command).ok().stdout);
    }
    assert!(!world.read(".worktrees/.orchestrator-state.json").contains("0123456"));
    assert_has(world.boop("logs failed").ok().stdout, "abc1234 app-failed");
    assert_has(world.boop("logs failed --raw").ok().stdout, KEY);
    assert_eq!(world.mode(".git/boop/worktrees/failed/worker.log"), 0o600);
}

#[test]
fn however_the_file_is_written() {
    for file in
        ["\u{feff}API_KEY=KEY_HERE\r\n", "\n# Ours\nexport API_KEY=\"KEY_HERE\" # live", "API_KEY = 'KEY_HERE'\n"]
    {
        let world = with_secret(file);
        assert_masked(world.boop("spawn --wait --agent shell w -m").arg(format!("echo {KEY}; exit 1")).exits(3).stdout);
    }
}

#[test]
fn a_passed_variable_is_masked_in_pieces_and_in_a_shell_that_lacks_it() {
    let world = World::new();
    world.configure("agent.pass-env = ['API_KEY']\nagents.shell.output.show = [{ get = 'text', pieces = true }]");
    let task = r#"echo '{"text":"It is sk-0123"}'; echo '{"text":"456789é."}'"#;
    world.boop("spawn --wait --agent shell w -m").arg(task).env("API_KEY", KEY).ok();
    assert_eq!(world.boop("logs w").ok().stdout, "It is [$API_KEY].\n");
    assert_masked(world.boop("status").ok().stdout);
    assert_eq!(world.sh("grep -rl 0123456 .git/boop || true"), "");
}

#[test]
fn what_a_check_or_a_hook_prints_is_masked_for_the_user_and_for_the_fixer() {
    let world = with_secret("API_KEY=KEY_HERE\n");
    world.worked("w", "touch bad; cp $BOOP_MAIN/.git/boop/worktrees/w/prompt.md $TEST_ROOT/prompt");
    let check = "--verify 'cat .env; test ! -e bad'";
    assert_masked(world.boop(&format!("land w {check} --json")).exits(3).stdout);
    world.boop(&format!("land w {check} --fix")).exits(3);
    assert_masked(world.read("../prompt"));
    assert_eq!(world.sh("find .git/boop/checks -type f -perm /077"), "");

    world.write(".worktrees/w/more", "");
    world.write_program(".git/hooks/pre-commit", "cat .env; exit 1");
    assert_masked(world.boop("land w --commit --json").exits(1).stdout);
    world.configure("hooks.setup = 'cat .env; exit 1'");
    assert_masked(world.boop("worktree add other -q").exits(1).stderr);
}
