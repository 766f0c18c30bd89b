//! Git's worktrees, read from their administrative directories.
//!
//! `git worktree list` fails as a whole on one damaged entry, and calls a branch under rebase free.

use std::fs;
use std::path::{Path, PathBuf};

use super::command::{Git, path};
use super::{Branch, LockScope, Oid, Repo};
use crate::error::{AtPath, Kind, Result, bail};
use crate::files::{self, Access};

/// In a worktree's git directory.
const NO_HOOKS: &str = "boop-no-hooks";

/// A file in a git directory that says which of boop's worktrees it belongs to.
const MARK_FILE: &str = "boop-id";

/// What a checkout's HEAD points at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Head {
    Branch(Branch),
    Detached(Oid),
}

/// A working directory with its git directory.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Checkout {
    pub(crate) path: PathBuf,
    pub(crate) git_dir: PathBuf,
}

impl Checkout {
    pub(super) fn git(&self) -> Git {
        // Without its `.git` file, a nested worktree would pass for a directory of the main one.
        let git = Git::at(&self.path).env("GIT_CEILING_DIRECTORIES", self.path.parent().unwrap_or(&self.path));
        if self.git_dir.join(NO_HOOKS).exists() { git.args(["-c", "core.hooksPath=/dev/null"]) } else { git }
    }

    /// For a stranger's code: a relative `core.hooksPath` would have boop's git commands run its files.
    pub(crate) fn forbid_hooks(&self) -> Result<()> {
        files::replace(&self.git_dir.join(NO_HOOKS), b"", files::Access::Usual)
    }

    pub(crate) fn allow_hooks(&self) -> Result<()> {
        files::remove(&self.git_dir.join(NO_HOOKS))
    }

    /// Whether the working directory still leads to this git directory.
    pub(crate) fn is_attached(&self) -> bool {
        files::is_real_directory(&self.path) && git_dir_of(&self.path).as_ref() == Some(&self.git_dir)
    }

    /// What is being merged in, if a merge is under way.
    pub(crate) fn merge_head(&self) -> Option<Oid> {
        std::fs::read_to_string(self.git_dir.join("MERGE_HEAD")).ok()?.lines().next()?.parse().ok()
    }

    pub(crate) fn tracks(&self, file: &Path) -> Result<bool> {
        Ok(!self.git().args(["--literal-pathspecs", "ls-files", "--"]).arg(file).text()?.is_empty())
    }

    pub(crate) fn has_index(&self) -> bool {
        self.git_dir.join("index").exists()
    }

    pub(crate) fn is_sparse(&self) -> bool {
        self.git_dir.join("info/sparse-checkout").exists()
    }

    pub(crate) fn worktree_id(&self) -> Option<String> {
        self.read(MARK_FILE)
    }

    pub(crate) fn set_worktree_id(&self, mark: &str) -> Result<()> {
        files::replace(&self.git_dir.join(MARK_FILE), mark.as_bytes(), Access::Usual)
    }

    pub(crate) fn clear_worktree_id(&self) -> Result<()> {
        files::remove(&self.git_dir.join(MARK_FILE))
    }

    /// The reason given to `git worktree lock`, which may be empty.
    pub(crate) fn lock_reason(&self) -> Option<String> {
        self.read("locked")
    }

    /// The branch that a paused rebase or bisect will come back to.
    fn suspended_branch(&self) -> Option<Branch> {
        let rebased = ["rebase-merge/head-name", "rebase-apply/head-name"].iter().find_map(|file| self.read(file));
        rebased.and_then(|name| Branch::from_ref(&name)).or_else(|| self.read("BISECT_START")?.parse().ok())
    }

    /// Makes a paused rebase or bisect of `old` come back to `new` instead.
    pub(crate) fn redirect_suspended_branch(&self, old: &Branch, new: &Branch) -> Result<()> {
        let spellings = [(old.to_ref(), new.to_ref()), (old.to_string(), new.to_string())];
        for file in ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"] {
            if let Some((_, name)) = spellings.iter().find(|(name, _)| self.read(file).as_ref() == Some(name)) {
                files::replace(&self.git_dir.join(file), format!("{name}\n").as_bytes(), Access::Usual)?;
            }
        }
        Ok(())
    }

    fn read(&self, file: &str) -> Option<String> {
        fs::read(self.git_dir.join(file)).ok().map(|bytes| String::from_utf8_lossy(bytes.trim_ascii()).into_owned())
    }

    /// Makes the working directory and the git directory of a linked worktree point at each other.
    pub(crate) fn link(&self) -> Result<()> {
        let dot_git = self.path.join(".git");
        if registered_path(&self.git_dir).as_ref() != Some(&self.path) {
            files::replace(&self.git_dir.join("gitdir"), format!("{}\n", dot_git.display()).as_bytes(), Access::Usual)?;
        }
        if self.is_attached() { Ok(()) } else { self.point_at_git_dir() }
    }

    pub(super) fn point_at_git_dir(&self) -> Result<()> {
        files::replace(
            &self.path.join(".git"),
            format!("gitdir: {}\n", self.git_dir.display()).as_bytes(),
            Access::Usual,
        )
    }
}

