//! `--push`: the remote as the arbiter.

use super::{assert_settled, branch, branches_adding, follow, land_one, outcomes};
use crate::support::{World, assert_has};

fn remote_tip(world: &World) -> String {
    world.sh("git -C ../origin.git rev-parse main")
}

/// A script by which another machine pushes `file`, unless it has done so.
fn other_machine(file: &str) -> String {
    format!(
        "(cd \"$TEST_ROOT\"; test -e other && exit; git clone -q origin.git other; cd other
        echo other >{file}; git add -A; git commit -qm Other; git push -q)"
    )
}

#[test]
#[ignore = "slow: many commands"]
fn it_fetches_merges_checks_and_goes_round_again_when_another_machine_won() {
    let world = World::with_origin();
    branches_adding(&world, "work");
    let report = world.boop("land work --push --verify").arg(other_machine("other")).json();
    assert_eq!(outcomes(&report), ["landed"]);
    assert_eq!(report["verify_runs"], 2);
    assert_eq!([world.rev("main"), world.rev("origin/main")], [remote_tip(&world), remote_tip(&world)]);
    assert_eq!(world.sh("cat work other"), "work\nother");
    assert_settled(&world);
}

#[test]
#[ignore = "slow: several command lines"]
fn earlier_landings_go_along_or_alone() {
    for arguments in ["b --push", "--push", "--all --push"] {
        let world = World::with_origin();
        branches_adding(&world, "a b");
        world.boop("land a --strategy squash").ok();
        world.sh(&other_machine("other"));
        world.boop(&format!("land {arguments}")).ok();
        assert_eq!(world.rev("main"), remote_tip(&world));
        assert_eq!(world.sh("cat a other"), "a\nother");
    }
}

#[test]
fn other_unpushed_commits_are_refused_and_listed() {
    let world = World::with_origin();
    let before = remote_tip(&world);
    world.commit("private", "mine\n");
    branches_adding(&world, "work");
    assert_has(&land_one(&world, "work --push", 1, "refused")["reason"], "Change private");
    world.boop("land --push").fails(1, "Change private");
    assert_eq!(remote_tip(&world), before);
}

#[test]
fn a_remote_that_declines_is_quoted_and_nothing_moves() {
    let world = World::with_origin();
    branches_adding(&world, "work");
    let before = world.rev("main");
    world.write_program("../origin.git/hooks/pre-receive", "echo 'main is protected: open a pull request'; exit 1");
    assert_has(world.boop("land work --push").exits(1).stdout, "main is protected: open a pull request");
    assert_eq!([world.rev("main"), remote_tip(&world)], [before.as_str(); 2]);
    assert_settled(&world);
}

#[test]
#[ignore = "slow: waits for every retry"]
fn a_branch_that_stays_locked_on_the_remote_is_reported_after_one_check() {
    let world = World::with_origin();
    branches_adding(&world, "work");
    world.write("../origin.git/refs/heads/main.lock", "");
    let report = world.boop("land work --push --strategy squash --verify true").json_exiting(1);
    assert_has(&report["results"][0]["reason"], "main.lock");
    assert_eq!(report["verify_runs"], 1);
}

#[test]
fn a_remote_that_is_gone_lands_nothing() {
    let world = World::with_origin();
    branches_adding(&world, "work");
    world.sh("rm -rf ../origin.git");
    assert_has(&land_one(&world, "work --push", 1, "refused")["reason"], "cannot reach origin");
    assert!(!world.exists("work"));
    let ran = world.boop("land work --push").exits(1);
    assert_has(&ran.stdout, "cannot reach origin");
    assert_eq!((ran.stdout + &ran.stderr).matches("Could not read from remote").count(), 1);
}

#[test]
#[ignore = "slow: many commands"]
fn failing_blocked_and_trial_landings_reach_no_remote() {
    let world = World::with_origin();
    branches_adding(&world, "bad blocked good");
    world.write("blocked", "mine\n");
    let before = remote_tip(&world);
    let report = world.boop("land bad blocked --push --verify 'test ! -e bad'").json_exiting(3);
    assert_eq!(outcomes(&report), ["verify-failed", "refused"]);
    land_one(&world, "good --push --dry-run", 0, "would-land");
    land_one(&world, "good --push --verify-only --verify true", 0, "would-land");
    assert_eq!([world.rev("main"), remote_tip(&world)], [before.as_str(); 2]);
}

#[test]
#[ignore = "slow: many commands"]
fn the_commands_resolve_a_conflict_with_another_machine() {
    let world = World::with_origin();
    branch(&world, "work", "echo work >README");
    world.sh(&other_machine("README"));
    follow(&world, &land_one(&world, "work --push", 3, "conflict"), "echo both >README");
    assert_eq!(world.sh("git -C ../origin.git show main:README"), "both");
}

#[test]
#[ignore = "slow: many commands"]
fn earlier_landings_that_break_with_the_remote_are_not_pushed_and_blame_no_branch() {
    let world = World::with_origin();
    branches_adding(&world, "a b c");
    world.boop("land a").ok();
    world.sh(&other_machine("other"));
    let before = remote_tip(&world);
    // Each merge gets a new id, as when the clock moves on during a check.
    let signer = "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED D\\n' >&2
        printf '%s\\n' '-----BEGIN PGP SIGNATURE-----' $$ '-----END PGP SIGNATURE-----'";
    world.write_program("../bin/signer", signer);
    world.sh("git config commit.gpgSign true; git config gpg.program signer");
    let report = world.boop("land b c --push --verify '! ls a other'").json_exiting(3);
    assert_eq!(outcomes(&report), ["refused"; 2]);
    world.boop("land --push --verify '! ls a other'").fails(1, "were not pushed");
    assert_eq!(remote_tip(&world), before);
}

#[test]
fn what_the_remote_accepted_has_landed_even_if_the_checkout_cannot_follow() {
    let world = World::with_origin();
    branches_adding(&world, "work");
    let ran = world.boop("land work --push --json --verify 'echo mine >\"$BOOP_MAIN/work\"'").ok();
    assert_eq!(outcomes(&ran.json()), ["landed"]);
    assert_has(ran.stderr, "your files are in the way: work");
    assert_eq!((remote_tip(&world), world.read("work")), (world.rev("refs/heads/work"), "mine\n".to_owned()));
}

#[test]
fn a_landing_that_was_taken_off_the_remote_is_not_pushed_again() {
    let world = World::with_origin();
    let before = remote_tip(&world);
    branches_adding(&world, "leak work");
    land_one(&world, "leak --push", 0, "landed");
    world.sh("git -C ../origin.git update-ref refs/heads/main main~");
    assert_has(&land_one(&world, "work --push", 1, "refused")["reason"], "Add leak");
    assert_eq!(remote_tip(&world), before);
}

#[test]
#[ignore = "slow: many commands"]
fn nor_is_one_that_was_pushed_later() {
    for push in ["git push -q", "git boop land --push"] {
        let world = World::with_origin();
        let before = remote_tip(&world);
        branches_adding(&world, "leak work");
        land_one(&world, "leak", 0, "landed");
        world.sh(&format!("{push} && git -C ../origin.git update-ref refs/heads/main main~"));
        assert_has(&land_one(&world, "work --push", 1, "refused")["reason"], "Add leak");
        assert_eq!(remote_tip(&world), before);
    }
}
