//! Finding the guilty among many, in one lane or in several.

use serde_json::Value;

use super::{assert_settled, branch, branches_adding, outcomes};
use crate::support::{Ran, World, eventually};

/// Lands `count` branches of which every tenth is bad, and sees that exactly the others land.
fn land_every_tenth_bad(count: usize, flags: &str, check: &str) -> (World, Value) {
    let world = World::new();
    let names: Vec<_> =
        (1..=count).map(|number| format!("{}{number}", if number % 10 == 0 { "bad" } else { "ok" })).collect();
    branches_adding(&world, &names.join(" "));
    let report =
        world.boop(&format!("land {} --retries 0 {flags} --verify", names.join(" "))).arg(check).json_exiting(3);
    let expected: Vec<_> =
        names.iter().map(|name| if name.starts_with("bad") { "verify-failed" } else { "landed" }).collect();
    assert_eq!(outcomes(&report), expected);
    assert_settled(&world);
    (world, report)
}

#[test]
#[ignore = "slow: hundreds of branches"]
fn a_hundred_branches_with_ten_bad_cost_few_runs_and_few_objects() {
    for (count, check, most) in [(100, "! ls bad* >/dev/null", 58), (100, "! ls bad*", 35)] {
        let (world, report) = land_every_tenth_bad(count, "", check);
        assert!(report["verify_runs"].as_u64().unwrap() <= most, "{} runs", report["verify_runs"]);
        let objects: usize = world.sh("git count-objects | cut -d' ' -f1").parse().unwrap();
        assert!(objects < 14 * count, "{objects} objects");
        let mut logs =
            report["results"].as_array().unwrap().iter().filter_map(|result| result["check"]["log"].as_str());
        assert!(logs.all(|log| world.exists(log)));
    }
}

#[test]
#[ignore = "slow: many commands"]
fn a_named_file_finds_its_branch_at_once_even_through_colours() {
    let (_, report) =
        land_every_tenth_bad(12, "", r#"[ ! -e bad10 ] || { printf '\033[31m%s/bad10\033[0m:3\n' "$PWD"; false; }"#);
    assert_eq!(report["verify_runs"], 4);
}

#[test]
fn a_suspect_that_needs_an_earlier_branch_is_not_blamed_for_that() {
    let world = World::new();
    branches_adding(&world, "a library user bad");
    let check = "echo user; [ ! -e user ] || [ -e library ] || exit 1; [ ! -e bad ]";
    let report = world.boop("land a library user bad --verify").arg(check).json_exiting(3);
    assert_eq!(outcomes(&report), ["landed", "landed", "landed", "verify-failed"]);
}

#[test]
#[ignore = "slow: many checks side by side"]
fn several_lanes_give_the_same_verdicts_and_each_has_its_own_place_and_ports() {
    let check = r#"echo "$PWD $HTTP_PORT" >>"$TEST_ROOT/lanes"; ! ls bad* >/dev/null"#;
    let (world, _) = land_every_tenth_bad(30, "--check-jobs 3", check);
    // A lane's ports are chosen anew for each run, by what else listens on this machine.
    let distinct =
        |field: u8| world.sh(&format!("cut -d' ' -f{field} ../lanes | sort -u | wc -l")).parse::<usize>().unwrap();
    assert!((2..=3).contains(&distinct(1)) && distinct(2) >= distinct(1), "{}", world.read("../lanes"));
    world.boop("cleanup --purge").ok();
    assert_eq!(world.sh("git worktree list | wc -l"), "1");
}

#[test]
fn a_run_that_no_longer_matters_is_ended_with_its_children() {
    let world = World::new();
    branches_adding(&world, "bad a");
    // The run with both goes on for ever, and that with only `bad` fails once that one is under way.
    let check = r#"if [ -e bad ] && [ -e a ]; then sleep 1000 & echo $! >"$TEST_ROOT/child"; wait
        elif [ -e bad ]; then until [ -s "$TEST_ROOT/child" ]; do sleep 0.02; done; exit 1; fi"#;
    let report = world.boop("land bad a --batch 1 --check-jobs 2 --verify").arg(check).json_exiting(3);
    assert_eq!(outcomes(&report), ["verify-failed", "landed"]);
    assert!(!crate::support::is_alive(world.read("../child").trim()));
}

#[test]
fn a_branch_that_comes_during_a_check_is_checked_beside_it() {
    let world = World::new();
    branch(&world, "a", "touch a");
    branch(&world, "b", "touch b");
    let check = r#"touch "$TEST_ROOT/$(ls | tail -n 1)"; until [ -e "$TEST_ROOT/b" ]; do sleep 0.02; done"#;
    let land = |name: &str| world.boop(&format!("land {name} --check-jobs 2 --json --verify")).arg(check).start();
    let first = land("a");
    eventually("the first check", || world.exists("../a"));
    let (second, first) = (Ran::of(land("b")).json(), Ran::of(first).json());
    assert_eq!(
        ([outcomes(&first), outcomes(&second)].concat(), &first["verify_runs"]),
        (vec!["landed".to_owned(); 2], &2.into())
    );
}

#[test]
fn numbers_past_the_limits_are_refused() {
    let world = World::new();
    world.boop("land --all --check-jobs 0").fails(2, "from 1 to 64");
    world.boop("land --all --retries 11").fails(2, "from 0 to 10");
    world.configure("land.check-jobs = 1000");
    world.boop("land --all").fails(2, "line 1: it must be a whole number from 1 to 64");
}
