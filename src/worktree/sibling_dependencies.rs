//! The directories beside the main worktree that a project depends on, as with `path = "../lib"`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::config::InsidePath;
use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::{files, text};

/// The files in which such a dependency is declared.
const MANIFESTS: &[&str] = &[
    "*Cargo.toml",
    "*package.json",
    "pnpm-workspace.yaml",
    "*tsconfig*.json",
    "*go.mod",
    "go.work",
    "*pyproject.toml",
    "*requirements*.txt",
    "*Pipfile",
    "*.gradle",
    "*.gradle.kts",
    "*pom.xml",
    "*Gemfile",
    "*composer.json",
    "*mix.exs",
    "*pubspec.yaml",
    "*Package.swift",
    "*.csproj",
    "*compose*.y*ml",
    "Makefile",
    "justfile",
    "CMakeLists.txt",
    ":(glob)*.sh",
    ":(glob)scripts/*",
];

/// The names of those that exist, and that `commit`'s manifests, the shell `lines` or their scripts name.
pub(crate) fn named_by(repo: &Repo, commit: Oid, lines: &[&str]) -> Result<BTreeSet<String>> {
    let Some(main) = repo.main_checkout() else { return Ok(BTreeSet::new()) };
    let words = || lines.iter().flat_map(|line| text::words_of(line));
    let scripts = words().filter(|word| InsidePath::try_from(PathBuf::from(word)).is_ok() && main.join(word).is_file());
    let patterns =
        MANIFESTS.iter().map(|name| name.to_string()).chain(scripts.map(|script| format!(":(literal){script}")));
    let found = repo.matches_in(commit, r"\.\./[[:alnum:]_][[:alnum:]_.-]*", &Vec::from_iter(patterns))?;

    let mentions = found.iter().map(String::as_str).chain(words());
    let names =
        mentions.filter_map(|path| path.rsplit_once("../")?.1.split('/').next()).filter(|name| !name.starts_with('.'));
    // A checkout of this repository has other code than the commit, and tools search upwards for `node_modules`.
    let is_dependency = |name: &&str| {
        let place = files::resolve(&main.with_file_name(name));
        !name.is_empty() && *name != "node_modules" && place.is_dir() && repo.checkout_at(&place).is_none()
    };
    Ok(names.filter(is_dependency).map(str::to_owned).collect())
}
