//! `--pr` where the remote is only a repository: the check, and the push.

use serde_json::Value;

use crate::support::{World, assert_has, column};

/// `../other` is a colleague's clone.
fn with_colleague() -> World {
    let world = World::with_origin();
    world.worked("w", "echo one >w");
    world.sh("git clone -q ../origin.git ../other");
    world
}

fn colleague(world: &World, branch: &str, script: &str) {
    let push = format!("git add -A; git commit -qm Theirs; git push -q origin HEAD:refs/heads/{branch}");
    world.sh(&format!("cd ../other; git fetch -q; git reset -q --hard origin/{branch}; {script}; {push}"));
}

fn pushed(world: &World, branch: &str) -> String {
    world.sh(&format!("git -C ../origin.git for-each-ref --format='%(objectname)' refs/heads/{branch}"))
}

fn result(world: &World, arguments: &str, code: i32) -> Value {
    world.boop(arguments).json_exiting(code)["results"][0].take()
}

#[test]
fn a_branch_is_checked_on_the_remotes_target_and_pushed_and_no_target_moves() {
    let world = with_colleague();
    let (main, branch) = (world.rev("main"), world.branch_of("w"));
    colleague(&world, "main", "touch theirs");
    world.write_program("../origin.git/hooks/post-receive", "echo 'Open one at http://forge.invalid/new'");
    let failed = result(&world, "land w --pr --verify '! ls w theirs'", 3);
    assert_eq!((&failed["outcome"], pushed(&world, &branch).as_str()), (&"verify-failed".into(), ""));
    assert_eq!(world.boop("land w --pr -n").json()["results"][0]["outcome"], "would-land");
    assert_eq!(pushed(&world, &branch), "");

    let proposed = result(&world, "land w --pr --verify 'test -e theirs'", 0);
    assert_eq!((&proposed["outcome"], &proposed["pull_request"]), (&"proposed".into(), &Value::Null));
    assert_has(&proposed["reason"], "Open one at http://forge.invalid/new");
    assert_eq!((pushed(&world, &branch), world.rev("main")), (world.rev(&branch), main));
    world.boop("land w --pr --wait").fails(1, "forge.kind");
}

#[test]
fn work_that_the_target_has_had_and_taken_out_is_offered() {
    let world = with_colleague();
    colleague(&world, "main", "echo one >w");
    assert_eq!(result(&world, "land w --pr", 0)["outcome"], "up-to-date");
    colleague(&world, "main", "rm w");
    assert_eq!(result(&world, "land w --pr", 0)["outcome"], "proposed");
    assert_eq!(pushed(&world, &world.branch_of("w")), world.rev(&world.branch_of("w")));
}

#[test]
#[ignore = "slow: many commands"]
fn only_commits_that_boop_has_pushed_are_overwritten() {
    let world = with_colleague();
    let branch = world.branch_of("w");
    world.boop("land w --pr").crashes_at("propose-pushed");
    world.sh_in("w", "git commit -q --amend -m Reworded");
    world.boop("land w --pr").ok();
    assert_eq!(pushed(&world, &branch), world.rev(&branch));

    colleague(&world, &branch, "touch theirs");
    let (theirs, _) = (pushed(&world, &branch), world.sh_in("w", "git commit -q --allow-empty -m More"));
    let refused = result(&world, "land w --pr", 1);
    assert_eq!((&refused["code"], pushed(&world, &branch)), (&"foreign-commits".into(), theirs.clone()));
    refused["next_steps"].as_array().unwrap().iter().for_each(|step| drop(world.sh(step.as_str().unwrap())));
    assert_eq!(pushed(&world, &branch), world.rev(&branch));

    // The tip there is boop's own now, and what lies below it is not.
    world.sh_in("w", "git reset -q --hard HEAD^1");
    assert_eq!(result(&world, "land w --pr", 1)["code"], "foreign-commits");
    world.sh(&format!("git -C ../origin.git merge-base --is-ancestor {theirs} {branch}"));
}

