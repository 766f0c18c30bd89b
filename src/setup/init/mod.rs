//! `init`: a first `.boop.toml`, from what the repository and the machine have. It runs none of it.

mod node;
mod other_tools;
mod ports;
mod project;
mod python;

use std::path::Path;
use std::path::PathBuf;

use indexmap::IndexSet;

use crate::config::{InsidePath, PROJECT_FILE};
use crate::error::{Kind, Result, bail};
use crate::land::resolve_rules::UsualRule;
use crate::worker::choose;
use crate::workspace::Workspace;
use crate::worktree::sibling_dependencies;
use crate::{files, text};
use project::{Project, Proposal};

/// With one of these at the top, a tool in a nested worktree finds the main one's files, or one in the main worktree the nested one's.
const TRIP_OVER_NESTING: [&str; 5] = ["package.json", "Cargo.toml", "go.work", "Dockerfile", "hatch.toml"];
const TEST_FOLDERS: [&str; 6] = ["tests", "test", "spec", "__tests__", "src/test", "e2e"];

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
    let (project, mut proposal) = (Project { workspace, root }, Proposal::default());
    node::propose(&project, &mut proposal);
    python::propose(&project, &mut proposal);
    other_tools::propose(&project, &mut proposal);

    let mut heading =
        "# git boop. `git boop config` shows every setting; after an edit, run `git boop trust`.\n".to_owned();
    if !proposal.missing.is_empty() {
        heading += &format!("# Left out, as not installed: {}.\n", proposal.missing.join(", "));
    }
    let setup = format!(
        "[hooks]\n# Runs in each new worktree, before its agent.\n{}",
        shell_line("setup", &proposal.setup, "make setup")
    );
    let sections = [
        heading,
        agent(workspace),
        worktree(&project, &proposal)?,
        variables(&project),
        setup,
        land(&project, &proposal),
        resolve(&project)?,
    ];
    Ok(sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n"))
}

/// With no commands, a comment that has the example.
fn shell_line(key: &str, commands: &[String], example: &str) -> String {
    match commands {
        [] => format!("# {key} = {}\n", toml::Value::from(example)),
        _ => format!("{key} = {}\n", toml::Value::from(commands.join(" && "))),
    }
}

fn agent(workspace: &Workspace) -> String {
    let mut agents = choose::installed_agents(workspace);
    // This file outranks the user's own, whose choices it should not undo.
    agents.sort_by_key(|agent| Some(*agent) != workspace.config.agent.chosen.as_deref());
    let others = agents
        .get(1..)
        .filter(|others| !others.is_empty())
        .map(|others| format!(" Also on PATH: {}.", others.join(", ")));
    let chosen = shell_line("use", &Vec::from_iter(agents.first().map(|agent| agent.to_string())), "shell");
    format!("[agent]\n# The agent that `git boop spawn` starts.{}\n{chosen}", others.unwrap_or_default())
}

fn worktree(project: &Project, proposal: &Proposal) -> Result<String> {
    let Workspace { repo, config, .. } = project.workspace;
    let head = repo.main_worktree().map(|main| repo.head_commit(&main)).transpose()?.flatten();
    let lines: Vec<_> = proposal.setup.iter().chain(&proposal.checks).map(String::as_str).collect();
    let siblings = head.map(|head| sibling_dependencies::named_by(repo, head, &lines)).transpose()?.unwrap_or_default();
    let mentions =
        |file: &str, word: &str| project.text(file).is_some_and(|text| text.replace('_', "-").contains(word));
    let nesting =
        TRIP_OVER_NESTING
            .into_iter()
            .find(|name| project.has(name))
            .or(mentions("pyproject.toml", "hatchling").then_some("hatch"));

    let mut section = String::new();
    // A bare repository's worktrees lie in no checkout.
    if !config.is_set("worktree.dir") && repo.main_worktree().is_some() {
        if let Some(sibling) = siblings.first() {
            section += &format!(
                "# Beside this checkout, so that ../{sibling} is found from there too.\ndir = \"../{{repo}}-{{name}}\"\n"
            );
        } else if let Some(cause) = nesting {
            section += &format!(
                "# Outside this checkout, or the tools for {cause} would mix the two up.\ndir = \"../{{repo}}.worktrees/{{name}}\"\n"
            );
        }
    }
    if ["pyproject.toml", "requirements.txt", "Pipfile"].iter().any(|file| mentions(file, "pydantic-settings")) {
        section += "# pydantic-settings rejects keys that it does not know, so ports go only into the environment.\nenv-file = false\n";
    }
    Ok(if section.is_empty() { section } else { format!("[worktree]\n{section}") })
}

