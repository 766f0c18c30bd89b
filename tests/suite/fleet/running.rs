//! Machines that work through a folder together.

use super::{Fleet, states};
use crate::support::{GATE, Ran, assert_has, column, eventually, schema};

#[test]
fn each_task_lands_once_after_what_it_needs_and_every_clone_sees_it() {
    let meet =
        "touch $TEST_ROOT/at-$machine; until [ -e $TEST_ROOT/at-one -a -e $TEST_ROOT/at-two ]; do sleep 0.02; done";
    let (a, b) = (format!("{meet}; touch a"), format!("{meet}; touch b"));
    let tasks = [
        ("a", "", a.as_str()),
        ("b", "", &b),
        ("c", "needs: [a, b]", "cat a b; touch c"),
        ("d", "needs: c", "cat c; touch d"),
    ];
    let fleet = Fleet::new("land.verify = 'true'", &tasks, &["one", "two"]);
    // Only the remote's copy counts.
    fleet.world.sh("echo 'exit 1' >../one/tasks/d.md; git -C ../one update-index --assume-unchanged tasks/d.md");
    assert_eq!(states(&fleet.on("one", "run tasks --shared -n").json()), "a:pending b:pending c:pending d:pending");
    fleet.assert_tidy();

    let other = fleet.start("two", "");
    let answer = fleet.on("one", "run tasks --shared").json();
    assert_eq!((states(&answer).as_str(), Ran::of(other).code), ("a:landed b:landed c:landed d:landed", Some(0)));
    schema::assert_fits("output/run", &answer);
    assert_eq!(fleet.starts().split(' ').count(), 4);
    assert_ne!(column(&answer["tasks"], "machine")[0], column(&answer["tasks"], "machine")[1]);
    assert_eq!(
        fleet.world.sh("git -C ../one rev-parse main; git -C ../two rev-parse main"),
        fleet.remote("rev-parse main main")
    );
    fleet.assert_tidy();

    fleet.await_states("a:landed b:landed c:landed d:landed");
    assert_has(fleet.world.boop("report").ok().stdout, "4 of 4 landed");
    assert_eq!(column(&fleet.on("two", "report").json()["items"], "outcome"), ["landed"; 4]);
    fleet.world.boop("run tasks").fails(1, "add --shared");
    fleet.on("one", "run tasks --shared").ok();
    assert_eq!(fleet.starts().split(' ').count(), 4);
}

#[test]
fn any_clone_can_cancel_and_retry_and_a_run_ends_only_when_nobody_can_go_on() {
    let slow = format!("touch half; {GATE}touch slow");
    let tasks = [
        ("bad", "", "test -e $TEST_ROOT/fixed; touch bad"),
        ("last", "needs: bad", "touch last"),
        ("slow", "priority: 1", &slow),
    ];
    let fleet = Fleet::new("", &tasks, &["one", "two"]);
    let busy = fleet.start("one", "");
    fleet.await_states("bad:pending last:pending slow:running");
    let idle = fleet.start("two", "");
    fleet.await_states("bad:failed last:skipped slow:running");
    let report = fleet.world.boop("report").ok().stdout;
    assert!(report.contains("on two") && report.contains("git boop task retry bad"), "{report}");
    fleet.world.boop("task retry slow").fails(1, "it is running");

    fleet.world.boop("task cancel slow -m 'Not needed'").ok();
    let (busy, idle) = (Ran::of(busy), Ran::of(idle));
    assert_eq!((busy.code, idle.code), (Some(3), Some(3)), "{busy:?}");
    assert_has(&busy.stdout, "its worktree is on two");
    let undo =
        busy.stderr.split('`').find(|part| part.starts_with("git boop undo")).unwrap_or_else(|| panic!("{busy:?}"));
    fleet.world.script(undo).at("../one").ok();
    assert!(fleet.world.exists("../one/.worktrees/slow-old/half"));

    // What has failed does not start again by itself.
    fleet.on("two", "run tasks --shared").exits(3);
    assert_eq!(fleet.starts(), "slow@one bad@two");
    fleet.world.write("../fixed", "");
    fleet.world.boop("task retry bad").ok();
    assert_eq!(states(&fleet.on("one", "run tasks --shared").json()), "bad:landed last:landed slow:cancelled");
    fleet.world.boop("task cancel last").fails(1, "it has landed");
}

