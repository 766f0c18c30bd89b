//! `worktree add`, `list`, `path`, `exec` and `remove`, and the proof that a worktree is boop's.

use crate::support::{World, assert_has, column};

#[test]
fn add_prints_only_the_path_and_reuses_what_is_there() {
    let world = World::new();
    world.configure("[hooks]\nsetup = 'echo noise; echo run >>$TEST_ROOT/setups; test -e $TEST_ROOT/gate'");
    let path = format!("{}\n", world.worktree("x").display());
    assert_eq!(world.boop("worktree add x").fails(1, "not set up").stdout, "");
    world.open_gate();
    assert_eq!(world.boop("worktree add x").ok().stdout, path);

    world.write(".env.local", "new");
    world.sh_in("x", "echo edited >README; rm .env .boop-worktree.json");
    assert_eq!(world.boop("worktree add x").ok().stdout, path);
    assert_eq!(world.read("../setups"), "run\nrun\n");
    assert_eq!(world.sh_in("x", "cat README .env.local; test -s .env -a -s .boop-worktree.json"), "edited\nnew");
    assert_eq!(world.boop("worktree path x").ok().stdout, path);
    assert_eq!(column(&world.boop("worktree list").json()["worktrees"], "state"), ["ready"]);
}

#[test]
fn add_attaches_to_a_branch_and_refuses_a_wrong_one() {
    let world = World::with_origin();
    world.sh("git switch -qc feature; git commit -q --allow-empty -m Feature; git switch -q main; git push -q origin feature:theirs; git update-ref -d refs/remotes/origin/theirs");
    world.boop("worktree add x --branch feature").ok();
    world.boop("worktree add y --branch theirs").ok();
    assert_eq!(world.sh_in("x", "git log -1 --format=%s; git branch --show-current"), "Feature\nfeature");
    assert_eq!(world.rev("theirs"), world.rev("feature"));
    for (arguments, cause) in [
        ("x --branch other", "on branch feature, not other"),
        ("z --branch feature", "is in use in"),
        ("z --branch feature/below", "cannot exist beside"),
        ("z --branch 'a b'", "not a valid branch name"),
        ("z --offset -1", "offset '-1'"),
    ] {
        world.boop(&format!("worktree add {arguments}")).fails(1, cause);
    }
    world.sh_in("x", "git switch -qc strayed");
    world.boop("worktree add x").fails(1, "has left its branch feature");
    world.sh("git worktree add -q .worktrees/foreign");
    world.boop("worktree add foreign").fails(1, "boop did not make it");
}

#[test]
fn at_starts_from_that_commit_and_inherits_nothing() {
    let world = World::new();
    let first = world.rev("main");
    world.commit("later", "x");
    world.boop("worktree add try --at HEAD~1").ok();
    assert_eq!(
        world.sh_in("try", "git rev-parse HEAD; touch old.ignored; git commit -q --allow-empty -m Attempt"),
        first
    );
    world.boop("worktree add try --at HEAD~1").fails(1, "inherits nothing");
    world.boop("worktree remove --force try").ok();
    world.boop("worktree add try --at HEAD~1").ok();
    assert_eq!(world.sh_in("try", "test ! -e old.ignored; git rev-parse HEAD"), first);
    world.boop("worktree add other --at nothing").fails(1, "names no commit");
}

#[test]
fn require_clean_sees_what_the_settings_hide() {
    let world = World::new();
    world.sh("git config status.showUntrackedFiles no; touch stray");
    world.boop("worktree add x --require-clean").fails(1, "stray");
    world.assert_nothing_made();
    world.sh("rm stray");
    world.boop("worktree add x --require-clean").ok();
    world.boop("worktree add y --require-clean").ok();
}

#[test]
fn templates_give_siblings_on_work_branches() {
    let world = World::new();
    world.configure("[worktree]\ndir = '../boop-{name}'\nbranch = 'work/{name}'");
    assert_eq!(
        world.sh("cd \"$(git boop worktree add x)\" && echo ${PWD#$TEST_ROOT} && git branch --show-current"),
        "/boop-x\nwork/x"
    );
    world.boop("worktree remove x").ok();
    assert!(!world.exists("../boop-x"));
    world.assert_nothing_made();
}

#[test]
fn exec_runs_with_the_worktrees_ports_and_variables() {
    let world = World::new();
    world.boop("spawn a:1: b:2:").ok();
    let script =
        "'echo $BOOP_NAME $BOOP_OFFSET $HTTP_PORT ${PWD##*/} $BOOP_TARGET; cat; exit $((BOOP_OFFSET * 5 - 5))'";
    assert_eq!(
        world.boop(&format!("worktree exec b -- sh -c {script}")).stdin("in").exits(5).stdout,
        "b 2 8110 b main\nin"
    );
    let all = world.boop(&format!("worktree exec --all -- sh -c {script}")).fails(1, "failed in b (exit code 5)");
    assert_eq!(all.stdout, "a 1 8100 a main\nb 2 8110 b main\n");
    world.boop("worktree exec a -- no-such-program").fails(1, "cannot start no-such-program");
}

#[test]
fn remove_takes_an_unused_worktree_and_refuses_one_with_work() {
    let world = World::new();
    world.boop("spawn unused:: used::").ok();
    world.sh_in("used", "touch work");
    let report = world.boop("worktree remove unused used").json_exiting(1);
    assert_eq!(
        (column(&report["removed"], "name"), column(&report["kept"], "name")),
        (vec!["unused".to_owned()], vec!["used".to_owned()])
    );
    assert!(world.exists(".worktrees/used/work"));
    world.boop("undo").ok();
    assert_eq!(world.status("unused")["dirty"], false);
}

#[test]
#[ignore = "slow: every kind of replacement"]
fn nothing_acts_in_a_directory_that_is_no_longer_the_worktree() {
    for damage in [
        "rm .worktrees/w/.git",
        "rm -rf .worktrees/w; mkdir .worktrees/w",
        "rm -rf .worktrees/w; ln -s .. .worktrees/w",
        "echo \"gitdir: $PWD/.git\" >.worktrees/w/.git",
        "git worktree remove --force .worktrees/w; git worktree add -q --detach .worktrees/w",
    ] {
        let world = World::new();
        world.worked("w", "touch file");
        world.boop("land w").ok();
        world.sh(&format!("{damage}; echo mine >README"));
        let before = world.sh("git rev-parse HEAD; git status --porcelain");
        for verb in [
            "worktree exec w -- git reset --hard",
            "worktree path w",
            "worktree add w",
            "resume w",
            "land --commit w",
            "worktree remove w",
        ] {
            let ran = world.boop(verb).exits(1);
            assert_has(ran.stdout + &ran.stderr, "is broken");
        }
        let status = world.status("w");
        assert!(status["dirty"].is_null() && status["problem"].is_string(), "{status}");
        assert_eq!(world.sh("git rev-parse HEAD; git status --porcelain"), before, "{damage}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_path_that_is_not_utf8_is_refused_alike_with_and_without_a_dry_run() {
    let world = World::new();
    let in_odd_path = "odd=$(printf '../caf\\351'); test -d $odd || git clone -q . $odd; cd $odd; git boop";
    for arguments in ["worktree add x -n", "worktree add x -n --json", "worktree add x", "spawn x:: -n --json"] {
        world.script(&format!("{in_odd_path} {arguments}")).fails(1, "is not UTF-8");
    }
    assert_eq!(world.sh(&format!("{in_odd_path} worktree list; git branch --format '%(refname:short)'")), "main");
    assert_has(&world.script(&format!("{in_odd_path} init -n --json")).ok().json()["path"], "caf\u{fffd}");
}
