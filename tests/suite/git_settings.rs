//! Settings of git's that are less common, or that newer versions have.

use crate::support::{GATE, Ran, World};

/// `w` lands a file whose checkout in the main worktree waits for the gate.
fn with_slow_landing(world: &World) {
    world.worked("w", "echo new >README; echo last >z.slow");
    world.write_program(
        "../bin/slow",
        &format!("[ \"$PWD\" != $TEST_ROOT/app ] || {{ echo >$TEST_ROOT/moving; {GATE}}}; cat"),
    );
    world.sh("echo '*.slow filter=slow' >.git/info/attributes; git config filter.slow.smudge 'exec slow'");
}

#[test]
#[ignore = "needs git 2.45, for reftable"]
fn with_reftable_a_landing_holds_up_only_its_own_checkout() {
    let world = World::initialised_with("--ref-format=reftable");
    world.boop("worktree add other").ok();
    with_slow_landing(&world);
    let land = world.boop("land w").start();
    world.await_line("../moving");
    world.sh_in("other", "git commit -q --allow-empty -m Meanwhile");
    world.script("git commit -qam 'Half of the landing'").fails(128, "index.lock");
    world.open_gate();
    assert_eq!(Ran::of(land).code, Some(0));
    assert_eq!(world.sh("git status --porcelain; git show main:README"), "new");
}

#[test]
#[ignore = "needs git 2.45, for reftable"]
fn with_reftable_a_target_that_moves_while_files_change_gets_them_again() {
    let world = World::initialised_with("--ref-format=reftable");
    with_slow_landing(&world);
    let land = world.boop("land w").start();
    world.await_line("../moving");
    world.sh("git update-ref refs/heads/main $(git commit-tree -p main -m Meanwhile 'main^{tree}')");
    world.open_gate();
    assert_eq!(Ran::of(land).code, Some(0));
    assert_eq!(world.sh("git status --porcelain; git log -1 --format=%s main^1; cat README"), "Meanwhile\nnew");
}

#[test]
#[ignore = "needs git 2.45, for reftable"]
fn with_reftable_a_killed_move_is_settled_either_way() {
    for (point, readme) in
        [("land-files-updated", "hello"), ("land-index-replaced", "hello"), ("land-target-moved", "new")]
    {
        let world = World::initialised_with("--ref-format=reftable");
        world.worked("w", "echo new >README; touch added; git rm -q .gitignore");
        world.sh("touch -t 200001010000 .git/index");
        world.boop("land w").crashes_at(point);
        world.boop("status").ok();
        assert_eq!(world.sh("git status --porcelain; find .git -name '*.lock'; cat README"), readme, "{point}");
    }
}

#[test]
#[ignore = "needs git 2.45, for reftable"]
fn with_reftable_agents_wait_for_each_other_unless_the_user_says_how_long() {
    let world = World::initialised_with("--ref-format=reftable");
    world.boop("worktree add w").ok();
    let asked = "worktree exec w -- sh -c 'git config reftable.lockTimeout; git config user.name'";
    assert_eq!(world.sh(&format!("git -c user.name=Given boop {asked}")), "10000\nGiven");
    assert_eq!(world.sh(&format!("git config reftable.lockTimeout 5; git boop {asked}")), "5\nTester");
}

/// Of a batch, only the worktrees that `condition` holds for get CRLF.
fn line_ends_differ_by(condition: &str) {
    for names in ["win1:: unix::", "unix:: win1::"] {
        let world = World::new();
        world.write("../crlf", "[core]\nautocrlf = true\n");
        world.sh(&format!("git config 'includeIf.{condition}.path' $TEST_ROOT/crlf; git boop spawn {names}"));
        assert_eq!(world.read(".worktrees/win1/README") + &world.read(".worktrees/unix/README"), "hello\r\nhello\n");
    }
}

#[test]
fn a_setting_for_some_git_directories_reaches_only_their_checkouts() {
    line_ends_differ_by("gitdir:**/win*");
}

