//! Signals, a full disk and a crowd: nothing is lost, and repeating the command finishes its job.
//!
//! `BOOP_TEST_SEED` picks other moments, `BOOP_TEST_STRIDE=1` tries all of them, and `BOOP_TEST_ROUNDS` lengthens the soak.

mod full_disk;
mod kills;
mod scene;
mod signals;
mod soak;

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
