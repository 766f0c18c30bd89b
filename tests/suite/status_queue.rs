//! What `status` knows of the queue, and `status --check`.

use serde_json::{Value, json};

use crate::support::{GATE, World, assert_has, column};

/// `user` and `remover` pass alone and fail together. `broken` always fails.
const CHECK: &str = "land.verify = '[ ! -e broken ] && { [ ! -e user ] || ls README; }'";

fn breaks_with(report: &Value) -> Vec<String> {
    column(&report["worktrees"], "breaks_with")
}

#[test]
#[ignore = "slow: many commands"]
fn the_last_verdict_shows_until_the_tip_changes_or_the_landing_is_undone() {
    let world = World::new();
    world.configure(CHECK);
    world.worked("w", "touch broken w");
    world.boop("land w -n").ok();
    assert!(world.status("w")["verdict"].is_null());
    world.boop("land w").exits(3);
    assert_eq!(world.status("w")["verdict"]["outcome"], "verify-failed");
    assert_has(world.boop("status").ok().stdout, "the check failed with exit code 1");
    world.sh_in("w", "git rm -q broken; git commit -qm Fix");
    assert!(world.status("w")["verdict"].is_null());
    world.boop("land w").ok();
    assert_eq!(world.status("w")["verdict"]["outcome"], "landed");
    world.boop("undo").ok();
    assert!(world.status("w")["verdict"].is_null());
}

#[test]
fn a_conflict_with_what_was_last_fetched_is_forecast() {
    let world = World::with_origin();
    world.worked("w", "echo ours >README");
    world.worked("calm", "touch calm");
    world.sh(
        "git clone -q ../origin.git ../other; cd ../other; echo theirs >README; git commit -qam Theirs; git push -q",
    );
    assert_eq!(world.status("w")["conflicts_with"], json!([]));
    world.sh("git fetch -q");
    assert_eq!(column(&world.boop("status").json()["worktrees"], "conflicts_with"), [r#"["origin/main"]"#, "[]"]);
    world.sh("git pull -q");
    assert_eq!(world.status("w")["conflicts_with"], json!(["main"]));
}

#[test]
fn a_pair_that_only_fails_together_is_named_while_its_agents_still_work() {
    let world = World::new();
    world.configure(CHECK);
    world.spawn("user", &format!("touch user; echo >$TEST_ROOT/written; {GATE}"));
    world.worked("broken", "touch broken");
    world.worked("calm", "touch calm");
    world.worked("remover", "rm README");
    world.await_line("../written");
    let expected = [r#"["remover"]"#, "[]", "[]", r#"["user"]"#];
    assert_eq!(breaks_with(&world.boop("status --check").json_exiting(3)), expected);
    assert_eq!(world.sh_in("user", "git status --porcelain"), "?? user");
    assert_has(world.boop("status").ok().stdout, "fail the check together: remover, user; see ");

    world.sh_in("user", "git add user; git commit -qm User");
    assert_eq!(breaks_with(&world.boop("status").json()), expected);
    world.sh_in("user", "git mv user other");
    assert_eq!(breaks_with(&world.boop("status").json()), ["[]"; 4]);
}

#[test]
fn work_that_goes_together_costs_one_run() {
    let world = World::new();
    world.boop("status --check").fails(2, "there is no check to run");
    for name in ["a", "b", "c"] {
        world.worked(name, &format!("touch {name}"));
    }
    world.boop("status --check --verify 'echo $(ls) >>$TEST_ROOT/runs'").fails(0, "after 1 run of the check");
    assert_eq!(world.read("../runs"), "README a b c\n");
    world.boop("status --check --verify false").fails(1, "main fails the check by itself");
}
