//! The programs, the common flags, and being called from hooks and aliases.

use crate::support::{World, assert_has, column};

#[test]
#[ignore = "slow: many commands"]
fn each_program_works_with_no_other_installed() {
    let world = World::new();
    let git = world.sh("command -v git");
    for (program, arguments) in [
        (env!("CARGO_BIN_EXE_git-boop-spawn"), "--wait --agent shell w -m 'git commit -q --allow-empty -m Work'"),
        (env!("CARGO_BIN_EXE_git-boop-worktree"), "path w"),
        (env!("CARGO_BIN_EXE_git-boop-land"), "w"),
        (env!("CARGO_BIN_EXE_git-boop-cleanup"), ""),
    ] {
        let name = program.rsplit("git-").next().unwrap();
        world.sh(&format!("rm -rf ../alone; mkdir ../alone; cp '{program}' ../alone; ln -s '{git}' /bin/sh ../alone"));
        world.sh(&format!("PATH=$TEST_ROOT/alone; git {name} {arguments}; git {name} -h; git {name} --version"));
    }
    assert_eq!(world.sh("git log -1 --format=%s"), "Work");
    world.assert_nothing_made();
}

#[test]
fn an_unknown_verb_runs_a_program_from_path() {
    let world = World::new();
    world.write_program("../bin/git-boop-greet", "echo \"$* in ${PWD##*/}\"; exit 5");
    assert_eq!(world.boop("-C .. greet --loud you").at("../app/.git").exits(5).stdout, "--loud you in app\n");
    assert_has(world.boop("statsu").fails(2, "not a verb").stderr, "`status`");
}

#[test]
fn json_is_one_object_whatever_the_exit_code() {
    let world = World::new();
    assert_eq!(world.boop("status --no-such-flag").json_exiting(2)["error"]["kind"], "usage");
    let missing = world.boop("logs nobody").json_exiting(1);
    assert_eq!(missing["error"]["kind"], "not-found");
    assert_has(&missing["error"]["hint"], "git boop spawn");
    assert_eq!(world.boop("status").json()["worktrees"], serde_json::json!([]));
}

#[test]
fn quiet_verbose_and_colour_change_only_what_is_printed() {
    let world = World::new();
    let quiet = world.boop("-q spawn a::").ok();
    assert_eq!(quiet.stdout + &quiet.stderr, "");
    assert_has(world.boop("-v spawn b::").ok().stderr, "read-tree");
    assert!(!world.boop("status").ok().stdout.contains('\x1b'));
    assert!(world.boop("status --color=always").ok().stdout.contains('\x1b'));
    assert!(world.boop("status").env("CLICOLOR_FORCE", "1").ok().stdout.contains('\x1b'));
    assert!(!world.boop("status").env("CLICOLOR_FORCE", "1").env("NO_COLOR", "1").ok().stdout.contains('\x1b'));
}

#[test]
fn an_alias_resolves_arguments_from_where_the_user_stands() {
    let world = World::new();
    world.commit("sub/task.md", "from sub");
    world.sh("git config alias.go '!git boop spawn'; git worktree add -q ../linked");
    world.write("../linked/sub/task.md", "from the linked sub");
    world.sh("cd sub && git go a::task.md; cd ../../linked/sub && git go b::task.md");
    assert_eq!(world.read(".worktrees/a/ORCHESTRATOR_TASK.md"), "from sub");
    assert_eq!(world.read(".worktrees/b/ORCHESTRATOR_TASK.md"), "from the linked sub");
}

#[test]
fn called_from_a_hook_in_a_linked_worktree_no_child_touches_the_real_repository() {
    let world = World::new();
    world.sh("git worktree add -q ../linked");
    world.write("../task.md", "set -e; git init -q $TEST_ROOT/by-agent; test \"$PWD\" = \"$(pwd -P)\"; touch new; git add -A; git commit -qnm Agent");
    world.write_program(".git/hooks/pre-commit", "set -e; git boop spawn --wait --agent shell ../task.md; git boop land task --verify 'git init -q $TEST_ROOT/by-check'");
    let settings = world.read(".git/config");
    world.sh("cd ../linked && echo changed >README && git commit -qam Linked");

    assert_eq!(world.read(".git/config"), settings);
    assert!(world.exists("../by-agent/.git/HEAD") && world.exists("../by-check/.git/HEAD"));
    assert_eq!(world.sh("git show --name-only --format=%s linked"), "Linked\n\nREADME");
    assert_eq!(world.sh("git show --name-only --format=%s main"), "Agent\n\nnew");
}

