//! All that can be seen of a worktree, to compare before a removal and after its undoing.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::World;

/// It also reads the index's objects, so it fails if gc took one.
const GIT_STATE: &str = "git status --porcelain=v2 --branch -uall --ignored --ignore-submodules=none
    git ls-files -v --stage
    git ls-files --stage | grep -v ^160000 | cut -d' ' -f2 | git cat-file --batch-check
    git for-each-ref refs/worktree
    git log --format='%H %s' --raw HEAD --";

pub(super) struct Snapshot {
    /// Each path with its mode, and its bytes or where it leads.
    files: BTreeMap<PathBuf, (u32, Vec<u8>)>,
    git: String,
}

impl Snapshot {
    pub(super) fn of(world: &World, name: &str) -> Snapshot {
        let top = world.worktree(name);
        let mut files = BTreeMap::new();
        for entry in walkdir::WalkDir::new(&top).into_iter().map(Result::unwrap) {
            let content = match entry.file_type() {
                kind if kind.is_file() => fs::read(entry.path()).unwrap(),
                kind if kind.is_symlink() => fs::read_link(entry.path()).unwrap().into_os_string().into_encoded_bytes(),
                _ => Vec::new(),
            };
            let mode = entry.metadata().unwrap().permissions().mode();
            files.insert(entry.path().strip_prefix(&top).unwrap().to_owned(), (mode, content));
        }
        Snapshot { files, git: world.script(GIT_STATE).env("GIT_OPTIONAL_LOCKS", "0").at(top).ok().stdout }
    }

    #[track_caller]
    pub(super) fn assert_restored(&self, world: &World, name: &str) {
        let now = Snapshot::of(world, name);
        let paths = self.files.keys().chain(now.files.keys());
        let different: Vec<_> = paths.filter(|path| self.files.get(*path) != now.files.get(*path)).collect();
        assert!(different.is_empty(), "these files differ: {different:?}");
        assert_eq!(now.git, self.git);
    }
}
