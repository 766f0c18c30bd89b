//! What an agent or a person does to a task's branch, worktree or target behind the scheduler's back.

use super::{states, task};
use crate::support::{GATE, Ran, World, assert_has, eventually};

const COMMIT: &str = "touch a; git add a; git commit -qm A";

/// A script that moves `main` on, as another landing would.
const MOVE_MAIN: &str = "git -C \"$BOOP_MAIN\" commit -q --allow-empty -m Other";

#[test]
#[ignore = "slow: many commands"]
fn work_that_the_agent_took_back_never_counts_as_landed() {
    for script in [
        format!("{COMMIT}; git revert --no-edit HEAD"),
        format!("{COMMIT}; {MOVE_MAIN}; git reset -q --hard main"),
        "git commit -q --allow-empty -m Begin".to_owned(),
        "git reset -q --hard HEAD~".to_owned(),
    ] {
        let world = World::new();
        world.commit("second", "commit\n");
        world.task("a", "", &format!("{script}; exit 1"));
        world.run("").exits(3);
        assert_eq!(states(&world.run("").json_exiting(3)), "a:failed", "{script}");
        assert_eq!(world.starts(), "a a");
    }
}

#[test]
#[ignore = "slow: many commands"]
fn a_task_that_only_caught_up_has_not_landed_once_its_worktree_is_gone() {
    for then in ["true", "git boop cleanup --purge"] {
        let world = World::new();
        world.task("a", "", &format!("{MOVE_MAIN}; git merge -q main; exit 1"));
        world.run("").exits(3);
        world.sh(&format!("git boop worktree remove a && {then}"));
        assert_eq!(states(&world.run("").json_exiting(3)), "a:failed", "{then}");
    }
}

#[test]
fn a_task_that_was_landed_by_hand_is_not_repeated_after_a_purge() {
    let world = World::new();
    world.task("a", "", "exit 1");
    world.run("").exits(3);
    world.sh_in("a", COMMIT);
    world.sh("git boop land a --cleanup && git boop cleanup --purge");
    assert_eq!((states(&world.run("").json()), world.starts()), ("a:landed".to_owned(), "a".to_owned()));
}

#[test]
#[ignore = "slow: many commands"]
fn work_that_only_the_remote_has_starts_no_dependant_without_it() {
    let world = World::with_origin();
    world.task("a", "", &format!("{COMMIT}; exit 1"));
    world.task("b", "needs: a", "cp a b");
    world.run("").exits(3);
    world.sh_in("a", "git push -q origin HEAD:main");
    let answer = world.run("").json_exiting(3);
    assert_eq!(states(&answer), "a:conflict b:skipped");
    assert_has(&task(&answer, "a")["reason"], "pull");
    world.sh("git pull -q");
    assert_eq!((states(&world.run("").json()), world.starts()), ("a:landed b:landed".to_owned(), "a b".to_owned()));
}

#[test]
#[ignore = "slow: many commands"]
fn into_also_takes_the_work_that_an_earlier_run_left() {
    let world = World::new();
    let before = world.rev("main");
    world.task("a", "", COMMIT);
    world.task("b", "needs: a", "cp a b");
    world.run("--verify '! ls a'").exits(3);
    assert_eq!(states(&world.run("--into feature").json()), "a:landed b:landed");
    assert_eq!(world.rev("main"), before);
    assert!(world.worktree_names().is_empty());
}

#[test]
#[ignore = "slow: many commands"]
fn a_worktree_that_is_removed_while_it_waits_for_the_queue_stops_nothing_else() {
    let world = World::new();
    // Once the worktree is gone, its name leads to this branch.
    world.sh("git switch -qc a && git commit -q --allow-empty -m Unrelated && git switch -q main");
    world.task("a", "", COMMIT);
    world.task("b", "needs: a", "touch b");
    world.worked("other", "touch other");
    let land = world.boop("land other --verify").arg(format!("echo >\"$TEST_ROOT/checking\"; {GATE}")).start();
    world.await_line("../checking");
    let run = world.script("exec git boop run tasks --agent shell --json 2>../said").start();
    eventually("the run to queue", || world.exists("../said") && world.read("../said").contains("waiting for another"));
    eventually("a to go", || world.boop("cleanup --force a").json()["removed"][0]["name"] == "a");
    world.open_gate();
    assert_eq!(Ran::of(land).code, Some(0));
    let ran = Ran::of(run);
    assert_eq!((ran.code, states(&ran.json())), (Some(3), "a:stopped b:skipped".to_owned()));
    assert_eq!(world.sh("git branch --merged main a"), "");
}

#[test]
fn a_branch_that_the_agent_renames_is_followed() {
    let world = World::new();
    world.task("a", "", &format!("git branch -m good; {COMMIT}; git branch -m better"));
    world.task("b", "", "git branch -m idle");
    // git moves every reflog through one temporary file, so two renames at once can swap them.
    let answer = world.run("--jobs 1").json_exiting(3);
    assert_eq!(states(&answer), "a:landed b:failed");
    assert_eq!(task(&answer, "a")["branch"], "better");
    assert_eq!(world.branches(), ["idle", "main"]);
}

