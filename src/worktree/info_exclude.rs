//! Keeping boop's files out of `git add -A`, through `info/exclude`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::error::{AtPath, Result};
use crate::files::{self, Access};
use crate::git::Repo;
use crate::store::Store;
use crate::text;

const HEADING: &str = "# git boop";

/// Appends a pattern for each of `paths`, given from the top of a worktree, that has none yet.
pub(crate) fn register(repo: &Repo, store: &Store, paths: &[PathBuf]) -> Result<()> {
    let file = files::resolve(&repo.common_dir().join("info/exclude"));
    let _lock = store.exclude_lock().acquire()?;
    let before = files::if_present(fs::read(&file)).at("read", &file)?.unwrap_or_default();
    let present = String::from_utf8_lossy(&text::unix_text(&before)).into_owned();
    let present: std::collections::HashSet<_> = present.lines().collect();
    let mut missing: IndexMap<_, _> = paths.iter().map(|path| (pattern(path), path.as_path())).collect();
    missing.insert(format!("/**/{}*", files::UNFINISHED), Path::new(files::UNFINISHED));
    missing.retain(|pattern, _| !present.contains(pattern.as_str()));
    if missing.is_empty() {
        return Ok(());
    }
    warn_of_hidden_files(repo, &missing.values().copied().collect::<Vec<_>>())?;

    let mut added = String::from(if before.is_empty() || before.ends_with(b"\n") { "" } else { "\n" });
    let heading = Some(HEADING).filter(|heading| !present.contains(heading));
    for line in heading.into_iter().chain(missing.keys().map(String::as_str)) {
        added.extend([line, "\n"]);
    }
    files::append_to(&file, Access::Usual)?.write_all(added.as_bytes()).at("write", &file)
}

/// Anchored, and with no slash at its end, which would not match a link.
fn pattern(path: &Path) -> String {
    let mut pattern = String::from("/");
    for c in path.to_string_lossy().chars() {
        match c {
            '\n' | '\r' => pattern.push('?'),
            '\\' | '*' | '?' | '[' | ' ' => pattern.extend(['\\', c]),
            _ => pattern.push(c),
        }
    }
    pattern
}

/// The file is shared, so a new pattern applies in every worktree.
fn warn_of_hidden_files(repo: &Repo, paths: &[&Path]) -> Result<()> {
    for checkout in repo.checkouts()?.iter().filter(|checkout| checkout.is_attached()) {
        let present: Vec<_> = paths.iter().copied().filter(|path| files::exists(&checkout.path.join(path))).collect();
        if present.is_empty() {
            continue;
        }
        let hidden = checkout.visible_untracked(&present).unwrap_or_default();
        if !hidden.is_empty() {
            let names = text::list_paths(&hidden);
            repo.reporter.warn(format!(
                "info/exclude now hides your untracked {names} in {}; `git add -f` still adds it",
                checkout.path.display()
            ));
        }
    }
    Ok(())
}
