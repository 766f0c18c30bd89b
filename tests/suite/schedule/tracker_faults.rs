//! `loop`, when the tracker refuses, hangs, or takes a claim back.

use std::io::{BufRead, BufReader};

use super::tracker::Tracked;
use super::{states, until};
use crate::support::{GATE, Ran, World, assert_has, eventually, is_alive};

/// A `bd` that has one issue in a status of the project's own, one milestone and one decision.
fn world_with_small_bd() -> World {
    let world = World::new();
    world.write(".beads/metadata.json", r#"{"dolt_mode": "embedded"}"#);
    let bd = r#"cd $TEST_ROOT; . ./fault
        issue() { echo '{"id": "'$1'", "title": "T", "status": "'$2'", "issue_type": "'$3'"}'; }
        case "$1 $3" in
        ready*) echo "[$(test -e taken || echo "$(issue t-1 todo task),") $(issue t-2 open milestone),
            $(issue t-3 open decision)]" ;;
        'config dolt.mode') echo '{"value": "'$YAML_MODE'"}' ;;
        'show --children') echo '{}' ;;
        show*) test -e taken && status=closed; echo "[$(issue t-1 ${status:-todo} task)]" ;;
        'update --claim') touch taken; echo '[]' ;;
        *) echo '[]' ;;
        esac"#;
    world.write_program("../bin/bd", bd);
    world.write("../fault", "");
    world
}

