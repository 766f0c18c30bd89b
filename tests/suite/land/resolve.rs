//! `[land.resolve]`.

use serde_json::json;

use super::{assert_settled, branch, land_one, outcomes};
use crate::support::{World, assert_has, column};

const RULES: &str = "[land.resolve]\n'CHANGELOG.md' = 'union'\n'deps.lock' = { run = 'ls deps >deps.lock; touch stray; echo x >README' }";

/// `a` and `b` each add a line to the changelog, and a dependency with its line in the lock file.
fn world_with_rivals() -> World {
    let world = World::new();
    world.write("CHANGELOG.md", "# Changes\n");
    world.write("deps/0", "");
    world.commit("deps.lock", "0\n");
    for name in ["a", "b"] {
        world.worked(name, &format!("echo '- {name}' >>CHANGELOG.md; touch deps/{name}; ls deps >deps.lock"));
    }
    world
}

#[test]
fn a_changelog_and_a_lock_file_are_settled_under_every_strategy_and_then_checked() {
    for strategy in ["merge", "squash", "rebase"] {
        let world = world_with_rivals();
        world.configure(RULES);
        let report = world
            .boop(&format!("land a b --cleanup --strategy {strategy} --verify 'ls deps | cmp - deps.lock'"))
            .json();
        assert_eq!((outcomes(&report), &report["verify_runs"]), (vec!["landed".to_owned(); 2], &json!(1)));
        assert_eq!(column(&report["results"], "resolved"), ["[]", r#"["CHANGELOG.md","deps.lock"]"#]);
        assert_eq!(
            world.sh("cat CHANGELOG.md deps.lock README; ls stray || true"),
            "# Changes\n- a\n- b\n0\na\nb\nhello"
        );
        assert_eq!(world.branches(), ["main"]);
        assert_settled(&world);
    }
}

#[test]
fn the_forecast_and_a_dry_run_know_the_rules_and_run_no_command() {
    let world = world_with_rivals();
    assert_eq!(world.status("a")["conflicts_with"], json!(["b"]));
    world.configure("[land.resolve]\n'*.md' = 'union'\n'*.lock' = { run = 'touch $TEST_ROOT/ran' }");
    assert_eq!(world.status("a")["conflicts_with"], json!([]));
    assert_eq!(outcomes(&world.boop("land a b -n").json()), ["would-land"; 2]);
    assert!(!world.exists("../ran"));
}

#[test]
fn a_command_that_fails_leaves_the_conflict_and_names_its_log() {
    let world = world_with_rivals();
    world.configure("[land.resolve]\n'*.md' = 'union'\n'*.lock' = { run = 'exit 7' }");
    let report = world.boop("land a b").json_exiting(3);
    assert_eq!(outcomes(&report), ["landed", "conflict"]);
    assert_has(&report["warnings"], "could not resolve deps.lock: it failed with exit code 7; see ");
}

#[test]
fn what_a_branch_changed_elsewhere_in_a_lock_file_reaches_the_command() {
    let world = World::new();
    world.commit("deps.lock", "left 1\n\n\n\nend\n");
    branch(&world, "a", "echo a >>deps.lock");
    branch(&world, "b", "printf 'left 2\\n\\n\\n\\nend\\nb\\n' >deps.lock");
    world.configure("land.resolve.'deps.lock'.run = 'echo b >>deps.lock'");
    world.boop("land a b").ok();
    assert_eq!(world.read("deps.lock"), "left 2\n\n\n\nend\na\nb\n");

    // A tool that cannot read the mixture starts from the target's file.
    world.configure("land.resolve.'deps.lock'.run = '! grep 2 deps.lock && echo b >>deps.lock'");
    world.sh("git boop undo; git boop land a b");
    assert_eq!(world.read("deps.lock"), "left 1\n\n\n\nend\na\nb\n");
}

#[test]
#[ignore = "slow: many commands"]
fn a_deletion_a_binary_file_or_any_other_conflict_is_not_settled() {
    for (ours, theirs) in [
        ("echo a >>CHANGELOG.md", "rm CHANGELOG.md"),
        ("printf 'a\\0' >CHANGELOG.md", "printf 'b\\0' >CHANGELOG.md"),
        ("echo a | tee -a README >>CHANGELOG.md", "echo b | tee -a README >>CHANGELOG.md"),
        ("echo a >>CHANGELOG.md; mkdir x y; mv d/1 x; mv d/2 y", "echo b >>CHANGELOG.md; echo 3 >d/3"),
    ] {
        let world = World::new();
        world.sh("mkdir d; echo one >d/1; echo two >d/2");
        world.commit("CHANGELOG.md", "# Changes\n");
        world.configure(RULES);
        branch(&world, "a", ours);
        branch(&world, "b", theirs);
        assert_eq!(outcomes(&world.boop("land a b").json_exiting(3)), ["landed", "conflict"], "{theirs}");
    }
}

#[test]
fn a_union_keeps_crlf_and_ends_a_last_line_that_had_no_end() {
    let world = World::new();
    world.commit("CHANGELOG.md", "# Änderungen\r\n");
    world.configure(RULES);
    branch(&world, "a", "printf a >>CHANGELOG.md");
    branch(&world, "b", "printf b >>CHANGELOG.md");
    world.boop("land a b").ok();
    assert_eq!(world.read("CHANGELOG.md"), "# Änderungen\r\na\r\nb");
}

#[test]
#[ignore = "slow: many commands"]
fn a_command_in_the_repository_needs_trust_and_a_union_does_not() {
    let world = world_with_rivals();
    world.write(".boop.toml", "land.resolve.'*.md' = 'union'");
    world.boop("land a").ok();
    world.write(".boop.toml", RULES);
    world.boop("land b").fails(1, r#"land.resolve."deps.lock".run"#);
    world.boop("trust").ok();
    world.boop("land b").ok();
    world.write(".boop.toml", "land.resolve.'*.md' = 'ours'");
    world.boop("land b").fails(2, r#"expected "union""#);
}

#[test]
fn init_and_a_conflict_propose_the_rule() {
    let world = World::new();
    world.commit("CHANGES.rst", "Changes\n");
    world.worked("a", "echo a >>CHANGES.rst");
    world.worked("b", "echo b >>CHANGES.rst");
    world.boop("land a").ok();
    let steps = land_one(&world, "b", 3, "conflict")["next_steps"].to_string();
    assert_has(&steps, r#"\"/CHANGES.rst\" = \"union\" under [land.resolve]"#);
    assert_has(&steps, "git boop land b --fix");
    world.boop("init").ok();
    land_one(&world, "b", 0, "landed");
}

#[test]
fn a_fixer_is_left_only_with_what_has_no_union_rule() {
    let world = World::new();
    world.configure("land.resolve.'CHANGELOG.md' = 'union'");
    world.commit("CHANGELOG.md", "# Changes\n");
    for name in ["a", "b"] {
        let fix = "git diff --name-only --diff-filter=U >$TEST_ROOT/left; echo both >README";
        world.worked(
            name,
            &format!("if [ $BOOP_PHASE = fix ]; then {fix}; else echo {name} | tee README >>CHANGELOG.md; fi"),
        );
    }
    assert_eq!(world.status("a")["conflicts"][0]["files"], serde_json::json!(["README"]));
    world.boop("land a b --fix").ok();
    assert_eq!(world.sh("cat ../left CHANGELOG.md"), "README\n# Changes\na\nb");
}
