//! `switch`, its picker, and the shell function.

use crate::support::{Pane, World, assert_has};

/// A directory's name that would run a command, were it evaluated.
const ODD: &str = "a b'\"$(touch pwned)`touch pwned`; é";

#[test]
fn without_the_function_it_prints_the_path_and_says_how_to_get_that() {
    let world = World::new();
    world.boop("switch w").fails(1, "git boop switch -c w");
    world.boop("switch -").fails(1, "no previous worktree");
    world.boop("switch").fails(2, "needs a terminal");
    world.boop("switch -c w -n").ok();
    world.assert_nothing_made();

    let ran = world.boop("switch -c w").env("SHELL", "/bin/zsh").ok();
    assert_eq!(ran.stdout.trim(), world.worktree("w").to_str().unwrap());
    assert_has(ran.stderr, "git boop shell-init zsh");
    assert_eq!(world.boop("switch -").at(world.worktree("w")).ok().stdout.trim(), world.main.to_str().unwrap());
    let there = world.boop("switch - -x 'echo $BOOP_NAME; pwd; exit 7'").exits(7).stdout;
    assert_eq!(there, format!("w\n{}\n", world.worktree("w").display()));

    world.sh("git branch old; git worktree add -q ../other -b theirs");
    world.boop("switch -c old").ok();
    assert_eq!(world.branch_of("old"), "old");
    assert!(world.boop("switch theirs").ok().stdout.ends_with("/other\n"));
}

fn assert_function_works(shell: &[&str], load: &str) {
    let world = World::new();
    world.configure(&format!("worktree.dir = '''../{ODD}/{{name}}'''"));
    let (pane, trees) = (Pane::running(&world, shell, []), world.root.join(ODD));
    let mut steps = 0..;
    let mut ends_in = |line: &str, expected: &std::path::Path| {
        let file = format!("../pwd-{}", steps.next().unwrap());
        pane.enter(&format!("{line}; sh -c 'pwd -P' >$TEST_ROOT/app/{file}"));
        assert_eq!(world.await_line(file), expected.to_str().unwrap(), "after {line}:\n{}", pane.screen());
    };
    ends_in(load, &world.main);
    ends_in("boop switch -c first", &trees.join("first"));
    ends_in("boop switch -c second", &trees.join("second"));
    ends_in("boop switch -", &trees.join("first"));
    ends_in("boop switch nowhere || boop switch main", &world.main);

    pane.write("clear; boop swit\t");
    pane.shows("boop switch ");
    pane.write("sec\t");
    pane.shows("boop switch second");
    ends_in("", &trees.join("second"));
    ends_in("touch work; boop land --commit --cleanup", &world.main);
    assert!(world.exists("work") && !trees.join("second").exists());

    ends_in("boop switch first", &trees.join("first"));
    world.boop("worktree remove first").ok();
    ends_in("boop status", &world.main);
    assert_eq!(world.sh("find .. -name pwned; ls -A ../tmp | grep '^tmp[.]' || true"), "");
}

#[test]
#[ignore = "needs tmux"]
fn in_bash() {
    assert_function_works(&["bash", "--norc"], "eval \"$(git boop shell-init bash)\"");
}

#[test]
#[ignore = "needs tmux and zsh"]
fn in_zsh() {
    assert_function_works(&["zsh", "-f"], "autoload -U compinit; compinit -D -u; eval \"$(git boop shell-init zsh)\"");
}

#[test]
#[ignore = "needs tmux and fish"]
fn in_fish() {
    assert_function_works(
        &["fish", "--no-config", "-C", "set fish_autosuggestion_enabled 0"],
        "git boop shell-init fish | source",
    );
}

#[test]
#[ignore = "needs tmux"]
fn the_picker_narrows_down_shows_the_work_and_answers_on_standard_output() {
    let world = World::new();
    world.worked("fix-login", "echo 'in the login' >login");
    world.worked("add-search", "echo 'in the search' >search");
    let pane = Pane::new(&world);
    pane.enter("git boop switch -q >../picked");
    pane.awaits("the list", |screen| {
        ["main", "add-search", "fix-login", "+1 -0"].iter().all(|word| screen.contains(word))
    });
    pane.press("Down");
    pane.shows("+in the search");
    pane.write("flgn");
    assert!(!pane.shows("+in the login").contains("add-search"));
    pane.press("Enter");
    assert_eq!(world.await_line("../picked"), world.worktree("fix-login").to_str().unwrap());
    pane.assert_restored();

    pane.enter("git boop switch; echo code $?");
    pane.shows("Switch to:");
    pane.press("C-c");
    pane.shows("code 130");
    pane.assert_restored();
}
