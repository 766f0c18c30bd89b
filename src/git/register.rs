//! Adding a worktree, with no files yet, to git's list. Two at once corrupt each other, so callers hold a lock.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::{Branch, Checkout, Head, LockScope, Repo};
use crate::error::{AtPath, Context, Result};
use crate::files::{self, Access};

/// Settings that make `git worktree add` write more, or other, files than the four of a plain repository.
const SPECIAL_SETTINGS: [&str; 4] =
    ["extensions.worktreeconfig", "core.sparsecheckout", "core.sharedrepository", "worktree.userelativepaths"];

impl Repo {
    pub(crate) fn register(&self, path: &Path, head: &Head) -> Result<Checkout> {
        self.record_main_worktree()?;
        let git = self.git_in_main().in_own_group().args(["worktree", "add", "--quiet", "--no-checkout"]);
        let git = match head {
            // A full ref name would detach HEAD.
            Head::Branch(branch) => git.arg("--").arg(path).arg(branch.as_str()),
            Head::Detached(commit) => git.args(["--detach", "--"]).arg(path).arg(commit.to_string()),
        };
        self.writing(LockScope::default(), || git.run())?;
        self.registered_at(path)
    }

    /// Adds a worktree on a branch that the caller has just made, which no other worktree can have.
    ///
    /// Git would read every other worktree to find that out, which makes a batch quadratic.
    pub(crate) fn register_new_branch(&self, path: &Path, branch: &Branch) -> Result<Checkout> {
        let is_plain = |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        let is_special = self.reftable || SPECIAL_SETTINGS.iter().any(|key| self.is_true(key).unwrap_or(true));
        let Some(id) = path.file_name().and_then(|name| name.to_str()).filter(is_plain).filter(|_| !is_special) else {
            return self.register(path, &Head::Branch(branch.clone()));
        };
        self.record_main_worktree()?;
        let write =
            |file: &Path, line: &[&[u8]]| files::replace(file, &[&line.concat(), &b"\n"[..]].concat(), Access::Usual);
        let (git_dir, dot_git) = (self.free_git_dir(id), path.join(".git"));
        files::make_directory(path, Access::Usual)?;
        // With no temporary name, so that a kill leaves nothing else in the directory.
        let pointer = [b"gitdir: ", git_dir.as_os_str().as_bytes(), b"\n"].concat();
        files::create(&dot_git, Access::Usual).and_then(|mut file| file.write_all(&pointer)).at("write", &dot_git)?;

        // The git directory appears whole, so no other git command meets a part of it.
        let draft = self.common_dir.join(format!("{}worktree", files::UNFINISHED));
        files::remove(&draft)?;
        files::make_directories(&draft.join("refs"))?;
        write(&draft.join("gitdir"), &[dot_git.as_os_str().as_bytes()])?;
        write(&draft.join("commondir"), &[b"../.."])?;
        write(&draft.join("HEAD"), &[b"ref: ", branch.to_ref().as_bytes()])?;
        files::rename(&draft, &git_dir)?;
        self.registered_at(path)
    }

    fn registered_at(&self, path: &Path) -> Result<Checkout> {
        let checkout = self.checkout_at(path).with_context(|| format!("git did not register {}", path.display()))?;
        self.share_filter_keys(&checkout).map(|()| checkout)
    }

    /// git-crypt and transcrypt look for their keys in the worktree's own git directory, and fail the checkout without.
    pub(crate) fn share_filter_keys(&self, checkout: &Checkout) -> Result<()> {
        for name in ["git-crypt", "crypt"] {
            if self.common_dir.join(name).is_dir() && !files::exists(&checkout.git_dir.join(name)) {
                files::make_link(&checkout.git_dir.join(name), &Path::new("../..").join(name))?;
            }
        }
        Ok(())
    }

    /// Gives files whose git directory was pruned a new one, with an index that is as `branch`.
    pub(crate) fn register_again(&self, path: &Path, branch: &Branch) -> Result<Checkout> {
        // git registers only an empty directory. The last part of the path names the git directory.
        let scratch = files::scratch_directory()?;
        let stand_in = scratch.path().join(path.file_name().unwrap_or_default());
        let Checkout { git_dir, .. } = self.register(&stand_in, &Head::Branch(branch.clone()))?;
        let checkout = Checkout { path: path.to_owned(), git_dir };
        checkout.link()?;
        self.rebuild_index(&checkout).map(|()| checkout)
    }
}
