//! What a removed worktree needs from git in order to come back whole.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::command::{Git, fields};
use super::{Checkout, Oid, Repo};
use crate::error::{AtPath, Result};
use crate::files::{self, Access};

/// An initialised submodule of a linked worktree.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Submodule {
    /// From the top of the worktree.
    pub(crate) path: PathBuf,
    /// From the worktree's git directory.
    pub(crate) git_dir: PathBuf,
}

impl Checkout {
    /// The submodule repositories that live in this worktree's git directory, and would go with it.
    pub(crate) fn submodules(&self) -> Result<Vec<Submodule>> {
        let mut found = Vec::new();
        let mut unvisited = vec![self.git_dir.join("modules")];
        while let Some(directory) = unvisited.pop() {
            if !directory.join("HEAD").is_file() {
                unvisited
                    .extend(files::children(&directory)?.into_iter().filter(|child| files::is_real_directory(child)));
                continue;
            }
            unvisited.push(directory.join("modules"));
            let configured = Git::at(&directory).args(["config", "--file", "config", "core.worktree"]).answer()?;
            let top = configured.map(|top| files::resolve(&directory.join(super::command::path(top.trim_ascii_end()))));
            // After `git submodule deinit` it has no directory.
            let path = top.and_then(|top| Some(top.strip_prefix(&self.path).ok()?.to_owned())).unwrap_or_default();
            found.push(Submodule { path, git_dir: directory.strip_prefix(&self.git_dir)?.to_owned() });
        }
        Ok(found)
    }

    /// The submodule as a checkout of its own, if it is checked out.
    pub(crate) fn submodule_checkout(&self, submodule: &Submodule) -> Option<Checkout> {
        let checkout =
            Checkout { path: self.path.join(&submodule.path), git_dir: self.git_dir.join(&submodule.git_dir) };
        checkout.is_attached().then_some(checkout)
    }

    /// Points submodules and their repositories at each other again, after either was moved.
    pub(crate) fn link_submodules(&self, submodules: &[Submodule]) -> Result<()> {
        for submodule in submodules.iter().filter(|submodule| self.submodule_checkout(submodule).is_none()) {
            let (top, git_dir) = (self.path.join(&submodule.path), self.git_dir.join(&submodule.git_dir));
            if top != self.path && top.join(".git").is_file() {
                files::replace(
                    &top.join(".git"),
                    format!("gitdir: {}\n", git_dir.display()).as_bytes(),
                    Access::Usual,
                )?;
            }
        }
        for submodule in submodules.iter().filter(|submodule| submodule.has_directory()) {
            let (top, git_dir) = (self.path.join(&submodule.path), self.git_dir.join(&submodule.git_dir));
            let relative = pathdiff::diff_paths(&top, &git_dir).unwrap_or(top);
            Git::at(&self.path)
                .args(["config", "--file"])
                .arg(git_dir.join("config"))
                .arg("core.worktree")
                .arg(relative)
                .run()?;
        }
        Ok(())
    }
}

impl Submodule {
    /// False after `git submodule deinit`.
    pub(crate) fn has_directory(&self) -> bool {
        !self.path.as_os_str().is_empty()
    }

    pub(crate) fn name(&self) -> &Path {
        self.git_dir.strip_prefix("modules").unwrap_or(&self.git_dir)
    }
}

impl Repo {
    /// Whether the submodule has commits that neither its remote nor the main checkout's copy can reach.
    pub(crate) fn has_sole_commits(&self, checkout: &Checkout, submodule: &Submodule) -> Result<bool> {
        let inside = |git_dir: &Path| Git::at(git_dir).args(["--git-dir=.", "--work-tree=."]);
        let own = inside(&checkout.git_dir.join(&submodule.git_dir))
            .args(["rev-list", "--all", "--not", "--remotes"])
            .text()?;
        if own.is_empty() {
            return Ok(false);
        }
        let Some(original) = super::checkouts::git_dir_of(&self.main_or_root().join(&submodule.path)) else {
            return Ok(true);
        };
        let unreached =
            inside(&original).args(["rev-list", "-1", "--stdin", "--not", "--all"]).input(own + "\n").attempt()?;
        Ok(unreached.code != 0 || !unreached.stdout.is_empty())
    }

