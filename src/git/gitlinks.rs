//! The commits that submodules are at: keeping them in step with their checkout's index, and who else has them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::checkouts::git_dir_of;
use super::command::{Git, fields, path};
use super::{Changes, Checkout, Oid, Repo};
use crate::error::{Context, Result};

impl Checkout {
    /// The submodule's own repository, if it is checked out here.
    fn git_in_submodule(&self, path: &Path) -> Option<Git> {
        let top = self.path.join(path);
        Some(Checkout { git_dir: git_dir_of(&top)?, path: top })
            .filter(|inner| inner.git_dir.exists())
            .map(|inner| inner.git())
    }

    /// The submodules that are behind the commit which the index names, as a merge or a rebase leaves them.
    pub(crate) fn submodules_left_behind(&self, changes: &Changes) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        for (path, recorded) in &changes.moved_submodules {
            let Some(git) = self.git_in_submodule(path) else { continue };
            // git says 1 for "no", and fails if the submodule has not even fetched that commit.
            if git.args(["merge-base", "--is-ancestor", "HEAD", &recorded.to_string()]).attempt()?.code != 1 {
                found.push(path.clone());
            }
        }
        Ok(found)
    }

    /// Whether the submodule at `path` has `commit` under the refs that `whose` selects, such as `--remotes`.
    fn submodule_reaches(&self, path: &Path, commit: Oid, whose: &str) -> Result<Option<bool>> {
        let Some(git) = self.git_in_submodule(path) else { return Ok(None) };
        let unreached = git.args(["rev-list", "-1", &commit.to_string(), "--not", whose]).attempt()?;
        Ok((unreached.code == 0).then_some(unreached.stdout.is_empty()))
    }
}

impl Repo {
    /// Takes the submodules that are still where `before` has them to the commits that the index names now.
    pub(crate) fn update_submodules_from(&self, checkout: &Checkout, before: Oid) -> Result<()> {
        if !checkout.path.join(".gitmodules").exists() {
            return Ok(());
        }
        for (path, wanted) in checkout.changes()?.moved_submodules {
            let git = || checkout.git_in_submodule(&path).context("the submodule is gone");
            let mut earlier = OsString::from(format!("{before}:"));
            earlier.push(&path);
            let earlier = checkout.git().args(["rev-parse", "--quiet", "--verify"]).arg(earlier).answer()?;
            if earlier != Some(git()?.args(["rev-parse", "HEAD"]).run()?) {
                continue;
            }
            let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--"];
            git()?.args(fetch).arg(self.main_or_root().join(&path)).arg("HEAD").attempt()?;
            // This fetches a commit that is still missing, and refuses to overwrite edits.
            let update = ["--literal-pathspecs", "submodule", "--quiet", "update", "--checkout", "--"];
            let failed = || format!("cannot bring the submodule {} to {}", path.display(), wanted.short());
            self.reporter.warn_on_error(checkout.git().args(update).arg(&path).run().with_context(failed));
        }
        Ok(())
    }

    /// Whether a submodule's commit is known to be on no remote. The main worktree's copy will do, unless `is_pushed`.
    pub(crate) fn is_unpublished(
        &self,
        checkout: Option<&Checkout>,
        path: &Path,
        commit: Oid,
        is_pushed: bool,
    ) -> Result<bool> {
        if let Some(main) = self.main_checkout().and_then(|main| self.checkout_at(main)) {
            if !is_pushed && main.submodule_reaches(path, commit, "--all")? == Some(true) {
                return Ok(false);
            }
            if let Some(is_published) = main.submodule_reaches(path, commit, "--remotes")? {
                // The worktree's copy was cloned from this one, and takes its local branches for a remote's.
                return Ok(
                    !is_published && !checkout.map_or(Ok(false), |checkout| self.has_pushed(checkout, path, commit))?
                );
            }
        }
        Ok(checkout.map_or(Ok(None), |checkout| checkout.submodule_reaches(path, commit, "--remotes"))? == Some(false))
    }

    /// Whether the checkout's copy of the submodule has pushed or fetched `commit` since it was cloned.
    fn has_pushed(&self, checkout: &Checkout, path: &Path, commit: Oid) -> Result<bool> {
        let Some(git) = checkout.git_in_submodule(path) else { return Ok(false) };
        // A clone writes no reflog for the remote's branches. A later fetch or push does.
        let updated = git.args(["log", "--walk-reflogs", "--remotes", "--format=%H %gs"]).attempt()?.stdout;
        let updated = String::from_utf8_lossy(&updated).into_owned();
        let tips =
            updated.lines().filter_map(|line| line.split_once(' ')).filter(|(_, how)| !how.starts_with("clone:"));
        let git = checkout.git_in_submodule(path).context("the submodule is gone")?;
        let unreached =
            git.args(["rev-list", "-1", &commit.to_string(), "--not"]).args(tips.map(|(tip, _)| tip)).attempt()?;
        Ok(unreached.code == 0 && unreached.stdout.is_empty())
    }

    /// The paths that `.gitmodules` lists in `commit`.
    pub(crate) fn declared_submodules(&self, commit: Oid) -> Result<Vec<PathBuf>> {
        let git = self.git().args([
            "config",
            "--blob",
            &format!("{commit}:.gitmodules"),
            "-z",
            "--get-regexp",
            r"^submodule\..*\.path$",
        ]);
        let listed = git.attempt()?.stdout;
        Ok(fields(&listed).filter_map(|entry| entry.splitn(2, |&byte| byte == b'\n').nth(1)).map(path).collect())
    }
}