#[test]
#[ignore = "slow: many commands"]
fn a_push_during_the_check_is_not_overwritten() {
    let world = with_colleague();
    let branch = world.branch_of("w");
    world.boop("land w --pr").ok();
    world.sh_in("w", "echo two >w; git commit -qa --amend -m Rewritten");
    let race = format!(
        "cd $TEST_ROOT/other; git pull -q origin {branch}; git commit -q --allow-empty -m Theirs; git push -q origin HEAD:{branch}"
    );
    assert_has(world.boop("land w --pr --verify").arg(race).exits(1).stdout, "has pushed to");
    assert_eq!(pushed(&world, &branch), world.sh("git -C ../other rev-parse HEAD"));
}

#[test]
fn a_fork_gets_the_branch() {
    let world = with_colleague();
    world.sh("git init -q --bare ../fork.git; git remote add fork ../fork.git; git config remote.pushDefault fork");
    world.boop("land w --pr").ok();
    let branch = world.branch_of("w");
    assert_eq!(
        (pushed(&world, &branch), world.sh(&format!("git -C ../fork.git rev-parse {branch}"))),
        (String::new(), world.rev(&branch))
    );
}

#[test]
#[ignore = "slow: many commands"]
fn what_only_boop_can_merge_is_merged_before_the_push() {
    let world = World::with_origin();
    world.configure("land.resolve.README = 'union'");
    world.worked("w", "echo ours >>README");
    world.sh("git clone -q ../origin.git ../other");
    colleague(&world, "main", "echo theirs >>README; seq 50 >more");
    world.boop("land w --pr").ok();
    assert_eq!(world.sh_in("w", "git merge-base --is-ancestor origin/main HEAD; sort README"), "hello\nours\ntheirs");
    assert_eq!(world.status("w")["lines"]["added"], 1);
}

#[test]
fn a_protected_target_suggests_a_pull_request_and_the_setting_needs_trust() {
    let world = with_colleague();
    world
        .write_program("../origin.git/hooks/update", "[ $1 != refs/heads/main ] || { echo Protected branch; exit 1; }");
    assert_has(world.boop("land w --push").exits(1).stdout, "main is protected; --pr");
    world.boop("land w --draft").fails(2, "add --pr");
    world.write(".boop.toml", "land.pr = true");
    world.boop("land w").fails(1, "land.pr");
    world.boop("trust").ok();
    assert_eq!(result(&world, "land w", 0)["outcome"], "proposed");
    assert_eq!(result(&world, "land w --no-pr", 0)["outcome"], "landed");
}

#[test]
fn a_missing_client_is_refused_before_anything_is_pushed() {
    let world = with_colleague();
    world.sh("git remote set-url origin https://gitlab.invalid/team/app.git
        git config url.$TEST_ROOT/origin.git.insteadOf https://gitlab.invalid/team/app.git
        mkdir -p ../bin; ln -s $(command -v git) $(command -v git-boop) ../bin");
    world.boop("land w --pr").env("PATH", world.root.join("bin")).fails(1, "`glab`, which is not on PATH");
    assert_eq!(pushed(&world, &world.branch_of("w")), "");
}

#[test]
#[ignore = "slow: many commands"]
fn a_later_run_goes_on_from_what_was_merged_by_hand() {
    let world = World::with_origin();
    world.write("../tasks/a.md", "touch a");
    world.write("../tasks/b.md", "---\nneeds: [a]\n---\ncp a b");
    let run = || world.boop("run ../tasks --agent shell --pr").json_exiting(3)["tasks"].take();
    let first = run();
    assert_eq!(column(&first, "state")[0], "in-review");
    assert!(!world.exists(".worktrees/b"));
    world.sh(&format!(
        "git -C ../origin.git update-ref refs/heads/main {}",
        world.rev(first[0]["branch"].as_str().unwrap())
    ));
    assert_eq!(column(&run(), "state"), ["landed", "in-review"]);
    assert!(!world.exists("a") && !world.exists(".worktrees/a"));
}
