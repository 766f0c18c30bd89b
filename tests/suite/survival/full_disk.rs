//! Each verb, with ever more room on the disk.

use std::fs::File;
use std::io::Write;

use super::scene::{NAMES, Scene, TASK, Verb};
use super::{TMPFS, is_rerun_on, pick};

#[test]
#[ignore = "needs unshare and mount"]
fn every_verb_survives_a_full_disk() {
    const PAGE: u64 = 4096;
    if is_rerun_on(TMPFS) {
        return;
    }
    for verb in [Verb::Spawn, Verb::Land, Verb::Cleanup, Verb::UndoCleanup, Verb::UndoLand] {
        let mut free_pages = 0;
        loop {
            println!("{verb:?} with {free_pages} free pages");
            let scene = Scene::before(verb);
            let world = &scene.world;
            // The workers' own commits are not what is tested, so they wait for room.
            if let Verb::Spawn = verb {
                world.write("../task", format!("{}{TASK}", crate::support::GATE));
            }
            let mut filler = File::create(world.root.join("filler")).unwrap();
            while filler.write_all(&[1; PAGE as usize]).is_ok() {}
            filler.set_len(filler.metadata().unwrap().len() - free_pages * PAGE).unwrap();
            let ran = world.boop(scene.arguments()).run();
            filler.set_len(0).unwrap();
            world.open_gate();
            println!("{ran:?}");
            assert!(matches!(ran.code, Some(0 | 1 | 3)));
            scene.assert_whole();
            for name in NAMES.into_iter().filter(|name| world.exists(format!(".git/boop/worktrees/{name}/job.json"))) {
                // A supervisor that could not write ends its worker, and `spawn` then refers to `resume`.
                if matches!(world.status(name)["state"].as_str(), Some("lost" | "failed")) {
                    world.boop("resume").arg(name).ok();
                }
            }
            if ran.code == Some(0) && matches!(verb, Verb::Land | Verb::UndoLand) {
                assert_eq!(world.exists("a"), matches!(verb, Verb::Land));
            }
            scene.assert_repeating_finishes();
            if ran.code == Some(0) && free_pages > 0 {
                break;
            }
            free_pages += pick(&[1, 2, 3], (verb, free_pages)) + free_pages / 3;
        }
    }
}
