//! Many commands, a user and other machines at once.

use super::{assert_settled, branches_adding, numbered, outcomes};
use crate::support::{GATE, Ran, World};

#[test]
fn a_second_command_waits_its_turn_and_says_so() {
    let world = World::new();
    branches_adding(&world, "a b");
    let first = world.boop("land a --verify").arg(format!("echo >\"$TEST_ROOT/checking\"; {GATE}")).start();
    world.await_line("../checking");
    let second = world.script("git boop land b 2>../said").start();
    assert!(world.await_line("../said").contains("waiting for another command"));
    assert!(!world.exists("b"));
    world.open_gate();
    assert_eq!([Ran::of(first).code, Ran::of(second).code], [Some(0); 2]);
    assert_eq!(world.sh("git rev-parse main^1 main^2"), world.sh("git rev-parse refs/heads/a refs/heads/b"));
}

#[test]
#[ignore = "slow: many commands at once"]
fn sixteen_commands_racing_a_user_who_commits_lose_and_leak_nothing() {
    let world = World::new();
    let names = numbered("b", 16);
    branches_adding(&world, &names.join(" "));
    world.commit("diary", "0\n");
    let lands: Vec<_> = names.iter().map(|name| world.boop(&format!("land {name} --json")).start()).collect();
    // A commit may find the branch locked, and then says so; one that reports success must stay.
    let user = "for n in $(seq 60); do
        echo $n >>diary
        until git commit -qam \"Mine $n\"; do :; done
    done";
    let user = world.script(user).start();
    for land in lands {
        let ran = Ran::of(land);
        assert_eq!(outcomes(&ran.json()), ["landed"], "{ran:?}");
    }
    assert_eq!(Ran::of(user).code, Some(0));

    assert_eq!(world.sh("cat diary"), world.sh("seq 0 60"));
    assert_eq!(world.sh("git log --format= --name-only --grep ^Mine"), ["diary"; 60].join("\n"));
    assert_eq!(world.sh(&format!("cat {}", names.join(" "))), names.join("\n"));
    assert_eq!(world.sh("git branch --no-merged main; git fsck --no-dangling; ls ../tmp"), "");
    assert_settled(&world);
}

#[test]
#[ignore = "slow: many commands at once"]
fn three_clones_racing_to_push_land_every_branch_exactly_once() {
    let mut world = World::with_origin();
    let mut all = Vec::new();
    let mut lands = Vec::new();
    for clone in ["x", "y", "z"] {
        world.sh(&format!("git clone -q ../origin.git ../{clone}"));
        world.main = world.root.join(clone);
        let names = numbered(clone, 4);
        branches_adding(&world, &names.join(" "));
        lands.push(world.boop(&format!("land {} --push --strategy squash --batch 1 --verify true", names.join(" "))));
        all.extend(names);
    }
    let started: Vec<_> = lands.into_iter().map(|land| land.arg("--json").start()).collect();
    for ran in started.into_iter().map(Ran::of) {
        assert_eq!(outcomes(&ran.json()), ["landed"; 4], "{ran:?}");
    }
    let subjects = world.sh("git -C ../origin.git log --format=%s main | sed -n 's/^Add //p' | sort");
    assert_eq!(subjects, all.join("\n"));
    for clone in ["x", "y", "z"] {
        world.main = world.root.join(clone);
        world.sh("git pull -q --ff-only");
        assert_eq!(world.sh("ls [xyz]?"), all.join("\n"));
        assert_settled(&world);
    }
}

#[test]
fn no_worker_is_resumed_while_its_leftovers_are_being_committed() {
    let world = World::new();
    world.boop("spawn --wait --agent shell w -m 'echo >>$TEST_ROOT/runs; touch left'").ok();
    let hook = format!("echo >$TEST_ROOT/committing\n{}", crate::support::GATE);
    world.write_program(".git/hooks/pre-commit", &hook);
    let land = world.boop("land w --commit").start();
    world.await_line("../committing");
    let resume = world.script("git boop resume w --wait 2>$TEST_ROOT/said").start();
    assert_eq!(world.await_line("../said"), "waiting for another command that acts on w");
    assert_eq!(world.read("../runs").lines().count(), 1);
    world.open_gate();
    assert_eq!([land, resume].map(|child| crate::support::Ran::of(child).code), [Some(0); 2]);
}

#[test]
fn leftovers_are_committed_although_another_git_has_the_index_for_a_moment() {
    let world = World::new();
    world.boop("spawn --wait --agent shell w -m 'touch left'").ok();
    world.write(".git/worktrees/w/index.lock", "");
    let git = world.sh("command -v git");
    let letting_go = "case $* in *'add --all'*) rm -f \"$TEST_ROOT/app/.git/worktrees/w/index.lock\";; esac";
    world.write_program("../bin/git", &format!("{git} \"$@\" && exit; code=$?; {letting_go}; exit $code"));
    world.command(env!("CARGO_BIN_EXE_git-boop")).arg("land").arg("w").arg("--commit").ok();
    assert!(world.exists("left") && !world.exists(".git/worktrees/w/index.lock"));
}

#[test]
fn leftovers_are_not_committed_while_another_command_has_the_worktree() {
    let world = World::new();
    world.boop("spawn --wait --agent shell w -m 'touch left'").ok();
    let claim = std::fs::File::create(world.main.join(".git/boop/locks/w.claim")).unwrap();
    claim.lock().unwrap();
    assert_eq!(world.boop("land w --commit").json_exiting(1)["results"][0]["code"], "busy");
    assert_eq!(world.sh_in("w", "git status --porcelain"), "?? left");
}
