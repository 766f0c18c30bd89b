//! Changing which files a worktree has, and telling git's hook of it.

use std::sync::Mutex;

use super::{Branch, Checkout, LockScope, Oid, Repo};
use crate::error::{Kind, Result, bail};
use crate::{files, process};

impl Repo {
    /// Switches to `branch`, first making it at `start` if that is given.
    pub(crate) fn switch_branch(&self, checkout: &Checkout, branch: &Branch, start: Option<Oid>) -> Result<()> {
        let git = checkout.git().args(["switch", "--quiet", "--no-overwrite-ignore"]);
        let git = match start {
            Some(start) => git.args(["--no-track", "--create", branch.as_str(), &start.to_string()]),
            None => git.arg(branch.as_str()),
        };
        self.writing(LockScope::of(&checkout.git_dir).with_refs([branch.to_ref()]), || git.run().map(drop))
    }

    /// Writes the files of the index, staged ones included, for a worktree whose directory is missing or empty.
    ///
    /// They appear all at once. A directory with only some of them would look like the deletion of the rest.
    pub(crate) fn check_out_index(&self, checkout: &Checkout) -> Result<()> {
        let name = format!("{}{}", files::UNFINISHED, checkout.git_dir.file_name().unwrap_or_default().display());
        let draft = Checkout { path: checkout.path.with_file_name(name), git_dir: checkout.git_dir.clone() };
        files::remove(&draft.path)?;
        draft.point_at_git_dir()?;
        let git = draft.git().args(["checkout-index", "--index", "--quiet", "--all"]);
        self.writing(LockScope::of(&checkout.git_dir), || git.attempt())?;
        files::rename(&draft.path, &checkout.path)?;
        checkout.link()
    }

    /// Gives a checkout an index that is as its HEAD. The files stay as they are.
    pub(crate) fn rebuild_index(&self, checkout: &Checkout) -> Result<()> {
        self.writing(LockScope::of(&checkout.git_dir), || {
            checkout.git().args(["reset", "--quiet", "--", "."]).run().map(drop)
        })
    }

    /// Brings a worktree of boop's own to exactly `commit`, keeping only its ignored files.
    pub(crate) fn reset_to(&self, checkout: &Checkout, commit: Oid) -> Result<()> {
        for lock in ["index.lock", "HEAD.lock", "reftable/tables.list.lock"] {
            files::remove(&checkout.git_dir.join(lock))?;
        }
        let git = checkout.git().args(self.without_hooks()?).args(["checkout", "--quiet", "--force", "--detach"]);
        self.writing(LockScope::of(&checkout.git_dir), || {
            git.args(["--no-recurse-submodules", &commit.to_string()]).run()
        })?;
        checkout.git().args(["clean", "--quiet", "-ffd"]).run()?;
        if checkout.path.join(".gitmodules").exists() {
            checkout
                .git()
                .args(["submodule", "--quiet", "foreach", "--recursive", "git clean --quiet -ffd"])
                .attempt()?;
        }
        Ok(())
    }

    /// Widens a sparse checkout to all files.
    pub(crate) fn check_out_everything(&self, checkout: &Checkout) -> Result<()> {
        if checkout.is_sparse() {
            checkout.git().args(["sparse-checkout", "disable"]).run()?;
            files::remove(&checkout.git_dir.join("info/sparse-checkout"))?;
        }
        Ok(())
    }

    /// Runs `post-checkout` as for a new worktree: the main checkout's hook, with no `GIT_DIR` set.
    pub(crate) fn run_post_checkout(&self, checkout: &Checkout, commit: Oid) -> Result<()> {
        let is_configured = |(key, event): &(String, String)| {
            key.starts_with("hook.") && key.ends_with(".event") && event == "post-checkout"
        };
        let hooks = match self.setting("core.hookspath")? {
            Some(_) => self.hooks_directory()?,
            None => self.common_dir.join("hooks"),
        };
        let mut command = if self.settings()?.iter().any(is_configured) {
            process::shell(
                r#"exec git -c core.hooksPath="${0%/*}" hook run --ignore-missing post-checkout -- "$@""#,
                &checkout.path,
            )
        } else if which::which(hooks.join("post-checkout")).is_ok() {
            // Like git, the shell also runs a script that has no #! line.
            process::shell(r#""$0" "$@""#, &checkout.path)
        } else {
            return Ok(());
        };
        // Under git these never overlap, and two that write its configuration would fail.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _guard = ONE_AT_A_TIME.lock();
        let output = tempfile::tempfile()?;
        command.arg(hooks.join("post-checkout")).args([&commit.0.kind().null().to_string(), &commit.to_string(), "1"]);
        let status = process::run(command.stdout(output.try_clone()?).stderr(output.try_clone()?), &self.cancel)?;
        if !status.success() {
            let (code, said) = (process::exit_code(status), files::tail(&output, 10)?);
            bail!(
                Kind::Git.because(format!("git's post-checkout hook failed with exit code {code}\n{said}").trim_end())
            );
        }
        Ok(())
    }
}
