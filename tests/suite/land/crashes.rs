//! A `land` that is killed.

use super::{assert_settled, branch, branches_adding, land_one};
use crate::support::{GATE, Ran, World, eventually, is_alive};

const WORK: &str = "echo new >README; mkdir deep; echo new >deep/added; git rm -q gone";

#[test]
#[ignore = "slow: many commands"]
fn a_kill_at_any_point_leaves_the_old_or_the_new_commit_and_the_next_command_settles_it() {
    let points = [
        ("land-merged", false),
        ("land-journal-written", false),
        ("land-files-updated", false),
        ("land-target-moved", true),
    ];
    for (point, has_landed) in points {
        let world = World::new();
        world.commit("gone", "old\n");
        world.commit("edited", "old\n");
        branch(&world, "work", WORK);
        world.write("edited", "mine\n");
        let before = world.rev("main");
        world.boop("land work --strategy squash").crashes_at(point);
        world.boop("status").ok();
        assert_eq!(world.rev(if has_landed { "main~1" } else { "main" }), before, "{point}");
        assert_eq!(world.sh("git status --porcelain"), "M edited", "{point}");
        assert_eq!(world.exists("deep"), has_landed, "{point}");

        land_one(&world, "work --strategy squash", 0, if has_landed { "up-to-date" } else { "landed" });
        world.boop("undo").ok();
        assert_eq!(world.rev("main"), before, "{point}");
        assert_eq!(world.sh("cat edited; git checkout -q edited"), "mine");
        assert_settled(&world);
    }
}

#[test]
fn edits_made_after_the_kill_survive_the_rollback() {
    let world = World::new();
    world.commit("gone", "old\n");
    branch(&world, "work", WORK);
    world.boop("land work").crashes_at("land-files-updated");
    world.sh("echo mine >README; echo mine >deep/added; echo mine >gone");
    land_one(&world, "work", 1, "refused");
    assert_eq!(world.sh("cat README deep/added gone; git diff --cached"), "mine\nmine\nmine");
}

#[test]
fn a_kill_before_any_file_changed_takes_nothing_of_the_users_for_its_own() {
    let world = World::new();
    world.commit("gone", "old\n");
    branch(&world, "work", WORK);
    world.sh("echo new >README; git add README; mkdir deep; : >deep/added; rm gone");
    let before = world.sh("git status --porcelain");
    world.boop("land work").crashes_at("land-journal-written");
    world.boop("status").ok();
    assert_eq!(world.sh("git status --porcelain"), before);
}

#[test]
#[ignore = "slow: several kills"]
fn a_kill_after_the_push_lands_nothing_twice() {
    for strategy in ["merge", "squash", "rebase"] {
        let world = World::with_origin();
        branches_adding(&world, "work");
        world.commit("moved", "on\n");
        world.sh("git push -q");
        let arguments = format!("work --push --strategy {strategy}");
        world.boop(&format!("land {arguments}")).crashes_at("land-pushed");
        world.sh(
            "git clone -q ../origin.git ../other; cd ../other; echo edited >work; git commit -qam Edit; git push -q",
        );
        let pushed = world.sh("git -C ../origin.git rev-parse main");
        land_one(&world, &arguments, 0, "up-to-date");
        assert_eq!([world.rev("main"), world.sh("git -C ../origin.git rev-parse main")], [pushed.as_str(); 2]);
        assert_eq!(world.read("work"), "edited\n");
        assert_settled(&world);
    }
}

#[test]
fn the_check_of_a_killed_command_is_ended_by_the_next() {
    let world = World::new();
    branches_adding(&world, "work");
    let check = format!("echo $$ >\"$TEST_ROOT/pid\"; {GATE}");
    let mut land = world.command("git-boop").args(["land", "work", "--verify", &check]).start();
    let pid = world.await_line("../pid");
    land.kill().unwrap();
    Ran::of(land);
    land_one(&world, "work --verify true", 0, "landed");
    assert!(!is_alive(pid));
    assert_settled(&world);
}

#[test]
#[ignore = "slow: several kills"]
fn a_kill_while_files_are_being_written_is_rolled_back_with_or_without_git_itself() {
    for kills_git in [false, true] {
        let world = World::new();
        world.commit("gone", "old\n");
        branch(&world, "work", &format!("{WORK}; echo last >z.slow"));
        world.write_program("../bin/slow", &format!("echo $PPID >\"$TEST_ROOT/git\"; {GATE}cat"));
        world.sh("echo '*.slow filter=slow' >.git/info/attributes; git config filter.slow.smudge 'exec slow'");
        let before = world.rev("main");
        let mut land = world.command("git-boop").args(["land", "work"]).start();
        let git = world.await_line("../git");
        land.kill().unwrap();
        if kills_git {
            world.sh(&format!("kill -9 {git}"));
        }
        world.open_gate();
        Ran::of(land);
        eventually("the rollback", || world.boop("status").ok().stderr.contains("rolled back"));
        assert_eq!(world.rev("main"), before);
        eventually("git to let go of the branch", || !world.exists(".git/refs/heads/main.lock"));
        assert_settled(&world);
        land_one(&world, "work", 0, "landed");
    }
}

#[test]
fn doctor_sets_aside_a_document_of_the_wrong_shape() {
    let world = World::new();
    branches_adding(&world, "a");
    let documents = ["landing.json", "trash/0/entry.json", "landed/0.json", "own/0.json", "runs/0/tasks/0.json"];
    let documents = documents.map(|document| format!(".git/boop/{document}"));
    documents.iter().for_each(|document| world.write(document, r#"{"version":1}"#));
    world.boop("land a").fails(1, "doctor --fix");
    world.boop("doctor --fix").ok();
    assert!(!documents.iter().any(|document| world.exists(document)));
    land_one(&world, "a", 0, "landed");
}

#[test]
fn locks_that_a_killed_git_left_in_the_worktree_for_checks_fail_no_check() {
    let world = World::new();
    branches_adding(&world, "a b");
    world.boop("land a --verify").arg("cd \"$(git rev-parse --git-dir)\"; touch HEAD.lock index.lock").ok();
    world.boop("land b --verify true").ok();
}

#[test]
#[ignore = "slow: several kills"]
fn the_post_land_hook_of_a_killed_landing_runs_once_when_the_command_is_repeated() {
    for command in ["land work --strategy squash", "run ../tasks --agent shell"] {
        for point in ["land-journal-written", "land-target-moved"] {
            let world = World::new();
            branches_adding(&world, "work");
            world.write("../tasks/task.md", "touch task");
            world.configure("hooks.post-land = 'echo $BOOP_COMMIT >>$TEST_ROOT/announced'");
            world.boop(command).crashes_at(point);
            world.boop(command).ok();
            world.boop(command).ok();
            assert_eq!(world.sh("cat ../announced"), world.rev("main"), "{command} at {point}");
        }
    }
}
