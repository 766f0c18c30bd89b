//! Indexing a directory of files that belongs to no worktree, and judging whether a checkout can start from it.

use std::fs;
use std::path::Path;

use super::changes::WHOLE_INDEX;
use super::command::{Git, fields, path};
use super::{Oid, Repo};
use crate::error::Result;
use crate::{files, text};

impl Repo {
    /// Writes a new `index` of `commit` for the files under `top`, each of which is exactly its blob.
    pub(crate) fn index_spare(&self, top: &Path, index: &Path, commit: Oid) -> Result<()> {
        let git = || {
            Git::at(top)
                .env("GIT_DIR", &self.common_dir)
                .env("GIT_WORK_TREE", top)
                .env("GIT_INDEX_FILE", index)
                .args(WHOLE_INDEX)
        };
        git().args(["read-tree", &commit.to_string()]).run()?;
        // A checkout would have converted these, so their blobs are not what a new worktree has.
        let asked = ["check-attr", "--cached", "--stdin", "-z", "eol", "filter", "ident", "working-tree-encoding"];
        let answers = git().args(asked).input(git().args(["ls-files", "-z"]).run()?).run()?;
        let filters = self.smudge_filters()?;
        for answer in fields(&answers).collect::<Vec<_>>().chunks_exact(3) {
            let converts = match answer[1] {
                b"filter" => filters.iter().any(|name| name.as_bytes() == answer[2]),
                _ => !matches!(answer[2], b"unspecified" | b"unset" | b"lf"),
            };
            if converts {
                files::remove(&top.join(path(answer[0])))?;
            }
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
