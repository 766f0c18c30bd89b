//! Moving a branch together with the checkout that is on it.
//!
//! The ref is locked at its old value while the files change, so a commit by the user either comes
//! wholly before the move or fails. `git merge --ff-only` promises neither.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Child;

use super::changes::WHOLE_INDEX;
use super::command::{fields, path};
use super::{Branch, Change, Checkout, Head, Oid, Repo};
use crate::error::{AtPath, Context, Kind, Result, bail};
use crate::{files, process, text};

#[derive(Debug)]
pub(crate) enum Switched {
    Done,
    /// The branch or the checkout is no longer where the caller saw it.
    Moved,
    /// Another git command holds a lock.
    Busy(String),
    InTheWay(Vec<PathBuf>),
}

impl Repo {
    /// Moves `branch` from `old` to `new`, and `checkout` with it. `lock` stays held while files change.
    ///
    /// `before_writing` is called once nothing is in the way. After an error that comes later, the
    /// checkout may need [`Repo::roll_back`].
    pub(crate) fn switch(
        &self,
        branch: &Branch,
        (old, new): (Option<Oid>, Oid),
        checkout: Option<&Checkout>,
        reason: &str,
        lock: File,
        before_writing: impl FnOnce() -> Result<()>,
    ) -> Result<Switched> {
        let git = checkout.map_or_else(|| self.git(), Checkout::git);
        let mut transaction = Transaction(git.args(["update-ref", "-m", reason, "--stdin"]).converse()?);
        let expected = old.unwrap_or(Oid(new.0.kind().null()));
        if let Err(said) =
            transaction.ask(&format!("start\nupdate {} {new} {expected}\nprepare", branch.to_ref()), "prepare: ok")?
        {
            return match self.tip(branch)? {
                tip if tip != old => Ok(Switched::Moved),
                _ if said.contains("cannot lock") => Ok(Switched::Busy(said)),
                _ => bail!(Kind::Git.because(format!("cannot move {branch}: {said}"))),
            };
        }
        if let Some(checkout) = checkout {
            if self.head(&checkout.git_dir)? != Head::Branch(branch.clone()) || self.operation_in(checkout)?.is_some() {
                return Ok(Switched::Moved);
            }
            let old = old.with_context(|| format!("{branch} has no commit yet"))?;
            let in_the_way = self.in_the_way(checkout, old, new)?;
            if !in_the_way.is_empty() {
                return Ok(Switched::InTheWay(in_the_way));
            }
            before_writing()?;
            match self.update_files(checkout, old, new, lock)? {
                Switched::Done => crate::crash::point("land-files-updated"),
                stopped => return Ok(stopped),
            }
        } else if self.checkouts_of(branch)?.iter().any(Checkout::is_attached) {
            // The user has only just switched to it.
            return Ok(Switched::Moved);
        }
        match transaction.ask("commit", "commit: ok")? {
            Ok(()) => Ok(Switched::Done),
            Err(said) => bail!(Kind::Git.because(format!("cannot move {branch}: {said}"))),
        }
    }

    fn update_files(&self, checkout: &Checkout, old: Oid, new: Oid, lock: File) -> Result<Switched> {
        let read_tree = || {
            let git = checkout.git().args([
                "read-tree",
                "-m",
                "-u",
                "--no-recurse-submodules",
                &old.to_string(),
                &new.to_string(),
            ]);
            lock.try_clone().map(|lock| git.outliving(lock))
        };
        let mut finished = read_tree()?.attempt()?;
        if finished.stderr.contains("not uptodate") {
            // read-tree takes a new timestamp for an edit.
            finished = checkout.git().args(["update-index", "--refresh"]).outliving(lock.try_clone()?).attempt()?;
            if !finished.stderr.contains("index.lock") {
                finished = read_tree()?.attempt()?;
            }
        }
        match finished.code {
            0 => Ok(Switched::Done),
            _ if finished.stderr.contains("index.lock': File exists") => Ok(Switched::Busy(finished.stderr)),
            _ => bail!(read_tree()?.failure(&finished)),
        }
    }

