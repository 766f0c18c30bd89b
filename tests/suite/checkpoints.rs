//! Checkpoints, and `rewind`.

use serde_json::{Value, json};

use crate::support::{GATE, World, assert_has, column, eventually, schema};

/// A commit, a staged and further edited file, a deletion, a program, a link and an odd name.
const WORK: &str = "set -e; echo one >committed; git add -A; git commit -qm One
    echo staged >both; git add both; echo edited >>both; rm README
    mkdir deep; echo 'exit 0' >deep/run; chmod +x deep/run; ln -s both link; printf 'a\\r\\n' >'café x'; echo kept >a.ignored\n";
const DESTROY: &str = "git reset -q --hard main; git clean -fdq\n";

fn list(world: &World, name: &str) -> Vec<Value> {
    let listed = world.boop(&format!("rewind {name} --list")).json();
    schema::assert_fits("output/rewind", &listed);
    listed["checkpoints"].as_array().unwrap().clone()
}

fn state_of(world: &World, name: &str) -> String {
    world.sh_in(
        name,
        "git rev-parse HEAD; git ls-files --stage; git status --porcelain -uall; git diff; cat caf* deep/run || true
        find . -type l -name link -o -type f -perm -100 -name run",
    )
}

fn work(world: &World, name: &str, script: &str) {
    world.boop(&format!("spawn --wait --agent shell {name} -m")).arg(script).ok();
}

#[test]
fn what_an_agent_has_reset_and_cleaned_away_comes_back() {
    let world = World::new();
    world.configure("agent.checkpoint = '50ms'");
    world.spawn("w", &format!("{WORK}echo >$TEST_ROOT/ready\n{GATE}{DESTROY}"));
    world.await_line("../ready");
    eventually("a checkpoint", || list(&world, "w").last().is_some_and(|newest| newest["files"] == 6));
    let (before, wanted) = (state_of(&world, "w"), list(&world, "w").pop().unwrap());
    assert_eq!((&wanted["commits"], &wanted["uncommitted"]), (&json!(1), &json!(5)));
    world.boop("rewind w").fails(1, "its worker is running");
    world.open_gate();
    assert_has(world.boop("wait w").ok().stderr, "w is done with no changes");
    world.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    let after = state_of(&world, "w");

    assert_has(world.boop(&format!("rewind w {} -n", wanted["id"])).ok().stdout, "would be at checkpoint");
    assert_eq!(state_of(&world, "w"), after);
    let report = world.boop(&format!("rewind w {}", wanted["id"])).json();
    schema::assert_fits("output/rewind", &report);
    assert_eq!((state_of(&world, "w"), world.read(".worktrees/w/a.ignored")), (before, "kept\n".to_owned()));
    world.sh("git fsck --no-dangling");
    world.boop(&format!("rewind w {}", report["saved"])).ok();
    assert_eq!(state_of(&world, "w"), after);
}

#[test]
fn saving_takes_no_lock_and_leaves_the_repository_alone() {
    let world = World::new();
    let look =
        "find $BOOP_MAIN/.git/objects $BOOP_MAIN/.git/refs -type f | sort; cksum <$(git rev-parse --git-dir)/index";
    work(
        &world,
        "w",
        &format!(
            "echo new >new; echo edit >README; touch $(git rev-parse --git-dir)/index.lock; ({look}) >$TEST_ROOT/seen"
        ),
    );
    assert_eq!(column(&list(&world, "w").into(), "files"), ["2"]);
    assert_eq!(
        world.script(look).env("BOOP_MAIN", &world.main).at(world.worktree("w")).ok().stdout,
        world.read("../seen")
    );
}

#[test]
fn only_a_change_makes_one_and_the_default_is_the_newest_that_differs() {
    let world = World::new();
    work(&world, "idle", "true");
    assert!(list(&world, "idle").is_empty());
    world.boop("rewind idle").fails(1, "has no checkpoint");

    work(&world, "w", "echo first >file");
    world.boop("resume --wait w").ok();
    assert_eq!(list(&world, "w").len(), 1);
    world.boop("rewind w 7").fails(1, "has no checkpoint 7");
    world.boop("rewind w seven").exits(2);
    // A person's edit is saved before the agent can overwrite it.
    world.write(".worktrees/w/file", "mine\n");
    world.boop("resume --wait w").ok();
    assert_has(world.boop("rewind w").ok().stderr, "`git boop rewind w 3` takes this back");
    assert_eq!(world.read(".worktrees/w/file"), "mine\n");

    world.configure("agent.checkpoint = '0s'");
    work(&world, "off", "touch file");
    assert!(list(&world, "off").is_empty());
}

#[test]
fn what_no_checkpoint_holds_is_never_overwritten() {
    let world = World::new();
    work(&world, "w", "echo small >data; echo small >README");
    world.sh_in("w", "echo data >>.gitignore; echo precious >data");
    world.boop("rewind w 1").fails(1, "no checkpoint holds: data");
    world.sh_in("w", "git checkout -q .gitignore; rm data; truncate -s 33M README large");
    world.boop("rewind w 1").fails(1, "no checkpoint holds: README");
    assert_eq!(world.sh_in("w", "wc -c <README"), (33 << 20).to_string());
    world.sh_in("w", "git checkout -q README");
    world.boop("rewind w 1").ok();
    assert_eq!(world.sh_in("w", "cat data README; ls large"), "small\nsmall\nlarge");
    assert_has(world.boop("rewind w --list").ok().stdout, "without 1 file");
}

