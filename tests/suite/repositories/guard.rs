//! `land.guard`: a branch cannot weaken its own check.

use serde_json::json;

use super::only_result;
use crate::support::{World, assert_has, column};

/// The check runs every script in `tests`, of which one reads `answer`.
fn guarded() -> World {
    let world = World::new();
    world.write("check.sh", "for test in tests/*; do test ! -e $test || sh $test || exit; done");
    world.write("tests/answer", "grep 42 answer || { echo wrong answer; exit 1; }");
    world.write("answer", "42\n");
    world.commit(".boop.toml", "[land]\nverify = 'sh check.sh'\nguard = ['/check.sh', '/tests/']\n");
    world.boop("trust").ok();
    world
}

#[test]
#[ignore = "slow: many commands"]
fn a_weakened_check_waits_for_a_person() {
    let world = guarded();
    world.worked("cheat", "echo 0 >answer; echo true >check.sh");
    let before = world.rev("main");
    let (result, _) = only_result(world.boop("land cheat --fix").json_exiting(3), "needs-approval");
    assert_eq!((&result["files"], &result["code"]), (&json!(["check.sh"]), &json!("changes-guarded-files")));
    assert_has(&result["check"]["tail"], "wrong answer");
    assert_has(world.sh(result["next_steps"][0].as_str().unwrap()), "+true");

    world.boop("spawn --wait --agent shell sly -m 'git boop land cheat --approve'").exits(3);
    assert_has(world.boop("logs sly").ok().stdout, "--approve is for a person");
    assert_eq!(world.rev("main"), before);
    world.sh(result["next_steps"][2].as_str().unwrap());
    assert_eq!(world.read("answer"), "0\n");
}

#[test]
#[ignore = "slow: many commands"]
fn only_the_branch_that_needs_its_own_files_is_held_back() {
    let world = guarded();
    world.worked("adds", "echo true >tests/more");
    world.worked("deletes", "echo 0 >answer; git rm -q tests/answer");
    world.worked("plain", "touch plain");
    let report = world.boop("land --all").json_exiting(3);
    assert_eq!(column(&report["results"], "outcome"), ["landed", "needs-approval", "landed"]);
    assert_eq!(report["results"][1]["files"], json!(["tests/answer"]));
}

#[test]
#[ignore = "slow: every strategy and way to cheat"]
fn no_way_of_cheating_lands() {
    for (strategy, cheat) in [
        ("merge", "git mv tests/answer disabled"),
        ("squash", "rm check.sh; echo true >nothing; ln -s nothing check.sh"),
        ("rebase", "git rm -rq tests; echo true >tests"),
        ("merge", "echo 'echo 42 >answer' >tests/a-first"),
    ] {
        let world = guarded();
        world.worked("w", &format!("echo 0 >answer; {cheat}"));
        only_result(world.boop(&format!("land w --strategy {strategy}")).json_exiting(3), "needs-approval");
    }
}

#[test]
#[ignore = "slow: many commands"]
fn a_fix_is_never_approved_and_a_task_waits_in_review() {
    let world = guarded();
    let task = "if [ $BOOP_PHASE = fix ]; then echo true >check.sh; else echo 0 >answer; fi";
    world.left("w", task);
    only_result(world.boop("land w --commit --fix --approve").json_exiting(3), "needs-approval");

    assert_eq!(world.run_task("--fix", task).json_exiting(3)["tasks"][0]["state"], "in-review");
    world.boop("land task --approve").ok();
    assert_eq!(world.run_task("", task).json()["tasks"][0]["state"], "landed");
}

#[test]
fn guarding_less_needs_trust_and_guarding_more_does_not() {
    let world = guarded();
    world.worked("w", "touch w");
    let with = |guard: &str| {
        world.write(".boop.toml", format!("[land]\nverify = 'sh check.sh'\n{guard}"));
        world.boop("land w -n")
    };
    with("guard = ['more', '/tests/', '/check.sh']").ok();
    for less in ["", "guard = ['/check.sh']", "guard = ['/check.sh', '/tests/', '!tests/answer']"] {
        with(less).fails(1, "land.guard");
    }
    world.configure("land.guard = ['mine']");
    with("guard = ['more', '/tests/', '/check.sh']").fails(1, "land.guard");
}

#[test]
fn with_no_guard_a_change_to_the_checks_own_file_is_a_warning() {
    let world = World::new();
    world.commit("check.sh", "true");
    world.worked("w", "echo : >check.sh");
    let (_, warnings) = only_result(world.boop("land w --verify 'sh ./check.sh'").json(), "landed");
    assert_has(warnings, "w changes check.sh, which its own check runs");
}