#[test]
fn a_conflict_between_machines_is_fixed_and_pushed_changes_are_taken_in() {
    let script = format!("if [ $BOOP_PHASE = fix ]; then echo both >README; exit; fi; echo $machine >README; {GATE}");
    let tasks = [("a", "", script.as_str()), ("b", "", &script), ("c", "", "exit 1")];
    let fleet = Fleet::new("", &tasks[..2], &["one", "two"]);
    let runs = ["one", "two"].map(|machine| fleet.start(machine, "--fix --watch"));
    fleet.await_states("a:running b:running");
    fleet.world.open_gate();
    fleet.await_states("a:landed b:landed");
    assert_eq!(fleet.remote("show main:README"), "both");

    fleet.write_task("c", "", "exit 1");
    fleet.publish();
    fleet.await_states("a:landed b:landed c:failed");
    assert_has(fleet.world.boop("task edit c --text 'touch c'").ok().stderr, "commit and push");
    fleet.publish();
    fleet.await_states("a:landed b:landed c:landed");
    for run in runs {
        fleet.signal(&run, "TERM");
        assert_eq!(Ran::of(run).code, Some(130));
    }
    fleet.assert_tidy();
}

#[test]
fn a_pull_request_that_is_merged_while_its_machine_is_away_lets_others_go_on() {
    let fleet = Fleet::new("", &[("a", "", "touch a"), ("b", "needs: a", "cat a; touch b")], &["one", "two"]);
    assert_eq!(states(&fleet.on("one", "run tasks --shared --pr").json_exiting(3)), "a:in-review b:skipped");
    fleet.world.sh("git fetch -q; git merge -q --squash $(git branch -r --list 'origin/boop/*')");
    fleet.publish();
    assert_eq!(states(&fleet.on("two", "run tasks --shared --pr").json_exiting(3)), "a:landed b:in-review");
    fleet.on("one", "run tasks --shared --pr").exits(3);
    assert_eq!((fleet.starts().as_str(), fleet.world.exists("../one/.worktrees/a")), ("a@one b@two", false));
}

#[test]
fn what_cannot_carry_a_fleet_is_refused_before_anything_starts() {
    let fleet = Fleet::new("", &[("a", "", "touch a")], &[]);
    let refused = |words: &str| drop(fleet.world.boop("run tasks --shared").fails(1, words));
    fleet.remote("config receive.advertiseAtomic false");
    refused("cannot carry a fleet");
    fleet.remote("config --unset receive.advertiseAtomic");
    fleet.world.write_program("../origin.git/hooks/pre-receive", "! grep -q refs/boop");
    refused("cannot carry a fleet");
    fleet.world.write("more/a.md", "true");
    fleet.world.boop("run more --shared").fails(1, "commit the folder, and push it");
    fleet.world.assert_nothing_made();
    assert_eq!(fleet.remote("for-each-ref refs/boop"), "");
}

#[test]
fn an_outage_of_the_remote_ends_no_run_and_no_lease() {
    let script = format!("{GATE}touch a");
    let fleet = Fleet::new("fleet.lease = '2s'", &[("a", "", &script)], &["one", "two"]);
    let start = |machine: &str| {
        let run = format!("exec git-boop run tasks --shared 2>../{machine}.log");
        fleet.world.script(&run).at(format!("../{machine}")).start()
    };
    let first = start("one");
    fleet.await_states("a:running");
    let second = start("two");
    eventually("both machines", || column(&fleet.world.boop("fleet list").json()["machines"], "alive") == ["true"; 2]);
    fleet.world.sh("mv ../origin.git ../away.git");
    fleet.world.open_gate();
    let has_said = |machine: &str, words: &str| fleet.world.read(format!("../{machine}.log")).contains(words);
    eventually("the warnings", || has_said("one", "will be tried again") && has_said("two", "keeps trying"));
    fleet.world.sh("mv ../away.git ../origin.git");
    assert_eq!([first, second].map(|run| Ran::of(run).code), [Some(0); 2]);
    assert_eq!(fleet.remote("log --format=%s main -- a | wc -l"), "1");
}

#[test]
fn a_failed_task_that_is_mended_on_its_machine_lands() {
    let tasks = [("a", "", "test -e $TEST_ROOT/fixed; touch a"), ("b", "needs: a", "touch b")];
    let fleet = Fleet::new("", &tasks, &["one"]);
    assert_eq!(states(&fleet.on("one", "run tasks --shared").json_exiting(3)), "a:failed b:skipped");
    fleet.world.write("../fixed", "");
    fleet.on("one", "resume a --wait").ok();
    assert_eq!(states(&fleet.on("one", "run tasks --shared").json()), "a:landed b:landed");
}