#[test]
#[ignore = "slow: each way"]
fn work_that_is_spoilt_while_it_waits_for_the_queue_does_not_land() {
    let send = "git boop send b more; git boop wait b || true";
    for (then, meddling, expected) in [
        ("echo half >b; exit 1", send, "b:failed c:skipped"),
        ("rm b", send, "b:failed c:skipped"),
        ("", "git -C .worktrees/b stash -qu", "b:failed c:skipped"),
        ("echo more >b", send, "b:landed c:landed"),
    ] {
        let world = World::new();
        world.task("a", "", "touch a");
        let first = "until test -e $TEST_ROOT/checking; do sleep 0.02; done; echo good >b";
        world.task("b", "", &format!("if test -e b; then :; {then}\nelse {first}; fi"));
        world.task("c", "needs: b", "cp b c");
        let run = world.run("--json --verify").arg(format!("touch $TEST_ROOT/checking; {GATE}")).start();
        eventually("the run to hear of b's end", || {
            world.sh("cat .git/boop/runs/*/tasks/*.json 2>/dev/null | grep -c '\"ended\": \"' || true") == "2"
        });
        world.sh(meddling);
        world.open_gate();
        assert_eq!(states(&Ran::of(run).json()), format!("a:landed {expected}"), "{then}");
        assert_eq!(world.sh("cat b 2>/dev/null || true"), if expected.contains("failed") { "" } else { "more" });
    }
}

#[test]
#[ignore = "slow: many commands"]
fn a_rejected_task_whose_resumed_worker_fails_does_not_land_in_the_next_run() {
    let world = World::new();
    world.task("a", "", "test ! -e bad || { rm bad; echo half >a; exit 1; }; touch a bad");
    let run = || states(&world.run("--verify 'test ! -e bad'").json_exiting(3));
    assert_eq!(run(), "a:verify-failed");
    world.sh("git boop resume a; git boop wait a || true");
    assert_eq!((run().as_str(), world.exists("a")), ("a:failed", false));
}

#[test]
#[ignore = "slow: each way"]
fn a_run_says_when_the_target_has_lost_what_a_task_needs() {
    let bring_back = "git boop revert a; git boop revert $(git rev-parse main)";
    for (then, is_lost) in [("git boop revert a", true), ("git reset -q --hard main~", true), (bring_back, false)] {
        let world = World::new();
        world.task("a", "", "touch a");
        world.run("").ok();
        world.sh(then);
        world.task("b", "needs: a", "touch b");
        let said = world.run("").ok().stderr;
        assert_eq!(said.contains("main seems to lack the work of a"), is_lost, "{then}: {said}");
    }
}

#[test]
#[ignore = "slow: many commands"]
fn a_failed_attempt_comes_back_under_a_new_name_after_the_next_has_landed() {
    let world = World::new();
    world.task("a", "", "test -e $TEST_ROOT/gate || { echo half >notes; exit 1; }; touch a");
    world.run("").exits(3);
    world.open_gate();
    world.run("").ok();
    world.sh("git boop undo a; git boop undo a --as old");
    assert_eq!(world.read(".worktrees/old/notes"), "half\n");
}

#[test]
#[ignore = "slow: each way"]
fn work_that_cancels_out_has_not_landed_though_the_target_has_moved() {
    let revert = "git -C .worktrees/a revert --no-edit HEAD";
    for (flags, then) in [("--fix", "true"), ("", revert), ("", &format!("{revert}; git boop sync a"))] {
        let world = World::new();
        let move_main = "touch $BOOP_MAIN/other; git -C $BOOP_MAIN add other; git -C $BOOP_MAIN commit -qm Other";
        world.task("a", "", &format!("if test -e a; then rm a; else {COMMIT}; {move_main}; fi"));
        world.task("b", "needs: a", "touch b");
        let run = || states(&world.run(&format!("{flags} --verify 'test ! -e a'")).json_exiting(3));
        let first = run();
        world.sh(then);
        assert_eq!(if flags.is_empty() { run() } else { first }, "a:failed b:skipped", "{flags} {then}");
        assert_eq!(world.sh("git log -1 --format=%s"), "Other");
        let items = world.boop("report").json()["items"].take();
        assert_eq!((&items[0]["needs_attention"], &items[1]["outcome"]), (&true.into(), &"skipped".into()), "{items}");
    }
}

#[test]
#[ignore = "slow: many commands"]
fn a_task_that_has_merged_its_own_squash_has_landed() {
    let world = World::new();
    world.task("a", "", &format!("{COMMIT}; exit 1"));
    world.run("").exits(3);
    world.sh("touch a more; git add a more; git commit -qm Squashed; git boop sync a");
    world.commit("a", "edited\n");
    assert_eq!((states(&world.run("").json()), world.starts()), ("a:landed".to_owned(), "a".to_owned()));
}

#[test]
#[ignore = "slow: many commands"]
fn a_fix_that_drops_all_of_the_work_in_its_merge_fails_the_task() {
    let world = World::new();
    let work = "echo mine >README; echo theirs >$BOOP_MAIN/README; git -C $BOOP_MAIN commit -qam Theirs";
    world.task("a", "", &format!("if [ $BOOP_PHASE = fix ]; then git checkout main README; else {work}; fi"));
    assert_eq!(states(&world.run("--fix").json_exiting(3)), "a:failed");
    assert_eq!(world.sh("git log -1 --format=%s"), "Theirs");
}

#[test]
#[ignore = "slow: many commands"]
fn reverting_what_only_the_remote_has_is_work() {
    let world = World::with_origin();
    world.sh("git clone -q ../origin.git ../other; cd ../other; touch bad; git add .; git commit -qm Bad; git push -q");
    world.task("a", "", "git revert --no-edit HEAD");
    assert_eq!(states(&world.run("--push").json()), "a:landed");
    assert_eq!(world.sh("git -C ../origin.git ls-tree --name-only main bad"), "");
}

#[test]
fn a_failed_task_that_was_landed_by_hand_needs_nobody_once_that_is_old_news() {
    let world = World::new();
    world.task("a", "", &format!("{COMMIT}; exit 1"));
    world.run("").exits(3);
    world.boop("land a").ok();
    assert_eq!(world.boop("report --since 1ms").json()["items"], serde_json::json!([]));
}