#[test]
fn verbs_work_from_any_directory_of_any_worktree() {
    let world = World::new();
    world.commit("deep/er/file", "x");
    world.boop("spawn a::").ok();
    world.boop("spawn b::").at(".worktrees/a/deep/er").ok();
    for place in ["deep/er", ".git", ".worktrees", ".worktrees/b/deep"] {
        assert_eq!(column(&world.boop("status").at(place).json()["worktrees"], "name"), ["a", "b"]);
    }
    assert_eq!(
        world.boop("-C app/deep worktree path b").at("..").ok().stdout.trim(),
        world.worktree("b").to_str().unwrap()
    );
    world.boop("-C nowhere status").fails(1, "no directory");
}

#[test]
fn escape_codes_from_an_agent_do_not_reach_the_terminal() {
    let world = World::new();
    world.spawn("w", "printf 'a\\033]0;title\\007\\033[2Jb\\n'; exit 1");
    for verb in ["wait", "status", "logs w"] {
        let ran = world.boop(verb).arg("--color=always").run();
        assert!(!ran.stdout.contains("\x1b]") && !ran.stdout.contains("\x1b[2J"), "{ran:?}");
    }
    assert_has(world.boop("logs w --raw").ok().stdout, "\x1b[2J");
}

#[test]
fn only_a_likely_word_is_suggested() {
    let world = World::new();
    world.boop("spawn a:: fix-the-login::").ok();
    world.boop("logs fix").fails(1, "the nearest name is fix-the-login");
    world.boop("logs other").fails(1, "the worktrees are a, fix-the-login");
    assert_eq!(world.boop("frobnicate").json_exiting(2)["error"]["hint"], "`git boop -h` lists the verbs");
    for (guess, verb) in [("list", "status"), ("show", "diff"), ("merge", "land"), ("rm", "worktree remove")] {
        world.boop(guess).fails(2, &format!("you may mean `git boop {verb}"));
    }
    world.boop("stauts").fails(2, "the nearest is `status`");
}

#[test]
#[ignore = "slow: many commands"]
fn a_small_program_has_no_other_verb_and_needs_no_other_program() {
    let world = World::new();
    let summaries = [
        ("spawn", "Give each task a worktree"),
        ("worktree", "Add, adopt, list and remove"),
        ("land", "Merge finished work"),
        ("cleanup", "Move the worktrees and branches that"),
        ("loop", "Work through the ready issues"),
    ];
    for (verb, _) in &summaries[..4] {
        let program = crate::support::binaries().join(format!("git-boop-{verb}"));
        for (other, summary) in summaries {
            let has_it = world.command("grep").args(["-qF", summary]).arg(&program).run().code == Some(0);
            assert_eq!(has_it, other == *verb, "{other} in git-boop-{verb}");
        }
        // Alone on PATH, with what its scripts need.
        world
            .script("mkdir ../$0; cp \"$1\" ../$0; for tool in git sh touch; do ln -s $(command -v $tool) ../$0; done")
            .arg(verb)
            .arg(program)
            .ok();
    }
    let alone = |verb: &str, arguments: &str| {
        let bin = world.root.join(verb);
        world.command(bin.join(format!("git-boop-{verb}"))).env("PATH", bin).args(shlex::split(arguments).unwrap()).ok()
    };
    alone("spawn", "--wait --agent shell w -m 'touch work'");
    alone("worktree", "path w");
    alone("land", "w --commit --verify 'test -e work'");
    alone("cleanup", "");
    assert!(world.exists("work") && !world.exists(".worktrees/w"));
}
