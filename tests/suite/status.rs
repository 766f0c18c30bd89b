//! `status` and its forecast.

use serde_json::json;

use crate::support::{Ran, World, assert_has, column, eventually};

#[test]
fn it_counts_commits_lines_and_uncommitted_work() {
    let world = World::new();
    world.worked("w", "printf 'a\\nb\\n' >README");
    world.commit("other", "x\n");
    world.write(".worktrees/w/new", "1\n2\n3\n");
    let status = world.status("w");
    let keys = ["ahead", "behind", "dirty", "merged", "lines", "conflicts_with"].map(|key| status[key].clone());
    assert_eq!(json!(keys), json!([1, 1, true, false, { "added": 5, "removed": 1 }, []]));
    for part in ["1 (1 behind)", "+5 -1", "1 file"] {
        assert_has(world.boop("status").ok().stdout, part);
    }
    world.boop("spawn unused::").ok();
    world.boop("land w --commit --strategy squash").ok();
    assert_eq!(column(&world.boop("status").json()["worktrees"], "merged"), ["true", "false"]);
}

#[test]
fn only_a_real_trial_merge_is_a_conflict_and_uncommitted_edits_count() {
    let world = World::new();
    world.commit("list", &(1..=30).map(|line| format!("{line}\n")).collect::<String>());
    world.commit(".gitattributes", "log merge=union\n");
    world.commit("log", "start\n");
    world.boop("spawn top:: bottom:: rival:: renamer:: late::").ok();
    let edit = |line: u32, text: &str| format!("sed '{line}s/.*/{text}/' list >new; mv new list; echo {text} >>log");
    world.sh_in("top", &format!("{}; git commit -qam Top", edit(1, "top")));
    world.sh_in("bottom", &edit(30, "bottom"));
    world.sh_in("rival", &edit(1, "rival"));
    world.sh_in("renamer", "git mv list renamed; git commit -qm Rename");
    world.sh_in("late", "echo mine >same");
    world.commit("same", "theirs\n");
    let objects = world.sh("find .git/objects -type f | wc -l");

    let all = world.boop("status").json();
    assert_eq!(column(&all["worktrees"], "conflicts_with"), ["[\"rival\"]", "[]", "[\"top\"]", "[]", "[\"main\"]"]);
    assert_has(world.boop("status top").ok().stdout, "would conflict with rival in list");
    assert_eq!(world.sh("find .git/objects -type f | wc -l"), objects);
}

#[test]
#[ignore = "slow: a soak"]
fn looking_never_gets_in_the_way_of_a_commit() {
    let world = World::new();
    world.spawn(
        "w",
        "set -e; for n in $(seq 60); do echo $n >file; touch README; git add file; git commit -qm $n; done",
    );
    eventually("the worker", || world.status("w")["state"] != "running");
    assert_eq!(world.status("w")["ahead"], 60);

    let index = world.sh_in("w", "touch README new; ls -il $(git rev-parse --git-dir)/index");
    assert_eq!(world.status("w")["dirty"], true);
    assert_eq!(world.sh_in("w", "ls -il $(git rev-parse --git-dir)/index"), index);
}

#[test]
#[ignore = "slow: many commands"]
fn watch_shows_each_change() {
    let world = World::new();
    world.spawn("w", crate::support::GATE);
    assert_eq!(world.boop("--json status --watch").ok().json()["worktrees"][0]["state"], "running");
    let watching = world.script("exec git-boop status --watch >../seen").start();
    assert_has(world.await_line("../seen"), "running");
    world.open_gate();
    eventually("the next table", || world.read("../seen").contains("done"));
    world.sh(&format!("kill {}", watching.id()));
    Ran::of(watching);
}

#[test]
fn a_worktree_that_is_removed_during_a_look_is_left_out() {
    let world = World::new();
    world.boop("spawn --wait --agent shell a b -m true").ok();
    // Opening a pipe waits for its other end, so these hold `status` up after it has read the records.
    world.sh("cd .git/boop; for w in a b; do
            rm locks/$w.worker; mkfifo locks/$w.worker
            sed s/done/running/ worktrees/$w/record.json >new; mv new worktrees/$w/record.json
        done");
    let status = world.boop("status --json").start();
    world.sh("cd .git/boop; exec 3>locks/a.worker; mv locks/a.worker pipe; rm -r worktrees/b; : >locks/b.worker");
    let report = Ran::of(status).json();
    assert_eq!(column(&report["worktrees"], "name"), ["a"]);
}
