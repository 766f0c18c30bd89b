//! `attach` and `spawn -i`.

use serde_json::json;

use super::{await_status, world};
use crate::support::{GATE, Pane, assert_has, column, eventually};

const WORK: &str = "echo work >file; git add file; git commit -qm Work";

#[test]
fn an_interactive_session_is_a_worker_that_can_be_landed_while_it_waits() {
    let world = world();
    let settings = world.sh("find ../home -type f | xargs cksum");
    world.boop("spawn -i w -m").arg(format!("{GATE}{WORK}")).ok();
    await_status(&world, "w", "session", "new");
    let status = world.status("w");
    assert_eq!(
        json!([status["state"], status["interactive"], status["activity"]]),
        json!(["running", true, "working"])
    );
    world.boop("send w 'echo second >>file'").ok();
    assert_has(world.boop("land w").exits(1).stdout, "working in its terminal");
    assert_eq!(world.status("w")["unread_messages"], 1);

    world.open_gate();
    eventually("the second turn", || world.boop("diff w").ok().stdout.contains("+second"));
    await_status(&world, "w", "activity", "waiting");
    assert_has(world.boop("status").ok().stdout, "That is done.");
    eventually("the screen", || world.boop("logs w").ok().stdout.contains("agent> echo second"));
    assert_eq!(column(&world.boop("land w --commit --cleanup").json()["kept"], "name"), ["w"]);
    assert_eq!(world.read("file"), "work\nsecond\n");

    assert_eq!(world.boop("stop w").json()["worktrees"][0]["state"], "stopped");
    assert_has(world.boop("logs w").ok().stdout, "session new on port-w");
    assert_ne!(world.boop("rewind w --list").json()["checkpoints"], json!([]));
    world.boop("resume w --wait").ok();
    assert_has(world.boop("logs w").ok().stdout, "headless in new");
    assert_eq!(world.sh("ls -A ../tmp"), "");
    assert_eq!(world.sh("find ../home -type f ! -path '*/.local/state/*' | xargs cksum"), settings);
}

