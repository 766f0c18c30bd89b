//! Supervisors: how workers start, end, wait, queue and stop.

use std::net::TcpListener;

use serde_json::json;

use crate::support::{GATE, Ran, World, assert_has, column, eventually, is_alive};

fn states(world: &World) -> Vec<String> {
    column(&world.boop("worktree list").json()["worktrees"], "state")
}

#[test]
fn spawn_returns_while_the_worker_runs_and_the_worker_outlives_its_terminal() {
    let world = World::new();
    world.write("task.md", format!("echo $$ >$TEST_ROOT/agent\n{GATE}"));
    // The output is a pipe, also open as descriptor 7; then the whole process group is hung up on.
    world.script("git boop spawn --agent shell task.md 7>&1; kill -HUP 0").in_own_group().run();
    let pid = world.await_line("../agent");
    let status = world.status("task");
    assert_eq!((&status["state"], status["pid"].to_string()), (&json!("running"), pid));
    world.open_gate();
    assert_eq!(world.boop("wait").json()["worktrees"][0]["exit_code"], 0);
}

#[test]
fn an_agent_gets_its_arguments_variables_and_the_task_on_stdin() {
    let world = World::new();
    world.configure(
        "[agent]\nuse = 'mine'\n[agents.mine]\ncommand = ['./agent', '{task}', 'a b; $HOME', '{\"k\": \"{name}\"}']",
    );
    world.write_program("agent", "printf '%s\\n' \"$@\"; cat; env | grep -e ^BOOP_ -e _PORT= | sort");
    world.boop("spawn --wait w:1 -m 'the {name} task'").env("BOOP_PLAN_FILE", "of an outer worker").ok();
    let log = world
        .boop("logs w")
        .ok()
        .stdout
        .replace(world.main.to_str().unwrap(), "~")
        .replace(&world.branch_of("w"), "BRANCH");
    assert!(
        log.starts_with("~/.worktrees/w/ORCHESTRATOR_TASK.md\na b; $HOME\n{\"k\": \"w\"}\nthe {name} task\n"),
        "{log}"
    );
    for line in [
        "BOOP_NAME=w",
        "BOOP_WORKTREE=~/.worktrees/w",
        "BOOP_BRANCH=BRANCH",
        "BOOP_TARGET=main",
        "BOOP_OFFSET=1",
        "BOOP_MAIN=~",
        "BOOP_TASK_FILE=~/.worktrees/w/ORCHESTRATOR_TASK.md",
        "BOOP_PHASE=work",
        "HTTP_PORT=8100",
    ] {
        assert_has(&log, &format!("\n{line}\n"));
    }
    assert!(!log.contains("BOOP_PLAN_FILE"));
    assert_eq!(world.mode(".worktrees/w/harness.log"), 0o600);
}

#[test]
fn a_script_saved_on_windows_runs_the_same() {
    let world = World::new();
    world.write("task.md", "\u{feff}set -e\r\n\r\nif true; then\r\n  echo é >out\r\nfi");
    world.boop("spawn --wait --agent shell task.md").ok();
    assert_eq!(world.read(".worktrees/task/out"), "é\n");
}

#[test]
#[ignore = "slow: many commands"]
fn each_way_of_ending_is_recorded() {
    let world = World::new();
    world.spawn("done", "true");
    world.spawn("failed", "printf '\\033[31mit broke\\033[0m\\n'; exit 7");
    world.spawn("killed", "kill -9 0");
    world.spawn("blocked", "echo 'Which database?' >\"$BOOP_BLOCKED_FILE\"");
    world.boop("spawn --agent shell --timeout 1s slow -m").arg(GATE).ok();
    let ended = world.boop("wait").json_exiting(3)["worktrees"].take();
    assert_eq!(column(&ended, "state"), ["done", "failed", "failed", "blocked", "failed"]);
    assert_eq!(column(&ended, "exit_code"), ["0", "7", "137", "0", "124"]);
    assert_eq!(
        column(&ended, "reason"),
        ["null", "exit code 7: it broke", "exit code 137", "Which database?", "timed out after 1s"]
    );
    assert!(!is_alive(&ended[4]["pid"]));
}

#[test]
fn wait_can_time_out_or_return_with_the_first() {
    let world = World::new();
    world.spawn("slow", GATE);
    world.spawn("quick", "until [ -e $TEST_ROOT/go ]; do sleep 0.02; done");
    world.boop("spawn idle::").ok();
    assert_eq!(column(&world.boop("wait --timeout 50ms").json_exiting(124)["worktrees"], "state"), ["running"; 2]);
    let waiting = world.boop("wait --any --json").start();
    world.write("../go", "");
    let first = Ran::of(waiting);
    assert_eq!(
        (first.code, column(&first.json()["worktrees"], "state")),
        (Some(0), vec!["running".to_owned(), "done".to_owned()])
    );
    world.boop("wait idle").exits(3);
    world.boop("wait slwo").fails(1, "the nearest name is slow");
}

