//! The check: where it runs, what it costs, and whom it blames.

use serde_json::json;

use super::{assert_settled, branch, branches_adding, follow, land_one, numbered, outcomes, with_submodule};
use crate::support::{GATE, Ran, World, assert_has, is_alive};

#[test]
fn runs_on_the_very_commit_in_a_seeded_worktree_outside_the_main_one() {
    let world = World::new();
    world.configure("[hooks]\nsetup = 'echo done >setup.ignored'\n");
    world.write(".env", "SECRET=1\n");
    world.worked("work", "echo work >work");
    world.commit("moved", "on\n");
    let check = "{ git rev-parse HEAD; pwd -P; echo $HTTP_PORT; cat setup.ignored .env; } >\"$TEST_ROOT/seen\"";
    let report = world.boop("land work --verify").arg(check).json();

    let seen = world.read("../seen");
    let lines: Vec<_> = seen.lines().collect();
    assert_eq!([lines[0], lines[3]], [&world.rev("main"), "done"]);
    assert_eq!(report["results"][0]["commit"], lines[0]);
    assert!(!std::path::Path::new(lines[1]).starts_with(&world.main));
    assert_ne!(world.status("work")["ports"]["HTTP_PORT"], lines[2].parse::<u16>().unwrap());
    assert_has(&seen, "SECRET=1");
    assert_has(&seen, &format!("HTTP_PORT={}", lines[2]));
}

#[test]
fn stays_outside_when_the_cache_directory_is_inside_the_checkout() {
    let world = World::new();
    branches_adding(&world, "work");
    let check = "case $PWD in \"$BOOP_MAIN\"/*) exit 1; esac";
    let land = world.boop("land work --verify").arg(check).env("XDG_CACHE_HOME", world.main.join("cache"));
    assert_eq!(outcomes(&land.json()), ["landed"]);
}

#[test]
fn keeps_ignored_caches_and_nothing_else_between_runs() {
    let world = World::new();
    branches_adding(&world, "a b c");
    land_one(&world, "a --verify 'touch cache.ignored litter; echo spoilt >README'", 0, "landed");
    land_one(&world, "b --verify 'test -e cache.ignored && test ! -e litter && grep hello README'", 0, "landed");
    world.sh("rm -r ../home/.cache");
    land_one(&world, "c --verify 'test -e c && test ! -e cache.ignored'", 0, "landed");
    assert_eq!(world.sh("git worktree list | wc -l"), "2");
}

#[test]
#[ignore = "slow: many commands"]
fn a_failure_shows_the_tail_and_logs_everything() {
    let world = World::new();
    world.worked("work", "echo bad >bad");
    world.configure("[land]\nverify = 'test ! -e bad || { seq 1000 1099; echo oops >&2; exit 7; }'\n");
    let before = world.sh("git for-each-ref refs/heads");
    let shown = world.boop("land work").exits(3).stdout;
    assert_has(&shown, "exit code 7");
    assert_has(&shown, "| 1099\n    | oops");
    assert!(!shown.contains("| 1000"));

    let result = land_one(&world, "work", 3, "verify-failed");
    assert!(world.read(result["check"]["log"].as_str().unwrap()).starts_with("1000\n"));
    assert_eq!(world.sh("git for-each-ref refs/heads"), before);
    land_one(&world, "work --no-verify", 0, "landed");
}

#[test]
#[ignore = "slow: many commands"]
fn a_check_that_hangs_is_ended_with_its_children() {
    let world = World::new();
    branches_adding(&world, "hang");
    world.configure("[land]\ntimeout = '3s'\n");
    let check = "test ! -e hang || { sleep 600 & echo $! >\"$TEST_ROOT/pid\"; wait; }";
    let result = land_one(&world, &format!("hang --verify '{check}'"), 3, "verify-failed");
    assert_has(&result["reason"], "timed out after 3s");
    assert!(!is_alive(world.await_line("../pid")));
}

#[test]
fn a_server_that_the_check_leaves_is_ended() {
    let world = World::new();
    branches_adding(&world, "work");
    land_one(&world, "work --verify 'sleep 600 & echo $! >\"$TEST_ROOT/pid\"'", 0, "landed");
    assert!(!is_alive(world.await_line("../pid")));
}

#[test]
fn a_target_that_moved_meanwhile_is_merged_and_checked_again() {
    let world = World::new();
    branches_adding(&world, "work");
    let check = "git rev-parse HEAD >\"$TEST_ROOT/last\"; cd \"$BOOP_MAIN\"
        test -e mine || { echo mine >mine; git add mine; git commit -qm Mine; }";
    let report = world.boop("land work --verify").arg(check).json();
    assert_eq!((outcomes(&report), &report["verify_runs"]), (vec!["landed".to_owned()], &json!(2)));
    assert_eq!(world.await_line("../last"), world.rev("main"));
    assert_eq!(world.sh("cat mine work"), "mine\nwork");
    assert_settled(&world);
}

#[test]
#[ignore = "slow: many commands"]
fn sixteen_good_branches_cost_one_run_and_one_bad_among_them_at_most_ten() {
    let world = World::new();
    let (names, start) = (numbered("b", 16).join(" "), world.rev("main"));
    branches_adding(&world, &names);
    for bad in [None, Some(0), Some(7), Some(15)] {
        world.sh(&format!("git reset -q --hard {start}; : >../runs"));
        let check = format!("echo >>\"$TEST_ROOT/runs\"; test ! -e b{}", bad.unwrap_or(99));
        let report = world.boop(&format!("land {names} --verify")).arg(check).json_exiting(bad.map_or(0, |_| 3));
        let expected: Vec<_> = (0..16).map(|n| if Some(n) == bad { "verify-failed" } else { "landed" }).collect();
        assert_eq!(outcomes(&report), expected);
        let runs = world.read("../runs").len();
        assert_eq!(report["verify_runs"], runs);
        assert!(runs <= bad.map_or(1, |_| 10), "{runs} runs for {bad:?}");
        assert_eq!(world.sh("ls b* | wc -l"), bad.map_or("16", |_| "15"));
    }
}

