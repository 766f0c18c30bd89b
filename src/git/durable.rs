//! Getting objects and refs onto the disk. By default git syncs neither loose objects nor refs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Oid, Repo};
use crate::error::Result;
use crate::files::sync;

impl Repo {
    /// Syncs the objects that `tips` reach and `known` do not. Git has synced those that are in packs.
    pub(crate) fn sync_objects(&self, tips: &[Oid], known: &[Oid]) -> Result<()> {
        sync::files(&self.loose_objects(tips, known)?)
    }

    pub(super) fn loose_objects(&self, tips: &[Oid], known: &[Oid]) -> Result<Vec<PathBuf>> {
        let (objects, new) = (self.common_dir.join("objects"), self.new_objects(tips, known));
        let ids = new.map_or_else(|| self.new_objects_by_git(tips, known), Ok)?.into_iter().map(String::from);
        Ok(ids.map(|id| objects.join(&id[..2]).join(&id[2..])).collect())
    }

    /// Those that `tips` reach and `known` do not, and perhaps some others. `None` leaves it to git.
    pub(super) fn new_objects(&self, tips: &[Oid], known: &[Oid]) -> Option<Vec<Oid>> {
        // With nothing known, the walk would take in the whole history.
        let commits = (tips.is_empty() || !known.is_empty()).then(|| self.graph(tips, known).ok())??;
        let pairs = commits.commits().map(|commit| Some((*commits.parents(commit).first()?, commit)));
        let entries = self.diff_trees(&pairs.collect::<Option<Vec<_>>>()?)?.concat().into_iter();
        let mut ids = BTreeSet::from_iter(entries.filter_map(|change| Some(change.new?.id)));
        for commit in commits.commits() {
            ids.extend([commit, self.commit(commit).ok()?.tree]);
        }
        Some(ids.into_iter().collect())
    }

    pub(super) fn new_objects_by_git(&self, tips: &[Oid], known: &[Oid]) -> Result<Vec<Oid>> {
        let revisions = tips.iter().map(|tip| format!("{tip}\n")).chain(known.iter().map(|tip| format!("^{tip}\n")));
        // A partial clone must not fetch what it lacks.
        let git =
            self.git().args(["rev-list", "--objects", "--no-object-names", "--missing=allow-promisor", "--stdin"]);
        git.input(revisions.collect::<String>()).text()?.lines().map(str::parse).collect()
    }

    /// Syncs refs that were just written, given by their full names.
    pub(crate) fn sync_refs(&self, names: &[String]) -> Result<()> {
        if self.reftable {
            return sync::files(&crate::files::children(&self.common_dir.join("reftable"))?);
        }
        sync::files(&Vec::from_iter(names.iter().map(|name| self.common_dir.join(name))))
    }

    /// The loose objects that a power cut has left empty. Git takes each for present, and so never writes it again.
    pub(crate) fn empty_objects(&self) -> Vec<PathBuf> {
        let is_fan = |entry: &walkdir::DirEntry| entry.depth() != 1 || entry.file_name().len() == 2;
        let walk = walkdir::WalkDir::new(self.common_dir.join("objects")).max_depth(2).into_iter().filter_entry(is_fan);
        let is_object = |entry: &walkdir::DirEntry| {
            entry.depth() == 2 && entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_hexdigit)
        };
        let is_empty = |entry: &walkdir::DirEntry| entry.metadata().is_ok_and(|found| found.len() == 0);
        walk.flatten().filter(is_object).filter(is_empty).map(walkdir::DirEntry::into_path).collect()
    }
}
