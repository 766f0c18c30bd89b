//! Each of the oracle's rules can be broken, and alone.

use std::time::Duration;

use super::super::PATIENCE;
use super::super::stage::{Stage, Variant};
use super::{Rule, judge};
use crate::support::{GATE, eventually};

/// `land LINE` commits a file with that line, and `pass` logs the target as checked.
const TOOLS: &str = r#"land() { echo "$1" >file; git add file; git commit -qm Change file; }
pass() { git rev-parse main >>"$TEST_ROOT/passed"; }
"#;

const PLAIN: Variant = Variant { strategy: "merge", is_reftable: false, has_hook: false };

fn stage() -> Stage {
    Stage::new(PLAIN)
}

fn broken_by(stage: &Stage, script: &str) -> Vec<Rule> {
    stage.world.sh(&format!("{TOOLS}{script}"));
    judge(stage, PATIENCE).iter().map(|violation| violation.rule).collect()
}

#[test]
fn a_marker_must_be_in_a_file_or_reachable_from_a_ref() {
    let stage = stage();
    assert_eq!(broken_by(&stage, "echo work:a | tee ../markers >a.ignored"), []);
    assert_eq!(broken_by(&stage, "git update-ref refs/kept $(git hash-object -w a.ignored); rm a.ignored"), []);
    assert_eq!(broken_by(&stage, "git update-ref -d refs/kept"), [Rule::WorkIsKept]);
}

#[test]
fn the_target_may_lose_neither_a_marker_nor_a_commit_unless_it_is_undone() {
    const BACK: &str = "git reset -q --soft HEAD^; git rm -qf file";
    assert_eq!(broken_by(&stage(), "land work:a; pass; land other; pass"), [Rule::TargetKeepsAll]);
    assert_eq!(broken_by(&stage(), &format!("land other; pass; {BACK}")), [Rule::TargetKeepsAll]);
    let mut stage = stage();
    assert_eq!(broken_by(&stage, "land work:a; pass"), []);
    stage.undone.push(stage.world.rev("main"));
    assert_eq!(broken_by(&stage, BACK), []);
}

#[test]
fn every_value_of_the_target_must_have_passed_the_check() {
    let variants = [false, true].map(|is_reftable| Variant { is_reftable, ..PLAIN });
    for variant in variants.into_iter().filter(|variant| variant.is_possible()) {
        assert_eq!(broken_by(&Stage::new(variant), "land one; land two; pass"), [Rule::TargetWasChecked]);
    }
}

#[test]
fn a_logged_pass_excuses_no_flaw() {
    for flaw in ["BROKEN", "<<<<<<< HEAD"] {
        assert_eq!(broken_by(&stage(), &format!("land '{flaw}'; pass; land fixed; pass")), [Rule::TargetIsGood]);
    }
}

#[test]
fn the_remotes_target_is_judged_too() {
    let mut stage = stage();
    stage.add_remote();
    assert_eq!(broken_by(&stage, ""), []);
    assert_eq!(broken_by(&stage, "git push -qf origin main"), [Rule::TargetKeepsAll]);
}

#[test]
fn the_users_checkout_may_neither_lose_nor_gain_anything() {
    let harms =
        ["echo more >>README", "git reset -q", "rm untracked", "rm notes.ignored", "touch new", "git switch -qc other"];
    for harm in harms {
        assert_eq!(broken_by(&stage(), harm), [Rule::CheckoutIsKept], "{harm}");
    }
}

#[test]
fn a_missing_object_is_damage() {
    let harm = "rm -f .git/objects/$(git rev-parse :staged | sed 's|..|&/|')";
    assert_eq!(broken_by(&stage(), harm), [Rule::RepositoryIsSound]);
}

#[test]
fn a_lock_that_the_next_command_leaves_is_found() {
    assert_eq!(broken_by(&stage(), "touch .git/refs/tags/users.lock"), [Rule::NoLockIsLeft]);
}

#[test]
fn a_process_that_goes_on_is_found() {
    let stage = stage();
    let mut process = stage.world.script(GATE).start();
    eventually("the process", || !stage.world.processes().is_empty());
    let violations = judge(&stage, Duration::ZERO);
    assert_eq!(Vec::from_iter(violations.iter().map(|violation| violation.rule)), [Rule::NoProcessIsLeft]);
    process.wait().unwrap();
}
