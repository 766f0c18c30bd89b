//! A real merge in a worktree, for an agent to resolve.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Branch, Change, Checkout, LockScope, Oid, RefEdit, Repo, TreeEntry};
use crate::error::{Context, Result, bail};
use crate::files;

/// The variable and value that sign, in the reflog, boop's merge for a fix and the fixer's commits.
pub(crate) const FIX_IN_REFLOG: (&str, &str) = ("GIT_REFLOG_ACTION", "boop fix");

impl Checkout {
    pub(crate) fn unmerged(&self) -> Result<Vec<PathBuf>> {
        self.git().args(["diff", "--name-only", "--diff-filter=U", "-z"]).paths()
    }

    /// Unmerged files that nobody has written since the merge stopped. Not every conflict has markers.
    pub(crate) fn untouched_conflicts(&self) -> Result<Vec<PathBuf>> {
        let changed_at = |path: PathBuf| path.symlink_metadata().and_then(|found| found.modified()).ok();
        let Some(stopped) = changed_at(self.git_dir.join("MERGE_HEAD")) else { return self.unmerged() };
        Ok(self
            .unmerged()?
            .into_iter()
            .filter(|file| changed_at(self.path.join(file)).is_some_and(|time| time <= stopped))
            .collect())
    }

    /// Those of `files` that have more conflict markers now than in `before`, where some may be test data.
    pub(crate) fn files_with_new_markers(&self, before: Oid, files: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let markers = |text: &[u8]| {
            text.split(|&byte| byte == b'\n')
                .filter(|line| line.starts_with(b"<<<<<<<") || line.starts_with(b">>>>>>>"))
                .count()
        };
        let mut found = Vec::new();
        for file in files {
            let mut object = std::ffi::OsString::from(format!("{before}:"));
            object.push(file);
            let earlier = self.git().args(["cat-file", "blob"]).arg(object).attempt()?.stdout;
            if markers(&std::fs::read(self.path.join(file)).unwrap_or_default()) > markers(&earlier) {
                found.push(file.clone());
            }
        }
        Ok(found)
    }
}

impl Repo {
    /// The user's files that merging `theirs` into a checkout of `ours` would replace. Git spares no ignored one.
    pub(crate) fn in_the_way_of_merge(&self, checkout: &Checkout, ours: Oid, theirs: Oid) -> Result<Vec<PathBuf>> {
        let fork = self.merge_base(ours, theirs)?.context("the histories are unrelated")?;
        let incoming = self.changed_paths(&[(fork, theirs)])?.concat();
        let mut paths = self.in_the_way(checkout, ours, theirs)?;
        paths.retain(|path| incoming.iter().any(|one| path.starts_with(one) || one.starts_with(path)));
        Ok(paths)
    }

    /// Whether the branch was last moved by boop's merge or by a fixer. With no reflog, that is not known.
    pub(crate) fn was_moved_for_fix(&self, branch: &Branch) -> Result<bool> {
        Ok(self.reflog_messages(branch)?.last().is_some_and(|message| message.starts_with(FIX_IN_REFLOG.1)))
    }

    /// The files that merging `theirs` into `ours` adds.
    pub(crate) fn added_by_merge(&self, ours: Oid, theirs: Oid) -> Result<Vec<PathBuf>> {
        let fork = self.merge_base(ours, theirs)?.context("the histories are unrelated")?;
        let added = |changes: Vec<Change>| changes.into_iter().filter(|it| it.is_added).map(|it| it.path).collect();
        let mut sides = self.changes(&[(fork, theirs), (ours, theirs)])?.into_iter().map(added);
        let (incoming, lacking): (BTreeSet<_>, BTreeSet<_>) = sides.next().zip(sides.next()).unwrap_or_default();
        Ok(incoming.intersection(&lacking).cloned().collect())
    }

    /// Merges `commit` into the checkout's branch. Gives the files at which the merge stopped.
    pub(crate) fn merge_into(&self, checkout: &Checkout, commit: Oid, message: &str) -> Result<Vec<PathBuf>> {
        let before = self.head_commit(checkout)?.context("the worktree has no commit")?;
        let plain =
            ["--no-edit", "--no-autostash", "--no-squash", "--commit", "--ff", "--no-verify", "--no-rerere-autoupdate"];
        let git = checkout.git().env(FIX_IN_REFLOG.0, FIX_IN_REFLOG.1).args(self.ref_lock_timeout_arguments());
        let git = git.args(super::changes::DURABLY).arg("merge").args(plain).args([
            "--message",
            message,
            &commit.to_string(),
        ]);
        self.writing(LockScope::of(&checkout.git_dir), || {
            let finished = git.attempt()?;
            let conflicts = checkout.unmerged()?;
            // On a full disk, git may stop at a conflict without having noted that it was merging.
            let has_stopped =
                finished.code == 1 && !conflicts.is_empty() && checkout.git_dir.join("MERGE_HEAD").exists();
            if finished.code != 0 && !has_stopped {
                bail!(git.failure(&finished));
            }
            // git leaves them where they were, and the fixer's `git add -A` would then take their update back.
            self.update_submodules_from(checkout, before)?;
            Ok(conflicts)
        })
    }

