//! `revert`, and a history that stays readable.

use super::{assert_settled, branch, branches_adding, extend, follow, land_one, outcomes};
use crate::support::{World, assert_has, column};

#[test]
fn a_branch_that_has_merged_the_target_does_not_take_landings_off_its_first_parent_line() {
    let world = World::new();
    branches_adding(&world, "a b");
    world.boop("land a").ok();
    extend(&world, "b", "git merge -q --no-edit main");
    world.boop("land b").ok();
    assert_eq!(world.sh("git log --first-parent --format=%s -2"), "Merge branch 'b' into main\nAdd a");
    assert_eq!(world.rev("main^{tree}"), world.rev("refs/heads/b^{tree}"));
}

#[test]
#[ignore = "slow: many commands"]
fn any_landing_comes_out_whole_under_every_strategy_and_undo_puts_it_back() {
    for (strategy, name, left) in
        [("merge", "a", "b c"), ("merge", "b", "a a2 c"), ("squash", "a", "b c"), ("rebase", "a", "b c")]
    {
        let world = World::new();
        branches_adding(&world, "a b c");
        extend(&world, "a", "touch a2");
        world.boop(&format!("land a b c --cleanup --strategy {strategy}")).ok();
        let before = world.rev("main");
        let report = world.boop(&format!("revert {name} --verify 'echo $(ls) >$TEST_ROOT/checked'")).json();
        assert_eq!(outcomes(&report), ["landed"]);
        assert_eq!([world.sh("echo $(ls)"), world.sh("cat ../checked")], [0, 1].map(|_| format!("README {left}")));
        assert_eq!(
            (world.sh("git log -1 --format='%s, %an'"), world.rev("main^")),
            (format!("Revert {name}, Tester"), before.clone())
        );
        assert_has(world.boop("undo").ok().stdout, &format!("the revert of {name}"));
        assert_eq!(world.rev("main"), before);
        assert_settled(&world);
    }
}

