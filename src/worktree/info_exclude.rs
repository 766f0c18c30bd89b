//! Keeping boop's files out of `git add -A`, through a block of its own in `info/exclude`.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};

use super::managed_files;
use crate::config::WORKTREES_HOME;
use crate::error::{AtPath, Result};
use crate::files::{self, Access};
use crate::git::Repo;
use crate::store::locks::WritingExclude;
use crate::store::{Lock, Worktree};
use crate::text;
use crate::workspace::Workspace;

const HEADING: &str = "# git boop";
const ENDING: &str = "# end of git boop";

/// The file, as lines with their line ends.
struct ExcludeFile {
    path: PathBuf,
    before: Vec<u8>,
    /// boop's patterns.
    block: IndexSet<String>,
    after: Vec<u8>,
}

impl ExcludeFile {
    fn read(workspace: &Workspace, _lock: &Lock<WritingExclude>) -> Result<ExcludeFile> {
        let path = files::resolve(&workspace.repo.common_dir().join("info/exclude"));
        let content = files::if_present(fs::read(&path)).at("read", &path)?.unwrap_or_default();
        let lines: Vec<_> = content.split_inclusive(|&byte| byte == b'\n').collect();
        let find = |wanted: &str, from: usize| (from..lines.len()).find(|&at| text_of(lines[at]) == wanted);
        let Some(start) = find(HEADING, 0) else {
            return Ok(ExcludeFile { path, before: content, block: IndexSet::new(), after: Vec::new() });
        };
        let (block, after): (Vec<&[u8]>, Vec<&[u8]>) = match find(ENDING, start) {
            Some(end) => (lines[start + 1..end].to_vec(), lines[end + 1..].to_vec()),
            // The first release wrote no ending, so only what boop is known to need counts as its own.
            None => {
                let known = patterns_for(workspace, &all_worktrees(workspace)?);
                lines[start + 1..].iter().partition(|line| known.contains_key(&text_of(line)))
            }
        };
        Ok(ExcludeFile {
            path,
            before: lines[..start].concat(),
            block: block.into_iter().map(text_of).collect(),
            after: after.concat(),
        })
    }

    fn write(self) -> Result<()> {
        let mut content = self.before;
        if !self.block.is_empty() {
            if !content.is_empty() && !content.ends_with(b"\n") {
                content.push(b'\n');
            }
            for line in [HEADING].into_iter().chain(self.block.iter().map(String::as_str)).chain([ENDING]) {
                content.extend([line, "\n"].concat().bytes());
            }
        }
        content.extend(self.after);
        let access = self.path.metadata().map_or(Access::Usual, |found| Access::Exactly(found.mode() & 0o777));
        // The user's own lines are in it too.
        files::replace_durably(&self.path, &content, access)
    }
}

fn text_of(line: &[u8]) -> String {
    String::from_utf8_lossy(&text::unix_text(line)).trim_end_matches('\n').to_owned()
}

fn all_worktrees(workspace: &Workspace) -> Result<Vec<Worktree>> {
    let of_tasks = workspace.store.records()?.into_iter().map(|record| record.worktree);
    Ok(of_tasks.chain(workspace.store.check_worktrees()?).collect())
}

/// The patterns for all that boop puts in the worktrees and for the worktrees themselves, each with its path.
fn patterns_for<'a>(
    workspace: &Workspace,
    worktrees: impl IntoIterator<Item = &'a Worktree> + Clone,
) -> IndexMap<String, PathBuf> {
    let mut paths = vec![PathBuf::from(WORKTREES_HOME)];
    paths.extend(managed_files::with_seeded(worktrees.clone()));
    if let Some(main) = workspace.repo.main_checkout() {
        let nested = worktrees.into_iter().filter_map(|worktree| worktree.path.strip_prefix(main).ok());
        paths.extend(nested.filter(|path| !path.starts_with(WORKTREES_HOME) && *path != "").map(Path::to_owned));
    }
    let unfinished = (format!("/**/{}*", files::UNFINISHED), PathBuf::from(files::UNFINISHED));
    paths.into_iter().map(|path| (pattern(&path), path)).chain([unfinished]).collect()
}

/// Adds the patterns that the worktrees need, and that the file does not have yet.
pub(crate) fn register<'a>(
    workspace: &Workspace,
    worktrees: impl IntoIterator<Item = &'a Worktree> + Clone,
) -> Result<()> {
    let lock = workspace.store.exclude_lock().acquire()?;
    let mut file = ExcludeFile::read(workspace, &lock)?;
    let users = [file.before.as_slice(), &file.after].concat();
    let users: HashSet<_> = users.split_inclusive(|&byte| byte == b'\n').map(text_of).collect();
    let mut missing = patterns_for(workspace, worktrees.clone());
    missing.retain(|pattern, _| !file.block.contains(pattern) && !users.contains(pattern));
    if missing.is_empty() {
        return Ok(());
    }
    // Nothing in a worktree for checks is the user's.
    let for_checks = workspace.store.check_worktrees()?;
    let mut own: Vec<_> = worktrees.into_iter().map(|worktree| &worktree.path).collect();
    own.extend(for_checks.iter().map(|worktree| &worktree.path));
    warn_of_hidden_files(&workspace.repo, &own, &missing.values().map(PathBuf::as_path).collect::<Vec<_>>())?;
    file.block.extend(missing.into_keys());
    file.write()
}

/// Removes the patterns that no worktree needs any more. One for checks needs its own only during a check.
pub(crate) fn prune(workspace: &Workspace) -> Result<()> {
    let store = &workspace.store;
    let _registry = store.registry_lock().acquire()?;
    let lock = store.exclude_lock().acquire()?;
    let mut worktrees: Vec<_> = store.records()?.into_iter().map(|record| record.worktree).collect();
    // What a damaged record's worktree needs is not known.
    if worktrees.len() < store.names()?.iter().filter(|name| store.record_dir(name).record().exists()).count() {
        return Ok(());
    }
    for worktree in store.check_worktrees()? {
        if store.is_claimed(&worktree.name)? {
            worktrees.push(worktree);
        }
    }
    let mut needed = patterns_for(workspace, &worktrees);
    if worktrees.is_empty() {
        needed.retain(|_, path| path == WORKTREES_HOME && files::exists(&workspace.repo.root().join(path)));
    }
    let mut file = ExcludeFile::read(workspace, &lock)?;
    let count = file.block.len();
    file.block.retain(|pattern| needed.contains_key(pattern));
    if file.block.len() == count { Ok(()) } else { file.write() }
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

/// The file is shared, so a new pattern applies in every worktree, and not only in its `own`.
fn warn_of_hidden_files(repo: &Repo, own: &[&PathBuf], paths: &[&Path]) -> Result<()> {
    for checkout in repo.checkouts()?.iter().filter(|checkout| checkout.is_attached() && !own.contains(&&checkout.path))
    {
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
