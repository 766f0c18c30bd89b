//! `loop`, in one clone.

use super::tracker::Tracked;
use super::{states, task};
use crate::support::{GATE, Ran, World, assert_has, eventually};

#[test]
fn loop_says_what_it_lacks() {
    let world = World::new();
    world.boop("loop --prefix t --push").fails(2, "need --land");
    world.write_program("../bin/bd", "exit 1");
    world.boop("loop --prefix t").fails(1, "bd init");
    world.write(".beads/metadata.json", r#"{"dolt_mode": "embedded"}"#);
    assert_has(world.boop("loop --prefix t --run --land -j2").fails(1, "Dolt server mode").stderr, "--jobs 1");
    assert_eq!(world.boop("loop --prefix t --land -j1").json_exiting(1)["error"]["kind"], "tracker");
    world.assert_nothing_made();
}

#[test]
#[ignore = "slow: many commands"]
fn a_long_backlog_is_not_asked_for_again_after_each_issue() {
    let world = World::new();
    world.write(".beads/metadata.json", "{}");
    // A tracker of 300 issues and a feature. An issue is closed as soon as it is claimed.
    let bd = r#"cd $TEST_ROOT; echo "$1 $3" >>calls
        issue() { echo '{"id": "'$1'", "title": "T", "status": "'$2'", "issue_type": "'$3'"}'; }
        case "$1 $3" in
        ready*) echo '['; for n in $(seq 300); do test -e t-$n || { issue t-$n open task; echo ,; }; done
            issue t-f open feature; echo ']' ;;
        'show --children') echo '{}' ;;
        show*) echo '['; if test -e $2; then issue $2 closed task; else issue $2 open task; fi; echo ']' ;;
        *) touch $2; echo '[]' ;;
        esac"#;
    world.write_program("../bin/bd", bd);
    world.boop("loop --prefix t --run --agent shell --max 6 --poll-interval 1h").ok();
    assert_eq!(world.sh("for call in claim ready children; do grep -c $call ../calls; done"), "6\n2\n7");
}

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn one_worktree_gathers_the_issues_in_scope_for_review() {
    let tracked = Tracked::new();
    let (world, before) = (&tracked.world, tracked.world.rev("main"));
    tracked.issue("t-a0", "--type epic", "touch never");
    tracked.issue("t-a1", "--type feature", "touch never");
    tracked.issue("t-a2", "--priority 1", "bd show t-a2 >/dev/null; touch two");
    tracked.issue("t-a3", "--type feature", "touch feature");
    tracked.issue("t-child", "--deps t-a2", "cp two child");
    tracked.issue("t-other", "", "touch never");
    tracked.bd("update t-child --parent t-a1").ok();

    assert_eq!(states(&tracked.run_loop("--prefix t-a").json()), "t-a2:pending");
    world.assert_nothing_made();
    assert_eq!(states(&tracked.run_loop("--prefix t-a --run").json()), "t-child:done t-a2:done");
    assert_eq!(tracked.statuses(), "t-a0:open t-a1:closed t-a2:closed t-a3:open t-child:closed t-other:open");
    assert_eq!(states(&tracked.run_loop("--prefix t-a --run --features").json()), "t-a3:done");
    assert_eq!(world.sh("git diff --name-only main work/t-a"), "child\nfeature\ntwo");
    assert_eq!(world.sh("git -C ../boop-t-a status --porcelain; git rev-parse main"), before);

    tracked.set_reachable(false);
    let error = &tracked.run_loop("--prefix t --run").json_exiting(1)["error"];
    assert_eq!(error["kind"], "tracker");
    assert_has(&error["message"], "server is down");
}

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn the_tracker_hears_how_each_worker_ended() {
    let tracked = Tracked::new();
    let world = &tracked.world;
    tracked.issue("t-1", "-p 0", "touch one; echo 'need a key' >$BOOP_BLOCKED_FILE");
    tracked.issue("t-2", "-p 1", "exit 1");
    tracked.issue("t-3", "-p 2", "test -e half && exit; touch half; exit 1");
    tracked.issue("t-4", "-p 3", "touch four; test -e $TEST_ROOT/gate || bd update t-4 --status blocked");
    let run = || tracked.run_loop("--prefix t --run --per-issue-branch --resume-limit 2");
    let answer = run().json_exiting(3);
    assert_eq!(world.starts(), "t-1 t-2 t-2 t-2 t-3 t-3 t-4");
    assert_eq!(tracked.statuses(), "t-1:blocked t-2:blocked t-3:closed t-4:blocked");
    assert_eq!(task(&answer, "t-2")["state"], "failed");
    assert_has(&tracked.issues()[0]["notes"], "need a key");
    assert_eq!(world.sh("git diff --name-only main work/t-1; git diff --name-only main work/t-3"), "one\nhalf");

    world.open_gate();
    tracked.bd("update t-4 --status open").ok();
    assert_eq!(states(&run().json()), "t-4:done");
    assert!(world.starts().ends_with("t-4 t-4"));
}

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn an_issue_is_closed_only_once_it_has_landed_wherever_the_loop_is_killed() {
    let tracked = Tracked::new();
    let world = &tracked.world;
    let run = || tracked.run_loop("--prefix t --run --land --verify 'test ! -e bad'");
    tracked.issue("t-1", "", "touch bad one");
    world.configure("hooks.pre-spawn = 'false'");
    run().fails(1, "pre-spawn");
    let released = &tracked.issues()[0];
    assert!(released["status"] == "open" && released["assignee"].is_null(), "{released}");

    world.configure("");
    run().crashes_at("run-claimed");
    run().crashes_at("run-launched");
    assert_eq!(states(&run().json_exiting(3)), "t-1:verify-failed");
    assert_eq!(tracked.statuses(), "t-1:blocked");
    world.sh_in("t-1", "rm bad");
    run().crashes_at("run-landed");
    run().crashes_at("run-unreported");
    assert_eq!(tracked.statuses(), "t-1:in_progress");
    run().ok();
    assert_eq!((tracked.statuses().as_str(), world.starts().as_str()), ("t-1:closed", "t-1"));
    assert!(world.exists("one") && world.worktree_names().is_empty());

    tracked.issue("t-2", "", "touch two");
    run().crashes_at("run-claimed");
    tracked.bd("delete t-2 --force").ok();
    assert_has(run().ok().stdout, "no task is ready");
}

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn a_specification_becomes_a_feature_that_is_worked_through_in_place() {
    let tracked = Tracked::new();
    let world = &tracked.world;
    world.write("FLOW.md", "Small steps\n");
    let second = "printf -- '---\\nneeds: a\\npriority: 0\\n---\\ncp a b\\n' >b.md";
    world.commit("SPEC.md", &format!("# Two files\ncd $BOOP_TASKS_DIR; echo 'touch a' >a.md; {second}\n"));
    let run = |flags: &str| tracked.run_loop(&format!("--work SPEC.md --flow FLOW.md --no-branch {flags}"));
    assert_has(run("").ok().stderr, "would plan a feature");
    run("--run --max 1").ok();
    assert!(world.exists("a") && !world.exists("b"));
    run("--run").ok();
    let issues = tracked.issues();
    assert!(issues.len() == 3 && issues.iter().all(|issue| issue["status"] == "closed"), "{issues:?}");
    assert_eq!(world.sh("git status --porcelain; git ls-files a b"), "a\nb");
    world.assert_nothing_made();
}

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn polling_takes_an_issue_that_someone_else_has_released() {
    let tracked = Tracked::new();
    let world = &tracked.world;
    // Another machine claims t-2 between this one's seeing it ready and claiming it, and releases it at once.
    let bd = world.sh("readlink ../bin/bd; rm ../bin/bd");
    let rival = format!(
        "if [ \"$1 $2 $3\" = 'update t-2 --claim' ] && mkdir $TEST_ROOT/raced; then\n\
         '{bd}' update t-2 --claim --actor rival; exit 1; fi\n\
         if [ $1 = ready ] && [ -d $TEST_ROOT/raced ] && mkdir $TEST_ROOT/released; then\n\
         '{bd}' update t-2 --status open --assignee '' >&2; fi\n\
         exec '{bd}' \"$@\""
    );
    world.write_program("../bin/bd", &rival);
    tracked.issue("t-1", "", &format!("{GATE}touch one"));
    let run = tracked.run_loop("--prefix t --run --land --poll --poll-interval 1s").start();
    world.await_starts("t-1");
    tracked.issue("t-2", "", "touch two");
    eventually("t-2 to land", || world.exists("two"));
    assert!(world.exists("../released"));
    world.open_gate();
    eventually("both to be closed", || tracked.statuses() == "t-1:closed t-2:closed");
    world.interrupt(&run);
    assert_eq!(Ran::of(run).code, Some(130));
}

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn a_proposal_becomes_a_linked_issue_and_its_own_proposals_are_deferred() {
    let tracked = Tracked::new();
    let propose =
        "touch $BOOP_NAME; { echo \"# After $BOOP_NAME\"; cat $TEST_ROOT/again; } >$BOOP_PROPOSALS_DIR/more.md";
    tracked.world.write("../again", propose);
    tracked.issue("t-1", "", ". $TEST_ROOT/again");
    tracked.run_loop("--prefix t --run --land").ok();
    let mut issues = tracked.issues();
    issues.sort_by_key(|issue| (issue["id"] != "t-1", issue["title"] != "After t-1"));
    assert_eq!(Vec::from_iter(issues.iter().map(|issue| &issue["status"])), ["closed", "closed", "deferred"]);
    let link = &issues[1]["dependencies"][0];
    assert_eq!((&link["type"], &link["depends_on_id"]), (&"discovered-from".into(), &"t-1".into()));
}
