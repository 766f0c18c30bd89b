//! The commits and trees that each strategy makes.

use super::{assert_settled, branch, branches_adding, extend, land_one, outcomes};
use crate::support::{World, assert_has};

const STRATEGIES: [&str; 3] = ["merge", "squash", "rebase"];

/// `work` has a commit by Ada and one by Bob, and `main` has moved on.
fn two_authors() -> World {
    let world = World::new();
    world.sh("git switch -qc work
        echo a >a; git add a; git commit -qm 'Add a' -m 'Because.' --author 'Ada <ada@x.invalid>' --date '1000000000 +0230'
        echo b >b; git add b; git commit -qm 'Add b' --author 'Böb <bob@x.invalid>'
        git switch -q main");
    world.commit("moved", "on\n");
    world
}

#[test]
fn merge_fast_forwards_where_it_can() {
    let world = World::new();
    branches_adding(&world, "a b");
    assert_eq!(outcomes(&world.boop("land a b").json()), ["landed"; 2]);
    assert_eq!(world.sh("git rev-parse main^1 main^2"), world.sh("git rev-parse a b"));
    assert_eq!(world.sh("git log -1 --format=%s"), "Merge branch 'b' into main");
}

#[test]
fn each_merge_of_a_batch_is_the_commit_that_git_would_make() {
    let world = World::new();
    branches_adding(&world, "a b c d");
    let dated = "export GIT_AUTHOR_DATE='1000000000 +0230' GIT_COMMITTER_DATE='1000000001 -0100' GIT_AUTHOR_NAME=Zoë";
    let by_git = "git switch -qd; for b in a b c d; do git merge -q $b -m \"Merge branch '$b' into main\"; done";
    let expected = world.sh(&format!("{dated}; {by_git}; git rev-parse HEAD; git switch -q main"));
    world.sh(&format!("{dated}; git boop land a b c d"));
    assert_eq!(world.rev("main"), expected);
}

#[test]
fn squash_makes_one_commit_that_credits_every_author() {
    let world = two_authors();
    let (before, tip) = (world.rev("main"), world.rev("work"));
    land_one(&world, "work --strategy squash", 0, "landed");
    assert_eq!(
        world.sh("git log -1 --format='%P %an %cn%n%B'"),
        format!("{before} Ada Tester\nAdd a\n\nBecause.\n\n* Add b\n\nCo-authored-by: Böb <bob@x.invalid>")
    );
    assert_eq!(world.rev("work"), tip);
    world.commit("a", "edited since\n");
    land_one(&world, "work --strategy squash", 0, "up-to-date");
}

#[test]
fn rebase_keeps_authors_dates_and_messages() {
    let world = two_authors();
    let (before, tip) = (world.rev("main"), world.rev("work"));
    land_one(&world, "work --strategy rebase", 0, "landed");
    let log = |branch: &str| world.sh(&format!("git log -2 --date=raw --format='%an %ae %ad %B' {branch}"));
    assert_eq!(log("main"), log("work"));
    assert_eq!((world.rev("main~2"), world.rev("work")), (before, tip));
    land_one(&world, "work --strategy rebase", 0, "up-to-date");
}

#[test]
fn rebase_drops_what_the_target_has_and_keeps_what_was_always_empty() {
    let world = World::new();
    branch(&world, "work", "echo picked >README");
    extend(&world, "work", "true");
    extend(&world, "work", "echo a >a");
    world.commit("README", "picked\n");
    world.commit("README", "and edited since\n");
    land_one(&world, "work --strategy rebase", 0, "landed");
    assert_eq!(world.sh("git rev-list --count main; cat README a"), "5\nand edited since\na");
}

#[test]
fn rebase_loses_nothing_that_a_merge_commit_changed() {
    let world = World::new();
    branches_adding(&world, "work");
    world.commit("moved", "on\n");
    extend(&world, "work", "git merge -q --no-commit main; echo only here >extra");
    world.commit("moved", "again\n");
    assert_has(world.boop("land work --strategy rebase").ok().stderr, "squashed");
    assert_eq!(world.sh("cat work extra moved; git rev-list --merges main"), "work\nonly here\nagain");
}

#[test]
#[ignore = "slow: many commands"]
fn new_commits_are_signed_if_the_user_signs_and_a_signer_that_fails_lands_nothing() {
    const SIGNER: &str = "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED D\\n' >&2
        printf '%s\\n' '-----BEGIN PGP SIGNATURE-----' stand-in '-----END PGP SIGNATURE-----'";
    for strategy in STRATEGIES {
        let world = two_authors();
        let before = world.rev("main");
        world.sh("git config commit.gpgSign true; git config gpg.program false");
        land_one(&world, &format!("work --strategy {strategy} --dry-run"), 0, "would-land");
        assert_has(&land_one(&world, &format!("work --strategy {strategy}"), 1, "refused")["reason"], "sign");
        assert_eq!(world.rev("main"), before);

        world.write_program("../bin/signer", SIGNER);
        world.sh("git config gpg.program signer");
        branches_adding(&world, "more");
        assert_eq!(outcomes(&world.boop(&format!("land work more --strategy {strategy}")).json()), ["landed"; 2]);
        for commit in world.sh(&format!("git rev-list --first-parent {before}..main")).lines() {
            assert_has(world.sh(&format!("git cat-file commit {commit}")), "gpgsig -----BEGIN PGP");
        }
    }
}

#[test]
#[ignore = "needs ssh-keygen"]
fn an_ssh_signature_verifies() {
    let world = two_authors();
    world.sh("ssh-keygen -q -t ed25519 -N '' -f ../key; echo \"tester@example.invalid $(cat ../key.pub)\" >../signers
        git config gpg.format ssh; git config user.signingKey \"$TEST_ROOT/key\"; git config commit.gpgSign true
        git config gpg.ssh.allowedSignersFile \"$TEST_ROOT/signers\"");
    land_one(&world, "work", 0, "landed");
    assert_eq!(world.sh("git log -1 --format=%G?"), "G");
}

#[test]
#[ignore = "slow: every strategy"]
fn an_edit_follows_a_rename() {
    for strategy in STRATEGIES {
        let world = World::new();
        world.sh("seq 30 >old; git add old; git commit -qm Old");
        branch(&world, "work", "echo 31 >>old");
        world.sh("git mv old new; git commit -qm Rename");
        land_one(&world, &format!("work --strategy {strategy}"), 0, "landed");
        assert_eq!(world.sh("cat new; test ! -e old"), world.sh("seq 31"));
    }
}

#[test]
#[ignore = "slow: every strategy"]
fn attributes_are_the_targets_whatever_is_checked_out() {
    for strategy in STRATEGIES {
        let world = World::new();
        world.commit("docs/log", "start\n");
        world.sh("git branch older");
        branch(&world, "work", "echo theirs >>docs/log");
        branch(&world, "clash", "echo theirs >README");
        world.sh("echo 'log merge=union' >docs/.gitattributes; echo ours >>docs/log");
        world.commit("README", "ours\n");
        world.sh("git switch -q older; echo 'README merge=union' >.gitattributes");
        let report = world.boop(&format!("land work clash --into main --strategy {strategy}")).json_exiting(3);
        assert_eq!(outcomes(&report), ["landed", "conflict"]);
        assert_eq!(world.sh("git show main:docs/log"), "start\nours\ntheirs");
    }
}

#[test]
#[ignore = "slow: every strategy"]
fn a_talkative_merge_driver_from_the_repository_runs() {
    for strategy in STRATEGIES {
        let world = World::new();
        world.write_program("tools/driver", "echo merging; printf 'no newline'; sort -u \"$1\" \"$2\" -o \"$1\"");
        world.commit(".gitattributes", "README merge=sorted\n");
        world.sh("git config merge.sorted.driver 'tools/driver %A %B'");
        branch(&world, "work", "echo a >README");
        world.commit("README", "b\n");
        land_one(&world, &format!("work --strategy {strategy}"), 0, "landed");
        assert_eq!(world.read("README"), "a\nb\n");
        assert_settled(&world);
    }
}

#[test]
fn two_bumps_of_a_submodule_merge_to_the_later() {
    let world = World::new();
    world.sh("git init -q lib; for n in 1 2 3; do git -C lib commit -q --allow-empty -m $n; done
        git config -f .gitmodules submodule.lib.path lib; git config -f .gitmodules submodule.lib.url ./lib
        git add .gitmodules
        bump() { git update-index --add --cacheinfo 160000,$(git -C lib rev-parse $1),lib; git commit -qm Bump; }
        bump HEAD~2; git switch -qc work; bump HEAD; git switch -q main; bump HEAD~1");
    land_one(&world, "work", 0, "landed");
    assert_eq!(world.rev("main:lib"), world.sh("git -C lib rev-parse HEAD"));
}

#[test]
#[ignore = "slow: every strategy"]
fn a_branch_that_went_on_after_it_landed_brings_only_what_is_new() {
    for strategy in STRATEGIES {
        let world = World::new();
        branch(&world, "work", "echo draft >text; echo draft >scrap");
        world.commit("moved", "on\n");
        land_one(&world, &format!("work --strategy {strategy}"), 0, "landed");
        extend(&world, "work", "echo final >text; git rm -q scrap");
        land_one(&world, &format!("work --strategy {strategy}"), 0, "landed");
        assert_eq!(world.sh("cat text; ls"), "final\nREADME\nmoved\ntext");
    }
}

#[test]
#[ignore = "slow: every strategy"]
fn a_branch_that_is_stacked_on_another_lands_in_the_same_batch() {
    for strategy in STRATEGIES {
        let world = World::new();
        branch(&world, "lower", "echo draft >text");
        world.sh("git branch upper lower");
        extend(&world, "upper", "echo final >text");
        world.commit("moved", "on\n");
        assert_eq!(outcomes(&world.boop(&format!("land lower upper --strategy {strategy}")).json()), ["landed"; 2]);
        assert_eq!(world.sh("cat text; git log --format=%B | grep -c 'Work of lower'"), "final\n1");
    }
}

#[test]
fn a_squash_is_remembered_for_another_strategy_and_for_each_target() {
    let world = World::new();
    branch(&world, "work", "echo kept >kept; echo draft >scrap");
    world.sh("git branch stage");
    world.commit("moved", "on\n");
    land_one(&world, "work --strategy squash", 0, "landed");
    world.sh("git switch -q stage && git commit -q --allow-empty -m Staging && git switch -q main");
    land_one(&world, "work --strategy squash --into stage", 0, "landed");
    extend(&world, "work", "git rm -q scrap");
    land_one(&world, "work --into stage", 0, "landed");
    assert_eq!(world.sh("git ls-tree --name-only stage"), ".gitignore\nREADME\nkept");
    land_one(&world, "work --strategy squash", 0, "landed");
    assert_eq!(world.sh("ls"), "README\nkept\nmoved");
}