#[test]
fn logs_follow_until_the_worker_ends() {
    let world = World::new();
    world.spawn("w", &format!("echo one\n{GATE}printf two"));
    let following = world.script("git boop logs w -f >../seen").start();
    assert_eq!(world.await_line("../seen"), "one");
    world.open_gate();
    assert_eq!(Ran::of(following).code, Some(0));
    assert_eq!(world.read("../seen"), "one\ntwo");
}

#[test]
#[ignore = "slow: a very long log"]
fn an_endless_line_costs_no_memory() {
    let world = World::new();
    world.configure("[agents.loud]\ncommand = ['sh', '-c', 'head -c 300000000 /dev/zero | tr \"\\\\0\" x']\noutput.session = [{ get = 'id' }]");
    let counted = world.sh("ulimit -d 200000; git boop spawn -q --wait --agent loud w -m x; git boop status >/dev/null; git boop logs w --raw | wc -c");
    assert_eq!(counted, "300000000");
}

#[test]
fn a_worker_is_done_at_once_though_its_child_still_holds_stdout() {
    let world = World::new();
    world.spawn("w", "sleep 1000 & echo $! >$TEST_ROOT/child");
    world.boop("wait").ok();
    assert!(is_alive(world.await_line("../child")));
}

#[test]
#[ignore = "slow: many commands"]
fn stop_asks_first_and_then_kills() {
    let world = World::new();
    world.spawn("polite", &format!("trap 'echo saved >saved; exit' TERM; echo >$TEST_ROOT/polite\n{GATE}"));
    world.spawn("stubborn", &format!("trap '' TERM; echo $$ >$TEST_ROOT/stubborn\n{GATE}"));
    world.spawn("bystander", GATE);
    let (_, stubborn) = (world.await_line("../polite"), world.await_line("../stubborn"));
    world.boop("stop polite stubborn").ok();
    assert_eq!(states(&world), ["stopped", "stopped", "running"]);
    assert!(world.exists(".worktrees/polite/saved") && !is_alive(stubborn));
    world.boop("stop polite").ok();
}

#[test]
fn a_stopped_script_does_not_go_on_to_its_next_line() {
    let world = World::new();
    let script =
        "for n in $(seq 20); do (sh -c 'echo >>$TEST_ROOT/ready; exec sleep 1000'; echo >went-on) & done; wait";
    world.spawn("w", script);
    eventually("the scripts", || world.exists("../ready") && world.read("../ready").len() == 20);
    world.boop("stop w").ok();
    assert!(!world.exists(".worktrees/w/went-on"));
}

#[test]
#[ignore = "needs perl"]
fn stop_and_removal_end_a_server_that_left_its_session_and_free_its_port() {
    let server = "use IO::Socket::INET; use POSIX; exit if fork; setsid; $s = IO::Socket::INET->new(Listen => 1, LocalAddr => '127.0.0.1');
        open F, '>', $ARGV[0]; print F $s->sockport, qq(\\n); close F; sleep 1000";
    for (start, rest, ending) in
        [("", GATE, "stop w"), ("", "", "stop w"), ("env -i TEST_ROOT=$TEST_ROOT", "", "worktree remove w")]
    {
        let world = World::new();
        world.write("../server.pl", server);
        world.spawn("w", &format!("{start} perl $TEST_ROOT/server.pl $TEST_ROOT/port\n{rest}"));
        let address = format!("127.0.0.1:{}", world.await_line("../port"));
        world.boop(if rest.is_empty() { "wait" } else { "status" }).ok();
        assert!(TcpListener::bind(&address).is_err());
        world.boop(ending).ok();
        assert!(TcpListener::bind(&address).is_ok(), "{ending}");
    }
}

#[test]
fn stop_spares_a_stranger_with_the_same_pid_and_a_nested_worker() {
    let world = World::new();
    world.write("../inner.md", GATE);
    world.boop("spawn --wait --agent shell outer -m 'git boop spawn --agent shell $TEST_ROOT/inner.md'").ok();
    let stranger = world.script(GATE).start();
    let file = ".git/boop/worktrees/outer/record.json";
    let mut record: serde_json::Value = serde_json::from_str(&world.read(file)).unwrap();
    let reused = json!({ "pid": stranger.id(), "started": 1 });
    (record["worker"]["state"], record["worker"]["pid"]) = (json!("running"), json!(stranger.id()));
    (record["worker"]["supervisor"], record["worker"]["processes"]) = (reused.clone(), json!([reused]));
    world.write(file, record.to_string());

    world.boop("stop outer").ok();
    assert_eq!(states(&world), ["lost", "running"]);
    world.open_gate();
    assert_eq!(Ran::of(stranger).code, Some(0));
}

