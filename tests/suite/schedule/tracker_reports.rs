//! `loop`, when it tells the tracker how an issue has ended. A script with one issue stands in for `bd`.

use crate::support::{Cmd, GATE, Ran, World, assert_has, eventually};

/// In the test's root, `issue` has the status and the assignee, `fault` runs first, and `work` is the issue's task.
const BD: &str = r#"cd $TEST_ROOT; echo "$*" >>calls; . ./fault
    for actor; do :; done; read status assignee <issue
    issue='[{"id": "t-1", "title": "T", "status": "'$status'", "assignee": "'$assignee'",
        "description": "echo t-1 >>$TEST_ROOT/starts; . $TEST_ROOT/work"}]'
    set_to() { echo "$*" >next; mv next issue; echo '[]'; }
    case "$1 $3" in
    ready*) case $status in open | in_review) echo "$issue" ;; *) echo '[]' ;; esac ;;
    'show --children') echo '{"t-1": []}' ;;
    show*) echo "$issue" ;;
    create*) echo '{"id": "t-2", "title": "T", "status": "open"}' ;;
    'update --claim') set_to in_progress $actor ;;
    'update --status') set_to $4 ;;
    close*) set_to closed $assignee ;;
    *) echo '[]' ;;
    esac"#;

fn world(work: &str, fault: &str) -> World {
    let world = World::new();
    world.write(".beads/metadata.json", r#"{"dolt_mode": "server"}"#);
    world.write_program("../bin/bd", BD);
    for (file, text) in [("../issue", "open\n"), ("../work", work), ("../fault", fault)] {
        world.write(file, text);
    }
    world
}

fn run(world: &World) -> Cmd {
    world.command("git-boop").args(["loop", "--prefix", "t", "--run", "--land", "--agent", "shell", "-j2"])
}

#[test]
fn a_check_that_prints_a_nul_blocks_its_issue() {
    let world = world("touch bad", "");
    let ran = run(&world).args(["--verify", r"if [ -e bad ]; then printf 'a\0b'; exit 1; fi"]).run();
    assert_eq!((ran.code, world.read("../issue").as_str()), (Some(3), "blocked\n"), "{ran:?}");
}

#[test]
fn landed_work_is_not_done_again_when_its_lease_lapses_before_it_is_closed() {
    let world = world("touch one", "");
    run(&world).crashes_at("run-unreported");
    // As `bd reclaim` does.
    world.write("../issue", "open\n");
    run(&world).ok();
    assert_has(world.read("../issue"), "closed");
    assert_eq!(world.starts(), "t-1");
}

#[test]
fn an_issue_that_was_set_aside_for_review_is_not_started_again() {
    let world = world("touch one; cd $TEST_ROOT; read _ loop <issue; echo in_review $loop >next; mv next issue", "");
    run(&world).run();
    assert_has(run(&world).ok().stdout, "no task is ready");
    assert_eq!(world.starts(), "t-1");
}

#[test]
fn a_loop_that_polls_repeats_a_refused_report_and_files_its_proposal_once() {
    let fault = r#"if [ "$3" = --status ]; then echo refused | tee -a refusals >&2; exit 1; fi"#;
    let world = world("echo '# More' >$BOOP_PROPOSALS_DIR/more.md; echo stuck >$BOOP_BLOCKED_FILE", fault);
    // The issue is itself a proposal, so that its own is deferred.
    let linked = r#""title": "T", "dependencies": [{"dependency_type": "discovered-from"}],"#;
    world.write_program("../bin/bd", &BD.replace(r#""title": "T","#, linked));
    let polling = run(&world).args(["--poll", "--poll-interval", "100ms"]).start();
    eventually("a second try", || world.exists("../refusals") && world.read("../refusals").lines().count() > 2);
    world.write("../fault", "");
    eventually("the issue to be blocked", || world.read("../issue") == "blocked\n");
    world.interrupt(&polling);
    assert_eq!(Ran::of(polling).code, Some(130));
    assert_eq!(world.sh("grep -c ^create ../calls"), "1");
}

#[test]
fn a_slow_renewal_does_not_hold_up_a_loop_on_a_server() {
    let fault = format!("if [ $1 = heartbeat ]; then touch renewing\n{GATE}\nfi");
    let world = world(&format!("{}touch one", super::until("renewing")), &fault);
    run(&world).env("BOOP_TEST_PATIENCE", "100").ok();
    assert_has(world.read("../issue"), "closed");
}
