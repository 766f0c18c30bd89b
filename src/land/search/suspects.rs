//! Which files a failing run's output names.

use std::collections::HashSet;

/// The words of an output that could be paths.
pub(crate) struct NamedFiles<'a> {
    output: &'a str,
    words: HashSet<&'a str>,
    /// Each word from after each of its slashes, as a tool may print a path from further up.
    endings: HashSet<&'a str>,
}

fn endings(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[slash + 1..])
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || "\"'`:,;()<>=|".contains(c)
}

impl<'a> NamedFiles<'a> {
    pub(crate) fn in_output(output: &'a str) -> NamedFiles<'a> {
        let words = output.split(is_separator).map(|word| word.trim_start_matches("./").trim_end_matches('.'));
        let words: HashSet<_> = words.flat_map(|word| [word, word.trim_matches(['[', ']'])]).collect();
        NamedFiles { output, endings: words.iter().flat_map(|word| endings(word)).collect(), words }
    }

    /// `path` is from the top of the worktree. A tool that runs further down prints only its end.
    pub(crate) fn has(&self, path: &str) -> bool {
        self.words.contains(path)
            || self.endings.contains(path)
            || endings(path).any(|ending| self.words.contains(ending))
            || (path.contains(is_separator) && self.output.contains(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_found_as_tools_print_them() {
        for (output, path) in [
            ("  --> src/land/mod.rs:12:5", "src/land/mod.rs"),
            ("  --> src/lib.rs:1:1", "crates/core/src/lib.rs"),
            ("File \"/cache/check/app/views.py\", line 3", "app/views.py"),
            ("FAILED tests/test_a.py::test_one - assert", "tests/test_a.py"),
            ("at run (file:///cache/check/lib/a.js:3:9)", "lib/a.js"),
            ("./util.go:4:2: undefined", "pkg/util.go"),
            ("[ERROR] cannot read docs/my notes.md.", "docs/my notes.md"),
            ("app/[id]/page.tsx(3,1): error", "app/[id]/page.tsx"),
        ] {
            assert!(NamedFiles::in_output(output).has(path), "{output}");
        }
    }

    #[test]
    fn a_part_of_a_name_or_another_directory_is_no_match() {
        let named = NamedFiles::in_output("bad13 src/land/mod.rs:3");
        assert!(!["bad1", "ad13", "src/git/mod.rs"].iter().any(|path| named.has(path)));
    }
}