#[test]
fn repeating_it_takes_out_nothing_more_and_reverting_the_revert_brings_the_work_back() {
    let world = World::new();
    branches_adding(&world, "a");
    world.boop("land a --strategy squash").ok();
    extend(&world, "a", "touch more");
    world.sh("git boop land a; git boop cleanup --purge");
    assert_has(world.boop("revert a -n").ok().stdout, "would-revert");
    world.boop("revert a -m 'Too early'").ok();
    assert_has(world.boop("revert a").ok().stdout, "has reverted it already");
    assert_eq!(world.sh("git log -1 --format=%s; echo $(ls)"), "Too early\nREADME a");

    let result = land_one(&world, "a", 0, "up-to-date");
    assert_eq!(result["code"], "reverted");
    follow(&world, &result, "");
    assert_eq!(world.sh("echo $(ls)"), "README a more");
    assert!(land_one(&world, "a", 0, "up-to-date")["code"].is_null());
    assert_has(world.boop("status --events").ok().stdout, r#""state":"reverted""#);
}

#[test]
#[ignore = "slow: many commands"]
fn a_revert_that_breaks_the_check_or_conflicts_moves_nothing_and_its_steps_work() {
    let world = World::new();
    branches_adding(&world, "library");
    world.boop("land library").ok();
    branch(&world, "user", "touch user");
    world.boop("land user").ok();
    let before = world.rev("main");
    let report = world
        .boop("revert library --verify '[ ! -e user ] || [ -e library ] || [ -e $TEST_ROOT/mended ]'")
        .json_exiting(3);
    assert_eq!((outcomes(&report), world.rev("main")), (vec!["verify-failed".to_owned()], before));
    assert_has(&report["results"][0]["next_steps"][0], "which may be user");
    follow(&world, &report["results"][0], "touch $TEST_ROOT/mended");
    assert_eq!(world.sh("echo $(ls)"), "README user");

    world.commit("user", "edited\n");
    assert_eq!(outcomes(&world.boop("revert user").json_exiting(3)), ["conflict"]);
}

#[test]
fn a_pushed_landing_is_reverted_on_the_remote() {
    let world = World::with_origin();
    branches_adding(&world, "a");
    world.boop("land a --push").ok();
    world.boop("undo").fails(1, "git boop revert a");
    world.boop("revert a --push").ok();
    assert_eq!(world.sh("git -C ../origin.git ls-tree --name-only main"), ".gitignore\nREADME");
}

#[test]
fn what_never_landed_or_was_undone_is_not_found() {
    let world = World::new();
    branches_adding(&world, "a");
    world.boop("revert a").fails(1, "no target has a landing called 'a'");
    world.sh("git boop land a; git boop undo");
    world.boop("revert a").fails(1, "no target has a landing called 'a'");
    world.boop("revert").arg(world.rev("main")).fails(1, "`git revert` takes out any other");
}

#[test]
fn a_revert_that_conflicts_is_never_taken_for_done() {
    let world = World::new();
    branch(&world, "a", "echo a >>README");
    world.sh("git boop land a; git boop revert a; git boop revert $(git rev-parse main)");
    world.commit("README", "hello\na\nnext\n");
    assert_eq!(outcomes(&world.boop("revert a").json_exiting(3)), ["conflict"]);
}

#[test]
fn a_union_rule_takes_the_landings_own_lines_out() {
    let world = World::new();
    world.configure("land.resolve.README = 'union'");
    for name in ["a", "b", "c"] {
        branch(&world, name, &format!("echo {name} >>README"));
    }
    world.sh("git boop land a b c; git boop revert b");
    assert_eq!(world.read("README"), "hello\na\nc\n");
    world.commit("README", "hello\na\nc\na\n");
    assert_eq!(outcomes(&world.boop("revert a").json_exiting(3)), ["conflict"]);
}

#[test]
fn what_the_branch_had_pulled_from_the_remote_stays() {
    for (pull, local) in [("--rebase", "true"), ("--no-rebase --no-edit", "git commit -q --allow-empty -m Local")] {
        let world = World::with_origin();
        world.worked("w", "touch own");
        world.sh("git clone -q ../origin.git ../other; cd ../other; touch theirs; git add .; git commit -qm Theirs; git push -q");
        world.sh_in("w", &format!("git pull -q {pull} origin main"));
        world.sh(&format!("{local}; git boop land w; git push -q; git boop revert w"));
        assert_eq!(world.sh("echo $(ls)"), "README theirs");
    }
}

#[test]
fn work_that_was_gathered_on_a_branch_comes_out_of_where_that_landed() {
    let world = World::new();
    branches_adding(&world, "a");
    world.sh("git branch night; git boop land a --into night; git boop land night");
    let reported = || column(&world.boop("report").json()["items"], "outcome");
    world.boop("revert a --into night").ok();
    assert_eq!(reported(), ["reverted", "landed"]);
    world.boop("revert a -m Out").ok();
    assert!(!world.exists("a"));
    assert_eq!(reported(), ["reverted", "reverted"]);
    world.sh("git boop revert $(git rev-parse main)");
    assert_eq!((world.exists("a"), reported()[1].as_str()), (true, "landed"));
}

#[test]
fn work_that_a_person_has_merged_onwards_comes_out_of_the_default_target() {
    let world = World::new();
    branches_adding(&world, "a");
    world.sh("git branch night; git boop land a --into night; git merge -q night; git boop revert a; test ! -e a");
}

#[test]
fn the_steps_by_hand_take_out_what_does_not_conflict() {
    let world = World::new();
    world.worked("w", "echo a >new; touch other");
    world.boop("land w").ok();
    world.commit("new", "a\nb\n");
    let verdict = world.boop("revert w").json_exiting(3)["results"][0].take();
    let steps = verdict["next_steps"].as_array().unwrap().iter().map(|step| step.as_str().unwrap());
    // The cherry-pick stops at the conflict, which is left as the later commit has it.
    world.sh(&format!("set +e\n{}", Vec::from_iter(steps).join("\n")));
    assert_eq!(world.sh("echo $(ls)"), "README new");
}

#[test]
fn what_a_child_in_a_stack_had_pulled_stays_too() {
    let world = World::with_origin();
    world.worked("parent", "touch below");
    world.sh(
        "git clone -q ../origin.git ../other; cd ../other; touch theirs; git add .; git commit -qm Theirs; git push -q",
    );
    world.boop("worktree add child --base parent").ok();
    world.sh_in("child", "touch own; git add own; git commit -qm Own; git pull -q --no-rebase --no-edit origin main");
    world.sh("git boop land child; git boop land parent --push; git boop revert child --push");
    assert_eq!(world.sh("echo $(ls)"), "README below theirs");
}

#[test]
fn each_revert_of_a_revert_says_which_way_it_went() {
    let world = World::new();
    branches_adding(&world, "a");
    world.boop("land a").ok();
    for (subject, is_there) in [("Revert a", false), ("Bring back a", true), ("Revert a", false)] {
        let said = world.boop(&format!("revert {}", world.rev("main"))).ok().stdout;
        assert_eq!((world.sh("git log -1 --format=%s").as_str(), world.exists("a")), (subject, is_there));
        assert_eq!(said.contains("the work is back"), is_there, "{said}");
        assert_eq!(land_one(&world, "a", 0, "up-to-date")["code"].is_null(), is_there);
    }
    follow(&world, &land_one(&world, "a", 0, "up-to-date"), "");
    assert!(world.exists("a"));
}
