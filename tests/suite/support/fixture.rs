//! Laying out a repository as an earlier release left it. Each fixture's `make.sh` describes its files.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use super::World;

impl World {
    pub(crate) fn from_fixture(name: &str) -> World {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
        let read = |file: &str| fs::read_to_string(folder.join(file)).unwrap();
        let world = World::empty();
        let import = "GIT_DEFAULT_REF_FORMAT=files git init -q --object-format=sha1; git fast-import --quiet";
        world.script(import).stdin(read("commits.txt")).ok();
        let listed = format!("\n{}", ["store.txt", "git.txt", "checkouts.txt"].map(read).concat());
        let listed = world.with_own_marks(listed.replace("@ROOT@", world.root.to_str().unwrap()));
        for entry in listed.trim_end_matches('\n').split("\n=== ").skip(1) {
            world.lay_out(&format!("{entry}\n"));
        }
        world.sh("for top in . .worktrees/*; do git -C $top update-index -q --unmerged --refresh; done");
        world
    }

    /// boop ends processes by their worktree's mark, so tests that run side by side must not share one.
    fn with_own_marks(&self, listed: String) -> String {
        let marks = listed.split("/boop-id\n").skip(1).map(|rest| rest.lines().next().unwrap());
        marks.fold(listed.clone(), |listed, mark| {
            let mut hasher = DefaultHasher::new();
            (&self.root, mark).hash(&mut hasher);
            listed.replace(mark, &format!("{:016x}", hasher.finish())[..mark.len()])
        })
    }

    fn lay_out(&self, entry: &str) {
        let (heading, content) = entry.split_once('\n').unwrap();
        let (kind, path) = heading.split_once(' ').unwrap();
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match kind {
            "file" => self.write(path, content),
            "unended" => self.write(path, content.strip_suffix('\n').unwrap()),
            "link" => std::os::unix::fs::symlink(content.trim_end(), path).unwrap(),
            "directory" => fs::create_dir_all(path).unwrap(),
            "index" => {
                drop(self.script("git update-index --index-info").env("GIT_INDEX_FILE", path).stdin(content).ok())
            }
            _ => panic!("unknown entry: {heading}"),
        }
    }
}
