//! `worktree warm`, and the trees that `run` recycles.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{World, assert_has, is_alive};

/// Every path with its mode and content, and the index with its flags, leaving out what names the worktree.
const DESCRIBE: &str = "find . -path ./node_modules -prune -o ! -name .git ! -name '.boop-*' ! -name .env ! -name '*harness*' ! -name 'ORCH*' -print | sort |
    while read -r path; do ls -ld \"$path\" | cut -c1-10; echo \"$path\"; [ ! -f \"$path\" ] || cksum <\"$path\"; done
    git ls-files -v --stage; git status --porcelain; git for-each-ref refs/worktree; grep -c SECRET .env || true";

fn furnished() -> World {
    let world = World::new();
    world.sh("mkdir -p src/deep; echo a >src/a; echo b >src/deep/b; echo c >tool; chmod +x tool; ln -s src/a link; echo '*.crlf eol=crlf' >.gitattributes");
    world.commit("notes.crlf", "one\n");
    world
}

#[test]
fn a_spare_is_set_up_taken_once_and_brought_to_the_start() {
    let world = furnished();
    world.configure(
        "hooks.setup = 'mkdir -p node_modules; echo run >>node_modules/runs; touch stray.ignored$BOOP_OFFSET'",
    );
    world.boop("worktree warm 2").ok();
    assert_eq!(world.boop("worktree warm 2").json()["made"], 0);
    assert_has(world.boop("status").ok().stdout, "2 spares");
    assert_eq!(world.boop("undo --list").json()["entries"], serde_json::json!([]));
    world.assert_nothing_made();

    world.sh("git rm -qr src/deep; echo newer >src/a; git commit -qam Newer");
    world.configure("hooks.setup = 'mkdir -p node_modules; echo run >>node_modules/runs'");
    world.boop("worktree add exact --at HEAD").ok();
    world.boop("worktree add warm").ok();
    assert_eq!(
        (
            world.read(".worktrees/exact/node_modules/runs").as_str(),
            world.read(".worktrees/warm/node_modules/runs").as_str()
        ),
        ("run\n", "run\nrun\n")
    );
    assert_eq!(world.sh_in("warm", DESCRIBE), world.sh_in("exact", DESCRIBE));

    assert_eq!(world.boop("status").json()["spares"], 1);
    world.boop("cleanup --purge").ok();
    assert_eq!(world.boop("status").json()["spares"], 0);
}

#[test]
fn unchanged_files_are_moved_and_not_written_again() {
    let world = furnished();
    world.configure("hooks.setup = 'touch -t 200001010000 src/a'");
    world.boop("worktree warm 1").ok();
    world.configure("");
    world.boop("spawn w::").ok();
    assert_eq!(world.sh_in("w", "find src/a -mtime +1000"), "src/a");
}

#[test]
fn a_spare_at_the_start_needs_no_checkout_unless_it_was_touched() {
    for (touch, needs_git) in [("true", false), ("echo x >src/a", true), ("rm link", true), ("chmod -x tool", true)] {
        let world = furnished();
        world.sh("mkdir module; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module; git commit -qm Module");
        world.boop("worktree warm 1").ok();
        world.sh(&format!("cd .git/boop/spares/*/files; {touch}"));
        assert_eq!(world.boop("-v worktree add warm").ok().stderr.contains("read-tree"), needs_git, "{touch}");
        world.boop("worktree add new").ok();
        assert_eq!(world.sh_in("warm", DESCRIBE), world.sh_in("new", DESCRIBE), "{touch}");
    }
}

#[test]
fn line_ends_that_git_no_longer_converts_do_not_come_from_a_spare() {
    let world = furnished();
    world.sh("git config core.autocrlf true; git boop worktree warm 1; git config --unset core.autocrlf");
    world.boop("worktree add w").ok();
    assert_eq!(world.read(".worktrees/w/src/a"), "a\n");
}

