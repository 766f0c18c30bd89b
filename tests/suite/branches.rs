//! Choosing the target, the start and the branch name.

use crate::support::{World, assert_has, is_alive};

fn push_from_elsewhere(world: &World, script: &str) -> String {
    world.sh(&format!("rm -rf ../other; git clone -q ../origin.git ../other; cd ../other; git commit -q --allow-empty -m Elsewhere; {script}; git rev-parse HEAD"))
}

fn spawned(world: &World, arguments: &str, key: &str) -> String {
    world.boop(&format!("spawn {arguments}")).json()["worktrees"][0][key].as_str().unwrap().to_owned()
}

#[test]
fn the_start_is_whichever_branch_contains_the_other() {
    let world = World::with_origin();
    let first = world.rev("main");
    let theirs = push_from_elsewhere(&world, "git push -q");
    assert_eq!(spawned(&world, "--no-fetch offline::", "start"), first);
    assert_eq!(spawned(&world, "behind::", "start"), theirs);
    assert_eq!(world.rev("main"), first);

    world.commit("mine", "1");
    let diverged = world.boop("spawn --json diverged::").fails(0, "have diverged").json();
    assert_eq!(diverged["worktrees"][0]["start"], world.rev("main"));
    assert_eq!(spawned(&world, "--base origin/main insists::", "start"), theirs);
    assert_eq!(world.status("insists")["target"], "main");

    world.sh("git merge -q --no-edit origin/main");
    assert_eq!(spawned(&world, "ahead::", "start"), world.rev("main"));
}

#[test]
fn the_target_is_the_flag_the_setting_the_remotes_default_or_the_main_worktrees_branch() {
    let world = World::with_origin();
    push_from_elsewhere(
        &world,
        "git push -q origin HEAD:trunk HEAD:only-there; git -C ../origin.git symbolic-ref HEAD refs/heads/trunk",
    );
    world.sh("git branch configured; git switch -qc current; git tag trunk");
    assert_eq!(spawned(&world, "a::", "target"), "trunk");
    assert_eq!(world.status("a")["start"], world.rev("origin/trunk"));
    world.configure("base = 'configured'");
    assert_eq!(spawned(&world, "b::", "target"), "configured");
    assert_eq!(spawned(&world, "--base only-there c::", "target"), "only-there");

    world.configure("");
    world.sh("git remote remove origin");
    assert_eq!(spawned(&world, "d::", "target"), "current");
    world.sh("git switch -q --detach");
    world.boop("spawn e::").fails(1, "no target branch");
}

#[test]
fn a_taken_name_gets_a_number() {
    let world = World::with_origin();
    world.configure("[worktree]\nbranch = 'work/{name}'");
    world.sh("git branch work/w && git pack-refs --all");
    push_from_elsewhere(
        &world,
        "git push -q origin HEAD:refs/heads/work/w-2 HEAD:refs/heads/work/w-3/below HEAD:refs/heads/x/work/w-4",
    );
    assert_eq!(spawned(&world, "w::", "branch"), "work/w-4");
}

#[test]
fn a_branch_called_issues_here_or_on_the_remote_leaves_a_usable_name() {
    for setup in ["git branch issues", "git -C ../origin.git branch issues main"] {
        let world = World::with_origin();
        world.sh(setup);
        world.boop("spawn w::").fails(0, "stands in the way");
        world.sh_in("w", "git push -q origin HEAD");
        assert!(world.branch_of("w").starts_with("issues-w-"));
    }
}

#[test]
fn a_worker_that_pushes_to_its_upstream_cannot_reach_the_target() {
    let world = World::with_origin();
    world.sh("git config push.default upstream; git config branch.autoSetupMerge always");
    let before = world.rev("main");
    world
        .boop("spawn --wait --agent shell --base origin/main w -m 'git commit -q --allow-empty -m Mine && git push'")
        .exits(3);
    assert_has(world.boop("logs w").ok().stdout, "no upstream");
    assert_eq!(world.sh("git -C ../origin.git rev-parse main"), before);
}

#[test]
fn a_batch_looks_at_the_remote_once() {
    let world = World::with_origin();
    world.write_program("../bin/counted", "echo look >>\"$TEST_ROOT/looks\"; exec git upload-pack \"$@\"");
    world.sh("git config remote.origin.uploadpack counted");
    world.boop("spawn a:: b:: c::").ok();
    assert_eq!(world.read("../looks"), "look\n");
}

#[test]
#[ignore = "slow: many commands"]
fn a_remote_that_hangs_or_is_gone_is_left_behind() {
    let world = World::with_origin();
    world.configure("remote-timeout = '2s'");
    world.write_program("../bin/hanging", "echo $$ >\"$TEST_ROOT/hanging\"; exec sleep 1000");
    world.sh("git config remote.origin.uploadpack hanging");
    world.boop("spawn a::").fails(0, "no answer within 2s");
    assert!(!is_alive(world.await_line("../hanging")));

    world.sh("git config --unset remote.origin.uploadpack; rm -rf ../origin.git");
    world.boop("spawn b::").fails(0, "cannot reach origin");
    assert_eq!(world.status("b")["start"], world.rev("main"));
}

#[test]
fn the_remotes_default_is_the_target_in_a_repository_that_was_never_cloned() {
    for learner in ["git boop init; rm .boop.toml", "git boop spawn w::", "git push -q origin feature"] {
        let world = World::with_origin();
        world.configure("land.verify = 'test ! -e broken'");
        world.sh("git boop install --pre-push; git switch -qc feature");
        world.commit("broken", "x");
        world.sh(learner);
        assert_eq!(world.boop("land -n feature").json()["results"][0]["target"], "main", "{learner}");
        world.script("git push -q origin feature:main").fails(1, "failed to push");
    }
}

#[test]
fn commits_that_only_the_start_has_are_work() {
    let world = World::with_origin();
    world.sh("git switch -qc feature");
    world.commit("theirs", "x");
    world.sh("git push -q origin feature; git switch -q main; git branch -qD feature");
    world.boop("worktree add review --branch origin/feature").ok();
    assert_eq!((world.branch_of("review").as_str(), world.status("review")["ahead"].as_u64()), ("feature", Some(1)));
    assert_eq!(world.boop("land review").json()["results"][0]["outcome"], "landed");
    assert!(world.exists("theirs"));
    world.boop("worktree add unused").ok();
    world.boop("land unused --into origin/main").fails(1, "--push");
    assert_eq!(world.boop("land unused").json()["results"][0]["reason"], "it has no commits yet");
}
