//! Set-ups that are common, and that a plain `git worktree add` gets wrong.

use serde_json::json;

use crate::support::{World, assert_has};

fn lands_with_a_secret(world: &World) {
    world.write(".gitattributes", "secret filter=git-crypt\n");
    world.commit("secret", "plain\n");
    assert_ne!(world.script("git cat-file blob main:secret").ok().stdout, "plain\n");
    world.worked("w", "grep plain secret; touch w");
    world.boop("land w --verify 'grep plain secret' --cleanup").ok();
    world.boop("undo").ok();
    assert_eq!(world.sh_in("w", "git status --porcelain; cat secret"), "plain");
}

#[test]
#[ignore = "slow: many commands"]
fn a_filter_finds_its_key_in_the_git_directory() {
    let world = World::new();
    world.write_program("../bin/crypt", "test -f \"$(git rev-parse --git-dir)/git-crypt/key\" && exec tr a-z n-za-m");
    world.write(".git/git-crypt/key", "");
    world.sh("for key in clean smudge; do git config filter.git-crypt.$key crypt; done; git config filter.git-crypt.required true");
    lands_with_a_secret(&world);
}

#[test]
#[ignore = "needs git-crypt"]
fn git_crypt() {
    let world = World::new();
    world.sh("git-crypt init");
    lands_with_a_secret(&world);
}

#[test]
fn generated_hooks_run_in_a_worktree_too() {
    let world = World::new();
    world.write_program(".husky/_/pre-commit", "sh -e .husky/pre-commit");
    world.write(".husky/_/.gitignore", "*\n");
    world.commit(".husky/pre-commit", "test ! -e forbidden\n");
    world.sh("git config core.hooksPath .husky/_");
    assert_has(&world.run_task("", "touch forbidden").json_exiting(3)["tasks"][0]["reason"], "a git hook rejected");
}

#[test]
#[ignore = "slow: many commands"]
fn line_ends_that_were_never_normalised_are_no_work() {
    let world = World::new();
    world.commit("run.bat", "a\r\nb\r\n");
    world.sh("echo '*.bat text eol=crlf' >.gitattributes; git add .gitattributes; git commit -qm Attributes");
    world.left("w", "touch work; touch -t 200001010000 run.bat; git status --porcelain | grep 'M run.bat'");
    let blob = world.rev("main:run.bat");
    let report = world.boop("land w --commit --cleanup --verify 'touch run.bat'").json();
    assert_eq!(
        (&report["removed"][0]["name"], &report["warnings"], world.rev("main:run.bat")),
        (&json!("w"), &json!([]), blob)
    );
}

#[test]
fn seeded_pipes_and_links_still_lead_to_their_secrets() {
    let world = World::new();
    world.write("../secrets", "KEY=1\n");
    world.sh("mkfifo ../pipe .env.piped; ln -s ../pipe .env; ln -s ../secrets .env.local");
    world.boop("worktree add w").fails(0, ".env is a pipe");
    assert_eq!(world.sh_in("w", "test -p .env && test -p .env.piped && cat .env.local"), "KEY=1");
    assert_eq!(
        world.sh("git boop worktree exec w -- printenv VITE_PORT"),
        world.status("w")["ports"]["VITE_PORT"].to_string()
    );
}

#[test]
fn with_env_file_off_the_variables_reach_only_the_environment() {
    let world = World::new();
    world.configure("worktree.env-file = false\nenv.ODD = 'dir\\'");
    world.boop("worktree add none").ok();
    world.write(".env", "KEY=1\r\n");
    world.boop("worktree add w").ok();
    assert!(!world.exists(".worktrees/none/.env"));
    assert_eq!(world.sh("git boop worktree exec w -- sh -c 'cat .env; printenv ODD'"), "KEY=1\r\ndir\\");
}

#[test]
fn a_value_that_readers_take_differently_is_refused() {
    let world = World::new();
    for value in ["dir\\", "it's $5", "it's \"x\"", "x${HOME}y", "a\\\\b", "a\rb"] {
        world.configure(&format!("env.ODD = {}", json!(value)));
        world.boop("spawn w::").fails(2, "env.ODD holds");
    }
    world.assert_nothing_made();
}

#[test]
fn the_check_finds_the_sibling_directories_that_the_project_names() {
    let world = World::new();
    world.add_library();
    world.sh("mkdir ../scripts ../unrelated");
    world.commit("crates/a/Cargo.toml", "lib = { path = \"../../../lib\" }\napp = { path = \"../app\" }");
    world.worked("w", "touch w");
    world.boop("land w --verify 'test -e ../lib/v && test -d ../scripts && ls .. >$TEST_ROOT/seen'").ok();
    assert_eq!(world.read("../seen"), "check\nlib\nscripts\n");
    world.boop("cleanup --purge").ok();
    assert_eq!(world.sh("ls ../home/.cache/boop; cat ../lib/v"), "2");
}

#[test]
#[ignore = "slow: many commands"]
fn a_new_submodule_is_there_for_the_check_and_for_the_next_task() {
    let world = World::new();
    world.add_library();
    world.worked("w", "git submodule -q add $TEST_ROOT/lib sub");
    world.boop("land w --verify 'test -e sub/v'").ok();
    world.worked("next", "cp sub/v copy");
}
