//! A target that is rewritten, a machine that is set up wrongly, and work that must not or cannot be pushed.

use super::{Fleet, states};
use crate::support::{GATE, Ran, assert_has, eventually};

#[test]
fn a_commit_that_is_forced_off_the_target_does_not_come_back() {
    for is_handed_over in [false, true] {
        let script = format!("touch b; {GATE}");
        let fleet = Fleet::new("fleet.lease = '4s'", &[("a", "", "touch leak"), ("b", "needs: a", &script)], &["one"]);
        let before = fleet.remote("rev-parse main");
        let mut run = fleet.start("one", "");
        fleet.await_pushed("b");
        if is_handed_over {
            fleet.signal(&run, "TERM");
            Ran::of(run);
            fleet.remote(&format!("update-ref refs/heads/main {before}"));
            fleet.world.sh("git clone -q ../origin.git ../two");
            run = fleet.start("two", "");
        } else {
            fleet.remote(&format!("update-ref refs/heads/main {before}"));
        }
        fleet.world.open_gate();
        let ran = Ran::of(run);
        assert_eq!(ran.code, Some(0), "{ran:?}");
        assert_eq!(fleet.remote("log --format= --name-only main -- leak b"), "b");
        if !is_handed_over {
            assert_has(&ran.stderr, "lacks the commits of a");
            assert_has(&ran.stderr, "b starts afresh");
        }
        fleet.assert_tidy();
    }
}

#[test]
fn a_running_task_that_is_deleted_or_cancelled_on_the_target_does_not_land() {
    let script = format!("touch $BOOP_NAME; {GATE}");
    let fleet = Fleet::new("", &[("a", "", &script), ("b", "", &script), ("c", "", &script)], &["one"]);
    let run = fleet.start("one", "--jobs 3");
    eventually("the work", || {
        ["a", "b", "c"].iter().all(|id| fleet.world.exists(format!("../one/.worktrees/{id}/{id}")))
    });
    fleet.world.sh("rm tasks/a.md");
    fleet.write_task("b", "cancelled: true", &script);
    fleet.publish();
    fleet.world.open_gate();
    let ran = Ran::of(run);
    assert_eq!((ran.code, fleet.remote("ls-tree --name-only main a b c").as_str()), (Some(0), "c"), "{ran:?}");
    assert_eq!(ran.stderr.matches("its work is in the trash").count(), 2);
}

#[test]
fn commits_on_a_machines_own_target_neither_hold_its_tasks_up_nor_get_pushed() {
    let fleet = Fleet::new("", &[("a", "", "touch a"), ("b", "needs: a", "cat a; touch b")], &["one"]);
    let own = fleet.world.sh("cd ../one; touch mine; git add mine; git commit -qm Mine; git rev-parse main");
    assert_has(fleet.on("one", "run tasks --shared").ok().stderr, "the local main is left as it is");
    assert_eq!(fleet.remote("ls-tree --name-only main a b mine | xargs"), "a b");
    assert_eq!(fleet.world.sh("git -C ../one rev-parse main; git -C ../one status --porcelain"), own);
}

#[test]
fn a_machine_that_cannot_set_a_worktree_up_gives_the_task_back_and_ends() {
    let setup = "hooks.setup = 'test $(basename $BOOP_MAIN) = two'";
    let fleet = Fleet::new(setup, &[("a", "", "touch a"), ("b", "", "touch b")], &["one", "two"]);
    fleet.on("one", "run tasks --shared").fails(1, "could not start");
    assert_eq!(states(&fleet.on("two", "run tasks --shared").json()), "a:landed b:landed");
}

#[test]
fn a_machine_with_no_agent_for_a_new_task_gives_it_back_and_ends() {
    let fleet = Fleet::new("", &[("a", "agent: shell", "touch a")], &["one"]);
    fleet.world.configure("");
    let run = fleet.start("one", "--watch");
    fleet.await_states("a:landed");
    fleet.write_task("b", "", "touch b");
    fleet.publish();
    let ran = Ran::of(run);
    assert_eq!(ran.code, Some(1));
    assert_has(ran.stderr, "no agent is configured");
    fleet.await_states("a:landed b:pending");
}

