//! The recipes in `examples/`, and the samples and links in the docs.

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
    let scripts: Vec<_> = pages().flat_map(|page| [blocks(&page, "sh"), blocks(&page, "console")].concat()).collect();
    let commands: Vec<_> = scripts
        .iter()
        .flat_map(|script| script.split("git boop ").skip(1))
        .filter_map(|rest| rest.split(['\n', '&', '|', ')', '#', '>', ';', '`']).next())
        .collect();
    assert!(commands.len() > 10);
    assert_accepted(&commands);
}

#[test]
fn so_is_every_command_in_the_text_of_the_guide_and_the_recipes() {
    let text = ["docs/guide.md", "docs/recipes.md"].map(|page| fs::read_to_string(source(page)).unwrap()).concat();
    let spans = text.split("```").step_by(2).flat_map(|prose| prose.split('`').skip(1).step_by(2));
    let commands: Vec<_> = spans.filter_map(|span| span.trim_start_matches("git ").strip_prefix("boop ")).collect();
    assert!(commands.len() > 10);
    assert_accepted(&commands);
}

fn assert_accepted(commands: &[&str]) {
    let world = World::empty();
    // Outside a repository, a valid command gets as far as finding that out, or as asking for --yes.
    for words in commands.iter().filter_map(|command| shlex::split(command)) {
        let ran = world.boop("").args(&words).env("GIT_ALLOW_PROTOCOL", "none").run();
        assert!(matches!(ran.code, Some(0 | 1 | 3)), "{words:?}: {ran:?}");
    }
}

#[test]
fn every_link_in_the_manual_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    let mut broken = Vec::new();
    for page in files_in("docs", "md") {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted);
            if !file.exists() || !(wanted.is_empty() || fs::read_to_string(&file).is_ok_and(has_heading)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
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
