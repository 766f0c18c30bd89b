//! Ctrl-C and SIGTERM: nothing new starts, and nothing that was cut short counts.

use std::process::Child;

use crate::support::{GATE, Ran, World, assert_has, eventually, is_alive};

/// Exits with 0 when it is signalled, as a test runner that tidies up may. It has started a server.
fn polite_check() -> String {
    format!("trap 'exit 0' INT TERM; sleep 600 & echo $$ $! >$TEST_ROOT/checking; {GATE}exit 1")
}

fn start(world: &World, arguments: &[&str]) -> Child {
    world.command("git-boop").args(arguments).in_own_group().start()
}

#[test]
#[ignore = "slow: every signal, for two verbs"]
fn an_interrupted_check_moves_nothing_and_ends_with_its_children() {
    for (signal, whom) in [("INT", "-"), ("TERM", ""), ("TERM", "-"), ("KILL", "")] {
        for verb in [["land", "--all"].as_slice(), &["run", "../tasks", "--agent", "shell"]] {
            let world = World::new();
            world.write("../tasks/t.md", "touch bad");
            world.worked("w", "touch bad");
            let before = world.rev("main");
            let command = start(&world, &[verb, &["--verify", &polite_check()]].concat());
            let pids = world.await_line("../checking");
            world.sh(&format!("kill -s {signal} -- {whom}{}", command.id()));
            let ran = Ran::of(command);
            assert_eq!(ran.code, (verb[0] == "run" && signal != "KILL").then_some(130), "{ran:?}");
            if signal == "KILL" {
                eventually("the watchdog to end the check", || !pids.split(' ').any(is_alive));
            }
            assert!(!pids.split(' ').any(is_alive), "{verb:?} {signal}");
            assert_eq!(world.rev("main"), before);
        }
    }
}

#[test]
#[ignore = "slow: many commands"]
fn a_check_that_alone_was_signalled_has_not_passed() {
    let world = World::new();
    world.worked("w", "touch bad");
    let check = "trap 'exit 0' TERM; if [ -e bad ]; then kill -s TERM 0; fi";
    assert_has(world.boop("land w --verify").arg(check).exits(3).stdout, "was cut short by signal 15");
    assert!(!world.exists("bad"));
}

#[test]
#[ignore = "slow: many tasks"]
fn no_agent_starts_after_ctrl_c_and_the_next_run_starts_them_all() {
    let world = World::new();
    for task in 0..12 {
        world.write(format!("../tasks/t{task}.md"), "echo >>$TEST_ROOT/started; touch $BOOP_NAME");
    }
    // The first agent interrupts the run, which has by then made the worktrees of all.
    world.write("../tasks/a.md", "kill -s INT $(cat $TEST_ROOT/run); touch a");
    // The second one's start waits for that.
    std::fs::create_dir_all(world.main.join(".git/boop/locks")).unwrap();
    let held = std::fs::File::create(world.main.join(".git/boop/locks/t0.worker")).unwrap();
    held.lock().unwrap();
    let run = world.script("echo $$ >../run; exec git-boop run ../tasks --agent shell --jobs 20").start();
    eventually("the interrupt", || world.exists(".worktrees/a/a"));
    drop(held);
    assert_eq!(Ran::of(run).code, Some(130));
    world.boop("wait a").ok();
    assert!(!world.exists("../started"));
    world.boop("run ../tasks --agent shell --jobs 20").ok();
    assert_eq!(world.sh("wc -l <../started"), "12");
}

#[test]
fn a_move_that_has_begun_is_finished_before_boop_ends() {
    let world = World::new();
    world.worked("w", "echo new >README; echo last >z.slow");
    world.write_program(
        "../bin/slow",
        &format!("[ \"$PWD\" != $TEST_ROOT/app ] || {{ echo >$TEST_ROOT/moving; {GATE}}}; cat"),
    );
    world.sh("echo '*.slow filter=slow' >.git/info/attributes; git config filter.slow.smudge 'exec slow'");
    let land = start(&world, &["land", "w"]);
    world.await_line("../moving");
    world.sh(&format!("kill -s INT -- -{}", land.id()));
    world.open_gate();
    assert_eq!(Ran::of(land).code, None);
    assert_eq!(world.sh("git show main:README; git status --porcelain; find .git -name 'landing.*'"), "new");
}

#[test]
fn a_hook_is_ended_with_the_command() {
    let world = World::new();
    world.configure(&format!("hooks.setup = '''echo $$ >$TEST_ROOT/hook; {GATE}'''"));
    let add = start(&world, &["worktree", "add", "w"]);
    let hook = world.await_line("../hook");
    world.sh(&format!("kill {}", add.id()));
    assert_eq!(Ran::of(add).code, None);
    assert!(!is_alive(hook));
}

#[test]
fn an_agent_that_a_shutdown_cuts_short_is_not_done_whatever_it_exits_with() {
    let world = World::new();
    world.spawn("w", "kill -s TERM $PPID; exit 0");
    world.boop("wait w").exits(3);
    assert_eq!(world.status("w")["state"], "stopped");
}

#[test]
#[ignore = "needs script, of util-linux"]
fn on_a_terminal_the_check_can_use_it_and_its_orphans_are_still_found() {
    let world = World::new();
    world.worked("w", "touch file");
    world.write("../check", "echo Password: >/dev/tty && (sleep 600 & echo $! >$TEST_ROOT/orphan)");
    let land = "BOOP_TEST_LIKE_MACOS=1 git boop land w --verify '. $TEST_ROOT/check'; ! kill -0 $(cat ../orphan) || ps -o stat= -p $(cat ../orphan) | grep Z";
    assert_has(world.command("script").args(["-qec", land, "/dev/null"]).ok().stdout, "Password:");
    assert!(world.exists("file"));
}

#[test]
fn the_check_gets_every_configured_variable() {
    let world = World::new();
    world.configure("env.TARGET_REPO = 'mine'");
    world.worked("w", "touch file");
    world.boop("land w --verify 'test $TARGET_REPO = mine'").ok();
}
