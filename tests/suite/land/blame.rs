//! Failures that are no fault of the branch.

use super::{branches_adding, land_one, outcomes};
use crate::support::{World, assert_has, column};

const FAILS_ONCE: &str = r#"[ -e "$TEST_ROOT/flaked" ] || { touch "$TEST_ROOT/flaked"; echo timing; exit 1; }"#;

#[test]
fn a_commit_that_passes_on_the_second_run_lands_as_flaky_with_the_first_log() {
    let world = World::new();
    branches_adding(&world, "a b c");
    let report = world.boop("land a b c --verify").arg(FAILS_ONCE).json();
    assert_eq!(outcomes(&report), ["landed"; 3]);
    assert_eq!(column(&report["results"], "flaky"), ["false", "false", "true"]);
    assert_eq!(world.read(report["results"][2]["check"]["log"].as_str().unwrap()), "timing\n");
    assert_has(&report["warnings"], "c: the check is flaky");
}

#[test]
fn once_the_check_is_known_to_be_flaky_a_failing_batch_is_retried_before_it_is_searched() {
    let world = World::new();
    branches_adding(&world, "a b c d e f g h");
    // The search takes four runs to find that the first batch has only flaked.
    let check = r#"echo >>"$TEST_ROOT/runs"; case $(($(wc -l <"$TEST_ROOT/runs"))) in 1 | 5) exit 1; esac"#;
    let report = world.boop("land a b c d e f g h --batch 4 --verify").arg(check).json();
    assert_eq!(outcomes(&report), ["landed"; 8]);
    assert_eq!(column(&report["results"], "flaky"), ["false", "false", "false", "true"].repeat(2));
    assert_eq!(world.read("../runs").lines().count(), 6);
}

#[test]
#[ignore = "slow: many commands"]
fn retries_says_how_often_a_failing_commit_runs() {
    let world = World::new();
    branches_adding(&world, "bad");
    for (flags, runs) in [("--retries 0", "1"), ("", "2"), ("--retries 3", "4")] {
        let check = r#"[ ! -e bad ] || { echo $BOOP_COMMIT >>"$TEST_ROOT/runs"; false; }"#;
        assert_eq!(land_one(&world, &format!("bad {flags} --verify '{check}'"), 3, "verify-failed")["flaky"], false);
        assert_eq!(world.sh("uniq -c ../runs | awk '{ print $1 }'; rm ../runs"), runs);
    }
}

#[test]
fn what_the_failing_run_left_cannot_make_its_retry_pass_but_caches_stay() {
    let world = World::new();
    branches_adding(&world, "bad");
    let check = r#"[ -e bad ] || exit 0; ls -d node_modules/* >>"$TEST_ROOT/cached" || true
        mkdir -p node_modules/dep; [ -e built.ignored ] || { touch built.ignored; false; }"#;
    land_one(&world, &format!("bad --verify '{check}'"), 3, "verify-failed");
    assert_eq!(world.read("../cached"), "node_modules/dep\n");
}

#[test]
fn a_check_that_only_talks_of_a_full_disk_has_failed_like_any_other() {
    let world = World::new();
    let is_roomy =
        |place: &std::path::Path| rustix::fs::statvfs(place).is_ok_and(|it| it.f_bavail * it.f_frsize > 2 << 30);
    branches_adding(&world, "bad");
    let report =
        world.boop("land bad --verify '[ ! -e bad ] || { echo No space left on device; false; }'").json_exiting(3);
    // Where there is little room, the words are believed.
    assert!(report["results"][0]["code"] == "check-failed" || !is_roomy(&world.root), "{report}");
}

#[test]
#[ignore = "slow: many commands"]
fn a_push_that_hangs_ends_at_the_limit_for_a_transfer() {
    let world = World::with_origin();
    world.configure("remote-timeout = '100ms'");
    branches_adding(&world, "a");
    world.boop("install --pre-push").ok();
    world.write_program("../origin.git/hooks/pre-receive", "exec sleep 1000");
    let report = world.boop("land a --push").json_exiting(1);
    assert_eq!(report["results"][0]["code"], "remote-unreachable");
    assert_has(&report["results"][0]["reason"], "no answer within");
    assert!(!world.exists("a"));
}

#[test]
fn a_branch_is_not_blamed_for_lacking_what_the_target_has_got_meanwhile() {
    let world = World::new();
    branches_adding(&world, "user library");
    let check = "[ ! -e user ] || [ -e library ] || { git -C $BOOP_MAIN merge -q refs/heads/library; false; }";
    land_one(&world, &format!("user --verify '{check}'"), 0, "landed");
}