#[test]
fn a_killed_supervisor_shows_as_lost_and_can_be_resumed() {
    let world = World::new();
    let agent = world.spawn("w", &format!("{GATE}git commit -q --allow-empty -m Work"))["pid"].take();
    world.sh_in("w", "kill -9 $(cat .harness.pid)");
    assert_eq!(world.boop("wait").json_exiting(3)["worktrees"][0]["state"], "lost");
    assert_has(world.boop("worktree remove w").exits(1).stdout, "still running");

    world.boop("resume w").fails(0, "starts afresh");
    assert!(!is_alive(agent));
    world.open_gate();
    world.boop("wait").ok();
    assert_eq!(world.status("w")["ahead"], 1);
}

#[test]
fn jobs_queues_the_rest_in_order() {
    let world = World::new();
    world
        .boop("spawn --agent shell --jobs 2 a b c d e -m 'until [ -e $TEST_ROOT/$BOOP_NAME ]; do sleep 0.02; done'")
        .ok();
    assert_eq!(states(&world), ["running", "running", "queued", "queued", "queued"]);
    world.boop("stop d").ok();
    world.write("../b", "");
    eventually("c to start", || states(&world) == ["running", "done", "running", "stopped", "queued"]);
    world.sh_in("a", "kill -9 $(cat .harness.pid)");
    eventually("e to start", || states(&world) == ["lost", "done", "running", "stopped", "running"]);
}

#[test]
fn every_change_of_state_is_an_event() {
    let world = World::new();
    let following = world.script("exec git-boop status --events -f >../followed").start();
    world.worked("w", "touch file");
    world.boop("spawn other::").ok();
    world.boop("land w --cleanup").ok();
    let listed = world.boop("status --events w").ok().stdout;
    let events: serde_json::Value =
        listed.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()).collect();
    assert_eq!(column(&events, "state"), ["ready", "running", "done", "landed", "removed"]);
    eventually("the last event", || world.read("../followed").contains("removed"));
    world.sh(&format!("kill {}", following.id()));
    Ran::of(following);
}

#[test]
fn stop_ends_a_post_worker_hook_that_is_running() {
    let world = World::new();
    world.configure(&format!("hooks.post-worker = '''echo $$ >$TEST_ROOT/hook\n{GATE}'''"));
    world.spawn("w", "true");
    let hook = world.await_line("../hook");
    assert_eq!(world.boop("stop w").json()["worktrees"][0]["state"], "done");
    assert!(!is_alive(hook));
}

#[test]
fn an_agent_that_waits_for_any_worker_does_not_count_itself_as_ended() {
    let world = World::new();
    world.spawn("other", GATE);
    world.spawn("w", "git boop wait --any --timeout 0s");
    assert_eq!(world.boop("wait w").json_exiting(3)["worktrees"][0]["exit_code"], 124);
}

#[test]
fn resume_says_that_it_waits_for_a_post_worker_hook() {
    let world = World::new();
    world.configure(&format!("hooks.post-worker = '''{GATE}'''"));
    world.spawn("w", "true");
    eventually("the worker to end", || world.status("w")["state"] == "done");
    world.write("../said", "");
    let mut resume = world.script("git boop resume w --wait 2>../said").start();
    eventually("resume to say why it waits", || world.read("../said").contains("post-worker hook"));
    world.open_gate();
    assert!(resume.wait().unwrap().success());
}

#[test]
fn stop_does_not_wait_for_a_worker_that_is_resumed_meanwhile() {
    let world = World::new();
    world.configure("hooks.post-worker = 'test -e once || { echo >once; sleep 1000; }'");
    world.spawn("w", "if test -e once; then sleep 1000; fi");
    world.await_line(".worktrees/w/once");
    world.write("../said", "");
    let mut resume = world.script("git boop resume w 2>../said").start();
    eventually("resume to wait", || world.read("../said").contains("post-worker hook"));
    let mut stop = world.boop("stop w").start();
    eventually("stop to end", || stop.try_wait().unwrap().is_some());
    assert!(stop.wait().unwrap().success() && resume.wait().unwrap().success());
    world.boop("stop w").ok();
}
