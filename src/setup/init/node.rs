//! `init` for a Node project.

use super::project::{Project, Proposal};

/// A lock file, its tool, and the command that installs from it. The first that is there wins.
const LOCK_FILES: [(&str, &str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn", "yarn install"),
    ("bun.lock", "bun", "bun install --frozen-lockfile"),
    ("bun.lockb", "bun", "bun install --frozen-lockfile"),
    ("package-lock.json", "npm", "npm ci --prefer-offline"),
];
const SCRIPTS: [&str; 4] = ["typecheck", "lint", "check", "test"];
const GUARD: [&str; 9] = [
    "package.json",
    "jest.config.*",
    "vitest.config.*",
    "vitest.workspace.*",
    ".mocharc*",
    "playwright.config.*",
    "eslint.config.*",
    ".eslintrc*",
    ".npmrc",
];

pub(super) fn propose(project: &Project, proposal: &mut Proposal) {
    let package = project.json("package.json").unwrap_or_default();
    let locked = LOCK_FILES.iter().find(|(lock_file, ..)| project.has(lock_file));
    let tool = locked.map_or("npm", |(_, tool, _)| tool);
    if (package.is_null() && locked.is_none()) || !proposal.finds(project, tool) {
        return;
    }
    let has_packages = ["dependencies", "devDependencies", "workspaces"].iter().any(|key| package.get(key).is_some());
    match locked {
        Some((lock_file, _, install)) => proposal.setup.push(project.install_line(lock_file, install)),
        None if has_packages => proposal.setup.push("npm install --no-package-lock".to_owned()),
        None => {}
    }
    // `npm init` writes a test script that only fails.
    let is_real =
        |name: &&str| package["scripts"][name].as_str().is_some_and(|script| !script.contains("no test specified"));
    let mut checks: Vec<_> = SCRIPTS.into_iter().filter(is_real).map(|name| format!("{tool} run {name}")).collect();
    if !is_real(&"test") {
        match tool {
            "pnpm" if project.has("pnpm-workspace.yaml") => {
                checks.push("pnpm --recursive --if-present run test".to_owned())
            }
            "npm" if package.get("workspaces").is_some() => {
                checks.push("npm run test --workspaces --if-present".to_owned())
            }
            _ => {}
        }
    }
    if !checks.is_empty() {
        proposal.guard.extend(GUARD);
    }
    proposal.checks.extend(checks);
}

/// The shell lines of the scripts that the check runs.
pub(super) fn script_lines(project: &Project) -> Vec<String> {
    let package = project.json("package.json").unwrap_or_default();
    SCRIPTS.iter().filter_map(|name| package["scripts"][name].as_str().map(str::to_owned)).collect()
}
