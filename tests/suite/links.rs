//! Tracked links lead neither worktrees nor agents out of the repository unasked. The user's own links do.

use crate::support::{World, assert_has};

const UNTRUSTED: &str = "where you have not trusted boop to write";
const OUTSIDE: &str = "outside the repository's own files";

/// Has an empty `../outside`, and a commit of whatever `script` made.
fn tracking(script: &str) -> World {
    let world = World::new();
    world.sh(&format!("mkdir ../outside; {script}; git add -A; git commit -qm Links"));
    world
}

#[test]
#[ignore = "slow: many layouts"]
fn a_tracked_link_on_the_way_to_worktrees_needs_trust_in_its_real_place() {
    let submodule = "git init -q sub; ln -s ../../outside sub/out; git -C sub add -A; git -C sub commit -qm Link";
    for (script, dir) in [
        ("ln -s ../outside .worktrees", ".worktrees/{name}"),
        ("ln -s \"$TEST_ROOT/outside\" trees", "trees/deeper/{name}"),
        ("ln -s ../outside hop; ln -s hop mine.ignored", "mine.ignored/{name}"),
        ("ln -s ../outside mine.ignored; ln -s mine.ignored hop", "hop/{name}"),
        ("ln -s ../outside app", "{repo}/{name}"),
        ("ln -s ../outside of-w", "of-{name}/tree"),
        (submodule, "sub/out/{name}"),
        // One link under two names, as on a disk that folds case.
        ("ln -s ../outside Trees; ln -P Trees trees.ignored", "trees.ignored/{name}"),
    ] {
        let world = tracking(script);
        world.configure(&format!("worktree.dir = '{dir}'"));
        world.boop("worktree add w").fails(1, UNTRUSTED);
        world.boop("doctor").run();
        assert_eq!(world.sh("ls -A ../outside"), "", "{script}");
        assert_eq!(world.boop("config worktree.dir").json()["settings"][0]["trusted"], false);
        assert_has(world.boop("trust -n").ok().stdout, &format!("{}/outside\"", world.root.display()));
        world.boop("trust").ok();
        assert_has(world.boop("worktree add w").ok().stdout, "/outside/");
    }
}

#[test]
#[ignore = "slow: many commands"]
fn no_verb_makes_a_worktree_through_it_and_trust_lapses_when_it_changes() {
    let world = tracking("ln -s ../outside .worktrees; mkdir tasks; echo 'touch a' >tasks/a.md");
    world.boop("init").ok();
    for verb in [
        "spawn w::",
        "spawn -n w::",
        "worktree warm 1",
        "run tasks --agent shell",
        "run new --from-spec README --agent shell",
    ] {
        assert_eq!(world.boop(verb).json_exiting(1)["error"]["kind"], "untrusted", "{verb}");
    }
    assert_has(world.boop("doctor").run().stdout, UNTRUSTED);
    assert_eq!(world.sh("ls -A ../outside"), "");
    world.boop("spawn --wait --agent shell ci -m true").env("BOOP_TRUST", "1").ok();
    assert_has(world.read("../outside/.orchestrator-state.json"), "\"done\"");

    world.boop("trust").ok();
    world.worked("w", "touch file");
    for place in ["../home", ".git/info", "../missing"] {
        world.sh(&format!("ln -sfn {place} .worktrees; git commit -qam Elsewhere"));
        world.boop("worktree add other").fails(1, UNTRUSTED);
    }
}

#[test]
#[ignore = "slow: many commands"]
fn nothing_is_restored_or_finished_through_it() {
    let world = World::new();
    world.worked("gone", "touch file");
    world.boop("worktree remove --force gone").ok();
    world.boop("worktree add missing").ok();
    world.boop("worktree add half").crashes_at("make-recorded");
    world.sh("rm -r .worktrees; mkdir ../outside; ln -s ../outside .worktrees; git add -f .worktrees");
    for verb in ["undo gone", "undo gone --as new", "worktree add half"] {
        world.boop(verb).fails(1, UNTRUSTED);
    }
    world.boop("doctor --fix").run();
    assert_eq!(world.sh("ls -A ../outside"), "");

    world.sh("git rm -q --cached .worktrees");
    world.boop("undo gone").ok();
    assert!(world.exists("../outside/gone/file"));
}

