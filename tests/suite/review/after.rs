//! `spawn --after`.

use serde_json::json;

use super::{outcomes, spawn, world};
use crate::land::follow;
use crate::support::{GATE, World, assert_has};

const COMMIT: &str = "git add -A; git commit -qm \"Work of $BOOP_NAME\"";

/// `second` is done on top of `first`.
fn with_a_pair() -> World {
    let world = world();
    spawn(&world, "first", &format!("echo one >one; {COMMIT}"));
    spawn(&world, "second --after first --wait", &format!("cp one two; {COMMIT}"));
    world
}

#[test]
fn it_waits_and_then_starts_on_all_that_the_other_has_left() {
    let world = world();
    world.sh("git branch release");
    spawn(&world, "first --base release", &format!("{GATE}echo one >one; {COMMIT}; echo loose >loose"));
    spawn(&world, "second --after .worktrees/first", &format!("cat one loose >two; {COMMIT}"));
    let waiting = world.status("second");
    assert_eq!((&waiting["state"], &waiting["after"]), (&json!("queued"), &json!(["first"])));
    assert_has(&waiting["reason"], "first");
    world.open_gate();
    world.boop("wait").ok();
    let done = world.status("second");
    assert_eq!((&done["target"], &done["ahead"], &done["conflicts"]), (&json!("release"), &json!(1), &json!([])));
    assert_eq!(world.boop("diff second --name-only").ok().stdout, "two\n");
    world.boop("land --all").ok();
    assert_eq!(world.sh("git show release:two"), "one\nloose");
}

#[test]
fn it_is_blocked_when_the_other_ends_badly_and_resume_waits_again() {
    let world = world();
    spawn(&world, "first", &format!("say hello; [ $1 ]; {GATE}touch one; {COMMIT}"));
    spawn(&world, "second --after first", "cp one two");
    world.boop("wait").exits(3);
    let blocked = world.status("second");
    assert_eq!((&blocked["state"], &blocked["code"]), (&json!("blocked"), &json!("dependency")));
    world.boop("resume first").ok();
    assert_eq!(world.boop("resume second").json()["worktrees"][0]["state"], "queued");
    world.open_gate();
    world.boop("wait").ok();
    assert!(world.exists(".worktrees/second/two"));
}

#[test]
fn it_lands_only_with_or_after_what_it_builds_on() {
    let world = with_a_pair();
    let refused = world.boop("land second").json_exiting(1)["results"][0].take();
    assert_eq!(refused["code"], "dependency-not-landed");
    assert_eq!(outcomes(&world, "land second first -n", 0), ["second would-land", "first would-land"]);
    let failing = "land second first --verify 'test -e two -o ! -e one'";
    assert_eq!(outcomes(&world, failing, 3), ["second refused", "first verify-failed"]);
    assert!(!world.exists("one"));
    assert_eq!(outcomes(&world, "land second first", 0), ["second landed", "first landed"]);
}

#[test]
fn the_report_offers_to_land_it_together_with_what_it_builds_on() {
    let world = with_a_pair();
    spawn(&world, "third --after second --wait", "cp two three");
    let offered = || {
        let items = world.boop("report").json()["items"].take();
        let third = items.as_array().unwrap().iter().find(|item| item["name"] == "third").unwrap();
        third["next_steps"][0].as_str().unwrap().to_owned()
    };
    assert_eq!(offered(), "git boop land first second third --commit");
    world.boop("land first").ok();
    assert_eq!(offered(), "git boop land second third --commit");
    world.sh(&offered());
    assert_eq!(world.read("three"), "one\n");
}

#[test]
#[ignore = "slow: each strategy"]
fn each_strategy_lands_each_ones_work_once() {
    for strategy in ["merge", "squash", "rebase"] {
        let world = with_a_pair();
        world.commit("later", "x\n");
        world.boop(&format!("land first --cleanup --strategy {strategy}")).ok();
        assert_eq!(world.boop("diff second --name-only").ok().stdout, "two\n", "{strategy}");
        world.boop(&format!("land second --cleanup --strategy {strategy}")).ok();
        assert_eq!(world.sh("git log --no-merges --format=%s -- one two").lines().count(), 2, "{strategy}");
        world.assert_nothing_made();
    }
}

#[test]
#[ignore = "slow: many commands"]
fn several_are_merged_and_a_conflict_between_them_blocks_it() {
    let world = world();
    for (name, file) in [("a", "one"), ("b", "two"), ("c", "two")] {
        spawn(&world, name, &format!("echo {name} >{file}; {COMMIT}"));
    }
    spawn(&world, "fine --after a --after b --wait", "cat one two >both");
    assert_eq!(world.read(".worktrees/fine/both"), "a\nb\n");
    world.boop("spawn torn --after b --after c --wait -m true").exits(3);
    assert_has(&world.status("torn")["reason"], "conflicts in two");

    world.boop("land a --cleanup").ok();
    spawn(&world, "late --after a --wait", "test -e one");
}

#[test]
fn refusals_make_nothing_and_needs_gets_a_warning() {
    let world = world();
    world.boop("spawn w --after nobody -m true").fails(1, "nobody");
    world.boop("spawn w --after w -m true").fails(1, "cannot come after itself");
    world.assert_nothing_made();
    world.write("../task.md", "\u{feff}---\r\nneeds: [other]\r\n---\r\ntrue");
    assert_has(world.boop("spawn ../task.md -n").ok().stderr, "ignores the `needs:`");
}

