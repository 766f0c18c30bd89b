//! Signals, a full disk and a crowd: nothing is lost, and repeating the command finishes its job.
//!
//! `BOOP_TEST_SEED` picks other moments, `BOOP_TEST_STRIDE=1` tries all of them, and `BOOP_TEST_ROUNDS` lengthens the soak.

mod damage;
mod full_disk;
mod interrupts;
mod kills;
mod power_cut;
mod scene;
mod signals;
mod small_disk;
mod soak;
mod stale_locks;

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::support::World;

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// The same choice for the same seed and occasion.
fn pick<T: Copy>(choices: &[T], occasion: impl Hash) -> T {
    let mut hasher = DefaultHasher::new();
    (setting("BOOP_TEST_SEED", 0), occasion).hash(&mut hasher);
    choices[hasher.finish() as usize % choices.len()]
}

fn git_locks(world: &World) -> String {
    // A file may go while `find` looks.
    world.sh("find .git -name '*.lock' ! -path '.git/boop/*' || true")
}

/// Each commit is on a branch or in the trash, in a sound repository.
fn assert_kept(world: &World, commits: &[String]) {
    world.sh("git fsck --no-dangling");
    let kept = world.sh("git rev-list --branches --glob=refs/boop/trash");
    assert_eq!(Vec::from_iter(commits.iter().filter(|commit| !kept.contains(*commit))), Vec::<&String>::new());
}

const TMPFS: &str = r#"mount -t tmpfs -o size=8m none "$TMPDIR""#;

/// Runs the calling test again, in a namespace in which `mount` has put a file system on the temporary directory.
///
/// False in that second run. `$DISK` is a free path for an image.
fn is_rerun_on(mount: &str) -> bool {
    if std::env::var_os("DISK").is_some() {
        return false;
    }
    let world = World::empty();
    let as_root = (!rustix::process::geteuid().is_root()).then_some("--map-root-user");
    let script = format!(r#"{mount} && exec "$0" --ignored --exact "$1""#);
    let command = world.command("unshare").args(as_root).args(["--mount", "sh", "-c", &script]);
    let command = command.arg(std::env::current_exe().unwrap()).arg(std::thread::current().name().unwrap());
    let command =
        command.env("DISK", world.root.join("disk")).env("BOOP_TEST_SEED", setting("BOOP_TEST_SEED", 0).to_string());
    crate::support::assert_has(command.ok().stdout, "1 passed");
    true
}
