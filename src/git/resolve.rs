//! A real merge in a worktree, for an agent to resolve.

use std::path::PathBuf;

use super::{Branch, Checkout, Oid, RefEdit, Repo};
use crate::error::{Context, Result, bail};

impl Checkout {
    /// Merges `commit` into the current branch. Gives the files at which the merge stopped.
    pub(crate) fn merge_in(&self, commit: Oid, message: &str) -> Result<Vec<PathBuf>> {
        let plain =
            ["--no-edit", "--no-autostash", "--no-squash", "--commit", "--ff", "--no-verify", "--no-rerere-autoupdate"];
        let mut git = self.git().arg("merge").args(plain).args(["--message", message, &commit.to_string()]);
        let finished = git.attempt()?;
        let conflicts = self.unmerged()?;
        if finished.code != 0 && conflicts.is_empty() {
            bail!(git.failure(&finished));
        }
        Ok(conflicts)
    }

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

    /// Commits all that a checkout holds but `left_out` to the ref `kept`, then puts it back on `branch` at `tip`.
    pub(crate) fn shelve_and_reset(
        &self,
        checkout: &Checkout,
        left_out: &[PathBuf],
        kept: &str,
        (branch, tip): (&Branch, Oid),
    ) -> Result<()> {
        let head = self.head_commit(checkout)?.context("the worktree has no commit")?;
        let parents: indexmap::IndexSet<_> = [head].into_iter().chain(self.tip(branch)?).collect();
        checkout.stage_all(left_out)?;
        let tree = Oid::from_hex(&checkout.git().arg("write-tree").run()?)?;
        let commit = self.private_commit(tree, &Vec::from_iter(parents), "A fix that failed")?;
        self.edit_refs(&[RefEdit::Create(kept.to_owned(), commit)], "boop: failed fix")?;
        if self.operation_in(checkout)? == Some("rebase") {
            checkout.git().args(["rebase", "--quit"]).run()?;
        }
        self.attach_head(checkout, branch)?;
        // Unlike `reset --hard`, this spares an edit behind `--assume-unchanged`, which the commit lacks.
        let (shelved, tip) = (commit.to_string(), tip.to_string());
        checkout.git().args(["read-tree", "-m", "-u", "--no-recurse-submodules", &shelved, &tip]).run()?;
        checkout.git().args(["reset", "--quiet", &tip, "--"]).run().map(drop)
    }
}