/// `[ports]` and `[env]`, in place of defaults that the project has no use for.
fn variables(project: &Project) -> String {
    let (config, mut sections) = (&project.workspace.config, Vec::new());
    if !config.is_set("ports") {
        let lines = match ports::lines(project) {
            none if none.is_empty() => "# PORT = { base = 3001, step = 1 }".to_owned(),
            lines => lines.join("\n"),
        };
        sections.push(format!("[ports]\n# Each worktree gets its own of these.\n{lines}\n"));
    }
    if !ports::uses_compose(project) && !config.is_set("env.COMPOSE_PROJECT_NAME") {
        sections.push("[env]\n# With Compose, take this line out, and each worktree gets a project of its own.\nCOMPOSE_PROJECT_NAME = \"\"\n".to_owned());
    }
    sections.join("\n")
}

fn land(project: &Project, proposal: &Proposal) -> String {
    let verify = shell_line("verify", &proposal.checks, "make test");
    let mut section = format!("[land]\n# Must pass on the merged commit before the target moves.\n{verify}");
    if proposal.checks.is_empty() {
        return section;
    }
    let recipes = project.text("Makefile").filter(|_| proposal.guard.contains(&"/Makefile")).unwrap_or_default();
    let recipes = recipes.lines().filter(|line| line.starts_with('\t')).map(str::to_owned);
    let lines: Vec<_> = proposal.checks.iter().cloned().chain(node::script_lines(project)).chain(recipes).collect();
    let is_script = |word: &&str| {
        InsidePath::try_from(PathBuf::from(word)).is_ok()
            && !word.starts_with(".venv/")
            && (word.ends_with(".sh") || project.text(word).is_some_and(|text| text.starts_with("#!")))
            && project.has(word)
    };
    let scripts =
        lines.iter().flat_map(|line| text::words_of(line)).filter(is_script).map(|script| format!("/{script}"));
    let own = project.workspace.config.land.guard.iter().cloned();
    let guard: IndexSet<_> =
        own.chain(scripts).chain(proposal.guard.iter().map(|pattern| pattern.to_string())).collect();

    section +=
        "# A branch that changes these must also pass with them as the target has them, or be landed with --approve.\n";
    let folders: Vec<_> = TEST_FOLDERS
        .iter()
        .filter(|name| project.root.join(name).is_dir())
        .map(|name| format!("\"/{name}/\""))
        .collect();
    if !folders.is_empty() {
        section +=
            &format!("# Add {} so that no branch can change or delete a test that it fails.\n", folders.join(", "));
    }
    section + &format!("guard = {}\n", toml::Value::from(Vec::from_iter(guard)))
}

/// Rules for the changelog and the lock files, as far as their tools are installed.
fn resolve(project: &Project) -> Result<String> {
    let mut lines = Vec::new();
    for file in files::children(project.root)?.iter().filter(|file| file.is_file()) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let rule = UsualRule::of(Path::new(&*name)).filter(|_| !project.is_ignored(&name));
        lines.extend(rule.filter(|rule| rule.tool.is_none_or(|tool| project.is_installed(tool))).map(|rule| rule.line));
    }
    let heading = "[land.resolve]\n# Conflicts in these need no agent. The result is checked like any other.";
    Ok(if lines.is_empty() { String::new() } else { format!("{heading}\n{}\n", lines.join("\n")) })
}
