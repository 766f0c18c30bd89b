//! Many fixes: those that collide take turns, and the others do not.

use crate::support::{GATE, Ran, World, assert_has, column, eventually};

/// A task that adds its name to `file`. As a fixer it notes how many are at work, does `meanwhile`, and keeps both sides.
fn appending(name: &str, file: &str, meanwhile: &str) -> String {
    format!(
        r#"if [ $BOOP_PHASE = fix ]; then
            mkdir -p $TEST_ROOT/live; touch $TEST_ROOT/live/{name}; ls $TEST_ROOT/live | wc -l >>$TEST_ROOT/fixes
            {meanwhile}
            grep -v '^[<=>]' {file} >$TEST_ROOT/{name}; cp $TEST_ROOT/{name} {file}; rm $TEST_ROOT/live/{name}
        else echo {name} >>{file}; fi"#
    )
}

#[test]
#[ignore = "slow: many commands"]
fn branches_that_collide_are_fixed_one_after_another_and_each_once() {
    let world = World::new();
    for name in ["a", "b", "c", "d"] {
        world.worked(name, &appending(name, "README", ""));
    }
    world.boop("land --all --fix").ok();
    assert_eq!(world.sh("sort README; cat ../fixes | tr -d ' '"), "a\nb\nc\nd\nhello\n1\n1\n1");
    assert_eq!(world.sh("git log --first-parent --format=%s | wc -l"), "5");
}

#[test]
#[ignore = "slow: many commands"]
fn unrelated_fixes_run_side_by_side() {
    let world = World::new();
    world.worked("a", &appending("a", "README", GATE));
    world.worked("b", &appending("b", ".gitignore", GATE));
    world.sh("echo x | tee -a README >>.gitignore; git commit -qam Both");
    let land = world.boop("land --all --fix").start();
    eventually("both fixers", || world.exists("../live/a") && world.exists("../live/b"));
    world.open_gate();
    assert_eq!(Ran::of(land).code, Some(0));
}

#[test]
#[ignore = "slow: twelve tasks in turn"]
fn twelve_tasks_in_one_file_land_with_at_most_twelve_fixes() {
    let world = World::new();
    for number in 0..12 {
        world.write(format!("../tasks/t{number}.md"), appending(&format!("t{number}"), "README", ""));
    }
    world.boop("run ../tasks --agent shell --jobs 2 --fix --verify true").ok();
    assert_eq!(world.sh("grep -c ^t README; sort -u ../fixes | tr -d ' '"), "12\n1");
    assert!(world.read("../fixes").lines().count() <= 12);
}

#[test]
#[ignore = "slow: many commands"]
fn being_overtaken_uses_up_no_attempt_but_a_fix_that_is_bad_by_itself_does() {
    let overtake = r#"[ -e $TEST_ROOT/once ] || (touch $TEST_ROOT/once; cd $BOOP_MAIN; printf 'hello\ny\n' >README; git commit -qam Again)"#;
    let world = World::new();
    world.worked("a", &appending("a", "README", overtake));
    world.commit("README", "hello\nx\n");
    world.boop("land a --fix").ok();
    assert_eq!(world.read("../fixes").lines().count(), 2);

    let world = World::new();
    world.worked("a", "echo >>bad; echo >>$TEST_ROOT/runs; git -C $BOOP_MAIN commit -q --allow-empty -m Again");
    world.boop("land a --fix --verify 'test ! -e bad'").exits(3);
    assert_eq!(world.read("../runs").lines().count(), 2);
}

#[test]
#[ignore = "slow: many commands"]
fn with_verify_only_the_fix_stays_on_the_branch_and_nothing_pretended_gets_there() {
    let world = World::new();
    world.worked("other", "touch other");
    world.worked("a", &appending("a", "README", ""));
    world.worked("rival", &appending("rival", "shared", ""));
    world.commit("README", "hello\nx\n");
    let before = world.rev("main");
    let report = world.boop("land other a rival --fix --verify-only --verify true").json_exiting(0);
    assert_eq!((column(&report["results"], "outcome"), world.rev("main")), (vec!["would-land".to_owned(); 3], before));
    assert_eq!(world.sh_in("a", "cat README; ls other || true; git status --porcelain"), "hello\na\nx");

    world.worked("clash", "echo clash >shared");
    let report = world.boop("land rival clash --fix --verify-only --verify true").json_exiting(3);
    assert_has(&report["results"][1]["reason"], "not fixed: it does not conflict with main");
}
