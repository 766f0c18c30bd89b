//! A disk with no room left at all.

use std::fs::File;
use std::io::Write;

use super::{TMPFS, is_rerun_on};
use crate::support::{GATE, World, assert_has};

fn fill_disk(world: &World) -> File {
    let mut filler = File::create(world.root.join("filler")).unwrap();
    while filler.write_all(&[1; 4096]).is_ok() {}
    filler
}

#[test]
#[ignore = "needs unshare and mount"]
fn looking_and_stopping_work_and_a_hog_can_be_removed() {
    if is_rerun_on(TMPFS) {
        return;
    }
    let world = World::new();
    world.worked("done", "echo done >README");
    world.spawn("calm", &format!("echo edit >README; echo at work; echo >$TEST_ROOT/calm; {GATE}"));
    world.await_line("../calm");
    world.spawn("hog", "yes");
    world.boop("wait hog").exits(3);

    assert_eq!(world.status("done")["ahead"], 1);
    assert_eq!((&world.status("calm")["state"], &world.status("calm")["dirty"]), (&"running".into(), &true.into()));
    assert_has(world.boop("logs calm").ok().stdout, "at work");
    assert_has(
        world.boop("land done").exits(1).stdout + &world.boop("worktree add new").exits(1).stderr,
        "cleanup --purge",
    );
    let agent = world.status("calm")["pid"].take();
    world.boop("stop calm").ok();
    assert!(!crate::support::is_alive(agent));

    world.boop("cleanup --force hog").ok();
    let _rest = fill_disk(&world);
    world.boop("cleanup --purge").ok();
    world.boop("land done").ok();
    assert_eq!(world.read(".worktrees/calm/README"), "edit\n");
}

#[test]
#[ignore = "needs unshare and mount"]
fn a_merge_for_a_fix_that_fills_the_disk_is_taken_back() {
    if is_rerun_on(TMPFS) {
        return;
    }
    let world = World::new();
    world.worked("w", "echo $BOOP_PHASE >README");
    world.sh("yes | head -c 2000000 >big");
    world.commit("README", "main\n");
    let filler = fill_disk(&world);
    filler.set_len(filler.metadata().unwrap().len() - 1_000_000).unwrap();
    assert_has(world.boop("land w --fix").exits(3).stdout, "not fixed");
    assert_eq!(world.sh_in("w", "git status --porcelain --ignored -- big README"), "");
    filler.set_len(0).unwrap();
    world.boop("land w --fix").ok();
    assert_eq!(world.sh("cat README; wc -c <.worktrees/w/big"), "fix\n2000000");
}

#[test]
#[ignore = "needs unshare and mount"]
fn a_full_disk_is_not_blamed_on_the_branch_and_pays_no_agent() {
    if is_rerun_on(TMPFS) {
        return;
    }
    let world = World::new();
    world.worked("w", "echo $BOOP_PHASE >>$TEST_ROOT/phases; touch w");
    let report = world
        .boop("land w --fix --verify 'yes >big || { rm big; echo No space left on device; false; }'")
        .json_exiting(3);
    assert_eq!((&report["results"][0]["code"], &report["verify_runs"]), (&"disk-full".into(), &1.into()));
    assert_has(&report["results"][0]["next_steps"], "cleanup --purge");
    assert_eq!(world.read("../phases"), "work\n");
}
