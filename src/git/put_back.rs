//! Putting a checkout's files, index and branch at a saved state.
//!
//! As in `switch`, locks are held while the files change, so a commit by the user comes wholly before that or fails.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use super::changes::DURABLY;
use super::index_lock::IndexLock;
use super::transaction::Transaction;
use super::{Branch, BranchMove, Capture, Change, SavedWork};
use crate::error::{Error, Kind, Result, bail};
use crate::files::{self, sync};
use crate::process::POLL;

/// An editor's `git status` holds the index for a moment. A commit that waits for its message holds it for long.
const PATIENCE: Duration = Duration::from_secs(1);
const PATHS_ON_INPUT: [&str; 2] = ["--pathspec-from-file=-", "--pathspec-file-nul"];

impl Capture<'_> {
    /// The files that putting `wanted` in place would change, and those that are in its way.
    pub(crate) fn compare(&self, wanted: SavedWork) -> Result<(Vec<Change>, Vec<PathBuf>)> {
        let changes = self.store.changes(&[(self.work.snapshot, wanted.snapshot)])?.concat();
        let mut in_the_way = self.checkout.hidden_edits()?;
        in_the_way.retain(|path| changes.iter().any(|change| change.path == *path));
        in_the_way.extend(self.checkout.untracked_in_the_way_of(&changes)?);
        Ok((changes, in_the_way))
    }

    /// Makes the files, the index and `branch` as in `wanted`, after [`Capture::compare`] has given its `changes`.
    ///
    /// `before_writing` is called once the locks are held. An error before that has changed nothing.
    pub(crate) fn put_back(
        &self,
        wanted: SavedWork,
        changes: &[Change],
        branch: &Branch,
        reason: &str,
        before_writing: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (repo, present) = (self.store.repo, self.work);
        // Only the commits and the staged files belong in the repository.
        let pack = self.pack_objects(wanted.staged, present.head).run()?;
        repo.git().args(DURABLY).args(["unpack-objects", "-q"]).input(pack).run()?;
        repo.sync_objects(&[wanted.head], &[present.head])?;
        let lock_branch = || {
            let git = self.checkout.git().args(repo.ref_lock_timeout_arguments());
            let mut transaction = Transaction::start(git, reason)?;
            transaction.prepare(branch, Some(present.head), wanted.head)?.map_err(|said| cannot_move(branch, &said))?;
            Result::<Transaction>::Ok(transaction)
        };
        repo.writing(BranchMove::scope(branch, Some(self.checkout)), || {
            let index = self.lock_index()?;
            if repo.tip(branch)? != Some(present.head) || !repo.is_idle_on(self.checkout, branch)? {
                bail!(Kind::Refused.because("another git command has just changed the worktree").hint("try again"));
            }
            // A reftable has one lock for all branches, which would stop every agent's commit.
            let locked = (!repo.reftable).then(lock_branch).transpose()?;
            before_writing()?;
            self.write_files(wanted, changes)?;
            self.write_index(index.draft(), wanted, changes)?;
            let transaction = locked.map_or_else(lock_branch, Ok)?;
            index.publish()?;
            transaction.commit()?.map_err(|said| cannot_move(branch, &said))
        })?;
        repo.sync_refs(&[branch.to_ref()])?;
        crate::crash::point("move-branch-moved");
        // Left where they were, the next `git add -A` would take their update back.
        repo.update_submodules_from(self.checkout, present.head)
    }

    fn lock_index(&self) -> Result<IndexLock> {
        let began = Instant::now();
        loop {
            match IndexLock::try_take(self.checkout)? {
                Ok(index) => return Ok(index),
                Err(_) if began.elapsed() < PATIENCE => thread::sleep(POLL),
                Err(lock) => bail!(
                    Kind::Refused
                        .because(format!("another git command is at work there: {} exists", lock.display()))
                        .hint("let it finish; `git boop doctor` says whether a running git can hold that lock")
                ),
            }
        }
    }

    fn write_files(&self, wanted: SavedWork, changes: &[Change]) -> Result<()> {
        // read-tree takes a new timestamp for an edit, and refuses to replace an edited file.
        self.index.git().args(["update-index", "-q", "--refresh"]).attempt()?;
        let read_tree = ["read-tree", "-m", "-u", "--no-recurse-submodules", "--no-sparse-checkout"];
        self.index.git().args(read_tree).args([self.work.snapshot, wanted.snapshot].map(|it| it.to_string())).run()?;
        sync::files(&Vec::from_iter(changes.iter().map(|change| self.checkout.path.join(&change.path))))?;
        crate::crash::point("move-files-updated");
        Ok(())
    }

    fn write_index(&self, draft: &Path, wanted: SavedWork, changes: &[Change]) -> Result<()> {
        let git = || self.checkout.git().env("GIT_INDEX_FILE", draft);
        let listing = ["--name-only", "--ita-invisible-in-index", "-z"];
        // What `git add --intent-to-add` has announced is in no tree.
        let mut announced = git().arg("diff-files").args(listing).arg("--diff-filter=A").paths()?;
        announced.retain(|path| files::exists(&self.checkout.path.join(path)));
        // Nor is a staged file that is too large to save, which therefore stays as it is.
        let staged = self.work.staged.to_string();
        let unsaved = self.store.inside(git()).args(["diff-index", "--cached"]).args(listing).arg(staged);
        let mut unsaved = unsaved.paths()?;
        unsaved.retain(|path| changes.iter().all(|change| change.path != *path));
        if !unsaved.is_empty() && !self.checkout.unmerged()?.is_empty() {
            unsaved.clear();
        }
        let spared = unsaved.iter().map(|path| OsString::from_iter([":(exclude,literal)".as_ref(), path.as_os_str()]));
        let reset = git().args(DURABLY).args(["reset", "--quiet", &wanted.staged.to_string()]).args(PATHS_ON_INPUT);
        reset.input_paths([":/".into()].into_iter().chain(spared)).run()?;
        if !announced.is_empty() {
            let announce = git().args(["--literal-pathspecs", "add", "--intent-to-add", "--force"]);
            announce.args(PATHS_ON_INPUT).input_paths(&announced).run()?;
        }
        Ok(())
    }
}

fn cannot_move(branch: &Branch, said: &str) -> Error {
    Kind::Git.because(format!("cannot move {branch}: {said}")).into()
}