#[test]
fn the_state_file_is_neither_written_nor_read_through_it() {
    let world = tracking("ln -s ../outside .worktrees");
    world.configure("worktree.dir = 'trees/{name}'");
    assert_has(world.boop("spawn --wait --agent shell a -m true").ok().stderr, UNTRUSTED);
    assert_eq!(world.sh("ls -A ../outside"), "");
    world.boop("trust").ok();
    world.boop("spawn --wait --agent shell b -m true").ok();
    assert_has(world.read("../outside/.orchestrator-state.json"), "\"done\"");

    let world = tracking("mkdir .worktrees; ln -s ../../outside/login .worktrees/.orchestrator-state.json");
    world.write("../outside/login", "{\"token\": 1}");
    world.worked("w", "touch file");
    assert_eq!(world.sh("git status --porcelain; cat ../outside/*"), "{\"token\": 1}");
}

#[test]
#[ignore = "slow: many commands"]
fn own_links_and_tracked_ones_that_stay_inside_need_no_trust() {
    let world = tracking("ln -s README inside.md");
    assert!(!world.boop("spawn -v plain::inside.md").ok().stderr.contains("ls-files --stage"));
    world.sh("mv .worktrees ../old; ln -s ../outside .worktrees; ln -s ../notes tasks");
    world.write("../outside/a.md", "touch a");
    world.sh("mkdir ../notes; ln -s ../outside/a.md ../notes/a.md; ln -s ../outside/a.md own.md");
    world.boop("spawn --wait --agent shell own.md").ok();
    assert!(world.exists("../outside/own/a") && world.exists("../outside/.orchestrator-state.json"));
    world.boop("run tasks --agent shell").ok();
}

#[test]
fn earlier_trust_covers_a_link_only_in_a_directory_that_it_approved() {
    let world = tracking("ln -s ../outside up; ln -s ../outside .worktrees");
    world.write(".git/boop/trust.json", r#"{"version": 1, "settings": {}}"#);
    world.boop("worktree add w").fails(1, UNTRUSTED);
    world.write(".boop.toml", "worktree.dir = 'up/{name}'");
    world.write(".git/boop/trust.json", r#"{"version": 1, "settings": {"worktree.dir": "\"up/{name}\""}}"#);
    world.boop("worktree add w").ok();
    world.sh("ln -sfn ../home up");
    world.boop("worktree add other").fails(1, UNTRUSTED);
}

#[test]
fn no_text_reaches_an_agent_through_a_tracked_link_that_leaves() {
    let world = tracking(
        "echo secret >../outside/note.md; ln -s ../outside/note.md out.md; ln -s .git/config git.md
         ln -s ../outside folder; mkdir files brief plans plans/parallel-tasks .beads; echo '{}' >.beads/metadata.json
         ln -s ../out.md files/a.md; ln -s ../out.md brief/README.md; echo true >brief/a.md
         ln -s ../../out.md plans/parallel-tasks/p-plan.md; ln -s out.md mine.ignored",
    );
    world.configure("agent.use = 'shell'");
    world.write_program("../bin/bd", "echo '[]'");
    for verb in [
        "spawn out.md",
        "spawn git.md",
        "spawn w::mine.ignored",
        "spawn folder/note.md",
        "spawn --plan-first p -m true",
        "run folder",
        "run files -n",
        "run brief",
        "task list files",
        "task retry files/a.md",
        "run new --from-spec out.md",
        "run folder/new --from-spec README",
        "loop --work out.md --flow README --run",
        "loop --work README --flow out.md --run",
    ] {
        world.boop(verb).fails(1, OUTSIDE);
    }
    world.assert_nothing_made();
    world.boop("worktree add w").ok();
    world.boop("spawn out.md").at(world.worktree("w")).fails(1, OUTSIDE);
    world.boop("spawn -n ../outside/note.md").ok();
}

#[test]
fn a_planners_files_are_never_read_through_links() {
    let world = World::new();
    world.write("../outside/note.md", "---\nneeds: secret\n---\nsecret");
    let plan = |script: &str| {
        world.write("SPEC.md", script);
        world.boop("run tasks --from-spec SPEC.md --agent shell")
    };
    plan("rmdir $BOOP_TASKS_DIR; ln -s $TEST_ROOT/outside $BOOP_TASKS_DIR").fails(1, "wrote no task file");
    let said = plan("cd $BOOP_TASKS_DIR; echo true >a.md; ln -s $TEST_ROOT/outside/note.md b.md").ok().stderr;
    assert_has(said, "b.md is left out");
    assert_eq!(world.sh("ls tasks"), "a.md");
}
