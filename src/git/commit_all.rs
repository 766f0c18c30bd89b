//! Committing all that a checkout holds, as its user's own `git commit` would.

use std::path::PathBuf;

use super::changes::DURABLY;
use super::command::Finished;
use super::{Checkout, LockScope, Repo};
use crate::error::{Kind, Result, bail};
use crate::{files, text};

impl Repo {
    /// Commits everything but `left_out`, running the user's hooks. A merge keeps its own message.
    ///
    /// A hook's rejection is an error of the kind `Refused`, with what the hook said.
    ///
    /// What a hook has printed goes through `mask`.
    pub(crate) fn commit_all(
        &self,
        checkout: &Checkout,
        message: &str,
        left_out: &[PathBuf],
        mask: impl Fn(&str) -> String,
    ) -> Result<()> {
        let is_merge = checkout.git_dir.join("MERGE_HEAD").exists();
        let commit = checkout.git().args(self.ref_lock_timeout_arguments()).args(DURABLY).args(["commit", "--quiet"]);
        let commit = if is_merge {
            commit.args(["--no-edit", "--cleanup=strip"])
        } else {
            commit.args(["--cleanup=whitespace", "--file=-"]).input(message)
        };
        self.writing(LockScope::of(&checkout.git_dir), || {
            if !is_merge {
                checkout.unstage(left_out)?;
            }
            let mut rejected: Option<(String, Finished)> = None;
            // A formatter's hook edits the files and fails, so that they are staged again.
            for _ in 0..2 {
                checkout.staging_all(left_out).run()?;
                let tree = checkout.git().arg("write-tree").text()?;
                if rejected.as_ref().is_some_and(|(earlier, _)| *earlier == tree) {
                    break;
                }
                if !is_merge && checkout.git().args(["diff", "--cached", "--quiet"]).answer()?.is_some() {
                    return Ok(());
                }
                match commit.attempt()? {
                    Finished { code: 0, .. } => return Ok(()),
                    finished @ Finished { code: 1, .. } => rejected = Some((tree, finished)),
                    finished => bail!(commit.failure(&finished)),
                }
            }
            let said = rejected.map(|(_, finished)| mask(&finished.stderr)).unwrap_or_default();
            bail!(
                Kind::Refused
                    .because(format!("a git hook rejected the commit\n{}", text::last_lines(&said, 20)).trim_end())
            )
        })
    }

    /// Has git treat the repositories at `paths` as plain directories, so that their files are committed.
    pub(crate) fn track_as_directories(&self, checkout: &Checkout, paths: &[PathBuf]) -> Result<()> {
        let hash = self.objects().object_hash();
        let (zero, empty) = (hash.null(), hash.empty_blob());
        // git looks into a directory in which the index has any file. The next `git add -A` drops this one again.
        let lines = |path: &PathBuf| {
            let name = path.as_os_str().as_encoded_bytes();
            let (removal, addition) = (format!("0 {zero}\t"), format!("\x00100644 {empty}\t"));
            [removal.as_bytes(), name, addition.as_bytes(), name, b"/", files::UNFINISHED.as_bytes(), b"\0"].concat()
        };
        let git = checkout
            .git()
            .args(["update-index", "-z", "--index-info"])
            .input(paths.iter().flat_map(lines).collect::<Vec<_>>());
        self.writing(LockScope::of(&checkout.git_dir), || git.run().map(drop))
    }

    /// Writes the index's version of tracked files over them.
    pub(crate) fn restore_files(&self, checkout: &Checkout, paths: &[PathBuf]) -> Result<()> {
        let git = checkout.git().args(["checkout-index", "--index", "--force", "--stdin", "-z"]).input_paths(paths);
        self.writing(LockScope::of(&checkout.git_dir), || git.run().map(drop))
    }
}
