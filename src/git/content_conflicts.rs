//! A merge's conflicts in the contents of files, and settling one without markers.

use std::path::PathBuf;

use super::command::path;
use super::merge::Merger;
use super::trees::TreeEntry;
use super::{Checkout, Oid, Repo};
use crate::error::{Context, Result};
use crate::files::{self, Access};

/// A file that both sides have, each with its own content.
#[derive(Debug, Clone)]
pub(crate) struct ContentConflict {
    pub(crate) path: PathBuf,
    /// `None` if both sides added it.
    base: Option<TreeEntry>,
    pub(crate) ours: TreeEntry,
    theirs: TreeEntry,
}

/// Whose lines stay where both sides changed the same ones.
#[derive(Clone, Copy)]
pub(crate) enum Keep {
    Both,
    Ours,
}

impl Merger<'_> {
    /// The merged tree, with markers, and its conflicts. `None` if one is of another kind, as over a deletion.
    pub(crate) fn content_conflicts(&mut self, ours: Oid, theirs: Oid) -> Result<Option<(Oid, Vec<ContentConflict>)>> {
        let git = self.git_with_attributes_of(ours)?.args(["merge-tree", "--write-tree", "--messages", "-z"]);
        let output = git.args([ours.to_string(), theirs.to_string()]).attempt()?.stdout;
        let mut fields = output.split(|&byte| byte == 0);
        // A merge driver's output comes before the tree's id.
        let first = fields.next().unwrap_or_default();
        let tree = Oid::from_hex(&first[first.len().saturating_sub(ours.0.kind().len_in_hex())..])?;

        let mut stages: indexmap::IndexMap<PathBuf, [Option<TreeEntry>; 3]> = Default::default();
        for field in fields.by_ref().take_while(|field| !field.is_empty()) {
            let tab = field.iter().position(|&byte| byte == b'\t').context("git merge-tree listed no path")?;
            let &[mode, id, stage] = str::from_utf8(&field[..tab])?.split(' ').collect::<Vec<_>>().as_slice() else {
                return Ok(None);
            };
            let sides = stages.entry(path(&field[tab + 1..])).or_default();
            *sides.get_mut(stage.parse::<usize>()?.wrapping_sub(1)).context("git merge-tree listed no stage")? =
                TreeEntry::parse(mode, id)?;
        }
        // Each message is a count, so many paths, a type and a text. Some conflicts show only here.
        while let Some(count) = fields.next().and_then(|count| str::from_utf8(count).ok()?.parse().ok()) {
            let (kind, _text) = (fields.nth(count).unwrap_or_default(), fields.next());
            if kind.starts_with(b"CONFLICT") && ![&b"CONFLICT (contents)"[..], b"CONFLICT (binary)"].contains(&kind) {
                return Ok(None);
            }
        }
        let conflict = |(path, [base, ours, theirs]): (PathBuf, [Option<TreeEntry>; 3])| {
            let (ours, theirs) = ours.zip(theirs).filter(|(ours, theirs)| ours.is_file() && theirs.is_file())?;
            Some(ContentConflict { path, base, ours, theirs })
        };
        Ok(stages.into_iter().map(conflict).collect::<Option<_>>().map(|conflicts| (tree, conflicts)))
    }
}

/// `ours` without the one run of lines that `theirs` has removed from `base`, if `ours` has that exactly once.
fn without_removed([base, ours, theirs]: [&[u8]; 3]) -> Option<Vec<u8>> {
    let [base, mut ours, theirs] =
        [base, ours, theirs].map(|text| Vec::from_iter(text.split_inclusive(|&byte| byte == b'\n')));
    let start = base.iter().zip(&theirs).take_while(|(one, other)| one == other).count();
    let length = base
        .len()
        .checked_sub(theirs.len())
        .filter(|&length| length > 0 && base[start + length..] == theirs[start..])?;
    let places = ours.windows(length).enumerate().filter(|(_, lines)| *lines == &base[start..start + length]);
    let &[place] = places.map(|(place, _)| place).collect::<Vec<_>>().as_slice() else { return None };
    ours.drain(place..place + length);
    Some(ours.concat())
}

impl Repo {
    /// Our file, less the lines that their side has removed. `None` if that side did more, or their place is unclear.
    pub(crate) fn without_removed_lines(&self, conflict: &ContentConflict) -> Result<Option<TreeEntry>> {
        let Some(base) = conflict.base else { return Ok(None) };
        let (base, ours, theirs) =
            (self.content_of(base)?, self.content_of(conflict.ours)?, self.content_of(conflict.theirs)?);
        without_removed([&base, &ours, &theirs])
            .map(|content| self.entry_with_content(conflict.ours, &content))
            .transpose()
    }

    /// The file with the changes of both sides. `None` if it is no text.
    pub(crate) fn merge_lines(&self, conflict: &ContentConflict, keep: Keep) -> Result<Option<TreeEntry>> {
        let scratch = files::scratch_directory()?;
        let flag = match keep {
            Keep::Both => "--union",
            Keep::Ours => "--ours",
        };
        let mut git = self.git().args(["-c", "merge.conflictStyle=merge", "merge-file", "--stdout", flag]);
        for (name, entry) in [("ours", Some(conflict.ours)), ("base", conflict.base), ("theirs", Some(conflict.theirs))]
        {
            let content = entry.map(|entry| self.content_of(entry)).transpose()?.unwrap_or_default();
            if content.contains(&0) {
                return Ok(None);
            }
            files::replace(&scratch.path().join(name), &content, Access::Private)?;
            git = git.arg(scratch.path().join(name));
        }
        self.entry_with_content(conflict.ours, &git.run()?).map(Some)
    }
}

impl Checkout {
    /// Stores the conflict's file as it is here now, as `git add` would.
    pub(crate) fn store_resolution(&self, conflict: &ContentConflict) -> Result<TreeEntry> {
        let id = Oid::from_hex(&self.git().args(["hash-object", "-w", "--"]).arg(&conflict.path).run()?)?;
        Ok(conflict.ours.with_id(id))
    }
}
