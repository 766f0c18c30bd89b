//! Reading the entries of trees, and making commits that differ from another in a few of them.

use std::path::PathBuf;

use super::changes::WHOLE_INDEX;
use super::command::{fields, path};
use super::{Oid, Repo, diff};
use crate::error::{Kind, Result, bail};
use crate::files;

/// What a tree has at one path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct TreeEntry {
    mode: u32,
    pub(crate) id: Oid,
}

/// One path that differs between two commits, with what each has there.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct EntryChange {
    pub(crate) path: PathBuf,
    pub(crate) old: Option<TreeEntry>,
    pub(crate) new: Option<TreeEntry>,
}

impl TreeEntry {
    pub(super) fn new(mode: u32, id: Oid) -> TreeEntry {
        TreeEntry { mode, id }
    }

    pub(super) fn has_type_of(self, other: TreeEntry) -> bool {
        self.mode & 0o170000 == other.mode & 0o170000
    }

    /// As `git update-index -z --index-info` reads it.
    pub(super) fn index_info(self, path: &std::path::Path) -> Vec<u8> {
        [format!("{:o} {}\t", self.mode, self.id).as_bytes(), path.as_os_str().as_encoded_bytes(), b"\0"].concat()
    }

    pub(super) fn with_id(self, id: Oid) -> TreeEntry {
        TreeEntry { id, ..self }
    }

    pub(super) fn parse(mode: &str, id: &str) -> Result<Option<TreeEntry>> {
        let entry = TreeEntry { mode: u32::from_str_radix(mode, 8)?, id: id.parse()? };
        Ok(Some(entry).filter(|entry| entry.mode != 0))
    }

    pub(crate) fn is_file(self) -> bool {
        self.mode & 0o170000 == 0o100000
    }

    pub(crate) fn is_tree(self) -> bool {
        self.mode == 0o40000
    }

    /// Whether it names the commit of a submodule.
    pub(crate) fn is_gitlink(self) -> bool {
        self.mode == 0o160000
    }
}

impl Repo {
    /// For each pair `(old, new)`, the entries that differ.
    pub(crate) fn entry_changes(&self, pairs: &[(Oid, Oid)]) -> Result<Vec<Vec<EntryChange>>> {
        self.diff_files(pairs).map_or_else(|| self.entry_changes_by_git(pairs), Ok)
    }

    pub(super) fn entry_changes_by_git(&self, pairs: &[(Oid, Oid)]) -> Result<Vec<Vec<EntryChange>>> {
        let mut all: Vec<Vec<EntryChange>> = Vec::new();
        let listed = self.diff_tree().args(["--raw", "-z"]).input(diff::pair_lines(pairs)).run()?;
        let mut fields = fields(&listed);
        while let Some(field) = fields.next() {
            let Some(about) = str::from_utf8(field)?.strip_prefix(':') else {
                all.push(Vec::new());
                continue;
            };
            let (&[old_mode, new_mode, old, new, _], Some(changes), Some(name)) =
                (about.split(' ').collect::<Vec<_>>().as_slice(), all.last_mut(), fields.next())
            else {
                bail!(Kind::Git.because(format!("git diff-tree printed '{about}'")));
            };
            let (old, new) = (TreeEntry::parse(old_mode, old)?, TreeEntry::parse(new_mode, new)?);
            changes.push(EntryChange { path: path(name), old, new });
        }
        Ok(all)
    }

    /// Every file, link and submodule of a commit.
    pub(crate) fn entries_of(&self, commit: Oid) -> Result<Vec<(PathBuf, TreeEntry)>> {
        let listed = self.git().args(["ls-tree", "-r", "-z", "--full-tree", &commit.to_string()]).run()?;
        let parse = |line: &[u8]| {
            let (about, name) = line.split_at(line.iter().position(|&byte| byte == b'\t')?);
            let mut words = str::from_utf8(about).ok()?.split(' ');
            Some((path(&name[1..]), TreeEntry::parse(words.next()?, words.nth(1)?).ok()??))
        };
        Ok(fields(&listed).filter_map(parse).collect())
    }

    /// What the commit has at `path`, which is the whole tree if that is empty.
    pub(crate) fn entry_at(&self, commit: Oid, path: &std::path::Path) -> Result<Option<TreeEntry>> {
        let objects = self.objects();
        let tree = objects.find_commit(commit.0)?.tree()?;
        if path.as_os_str().is_empty() {
            return Ok(Some(TreeEntry { mode: 0o40000, id: Oid(tree.id) }));
        }
        let found = tree.lookup_entry_by_path(path)?;
        Ok(found.map(|entry| TreeEntry { mode: entry.mode().value().into(), id: Oid(entry.object_id()) }))
    }

    pub(crate) fn content_of(&self, entry: TreeEntry) -> Result<Vec<u8>> {
        match self.objects().try_find_object(entry.id.0)? {
            Some(blob) => Ok(blob.detach().data),
            // In a partial clone, git fetches it.
            None => self.git().args(["cat-file", "blob", &entry.id.to_string()]).run(),
        }
    }

    /// An entry with the mode of `like`, and other content.
    pub(crate) fn entry_with_content(&self, like: TreeEntry, content: &[u8]) -> Result<TreeEntry> {
        Ok(TreeEntry { id: Oid(self.objects().write_blob(content)?.detach()), ..like })
    }

    /// The tree of `commit`, which may be a tree itself, with these paths replaced, or with no entry removed.
    pub(crate) fn tree_with(&self, commit: Oid, edits: &[(PathBuf, Option<TreeEntry>)]) -> Result<Oid> {
        let scratch = files::scratch_directory()?;
        let without_hooks = self.without_hooks()?;
        let git =
            || self.git().env("GIT_INDEX_FILE", scratch.path().join("index")).args(WHOLE_INDEX).args(&without_hooks);
        let mut edits = edits.to_vec();
        // Removals first, as a file may take the place of a directory.
        edits.sort_by_key(|(_, entry)| entry.is_some());
        let line = |(path, entry): &(PathBuf, Option<TreeEntry>)| {
            entry.unwrap_or(TreeEntry { mode: 0, id: commit }).index_info(path)
        };
        git().args(["read-tree", &commit.to_string()]).run()?;
        git()
            .args(["update-index", "-z", "--index-info"])
            .input(edits.iter().flat_map(line).collect::<Vec<_>>())
            .run()?;
        Oid::from_hex(&git().args(["write-tree", "--missing-ok"]).run()?)
    }

    /// Each match of a regular expression in those text files of `commit` that the `patterns` name.
    pub(crate) fn matches_in(&self, commit: Oid, expression: &str, patterns: &[String]) -> Result<Vec<String>> {
        let options =
            ["--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules", "-hoIE", "-e", expression];
        let found = self.git().arg("grep").args(options).args([&commit.to_string(), "--"]).args(patterns).answer()?;
        Ok(String::from_utf8_lossy(&found.unwrap_or_default()).lines().map(str::to_owned).collect())
    }
}

impl super::Checkout {
    pub(crate) fn committed_directories(&self) -> Result<Vec<PathBuf>> {
        self.git().args(["ls-tree", "-r", "-d", "--name-only", "-z", "HEAD"]).paths()
    }
}
