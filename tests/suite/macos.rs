//! What macOS does otherwise: its file system folds case and accents, and it adopts no orphans and hides marks.
//!
//! `.ci/like-macos` runs these on Linux.

use crate::support::{GATE, World, assert_has, is_alive};

#[test]
#[ignore = "needs a file system that folds case"]
fn a_rename_by_case_alone_lands_and_is_undone() {
    let world = World::new();
    world.commit("a.txt", "a\n");
    world.commit("docs/guide", "guide\n");
    world.worked("w", "git mv a.txt A.txt; git mv docs tmp; git mv tmp Docs");
    world.boop("land w --verify true").ok();
    assert_eq!(world.sh("git ls-files '*.txt' '*/*'; git status --porcelain; cat A.txt"), "A.txt\nDocs/guide\na");
    world.boop("undo").ok();
    assert_eq!(world.sh("git ls-files '*.txt' '*/*'; git status --porcelain; cat a.txt"), "a.txt\ndocs/guide\na");
}

#[test]
#[ignore = "needs a file system that folds case"]
fn the_users_file_is_in_the_way_whatever_its_case() {
    let world = World::new();
    world.worked("w", "echo theirs >notes");
    world.write("NOTES", "mine");
    assert_has(world.boop("land w").exits(1).stdout, "would overwrite");
    assert_eq!(world.read("NOTES"), "mine");
}

#[test]
#[ignore = "needs a file system that folds case"]
fn a_target_never_moves_behind_its_checkout_under_another_spelling() {
    let world = World::new();
    world.worked("w", "touch file");
    assert_has(world.boop("land w --into Main").exits(1).stdout, "only another name for main");
    world.sh("git symbolic-ref HEAD refs/heads/MAIN");
    world.boop("land w --into main").ok();
    assert_eq!(world.sh("git status --porcelain; ls file"), "file");
}

#[test]
#[ignore = "needs a file system that folds accents"]
fn a_task_whose_name_has_its_accent_apart_is_started() {
    let world = World::new();
    // On macOS, git joins the accents in its arguments.
    let joining = "PATH=${PATH#*:}; for word; do shift; case $word in *e\u{301}*) word=$(printf %s \"$word\" | sed 's/e\u{301}/\u{e9}/g');; esac; set -- \"$@\" \"$word\"; done; exec git \"$@\"";
    world.sh("git config core.precomposeUnicode true");
    world.write_program("../bin/git", joining);
    world.write("../tasks/cafe\u{301}.md", "touch first");
    world.write("../the\u{301}.md", "touch second");
    world.command("git-boop").args(["run", "../tasks", "--agent", "shell"]).ok();
    world.command("git-boop").args(["spawn", "--wait", "--agent", "shell", "../the\u{301}.md"]).ok();
    world.boop("land --all --commit --cleanup").ok();
    assert_eq!(world.sh("ls first second"), "first\nsecond");
    world.assert_nothing_made();
}

/// An orphan that, as one of the system's own programs, shows no mark.
const ORPHAN: &str = "(sleep 600 & echo $! >$TEST_ROOT/orphan)\n";

fn like_macos(world: &World, arguments: &str) -> crate::support::Cmd {
    world.boop(arguments).env("BOOP_TEST_LIKE_MACOS", "1")
}

#[test]
#[ignore = "slow: many commands"]
fn stop_and_removal_end_an_orphan() {
    for (task, is_lost, command) in [(GATE, false, "stop w"), (GATE, true, "stop w"), ("", false, "worktree remove w")]
    {
        let world = World::new();
        like_macos(&world, "spawn --agent shell w -m").arg(format!("{ORPHAN}{task}")).ok();
        let orphan = world.await_line("../orphan");
        if is_lost {
            world.sh("kill -9 $(cat .worktrees/w/.harness.pid)");
        }
        if is_lost || task.is_empty() {
            world.boop("wait w").run();
        }
        assert!(is_alive(&orphan));
        like_macos(&world, command).ok();
        assert!(!is_alive(orphan), "{command}");
    }
}

#[test]
fn a_checks_orphan_is_ended() {
    let world = World::new();
    world.worked("w", "touch file");
    like_macos(&world, "land w --verify").arg(ORPHAN).ok();
    assert!(!is_alive(world.await_line("../orphan")));
}
