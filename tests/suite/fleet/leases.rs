//! A machine that dies, is ended or comes back.

use super::Fleet;
use crate::support::{GATE, Ran, assert_has, eventually};

/// Begins on `one`, and can be finished only from what that has pushed.
const IN_TWO_HALVES: &str =
    "if [ $machine = one ]; then touch first; git add first; git commit -qm First; touch loose; sleep 600; fi
cat first loose; touch second";

#[test]
fn a_dead_machines_task_goes_on_from_its_pushed_work_and_its_own_worker_is_stopped_when_it_is_back() {
    let fleet = Fleet::new("fleet.lease = '2s'", &[("a", "", IN_TWO_HALVES)], &["one", "two"]);
    let dead = fleet.start("one", "");
    fleet.await_pushed("loose");
    fleet.signal(&dead, "KILL");
    Ran::of(dead);
    fleet.world.write("../one/.worktrees/a/later", "");
    fleet.on("two", "run tasks --shared").ok();
    assert_eq!(fleet.remote("ls-tree --name-only main | xargs"), ".gitignore README first loose second tasks");
    assert_has(fleet.remote("log --format=%s main"), "First");

    assert_eq!(fleet.on("one", "status a").json()["worktrees"][0]["state"], "running");
    assert_has(fleet.on("one", "run tasks --shared").ok().stderr, "a is no longer this machine's");
    fleet.on("one", "undo").ok();
    assert!(fleet.world.exists("../one/.worktrees/a/later"));
    fleet.assert_tidy();
}

#[test]
fn a_machine_that_is_ended_hands_its_work_over_at_once_without_seeded_files() {
    let script = format!("if [ $machine = one ]; then git add -f .env; git commit -qm Oops; fi\n{IN_TWO_HALVES}");
    let fleet = Fleet::new("", &[("a", "", &script)], &["one", "two"]);
    fleet.world.write("../one/.env", "TOKEN=very-secret\n");
    let ended = fleet.start("one", "");
    eventually("the work", || fleet.world.exists("../one/.worktrees/a/loose"));
    fleet.signal(&ended, "TERM");
    assert_eq!(Ran::of(ended).code, Some(130));
    assert_eq!(fleet.on("one", "status a").json()["worktrees"][0]["state"], "stopped");
    fleet.await_pushed("loose");
    assert!(!fleet.remote("cat-file --batch-all-objects --batch | tr -cd '[:print:]'").contains("very-secret"));
    fleet.on("two", "run tasks --shared").ok();
    assert_eq!(fleet.remote("ls-tree --name-only main | xargs"), ".gitignore README first loose second tasks");
}

#[test]
fn a_machine_that_starts_again_goes_on_in_the_same_worktree() {
    let script = format!("echo x >>count.ignored; {GATE}wc -l <count.ignored | xargs >a");
    let fleet = Fleet::new("", &[("a", "", &script)], &["one"]);
    for (signal, starts) in [("TERM", "a@one"), ("KILL", "a@one a@one")] {
        let run = fleet.start("one", "");
        eventually("the start", || {
            fleet.world.sh("cat ../one/.worktrees/a/count.ignored | wc -l") == starts.split(' ').count().to_string()
        });
        fleet.signal(&run, signal);
        Ran::of(run);
    }
    fleet.world.open_gate();
    fleet.on("one", "run tasks --shared").ok();
    assert_eq!((fleet.starts().as_str(), fleet.remote("show main:a").as_str()), ("a@one a@one", "2"));
    fleet.assert_tidy();
}

#[test]
fn a_lease_that_is_lost_during_the_push_lands_nothing() {
    let fleet = Fleet::new("", &[("a", "", "touch a")], &["one"]);
    // It runs when the remote has told the machine of its refs, and has not changed them yet.
    let cancel = "grep -q refs/heads/main || exit 0; rm $0; cd $TEST_ROOT/app; env -i HOME=$HOME PATH=$PATH git boop task cancel a";
    fleet.world.write_program("../origin.git/hooks/pre-receive", cancel);
    fleet.world.boop("fleet list").ok();
    let before = fleet.remote("rev-parse main");
    assert_has(fleet.on("one", "run tasks --shared").ok().stderr, "its work is in the trash");
    assert_eq!(fleet.remote("rev-parse main"), before);
}

#[test]
fn a_pre_push_hook_judges_landings_and_sees_no_heartbeat() {
    let fleet = Fleet::new("", &[("a", "", "touch a")], &["one"]);
    fleet
        .world
        .write_program("../one/.git/hooks/pre-push", "cut -d' ' -f3 >>$TEST_ROOT/pushed; test -e $TEST_ROOT/gate");
    assert_has(fleet.on("one", "run tasks --shared").exits(3).stdout, "declined");
    fleet.world.open_gate();
    fleet.on("one", "run tasks --shared").ok();
    assert_eq!((fleet.world.sh("sort -u ../pushed").as_str(), fleet.starts().as_str()), ("refs/heads/main", "a@one"));
}

#[test]
fn finished_work_that_is_handed_over_lands_with_no_agent() {
    let check = "land.verify = 'test $(basename $BOOP_MAIN) = two || { touch $TEST_ROOT/checking; sleep 600; }'";
    let fleet = Fleet::new(check, &[("a", "", "touch a")], &["one", "two"]);
    let ended = fleet.start("one", "");
    eventually("the check", || fleet.world.exists("../checking"));
    fleet.signal(&ended, "TERM");
    Ran::of(ended);
    fleet.on("two", "run tasks --shared").ok();
    assert_eq!((fleet.starts().as_str(), fleet.remote("ls-tree --name-only main a").as_str()), ("a@one", "a"));
    fleet.assert_tidy();
}

#[test]
fn a_machine_that_keeps_landing_pushes_its_unfinished_work_too() {
    let fleet = Fleet::new("fleet.lease = '8s'", &[("long", "priority: 1", "touch half; sleep 600")], &["one"]);
    fleet.write_task("t0", "", "touch t0");
    (1..100).for_each(|n| fleet.write_task(&format!("t{n}"), &format!("needs: t{}", n - 1), &format!("touch t{n}")));
    fleet.publish();
    let run = fleet.start("one", "--jobs 2");
    fleet.await_pushed("half");
    assert_eq!(fleet.remote("ls-tree --name-only main t99"), "");
    fleet.signal(&run, "TERM");
    assert_eq!(Ran::of(run).code, Some(130));
}

#[test]
fn work_that_takes_too_long_to_push_does_not_stop_the_heartbeat() {
    let script = format!("touch a; {GATE}");
    let fleet = Fleet::new("fleet.lease = '2s'\nremote-timeout = '3s'", &[("a", "", &script)], &["one"]);
    let hook = "if grep -q '^0* .*fleet-work'; then touch $TEST_ROOT/slow; sleep 600; fi
if [ -e $TEST_ROOT/slow ]; then touch $TEST_ROOT/beat; fi";
    fleet.world.write_program("../origin.git/hooks/pre-receive", hook);
    let run = fleet.start("one", "");
    eventually("a heartbeat without the work", || fleet.world.exists("../beat"));
    fleet.world.sh("rm ../origin.git/hooks/pre-receive");
    fleet.world.open_gate();
    assert_eq!(Ran::of(run).code, Some(0));
}
