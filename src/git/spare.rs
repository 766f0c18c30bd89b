//! Completing and indexing a directory of files that belongs to no worktree, and judging whether a checkout can start from it.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use jiff::Timestamp;

use super::changes::WHOLE_INDEX;
use super::command::{Git, fields, path};
use super::{Oid, Repo};
use crate::error::Result;
use crate::{files, text};

impl Repo {
    /// Makes a checkout of `commit`, with a new `index`, out of the files under `top`, which are some of its files.
    pub(crate) fn complete_spare(&self, top: &Path, index: &Path, commit: Oid, was_sparse: bool) -> Result<()> {
        let git = || {
            Git::at(top)
                .env("GIT_DIR", &self.common_dir)
                .env("GIT_WORK_TREE", top)
                .env("GIT_INDEX_FILE", index)
                .args(WHOLE_INDEX)
        };
        git().args(["read-tree", &commit.to_string()]).run()?;
        if was_sparse || !self.writes_files_alike(commit, commit)? {
            // No worktree with these settings takes the files, and with others they would be too few or wrong.
            return files::children(top)?.iter().try_for_each(|child| files::remove(child));
        }
        let (listed, filters) = (git().args(["ls-files", "-z"]).run()?, self.smudge_filters()?);
        let asked = ["check-attr", "--cached", "--stdin", "-z", "eol", "filter", "ident", "working-tree-encoding"];
        let answers = git().args(asked).input(listed.clone()).run()?;
        let mut filtered = HashSet::new();
        for answer in fields(&answers).collect::<Vec<_>>().chunks_exact(3) {
            let converts = match answer[1] {
                b"filter" => filters.iter().any(|name| name.as_bytes() == answer[2]) && filtered.insert(answer[0]),
                _ => !matches!(answer[2], b"unspecified" | b"unset" | b"lf"),
            };
            // It may be its bare blob, which is not what a new worktree has.
            if converts {
                files::remove(&top.join(path(answer[0])))?;
            }
        }
        // What a filter writes may depend on where it runs, so those are left to the worktree.
        let unfiltered = fields(&listed).filter(|name| !filtered.contains(name)).map(path);
        let missing: Vec<_> = unfiltered.filter(|name| !files::exists(&top.join(name))).collect();
        if !missing.is_empty() {
            git().args(["checkout-index", "--quiet", "--stdin", "-z"]).input_paths(&missing).attempt()?;
            // Git trusts no file that is as new as the index.
            let earlier = Timestamp::now().as_second() - 2;
            missing.iter().for_each(|name| drop(files::set_time(&top.join(name), earlier)));
        }
        // A file with the wrong execute bit stays stale, and so is written again, whatever the user's git overlooks.
        git()
            .args(["-c", "core.fileMode=true", "update-index", "-q", "--ignore-missing", "--refresh"])
            .attempt()
            .map(drop)
    }

    /// A digest of what decides, outside of any commit, how a checkout writes files.
    pub(crate) fn conversions(&self) -> Result<String> {
        let global = self.users_file("core.attributesfile", "attributes")?;
        // Git too skips one that it cannot read.
        let attributes = [global, Some(self.common_dir.join("info/attributes"))].map(|file| fs::read(file?).ok());
        Ok(text::digest(serde_json::to_vec(&(self.smudge_filters()?, attributes))?))
    }

    /// Whether files that were right for `old` are, where their blobs agree, right for `new` too.
    pub(crate) fn writes_files_alike(&self, old: Oid, new: Oid) -> Result<bool> {
        let converts_line_ends =
            self.setting("core.autocrlf")?.is_some_and(|value| value != "input") && self.is_true("core.autocrlf")?;
        if converts_line_ends || self.setting("core.eol")? == Some("crlf") || self.has_settings_by_worktree()? {
            return Ok(false);
        }
        Ok(old == new
            || (self.has_commit(old)
                && !self.changed_paths(&[(old, new)])?.concat().iter().any(|path| path.ends_with(".gitattributes"))))
    }
}
