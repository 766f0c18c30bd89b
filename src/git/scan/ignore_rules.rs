//! A checkout's ignore rules. Only the files on the way to an untracked path are read.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;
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
        let case = if folds_case { Case::Fold } else { Case::Sensitive };
        let mut rules = IgnoreRules { top, case, search: Search::default(), read: HashSet::new() };
        for file in [users, repo.common_dir.join("info/exclude")] {
            // Unlike a `.gitignore`, these may be links.
            rules.add(&files::resolve(&file), None)?;
        }
        Some(rules)
    }

    /// Whether `name` or a directory above it is ignored. `None` if only git can tell.
    pub(super) fn cover(&mut self, name: &Path, is_directory: bool) -> Option<bool> {
        let mut part = PathBuf::new();
        for component in name {
            self.read_rules_in(&part)?;
            part.push(component);
            let (bytes, is_directory) = (part.as_os_str().as_encoded_bytes(), is_directory || part != name);
            let rule = self.search.pattern_matching_relative_path(bytes.into(), Some(is_directory), self.case);
            if let Some(rule) = rule.filter(|rule| !rule.pattern.is_negative()) {
                // Git does not fold the case of letters in brackets, and gix does.
                return (self.case == Case::Sensitive || !rule.pattern.text.contains(&b'[')).then_some(true);
            }
        }
        Some(false)
    }

    fn read_rules_in(&mut self, directory: &Path) -> Option<()> {
        if self.read.insert(directory.to_owned()) {
            self.add(&self.top.join(directory).join(".gitignore"), Some(self.top))?;
        }
        Some(())
    }

    fn add(&mut self, file: &Path, top: Option<&Path>) -> Option<()> {
        if files::exists(file) {
            let mut rules = Vec::new();
            files::open_plain(file)?.read_to_end(&mut rules).ok()?;
            // gix and git part ways on a NUL, a tab, or a carriage return that ends no line.
            let is_plain = |line: &[u8]| line.starts_with(b"#") || !line.iter().any(u8::is_ascii_control);
            rules.lines().all(is_plain).then_some(())?;
            self.search.add_patterns_buffer(&rules, file, top, Default::default()).ok()?;
        }
        Some(())
    }
}
