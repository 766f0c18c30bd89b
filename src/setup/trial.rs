//! `doctor --check`: proving that the check passes in a new worktree, and fails there when the code is broken.

use std::path::{Path, PathBuf};

use super::finding::{Finding, Health, Topic};
use crate::branch::base;
use crate::config::{Hook, TrustScope};
use crate::error::{Context, Result};
use crate::files::Patterns;
use crate::git::TreeEntry;
use crate::land::check_run;
use crate::land::check_run::CheckRun;
use crate::store::Name;
use crate::text;
use crate::workspace::Workspace;
use crate::worktree::check_worktree::Reuse;
use crate::worktree::inherited;

const SOURCE_EXTENSIONS: &[&str] = &[
    "py", "js", "mjs", "cjs", "jsx", "ts", "mts", "tsx", "rs", "go", "java", "kt", "scala", "c", "cc", "cpp", "h",
    "cs", "rb", "php", "swift", "ex", "hs", "ml", "zig", "lua", "pl", "sh",
];
/// The files that most of a package is reached through.
const ENTRY_STEMS: [&str; 4] = ["__init__", "lib", "index", "main"];
const SIDE_FOLDERS: [&str; 11] =
    ["test", "tests", "__tests__", "spec", "e2e", "docs", "examples", "benches", "scripts", "vendor", "fixtures"];
/// No language takes this.
const NONSENSE: &[u8] = b") git boop doctor --check has broken this file (\n";

pub(super) fn try_check(workspace: &Workspace) -> Result<Vec<Finding>> {
    let config = &workspace.config;
    config.require_trust(TrustScope::Worktree)?;
    config.require_trust(TrustScope::Land)?;
    let Some(line) = config.land.check(None) else {
        return Ok(vec![
            Finding::new(Topic::Check, Health::Problem, "there is no check to try")
                .hint("set land.verify; `git boop init` proposes one"),
        ]);
    };
    let target = base::default_target(workspace)?;
    let commit = base::target_tip(workspace, &target)?.with_context(|| format!("{target} has no commit yet"))?;
    let name = check_run::worktree_name(workspace, "doctor");
    let run = CheckRun {
        workspace,
        name: &name,
        line,
        commit,
        target: &target,
        reuse: Reuse::Nothing,
        is_workers: false,
        confinement: None,
    };
    let findings = pass_then_fail(run);
    check_run::discard_worktrees(workspace, |other| *other == name)?;
    findings
}

fn pass_then_fail(run: CheckRun) -> Result<Vec<Finding>> {
    let CheckRun { workspace, line, target, .. } = run;
    workspace.reporter.progress(format!("checking {target} in a new worktree: {line}"));
    if let Some(failed) = run.run()? {
        let differences = text::list(check_run::differences(workspace, run.name)?);
        let lacks = if differences.is_empty() {
            String::new()
        } else {
            format!("; that worktree lacks what yours has: {differences}")
        };
        let last_words = failed.tail.lines().last().map(|words| format!(": {}", words.trim())).unwrap_or_default();
        let message = format!("on {target}, in a new worktree, the check {}{last_words}", failed.how);
        return Ok(vec![
            Finding::new(Topic::Check, Health::Problem, message)
                .hint(format!("its output is in {}{lacks}", failed.log)),
        ]);
    }
    let mut findings =
        vec![Finding::new(Topic::Check, Health::Ok, format!("it passes on {target}, in a new worktree"))];
    findings.extend(leaks(workspace, run.name)?);
    findings.push(notices_breakage(CheckRun { reuse: Reuse::IgnoredFiles, ..run })?);
    Ok(findings)
}

