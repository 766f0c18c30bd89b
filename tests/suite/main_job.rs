//! Spawn, wait, land and cleanup together, in every kind of repository.

use crate::support::{World, assert_has, column};

/// Runs the main job in `world.main`, and checks that only the commits remain.
#[track_caller]
fn main_job(world: &World) {
    let (branches, worktrees) = (world.branches(), world.sh("git worktree list | wc -l"));
    for name in ["a", "b", "c"] {
        world.write(
            format!("{name}.md"),
            format!("set -e\necho {name} >{name}.txt\ngit add -A\ngit commit -qm 'Add {name}'\n"),
        );
    }
    world.boop("spawn --agent shell w1:0:a.md w2:1:b.md w3:2:c.md").ok();
    world.boop("wait").ok();
    let status = world.boop("status").json();
    assert_eq!(column(&status["worktrees"], "state"), ["done"; 3]);
    assert_eq!(column(&status["worktrees"], "ahead"), ["1"; 3]);
    assert_eq!(column(&status["worktrees"], "dirty"), ["false"; 3]);

    let landed = world.boop("land --all --verify 'test -f a.txt'").json();
    assert_eq!(column(&landed["results"], "outcome"), ["landed"; 3]);
    assert_eq!(world.sh("cat a.txt b.txt c.txt"), "a\nb\nc");
    assert_eq!(world.sh("git status --porcelain"), "?? a.md\n?? b.md\n?? c.md");

    assert_eq!(column(&world.boop("cleanup").json()["removed"], "name"), ["w1", "w2", "w3"]);
    world.boop("undo w2").ok();
    assert_eq!(world.status("w2")["dirty"], false);
    world.boop("cleanup").ok();
    world.boop("cleanup --purge").ok();
    assert_eq!((world.branches(), world.sh("git worktree list | wc -l")), (branches, worktrees));
    world.sh("git fsck --no-dangling");
}

/// A world whose `app` was cloned, with `options`, from a repository with some history.
fn cloned(options: &str) -> World {
    let world = World::new();
    world.commit("src/lib.txt", "one\n");
    world.commit("docs/guide.txt", "two\n");
    let clone = format!(
        "git clone -q --bare app origin.git && git -C origin.git config uploadpack.allowFilter true && rm -rf app && git clone -q {options} \"file://$PWD/origin.git\" app"
    );
    world.script(&clone).at(&world.root).ok();
    world
}

#[test]
#[ignore = "slow: many commands"]
fn without_a_remote() {
    main_job(&World::new());
}

#[test]
fn in_a_clone() {
    main_job(&cloned(""));
}

#[test]
#[ignore = "slow: the main job in one more kind of repository"]
fn with_a_remote_that_is_not_called_origin() {
    let world = cloned("--origin upstream");
    world.sh(
        "git clone -q ../origin.git ../other && cd ../other && git commit -q --allow-empty -m Newer && git push -q",
    );
    main_job(&world);
    assert_has(world.sh("git log --format=%s"), "Newer");
}

#[test]
#[ignore = "slow: the main job in one more kind of repository"]
fn in_a_shallow_clone() {
    main_job(&cloned("--depth 1"));
}

#[test]
#[ignore = "slow: the main job in one more kind of repository"]
fn in_partial_clones() {
    main_job(&cloned("--filter=blob:none"));
    main_job(&cloned("--filter=tree:0"));
}

#[test]
#[ignore = "slow: the main job in one more kind of repository"]
fn in_a_sparse_clone() {
    let world = cloned("--filter=blob:none --sparse");
    world.sh("git sparse-checkout set --sparse-index src");
    main_job(&world);
    world.boop("worktree warm 1").ok();
    assert_eq!(world.sh("find .git/boop/spares -name docs"), "");
    world.boop("worktree add narrow").ok();
    assert!(
        world.exists(".worktrees/narrow/src/lib.txt")
            && !world.exists(".worktrees/narrow/docs")
            && !world.exists("docs")
    );
}

#[test]
#[ignore = "slow: the main job in one more kind of repository"]
fn with_sha256() {
    main_job(&World::initialised_with("--object-format=sha256"));
}

#[test]
#[ignore = "needs git 2.45 or newer"]
fn with_reftable() {
    main_job(&World::initialised_with("--ref-format=reftable"));
}

#[test]
#[ignore = "slow: the main job in one more kind of repository"]
fn with_a_separate_git_directory() {
    let world = World::initialised_with("--separate-git-dir ../store");
    main_job(&world);
    world.boop("worktree add first").ok();
    world.boop("worktree add second").at(world.worktree("first")).ok();
    assert!(world.exists(".worktrees/second/README"));
}

#[test]
#[ignore = "slow: the main job in one more kind of repository"]
fn in_a_bare_repository_with_sibling_worktrees() {
    let mut world = World::new();
    world.sh("mkdir ../box && cd ../box && git clone -q --bare ../app .bare && echo 'gitdir: ./.bare' >.git && git worktree add -q main main");
    world.main = world.root.join("box/main");
    main_job(&world);

    world.write(".env", "SECRET=1\n");
    world.write(".boop.toml", "[worktree]\nbranch = 'work/{name}'\n");
    let added = world.boop("worktree add w").at("..").json();
    assert_eq!(added["worktrees"][0]["branch"], "work/w");
    assert_has(world.read("../.worktrees/w/.env"), "SECRET=1");
    for verb in
        ["status", "worktree list", "doctor", "config", "trust", "worktree exec w -- true", "worktree remove w", "undo"]
    {
        world.boop(verb).at("../.bare").ok();
    }
}

#[test]
#[ignore = "slow: the main job in one more kind of repository"]
fn with_submodules() {
    let world = World::new();
    world.sh("for name in inner lib unused; do git init -q ../$name && git -C ../$name commit -q --allow-empty -m $name; done
        add() { git -c protocol.file.allow=always submodule -q add \"$TEST_ROOT/$1\" $1 && git commit -qm \"Add $1\"; }
        (cd ../inner && echo deep >file && git add file && git commit -qm file); (cd ../lib && add inner); add lib; add unused
        git -c protocol.file.allow=always submodule -q update --init --recursive && git submodule -q deinit unused
        rm -rf ../lib ../inner");
    main_job(&world);
    world.boop("worktree add w").ok();
    assert_eq!(world.read(".worktrees/w/lib/inner/file"), "deep\n");
    assert!(!world.exists(".worktrees/w/unused/.git"));
    assert_eq!(world.sh_in("w", "git -C lib remote get-url origin"), world.sh("git -C lib remote get-url origin"));
    assert_eq!(world.sh_in("w", "git status --porcelain"), "");
}

#[test]
#[ignore = "needs git-lfs"]
fn with_lfs() {
    let world = World::new();
    world.sh("git lfs install && git lfs track '*.txt'");
    world.commit("large.txt", "the real content\n");
    main_job(&world);
    assert_has(world.sh("git show main:a.txt"), "git-lfs");
    world.boop("worktree add w").ok();
    assert_eq!(world.read(".worktrees/w/large.txt"), "the real content\n");
}

#[test]
#[ignore = "slow: many commands"]
fn in_a_directory_with_an_awkward_name() {
    let mut world = World::new();
    let awkward = world.root.join("Mön 'projét' $(touch gotcha)");
    std::fs::rename(&world.main, &awkward).unwrap();
    world.main = awkward;
    main_job(&world);
    assert_eq!(world.sh("find \"$TEST_ROOT\" -name gotcha"), "");
}
