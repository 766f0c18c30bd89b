//! Every value that the target has had in one repository.

use std::collections::BTreeSet;
use std::fs;

use super::{BROKEN, MARKER};
use crate::support::World;

pub(super) struct History {
    git_dir: &'static str,
    values: BTreeSet<String>,
    /// The present value comes first.
    ancestors: Vec<String>,
    lines: Vec<Line>,
}

/// A marker or a flaw.
struct Line {
    commit: String,
    text: String,
}

impl History {
    pub(super) fn read(world: &World, git_dir: &'static str) -> History {
        let git = |arguments: &[&str]| world.command("git").args(["--git-dir", git_dir]).args(arguments);
        let list = |arguments| Vec::from_iter(git(arguments).ok().stdout.lines().map(str::to_owned));
        let ancestors = list(&["rev-list", "main"]);
        let mut values =
            BTreeSet::from_iter(match fs::read_to_string(world.main.join(git_dir).join("logs/refs/heads/main")) {
                // This log is written before the ref, so a kill can leave a new value in it that never came to be.
                Ok(log) => log.lines().filter_map(|entry| entry.split(' ').next()).map(str::to_owned).collect(),
                Err(_) => list(&["rev-list", "--walk-reflogs", "main"]),
            });
        values.retain(|value| value.bytes().any(|digit| digit != b'0'));
        assert!(!values.is_empty() || ancestors.len() == 1, "{git_dir} has no log of its target");
        values.insert(ancestors[0].clone());

        let pattern = format!("^({MARKER}|{BROKEN}|<<<<<<<|=======|>>>>>>>)");
        let found = git(&["grep", "-E", &pattern]).args(&values).run();
        assert!(matches!(found.code, Some(0 | 1)), "{found:?}");
        let parse = |line: &str| {
            let (commit, rest) = line.split_once(':').unwrap();
            Line { commit: commit.to_owned(), text: rest.split_once(':').unwrap().1.to_owned() }
        };
        History { git_dir, values, ancestors, lines: found.stdout.lines().map(parse).collect() }
    }

    /// The commits and markers that the target had and no longer has, apart from those of `undone` values.
    pub(super) fn losses(&self, undone: &[String]) -> Vec<String> {
        let markers_of = |holds: &dyn Fn(&String) -> bool| {
            let markers = self.lines.iter().filter(|line| line.text.starts_with(MARKER) && holds(&line.commit));
            BTreeSet::from_iter(markers.map(|line| &line.text))
        };
        let (once, now) =
            (markers_of(&|value| !undone.contains(value)), markers_of(&|value| *value == self.ancestors[0]));
        let commits = self.values.iter().filter(|value| !undone.contains(value) && !self.ancestors.contains(value));
        commits.chain(once.difference(&now).copied()).map(|lost| format!("{} lost {lost}", self.git_dir)).collect()
    }

    pub(super) fn unchecked(&self, passed: &str) -> Vec<String> {
        let unchecked = self.values.iter().filter(|value| !passed.contains(*value));
        unchecked.map(|value| format!("{} was at {value}", self.git_dir)).collect()
    }

    /// What fails the check, and conflict markers.
    pub(super) fn flaws(&self) -> Vec<String> {
        let flaws = self.lines.iter().filter(|line| !line.text.starts_with(MARKER));
        flaws.map(|line| format!("{} had `{}` at {}", self.git_dir, line.text, line.commit)).collect()
    }
}
