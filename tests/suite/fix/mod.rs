//! `land --fix`.

mod interrupted;
mod linear;

use crate::support::{GATE, Ran, World, assert_has, column};

/// `first` has landed a change to `README`. `w` changed it too, and runs `fix` when it is handed back.
fn conflicting(fix: &str) -> World {
    let world = World::new();
    world.configure("agents.mine.command = ['sh', '-e', '{script}']");
    world.worked("first", "echo first >README");
    let task = format!(
        "cat >$TEST_ROOT/prompt; echo $BOOP_PHASE >>$TEST_ROOT/phases\nif [ $BOOP_PHASE = fix ]; then\n{fix}\nelse echo second >README; git commit -qam Second; fi"
    );
    world.boop("spawn --wait --agent mine w -m").arg(task).ok();
    world.boop("land first").ok();
    world
}

#[test]
fn a_conflict_goes_back_to_its_agent_and_lands() {
    for fix in ["grep -q '^<<<<<<<' README; echo both >README; git commit -qam Resolve", "echo both >README"] {
        let world = conflicting(fix);
        assert_eq!(column(&world.boop("land w --fix").json()["results"], "outcome"), ["landed"]);
        assert_eq!((world.read("README").as_str(), world.read("../phases").as_str()), ("both\n", "work\nfix\n"));
        assert_has(world.read("../prompt"), "- README\n");
    }
}

#[test]
#[ignore = "slow: many commands"]
fn markers_never_land_and_a_failed_fix_leaves_the_branch_as_it_was() {
    for (fix, cause) in [
        ("git commit -qam 'With markers'", "conflict markers"),
        ("true", "conflict markers"),
        ("git reset -q --hard HEAD~1; echo half >notes; exit 1", "ended as failed"),
        ("git reset -q --hard main", "dropped"),
    ] {
        let world = conflicting(fix);
        let (target, tip) = (world.rev("main"), world.rev(&world.branch_of("w")));
        let result = world.boop("land w --fix=3").json_exiting(3)["results"][0].take();
        assert_has(&result["reason"], cause);
        assert_eq!((world.rev("main"), world.sh_in("w", "git rev-parse HEAD; git status --porcelain")), (target, tip));
        let kept = world.sh("git for-each-ref --format='%(refname)' refs/boop/fixes");
        assert_has(&result["reason"], kept.lines().last().unwrap());
    }
}

#[test]
#[ignore = "slow: many commands"]
fn a_failed_check_goes_back_with_its_output_for_a_bounded_number_of_rounds() {
    let world = World::new();
    world.worked("w", "cat >$TEST_ROOT/prompt; echo x >>tries");
    world.commit("later", "x");
    let land = |rounds: &str| {
        world
            .boop(&format!("land w {rounds} --verify"))
            .arg("test -e tries || exit 0; echo only $(wc -l <tries) tries; test $(wc -l <tries) -ge 4")
    };
    land("--fix").exits(3);
    assert_has(world.read("../prompt"), "only 1 tries");
    assert_eq!(world.sh_in("w", "test -f later; wc -l <tries"), "2");
    assert_eq!(land("--fix=5").json()["results"][0]["outcome"], "landed");
    assert_eq!(world.read("tries"), "x\nx\nx\nx\n");
}

#[test]
#[ignore = "slow: many commands"]
fn the_queue_is_free_while_a_fix_runs() {
    let world = conflicting(&format!("echo >$TEST_ROOT/fixing\n{GATE}echo both >README"));
    world.worked("other", "touch other");
    let fixing = world.boop("land w --fix").start();
    world.await_line("../fixing");
    world.boop("land other").ok();
    world.open_gate();
    assert_eq!(Ran::of(fixing).code, Some(0));
    assert_eq!(world.sh("cat README other"), "both");
}