#[test]
#[ignore = "needs git 2.56, for includeIf by worktree"]
fn a_setting_for_some_worktrees_reaches_only_their_checkouts() {
    line_ends_differ_by("worktree:**/win*");
}

#[test]
fn a_ref_hook_may_print_any_amount() {
    let world = World::new();
    world.worked("w", "touch file");
    world.write_program(".git/hooks/reference-transaction", "yes | head -c 300000");
    world.boop("land w").ok();
    assert!(world.exists("file"));
}

#[test]
#[ignore = "needs git 2.54, for hooks in the configuration"]
fn a_configured_hook_runs_once_for_a_check_and_not_for_a_look() {
    let world = World::new();
    world.worked("w", "touch file");
    world.sh(
        "git config hook.count.event post-checkout; git config hook.count.command 'echo >>$TEST_ROOT/checkouts; :'",
    );
    world.boop("land w --verify true").ok();
    assert_eq!(world.read("../checkouts"), "\n");

    world.sh_in("w", "touch uncommitted");
    world.sh(
        "git config hook.index.event post-index-change; git config hook.index.command 'touch $TEST_ROOT/indexed; :'",
    );
    world.boop("status").ok();
    assert!(!world.exists("../indexed"));
}

#[test]
fn a_head_that_is_a_link_is_on_its_branch() {
    let world = World::new();
    world.worked("w", "touch file");
    world.sh("ln -sf refs/heads/main .git/HEAD");
    world.boop("land w --into main").ok();
    assert_eq!(world.sh("git status --porcelain; ls file"), "file");

    world.sh("git pack-refs --all");
    world.sh(world.boop("status").exits(1).stderr.split('`').nth(1).unwrap());
    world.boop("status").ok();
}

#[test]
fn in_a_shared_repository_the_group_can_use_all_that_boop_stores() {
    let world = World::new();
    world.write(".env", "KEY=1\n");
    world.sh("echo .env >>.git/info/exclude");
    world.worked("before", "touch before");
    world.sh("git config core.sharedRepository group");
    world.worked("after", "touch after");
    world.boop("land --all --verify true").ok();
    world.boop("cleanup after").ok();
    let closed =
        "find .git/boop -name files -prune -o -name git-dir -prune -o ! -name '.boop-tmp*' ! -perm -060 -print";
    crate::support::eventually("the sweeper", || world.processes().is_empty());
    assert_eq!(world.sh(closed), "");
    assert_eq!(world.mode(".worktrees/before/.env"), 0o600);
}

#[test]
#[ignore = "needs root, to act as two users"]
fn two_users_of_a_shared_repository_each_land_through_the_check() {
    let world = World::empty();
    world.sh("mkdir ../bin; cp $(command -v git-boop) ../bin; chmod 755 .. ../bin; chmod 1777 ../tmp
        git config --global safe.directory '*'; chown 5001:5000 .; chmod 2775 .");
    let as_user = |uid: &str, script: &str| {
        world.sh(&format!("[ -d ../{uid} ] || {{ cp -r ../home ../{uid}; chown -R {uid} ../{uid}; }}"));
        let command = world.command("setpriv").args(["--reuid", uid, "--regid", uid, "--groups", "5000"]);
        command.args(["sh", "-ec", script]).env("HOME", world.root.join(uid)).ok();
    };
    as_user("5001", "git init -q --shared=group; git commit -q --allow-empty -m First");
    for (uid, name) in [("5001", "one"), ("5002", "two"), ("5001", "three")] {
        as_user(
            uid,
            &format!(
                "git boop spawn --wait --agent shell {name} -m 'touch {name}'
            git boop land {name} --commit --verify true --cleanup; git boop doctor"
            ),
        );
    }
    assert_eq!(world.sh("git ls-tree --name-only main"), "one\nthree\ntwo");
}

#[test]
fn elsewhere_only_the_owner_reads_tasks_and_logs() {
    let world = World::new();
    world.worked("w", "touch file");
    assert_eq!(
        ["record.json", "task.md", "worker.log"].map(|file| world.mode(format!(".git/boop/worktrees/w/{file}"))),
        [0o600; 3]
    );
}
