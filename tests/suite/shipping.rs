//! Help, man pages and completions.

use std::fs;
use std::path::Path;

use crate::support::{World, assert_has};

fn completions(world: &World, words: &str) -> String {
    world.boop(&format!("--boop-complete {words}")).ok().stdout.trim().replace('\n', " ")
}

#[test]
fn the_first_help_has_every_verb_and_fits_one_screen() {
    let world = World::empty();
    let help = world.boop("-h").ok().stdout;
    assert!(help.lines().count() <= 24 && help.lines().all(|line| line.len() < 80), "{help}");
    for verb in completions(&world, "''").split(' ').filter(|verb| *verb != "help") {
        assert_has(&help, &format!(" {verb}"));
    }
}

#[test]
fn the_pages_in_man_are_current() {
    let world = World::empty();
    world.boop("install --prefix here").ok();
    let pages = |directory: &Path| {
        let files = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap());
        files
            .map(|file| (file.file_name(), fs::read_to_string(file.path()).unwrap()))
            .collect::<std::collections::BTreeMap<_, _>>()
    };
    let is_current =
        pages(&world.main.join("here/share/man/man1")) == pages(&Path::new(env!("CARGO_MANIFEST_DIR")).join("man"));
    assert!(is_current, "run .ci/regenerate");
}

#[test]
fn the_examples_in_the_pages_are_commands_that_boop_accepts() {
    let world = World::empty();
    let manual: toml::Table = include_str!("../../src/cli/manual.toml").parse().unwrap();
    let examples = manual
        .values()
        .flat_map(|page| page["examples"].as_array().unwrap())
        .map(|example| example[0].as_str().unwrap());
    for command in
        examples.flat_map(|line| line.split("git boop ").skip(1)).filter_map(|rest| rest.split(['&', ')', '|']).next())
    {
        // Outside a repository, a command that parses fails with 1. These need none.
        let code = match command.split(' ').next() {
            Some("shell-init") => 0,
            Some("install") if command.contains("--agent") => 0,
            Some("ui") => continue,
            _ => 1,
        };
        world.boop(command).env("GIT_ALLOW_PROTOCOL", "none").exits(code);
    }
}

#[test]
fn verbs_flags_values_and_worktree_names_complete() {
    let world = World::new();
    world.boop("spawn login:: logout:: other::").ok();
    for (words, expected) in [
        ("st", "status stop"),
        ("worktree w", "warm"),
        ("land --ver", "--verify --verify-only --verbose"),
        ("land --strategy ''", "merge squash rebase"),
        ("land --strategy = sq", "squash"),
        ("land --into ma", "main"),
        ("-q land --verify status log", "login logout"),
        ("worktree exec o", "other"),
        ("worktree exec other -- ''", ""),
        ("spawn ''", ""),
    ] {
        assert_eq!(completions(&world, words), expected, "{words}");
    }
}

#[test]
#[ignore = "needs man, zsh, fish, and bash with bash-completion"]
fn once_installed_man_and_each_shell_find_their_files() {
    let world = World::new();
    world.boop("spawn login::").ok();
    world.sh(&format!("mkdir ../bin; cp '{}' ../bin; git boop install", env!("CARGO_BIN_EXE_git-boop")));
    assert_has(world.boop("--help").ok().stdout, "EXIT STATUS");
    assert_has(world.sh("git help boop-land"), "land.strategy");

    let bash = ". /usr/share/bash-completion/bash_completion; . /usr/share/bash-completion/completions/git
        COMP_LINE='git boop logs lo' COMP_POINT=16 COMP_WORDS=(git boop logs lo) COMP_CWORD=3; __git_wrap__git_main; echo \"${COMPREPLY[*]}\"";
    assert_eq!(world.command("bash").args(["-c", bash]).ok().stdout, "login \n");
    assert_eq!(world.command("fish").args(["-c", "complete -C 'git-boop logs lo'"]).ok().stdout, "login\n");
    let manual = include_str!("../../src/cli/manual.toml");
    let for_old_fish = manual.lines().find(|line| line.starts_with("complete -c git")).unwrap().trim_end_matches('"');
    let fish = format!("{for_old_fish}; complete -C 'git boop logs lo'");
    assert_eq!(world.command("fish").args(["-c", &fish]).ok().stdout, "login\n");
    let zsh = "fpath+=(~/.local/share/zsh/site-functions); autoload -U compinit; compinit -u
        compadd() { print -r -- ${(P)2} }; words=(boop logs lo); CURRENT=3; $_comps[git-boop]";
    assert_eq!(world.command("zsh").args(["-c", zsh]).ok().stdout, "login\n");
}
