//! The recipes in `examples/`, and the configuration samples in the docs.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{World, assert_has};

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn files_in(directory: &str, extension: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(source(directory)).unwrap().map(|entry| entry.unwrap().path());
    all.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

fn pages() -> impl Iterator<Item = String> {
    files_in("docs", "md").into_iter().chain(files_in(".", "md")).map(|page| fs::read_to_string(page).unwrap())
}

fn blocks(page: &str, language: &str) -> Vec<String> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect()
}

#[test]
fn every_configuration_sample_is_valid() {
    let world = World::new();
    let examples = files_in("examples", "toml").into_iter().map(|file| fs::read_to_string(file).unwrap());
    let samples: Vec<_> = examples.chain(pages().flat_map(|page| blocks(&page, "toml"))).collect();
    assert!(samples.len() > 5);
    for sample in samples {
        world.write(".boop.toml", &sample);
        let ran = world.boop("config").run();
        assert_eq!(ran.code, Some(0), "{sample}\n{}", ran.stderr);
    }
}

#[test]
fn every_command_in_the_docs_is_one_that_boop_accepts() {
    let world = World::empty();
    let scripts: Vec<_> = pages().flat_map(|page| [blocks(&page, "sh"), blocks(&page, "console")].concat()).collect();
    let commands: Vec<_> = scripts
        .iter()
        .flat_map(|script| script.split("git boop ").skip(1))
        .filter_map(|rest| rest.split(['\n', '&', '|', ')', '#', '>', ';', '`']).next())
        .collect();
    assert!(commands.len() > 10);
    // Outside a repository, a valid command gets as far as finding that out, or as asking for --yes.
    for words in commands.iter().filter_map(|command| shlex::split(command)) {
        let ran = world.boop("").args(&words).env("GIT_ALLOW_PROTOCOL", "none").run();
        assert!(matches!(ran.code, Some(0 | 1 | 3)), "{words:?}: {ran:?}");
    }
}

#[test]
fn the_recipe_for_the_old_script_keeps_its_contract() {
    let world = World::new();
    fs::copy(source("examples/spawn-parallel-worktrees.toml"), world.main.join(".boop.toml")).unwrap();
    world.write_program(
        "../bin/headlesscode",
        "echo \"$* $AIRUNNER_HTTP_PORT $COMPOSE_PROJECT_NAME\"; head -n 1 \"$2\"",
    );
    world.write("task.md", "The task\n");
    world.write("plans/parallel-tasks/w1-plan.md", "The planner's prompt\n");
    world.boop("trust").ok();
    world.boop("spawn w1:2:task.md").fails(1, "index is missing");
    world.write(".index", "built");
    world.boop("spawn --wait w1:2:task.md").env("PLAN_FIRST", "1").ok();
    let (log, worktree) = (world.boop("logs w1").ok().stdout, world.worktree("w1").display().to_string());
    assert_has(&log, "--mode architect --max-iterations 15 8110 headlesscode-w1\nThe planner's prompt\n");
    assert_has(
        &log,
        &format!(
            "--task-file {worktree}/ORCHESTRATOR_TASK.md --workspace {worktree} --mode code --max-iterations 100 8110 headlesscode-w1\nThe task\n"
        ),
    );
}

#[test]
#[ignore = "slow: many commands"]
fn the_pre_push_recipe_checks_and_cleans() {
    let world = World::with_origin();
    world.write_program(".git/hooks/pre-push", &fs::read_to_string(source("examples/pre-push.sh")).unwrap());
    world.configure("land.verify = 'test ! -e bad'");
    world.worked("w", "touch good");
    world.sh("git boop land w && git push -q");
    assert_eq!(world.branches(), ["main"]);
    world.commit("bad", "");
    world.script("git push -q").exits(1);
}
