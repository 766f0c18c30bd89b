//! `init` for Make, Cargo, Go and the JVM, and for Ruby's and PHP's installers.

use super::project::{Project, Proposal};

/// A lock file, its tool, and the command that installs from it.
const LOCK_FILES: [(&str, &str, &str); 4] = [
    ("Cargo.lock", "cargo", "cargo fetch --locked"),
    ("go.sum", "go", "go mod download"),
    ("Gemfile.lock", "bundle", "bundle install"),
    ("composer.lock", "composer", "composer install"),
];

pub(super) fn propose(project: &Project, proposal: &mut Proposal) {
    for (lock_file, tool, install) in LOCK_FILES {
        if project.has(lock_file) && proposal.finds(project, tool) {
            proposal.setup.push(project.install_line(lock_file, install));
        }
    }
    let mut check = |tool: &'static str, line: &str, guard: &[&'static str]| {
        if proposal.finds(project, tool) {
            proposal.checks.push(line.to_owned());
            proposal.guard.extend(guard);
        }
    };
    let makefile =
        ["GNUmakefile", "makefile", "Makefile"].iter().find_map(|name| project.text(name)).unwrap_or_default();
    // Where there are both, `check` is often a linter that needs tools of its own.
    if let Some(target) = ["test", "check"].into_iter().find(|target| has_make_target(&makefile, target)) {
        check("make", &format!("make {target}"), &["/GNUmakefile", "/makefile", "/Makefile"]);
    }
    if let Some(cargo) =
        project.toml("Cargo.toml").filter(|cargo| cargo.contains_key("package") || cargo.contains_key("workspace"))
    {
        let line = if cargo.contains_key("workspace") { "cargo test --workspace" } else { "cargo test" };
        check("cargo", line, &["/.cargo/config*"]);
    }
    if project
        .text("go.mod")
        .is_some_and(|module| module.lines().any(|line| line.split_whitespace().next() == Some("module")))
    {
        check("go", "go test ./...", &[]);
    }
    if project.has("gradlew") {
        check("java", "./gradlew test", &["/gradle.properties"]);
    } else if project.has("build.gradle") || project.has("build.gradle.kts") {
        check("gradle", "gradle test", &["/gradle.properties"]);
    } else if project.has("mvnw") {
        // Without `clean`, Maven keeps the classes and resources of sources that are gone.
        check("java", "./mvnw --batch-mode clean test", &["/.mvn/"]);
    } else if project.has("pom.xml") {
        check("mvn", "mvn --batch-mode clean test", &["/.mvn/"]);
    }
}

fn has_make_target(makefile: &str, target: &str) -> bool {
    let rules = makefile.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
    rules
        .filter(|(names, rest)| !names.contains('=') && !rest.trim_start_matches(':').starts_with('='))
        .any(|(names, _)| names.split_whitespace().any(|name| name == target))
}