    /// The user's files, whether edited, staged, untracked or ignored, that a move from `old` to `new` would replace.
    pub(crate) fn in_the_way(&self, checkout: &Checkout, old: Oid, new: Oid) -> Result<Vec<PathBuf>> {
        let changes = self.changes(&[(old, new)])?.concat();
        let touched: BTreeSet<&Path> = changes.iter().map(|change| change.path.as_path()).collect();
        let deleted: HashSet<&Path> =
            changes.iter().filter(|change| change.is_deleted).map(|change| change.path.as_path()).collect();
        let overlaps = |path: &PathBuf| {
            let is_above = touched.range(path.as_path()..).next().is_some_and(|below| below.starts_with(path));
            is_above || path.ancestors().any(|above| touched.contains(above))
        };
        let (edited, hidden) = rayon::join(|| checkout.tracked_edits(), || checkout.hidden_edits());
        let mut found: BTreeSet<PathBuf> = edited?.into_iter().chain(hidden?).filter(overlaps).collect();

        // Without a word, git would overwrite an ignored file, and delete a whole submodule that becomes a file.
        let replaces_directory =
            |change: &Change| change.is_retyped && files::is_real_directory(&checkout.path.join(&change.path));
        for added in changes.iter().filter(|change| change.is_added || replaces_directory(change)) {
            let above: Vec<_> = added.path.ancestors().skip(1).filter(|above| !above.as_os_str().is_empty()).collect();
            let file_above =
                above.into_iter().rev().find(|above| !files::is_real_directory(&checkout.path.join(above)));
            let top = checkout.path.join(file_above.unwrap_or(&added.path));
            if files::exists(&top) {
                for entry in walkdir::WalkDir::new(top).follow_root_links(false) {
                    let entry = entry?;
                    let name = entry.path().strip_prefix(&checkout.path)?;
                    if !entry.file_type().is_dir() && !deleted.contains(name) {
                        found.insert(name.to_owned());
                    }
                }
            }
        }
        Ok(found.into_iter().collect())
    }

    /// Takes what an unfinished move from `old` to `new` wrote out of the checkout again.
    ///
    /// A file that matches neither commit is the user's, and stays.
    pub(crate) fn roll_back(&self, checkout: &Checkout, old: Oid, new: Oid) -> Result<()> {
        let Some(head) = self.head_commit(checkout)? else { return Ok(()) };
        let mut changed =
            self.changed_paths(&[(old, new), (head, new)])?.into_iter().map(HashSet::<PathBuf>::from_iter);
        let (by_move, from_head) = (changed.next().unwrap_or_default(), changed.next().unwrap_or_default());

        let scratch = tempfile::tempdir()?;
        let as_new = || checkout.git().env("GIT_INDEX_FILE", scratch.path().join("index")).args(WHOLE_INDEX);
        as_new().args(["read-tree", &new.to_string()]).run()?;
        as_new().args(["update-index", "-q", "--refresh"]).attempt()?;
        let unlike_new: HashSet<_> = as_new().args(["diff-files", "--name-only", "-z"]).paths()?.into_iter().collect();
        let in_new: HashSet<_> = as_new().args(["ls-files", "-z"]).paths()?.into_iter().collect();
        let staged_otherwise =
            checkout.git().args(["diff-index", "--cached", "--name-only", "-z", &new.to_string()]).paths()?;
        let staged_otherwise: HashSet<_> = staged_otherwise.into_iter().collect();

        let paths: Vec<_> = by_move.intersection(&from_head).collect();
        checkout.unstage(&Vec::from_iter(paths.iter().filter(|path| !staged_otherwise.contains(**path))))?;
        for path in paths {
            let file = checkout.path.join(path);
            let is_as_new = in_new.contains(path) && !unlike_new.contains(path);
            // An earlier rollback may have been cut short as well.
            if (is_as_new || checkout.is_cut_short(path, [new, head])?) && !files::is_real_directory(&file) {
                files::remove(&file)?;
                file.ancestors().skip(1).take_while(|above| *above != checkout.path).all(files::remove_if_empty);
            }
        }
        let missing = checkout.git().args(["ls-files", "--deleted", "-z"]).paths()?;
        let missing = missing.iter().filter(|path| by_move.contains(*path));
        checkout
            .git()
            .args(["checkout-index", "--index", "--quiet", "--stdin", "-z"])
            .input_paths(missing)
            .run()
            .map(drop)
    }

