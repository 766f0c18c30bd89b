//! The uncommitted work in a worktree: telling it from what only looks like work, and committing it.

use std::fs;
use std::path::PathBuf;

use super::baseline::Baseline;
use super::managed_files;
use super::secrets::Secrets;
use crate::error::{Kind, Result, bail};
use crate::git::{self, Branch, Changes, Checkout, Repo};
use crate::git::{Oid, ScratchStore};
use crate::store::{Record, Store};
use crate::workspace::Workspace;
use crate::{files, text};

const MAX_TITLE_COLUMNS: usize = 100;

/// What `git status` shows in one checkout, sorted by whose it is.
pub(crate) struct Leftovers<'a> {
    repo: &'a Repo,
    checkout: &'a Checkout,
    record: Option<&'a Record>,
    /// Without boop's own files, and without what `setup` wrote.
    pub(crate) work: Changes,
    left_out: Vec<PathBuf>,
    /// Why a part of `left_out` is, for the user to hear.
    remarks: Vec<String>,
}

impl<'a> Leftovers<'a> {
    pub(crate) fn find(repo: &'a Repo, checkout: &'a Checkout, record: Option<&'a Record>) -> Result<Self> {
        let mut work = repo.changes_in(checkout)?;
        let mut left_out = work.set_aside(&managed_files::with_seeded(record.map(|record| &record.worktree)));
        left_out.append(&mut work.unnormalised);
        let mut leftovers = Leftovers { repo, checkout, record, work, left_out, remarks: Vec::new() };
        if let Some(record) = record.filter(|_| !leftovers.work.is_clean()) {
            let from_setup = Baseline::of(&Store::of(repo), record)?.set_aside(&checkout.path, &mut leftovers.work);
            leftovers.leave_out(from_setup, "only the setup hook has changed that");
        }
        Ok(leftovers)
    }

    /// Also leaves out what a commit would get wrong.
    pub(crate) fn committable(mut self) -> Result<Self> {
        let rewound = self.checkout.submodules_left_behind(&self.work)?;
        self.leave_out(rewound, "that would take a submodule back to an older commit; `git add` it to do so");
        let top = &self.checkout.path;
        let is_clone =
            |path: &&PathBuf| files::exists(&top.join(path).join(".git")) && !git::is_scaffold(&top.join(path));
        let clones = self.work.untracked.iter().filter(is_clone).cloned().collect();
        self.leave_out(clones, "that is a clone of another repository; `git submodule add` would bring it along");
        Ok(self)
    }

    fn leave_out(&mut self, paths: Vec<PathBuf>, why: &str) {
        if !paths.is_empty() {
            self.work.edited.retain(|path| !paths.contains(path));
            self.work.untracked.retain(|path| !paths.contains(path));
            self.remarks.push(format!("{} is not committed: {why}", text::list_paths(&paths)));
            self.left_out.extend(paths);
        }
    }

    /// Names each change that stays behind in the worktree.
    pub(crate) fn warn_of_left_out(&self, name: &str) -> Result<()> {
        let (reporter, top) = (&self.repo.reporter, &self.checkout.path);
        for remark in &self.remarks {
            reporter.warn_once(format!("{name}: {remark}"));
        }
        let Some(record) = self.record else { return Ok(()) };
        let edited = text::list(Baseline::of(&Store::of(self.repo), record)?.edited_seeds(top));
        if !edited.is_empty() {
            reporter.warn_once(format!(
                "{name}: the edit to {edited} does not land, as boop seeded that; copy it from {}, or later from the trash",
                top.display()
            ));
        }
        Ok(())
    }

    /// The repositories that a project generator has made in the worktree, be they untracked or committed as a link.
    fn scaffolds(&self) -> Result<Vec<PathBuf>> {
        let mut committed = self.checkout.hidden()?.repositories;
        if let Some(head) = self.repo.head_commit(self.checkout)?.filter(|_| !committed.is_empty()) {
            let declared = self.repo.declared_submodules(head)?;
            committed.retain(|path| !declared.contains(path));
        }
        let all = committed.into_iter().chain(self.work.untracked.iter().cloned());
        Ok(all.filter(|path| git::is_scaffold(&self.checkout.path.join(path))).collect())
    }

    /// A commit on `tip`, and on no branch, with what committing the work would take. With none, `tip` itself.
    pub(crate) fn into_commit(self, scratch: &ScratchStore, tip: Oid) -> Result<Oid> {
        let leftovers = self.committable()?;
        if leftovers.work.is_clean() {
            Ok(tip)
        } else {
            scratch.whole_snapshot(leftovers.checkout, tip, &leftovers.work)
        }
    }

    pub(crate) fn needs_commit(&self) -> Result<bool> {
        Ok(!self.work.is_clean() || !self.scaffolds()?.is_empty())
    }

