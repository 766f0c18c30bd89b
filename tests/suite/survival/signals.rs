//! Ctrl-C and `kill -9`, at seeded moments.

use super::scene::{SPAWN, Scene, Verb};
use super::{pick, setting};
use crate::support::{eventually, is_alive};

/// Rising numbers, with seeded gaps.
fn moments(verb: Verb) -> impl Iterator<Item = usize> {
    let gaps = Vec::from_iter(1..=setting("BOOP_TEST_STRIDE", if let Verb::Land = verb { 5 } else { 2 }));
    std::iter::successors(Some(1), move |moment| Some(moment + pick(&gaps, (verb, *moment, "gap"))))
}

/// Stands in for git, and signals the process group at one of the calls that its leader makes.
const SIGNALLING_GIT: &str = r#"PATH=${PATH#*:}
[ "$PPID" = "$LEADER" ] || exec git "$@"
call=1
until mkdir "$TEST_ROOT/call-$call" 2>/dev/null; do call=$((call + 1)); done
[ "$call" = "$CALL" ] || exec git "$@"
echo $$ >"$TEST_ROOT/signaller"
[ "$SIDE" = before ] || { git "$@"; code=$?; }
kill -s "$SIGNAL" -- "-$LEADER"
[ "$SIDE" = after ] || exec git "$@"
exit "$code""#;

fn signal_at_git_calls(verb: Verb) {
    for call in moments(verb) {
        let scene = Scene::before(verb);
        let world = &scene.world;
        let (signal, side) = (pick(&["KILL", "INT"], (verb, call)), pick(&["before", "after"], (call, verb)));
        println!("{signal} {side} call {call}");
        world.write_program("../signalling/git", SIGNALLING_GIT);
        let line = format!("LEADER=$$ PATH=$TEST_ROOT/signalling:$PATH exec git-boop {}", scene.arguments());
        let command = world.script(&line).env("CALL", call.to_string()).env("SIGNAL", signal).env("SIDE", side);
        let ran = command.in_own_group().run();
        if !world.exists(format!("../call-{call}")) {
            assert!(call > 1 && ran.code == Some(0), "{ran:?}");
            return;
        }
        eventually("that git call to end", || !is_alive(world.await_line("../signaller")));
        assert!(signal != "KILL" || ran.code.is_none(), "{ran:?}");
        scene.assert_whole();
        scene.assert_repeating_finishes();
    }
}

#[test]
#[ignore = "slow: many signals at seeded moments"]
fn spawn_survives_a_signal_at_git_calls() {
    signal_at_git_calls(Verb::Spawn);
}

#[test]
#[ignore = "slow: many signals at seeded moments"]
fn land_survives_a_signal_at_git_calls() {
    signal_at_git_calls(Verb::Land);
}

#[test]
#[ignore = "slow: many signals at seeded moments"]
fn cleanup_survives_a_signal_at_git_calls() {
    signal_at_git_calls(Verb::Cleanup);
}

#[test]
#[ignore = "slow: many signals at seeded moments"]
fn undo_survives_a_signal_at_git_calls() {
    signal_at_git_calls(Verb::UndoCleanup);
    signal_at_git_calls(Verb::UndoLand);
}

#[test]
fn a_spawn_that_dies_just_before_its_supervisor_starts_is_finished_by_repeating_it() {
    let scene = Scene::before(Verb::Spawn);
    scene.world.boop(SPAWN).crashes_at("launch-recorded");
    scene.assert_whole();
    scene.assert_repeating_finishes();
}

#[test]
fn files_that_a_landing_or_its_rollback_wrote_in_part_are_not_taken_for_the_users() {
    let scene = Scene::before(Verb::Land);
    scene.world.boop("land --all").crashes_at("land-files-updated");
    scene.world.sh("for cut in a/long:8192 old-a:4096 old-b:0; do seq 5000 | head -c ${cut#*:} >${cut%:*}; done");
    scene.assert_whole();
    scene.assert_repeating_finishes();
}

/// Kills the process group while git holds the locks of one of its ref transactions.
const KILLING_HOOK: &str = r#"[ "$1" = prepared ] && [ -n "$LEADER" ] && [ -z "$BOOP_PROCESS_MARK" ] || exit 0
call=1
until mkdir "$TEST_ROOT/call-$call" 2>/dev/null; do call=$((call + 1)); done
[ "$call" != "$CALL" ] || kill -s KILL -- "-$LEADER""#;

#[test]
#[ignore = "slow: many signals at seeded moments"]
fn a_kill_within_a_ref_transaction_leaves_no_ref_locked() {
    for verb in [Verb::Spawn, Verb::Land, Verb::Cleanup, Verb::UndoCleanup] {
        for call in moments(verb) {
            println!("{verb:?} at transaction {call}");
            let scene = Scene::before(verb);
            let world = &scene.world;
            world.write_program(".git/hooks/reference-transaction", KILLING_HOOK);
            let command = world.script(&format!("LEADER=$$ exec git-boop {}", scene.arguments()));
            let ran = command.env("CALL", call.to_string()).in_own_group().run();
            if ran.code == Some(0) {
                assert!(call > 1);
                break;
            }
            assert_eq!(ran.code, None, "{ran:?}");
            scene.assert_whole();
            scene.assert_repeating_finishes();
        }
    }
}