#[test]
fn commits_that_the_other_has_rewritten_do_not_land_with_it() {
    let world = with_a_pair();
    world.sh_in("first", "git mv one better; git commit -q --amend -m Better");
    let results = world.boop("land first second").json_exiting(1)["results"].take();
    assert_eq!(results[1]["code"], "dependency-not-landed");
    world.boop("sync second").exits(1);
    follow(&world, &results[1], "");
    assert_eq!(world.sh("git log --format=%s; ls"), "Work of second\nBetter\nChange README\nREADME\nbetter\ntwo");
}

#[test]
#[ignore = "slow: each strategy"]
fn what_the_other_has_done_since_is_no_conflict() {
    for strategy in ["merge", "squash", "rebase"] {
        let world = with_a_pair();
        world.sh_in("first", "echo later >one; git commit -qam Later");
        world.commit("other", "x\n");
        world.boop(&format!("land first --strategy {strategy}")).ok();
        assert_eq!(outcomes(&world, "sync second -n", 0), ["second would-sync"]);
        world.boop(&format!("land second --strategy {strategy}")).ok();
        assert_eq!(world.sh("cat one two"), "later\none", "{strategy}");
    }
}

#[test]
#[ignore = "slow: many commands"]
fn a_namesake_or_a_reverted_landing_does_not_stand_for_the_other() {
    let namesake = "git boop worktree remove --force first; git boop spawn first --wait -m 'touch new'; git boop land first --commit";
    for script in [namesake, "git boop land first; git boop revert first"] {
        let world = with_a_pair();
        world.sh(script);
        assert_eq!(outcomes(&world, "land second", 1), ["second refused"]);
    }
}

#[test]
fn nothing_is_built_on_unresolved_conflicts() {
    let world = world();
    let task = "echo 1 >README; git stash -q; echo 2 >README; git commit -qam Two; git stash pop || say Done";
    spawn(&world, "a --wait", task);
    spawn(&world, "b --after a", "touch b; say Done");
    world.boop("wait b").exits(3);
    assert_has(&world.status("b")["reason"], "unresolved conflicts: README");
    assert_eq!(world.sh_in("a", "git show HEAD:README"), "2");
    let item = world.boop("report").json()["items"][0].take();
    assert_eq!((&item["name"], &item["outcome"]), (&json!("a"), &json!("conflict")));
}

#[test]
#[ignore = "slow: many commands"]
fn a_commit_that_the_other_has_dropped_does_not_come_back_by_a_rebase() {
    let world = world();
    spawn(&world, "first", &format!("touch good; {COMMIT}; touch bad; {COMMIT}"));
    spawn(&world, "second --after first --wait", &format!("touch own; {COMMIT}"));
    world.commit("other", "x\n");
    assert_eq!(outcomes(&world, "sync second --rebase", 1), ["second refused"]);
    world.sh_in("first", "git reset -q --hard HEAD~");
    let results = world.boop("land first second").json_exiting(1)["results"].take();
    follow(&world, &results[1], "");
    assert_eq!(world.sh("echo $(ls)"), "README good other own");
}

#[test]
#[ignore = "slow: many commands"]
fn an_earlier_landing_does_not_stand_for_later_work_that_was_rebased() {
    let world = world();
    spawn(&world, "first --wait", &format!("touch early; {COMMIT}"));
    world.boop("land first").ok();
    world.sh_in("first", "touch lib; git add lib; git commit -qm Lib");
    spawn(&world, "second --after first --wait", &format!("touch own; {COMMIT}"));
    world.commit("other", "x\n");
    assert_eq!(outcomes(&world, "sync --rebase", 1), ["first synced", "second refused"]);
    assert_eq!(outcomes(&world, "land second", 1), ["second refused"]);

    world.sh_in("first", "git reset -q --hard main");
    world.sh("git boop sync second --rebase; git boop land second");
    assert!(world.exists("own") && !world.exists("lib"));
}

#[test]
fn a_merge_that_was_left_open_needs_a_person_though_no_file_differs() {
    let world = world();
    spawn(&world, "a --wait", &format!("touch own; {COMMIT}"));
    world.commit("other", "x\n");
    world.sh_in("a", "git merge -q --no-commit -s ours main");
    assert_has(&world.boop("report").json()["items"][0]["reason"], "a merge is in progress");
}

#[test]
fn a_commit_that_the_other_has_dropped_can_be_left_behind_once_that_is_cleaned_up() {
    let world = world();
    spawn(&world, "first --wait", &format!("touch good; {COMMIT}"));
    world.boop("land first").ok();
    world.sh_in("first", "touch bad; git add bad; git commit -qm Bad");
    spawn(&world, "second --after first --wait", &format!("touch own; {COMMIT}"));
    world.sh_in("first", "git reset -q --hard HEAD~");
    world.boop("cleanup first").ok();
    follow(&world, &world.boop("land second").json_exiting(1)["results"][0], "");
    assert_eq!(world.sh("echo $(ls)"), "README good own");
}