#[test]
fn a_blocked_worker_is_never_resumed_for_a_fix() {
    let world = World::new();
    world
        .boop("spawn --wait --agent shell w -m 'echo run >>README; git commit -qam Work; echo Why >$BOOP_BLOCKED_FILE'")
        .exits(3);
    assert_has(
        world.boop("land w --fix --verify 'test $(wc -l <README) = 1'").exits(3).stdout,
        "its worker is blocked",
    );
    assert_eq!(world.read(".worktrees/w/README"), "hello\nrun\n");
}

#[test]
fn markers_do_not_land_after_the_command_that_asked_for_the_fix_was_killed() {
    let world = conflicting(&format!("echo >$TEST_ROOT/fixing\n{GATE}git commit -qam 'With markers'"));
    let fixing = world.boop("land w --fix").in_own_group().start();
    world.await_line("../fixing");
    world.sh(&format!("kill -9 -{}", fixing.id()));
    Ran::of(fixing);
    world.open_gate();
    world.boop("wait w").ok();
    world.boop("land w").fails(3, "conflict markers");
    assert_eq!(world.read("README"), "first\n");
}

#[test]
#[ignore = "slow: many commands"]
fn a_kill_just_after_the_target_is_merged_in_does_not_stop_the_next_fix() {
    let world = conflicting("echo both >README");
    world.boop("land w --fix").crashes_at("fix-merged");
    assert_eq!(column(&world.boop("land w --fix").json()["results"], "outcome"), ["landed"]);
    assert_eq!(world.read("README"), "both\n");
}

#[test]
#[ignore = "slow: many commands"]
fn the_model_of_a_fix_does_not_outlast_it() {
    let world = World::new();
    world.configure("agent.fix-model = 'small'\nagents.mine.command = ['sh', '-e', '{script}', '{model}']");
    let task = "echo $1 >>$TEST_ROOT/models; echo $BOOP_PHASE >$BOOP_PHASE; git add -A; git commit -qm Work || true";
    world.boop("spawn --wait --agent mine --model large w -m").arg(task).ok();
    world.boop("land w --fix --verify 'test -e fix || test ! -e work'").ok();
    world.boop("resume w").ok();
    world.boop("wait").ok();
    assert_eq!(world.read("../models"), "large\nsmall\nlarge\n");
}

#[test]
fn markers_that_a_person_left_after_such_a_kill_do_not_land() {
    let world = conflicting("true");
    world.boop("land w --fix").crashes_at("fix-merged");
    world.sh_in("w", "echo begun >>README; touch -t 209901010000 README");
    world.boop("land w").fails(3, "took back an interrupted fix");
    assert_eq!(world.read("README"), "first\n");
    assert_has(world.sh("git show $(git for-each-ref --format='%(refname)' refs/boop/fixes):README"), "begun");
}

#[test]
#[ignore = "slow: many commands"]
fn a_failed_fix_spares_hidden_edits_and_seeded_files_that_gitignore_shows() {
    let world = conflicting("exit 1");
    world.sh_in(
        "w",
        "echo '!.env' >>.gitignore; echo plain >settings; git add .gitignore settings; git commit -qm Settings
        git update-index --assume-unchanged settings; echo hidden >settings; echo SECRET=1 >.env",
    );
    assert_has(world.boop("land w --fix").exits(3).stdout, "the branch is as it was");
    assert_eq!(world.sh_in("w", "cat README settings .env; git status -s"), "second\nhidden\nSECRET=1\n?? .env");
    assert_eq!(world.sh("git log --all --format=%s -- .env"), "");
}

#[test]
fn the_target_is_not_merged_over_an_ignored_file() {
    let world = conflicting("echo both >README");
    world.sh("echo theirs >notes.ignored; git add -f notes.ignored; git commit -qm Notes");
    world.write(".worktrees/w/notes.ignored", "mine");
    assert_has(world.boop("land w --fix").exits(3).stdout, "would overwrite notes.ignored");
    assert_eq!(world.read(".worktrees/w/notes.ignored"), "mine");
}
