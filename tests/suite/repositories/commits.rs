//! What boop commits: the agent's work, whole, and nothing else.

use serde_json::json;

use super::{SAVE, only_result};
use crate::support::{World, assert_has, column};

#[test]
#[ignore = "slow: many commands"]
fn the_message_is_the_tasks_title_unless_another_is_asked_for() {
    let world = World::new();
    let last_message = || world.sh("git log -1 --format=%B");
    world.run_task("--strategy squash", "\u{feff}\r\n# feat: add the café's `page`\r\ntouch one").ok();
    assert_eq!(last_message(), "feat: add the café's `page`");

    world.configure("land.message = 'chore({name}): {title}, by {agent} {other}'");
    world.left("two", "# {name}\ntouch two");
    world.boop("land two --commit").ok();
    assert_eq!(last_message(), "chore(two): {name}, by shell {other}");

    world.left("three", "touch a; git add a; git commit -qsm 'Start' -m 'Fixes #7'; touch b");
    world.boop("land three --commit -m ' '").fails(1, "empty");
    world.boop("land three --commit --strategy squash -m '#12 All of it'").ok();
    assert_eq!(last_message(), "#12 All of it\n\nFixes #7\n\nSigned-off-by: Tester <tester@example.invalid>");
}

#[test]
fn a_formatter_hook_gets_a_second_try() {
    let world = World::new();
    world.write_program(".git/hooks/pre-commit", "grep -qs ' $' new || exit 0; echo text >new; exit 1");
    world.run_task("", "echo 'text ' >new").ok();
    assert_eq!(world.read("new"), "text\n");
}

#[test]
fn a_hooks_rejection_goes_back_to_the_agent() {
    let world = World::new();
    world.write_program(
        ".git/hooks/pre-commit",
        "echo >>$TEST_ROOT/tries; test ! -e bad || { echo 'bad is banned'; exit 3; }",
    );
    world.configure("agents.mine.command = ['sh', '-e', '{script}']");
    let task = "if [ $BOOP_PHASE = fix ]; then grep 'bad is banned'; mv bad good; else touch bad; fi";
    world.boop("spawn --wait --agent mine w -m").arg(task).ok();
    let (result, _) = only_result(world.boop("land w --commit").json_exiting(1), "refused");
    assert_eq!((&result["code"], world.read("../tries").len()), (&json!("commit-rejected"), 1));
    only_result(world.boop("land w --commit --fix").json(), "landed");
    assert_eq!(world.files_on_main(), "good");
}

#[test]
#[ignore = "slow: many commands"]
fn what_setup_writes_is_not_work() {
    let world = World::new();
    world.write("package-lock.json", "one\n");
    world.commit("generated", "one\n");
    world.configure("hooks.setup = 'echo two | tee package-lock.json generated stray'");
    assert_has(&world.run_task("", "true").json_exiting(3)["tasks"][0]["reason"], "changed nothing");

    let ran = world.run_task("", "touch work; git add package-lock.json; git commit -q --allow-empty -m Own").ok();
    assert_has(ran.stderr, "generated, stray is not committed: only the setup hook");
    assert_eq!(world.sh("cat package-lock.json generated; ls .worktrees | wc -l"), "one\none\n0");
    assert_eq!(world.files_on_main(), "generated package-lock.json work");

    world.left("edits", "echo three >>generated; echo three >package-lock.json");
    world.boop("land edits --commit").ok();
    assert_eq!(world.sh("cat package-lock.json generated"), "three\ntwo\nthree");
}

#[test]
fn an_edit_to_a_seeded_file_is_named() {
    let world = World::new();
    world.write(".env.example", "KEY=\n");
    let ran = world.run_task("", "echo MORE= >>.env.example; touch .env work").ok();
    assert_has(ran.stderr, "the edit to .env.example does not land");
}

#[test]
fn a_generated_project_lands_as_files_and_a_clone_is_left_out() {
    let world = World::new();
    world.add_library();
    let scaffold =
        |name: &str| format!("git init -q {name}; (cd {name}; echo out >.gitignore; touch code out; {SAVE})");
    let (committed, outer, inner) = (scaffold("committed"), scaffold("web"), scaffold("web/inner"));
    world.left("w", &format!("{committed}; {SAVE}; {outer}; {inner}; git clone -q $TEST_ROOT/lib reference"));
    let (_, warnings) = only_result(world.boop("land w --commit").json(), "landed");
    assert_eq!(world.files_on_main(), "committed/code web/code web/inner/code");
    assert_has(warnings, "reference is not committed: that is a clone");
}

#[test]
#[ignore = "slow: many commands"]
fn a_link_that_nobody_can_resolve_is_refused() {
    let world = World::new();
    world.add_library();
    world.sh(&format!(
        "git -C ../lib config receive.denyCurrentBranch ignore; git submodule -q add $TEST_ROOT/lib sub; {SAVE}"
    ));
    world.worked("bare", "git clone -q $TEST_ROOT/lib other");
    world.worked("private", "git -C sub commit -q --allow-empty -m Private");
    let report = world.boop("land bare private").json_exiting(1);
    assert_eq!(column(&report["results"], "code"), ["unresolvable-submodule"; 2]);
    world.sh_in("private", "git -C sub push -q origin HEAD:refs/heads/published");
    world.boop("land private").ok();
}

#[test]
#[ignore = "slow: many commands"]
fn a_submodule_is_never_taken_back_by_boop() {
    let world = World::new();
    world.add_library();
    world.sh(&format!("git submodule -q add $TEST_ROOT/lib sub; git -C sub checkout -q HEAD~; {SAVE}"));
    let fix = format!("if [ $BOOP_PHASE = fix ]; then echo both >README; {SAVE}; else echo mine >README; fi");
    world.left("fixed", &fix);
    world.left("merges", "touch work");
    world.sh(&format!("git -C sub checkout -q main; echo theirs >README; {SAVE}"));
    let bumped = world.rev("main:sub");

    world.sh_in("merges", "git merge -q main");
    let (_, warnings) = only_result(world.boop("land merges --commit").json(), "landed");
    assert_has(warnings, "sub is not committed: that would take a submodule back");
    world.boop("land fixed --commit --fix").ok();
    assert_eq!((world.rev("main:sub"), world.read("README")), (bumped, "both\n".to_owned()));
}