    /// The commits that a worktree's git directory names: HEAD, its reflog, private refs, a paused rebase.
    pub(crate) fn commits_named_in(&self, checkout: &Checkout) -> Result<BTreeSet<Oid>> {
        let mut text = Vec::new();
        let is_text = |name: &str| {
            !["index", "sharedindex", "modules", "reftable", "lfs", "FETCH_HEAD"]
                .iter()
                .any(|skipped| name.starts_with(skipped))
        };
        let walk = walkdir::WalkDir::new(&checkout.git_dir).min_depth(1).into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() > 1 || entry.file_name().to_str().is_some_and(is_text)) {
            let entry = entry?;
            if entry.file_type().is_file() {
                text.extend(fs::read(entry.path()).at("read", entry.path())?);
                text.push(b'\n');
            }
        }
        if self.reftable {
            let git = || Git::at(&checkout.git_dir).args(["--git-dir=.", "rev-list", "--ignore-missing"]);
            text.extend(
                git()
                    .args([
                        "--no-walk",
                        "HEAD",
                        "ORIG_HEAD",
                        "CHERRY_PICK_HEAD",
                        "REVERT_HEAD",
                        "REBASE_HEAD",
                        "MERGE_AUTOSTASH",
                        "--",
                    ])
                    .run()?,
            );
            text.extend(git().args(["--walk-reflogs", "HEAD", "--"]).attempt()?.stdout);
            text.extend(checkout.private_refs()?.iter().flat_map(|(_, id)| format!("{id}\n").into_bytes()));
        }
        // On a branch, HEAD spells no id, and it may have no reflog.
        if let Ok(Some(head)) = self.head_commit(checkout) {
            text.extend(format!("{head}\n").into_bytes());
        }
        let ids: BTreeSet<_> = text
            .split(|byte| !byte.is_ascii_hexdigit())
            .filter_map(|word| gix::ObjectId::from_hex(word).ok())
            .collect();
        let kind = self.objects().object_hash();
        Ok(ids.into_iter().filter(|id| id.kind() == kind).map(Oid).filter(|&id| self.has_commit(id)).collect())
    }

    /// A tree that holds every object of a worktree's index, conflict stages included, to keep them from gc.
    pub(crate) fn tree_of_staged(&self, git_dir: &Path) -> Result<Oid> {
        let git = || Git::at(git_dir).args(["--git-dir=.", "--work-tree=."]);
        let listed = git().args(["ls-files", "--stage", "--resolve-undo", "-z"]).run()?;
        let blobs = fields(&listed)
            .filter(|entry| !entry.starts_with(b"160000"))
            .filter_map(|entry| entry.split(|&byte| byte == b' ').nth(1));
        let blobs = blobs.map(Oid::from_hex).collect::<Result<BTreeSet<_>>>()?;
        // A partial clone lacks the blobs that it never checked out.
        let is_here = |blob: &&Oid| self.objects().has_object(blob.0);
        let mut lines: String =
            blobs.iter().filter(is_here).map(|blob| format!("100644 blob {blob}\t{blob}\n")).collect();
        // The index caches the ids of trees too. With conflicts it has no whole one.
        let whole = git().arg("write-tree").attempt()?;
        if whole.code == 0 {
            lines += &format!("040000 tree {}\tindex\n", Oid::from_hex(&whole.stdout)?);
        }
        Oid::from_hex(&self.git().arg("mktree").input(lines).run()?)
    }

    /// Whether any branch, tag or remote-tracking branch reaches `commit`.
    pub(crate) fn is_reachable(&self, commit: Oid) -> Result<bool> {
        let git =
            self.git().args(["rev-list", "-1", &commit.to_string(), "--not", "--branches", "--tags", "--remotes"]);
        Ok(git.run()?.is_empty())
    }
}
