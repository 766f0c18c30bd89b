//! What `spawn` makes, and what it refuses.

use std::collections::HashSet;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::{GATE, Ran, World, assert_has, column};

fn today(world: &World) -> String {
    world.sh("date +%F")
}

#[test]
fn bad_input_is_named_and_makes_nothing() {
    let world = World::new();
    world.configure("[agents.absent]\ncommand = ['no-such-program']\n");
    world.write("a.md", "true\n");
    world.write("blank.md", "\u{feff} \r\n\n");
    world.write("wide.md", b"\xff\xfet\0r\0u\0e\0");
    world.write("old-mac.md", "true\rtrue\r");
    world.write("huge.md", "x".repeat(2 << 20));
    world.write("two words.md", "true\n");
    let long_name = format!("{}::a.md", "n".repeat(101));
    let many: String = (0..201).map(|number| format!("w{number}::a.md ")).collect();
    for (arguments, cause) in [
        ("../x:0:a.md", "'../x' is not a valid name"),
        ("-x:0:a.md", "starts with '-'"),
        ("-- -x:0:a.md", "starts with '-'"),
        (":0:a.md", "it is empty"),
        (&long_name, "limit of 100 bytes"),
        ("'two words.md'", "NAME::two words.md"),
        ("w:-1:a.md", "offset '-1'"),
        ("w:99999999999999999999:a.md", "from 0 to 9999"),
        ("w:9000:a.md", "above 65535"),
        ("w:1", "malformed"),
        ("GOOD::a.md", "two specs have the name"),
        ("w:7:a.md", "two specs have the offset 7"),
        ("w:266:a.md", "the port 5440, which good has"),
        ("w::missing.md", "missing.md was not found"),
        ("w::blank.md", "blank.md is empty"),
        ("w::wide.md", "UTF-16"),
        ("w::old-mac.md", "carriage returns alone"),
        ("w::huge.md", "larger than the limit"),
        ("w::.git", "is a directory"),
        (&many, "limit of 200"),
        ("--agent absent", "`no-such-program` is not an executable"),
        ("--agent claud", "no agent called 'claud'"),
        ("--base nowhere", "no branch nowhere"),
        ("-m text", "-m gives a task too"),
    ] {
        let refusal = world.boop(&format!("--json spawn good:7:a.md {arguments}")).fails(1, cause).json();
        assert!(refusal["error"]["kind"].is_string() && refusal["error"]["message"].is_string(), "{refusal}");
        world.assert_nothing_made();
    }
    world.boop("spawn").fails(1, "no spec");
}

#[test]
fn it_needs_a_repository_with_a_commit() {
    let world = World::empty();
    world.boop("spawn w -m true").fails(1, "not in a git repository");
    world.sh("git init -q");
    world.boop("spawn w -m true").fails(1, "no commit yet");
    assert!(!world.exists(".worktrees"));
}