/// Whether `directory` is the top of a working checkout of any repository.
pub(crate) fn is_any_checkout(directory: &Path) -> bool {
    files::is_real_directory(directory) && git_dir_of(directory).is_some_and(|git_dir| git_dir.exists())
}

/// Where `directory/.git` leads.
pub(super) fn git_dir_of(directory: &Path) -> Option<PathBuf> {
    let dot_git = directory.join(".git");
    if dot_git.is_dir() {
        return Some(files::resolve(&dot_git));
    }
    let content = fs::read(dot_git).ok()?;
    Some(files::resolve(&directory.join(path(content.strip_prefix(b"gitdir:")?.trim_ascii()))))
}

fn registered_path(git_dir: &Path) -> Option<PathBuf> {
    let dot_git = git_dir.join(path(fs::read(git_dir.join("gitdir")).ok()?.trim_ascii_end()));
    // A link that took the worktree's place must not be followed.
    let directory = dot_git.parent()?;
    Some(files::resolve(directory.parent()?).join(directory.file_name()?))
}

impl Repo {
    /// The main worktree, if there is one, and then the linked ones. Their directories may be gone.
    pub(crate) fn checkouts(&self) -> Result<Vec<Checkout>> {
        let linked = files::children(&self.common_dir.join("worktrees"))?.into_iter();
        let linked = linked.filter_map(|git_dir| Some(Checkout { path: registered_path(&git_dir)?, git_dir }));
        Ok(self.main_worktree().into_iter().chain(linked).collect())
    }

    pub(crate) fn main_worktree(&self) -> Option<Checkout> {
        self.has_main_worktree.then(|| Checkout { path: self.root.clone(), git_dir: self.common_dir.clone() })
    }

    /// The worktree of this repository whose top is `path`, if git's links agree in both directions.
    pub(crate) fn checkout_at(&self, path: &Path) -> Option<Checkout> {
        let git_dir = git_dir_of(path).filter(|_| files::is_real_directory(path))?;
        if git_dir == self.common_dir {
            return self.main_worktree().filter(|main| main.path == path);
        }
        let is_ours = git_dir.parent() == Some(&self.common_dir.join("worktrees"))
            && files::is_same_place(&registered_path(&git_dir)?, path);
        is_ours.then(|| Checkout { path: path.to_owned(), git_dir })
    }

    /// The worktrees that are on `branch`, or are rebasing or bisecting it.
    pub(crate) fn checkouts_of(&self, branch: &Branch) -> Result<Vec<Checkout>> {
        Ok(self
            .branches_in_use()?
            .into_iter()
            .filter(|(used, _)| self.is_same_branch(used, branch))
            .map(|(_, checkout)| checkout)
            .collect())
    }

    pub(crate) fn branches_in_use(&self) -> Result<Vec<(Branch, Checkout)>> {
        let mut used = Vec::new();
        for checkout in self.checkouts()? {
            let mut branches = Vec::from_iter(checkout.suspended_branch());
            // A worktree that is being made or removed has no HEAD for a moment.
            if let Ok(Head::Branch(branch)) = self.head(&checkout.git_dir) {
                branches.push(branch);
            }
            branches.dedup();
            used.extend(branches.into_iter().map(|branch| (branch, checkout.clone())));
        }
        Ok(used)
    }

    pub(crate) fn head(&self, git_dir: &Path) -> Result<Head> {
        if !self.reftable {
            return self.head_from_file(git_dir);
        }
        let git = || Git::at(git_dir).arg("--git-dir=.");
        let content = match git().args(["symbolic-ref", "--quiet", "HEAD"]).answer()? {
            Some(name) => name,
            None => git().args(["rev-parse", "HEAD"]).run()?,
        };
        self.parse_head(&content, git_dir)
    }

