//! `agent.sandbox`.

use crate::support::{World, assert_has, eventually};

#[test]
fn a_wrapper_goes_before_the_agents_command() {
    let world = World::new();
    world.configure("agent.sandbox = ['env', 'INSIDE={name}']");
    world.boop("spawn --wait --agent shell w -m 'test $INSIDE = w'").ok();
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_bubblewrap_an_agent_can_commit_and_write_nowhere_else() {
    let world = World::new();
    world.configure("agent.sandbox = 'bubblewrap'\nagents.shell.state = ['.own']");
    world.sh("mkdir ~/.own; git boop trust");
    let forbidden = "$BOOP_MAIN/README $BOOP_MAIN/.boop.toml $BOOP_MAIN/.git/hooks/pre-commit $BOOP_MAIN/.git/config \
        $BOOP_MAIN/.git/boop/trust.json $BOOP_MAIN/.git/boop/config.toml $HOME/.config/boop/config.toml $HOME/.gitconfig \
        .git $(git rev-parse --git-dir)/commondir $(git rev-parse --git-dir)/config.worktree";
    world.worked("w", &format!("for file in {forbidden}; do if (echo >>$file) 2>/dev/null; then echo wrote $file; exit 1; fi; done; touch ~/.own/session /tmp/private work"));
    assert!(world.exists("../home/.own/session"));
    world.boop("land w").ok();
    assert!(world.exists("work"));

    world.spawn("blocked", "echo Why? >$BOOP_BLOCKED_FILE");
    assert_has(world.boop("wait blocked").exits(3).stdout, "Why?");
    world.spawn("endless", "touch started; sleep 1000");
    eventually("the agent", || world.exists(".worktrees/endless/started"));
    assert_has(world.boop("stop endless").ok().stdout, "stopped");
}

#[test]
fn with_land_sandbox_setup_and_the_check_run_in_it_and_an_earlier_pass_does_not_count() {
    let world = World::new();
    let lines =
        "hooks.setup = 'echo setup $INSIDE >>$TEST_ROOT/ran'\nland.verify = 'echo check $INSIDE >>$TEST_ROOT/ran'\n";
    world.configure(lines);
    world.worked("w", "touch w");
    world.boop("land w --verify-only").ok();
    world.configure(&format!("{lines}land.sandbox = true"));
    world.boop("land w").fails(2, "there is no sandbox");
    world.boop("worktree add early").fails(2, "there is no sandbox");
    assert!(!world.exists(".worktrees/early"));

    world.write("../ran", "");
    world.configure(&format!("{lines}land.sandbox = true\nagent.sandbox = ['env', 'INSIDE=yes']"));
    world.boop("land w").ok();
    world.boop("worktree add mine").ok();
    world.worked("other", "touch other");
    assert_eq!(world.read("../ran"), "setup yes\ncheck yes\nsetup yes\nsetup yes\n");
}