#[test]
fn server_mode_is_found_wherever_bd_finds_it_and_an_embedded_database_gets_one_job() {
    let world = world_with_small_bd();
    let parallel = || world.boop("loop --prefix t --land -j2");
    assert_has(parallel().fails(1, "Dolt server mode").stderr, "bd init --server ");
    let pushing = world.boop("loop --prefix t --land --push -j1").fails(1, "leave out --push");
    assert!(!pushing.stderr.contains("--jobs"), "{pushing:?}");
    parallel().env("YAML_MODE", "server").fails(1, "Dolt server mode");
    parallel().env("BEADS_DOLT_SERVER_MODE", "1").ok();
    parallel().env("BEADS_DOLT_SHARED_SERVER", "true").ok();

    let ran = world.boop("loop --prefix t --run --land --agent shell --json").ok();
    assert_has(&ran.stderr, "one issue at a time");
    assert_eq!(states(&ran.json()), "t-1:landed");

    world.write(".beads/metadata.json", r#"{"dolt_mode": "proxied-server"}"#);
    parallel().ok();
    world.write(".beads/metadata.json", "{}");
    parallel().fails(1, "Dolt server mode");
    parallel().env("YAML_MODE", "server").ok();
}

#[test]
fn a_tracker_that_hangs_or_stays_frozen_ends_the_loop_and_leaves_no_process() {
    let world = world_with_small_bd();
    let run = || world.command("git-boop").args(["loop", "--prefix", "t", "--run", "--agent", "shell"]);
    world.write("../fault", format!("echo $$ >hanging\n{GATE}"));
    let waiting = run().start();
    let pid = world.await_line("../hanging");
    world.interrupt(&waiting);
    assert!(!Ran::of(waiting).stderr.contains("gave no answer") && !is_alive(pid));

    world.configure("run.tracker-timeout = '600ms'");
    run().fails(1, "`bd ready` gave no answer in 600ms");
    assert!(!is_alive(world.await_line("../hanging")));

    world.write("../fault", "if [ $1 = update ]; then echo migrating >&2; exit 14; fi");
    run().fails(1, "still takes no writes: migrating");
}

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn a_refusal_holds_up_only_its_own_issue() {
    let tracked = Tracked::with_newer_bd();
    let world = &tracked.world;
    tracked.issue("t-unclaimed", "-p 0", "touch never");
    tracked.issue("t-unclosed", "-p 1", "touch unclosed");
    tracked.issue("t-untold", "-p 2", "touch untold");
    tracked.issue("t-well", "-p 3", "touch well");
    world.write("../refused", "^update t-unclaimed\n^close t-un\n^update t-untold --status\n");
    world.write("../frozen", "");
    // In place, where the tracked log of each change must not count as the user's edit.
    let run = || tracked.run_loop("--prefix t --run --no-branch");
    let first = run().start();
    world.await_line("../frozen-calls");
    world.sh("rm ../frozen");
    let ran = Ran::of(first);
    assert_eq!(ran.code, Some(1), "{ran:?}");
    for refusal in ["t-unclaimed: `bd update` failed", "t-unclosed: `bd close` failed", "t-untold: `bd update` failed"]
    {
        assert_has(&ran.stderr, refusal);
    }
    assert_eq!(tracked.statuses(), "t-unclaimed:open t-unclosed:blocked t-untold:in_progress t-well:closed");
    assert_has(&tracked.issues()[1]["notes"], "a house rule");

    world.write("../refused", "");
    run().ok();
    assert_eq!(tracked.statuses(), "t-unclaimed:closed t-unclosed:blocked t-untold:closed t-well:closed");
    assert_eq!(world.starts(), "t-unclosed t-untold t-well t-unclaimed");
}

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn a_parent_comes_after_its_children_also_those_that_its_agent_files() {
    let tracked = Tracked::with_newer_bd();
    let world = &tracked.world;
    let splits = "bd create Title --id t-c --description 'touch c'; bd update t-c --parent t-a";
    tracked.issue("t-a", "-p 0", &format!("test -e a || {{ cp b a; {splits}; }}"));
    tracked.issue("t-b", "-p 4", "touch b");
    tracked.issue("t-d", "", "touch never");
    tracked.issue("t-e", "", "touch never");
    world.sh("../real-bd update t-b --parent t-a; ../real-bd update t-e --parent t-d --status deferred");
    assert_eq!(states(&tracked.run_loop("--prefix t").json()), "t-b:pending");
    assert_has(tracked.run_loop("--prefix t --run --land").ok().stderr, "t-d: waits for t-e");
    assert_eq!(tracked.statuses(), "t-a:closed t-b:closed t-c:closed t-d:open t-e:deferred");
    assert_eq!(world.starts(), "t-b t-a t-a");
}

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn an_issue_that_its_agent_has_closed_counts_only_once_it_has_landed() {
    let tracked = Tracked::with_newer_bd();
    let world = &tracked.world;
    tracked.issue("t-1", "", &format!("touch bad one; bd close t-1\n{GATE}"));
    tracked.issue("t-2", "--deps t-1", "cp one two");
    let run = || tracked.run_loop("--prefix t --run --land --poll-interval 1s --verify 'test ! -e bad'");
    let mut first = run().start();
    let mut said = BufReader::new(first.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.any(|line| line.contains("t-2: waits for t-1") || line.contains("t-2: started")));
    world.open_gate();
    assert!(said.count() > 0 && Ran::of(first).code == Some(3));
    assert_eq!((tracked.statuses().as_str(), world.starts().as_str()), ("t-1:blocked t-2:open", "t-1"));

    world.sh_in("t-1", "rm bad");
    // Reopened for its claim, it must not look as if a person had asked for new work.
    world.write("../refused", "--claim\n");
    run().fails(1, "a house rule");
    world.write("../refused", "");
    run().crashes_at("loop-reopened");
    run().ok();
    assert_eq!((tracked.statuses().as_str(), world.starts().as_str()), ("t-1:closed t-2:closed", "t-1 t-2"));
}

#[test]
#[ignore = "needs unshare, bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn leases_are_renewed_and_claims_outlast_a_lapse_and_a_new_host_name() {
    let tracked = Tracked::with_newer_bd();
    let world = &tracked.world;
    let run_on = |host: &str| {
        let script = format!("hostname {host}; exec git-boop loop --agent shell --prefix t --run --land");
        world.command("unshare").args(["--map-root-user", "--uts", "sh", "-ec", &script])
    };
    let renewals =
        |id: &str| std::fs::read_to_string(world.root.join("renewals")).unwrap_or_default().matches(id).count();
    tracked.issue("t-1", "", &format!("{}touch one", until("later")));
    tracked.issue("t-2", "", &format!("{}touch two", until("later")));
    let mut first = run_on("home").start();
    eventually("both to be renewed", || {
        world.starts().len() == "t-1 t-2".len() && renewals("t-1").min(renewals("t-2")) > 1
    });
    first.kill().unwrap();
    first.wait().unwrap();
    // As `bd reclaim` does.
    world.sh("../real-bd update t-1 --status open --assignee ''");

    let (before, second) = (renewals("t-2"), run_on("office").start());
    eventually("the adopted claim to be renewed", || renewals("t-2") > before + 1);
    world.write("../later", "");
    let ran = Ran::of(second);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    assert_has(ran.stderr, "t-1: claimed again");
    assert!(world.exists("one") && world.exists("two") && world.starts().len() == "t-1 t-2".len());

    // With no claim left under the old name, the loop takes the new one.
    tracked.issue("t-3", "", "touch three");
    run_on("office").ok();
    let closed_by = |issue: &serde_json::Value| format!("{} {}", issue["status"], issue["assignee"]).replace('"', "");
    for (issue, wanted) in tracked.issues().iter().zip(["home", "home", "office"]) {
        assert_has(closed_by(issue), &format!("closed boop@{wanted}-"));
    }
}