    /// Commits the work, if there is any or a merge is under way. Gives what is uncommitted afterwards.
    pub(crate) fn commit(self, workspace: &Workspace, message: &str) -> Result<Self> {
        let (repo, checkout, record) = (self.repo, self.checkout, self.record);
        let look = || Leftovers::find(repo, checkout, record)?.committable();
        let (mut leftovers, mut tracked) = (self.committable()?, Vec::new());
        // git would commit such a repository as a link to a commit that nobody else has. One may lie in another.
        loop {
            let scaffolds: Vec<_> = leftovers.scaffolds()?.into_iter().filter(|path| !tracked.contains(path)).collect();
            if scaffolds.is_empty() {
                break;
            }
            repo.track_as_directories(checkout, &scaffolds)?;
            tracked.extend(scaffolds);
            leftovers = look()?;
        }
        if leftovers.work.is_clean() && repo.operation_in(checkout)?.is_none() {
            return Ok(leftovers);
        }
        let secrets = || record.map(|record| Secrets::of(workspace, &record.worktree)).unwrap_or_default();
        repo.commit_all(checkout, message, &leftovers.left_out, |said| secrets().mask(said))?;
        look()
    }
}

/// Commits the work in one of boop's worktrees, with the message that `land.message` gives.
pub(crate) fn commit(workspace: &Workspace, checkout: &Checkout, record: &Record) -> Result<()> {
    let message = message(workspace, record.name().as_str(), &record.branch, Some(record));
    Leftovers::find(&workspace.repo, checkout, Some(record))?.commit(workspace, &message).map(drop)
}

/// Like [`commit`], for work that will count as complete. `git add` would take conflict markers for resolved.
pub(crate) fn commit_finished(workspace: &Workspace, checkout: &Checkout, record: &Record) -> Result<()> {
    if let Some(reason) = why_unfinished(&workspace.repo, checkout)? {
        bail!(Kind::Refused.because(reason));
    }
    commit(workspace, checkout, record)
}

/// What git is in the middle of there, if anything.
pub(crate) fn why_unfinished(repo: &Repo, checkout: &Checkout) -> Result<Option<String>> {
    if let Some(operation) = repo.operation_in(checkout)? {
        return Ok(Some(format!("a {operation} is in progress in its worktree")));
    }
    let conflicts = checkout.unmerged()?;
    Ok((!conflicts.is_empty()).then(|| format!("it has unresolved conflicts: {}", text::list_paths(&conflicts))))
}

/// `land.message`, filled in.
pub(crate) fn message(workspace: &Workspace, name: &str, branch: &Branch, record: Option<&Record>) -> String {
    let plain = format!("Commit the uncommitted work of {name}");
    let title = record.and_then(|record| title_of(&task_of(&workspace.store, record)?));
    let message = text::fill(&workspace.config.land.message, |key| match key {
        "title" => Some(title.clone().unwrap_or(plain.clone())),
        "name" => Some(name.to_owned()),
        "branch" => Some(branch.to_string()),
        "agent" => Some(record.and_then(|record| record.worker.agent.clone()).unwrap_or_default()),
        _ => None,
    });
    if message.trim().is_empty() { plain } else { message }
}

/// The text of the worktree's task.
pub(crate) fn task_of(store: &Store, record: &Record) -> Option<String> {
    let task = fs::read(store.record_dir(record.name()).task()).ok()?;
    Some(String::from_utf8_lossy(&text::unix_text(&task)).into_owned())
}

pub(crate) fn without_front_matter(task: &str) -> &str {
    task.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---")).map_or(task, |(_, body)| body)
}

/// The first line that says anything, without a heading's `#`.
pub(crate) fn title_of(task: &str) -> Option<String> {
    let body = without_front_matter(task);
    let mut lines =
        body.lines().filter(|line| !line.starts_with("#!")).map(|line| line.trim().trim_start_matches('#').trim());
    let title = lines.find(|line| line.contains(char::is_alphanumeric))?;
    Some(text::shortened(&text::printable(title.replace('\t', " ")), MAX_TITLE_COLUMNS))
}

#[cfg(test)]
mod tests {
    use super::title_of;

    #[test]
    fn the_title_is_the_first_line_that_says_anything() {
        for (task, title) in [
            ("# feat: add login\n\nMore.", Some("feat: add login")),
            ("\n\n  Fix the café menu  \n", Some("Fix the café menu")),
            ("---\nneeds: a\n---\n## Second\n", Some("Second")),
            ("#!/bin/sh\n#\n# Tidy up\nrm x", Some("Tidy up")),
            ("\u{1b}[2J now", Some("\\u{1b}[2J now")),
            ("---\n\n", None),
        ] {
            assert_eq!(title_of(task).as_deref(), title);
        }
    }
}