#[test]
fn a_message_is_typed_as_text_and_never_into_a_question() {
    let world = world();
    world.configure("hooks.notify = 'echo $BOOP_EVENT >$TEST_ROOT/told'");
    world.boop("spawn -i w -m 'sh \"$BOOP_HOOK\" asking; read -r answer; echo \"$answer\" >answer'").ok();
    await_status(&world, "w", "activity", "asking");
    world.boop("send w y").ok();
    assert_eq!(world.await_line("../told"), "waiting");
    assert_eq!((&world.status("w")["unread_messages"], world.exists(".worktrees/w/answer")), (&json!(1), false));
    world.boop("land w").exits(1);

    world.boop("spawn -i --agent shell s -m 'read -r line; printf \"%s\\n\" \"$line\" >line'").ok();
    world.boop("send s").arg("é \x03\x1b[A").ok();
    world.boop("wait s").ok();
    assert_eq!(world.read(".worktrees/s/line"), "é \\u{3}\\u{1b}[A\n");
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_made_or_ended() {
    let world = world();
    world.boop("spawn -i w --budget 1 -m true").fails(1, "enforces no budget");
    world.boop("spawn -i w --plan-first -m true").fails(2, "no planning run");
    world.assert_nothing_made();
    world.boop("spawn w -m").arg(GATE).ok();
    world.boop("attach w").fails(1, "needs a terminal");
    assert_has(&world.boop("attach w").json_exiting(1)["error"]["hint"], "git boop stop w");
    assert_eq!(world.status("w")["state"], "running");
}

#[test]
#[ignore = "needs tmux"]
fn the_user_talks_leaves_and_comes_back() {
    let world = world();
    let pane = Pane::new(&world);
    pane.enter("git boop spawn -i w");
    pane.shows("session new on port-w\nagent>");
    pane.enter(r"printf '\033[?1049h\033[?1000h\033[?25l\033[5;3H\033[1mfull é\033[m\033[9;1H'");
    pane.shows("\n  full é");
    pane.press("C-z");
    pane.shows("w goes on");
    pane.assert_restored();

    pane.resize(100, 30);
    pane.enter("git boop attach w; echo code $?");
    pane.shows("\n  full é");
    assert_eq!(pane.format("#{alternate_on} #{mouse_any_flag} #{cursor_flag} #{cursor_y} #{cursor_x}"), "1 1 0 8 7");
    pane.enter(&format!("stty size; {WORK}"));
    pane.shows("30 100");
    await_status(&world, "w", "activity", "waiting");
    pane.press("C-d");
    assert_has(pane.shows("code 0"), "w  done");
    pane.assert_restored();
}

#[test]
#[ignore = "needs tmux"]
fn it_asks_before_it_takes_a_session_over_and_a_mere_visit_finishes_nothing() {
    let world = world();
    world.boop("spawn w -m").arg(format!("touch half; {GATE}")).ok();
    await_status(&world, "w", "session", "headless");
    let (pane, worker) = (Pane::new(&world), world.status("w")["pid"].take());
    pane.enter("git boop attach w");
    pane.shows("[y/N]");
    pane.enter("");
    pane.shows("cannot attach");
    assert_eq!(world.status("w")["pid"], worker);

    pane.enter("clear; git boop attach w; echo code $?");
    pane.awaits("the question", |screen| screen.starts_with("w has a worker"));
    pane.enter("y");
    pane.shows("session headless on port-w\nagent>");
    pane.press("C-d");
    assert_has(pane.shows("code 3"), "w  stopped");
}

#[test]
#[ignore = "needs tmux"]
fn a_closed_terminal_ends_no_agent_and_a_dead_supervisor_frees_the_terminal() {
    let world = world();
    world.boop("worktree add w").ok();
    let first = Pane::new(&world);
    first.enter("git boop attach w --agent shell");
    await_status(&world, "w", "state", "running");
    first.enter("kept=$((6 * 7)); echo \"ready $kept\"");
    first.shows("ready 42");
    let second = Pane::new(&world);
    world.sh("tmux -L user kill-session -t 0");
    second.enter("git boop attach w");
    second.shows("ready 42");
    second.enter("echo \"still $kept\"");
    second.shows("still 42");
    world.sh("kill -9 $(cat .worktrees/w/.harness.pid)");
    second.shows("is lost");
    second.assert_restored();
    await_status(&world, "w", "state", "lost");
}

#[test]
#[ignore = "needs tmux"]
fn a_message_does_not_submit_what_the_person_is_typing() {
    let world = world();
    world.boop("spawn first -m").arg(GATE).ok();
    let pane = Pane::new(&world);
    pane.enter("git boop spawn -i w --after first");
    pane.shows("waiting for first");
    world.open_gate();
    await_status(&world, "w", "activity", "waiting");
    pane.write("touch own");
    pane.shows("agent> touch own");
    world.boop("send w 'touch sent'").ok();
    world.boop("land w").exits(1);
    pane.press("Enter");
    pane.shows("agent> touch sent");
    eventually("both turns", || world.exists(".worktrees/w/own") && world.exists(".worktrees/w/sent"));
    assert!(!world.exists(".worktrees/w/owntouch"));
}

#[test]
fn an_agent_that_is_slow_to_read_gets_the_enter_apart_from_the_message() {
    let world = world();
    let is_busy =
        "until grep -q 'message: Go on' $BOOP_MAIN/.git/boop/worktrees/w/worker.log; do sleep 0.05; done; sleep 1";
    let reads = "for part in text enter; do dd bs=99 count=1 of=$part; done";
    world.boop("spawn -i --agent shell w -m").arg(format!("stty raw -echo; echo >ready; {is_busy}; {reads}")).ok();
    world.await_line(".worktrees/w/ready");
    world.boop("send w 'Go on'").ok();
    eventually("the second read", || world.exists(".worktrees/w/enter"));
    assert_eq!(world.read(".worktrees/w/text"), "Go on");
    world.boop("wait w").ok();
    assert_eq!(world.read(".worktrees/w/enter"), "\r");
}

#[test]
fn a_line_that_a_terminal_would_cut_goes_by_a_file_and_quitting_by_a_message_is_done() {
    let world = world();
    world.write_program("../bin/Do", "cp \"$2\" $TEST_ROOT/long; echo >>$TEST_ROOT/long");
    world.boop("spawn -i w -m true").ok();
    await_status(&world, "w", "activity", "waiting");
    world.boop("send w").arg("x".repeat(6000)).ok();
    assert_eq!(world.await_line("../long").len(), 6000);

    let quits = "sh \"$BOOP_HOOK\" working; sh \"$BOOP_HOOK\" waiting; read -r line; exit";
    world.boop("spawn -i quits -m").arg(quits).ok();
    await_status(&world, "quits", "activity", "waiting");
    world.boop("send quits /exit").ok();
    world.boop("wait quits").ok();
}
