//! Whatever has been done in a checkout, the answer with a scan is the answer of `git status` alone.

use std::path::Path;
use std::process::Command;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, TestRunner};

use crate::git::{Changes, Repo};
use crate::process::Cancel;
use crate::reporter::Reporter;
use crate::unit_tests::in_clean_process;

/// Its files are older than its index, as after a while at work.
const START: &str = "git init -q; mkdir -p d/e d.x build module
    for f in a d/a d/e/a d/e/b.o d.x/a d-1 build/kept; do echo one >$f; done; : >empty; ln -s a link
    printf 'one\\r\\n' >crlf; git add -A
    git update-index --add --cacheinfo 160000,$(git hash-object a),module
    touch -h -t 202001010000 * d/a d/e/* d.x/a build/kept; git update-index -q --refresh; git commit -qm Start";

const NAMES: [&str; 18] = [
    "a",
    "d",
    "d/a",
    "d/e",
    "d/e/a",
    "d/e/b.o",
    "d.x",
    "d-1",
    "empty",
    "link",
    "crlf",
    "module",
    "module/x",
    "new.o",
    "d/New.o",
    "d/e/f/g",
    "build/new",
    "build/sub",
];

const RULES: [&str; 19] = [
    "*.o",
    "!new.o",
    "/new.o",
    "build",
    "build/",
    "!build/new",
    "/build/*",
    "d/",
    "e/",
    "!e",
    "**/f",
    "d/**/g",
    "*",
    "!*/",
    "[mn]ew.? ",
    "N*\r",
    "{new,x}.o",
    "sub/",
    "[N]ew.o",
];

/// Each acts on the path `$p`.
const EDITS: [&str; 21] = [
    "echo two >$p",
    "echo longer >$p",
    ": >$p",
    "touch $p",
    "echo '* text' >.git/info/attributes; touch crlf $p",
    "cp -p $p .git/old; echo two >$p; touch -r .git/old $p",
    "rm -rf $p",
    "rm -rf $p; echo one >$p",
    "rm -rf $p; mkdir -p $p",
    "rm -rf $p; mkdir -p $p; echo one >$p/a",
    "rm -rf $p; ln -s d $p",
    "mv $p .git/moved; ln -s $PWD/.git/moved $p",
    "mkfifo $p",
    "test -f $p; chmod +x $p",
    "git init -q $p",
    "git add -f $p",
    "git add -N $p",
    "git rm -rq --cached $p",
    "git update-index --assume-unchanged $p; echo hidden >$p",
    "echo new >$p; git add -f $p; git commit -qm More",
    "echo new >$p; git add -f $p; git commit -qm More; git reset -q --soft HEAD^",
];

fn step() -> impl Strategy<Value = String> {
    let rule_files = select(&[".gitignore", "d/.gitignore", "build/.gitignore", ".git/info/exclude"][..]);
    let rule = (rule_files, prop::collection::vec(select(&RULES[..]), 1..4)).prop_map(|(file, rules)| {
        format!("printf '%s\\n' '{}' >>{file}; git add -f {file}; git commit -qm Rules", rules.join("' '"))
    });
    let edit = (select(&NAMES[..]), select(&EDITS[..])).prop_map(|(name, edit)| format!("p={name}; {edit}"));
    let build = Just("touch new.o d/New.o build/new; mkdir -p build/sub d/e/f; touch d/e/f/g".to_owned());
    let setting =
        select(&["core.ignoreCase true", "core.fileMode false", "index.version 4", "core.splitIndex true"][..]);
    prop_oneof![4 => rule, 4 => edit, 2 => build, 1 => setting.prop_map(|setting| format!("git config {setting}"))]
}

/// A step that cannot be taken is left out.
fn run(top: &Path, script: &str) {
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).current_dir(top).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    for who in ["AUTHOR", "COMMITTER"] {
        shell.env(format!("GIT_{who}_NAME"), "Test").env(format!("GIT_{who}_EMAIL"), "test@example.invalid");
    }
    shell.env("GIT_CONFIG_NOSYSTEM", "1").output().unwrap();
}

fn summary(Changes { mut edited, mut untracked, mut ignored, has_staged, .. }: Changes) -> String {
    [&mut edited, &mut untracked, &mut ignored].into_iter().for_each(|paths| paths.sort());
    format!("edited {edited:?}, untracked {untracked:?}, ignored {ignored:?}, staged {has_staged}")
}

#[test]
fn rules_that_gix_reads_otherwise_than_git_are_left_to_it() {
    in_clean_process(|_| {
        for rules in [r"*.o\n!new.o\0\n", r"*.o\n!new.o\r", r"[N]ew.o\n"] {
            let directory = tempfile::tempdir().unwrap();
            let top = directory.path().canonicalize().unwrap();
            run(
                &top,
                &format!("{START}; git config core.ignoreCase true; printf '{rules}' >.git/info/exclude; touch new.o"),
            );
            let repo = Repo::discover(&top, false, &Reporter::silent(), &Cancel::default()).unwrap();
            assert_eq!(repo.changes_in(&repo.main_worktree().unwrap()).unwrap().untracked, [Path::new("new.o")]);
        }
    });
}

#[test]
fn a_scan_changes_no_answer() {
    in_clean_process(|_| compare_with_git());
}

fn compare_with_git() {
    let cases = std::env::var("PROPTEST_CASES").map_or(64, |cases| cases.parse().unwrap());
    let (clean, narrowed) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    let steps = prop::collection::vec(step(), 0..5);
    let result = TestRunner::new(Config { cases, ..crate::unit_tests::seeded_cases() }).run(&steps, |steps| {
        let directory = tempfile::tempdir().unwrap();
        let top = directory.path().canonicalize().unwrap();
        run(&top, &format!("{START}\n(set -e; {})", steps.join(")\n(set -e; ")).replace("(set -e; )", ""));
        let repo = Repo::discover(&top, false, &Reporter::silent(), &Cancel::default()).unwrap();
        let checkout = repo.main_worktree().unwrap();
        let Some(scan) = repo.scan(&checkout) else { return Ok(()) };
        let counter = if scan.is_clean() { &clean } else { &narrowed };
        counter.set(counter.get() + 1);
        let (ours, gits) = (repo.changes_in(&checkout).ok(), checkout.changes().ok());
        if !scan.is_clean() {
            prop_assert_eq!(ours.as_ref().map(|it| &it.unnormalised), gits.as_ref().map(|it| &it.unnormalised));
        }
        for edited in gits.iter().flat_map(|changes| &changes.edited) {
            let (below, mut above) = (edited.join("new"), edited.ancestors().filter(|it| *it != Path::new("")));
            prop_assert!(!repo.is_unedited_around(&checkout, &[&below]), "{below:?}");
            prop_assert!(!above.any(|path| repo.is_unedited_around(&checkout, &[path])), "{edited:?}");
        }
        prop_assert_eq!(ours.map(summary), gits.map(summary));
        if scan.is_clean() {
            let (ours, hidden) = repo.everything_in(&checkout).unwrap();
            prop_assert_eq!(summary(ours), summary(checkout.changes_and_ignored().unwrap()));
            prop_assert_eq!(format!("{hidden:?}"), format!("{:?}", checkout.hidden().unwrap()));
        }
        Ok(())
    });
    result.unwrap();
    assert!(clean.get() > cases / 8 && narrowed.get() > cases / 8, "{clean:?} clean, {narrowed:?} narrowed");
}