#[test]
fn a_machine_on_which_everything_fails_leaves_the_rest_to_the_others() {
    let script = format!("test $machine = good; {GATE}touch $BOOP_NAME");
    let ids = Vec::from_iter((0..8).map(|n| format!("t{n}")));
    let tasks = Vec::from_iter(ids.iter().map(|id| (id.as_str(), "", script.as_str())));
    let fleet = Fleet::new("", &tasks, &["good", "bad"]);
    let count = |state: &str| states(&fleet.world.boop("task list").json()).matches(state).count();
    let good = fleet.start("good", "");
    eventually("the first start", || !fleet.starts().is_empty());
    let bad = fleet.world.script("exec git-boop run tasks --shared 2>../bad.log").at("../bad").start();
    eventually("the warning", || fleet.world.script("grep -q 'in a row' ../bad.log").run().code == Some(0));
    fleet.world.open_gate();
    assert_eq!([good, bad].map(|run| Ran::of(run).code), [Some(3); 2]);
    fleet.world.boop("fleet list").ok();
    // It may have claimed one more at the moment of its third failure.
    assert!(count("landed") >= 4 && count("failed") >= 3, "{}", fleet.starts());
}

#[test]
fn work_that_the_remote_refuses_keeps_no_other_work_back() {
    let (a, b) = (format!("touch refused; {GATE}rm refused; touch a"), format!("touch b; {GATE}"));
    let fleet = Fleet::new("fleet.lease = '2s'", &[("a", "", &a), ("b", "", &b)], &["one"]);
    let hook = "while read old new ref; do if git cat-file -e $new:refused 2>/dev/null; then exit 1; fi; done";
    fleet.world.write_program("../origin.git/hooks/pre-receive", hook);
    let run = fleet.world.script("exec git-boop run tasks --shared --jobs 2 2>../one.log").at("../one").start();
    fleet.await_pushed("b");
    eventually("the warning", || fleet.world.read("../one.log").contains("work of a is only on this machine"));
    fleet.world.open_gate();
    assert_eq!(Ran::of(run).code, Some(0));
    fleet.assert_tidy();
}

#[test]
fn an_uncommitted_file_with_a_secret_in_it_is_not_pushed() {
    let fleet = Fleet::new("", &[("a", "", "cat .env >debug.txt; touch half; sleep 600")], &["one"]);
    fleet.world.write("../one/.env", "TOKEN=very-secret\n");
    let run = fleet.start("one", "");
    eventually("the work", || fleet.world.exists("../one/.worktrees/a/half"));
    fleet.signal(&run, "TERM");
    assert_has(Ran::of(run).stderr, "debug.txt in a holds a secret");
    fleet.await_pushed("half");
    assert!(!fleet.remote("cat-file --batch-all-objects --batch | tr -cd '[:print:]'").contains("very-secret"));
}

#[test]
fn a_failed_attempts_work_stays_on_the_remote_until_its_task_lands() {
    let script = format!("touch by-$machine; test $machine = two; {GATE}");
    let fleet = Fleet::new("fleet.lease = '2s'", &[("a", "", &script)], &["one", "two"]);
    fleet.on("one", "run tasks --shared").exits(3);
    fleet.world.boop("fleet list").ok();
    let report = fleet.world.boop("report").ok().stdout;
    let look = report.lines().find(|line| line.contains("git fetch")).expect(&report);
    fleet.world.boop("task retry a").ok();
    let run = fleet.start("two", "");
    fleet.await_pushed("by-two");
    assert_has(fleet.world.sh(look), "by-one");
    fleet.world.open_gate();
    assert_eq!(Ran::of(run).code, Some(0));
    assert_eq!(fleet.remote("ls-tree --name-only main by-one by-two"), "by-two");
    fleet.assert_tidy();
}

#[test]
fn of_two_copies_of_one_clone_the_later_one_goes_on() {
    let fleet = Fleet::new("fleet.lease = '2s'", &[("a", "", "touch a")], &["one"]);
    let first = fleet.start("one", "--watch");
    fleet.await_states("a:landed");
    eventually("the cleanup", || !fleet.world.exists("../one/.worktrees/a"));
    eventually("the copy", || fleet.world.script("rm -rf ../copy; cp -a ../one ../copy").run().code == Some(0));
    let second = fleet.start("copy", "--watch");
    assert_has(Ran::of(first).stderr, "a copy of this clone");
    fleet.signal(&second, "TERM");
    assert_eq!(Ran::of(second).code, Some(130));
}
