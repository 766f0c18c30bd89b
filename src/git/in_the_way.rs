//! Finding the user's files that a change of a checkout would replace.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::command::{fields, path};
use super::{Change, Checkout, Oid, Repo};
use crate::error::Obstacle;
use crate::error::{Kind, Result, bail};
use crate::{files, text};

impl Repo {
    /// The user's files, whether edited, staged, untracked or ignored, that a move from `old` to `new` would replace.
    pub(crate) fn in_the_way(&self, checkout: &Checkout, old: Oid, new: Oid) -> Result<Vec<PathBuf>> {
        self.in_the_way_of(checkout, &self.changes(&[(old, new)])?.concat())
    }

    pub(super) fn in_the_way_of(&self, checkout: &Checkout, changes: &[Change]) -> Result<Vec<PathBuf>> {
        let touched: BTreeSet<&Path> = changes.iter().map(|change| change.path.as_path()).collect();
        let overlaps = |path: &PathBuf| {
            let is_above = touched.range(path.as_path()..).next().is_some_and(|below| below.starts_with(path));
            is_above || path.ancestors().any(|above| touched.contains(above))
        };
        let mut found = BTreeSet::from_iter(checkout.untracked_in_the_way_of(changes)?);
        if !self.is_unedited_around(checkout, &Vec::from_iter(touched.iter().copied())) {
            let (edited, hidden) = rayon::join(|| checkout.tracked_edits(), || checkout.hidden_edits());
            found.extend(edited?.into_iter().chain(hidden?).filter(overlaps));
        }
        Ok(found.into_iter().collect())
    }
}

impl Checkout {
    pub(super) fn untracked_in_the_way_of(&self, changes: &[Change]) -> Result<Vec<PathBuf>> {
        let mut deleted: HashMap<String, Vec<PathBuf>> = HashMap::new();
        for change in changes.iter().filter(|change| change.is_deleted) {
            deleted.entry(text::folded(&change.path.to_string_lossy())).or_default().push(self.path.join(&change.path));
        }
        // Where case is folded, a file that is renamed by case alone is found under its new name too.
        let is_deleted = |name: &Path| {
            let mut alike = deleted.get(&text::folded(&name.to_string_lossy())).into_iter().flatten();
            alike.any(|file| files::is_same_place(file, &self.path.join(name)))
        };
        let mut found = BTreeSet::new();
        // Without a word, git would overwrite an ignored file, and delete a whole submodule that becomes a file.
        let replaces_directory =
            |change: &Change| change.is_retyped && files::is_real_directory(&self.path.join(&change.path));
        for added in changes.iter().filter(|change| change.is_added || replaces_directory(change)) {
            let above: Vec<_> = added.path.ancestors().skip(1).filter(|above| !above.as_os_str().is_empty()).collect();
            let file_above = above.into_iter().rev().find(|above| !files::is_real_directory(&self.path.join(above)));
            let top = self.path.join(file_above.unwrap_or(&added.path));
            if files::exists(&top) {
                for entry in walkdir::WalkDir::new(top).follow_root_links(false) {
                    let entry = entry?;
                    let name = entry.path().strip_prefix(&self.path)?;
                    if !entry.file_type().is_dir() && !is_deleted(name) {
                        found.insert(name.to_owned());
                    }
                }
            }
        }
        Ok(found.into_iter().collect())
    }

    /// Refuses unresolved conflicts, as `git stash pop` leaves them: with any, git moves no file.
    fn tracked_edits(&self) -> Result<Vec<PathBuf>> {
        let status = ["status", "--porcelain", "-z", "--untracked-files=no", "--ignore-submodules=all", "--no-renames"];
        let listed = self.git().args(status).run()?;
        let entries = || fields(&listed).filter_map(|entry| entry.split_at_checked(3));
        let unmerged = entries().filter(|(code, _)| code.contains(&b'U') || matches!(*code, b"AA " | b"DD "));
        let unmerged: Vec<_> = unmerged.map(|(_, name)| String::from_utf8_lossy(name)).collect();
        if !unmerged.is_empty() {
            let message = format!("{} has unresolved conflicts: {}", self.path.display(), text::list(unmerged));
            bail!(
                Kind::Refused
                    .because(message)
                    .hint("resolve them and `git add` them there, then try again")
                    .owing_to(Obstacle::TargetInUse)
            );
        }
        Ok(entries().map(|(_, name)| path(name)).collect())
    }
}
