//! Names on a file system that takes several spellings for one, as macOS does with case and accents.

use std::path::PathBuf;

use super::{Branch, Repo};
use crate::error::Result;
use crate::{files, text};

impl Repo {
    fn loose_ref(&self, branch: &Branch) -> PathBuf {
        self.common_dir.join(branch.to_ref())
    }

    /// A loose ref is a file, so `Main` may be `main`.
    pub(crate) fn is_same_branch(&self, one: &Branch, other: &Branch) -> bool {
        one == other || (self.folds_case && files::is_same_place(&self.loose_ref(one), &self.loose_ref(other)))
    }

    /// The real name of a branch that was found under another spelling. Writing to it would rename it.
    pub(crate) fn true_spelling(&self, branch: &Branch) -> Result<Option<Branch>> {
        let given = self.loose_ref(branch);
        let Some(directory) = given.parent().filter(|_| self.folds_case && given.is_file()) else { return Ok(None) };
        let stored = files::children(directory)?.into_iter().find(|child| files::is_same_place(child, &given));
        let name =
            stored.as_ref().and_then(|file| file.strip_prefix(self.common_dir.join("refs/heads")).ok()?.to_str());
        // Git itself composes the accents of the names that it lists.
        let name = name.map(text::composed).filter(|name| *name != text::composed(branch.as_str()));
        name.map(Branch::try_from).transpose()
    }

    /// `name` as git will read it from its arguments.
    pub(crate) fn as_argument(&self, name: &str) -> String {
        let is_composed = !name.is_ascii() && self.is_true("core.precomposeunicode").unwrap_or(false);
        if is_composed { text::composed(name) } else { name.to_owned() }
    }
}
