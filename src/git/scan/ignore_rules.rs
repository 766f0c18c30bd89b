//! A checkout's ignore rules. Only the files on the way to an untracked path are read.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use gix_ignore::Search;
use gix_ignore::glob::pattern::Case;

use crate::files;
use crate::git::Repo;

/// The rules that have been read so far, the weakest first.
pub(super) struct IgnoreRules<'a> {
    top: &'a Path,
    case: Case,
    search: Search,
    read: HashSet<PathBuf>,
}

impl<'a> IgnoreRules<'a> {
    pub(super) fn new(repo: &Repo, top: &'a Path, folds_case: bool) -> Option<IgnoreRules<'a>> {
        let users = repo.users_file("core.excludesfile", "ignore").ok()??;
        // Git takes a relative path from each checkout's top, and expands more than `~/`.
        if !users.is_absolute() {
            return None;
        }
        let search = Search::from_git_dir(&repo.common_dir, Some(users), &mut Vec::new(), Default::default()).ok()?;
        let case = if folds_case { Case::Fold } else { Case::Sensitive };
        Some(IgnoreRules { top, case, search, read: HashSet::new() })
    }

    /// Whether `name` or a directory above it is ignored. `None` if a rule cannot be read.
    pub(super) fn cover(&mut self, name: &Path, is_directory: bool) -> Option<bool> {
        let mut part = PathBuf::new();
        for component in name {
            self.read_rules_in(&part)?;
            part.push(component);
            let (bytes, is_directory) = (part.as_os_str().as_encoded_bytes(), is_directory || part != name);
            let rule = self.search.pattern_matching_relative_path(bytes.into(), Some(is_directory), self.case);
            if rule.is_some_and(|rule| !rule.pattern.is_negative()) {
                return Some(true);
            }
        }
        Some(false)
    }

    fn read_rules_in(&mut self, directory: &Path) -> Option<()> {
        let file = self.top.join(directory).join(".gitignore");
        if self.read.insert(directory.to_owned()) && files::exists(&file) {
            let mut rules = Vec::new();
            files::open_plain(&file)?.read_to_end(&mut rules).ok()?;
            self.search.add_patterns_buffer(&rules, file, Some(self.top), Default::default()).ok()?;
        }
        Some(())
    }
}
