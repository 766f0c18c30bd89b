//! Usage limits, overloads, silence and totals, with a script in the agent's place.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{GATE, World, assert_has, column, eventually};

/// The agent `mine` runs its task as a script, with the session in `$1`. `say` and `fail` print its events.
fn world() -> World {
    let world = World::new();
    world.write_program("../bin/say", r#"echo "{\"text\":\"$1\",\"id\":\"s-$BOOP_NAME\",\"usd\":${2:-0}}""#);
    world.write_program("../bin/fail", r#"echo "{\"error\":\"$1\",\"id\":\"s-$BOOP_NAME\"}"; exit 1"#);
    world.write(
        ".git/boop/config.toml",
        "agent.use = 'mine'\n[agents.mine]\ncommand = ['sh', '{script}']\nresume = ['sh', '{script}', '{session}']\n\
         [agents.mine.output]\nsession = [{ get = 'id' }]\nshow = [{ get = 'text' }]\nfailure = [{ get = 'error' }]\n\
         cost = [{ get = 'usd' }]\nend = [{ when = { text = 'done' }, get = 'text' }]\n\
         limit-text = ['quota']\noverload-text = ['overloaded']\nlost-session-text = ['no such session']",
    );
    world
}

fn spawn(world: &World, arguments: &str, task: &str) {
    world.boop(&format!("spawn {arguments} -m")).arg(task).ok();
}

fn ended(world: &World, name: &str) -> Value {
    world.boop(&format!("wait {name} --json")).run().json()["worktrees"][0].take()
}

fn await_queued(world: &World, name: &str) -> Value {
    eventually("the wait", || world.status(name)["state"] == "queued");
    world.status(name)
}

#[test]
fn a_worker_waits_until_the_time_that_its_agent_named() {
    let world = world();
    let task = "say working 1; exec fail 'No quota, try again in 2 hours'";
    spawn(&world, "plain", task);
    assert_eq!(
        (&ended(&world, "plain")["state"], &ended(&world, "plain")["code"]),
        (&json!("limited"), &json!("usage-limit"))
    );

    spawn(&world, "w --on-limit wait", task);
    let waiting = await_queued(&world, "w");
    let until: Timestamp = waiting["resumes_at"].as_str().unwrap().parse().unwrap();
    assert!((7000..=7200).contains(&until.duration_since(Timestamp::now()).as_secs()), "{until}");
    assert_eq!((&waiting["code"], &waiting["cost"]), (&json!("usage-limit"), &json!(1.0)));
    assert_has(world.boop("status w").ok().stdout, &format!("until {}: No quota", until.strftime("%R")));
    world.boop("land w").exits(1);
    let stopped = world.boop("stop w").json()["worktrees"][0].take();
    assert_eq!((&stopped["state"], &stopped["resumes_at"]), (&json!("stopped"), &Value::Null));
}

#[test]
fn a_worker_that_gets_through_releases_those_who_wait_and_they_go_on_in_their_sessions() {
    let world = world();
    let task = "if [ $1 ]; then echo $1 >session; say done; else say working; exec fail 'No quota until, try again in 2 hours'; fi";
    spawn(&world, "a b --on-limit wait", task);
    await_queued(&world, "a");
    await_queued(&world, "b");
    spawn(&world, "new", "say done");
    world.boop("wait").ok();
    assert_eq!(world.sh("cat .worktrees/[ab]/session"), "s-a\ns-b");
}

#[test]
fn one_probes_and_the_rest_follow_while_it_works() {
    let world = world();
    let task = format!(
        "if [ ! -e tried ]; then touch tried; exec fail quota; fi
        echo $BOOP_NAME >>$TEST_ROOT/runs; until [ -e $TEST_ROOT/open ]; do sleep 0.02; done; say working\n{GATE}say done"
    );
    spawn(&world, "a b c --on-limit wait", &task);
    let count = |state: &str| {
        column(&world.boop("status").json()["worktrees"], "state").iter().filter(|it| *it == state).count()
    };
    eventually("the probe", || world.exists("../runs") && count("queued") == 2);
    assert_eq!(world.await_line("../runs").lines().count(), 1);
    world.write("../open", "");
    eventually("the others", || world.read("../runs").lines().count() == 3);
    world.open_gate();
    world.boop("wait").ok();
    assert_eq!(world.sh("ls .git/boop/limits"), "");
}

#[test]
#[ignore = "slow: waits for a time limit"]
fn a_wait_counts_neither_as_work_nor_towards_the_timeout() {
    let world = world();
    spawn(
        &world,
        "w --on-limit wait --timeout 4s",
        "if [ $1 ]; then say done; else say working; exec fail 'quota: retry in 6s'; fi",
    );
    let worker = ended(&world, "w");
    assert!(worker["state"] == "done" && worker["total_seconds"].as_i64() < Some(5), "{worker}");
}

#[test]
fn an_overload_is_tried_again_a_few_times_and_another_failure_is_not() {
    let world = world();
    let count = "echo >>runs.ignored";
    spawn(&world, "never", &format!("{count}; exec fail overloaded"));
    spawn(&world, "other", &format!("{count}; say 'It is overloaded'; exec fail broken"));
    spawn(&world, "twice", &format!("{count}; [ $(wc -l <runs.ignored) = 3 ] || exec fail overloaded; say done"));
    for (name, state, code, runs) in [
        ("never", "failed", json!("overloaded"), 4),
        ("other", "failed", Value::Null, 1),
        ("twice", "done", Value::Null, 3),
    ] {
        let worker = ended(&world, name);
        assert_eq!((&worker["state"], &worker["code"]), (&json!(state), &code));
        assert_eq!(world.read(world.worktree(name).join("runs.ignored")).len(), runs, "{name}");
    }
}

#[test]
fn a_lost_session_starts_afresh_and_a_run_that_is_cut_short_is_not_done() {
    let world = world();
    spawn(&world, "w", "[ -z $1 ] || exec fail 'no such session'; say working");
    assert_eq!(ended(&world, "w")["code"], "cut-short");
    world.boop("resume w").ok();
    assert_eq!(ended(&world, "w")["code"], "cut-short");
    assert_has(world.boop("logs w").ok().stdout, "starts afresh");
}

#[test]
fn the_reason_is_the_error_and_not_what_follows_it() {
    let world = world();
    spawn(&world, "w", "echo 'error: EROFS, mkdir x'; echo '    at main (x.js:1)'; echo 'Bun v1.4'; exit 1");
    assert_eq!(ended(&world, "w")["reason"], "exit code 1: error: EROFS, mkdir x");
}

#[test]
fn status_shows_setup_and_silence() {
    let world = world();
    world.configure(&format!("hooks.setup = '{}'", GATE.trim()));
    spawn(&world, "w", "say working; touch started; sleep 1000");
    assert_eq!((&world.status("w")["state"], &world.status("w")["phase"]), (&json!("running"), &json!("setup")));
    assert_has(world.boop("status").ok().stdout, "running (setup)");
    world.open_gate();
    eventually("the agent", || world.exists(".worktrees/w/started") && world.status("w")["phase"] == "work");
    assert!(!world.boop("status").ok().stdout.contains("silent"));
    world.sh("cd .git/boop/worktrees/w; touch -t 202001010000 worker.log; sed -i.old 's/\"started\": \"2.../\"started\": \"2019/' record.json");
    assert_eq!(world.status("w")["silent_since"], "2020-01-01T00:00:00Z");
    assert_has(world.boop("status").ok().stdout, "silent for ");
}

#[test]
fn run_resumes_a_silent_worker_once() {
    let world = world();
    world.write("../tasks/again.md", "say working 1; [ $1 ] || sleep 1000; touch again; say done 2");
    world.write("../tasks/always.md", "echo >>$TEST_ROOT/runs; sleep 1000");
    let tasks = world.boop("run ../tasks --idle 1s").json_exiting(3)["tasks"].take();
    assert_eq!((column(&tasks, "state"), world.read("../runs").len()), (vec!["landed".into(), "failed".into()], 2));
    assert_eq!(
        (&tasks[0]["total_cost"], &tasks[1]["reason"]),
        (&json!(4.0), &json!("no output and no change of files for 1s"))
    );
}

#[test]
#[ignore = "slow: waits for a time limit"]
fn output_or_a_change_of_any_file_is_a_sign_of_life() {
    let world = world();
    let slowly = |step: &str| format!("mkdir node_modules; for n in $(seq 25); do {step}; sleep 0.2; done; say done");
    spawn(&world, "talks --idle 2s", &slowly("echo $n"));
    spawn(&world, "builds --idle 2s", &slowly("echo $n >node_modules/out"));
    world.boop("wait").ok();
}

#[test]
fn totals_cover_every_attempt_and_the_old_keys_only_the_last() {
    let world = world();
    world.write("../tasks/t.md", "say working 1.5; [ -e $TEST_ROOT/gate ] || exec fail broken; touch t; say done");
    assert_eq!(world.boop("run ../tasks").json_exiting(3)["tasks"][0]["total_cost"], 1.5);
    world.boop("resume --wait t").exits(3);
    world.boop("run ../tasks").exits(3);
    assert_eq!((&world.status("t")["cost"], &world.status("t")["total_cost"]), (&json!(1.5), &json!(4.5)));
    world.open_gate();
    assert_has(world.boop("run ../tasks").ok().stdout, "1 of 1 landed, for $6.00");
    assert_eq!(world.boop("task list ../tasks").json()["tasks"][0]["cost"], 1.5);
}

#[test]
#[ignore = "slow: waits for a time limit"]
fn run_says_that_a_worker_waits_and_lands_it_afterwards() {
    let world = world();
    world.write(
        "../tasks/t.md",
        "if [ $1 ]; then touch t; say done; else say working; exec fail 'quota: retry in 6s'; fi",
    );
    assert_has(world.boop("run ../tasks --on-limit wait").ok().stderr, "t: waiting until ");
}

#[test]
fn a_limit_that_another_worker_was_told_of_holds_for_half_an_hour_at_most() {
    let world = world();
    spawn(&world, "a --on-limit wait", "exec fail 'quota: retry in 5 days'");
    await_queued(&world, "a");
    spawn(&world, "b --on-limit wait", "exec fail quota");
    let until: Timestamp = await_queued(&world, "b")["resumes_at"].as_str().unwrap().parse().unwrap();
    assert!(until.duration_since(Timestamp::now()).as_mins() <= 30, "{until}");
}
