//! The user's checkout of the target.

use serde_json::json;

use super::{assert_settled, branch, branches_adding, follow, land_one, outcomes, with_submodule};
use crate::support::{World, assert_has};

#[test]
fn files_follow_the_branch_and_unrelated_edits_stay() {
    let world = World::new();
    world.sh("for file in edited staged gone touched; do echo old >$file; done; git add -A; git commit -qm Files");
    branch(&world, "work", "echo new >touched; git rm -q gone; echo new >added");
    world.sh("git config merge.autoStash true; git config branch.main.mergeOptions --squash
        echo mine >edited; echo mine >staged; git add staged; echo more >>staged
        echo mine >untracked; echo mine >x.ignored; touch -t 200101010000 touched");
    let before = world.sh("git status --porcelain --ignored; git diff; git diff --cached");
    land_one(&world, "work", 0, "landed");
    assert_eq!(world.rev("main"), world.rev("work"));
    assert_eq!(world.sh("git status --porcelain --ignored; git diff; git diff --cached"), before);
    assert_eq!(world.sh("cat touched added x.ignored; test ! -e gone"), "new\nnew\nmine");
}

#[test]
fn unresolved_conflicts_in_other_files_are_named_before_any_check() {
    let world = World::new();
    branches_adding(&world, "work");
    world.sh("echo mine >README; git stash -q; echo other >README; git commit -qam Other; ! git stash pop");
    for flags in ["", "--dry-run", "--verify 'touch \"$TEST_ROOT/checked\"'"] {
        let result = land_one(&world, &format!("work {flags}"), 1, "refused");
        assert_has(&result["reason"], "unresolved conflicts: README");
        assert_has(&result["next_steps"][0], "git add");
    }
    assert!(!world.exists("../checked"));
    world.sh("git add README");
    land_one(&world, "work", 0, "landed");
}

#[test]
#[ignore = "slow: every kind of file"]
fn every_kind_of_file_in_the_way_is_refused_and_intact() {
    let cases = [
        ("echo new >README", "echo mine >README", "README"),
        ("echo new >README", "echo mine >README; git add README", "README"),
        ("git rm -q README", "echo mine >README", "README"),
        ("echo new >README", "git update-index --skip-worktree README; echo mine >README", "README"),
        ("echo new >README", "git update-index --assume-unchanged README; echo mine >README", "README"),
        ("echo new >notes", "echo mine >notes", "notes"),
        ("echo new >x.ignored; git add -f x.ignored", "echo mine >x.ignored", "x.ignored"),
        ("echo new >out", "mkdir out; echo mine >out/x.ignored", "out/x.ignored"),
        ("mkdir x.ignored; echo new >x.ignored/a; git add -f x.ignored", "echo mine >x.ignored", "x.ignored"),
    ];
    for (work, edit, path) in cases {
        let world = World::new();
        branch(&world, "work", work);
        world.sh(edit);
        let before = world.sh("git rev-parse main; git status --porcelain --ignored");
        for flags in ["", "--dry-run", "--verify 'touch \"$TEST_ROOT/checked\"'"] {
            assert_eq!(land_one(&world, &format!("work {flags}"), 1, "refused")["files"], json!([path]), "{edit}");
        }
        assert_eq!(world.read(path), "mine\n");
        assert_eq!(world.sh("git rev-parse main; git status --porcelain --ignored"), before);
        assert!(!world.exists("../checked"));
    }
}

#[test]
fn a_blocked_branch_holds_up_no_other_and_lands_once_the_file_is_moved() {
    let world = World::new();
    branches_adding(&world, "a b c");
    world.sh("git branch same-as-b b; echo mine >b");
    let report = world.boop("land a b same-as-b c").json_exiting(1);
    assert_eq!(outcomes(&report), ["landed", "refused", "refused", "landed"]);
    assert_eq!(world.sh("cat a b c"), "a\nmine\nc");
    follow(&world, &report["results"][1], "mv b ../b");
    assert_eq!(world.read("b"), "b\n");
    assert_settled(&world);
}

#[test]
fn a_file_that_appears_during_the_check_is_kept() {
    let world = World::new();
    branches_adding(&world, "a b");
    let report = world.boop("land a b --verify 'echo mine >\"$BOOP_MAIN/a\"'").json_exiting(1);
    assert_eq!(outcomes(&report), ["refused", "landed"]);
    assert_eq!(world.sh("cat a b; git status --porcelain"), "mine\nb\n?? a");
}

#[test]
fn files_and_directories_may_change_places() {
    let world = World::new();
    world.commit("directory/file", "old\n");
    branch(&world, "work", "git rm -qr README directory; mkdir README; echo a >README/a; ln -s README directory");
    land_one(&world, "work", 0, "landed");
    assert_eq!(world.read("directory/a"), "a\n");
    assert_settled(&world);
}

#[test]
fn the_target_may_be_in_a_linked_worktree_or_nowhere() {
    let world = World::new();
    branches_adding(&world, "a b");
    world.sh("git switch -qc mine; echo mine >a");
    land_one(&world, "a --into main", 0, "landed");
    world.sh("git worktree add -q ../linked main");
    land_one(&world, "b --into main", 0, "landed");
    assert_eq!(world.sh("cd ../linked; cat a b; git status --porcelain"), "a\nb");
    assert_eq!(world.sh("cat a; git status --porcelain"), "mine\n?? a");
}

#[test]
#[ignore = "slow: every operation"]
fn an_operation_in_progress_on_the_target_is_untouched() {
    let cases = [
        ("rebase", "git rebase other", "git rebase --abort"),
        ("rebase", "git rebase --apply other", "git rebase --abort"),
        ("merge", "git merge other", "git merge --abort"),
        ("cherry-pick", "git cherry-pick other", "git cherry-pick --abort"),
        ("bisect", "git bisect start main main~2", "git bisect reset"),
    ];
    for (operation, begin, end) in cases {
        let world = World::new();
        branch(&world, "other", "echo theirs >README");
        world.commit("README", "ours\n");
        world.commit("later", "later\n");
        branches_adding(&world, "work");
        world.script(begin).run();
        let before = world.sh("git rev-parse main HEAD; git status; cat README");
        let result = land_one(&world, "work --into main", 1, "refused");
        assert_has(&result["reason"], &format!("a {operation} of main is in progress"));
        assert_eq!(world.sh("git rev-parse main HEAD; git status; cat README"), before);
        world.sh(end);
        land_one(&world, "work", 0, "landed");
    }
}

#[test]
fn a_target_that_is_checked_out_twice_is_refused() {
    let world = World::new();
    branches_adding(&world, "work");
    world.sh("git worktree add -q --force ../again main");
    assert_has(&land_one(&world, "work", 1, "refused")["reason"], "checked out in both");
}

#[test]
fn the_stash_is_never_touched() {
    let world = World::new();
    for name in ["a", "b"] {
        world.worked(name, &format!("echo {name} >README; git stash -q; echo {name} >{name}"));
    }
    world.sh("echo mine >README; git config merge.autoStash true; git config rebase.autoStash true");
    let before = world.sh("git stash list --format=%H");
    assert_eq!(outcomes(&world.boop("land --all --strategy rebase --verify true").json()), ["landed"; 2]);
    assert_eq!((world.sh("git stash list --format=%H"), before.lines().count()), (before, 2));
    assert_eq!(world.read("README"), "mine\n");
}

#[test]
fn a_filter_that_fails_halfway_leaves_the_checkout_as_it_was() {
    let world = World::new();
    branch(&world, "work", "echo new >README; echo a >a; echo z >z.bad");
    world.sh("echo '*.bad filter=bad' >.git/info/attributes
        git config filter.bad.smudge false; git config filter.bad.clean cat; git config filter.bad.required true");
    let before = world.rev("main");
    land_one(&world, "work", 1, "refused");
    assert_eq!(world.rev("main"), before);
    assert_settled(&world);
}

#[test]
fn a_hook_that_vetoes_the_move_is_heard() {
    let world = World::new();
    branches_adding(&world, "work");
    let veto = "if [ $1 = prepared ] && grep -q refs/heads/main; then echo frozen >&2; exit 1; fi";
    world.write_program(".git/hooks/reference-transaction", veto);
    assert_has(&land_one(&world, "work", 1, "refused")["reason"], "frozen");
    assert!(!world.exists("work"));
    assert_settled(&world);
}

#[test]
fn a_target_that_is_another_name_for_a_branch_is_refused() {
    let world = World::new();
    branches_adding(&world, "work");
    world.sh("git symbolic-ref refs/heads/master refs/heads/main");
    assert_has(&land_one(&world, "work --into master", 1, "refused")["reason"], "another name for main");
    assert_settled(&world);
}

#[test]
fn a_submodule_that_becomes_a_link_takes_none_of_the_users_files_with_it() {
    let world = with_submodule();
    branch(&world, "link", "git rm -q lib; ln -s README lib");
    world.write("lib/mine", "mine");
    assert_has(&land_one(&world, "link", 1, "refused")["files"], "lib/mine");
    assert_eq!(world.read("lib/mine"), "mine");
    world.sh("git submodule -q deinit --force lib");
    land_one(&world, "link", 0, "landed");
    assert_eq!(world.read("lib"), "hello\n");
}

#[test]
fn a_target_whose_checkout_is_out_of_sight_is_refused() {
    let world = World::new();
    branches_adding(&world, "a");
    world.sh("git switch -qc mine; git worktree add -q ../linked main; mv ../linked ../moved");
    assert_has(&land_one(&world, "a --into main", 1, "refused")["reason"], "which is missing");
    world.sh("git worktree repair ../moved");
    land_one(&world, "a --into main", 0, "landed");
    assert_eq!(world.sh("cd ../moved; cat a; git status --porcelain"), "a");
}