#[test]
fn a_batch_of_one_checks_every_landing_alone() {
    let world = World::new();
    branches_adding(&world, "a b c");
    world.boop("land a b c --batch 1 --verify 'git rev-parse HEAD >>\"$TEST_ROOT/seen\"'").ok();
    assert_eq!(world.await_line("../seen"), world.sh("git rev-parse main~2 main~1 main"));
}

#[test]
#[ignore = "slow: every strategy"]
fn of_two_that_fail_only_together_the_later_is_blamed_and_can_be_mended() {
    for strategy in ["merge", "squash", "rebase"] {
        let world = World::new();
        world.worked("a", "echo a >a");
        world.worked("b", "echo b >b");
        let report = world.boop(&format!("land --all --strategy {strategy} --verify '! ls a b'")).json_exiting(3);
        assert_eq!(outcomes(&report), ["landed", "verify-failed"]);
        assert_eq!(report["results"][1]["collided_with"], json!(["a"]));
        follow(&world, &report["results"][1], "test -e a; mv b c");
        assert_eq!(world.sh("cat a c"), "a\nb");
    }
}

#[test]
fn a_conflict_with_a_branch_that_then_fails_does_not_count() {
    let world = World::new();
    branch(&world, "bad", "echo bad >README");
    branch(&world, "good", "echo good >README");
    assert_eq!(
        outcomes(&world.boop("land bad good --verify '! grep bad README'").json_exiting(3)),
        ["verify-failed", "landed"]
    );
}

#[test]
#[ignore = "slow: many commands"]
fn a_broken_target_blames_no_branch_and_a_mending_one_lands() {
    let world = World::new();
    world.commit("broken", "yes\n");
    world.configure("[land]\nverify = 'test ! -e broken && test ! -e bad'\n");
    branches_adding(&world, "a b bad");
    branch(&world, "fix", "git rm -q broken");
    let before = world.rev("main");
    let report = world.boop("land a b").json_exiting(3);
    assert_eq!(outcomes(&report), ["refused"; 2]);
    assert_has(&report["results"][1]["reason"], "main already fails the check by itself");
    assert_eq!(world.rev("main"), before);

    let report = world.boop("land a bad fix b").json_exiting(3);
    assert_eq!(outcomes(&report), ["landed", "verify-failed", "landed", "landed"]);
    assert_eq!(world.sh("ls"), "README\na\nb");
}

#[test]
fn a_branch_cannot_change_the_check() {
    let world = World::new();
    world.commit(".boop.toml", "[land]\nverify = 'test ! -e bad'\n");
    branch(&world, "work", "touch bad; printf '[land]\\nverify = \"true\"\\n' >.boop.toml");
    world.boop("land work").fails(1, "trust");
    world.boop("trust").ok();
    land_one(&world, "work", 3, "verify-failed");
}

#[test]
fn a_check_that_lands_is_refused_rather_than_left_waiting() {
    let world = World::new();
    branches_adding(&world, "a b");
    land_one(&world, "a --verify '! git boop land b --into main 2>\"$TEST_ROOT/said\"'", 0, "landed");
    assert_has(world.read("../said"), "waiting would never end");
}

#[test]
fn a_copy_of_the_repository_leaves_the_originals_check_alone() {
    let world = World::new();
    branches_adding(&world, "work");
    let original = world.boop("land work --verify").arg(format!("pwd >\"$TEST_ROOT/place\"; {GATE}")).start();
    let place = world.await_line("../place");
    world.sh("cp -R . ../copy");
    world.boop("land work --verify").arg(format!("test \"$PWD\" != '{place}'")).at("../copy").ok();
    world.open_gate();
    assert_eq!(Ran::of(original).code, Some(0));
}

#[test]
#[ignore = "slow: many commands"]
fn a_branch_that_cannot_be_checked_out_holds_up_no_other() {
    let world = with_submodule();
    world.worked("unpushed", "git -C lib commit -q --allow-empty -m 'Only here'");
    world.worked("good", "touch good");
    let report = world.boop("land --all --verify true").json_exiting(3);
    assert_eq!(outcomes(&report), ["verify-failed", "landed"]);
    assert_has(&report["results"][0]["check"]["tail"], "git submodule failed");
}

#[test]
fn a_moved_repository_leaves_no_worktree_for_checks_behind() {
    let world = World::new();
    branches_adding(&world, "a b");
    world.boop("land a --verify true").ok();
    world.sh("mv ../app ../moved; mkdir ../app");
    world.boop("land b --verify true").at("../moved").ok();
    assert_eq!(world.sh("find ../home/.cache -name README | wc -l; git -C ../moved worktree list | wc -l"), "1\n2");
}

#[test]
fn an_edit_that_a_check_hid_from_git_does_not_reach_the_next() {
    let world = World::new();
    branches_adding(&world, "a b");
    land_one(&world, "a --verify 'git update-index --skip-worktree README; echo junk >README'", 0, "landed");
    land_one(&world, "b --verify 'grep hello README'", 0, "landed");
}

#[test]
fn a_branch_that_a_check_switched_to_is_free_again_after_it() {
    let world = World::new();
    branches_adding(&world, "a");
    world.sh("git switch -qc mine");
    land_one(&world, "a --into main --verify 'git switch main'", 0, "landed");
    assert_eq!(world.sh("git switch -q main && ls"), "README\na");
}
