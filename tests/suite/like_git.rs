//! Where boop does git's work itself, for speed, the result is git's.

use crate::support::{World, assert_has};

/// The files, the index and HEAD. `diff-files` lists a file that only has another time than the index says.
const DESCRIBE: &str = "find . ! -name .git ! -name '.boop-*' ! -name .env | sort |
    while read -r path; do ls -ld \"$path\" | cut -c1-10; echo \"$path\"; readlink \"$path\" || [ -d \"$path\" ] || cksum <\"$path\"; done
    git diff-files; git ls-files -v --stage; git status --porcelain; git write-tree; git rev-parse HEAD; git fsck --no-dangling 2>&1";

fn varied(options: &str) -> World {
    let world = World::initialised_with(options);
    world.sh("mkdir -p src/deep 'src/é a' other; echo a >src/a; echo b >src/deep/b; : >'src/é a/empty'; echo o >other/o; echo z >src/z
        echo c >tool; chmod +x tool; ln -s src link; ln -s nowhere src/dangling; printf '$Id$\\n' >stamp; echo one >notes.crlf
        printf '*.crlf eol=crlf\\nstamp ident\\ntool filter=unknown\\n' >.gitattributes
        git add -A; mkdir inner; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),inner; git commit -qm Varied");
    world
}

#[test]
#[ignore = "slow: many commands"]
fn a_batch_is_what_git_worktree_add_makes() {
    assert_batch_is_like_gits("", "");
}

#[test]
#[ignore = "slow: many settings"]
fn a_batch_is_what_git_worktree_add_makes_under_other_settings() {
    for (options, settings) in [
        ("--object-format=sha256", ""),
        ("", "git config core.autocrlf true; git config core.symlinks false"),
        ("", "git config core.splitIndex true; git config core.untrackedCache true"),
        ("", "git config feature.manyFiles true; git config core.ignoreStat true"),
        ("", "git config core.sharedRepository group"),
        ("", "git sparse-checkout set src"),
    ] {
        assert_batch_is_like_gits(options, settings);
    }
}

fn assert_batch_is_like_gits(options: &str, settings: &str) {
    let world = varied(options);
    world.sh(&format!(
        "{settings}\ngit worktree add -q .worktrees/plain; git boop spawn first:: second:: dotted.name::"
    ));
    let expected = world.sh_in("plain", DESCRIBE);
    for name in ["first", "second", "dotted.name"] {
        assert_eq!(world.sh_in(name, DESCRIBE), expected, "{name} with {options}{settings}");
    }
    world.sh_in("second", "echo b >src/a; git update-index --really-refresh || true; git commit -qam Edit");
    assert_eq!(
        world.sh("cat .worktrees/first/src/a; git log --all --format=%s -1 --grep Edit -- src/a").replace('\r', ""),
        "a\nEdit"
    );
    world.sh("git worktree prune; git worktree move .worktrees/first ../moved; git worktree remove --force ../moved");
    assert_eq!(world.sh("git worktree list | wc -l"), "4");
}

#[test]
fn git_unpacks_a_batch_once_and_its_registration_is_gits_own() {
    let world = varied("");
    let commands = world.boop("spawn -v a:: b:: c::").ok().stderr;
    assert_eq!(["read-tree", "update-ref", "worktree add"].map(|verb| commands.matches(verb).count()), [1, 1, 0]);

    let registration = "cat .worktrees/b/.git; cd .git/worktrees/b; cat HEAD commondir gitdir";
    let (ours, branch) = (world.sh(registration), world.branch_of("b"));
    world.sh(&format!("git worktree remove .worktrees/b; git worktree add -q .worktrees/b {branch}"));
    assert_eq!(ours, world.sh(registration));
}

#[test]
#[ignore = "slow: many commands"]
fn a_filter_runs_in_each_worktree_and_for_a_spare_made_before_it() {
    let world = varied("");
    world.boop("worktree warm 1").ok();
    world.sh("git config filter.unknown.smudge 'cat; basename $PWD'; git config filter.unknown.clean 'head -n 1'");
    world.boop("spawn a:: b:: c::").ok();
    assert_eq!(world.sh("cat .worktrees/*/tool"), "c\na\nc\nb\nc\nc");
}

#[test]
fn a_file_that_changes_before_it_is_copied_does_not_reach_the_others() {
    let world = varied("");
    world.write_program(".git/hooks/post-index-change", "case $PWD in */a) echo edited >src/z; esac");
    world.boop("spawn a:: b::").ok();
    assert_eq!(world.sh("cat .worktrees/a/src/z .worktrees/b/src/z"), "edited\nz");
    assert_eq!(world.sh_in("b", "git status --porcelain"), "");
}

#[test]
fn the_repository_is_the_one_that_git_finds() {
    let world = varied("");
    let path = world.boop("worktree add w").ok().stdout;
    world.sh("git init -q ../other; mkdir src/deep/.git");
    for directory in [".", "src", "src/deep", ".worktrees/w", ".worktrees/w/src", ".git"] {
        assert_eq!(world.boop("worktree path w").at(directory).ok().stdout, path, "{directory}");
    }
    assert_eq!(world.boop("worktree path w").at("../other").env("GIT_DIR", world.main.join(".git")).ok().stdout, path);
    assert_has(world.boop("worktree path w").at("../other").exits(1).stderr, "no worktree called w");
}

#[test]
fn settings_that_depend_on_the_branch_or_on_flags_of_git_reach_no_other_worktree() {
    let world = varied("");
    world.sh("git config --file .git/some core.autocrlf true; git config 'includeIf.onbranch:issues/a-*.path' some");
    world.boop("spawn a:: b::").ok();
    assert_eq!([world.read(".worktrees/a/src/a"), world.read(".worktrees/b/src/a")], ["a\r\n", "a\n"]);

    let world = varied("");
    world.sh("git config filter.unknown.smudge 'basename $PWD'; git --literal-pathspecs boop spawn a:: b::");
    world.sh("git --glob-pathspecs boop spawn c::");
    assert_eq!(world.sh("cat .worktrees/*/tool"), "a\nb\nc");
}

#[test]
fn post_checkout_hooks_never_overlap() {
    let world = World::new();
    world.write_program(".git/hooks/post-checkout", "mkdir $TEST_ROOT/busy && git gc -q && rmdir $TEST_ROOT/busy");
    world.boop("spawn a:: b:: c:: d:: e:: f::").env("RAYON_NUM_THREADS", "6").ok();
    assert_eq!(world.branches().len(), 7);
}

#[test]
fn a_separate_git_directory_is_not_taken_for_the_main_worktree() {
    let world = World::initialised_with("--separate-git-dir ../app.git");
    world.boop("worktree add a").ok();
    assert_eq!(
        world.boop("worktree add b").at("../app.git/refs").ok().stdout.trim(),
        world.worktree("b").to_str().unwrap()
    );
}
