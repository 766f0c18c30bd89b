//! The sweeper, expiry and `--purge`.

use super::*;

fn expire_all(world: &World) {
    await_sweeper(world);
    world.configure("[cleanup]\nkeep = '0s'");
    world.boop("cleanup").ok();
    await_sweeper(world);
}

#[test]
#[ignore = "slow: many commands"]
fn the_trash_keeps_neither_tracked_files_nor_caches() {
    let world = with_submodule();
    world.write(".worktrees/w/deep/er/big", "0123456789\n".repeat(200_000));
    world.sh_in("w", "git add deep && git commit -qm Big && git -C ../.. merge -q w && echo mine >kept.ignored");
    let before = Snapshot::of(&world, "w");
    for cache in ["node_modules/a", "deep/node_modules/b", "lib/node_modules/c"] {
        world.write(world.worktree("w").join(cache), vec![0; 1 << 20]);
    }
    assert_has(world.boop("cleanup").ok().stdout, "reverses this");
    await_sweeper(&world);
    let files = trashed_files(&world);
    assert_eq!(world.read(files.join("kept.ignored")), "mine\n");
    for gone in ["README", "deep", "node_modules", "lib/src", "lib/node_modules"] {
        assert!(!world.exists(files.join(gone)), "{gone} is still there");
    }
    let held = world.boop("undo --list").json()["trash_bytes"].as_u64().unwrap();
    assert!((1..1 << 20).contains(&held), "{held}");
    assert_eq!(world.boop("cleanup").json()["trash_bytes"], held);
    world.boop("undo").ok();
    before.assert_restored(&world, "w");
}

#[test]
#[ignore = "slow: many commands"]
fn undo_can_overtake_the_sweeper() {
    let world = World::new();
    (0..600).for_each(|number| world.write(format!("many/{number}"), format!("{number}\n").repeat(500)));
    world.commit("many/last", "last\n");
    add_merged(&world, "w");
    add_merged(&world, "other");
    let before = Snapshot::of(&world, "w");
    for _ in 0..3 {
        world.boop("cleanup").ok();
        world.boop("undo w").ok();
        before.assert_restored(&world, "w");
    }
    await_sweeper(&world);
    assert!(!trashed_files(&world).join("many").exists());
}

#[test]
fn a_directory_named_like_a_cache_keeps_what_git_tracks_or_does_not_ignore() {
    let world = with_merged();
    world.sh_in("w", "mkdir node_modules target && echo one >node_modules/patched && git add -f node_modules");
    world.sh_in("w", "git commit -qm Patched && echo two >node_modules/patched && echo notes >target/notes");
    assert_is_work(&world, "unmerged");
    let forced = world.boop("cleanup --force w").json();
    assert_has(reason(&forced, "removed", "w"), "main lacks; uncommitted changes: node_modules/patched");
}

#[test]
fn a_repository_in_a_cache_is_kept_and_never_expires() {
    let world = with_merged();
    world.sh_in("w", "git init -q node_modules/fork && git -C node_modules/fork commit -q --allow-empty -m Mine");
    let before = Snapshot::of(&world, "w");
    world.boop("cleanup").ok();
    expire_all(&world);
    world.boop("undo").ok();
    before.assert_restored(&world, "w");
}

