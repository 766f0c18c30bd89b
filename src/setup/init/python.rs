//! `init` for a Python project. Each worktree gets a `.venv` of its own, whatever environment is active.

use toml::{Table, Value};

use super::project::{Project, Proposal};
use crate::text;

/// A lock file, its tool, and the command that installs from it. The first that is there wins.
const LOCK_FILES: [(&str, &str, &str); 3] = [
    ("uv.lock", "uv", "uv sync --frozen"),
    ("poetry.lock", "poetry", "env -u VIRTUAL_ENV POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"),
    ("Pipfile.lock", "pipenv", "PIPENV_IGNORE_VIRTUALENVS=1 PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev"),
];
const REQUIREMENTS: [&str; 6] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "dev-requirements.txt",
    "requirements/test.txt",
    "requirements/tests.txt",
];
/// The usual names of an extra or a group that has the tests' dependencies, the smallest first.
const TEST_GROUPS: [&str; 4] = ["test", "tests", "testing", "dev"];
const GUARD: [&str; 6] = ["pyproject.toml", "conftest.py", "pytest.ini", "pytest.toml", "tox.ini", "setup.cfg"];

pub(super) fn propose(project: &Project, proposal: &mut Proposal) {
    let manifest = project.toml("pyproject.toml");
    let requirements: Vec<_> = REQUIREMENTS.into_iter().filter(|name| project.has(name)).collect();
    let locked = LOCK_FILES.iter().find(|(lock_file, ..)| project.has(lock_file));
    let is_package = project.has("setup.py")
        || manifest.as_ref().is_some_and(|it| it.contains_key("project") || it.contains_key("build-system"));
    let names_pytest = |name: &&str| project.text(name).is_some_and(|text| text.contains("pytest"));
    let has_tests =
        requirements.iter().chain(&["Pipfile"]).chain(manifest.as_ref().map(|_| &"pyproject.toml")).any(names_pytest)
            || ((manifest.is_some() || is_package) && project.root.join("tests").is_dir());

    let pytest = match locked {
        Some(&(lock_file, tool, install)) if project.is_installed(tool) => {
            proposal.setup.push(project.install_line(lock_file, install));
            format!("{tool} run pytest")
        }
        _ if !is_package && requirements.is_empty() && !has_tests => {
            proposal.missing.extend(locked.map(|(_, tool, _)| *tool));
            return;
        }
        _ if !proposal.finds(project, "python3") => return,
        _ => {
            let mut wanted: Vec<_> = requirements.iter().map(|name| format!("-r {name}")).collect();
            if is_package {
                wanted.extend(package_and_test_dependencies(&manifest.unwrap_or_default()));
            }
            if has_tests && !wanted.iter().any(|word| word == "pytest") {
                wanted.push("pytest".to_owned());
            }
            // Before Python 3.13, an environment does not hide itself from git.
            let make = "python3 -m venv .venv && echo '*' >.venv/.gitignore";
            proposal.setup.push(format!("{make} && .venv/bin/python -m pip install --quiet {}", wanted.join(" ")));
            ".venv/bin/python -m pytest".to_owned()
        }
    };
    if has_tests {
        proposal.checks.push(pytest);
        proposal.guard.extend(GUARD);
    }
}

/// pip's arguments. A group is spelled out, as only the newest pip reads one itself.
fn package_and_test_dependencies(manifest: &Table) -> Vec<String> {
    let extras = manifest.get("project").and_then(|project| project.get("optional-dependencies"));
    if let Some(extra) = TEST_GROUPS.iter().find(|name| extras.is_some_and(|extras| extras.get(name).is_some())) {
        return vec![format!("-e '.[{extra}]'")];
    }
    let group = TEST_GROUPS.iter().find_map(|name| manifest.get("dependency-groups")?.get(name)?.as_array());
    let requirements =
        group.into_iter().flatten().filter_map(Value::as_str).filter(|requirement| !requirement.starts_with('-'));
    ["-e .".to_owned()].into_iter().chain(requirements.map(text::quote)).collect()
}
