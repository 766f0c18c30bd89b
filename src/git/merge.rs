//! Merging commits without touching any checkout.

use std::path::PathBuf;

use tempfile::TempDir;

use super::command::{Git, fields, path};
use super::{Oid, Repo, Version};
use crate::error::{Result, bail};
use crate::files;

/// Before this version, `git merge-tree` takes attributes only from the directory that it runs in.
const HAS_ATTR_SOURCE: Version = Version(2, 43);

/// The merged tree, or the files in conflict.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum MergeResult {
    Clean(Oid),
    Conflict(Vec<PathBuf>),
}

/// Gives the tree that `git merge` would give in a clean checkout of "ours".
pub(crate) struct Merger<'a> {
    repo: &'a Repo,
    /// For older git: a directory with the attribute files of "ours", and the listing that it was made from.
    stage: Option<(TempDir, Vec<u8>)>,
}

impl<'a> Merger<'a> {
    pub(crate) fn new(repo: &'a Repo) -> Merger<'a> {
        Merger { repo, stage: None }
    }

    pub(crate) fn merge(&mut self, ours: Oid, theirs: Oid) -> Result<MergeResult> {
        if let Some(tree) = self.repo.merge_trivially(ours, theirs) {
            return Ok(MergeResult::Clean(tree));
        }
        let git = self.git_with_attributes_of(ours)?.args(MERGE_TREE).args([ours.to_string(), theirs.to_string()]);
        let finished = git.attempt()?;
        // Exit code 1 also means a bad revision, and a merge driver's output comes before the tree's id.
        let mut fields = fields(&finished.stdout);
        let digits = ours.0.kind().len_in_hex();
        let tree = fields.next().and_then(|first| Oid::from_hex(first.get(first.len().checked_sub(digits)?..)?).ok());
        match (finished.code, tree) {
            (0, Some(tree)) => Ok(MergeResult::Clean(tree)),
            (1, Some(_)) => Ok(conflict_in(fields, (ours, theirs))),
            _ => bail!(git.failure(&finished)),
        }
    }

    pub(super) fn git_with_attributes_of(&mut self, ours: Oid) -> Result<Git> {
        let repo = self.repo;
        // Submodules merge, and drivers with relative paths run, only in a checkout that has them.
        if let Some(main) =
            repo.main_checkout().filter(|_| repo.version().is_ok_and(|version| version >= HAS_ATTR_SOURCE))
        {
            return Ok(Git::at(main).arg(format!("--attr-source={ours}")));
        }
        let has_drivers = repo.settings()?.iter().any(|(key, _)| key.starts_with("merge.") && key.ends_with(".driver"));
        let listed = repo.git().args(["ls-tree", "-r", "-z", "--full-tree", &ours.to_string()]).run()?;
        let is_needed = |entry: &&[u8]| {
            let is_script = has_drivers && entry.starts_with(b"100755");
            is_script
                || entry.starts_with(b"160000")
                || entry.ends_with(b".gitattributes")
                || entry.ends_with(b".gitmodules")
        };
        let needed: Vec<u8> = fields(&listed).filter(is_needed).flat_map(|entry| [entry, b"\0"].concat()).collect();
        let stage = match self.stage.take() {
            Some((stage, listing)) if listing == needed => stage,
            _ => make_stage(repo, &needed)?,
        };
        let git = git_in_stage(repo, &stage);
        self.stage = Some((stage, needed));
        Ok(git)
    }
}

pub(super) const MERGE_TREE: [&str; 5] = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"];

/// Where a file meets a directory, git lists it as `FILE~SIDE`.
fn conflict_in<'a>(listed: impl Iterator<Item = &'a [u8]>, (ours, theirs): (Oid, Oid)) -> MergeResult {
    let sides = [format!("~{ours}"), format!("~{theirs}")];
    let plain = |name: &'a [u8]| sides.iter().find_map(|side| name.strip_suffix(side.as_bytes())).unwrap_or(name);
    let mut files: Vec<_> = listed.map(plain).map(path).collect();
    files.dedup();
    MergeResult::Conflict(files)
}

fn git_in_stage(repo: &Repo, stage: &TempDir) -> Git {
    let files = stage.path().join("files");
    Git::at(&files)
        .env("GIT_DIR", &repo.common_dir)
        .env("GIT_WORK_TREE", &files)
        .env("GIT_INDEX_FILE", stage.path().join("index"))
        .args(super::changes::WHOLE_INDEX)
}

fn make_stage(repo: &Repo, entries: &[u8]) -> Result<TempDir> {
    let stage = files::scratch_directory()?;
    let top = stage.path().join("files");
    files::make_directories(&top)?;
    if entries.is_empty() {
        return Ok(stage);
    }
    git_in_stage(repo, &stage).args(["update-index", "-z", "--index-info"]).input(entries).run()?;
    git_in_stage(repo, &stage).args(["checkout-index", "--all"]).run()?;
    for entry in fields(entries).filter(|entry| entry.starts_with(b"160000")) {
        let name = path(entry.splitn(2, |&byte| byte == b'\t').last().unwrap_or_default());
        if let Some(git_dir) = super::checkouts::git_dir_of(&repo.main_or_root().join(&name)) {
            files::make_link(&top.join(name).join(".git"), &git_dir)?;
        }
    }
    Ok(stage)
}

/// Runs `git merge-tree --stdin` on pairs that have common history.
pub(super) fn merge_each(git: Git, pairs: &[(Oid, Oid)]) -> Result<Vec<MergeResult>> {
    let lines: String = pairs.iter().map(|(ours, theirs)| format!("{ours} {theirs}\n")).collect();
    let output = git.args(MERGE_TREE).arg("--stdin").input(lines).run()?;
    let mut fields = output.split(|&byte| byte == 0);
    let mut results = Vec::new();
    for &pair in pairs {
        // In this output, 1 means clean. The last byte is the status, whatever a merge driver printed before it.
        let is_clean = fields.next().is_some_and(|status| status.ends_with(b"1"));
        let tree = Oid::from_hex(fields.next().unwrap_or_default())?;
        let conflict = conflict_in(fields.by_ref().take_while(|field| !field.is_empty()), pair);
        results.push(if is_clean { MergeResult::Clean(tree) } else { conflict });
    }
    Ok(results)
}

impl Repo {
    /// Merges each pair by content alone: a driver that drops one side would make lost work look merged.
    pub(crate) fn merge_plainly(&self, pairs: &[(Oid, Oid)]) -> Result<Vec<MergeResult>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let stage = make_stage(self, b"")?;
        let drivers = self.settings()?.iter().filter(|(key, _)| key.starts_with("merge.") && key.ends_with(".driver"));
        let disabled = drivers.flat_map(|(key, _)| ["-c".to_owned(), format!("{key}=false")]);
        merge_each(git_in_stage(self, &stage).args(disabled), pairs)
    }
}
