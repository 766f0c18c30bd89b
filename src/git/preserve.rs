//! What a removed worktree needs from git in order to come back whole.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::command::{Git, fields};
use super::{Checkout, Oid, Repo};
use crate::error::{AtPath, Result};
use crate::files;

/// A tracked file that the trash need not keep, because git can write the same bytes again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Dropped {
    pub(crate) path: String,
    mode: u32,
    /// The blob, if the file is exactly that. Otherwise the file is what a checkout makes of it.
    blob: Option<Oid>,
}

/// An initialised submodule of a linked worktree.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Submodule {
    /// From the top of the worktree.
    pub(crate) path: PathBuf,
    /// From the worktree's git directory.
    git_dir: PathBuf,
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
                    files::WORLD_READABLE,
                )?;
            }
        }
        for submodule in submodules.iter().filter(|submodule| !submodule.path.as_os_str().is_empty()) {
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

    fn git_in_trash(&self, trashed: &Checkout) -> Git {
        // Its git directory has moved, so its own way back to the common one is broken.
        Git::at(&trashed.path)
            .env("GIT_DIR", &self.common_dir)
            .env("GIT_WORK_TREE", &trashed.path)
            .env("GIT_INDEX_FILE", trashed.git_dir.join("index"))
            .args(["-c", "core.fsmonitor=false"])
    }

    /// The files of a worktree in the trash that git can write again, byte for byte.
    pub(crate) fn reproducible_files(&self, trashed: &Checkout) -> Result<Vec<Dropped>> {
        let listed = self.git_in_trash(trashed).args(["ls-files", "--stage", "-z"]).run()?;
        let (mut dropped, mut filtered) = (Vec::new(), Vec::new());
        let mut real_directories = HashSet::new();
        for (stage, path) in fields(&listed).filter_map(|entry| str::from_utf8(entry).ok()?.split_once('\t')) {
            let &["100644" | "100755", blob, "0"] = stage.split(' ').collect::<Vec<_>>().as_slice() else { continue };
            let (file, blob) = (trashed.path.join(path), blob.parse::<Oid>()?);
            let Some(found) = file.symlink_metadata().ok().filter(|found| found.is_file()) else { continue };
            // A directory that became a link leads to files that are not ours to drop.
            let parent = file.parent().unwrap_or(&file);
            if !real_directories.contains(parent) {
                if parent.canonicalize().ok().as_deref() != Some(parent) {
                    continue;
                }
                real_directories.insert(parent.to_owned());
            }
            let same = hash_of(&file, blob)? == blob && self.objects().has_object(blob.0);
            let entry = Dropped { path: path.to_owned(), mode: found.permissions().mode(), blob: same.then_some(blob) };
            if same { dropped.push(entry) } else { filtered.push((entry, blob)) }
        }
        // Line endings and LFS make a clean file differ from its blob. A trial checkout tells.
        let trial = tempfile::tempdir_in(&trashed.git_dir)?;
        let git = self
            .git_in_trash(trashed)
            .args(["checkout-index", "--quiet", "--stdin", "-z"])
            .arg(format!("--prefix={}/", trial.path().display()));
        if !filtered.is_empty() && git.input_paths(filtered.iter().map(|(entry, _)| &entry.path)).attempt()?.code == 0 {
            for (entry, blob) in filtered {
                if hash_of(&trial.path().join(&entry.path), blob).ok()
                    == Some(hash_of(&trashed.path.join(&entry.path), blob)?)
                {
                    dropped.push(entry);
                }
            }
        }
        Ok(dropped)
    }

    /// Writes the files that [`Repo::reproducible_files`] listed, where they are missing.
    pub(crate) fn reproduce(&self, trashed: &Checkout, dropped: &[Dropped]) -> Result<()> {
        let missing: Vec<_> = dropped.iter().filter(|entry| !files::exists(&trashed.path.join(&entry.path))).collect();
        for entry in &missing {
            if let Some(blob) = entry.blob {
                files::replace(&trashed.path.join(&entry.path), &self.objects().find_blob(blob.0)?.data, entry.mode)?;
            }
        }
        let filtered: Vec<_> = missing.into_iter().filter(|entry| entry.blob.is_none()).collect();
        if !filtered.is_empty() {
            let git = self.git_in_trash(trashed).args(["checkout-index", "--stdin", "-z"]);
            git.input_paths(filtered.iter().map(|entry| &entry.path)).run()?;
        }
        for entry in filtered {
            let file = trashed.path.join(&entry.path);
            fs::set_permissions(&file, Permissions::from_mode(entry.mode)).at("restore", &file)?;
        }
        Ok(())
    }
}

/// The id that the file's bytes would have as a blob, in the hash of `like`.
fn hash_of(file: &Path, like: Oid) -> Result<Oid> {
    let mut opened = fs::File::open(file).at("read", file)?;
    let length = opened.metadata()?.len();
    let never = std::sync::atomic::AtomicBool::new(false);
    Ok(Oid(gix::objs::compute_stream_hash(
        like.0.kind(),
        gix::objs::Kind::Blob,
        &mut opened,
        length,
        &mut gix::progress::Discard,
        &never,
    )?))
}