    /// Reads the file `HEAD` itself. With reftable, that names no real branch.
    pub(super) fn head_from_file(&self, git_dir: &Path) -> Result<Head> {
        let file = git_dir.join("HEAD");
        // `core.preferSymlinkRefs` makes it a link to the branch's ref.
        match fs::read_link(&file).ok().filter(|target| target.starts_with("refs")) {
            Some(target) => self.parse_head(target.as_os_str().as_encoded_bytes(), git_dir),
            None => self.parse_head(&fs::read(&file).at("read", &file)?, git_dir),
        }
    }

    fn parse_head(&self, content: &[u8], git_dir: &Path) -> Result<Head> {
        let content = String::from_utf8_lossy(content);
        let value = content.trim_start_matches("ref:").trim();
        match (Branch::from_ref(value), value.parse()) {
            (Some(branch), _) => Ok(Head::Branch(branch)),
            (None, Ok(commit)) => Ok(Head::Detached(commit)),
            (None, Err(_)) => {
                let message = format!("{} is damaged", git_dir.join("HEAD").display());
                bail!(Kind::Damaged.because(message).hint("run `git boop doctor --fix`"))
            }
        }
    }

    /// Whether the checkout is on `branch`, with no merge, rebase or the like under way.
    pub(crate) fn is_idle_on(&self, checkout: &Checkout, branch: &Branch) -> Result<bool> {
        let is_on_it =
            matches!(self.head(&checkout.git_dir)?, Head::Branch(head) if self.is_same_branch(&head, branch));
        Ok(is_on_it && self.operation_in(checkout)?.is_none())
    }

    pub(crate) fn head_commit(&self, checkout: &Checkout) -> Result<Option<Oid>> {
        match self.head(&checkout.git_dir)? {
            Head::Branch(branch) => self.tip(&branch),
            Head::Detached(commit) => Ok(Some(commit)),
        }
    }

    pub(crate) fn main_head(&self) -> Result<Head> {
        self.head(&self.common_dir)
    }

    /// The git directory of the worktree that boop was started in.
    pub(crate) fn current_git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// The name of a git operation that was begun in `checkout` and is not finished.
    pub(crate) fn operation_in(&self, checkout: &Checkout) -> Result<Option<&'static str>> {
        const SIGNS: &[(&str, &str)] = &[
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("BISECT_START", "bisect"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
            ("sequencer", "cherry-pick"),
        ];
        for &(sign, operation) in SIGNS {
            let is_in_reftable = self.reftable && matches!(sign, "CHERRY_PICK_HEAD" | "REVERT_HEAD");
            let found = if is_in_reftable {
                Git::at(&checkout.git_dir)
                    .args(["--git-dir=.", "rev-parse", "--quiet", "--verify", sign])
                    .answer()?
                    .is_some()
            } else {
                checkout.git_dir.join(sign).exists()
            };
            if found {
                return Ok(Some(operation));
            }
        }
        Ok(None)
    }

    /// Points HEAD at a branch, leaving the index and the files alone.
    pub(crate) fn attach_head(&self, checkout: &Checkout, branch: &Branch) -> Result<()> {
        let git = checkout.git().args(["symbolic-ref", "HEAD", &branch.to_ref()]);
        self.writing(LockScope::of(&checkout.git_dir), || git.run().map(drop))
    }

    /// A free place for a worktree's git directory, as near to `wanted` as can be.
    pub(crate) fn free_git_dir(&self, wanted: &str) -> PathBuf {
        let mut git_dir = self.common_dir.join("worktrees").join(wanted);
        let mut number = 0;
        while files::exists(&git_dir) {
            number += 1;
            git_dir.set_file_name(format!("{wanted}{number}"));
        }
        git_dir
    }

    /// Git directories that a killed `git worktree add` left unreadable. Each makes many git commands fail.
    pub(crate) fn unreadable_git_dirs(&self) -> Result<Vec<PathBuf>> {
        let is_empty = |file: PathBuf| fs::metadata(file).map_or(true, |found| found.len() == 0);
        let all = files::children(&self.common_dir.join("worktrees"))?.into_iter();
        Ok(all.filter(|git_dir| git_dir.is_dir() && is_empty(git_dir.join("commondir"))).collect())
    }

    pub(crate) fn hooks_directory(&self) -> Result<PathBuf> {
        let git = self.git_in_main();
        Ok(path(git.args(["rev-parse", "--path-format=absolute", "--git-path", "hooks"]).run()?.trim_ascii_end()))
    }
}
