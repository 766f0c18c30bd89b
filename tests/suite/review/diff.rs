//! `diff`.

use serde_json::json;

use crate::support::{World, assert_has, column};

const ALL_KINDS: &str = "M\tREADME\nA\tcommitted\nA\tstaged\nA\tuntracked é\n";

/// `w` has work of every kind, and the target has moved on.
fn with_work() -> World {
    let world = World::new();
    world.sh("git config core.quotePath false; echo SECRET=1 >.env");
    world.worked("w", "echo one >committed");
    world
        .sh_in("w", "echo more >>README; echo two >staged; git add staged; echo three >'untracked é'; touch x.ignored");
    world.commit("later", "later\n");
    world
}

fn files(world: &World, arguments: &str) -> String {
    world.boop(&format!("diff --name-status {arguments}")).ok().stdout
}

#[test]
fn it_shows_all_that_would_land_and_changes_no_index_and_no_object() {
    let world = with_work();
    let state = || world.sh("cksum .git/index .git/worktrees/*/index; git count-objects");
    let before = state();
    assert_eq!(files(&world, "w"), ALL_KINDS);
    assert_eq!(world.boop("diff --name-status").at(world.worktree("w")).ok().stdout, ALL_KINDS);
    let diff = world.boop("diff w").json()["diffs"][0].take();
    assert_eq!((&diff["lines"], &diff["landed"]), (&json!({"added": 4, "removed": 0}), &json!(false)));
    assert_has(&diff["output"], "+three");
    assert_eq!(state(), before);

    world.boop("land w --commit").ok();
    assert_eq!(world.sh("git diff --name-status main^ main") + "\n", ALL_KINDS);
}

#[test]
fn options_and_paths_go_to_git() {
    let world = with_work();
    for arguments in ["w -- README", "w README", "w -S more", "w --diff-filter=M"] {
        assert_eq!(files(&world, arguments), "M\tREADME\n", "{arguments}");
    }
    assert_has(world.boop("diff w --stat").ok().stdout, "4 files changed, 4 insertions(+)");
    assert_has(world.boop("diff w --color=always").ok().stdout, "\x1b[32m+");
    world.boop("diff w --exit-code").exits(1);
    world.boop("diff w --no-such-option").exits(2);
    world.boop("diff nobody").fails(1, "no worktree or branch called 'nobody'");
}

#[test]
fn two_names_give_one_against_the_other_and_none_gives_each_in_turn() {
    let world = World::new();
    world.worked("a", "echo same >both; echo a >only");
    world.worked("b", "echo same >both");
    world.sh_in("b", "echo b >only");
    world.boop("worktree add idle").ok();
    assert_eq!(files(&world, "a b"), "M\tonly\n");
    assert_eq!(files(&world, ""), "==== a ====\nA\tboth\nA\tonly\n==== b ====\nA\tboth\nA\tonly\n");
    world.boop("land a").ok();
    assert_eq!(column(&world.boop("diff").json()["diffs"], "name"), ["b"]);
}

#[test]
#[ignore = "slow: each strategy"]
fn what_has_landed_is_shown_for_good() {
    for strategy in ["merge", "squash", "rebase"] {
        let world = with_work();
        world.boop(&format!("land w --commit --strategy {strategy}")).ok();
        world.commit("latest", "x\n");
        assert_eq!(files(&world, "w"), ALL_KINDS, "{strategy}");
        world.sh_in("w", "touch since");
        assert_eq!(files(&world, "w"), "A\tsince\n", "{strategy}");
        world.sh_in("w", "rm since");
        for step in ["cleanup", "cleanup --purge"] {
            world.boop(step).ok();
            assert_eq!(files(&world, "w"), ALL_KINDS, "{strategy}, after {step}");
        }
    }
}

#[test]
fn quiet_prints_nothing_and_answers_by_its_exit_code() {
    let world = with_work();
    for arguments in ["--quiet", "-q w", "w --quiet", "w -q"] {
        assert_eq!(world.boop(&format!("diff {arguments}")).exits(1).stdout, "", "{arguments}");
    }
    world.boop("diff --quiet w -- no-such-file").ok();
}

#[test]
fn what_was_thrown_away_is_shown_with_its_uncommitted_part() {
    let world = with_work();
    world.boop("worktree remove --force w").ok();
    assert_eq!(files(&world, "w"), ALL_KINDS);
}

#[test]
#[ignore = "needs script, for a terminal"]
fn on_a_terminal_all_go_through_one_pager_in_colour() {
    let world = with_work();
    world.worked("other", "touch other");
    world.sh("git config pager.diff 'echo started >>$TEST_ROOT/paged; cat >>$TEST_ROOT/paged'");
    world.script("script -qec 'git boop diff' /dev/null").env("TERM", "xterm").ok();
    let paged = world.read("../paged");
    assert_eq!((paged.matches("started").count(), paged.matches("==== ").count()), (1, 2), "{paged}");
    assert_has(paged, "\x1b[32m+");
}
