//! `init`: a first `.boop.toml`, from what the repository and the machine have. It runs none of it.

use std::path::Path;

use crate::config::PROJECT_FILE;
use crate::error::{Kind, Result, bail};
use crate::worker::choose;
use crate::workspace::Workspace;
use crate::{files, text};

const MAX_MANIFEST_BYTES: u64 = 1 << 20;

/// A lock file, the command that installs from it, and how its tool runs a script. The first of a family wins.
const NODE: &[(&str, &str, &str)] = &[
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm run"),
    ("yarn.lock", "yarn install", "yarn run"),
    ("bun.lock", "bun install --frozen-lockfile", "bun run"),
    ("bun.lockb", "bun install --frozen-lockfile", "bun run"),
    ("package-lock.json", "npm ci --prefer-offline", "npm run"),
];
const PYTHON: &[(&str, &str, &str)] = &[
    ("uv.lock", "uv sync --frozen", "uv run "),
    ("poetry.lock", "poetry install", "poetry run "),
    ("Pipfile.lock", "pipenv sync --dev", "pipenv run "),
];
const OTHERS: &[(&str, &str)] = &[
    ("Cargo.lock", "cargo fetch --locked"),
    ("go.sum", "go mod download"),
    ("Gemfile.lock", "bundle install"),
    ("composer.lock", "composer install"),
];

/// The text of the new file.
pub(crate) fn draft(workspace: &Workspace) -> Result<String> {
    let root = workspace.repo.main_or_root();
    if files::exists(&root.join(PROJECT_FILE)) {
        let message = format!("{} exists already", root.join(PROJECT_FILE).display());
        bail!(
            Kind::Refused
                .because(message)
                .hint("edit it, or remove it first; `git boop config` shows what is in effect")
        );
    }
    let mut agents = choose::installed_agents(workspace);
    // This file outranks the user's own, whose choice it should not undo.
    agents.sort_by_key(|agent| Some(*agent) != workspace.config.agent.chosen.as_deref());
    let others = agents
        .get(1..)
        .filter(|others| !others.is_empty())
        .map(|others| format!(" Also on PATH: {}.", others.join(", ")))
        .unwrap_or_default();
    let setting = |key: &str, found: &[String], example: &str| match found {
        [] => format!("# {key} = {}", toml::Value::from(example)),
        _ => format!("{key} = {}", toml::Value::from(found.join(" && "))),
    };
    Ok(format!(
        "# git boop. `git boop config` shows every setting; after an edit, run `git boop trust`.\n\n\
         [agent]\n# The agent that `git boop spawn` starts.{others}\n{}\n\n\
         [hooks]\n# Runs in each new worktree, before its agent.\n{}\n\n\
         [land]\n# Must pass on the merged commit before the target moves.\n{}\n",
        setting("use", &Vec::from_iter(agents.first().map(|agent| agent.to_string())), "shell"),
        setting("setup", &setup_commands(root), "make setup"),
        setting("verify", &check_commands(root), "make test"),
    ))
}

fn locked_with(
    root: &Path,
    family: &'static [(&str, &str, &str)],
) -> Option<&'static (&'static str, &'static str, &'static str)> {
    family.iter().find(|(lock_file, ..)| root.join(lock_file).is_file())
}

fn setup_commands(root: &Path) -> Vec<String> {
    let families =
        [NODE, PYTHON].into_iter().filter_map(|family| locked_with(root, family)).map(|(_, install, _)| *install);
    let others = OTHERS.iter().filter(|(lock_file, _)| root.join(lock_file).is_file()).map(|(_, install)| *install);
    families.chain(others).map(str::to_owned).collect()
}

fn manifest(root: &Path, name: &str) -> Option<String> {
    let bytes = files::read_limited(&root.join(name), MAX_MANIFEST_BYTES, Kind::InvalidInput).ok()??;
    Some(String::from_utf8_lossy(&text::unix_text(&bytes)).into_owned())
}

fn check_commands(root: &Path) -> Vec<String> {
    let table = |name| manifest(root, name)?.parse::<toml::Table>().ok();
    let mut checks = node_checks(root).unwrap_or_default();
    let makefile =
        ["GNUmakefile", "makefile", "Makefile"].iter().find_map(|name| manifest(root, name)).unwrap_or_default();
    // Where there are both, `check` is often a linter that needs tools of its own.
    let target = ["test", "check"].into_iter().find(|target| has_make_target(&makefile, target));
    checks.extend(target.map(|target| format!("make {target}")));
    if let Some(cargo) =
        table("Cargo.toml").filter(|cargo| cargo.contains_key("package") || cargo.contains_key("workspace"))
    {
        checks.push(if cargo.contains_key("workspace") { "cargo test --workspace" } else { "cargo test" }.to_owned());
    }
    if table("pyproject.toml")
        .is_some_and(|python| python.to_string().contains("pytest") || root.join("tests").is_dir())
    {
        checks.push(format!("{}pytest", locked_with(root, PYTHON).map_or("python3 -m ", |(.., run)| run)));
    }
    if manifest(root, "go.mod")
        .is_some_and(|module| module.lines().any(|line| line.split_whitespace().next() == Some("module")))
    {
        checks.push("go test ./...".to_owned());
    }
    checks
}

fn node_checks(root: &Path) -> Option<Vec<String>> {
    let package: serde_json::Value = serde_json::from_str(&manifest(root, "package.json")?).ok()?;
    let run = locked_with(root, NODE).map_or("npm run", |(.., run)| run);
    // `npm init` writes a test script that only fails.
    let is_real =
        |name: &&str| package["scripts"][name].as_str().is_some_and(|script| !script.contains("no test specified"));
    Some(
        ["typecheck", "lint", "check", "test"]
            .into_iter()
            .filter(is_real)
            .map(|name| format!("{run} {name}"))
            .collect(),
    )
}

fn has_make_target(makefile: &str, target: &str) -> bool {
    let rules = makefile.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
    rules
        .filter(|(names, rest)| !names.contains('=') && !rest.trim_start_matches(':').starts_with('='))
        .any(|(names, _)| names.split_whitespace().any(|name| name == target))
}