#[test]
fn new_attributes_or_ignore_rules_apply_to_a_spare() {
    let world = furnished();
    world.configure("hooks.setup = 'mkdir node_modules; touch node_modules/file'");
    world.boop("worktree warm 1").ok();
    world.configure("");
    world.write(".gitignore", "");
    world.commit(".gitattributes", "src/a eol=crlf\n");
    world.boop("spawn w::").ok();
    assert_eq!(world.read(".worktrees/w/src/a"), "a\r\n");
    assert!(!world.exists(".worktrees/w/node_modules"));
}

#[test]
fn a_failed_setup_or_a_kill_leaves_no_half_spare() {
    let world = furnished();
    world.configure("hooks.setup = 'exit 1'");
    world.boop("worktree warm 2").fails(1, "no spare was made");
    world.assert_nothing_made();
    assert_eq!(world.boop("status").json()["spares"], 0);

    world.configure("");
    world.boop("worktree warm 2").crashes_at("make-checked-out");
    world.boop("worktree warm 1").ok();
    world.assert_nothing_made();
    world.sh("git rm -q src/a; git commit -qm Newer");
    world.boop("spawn w::").crashes_at("spare-moved");
    world.boop("spawn w:: new::").ok();
    assert_eq!(world.sh_in("w", DESCRIBE), world.sh_in("new", DESCRIBE));
}

const TRACES: [&str; 11] = [
    "echo stray >src/stray.ignored",
    "mkdir -p empty/too",
    "echo SECRET=1 >>.env",
    "git update-index --skip-worktree src/a",
    "git update-index --assume-unchanged src/deep/b",
    "chmod 600 README",
    "chmod 700 src/deep",
    "echo two >notes.crlf",
    "git update-ref refs/worktree/mine HEAD",
    "git mv tool src/tool",
    "ln README twin.ignored",
];

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 6, failure_persistence: None, max_shrink_iters: 8, ..Config::default() })]

    #[test]
    #[ignore = "slow: many generated worktrees"]
    fn a_recycled_tree_differs_from_a_new_one_only_in_its_caches(traces in prop::sample::subsequence(TRACES.to_vec(), 3..=TRACES.len())) {
        let world = furnished();
        let first = format!("set -e\nmkdir node_modules\necho warm >node_modules/cache\necho work >work\nsleep 1000 &\necho $! >$TEST_ROOT/server\n{}", traces.join("\n"));
        world.write("../tasks/first.md", first);
        world.write("../describe", DESCRIBE);
        let second = "sh $TEST_ROOT/describe >$TEST_ROOT/recycled; cp node_modules/cache $TEST_ROOT/cache";
        world.write("../tasks/second.md", format!("---\nneeds: first\nallow_empty: true\n---\n{second}"));
        world.boop("run ../tasks --agent shell").ok();

        prop_assert_eq!(world.read("../cache"), "warm\n");
        prop_assert!(!is_alive(world.await_line("../server")));
        prop_assert_eq!(world.boop("status").json()["spares"].take(), 0);
        world.boop("spawn new::").ok();
        prop_assert_eq!(world.read("../recycled").trim().to_owned(), world.sh_in("new", DESCRIBE));
        world.boop("undo first").ok();
        prop_assert_eq!(world.sh_in("first", "cat src/a work; git status --porcelain"), "a\nwork");
    }
}

#[test]
fn an_execute_bit_that_git_overlooks_does_not_reach_a_spare() {
    let world = furnished();
    world.sh("git config core.fileMode false");
    world.configure("hooks.setup = 'chmod +x src/a; chmod -x tool'");
    world.boop("worktree warm 1").ok();
    world.configure("");
    world.boop("spawn w:: new::").ok();
    assert_eq!(world.sh_in("w", DESCRIBE), world.sh_in("new", DESCRIBE));
}

#[test]
#[ignore = "needs /dev/shm, as a second file system"]
fn warm_says_so_when_no_spare_could_reach_the_worktrees() {
    let (world, other) = (World::new(), tempfile::tempdir_in("/dev/shm").unwrap());
    world.configure(&format!("worktree.dir = '{}/new/{{name}}'", other.path().display()));
    world.boop("worktree warm 1").fails(1, "another file system");
    world.assert_nothing_made();
}
