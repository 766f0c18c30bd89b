//! `undo` reverses the last command and no other, whatever kills it and whatever the clock says.

use super::*;

/// `earlier` has landed. `w` has then been landed and removed by one command.
fn with_two_entries() -> World {
    let world = World::new();
    world.worked("earlier", "touch earlier");
    world.worked("w", "touch w");
    world.boop("land earlier").ok();
    world.boop("land w --cleanup").ok();
    await_sweeper(&world);
    world
}

#[test]
#[ignore = "slow: every crash point"]
fn a_killed_undo_is_finished_by_repeating_it_and_the_next_goes_further() {
    let of_move = ["undo-begun", "land-journal-written", "land-files-updated", "land-target-moved"];
    for point in of_move.into_iter().chain(["undo-refilled", "undo-branch-restored", "undo-slot-emptied", "undo-done"])
    {
        let world = with_two_entries();
        world.boop("undo").crashes_at(point);
        let repeated = world.boop("undo").json();
        assert_eq!(column(&repeated["restored"], "name"), ["w"], "{point}");
        assert_eq!(
            world.sh("ls . .worktrees/w; git status -s"),
            ".:\nREADME\nearlier\n\n.worktrees/w:\nORCHESTRATOR_TASK.md\nREADME\nharness.log\nw",
            "{point}"
        );
        world.boop("undo").ok();
        assert!(!world.exists("earlier"));
    }
}

#[test]
fn a_repeated_undo_of_a_name_does_not_go_on_to_its_landing() {
    let world = World::new();
    world.worked("w", "touch w");
    world.boop("land w").ok();
    world.boop("cleanup").ok();
    world.boop("undo w").crashes_at("undo-done");
    world.boop("undo w").ok();
    assert!(world.exists("w") && world.worktree("w").exists());
}

#[test]
#[ignore = "slow: many commands"]
fn undo_after_a_killed_command_takes_back_only_that_one() {
    for (command, point) in [("cleanup --force other", "trash-moved"), ("land other", "land-files-updated")] {
        let world = with_two_entries();
        world.worked("other", "touch other");
        world.boop(command).crashes_at(point);
        world.boop("undo").fails(1, "has just been taken back");
        assert!(world.exists("w") && !world.exists("other") && world.worktree("other").exists());
    }
}

#[test]
fn entries_go_by_their_sequence_and_not_by_their_times() {
    let world = World::new();
    world.worked("a", "touch a");
    world.worked("b", "touch b");
    let entry = format!(".git/boop/trash/{}/entry.json", world.boop("land a").json()["undo"].as_str().unwrap());
    let mut stored: Value = serde_json::from_str(&world.read(&entry)).unwrap();
    stored["time"] = "2999-01-01T00:00:00Z".into();
    world.write(&entry, stored.to_string());
    // As the first release left it, with no order.
    world.sh("rm .git/boop/order.json");
    world.boop("cleanup --force b").ok();
    assert_eq!(column(&world.boop("undo").json()["restored"], "name"), ["b"]);
    assert!(world.exists("a"));
}