    /// Resolves a file at which a merge has stopped, in the index and on the disk.
    pub(crate) fn resolve_as(&self, checkout: &Checkout, file: &Path, entry: TreeEntry) -> Result<()> {
        self.writing(LockScope::of(&checkout.git_dir), || {
            checkout.git().args(["update-index", "-z", "--index-info"]).input(entry.index_info(file)).run()?;
            checkout.git().args(["checkout-index", "--force", "--index", "--"]).arg(file).run().map(drop)
        })
    }

    /// A commit, on no branch, with all that a checkout holds but `left_out`. `ignored_too` count though git ignores them.
    pub(crate) fn snapshot_worktree(
        &self,
        checkout: &Checkout,
        branch: &Branch,
        left_out: &[PathBuf],
        ignored_too: &[PathBuf],
    ) -> Result<Oid> {
        let head = self.head_commit(checkout)?.context("the worktree has no commit")?;
        let parents: indexmap::IndexSet<_> = [head].into_iter().chain(self.tip(branch)?).collect();
        let is_file =
            |file: &PathBuf| files::is_behind_no_link(file) && files::exists(file) && !files::is_real_directory(file);
        let forced: Vec<_> = ignored_too.iter().filter(|file| is_file(&checkout.path.join(file))).collect();
        let tree = self.writing(LockScope::of(&checkout.git_dir), || {
            // What git cannot take, such as a repository with no commit, is not removed either.
            checkout.staging_all(left_out).arg("--ignore-errors").answer()?;
            if !forced.is_empty() {
                checkout
                    .git()
                    .args(["update-index", "--add", "--replace", "-z", "--stdin"])
                    .input_paths(forced)
                    .run()?;
            }
            checkout.git().arg("write-tree").run()
        })?;
        self.private_commit(Oid::from_hex(&tree)?, &Vec::from_iter(parents), "A fix that failed")
    }

    /// Puts the snapshot under the new ref `name`, and on the disk. False if it has nothing that `tip` lacks.
    pub(crate) fn keep_snapshot(&self, snapshot: Oid, tip: Oid, name: &str) -> Result<bool> {
        let commit = self.commit(snapshot)?;
        if commit.parents == [tip] && commit.tree == self.commit(tip)?.tree {
            return Ok(false);
        }
        self.sync_objects(&[snapshot], &[tip])?;
        self.edit_refs(&[RefEdit::Create(name.to_owned(), snapshot)], "boop: failed fix")?;
        self.sync_refs(&[name.to_owned()]).map(|()| true)
    }

    /// Takes a checkout whose snapshot was just taken to `branch`, and that to `tip`.
    pub(crate) fn reset_from_snapshot(
        &self,
        checkout: &Checkout,
        snapshot: Oid,
        branch: &Branch,
        tip: Oid,
    ) -> Result<()> {
        let git = || checkout.git().args(self.ref_lock_timeout_arguments());
        self.writing(LockScope::of(&checkout.git_dir), || {
            if self.operation_in(checkout)? == Some("rebase") {
                git().args(["rebase", "--quit"]).run()?;
            }
            self.attach_head(checkout, branch)?;
            // Unlike `reset --hard`, this spares an edit behind `--assume-unchanged`, which the snapshot lacks.
            git()
                .args(["read-tree", "-m", "-u", "--no-recurse-submodules", &snapshot.to_string(), &tip.to_string()])
                .run()?;
            crate::crash::point("fix-files-reset");
            git().args(["reset", "--quiet", &tip.to_string(), "--"]).run()
        })?;
        self.update_submodules_from(checkout, snapshot)?;
        let written = self.changed_paths(&[(snapshot, tip)])?.concat().into_iter().map(|file| checkout.path.join(file));
        files::sync::files(&Vec::from_iter(written.chain([checkout.git_dir.join("index")])))?;
        self.sync_refs(&[branch.to_ref()])
    }
}