#[test]
fn they_go_into_the_trash_and_come_back() {
    let world = World::new();
    work(&world, "w", WORK);
    let before = state_of(&world, "w");
    world.sh_in("w", DESTROY);
    world.boop("worktree remove --force w").ok();
    world.boop("undo").ok();
    world.boop("rewind w").ok();
    assert_eq!(state_of(&world, "w"), before);
}

#[test]
fn a_killed_rewind_is_finished_by_repeating_it_and_loses_nothing() {
    let world = World::new();
    work(&world, "w", WORK);
    let first = state_of(&world, "w");
    world.sh_in("w", &format!("{DESTROY}echo later >later; git add later; git commit -qm Later; echo more >>later"));
    let second = state_of(&world, "w");
    world.boop("rewind w 1").crashes_at("move-files-updated");
    world.boop("rewind w 1").ok();
    assert_eq!(state_of(&world, "w"), first);
    world.boop("rewind w 2").ok();
    assert_eq!(state_of(&world, "w"), second);
}

#[test]
fn a_conflict_is_saved_and_a_damaged_pack_changes_nothing() {
    let world = World::new();
    work(&world, "w", "echo a >README; git stash -q; echo b >README; git commit -qam B; git stash pop; true");
    world.sh_in("w", DESTROY);
    world.boop("rewind w").ok();
    assert_has(world.read(".worktrees/w/README"), "<<<<<<<");

    world.sh("truncate -s 20 .git/boop/worktrees/w/checkpoints/1.pack");
    world.sh_in("w", DESTROY);
    world.boop("rewind w 1").fails(1, "checkpoint 1");
    assert_eq!(world.sh_in("w", "git status --porcelain"), "");
}

#[test]
fn a_directory_that_became_a_link_a_pipe_and_a_large_staged_file_hold_up_nothing_else() {
    let world = World::new();
    world.commit("d/x", "x\n");
    work(
        &world,
        "w",
        "echo work >new; mv d e; ln -s e d; rm README; mkfifo README; truncate -s 33M large; git add large",
    );
    assert_eq!(list(&world, "w")[0]["left_out"], 2);
    assert_eq!(world.status("w")["dirty"], true);
    world.sh_in("w", &format!("rm README; {DESTROY}"));
    world.boop("rewind w").ok();
    assert_eq!(world.sh_in("w", "cat new e/x; readlink d; git diff --cached --name-only"), "work\nx\ne");
}

#[test]
fn a_file_outside_a_sparse_checkout_comes_back_and_a_hidden_edit_stays() {
    let world = World::new();
    world.commit("d/x", "x\n");
    world.commit("far/y", "y\n");
    work(&world, "w", "git sparse-checkout set d; echo more >>d/x");
    world.write(".worktrees/w/f/n", "precious\n");
    world.boop("rewind w 1").ok();
    world.boop("rewind w 2").ok();
    assert_eq!(world.sh_in("w", "cat f/n; test ! -e far; git status --porcelain"), "precious\n M d/x\n?? f/");

    world.sh_in("w", "git checkout -q d; git update-index --assume-unchanged d/x; echo hidden >d/x");
    world.boop("rewind w 1").fails(1, "no checkpoint holds: d/x");
}

#[test]
fn a_fix_that_was_taken_back_does_not_return() {
    let world = World::new();
    let fix = "git merge --abort; git merge -s ours --no-edit main";
    work(&world, "w", &format!("if [ $BOOP_PHASE = fix ]; then {fix}; else echo w >README; git commit -qam W; fi"));
    world.write("other", "");
    world.commit("README", "main\n");
    world.boop("land w --fix").exits(3);
    world.boop("rewind w").fails(1, "no checkpoint that differs");
}

#[test]
#[ignore = "slow: a large commit"]
fn commits_that_are_too_large_stop_neither_a_checkpoint_nor_a_rewind() {
    let world = World::new();
    world.sh("git config core.compression 0");
    let large = "head -c 135000000 /dev/urandom >large; git add large; git commit -qm Large";
    work(&world, "w", &format!("echo small >>small; [ ! -e $TEST_ROOT/gate ] || {{ {large}; }}"));
    world.open_gate();
    world.boop("resume --wait w").ok();
    assert_has(world.boop("logs w").ok().stdout, "too large for a checkpoint");
    assert_eq!(world.sh("find .git/boop/worktrees -size +1024"), "");
    world.write(".worktrees/w/last", "");
    world.boop("rewind w 1").ok();
    world.sh("git reflog expire --expire=now --all; git prune");
    world.boop("rewind w 3").ok();
    assert_eq!(world.sh_in("w", "cat small; git ls-files large"), "small\nsmall\nlarge");
}