/// `w` has `text.crlf`, whose line endings git converts, and `text.up`, which goes through a filter.
fn with_converted_files() -> World {
    let world = World::new();
    world.sh("git config filter.up.smudge 'tr a-z A-Z' && git config filter.up.clean 'tr A-Z a-z'
        git config filter.up.required true && echo lower >text.up && echo line >text.crlf");
    world.commit(".gitattributes", "*.crlf eol=crlf\n*.up filter=up\n");
    add_merged(&world, "w");
    world
}

#[test]
fn converted_files_are_dropped_and_return_byte_for_byte() {
    let world = with_converted_files();
    let before = Snapshot::of(&world, "w");
    world.boop("cleanup").ok();
    sweep_and_gc(&world);
    let files = trashed_files(&world);
    assert!(!files.join("text.crlf").exists() && !files.join("text.up").exists());
    world.boop("undo").ok();
    before.assert_restored(&world, "w");
    assert_eq!(world.sh_in("w", "cat text.crlf text.up"), "line\r\nLOWER");
}

#[test]
fn a_filter_that_breaks_later_costs_no_work() {
    let world = with_converted_files();
    add_unmerged(&world, "open");
    world.write(".worktrees/w/key.ignored", "key");
    world.boop("cleanup --force w open").ok();
    await_sweeper(&world);
    world.sh("git config filter.up.smudge false");
    assert_has(world.boop("undo").ok().stderr, "text.up");
    assert_eq!(world.read(".worktrees/w/key.ignored"), "key");
    assert_eq!(world.read(".worktrees/open/text.up"), "LOWER\n");
}

#[test]
fn links_are_never_followed() {
    let world = World::new();
    world.commit("docs/guide", "guide\n");
    world.write("../outside/guide", "guide\n");
    add_merged(&world, "w");
    world.sh_in("w", "rm -r docs && ln -s \"$TEST_ROOT/outside\" docs && ln -s \"$TEST_ROOT/outside\" node_modules");
    assert_is_work(&world, "docs");
    world.sh_in("w", "rm node_modules && mkdir node_modules && ln -s \"$TEST_ROOT/outside\" node_modules/link");
    world.boop("cleanup --force w").ok();
    await_sweeper(&world);
    world.boop("cleanup --purge").ok();
    assert_eq!(world.read("../outside/guide"), "guide\n");
}

#[test]
fn read_only_directories_return_and_can_be_purged() {
    let world = World::new();
    world.commit("sealed/inner/file", "file\n");
    add_merged(&world, "w");
    world.sh_in("w", "mkdir a.ignored && touch a.ignored/file && chmod 555 a.ignored sealed && chmod 400 README");
    assert_goes_and_returns(&world, "cleanup", "ancestor");
    world.boop("cleanup").ok();
    world.boop("cleanup --purge").ok();
    assert_eq!(world.sh("find .git/boop -name file"), "");
}

#[test]
fn only_what_holds_no_work_expires() {
    let world = World::new();
    add_merged(&world, "merged");
    add_merged(&world, "dirty");
    add_unmerged(&world, "open");
    world.write(".worktrees/dirty/note", "note");
    world.boop("cleanup --force merged dirty open").ok();
    await_sweeper(&world);
    world.boop("cleanup").ok();
    assert_eq!(trashed_names(&world), ["merged", "dirty", "open"]);
    expire_all(&world);
    assert_eq!(trashed_names(&world), ["dirty", "open"]);
    sweep_and_gc(&world);
    world.boop("undo").ok();
    assert_eq!(world.sh("cat .worktrees/open/open.txt .worktrees/dirty/note"), "open\nnote");
}

#[test]
fn a_branch_that_the_target_has_lost_since_does_not_expire() {
    let world = with_merged();
    let before = Snapshot::of(&world, "w");
    world.boop("cleanup").ok();
    world.sh("git reset -q --hard HEAD~1");
    expire_all(&world);
    assert_eq!(trash(&world)[0]["holds_work"], true);
    sweep_and_gc(&world);
    world.boop("undo").ok();
    before.assert_restored(&world, "w");
}

#[test]
fn a_squashed_landing_expires_whole() {
    let world = World::new();
    add_unmerged(&world, "w");
    world.commit("other", "other\n");
    world.boop("land w --strategy squash --cleanup").ok();
    expire_all(&world);
    assert_eq!(world.sh("git for-each-ref refs/boop; find .git/boop/trash .git/boop/landed -type f"), "");
}

#[test]
fn purge_drops_work_for_good() {
    let world = World::new();
    add_unmerged(&world, "w");
    let tip = world.rev("w");
    world.boop("cleanup --force w").ok();
    let purged = world.boop("cleanup --purge").json();
    assert_eq!(purged["purged"][0], "w");
    assert_ne!(purged["freed_bytes"], 0);
    world.boop("undo").fails(1, "nothing to undo");
    sweep_and_gc(&world);
    world.script(&format!("git cat-file -e {tip}")).exits(1);
    assert_eq!(world.sh("ls .git/boop/trash"), "");
}

#[test]
#[ignore = "slow: many commands"]
fn a_cache_in_a_submodule_does_not_spoil_a_spare() {
    let world = with_submodule();
    world.configure("hooks.setup = 'mkdir -p lib/node_modules; touch lib/node_modules/file'");
    world.boop("worktree warm 1").ok();
    add(&world, "next");
    assert_eq!(world.read(".worktrees/next/lib/src/code"), "code\n");
}

#[test]
fn a_squashed_branch_that_goes_on_still_brings_only_what_is_new_after_its_landing_has_expired() {
    let world = World::new();
    add_unmerged(&world, "w");
    world.commit("other", "other\n");
    world.boop("land w --strategy squash").ok();
    world.sh_in("w", "git mv w.txt renamed.txt; git commit -qm Rename");
    expire_all(&world);
    world.boop("land w --strategy squash").ok();
    assert_eq!(world.sh("ls *.txt"), "renamed.txt");
}

#[test]
fn a_file_that_only_a_filter_makes_equal_to_its_blob_is_not_swept() {
    let world = World::new();
    world.sh("git config filter.mask.clean 'tr A-Z a-z'; echo 'README filter=mask' >.git/info/attributes");
    world.sh("for w in a b c d e; do git boop worktree add $w; done");
    world.sh_in("e", "tr a-z A-Z <../a/README >README; touch -t 202001010000 README; git add README");
    world.boop("worktree remove a b c d e").ok();
    await_sweeper(&world);
    assert_eq!(world.sh("cd .git/boop/trash/*/; echo */files/README"), "4/files/README");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs root and setpriv"]
fn a_file_that_cannot_be_deleted_does_not_keep_the_trash_from_being_emptied() {
    let world = World::new();
    world.sh("git boop worktree add a; git boop worktree add b
        mkdir .worktrees/a/foreign; touch .worktrees/a/foreign/file; chown -R 1234 .worktrees/a/foreign
        git boop worktree remove --force a; git boop worktree remove b");
    await_sweeper(&world);
    let purge = world.script("setpriv --bounding-set=-dac_override,-fowner git boop cleanup --purge");
    purge.fails(1, "files of another user");
    assert!(trash(&world).is_empty());
}