    /// Removes the lock files of git commands that were killed, at or after `since`, while moving `branch`.
    pub(crate) fn clear_stale_locks(
        &self,
        branch: &Branch,
        checkout: Option<&Checkout>,
        since: std::time::SystemTime,
    ) -> Result<()> {
        let mut locks = vec![
            self.common_dir.join(format!("{}.lock", branch.to_ref())),
            self.common_dir.join("reftable/tables.list.lock"),
        ];
        locks.extend(
            checkout.iter().flat_map(|checkout| ["HEAD.lock", "index.lock"].map(|name| checkout.git_dir.join(name))),
        );
        locks.retain(|lock| lock.metadata().and_then(|found| found.modified()).is_ok_and(|made| made >= since));
        let directory = checkout.map_or(self.root(), |checkout| &checkout.path);
        if locks.is_empty() || process::family::git_runs_in(directory) {
            return Ok(());
        }
        locks.iter().try_for_each(|lock| files::remove(lock))
    }
}

impl Checkout {
    /// Whether the file is the first blocks of what one of `commits` has there, as a kill or a full disk leaves it.
    fn is_cut_short(&self, path: &Path, commits: [Oid; 2]) -> Result<bool> {
        const SMALLEST_BLOCK: u64 = 512;
        let file = self.path.join(path);
        if !file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() % SMALLEST_BLOCK == 0) {
            return Ok(false);
        }
        let written = std::fs::read(&file).at("read", &file)?;
        for commit in commits {
            let mut object = OsString::from(format!("{commit}:"));
            object.push(path);
            let whole = self.git().args(["cat-file", "--filters"]).arg(object).attempt()?.stdout;
            if whole.len() > written.len() && whole.starts_with(&written) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Refuses unresolved conflicts, as `git stash pop` leaves them: with any, git moves no file.
    fn tracked_edits(&self) -> Result<Vec<PathBuf>> {
        let status = ["status", "--porcelain", "-z", "--untracked-files=no", "--ignore-submodules=all", "--no-renames"];
        let listed = self.git().args(status).run()?;
        let entries = || fields(&listed).filter_map(|entry| entry.split_at_checked(3));
        let unmerged = entries().filter(|(code, _)| code.contains(&b'U') || matches!(*code, b"AA " | b"DD "));
        let unmerged: Vec<_> = unmerged.map(|(_, name)| String::from_utf8_lossy(name)).collect();
        if !unmerged.is_empty() {
            let message = format!("{} has unresolved conflicts: {}", self.path.display(), text::list(unmerged));
            bail!(Kind::Refused.because(message).hint("resolve them and `git add` them there, then try again"));
        }
        Ok(entries().map(|(_, name)| path(name)).collect())
    }
}

/// A running `git update-ref --stdin`. Dropping it abandons whatever was not committed.
struct Transaction(Child);

impl Transaction {
    /// Sends `commands` and waits for `answer`. If git ends instead, gives what it said.
    fn ask(&mut self, commands: &str, answer: &str) -> Result<Result<(), String>> {
        let (input, output) = self.0.stdin.as_mut().zip(self.0.stdout.as_mut()).context("git has no pipes")?;
        let was_sent = writeln!(input, "{commands}").is_ok();
        if was_sent && BufReader::new(output).lines().map_while(Result::ok).any(|line| line == answer) {
            return Ok(Ok(()));
        }
        let said = self.0.stderr.take().map(std::io::read_to_string).transpose()?.unwrap_or_default();
        Ok(Err(said.trim().to_owned()))
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.0.wait();
    }
}
