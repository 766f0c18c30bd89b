//! A real power cut: the image of a mounted ext4 is copied as it is, and the copy is mounted.

use super::is_rerun_on;
use crate::support::{World, eventually};

/// Data stays in memory for half a minute. With `noauto_da_alloc` not even a rename writes it, as on XFS.
const EXT4: &str =
    r#"truncate -s 64M "$DISK" && mkfs.ext4 -q "$DISK" && mount -o loop,noauto_da_alloc "$DISK" "$TMPDIR""#;

/// Leaves only what has reached the disk. Syncing an empty file writes the journal, and so every deletion, but no data.
fn cut_power(world: &World) {
    eventually("boop's helpers to end", || world.processes().is_empty());
    let script = r#"cd /; : >"$MOUNT/mark"; sync "$MOUNT/mark"; cp "$DISK" "$DISK.cut"; umount "$MOUNT"
        mv "$DISK.cut" "$DISK"; mount -o loop,noauto_da_alloc "$DISK" "$MOUNT""#;
    world.script(script).at("/").env("DISK", std::env::var_os("DISK").unwrap()).env("MOUNT", std::env::temp_dir()).ok();
}

fn with_synced_work() -> World {
    let world = World::new();
    world.commit("docs/guide", "guide\n");
    world.boop("spawn --wait --agent shell w -m 'echo an hour >work'").ok();
    world.sh("sync -f .");
    world
}

#[test]
#[ignore = "needs root, to mount a loop device"]
fn what_was_landed_removed_or_restored_is_whole_after_a_power_cut() {
    if is_rerun_on(EXT4) {
        return;
    }
    let world = with_synced_work();
    world.boop("land w --commit").ok();
    cut_power(&world);
    assert_eq!(world.sh("git show main:work; cat work; git status --porcelain"), "an hour\nan hour");
    world.boop("doctor --fix").ok();
    world.boop("undo").ok();
    cut_power(&world);
    assert_eq!(world.sh("ls; git status --porcelain"), "README\ndocs");

    let world = with_synced_work();
    world.sh_in("w", "git add -A; git commit -qm 'Not synced by git'");
    world.boop("cleanup --force w").ok();
    cut_power(&world);
    world.boop("undo").ok();
    cut_power(&world);
    world.boop("doctor --fix").ok();
    assert_eq!(
        world.sh_in("w", "cat work docs/guide; git show HEAD:work; git fsck --no-dangling"),
        "an hour\nguide\nan hour"
    );
}