fn notices_breakage(run: CheckRun) -> Result<Finding> {
    let (workspace, repo) = (run.workspace, &run.workspace.repo);
    let sources = source_files(run)?;
    let Some((first, _)) = sources.first() else {
        return Ok(Finding::new(
            Topic::Check,
            Health::Warning,
            "no source file was found to break, so it is not known whether it can fail",
        ));
    };
    // The tests may leave any one file alone, but not all of them.
    let mut attempts = vec![(&sources[..1], first.display().to_string())];
    if sources.len() > 1 {
        attempts.push((&sources, format!("all {} source files", sources.len())));
    }
    let mut tried = String::new();
    for (broken, what) in attempts {
        let edits =
            broken.iter().map(|(path, entry)| Ok((path.clone(), Some(repo.entry_with_content(*entry, NONSENSE)?))));
        let tree = repo.tree_with(run.commit, &edits.collect::<Result<Vec<_>>>()?)?;
        workspace.reporter.progress(format!("checking it with {what} broken"));
        if (CheckRun { commit: repo.private_commit(tree, &[run.commit], "Break the code\n")?, ..run }).run()?.is_some()
        {
            return Ok(Finding::new(Topic::Check, Health::Ok, format!("it fails with {what} broken")));
        }
        tried = what;
    }
    let hint = "it tests nothing, or another checkout's code; see that land.verify runs the tests, and that hooks.setup installs the worktree's own";
    Ok(Finding::new(Topic::Check, Health::Problem, format!("it still passes with {tried} broken")).hint(hint))
}

/// The project's own code, the most central file first. Breaking a test or the check itself would prove nothing.
fn source_files(run: CheckRun) -> Result<Vec<(PathBuf, TreeEntry)>> {
    let config = &run.workspace.config;
    let guard = Patterns::new(config.land.guard.clone(), "land.guard")?;
    let lines = [run.line, config.hooks.line(Hook::Setup).unwrap_or_default()];
    let named: Vec<_> = lines.into_iter().flat_map(text::words_of).map(Path::new).collect();
    let is_source = |(path, entry): &(PathBuf, TreeEntry)| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_aside = ["test", ".spec.", ".config.", "setup.py", "build.rs"].iter().any(|word| name.contains(word))
            || path.iter().any(|part| {
                SIDE_FOLDERS.iter().any(|folder| part == *folder) || part.as_encoded_bytes().starts_with(b".")
            });
        let is_code =
            path.extension().is_some_and(|extension| SOURCE_EXTENSIONS.iter().any(|known| extension == *known));
        entry.is_file() && is_code && !is_aside && !guard.picks(path, false) && !named.contains(&path.as_path())
    };
    let mut sources: Vec<_> = run.workspace.repo.entries_of(run.commit)?.into_iter().filter(is_source).collect();
    let is_entry = |path: &Path| path.file_stem().is_some_and(|stem| ENTRY_STEMS.iter().any(|known| stem == *known));
    sources.sort_by_key(|(path, _)| (!is_entry(path), path.extension() == Some("sh".as_ref()), path.iter().count()));
    Ok(sources)
}

/// The environments of other checkouts that a check would use, as far as that can be told without running it.
pub(super) fn shared_environments(workspace: &Workspace) -> Result<Vec<Finding>> {
    leaks(workspace, &check_run::worktree_name(workspace, "check"))
}

fn leaks(workspace: &Workspace, name: &Name) -> Result<Vec<Finding>> {
    let (repo, config) = (&workspace.repo, &workspace.config);
    let leaks = match workspace.store.check_worktrees()?.iter().find(|worktree| worktree.name == *name) {
        Some(worktree) => inherited::leaks(repo, &worktree.path, &worktree.seeded),
        // What `setup` makes is not known before it has run.
        None if config.hooks.line(Hook::Setup).is_some() => Vec::new(),
        None => {
            inherited::leaks_before_setup(repo, &Vec::from_iter(config.worktree.link.iter().map(|link| link.0.clone())))
        }
    };
    Ok(leaks.into_iter().map(|leak| Finding::new(Topic::Check, Health::Warning, leak.cause).hint(leak.fix)).collect())
}