#[test]
fn a_worktree_has_its_task_ports_and_description_and_is_clean() {
    let world = World::new();
    let task = b"\xef\xbb\xbfDo it, s'il vous pla\xeet\r\nno final newline";
    world.write("tasks/fix:it.md", task);
    let spawned = world.boop("spawn w1:3:tasks/fix:it.md").env("USER", "someone").fails(0, "no agent is configured");
    let branch = format!("issues/w1-{}", today(&world));
    for part in [".worktrees/w1", &branch, "POSTGRES_PORT=5436 HTTP_PORT=8120 VITE_PORT=5177"] {
        assert_has(&spawned.stdout, part);
    }
    assert_eq!(std::fs::read(world.worktree("w1").join("ORCHESTRATOR_TASK.md")).unwrap(), task);
    assert_eq!(
        world.read(".worktrees/w1/.env"),
        "POSTGRES_PORT=5436\nHTTP_PORT=8120\nVITE_PORT=5177\nCOMPOSE_PROJECT_NAME=app-w1\n"
    );
    let mut description: Value = serde_json::from_str(&world.read(".worktrees/w1/.boop-worktree.json")).unwrap();
    assert!(description["startTime"].take().as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    let expected = json!({
        "version": 1, "mode": "spawn", "scope": "w1", "branch": branch, "worktreePath": world.worktree("w1"),
        "startTime": null, "boopVersion": env!("CARGO_PKG_VERSION"), "operator": "someone",
    });
    assert_eq!(description, expected);
    let status = world.status("w1");
    assert_eq!(
        (&status["state"], &status["target"], &status["start"]),
        (&json!("ready"), &json!("main"), &json!(world.rev("main")))
    );
    assert_eq!(world.sh_in("w1", "git add -A && git status --porcelain"), "");
    assert_eq!(world.sh("git status --porcelain"), "?? tasks/");
}

#[test]
fn a_task_is_found_from_here_and_then_from_the_root() {
    let world = World::new();
    for path in ["near.md", "far.md", "sub/near.md"] {
        world.write(path, path);
    }
    world.boop("spawn near.md far.md idle::").at("sub").ok();
    assert_eq!(world.read(".worktrees/near/ORCHESTRATOR_TASK.md"), "sub/near.md");
    assert_eq!(world.read(".worktrees/far/ORCHESTRATOR_TASK.md"), "far.md");
    assert!(world.exists(".worktrees/idle/README") && !world.exists(".worktrees/idle/ORCHESTRATOR_TASK.md"));
}

#[test]
fn a_dry_run_plans_and_makes_nothing() {
    let world = World::new();
    let planned = world.boop("spawn -n --agent shell a:4 b:9 -m true").json();
    assert_eq!(column(&planned["worktrees"], "offset"), ["4", "9"]);
    world.assert_nothing_made();
}

#[test]
fn spawning_again_skips_finishes_or_refuses() {
    let world = World::new();
    let again = |name: &str, task: &str| world.boop(&format!("spawn --agent shell {name} -m")).arg(task);
    world.spawn("live", GATE);
    world.spawn("done", "echo run >>../../../runs");
    world.spawn("failed", "exit 4");
    world.boop("spawn ready -m true").ok();
    world.boop("wait done failed").exits(3);

    again("live", GATE).fails(0, "already running");
    again("done", "echo run >>../../../runs").fails(0, "already done");
    assert_eq!(world.read("../runs"), "run\n");
    assert_has(again("done", "true").fails(1, "another task").stderr, "worktree remove --force done");
    assert_has(again("failed", "exit 4").fails(1, "is failed").stderr, "git boop resume failed");
    again("ready", "true").arg("--wait").ok();
    assert_eq!(world.status("ready")["state"], "done");

    world.write(".worktrees/mine/notes", "keep");
    again("mine", "true").fails(1, "boop did not make it");
    assert_eq!(world.read(".worktrees/mine/notes"), "keep");
}

#[test]
fn a_batch_may_be_larger_than_the_shells_limit_of_open_files() {
    let world = World::new();
    world.sh("ulimit -Sn 24; git boop spawn $(seq -f 'w%g::' 30)");
    assert_eq!(world.branches().len(), 31);
}

#[test]
#[ignore = "slow: many commands"]
fn a_killed_spawn_is_finished_by_repeating_it() {
    for point in ["make-recorded", "make-branch-created", "make-registered", "make-marked", "make-checked-out"] {
        let world = World::new();
        let spawn = || world.boop("spawn --wait --agent shell a b -m 'test -f README -a -f .env'");
        spawn().crashes_at(point);
        spawn().ok();
        assert_eq!((world.branches().len(), world.sh("git worktree list | wc -l").as_str()), (3, "3"), "{point}");
    }
}

#[test]
fn a_worktree_whose_checkout_fails_is_rolled_back_and_its_agent_never_runs() {
    let world = World::new();
    world.commit("data.bin", "x");
    world.sh("echo '*.bin filter=absent' >.git/info/attributes; git config filter.absent.smudge no-such-filter; git config filter.absent.required true");
    world.boop("spawn --agent shell w -m 'touch $TEST_ROOT/ran'").fails(1, "w was not made");
    world.assert_nothing_made();
    assert!(!world.exists("../ran"));
}

#[test]
fn post_checkout_runs_as_under_git_and_its_failure_takes_back_only_that_worktree() {
    let world = World::new();
    world.sh("git config core.hooksPath untracked-hooks");
    world.write_program(
        "untracked-hooks/post-checkout",
        "echo \"$* [$GIT_DIR] $(cat README)\" >seen.ignored; case $PWD in */bad) echo no good; exit 7; esac",
    );
    world.sh("git worktree add -q ../plain");
    let report = world.boop("--json spawn bad:: good::").fails(1, "no good").json();
    assert_eq!(column(&report["worktrees"], "name"), ["good"]);
    assert_eq!(world.read(".worktrees/good/seen.ignored"), world.read("../plain/seen.ignored"));
    assert!(!world.exists(".worktrees/bad") && !world.branches().concat().contains("bad"));
}

#[test]
fn a_tracked_task_file_is_refused_rather_than_overwritten() {
    let world = World::new();
    world.commit("ORCHESTRATOR_TASK.md", "old");
    world.boop("spawn w -m new").fails(1, "git rm -r --cached ORCHESTRATOR_TASK.md");
    world.assert_nothing_made();
}

#[test]
fn exclude_gains_anchored_patterns_once_and_warns_of_what_they_hide() {
    let world = World::new();
    world.write(".git/info/exclude", "# mine\r\n*.tmp");
    world.write("harness.log", "the user's own");
    world.write("sub/harness.log", "also theirs");
    world.boop("spawn a::").fails(0, "hides your untracked harness.log");
    let after = world.read(".git/info/exclude");
    assert!(
        after.starts_with("# mine\r\n*.tmp\n")
            && after.lines().skip(3).all(|line| line.starts_with('/') || line == "# end of git boop"),
        "{after}"
    );
    assert_eq!(world.boop("spawn -q b::").ok().stderr, "");
    assert_eq!(world.read(".git/info/exclude"), after);
    assert_eq!(world.sh("git status --porcelain"), "?? sub/");
}

#[test]
#[ignore = "slow: many commands at once"]
fn thirty_two_spawns_at_one_instant_share_no_port_and_leave_no_stray_branch() {
    let world = World::with_origin();
    world.sh(
        "git clone -q ../origin.git ../other && cd ../other && git commit -q --allow-empty -m Newer && git push -q",
    );
    let started: Vec<_> = (0..32)
        .map(|number| {
            world.boop(&format!("spawn -q --json --agent shell --base origin/main w{number} -m true")).start()
        })
        .collect();
    let mut ports = HashSet::new();
    for ran in started.into_iter().map(Ran::of) {
        assert_eq!((ran.code, ran.stderr.as_str()), (Some(0), ""));
        let worktree = &ran.json()["worktrees"][0];
        assert_eq!(worktree["start"], world.sh("git -C ../other rev-parse HEAD"));
        ports.extend(worktree["ports"].as_object().unwrap().values().map(Value::to_string));
    }
    world.boop("wait").ok();
    assert_eq!((ports.len(), world.branches().len()), (96, 33));
    assert_eq!(world.sh("git worktree list | wc -l"), "33");
    assert_eq!(world.sh("grep -c '\"status\": \"done\"' .worktrees/.orchestrator-state.json"), "32");
}

#[test]
fn one_name_spawned_twice_at_once_runs_once() {
    let world = World::new();
    let started: Vec<_> =
        (0..4).map(|_| world.boop("spawn --wait --agent shell w -m 'echo run >>$TEST_ROOT/runs'").start()).collect();
    assert!(started.into_iter().map(Ran::of).all(|ran| ran.code == Some(0)));
    assert_eq!((world.read("../runs").as_str(), world.branches().len()), ("run\n", 2));
}

#[test]
fn a_new_worktree_does_not_get_the_ports_of_a_remaining_one() {
    let world = World::new();
    let first = world.boop("spawn a:: b::").json();
    world.boop("worktree remove a").ok();
    let third = world.boop("spawn c::").json();
    assert_ne!(third["worktrees"][0]["ports"], first["worktrees"][1]["ports"]);
    world.boop(&format!("spawn d:{}:", first["worktrees"][1]["offset"])).fails(1, "is in use by b");
}

#[test]
fn a_busy_port_is_skipped_when_automatic_and_warned_of_when_given() {
    let world = World::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    world.configure(&format!("[ports]\nWEB_PORT = {{ base = {port}, step = 1 }}\n"));
    assert_ne!(world.boop("spawn auto::").json()["worktrees"][0]["offset"], 0);
    let given = world.boop("spawn --json given:0:").fails(0, &format!("already listens on port {port}")).json();
    assert_eq!(given["worktrees"][0]["ports"], json!({ "WEB_PORT": port }));
}

#[test]
fn compose_names_are_valid_and_stay_apart() {
    let world = World::new();
    world.boop("spawn Fix.1:: fix-1::").ok();
    assert_eq!(
        world.sh("grep -h COMPOSE .worktrees/Fix.1/.env .worktrees/fix-1/.env | cut -d= -f2"),
        "app-fix-1\napp-fix-1-2"
    );
}

#[test]
fn a_file_that_a_kill_left_half_written_is_never_committed() {
    let world = World::new();
    world.worked("w", "mkdir sub; touch .boop-tmp-a1B2c3 sub/.boop-tmp-copy work");
    assert_eq!(world.sh_in("w", "git show --name-only --format="), "work");
}
