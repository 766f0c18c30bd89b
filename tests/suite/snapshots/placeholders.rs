//! Replacing whatever differs between runs, days and machines.

use std::cmp::Reverse;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::support::{World, binaries};

/// Each pattern with its replacement, applied in order.
const RULES: &[(&str, &str)] = &[
    // A path is quoted if the temporary directory has a space in its name: for a shell, then for systemd.
    (r"'(<root>[\w/.-]*)'", "$1"),
    (r#"(=|-C )\\?"([\w=]*<[\w/.:<>-]*)\\?""#, "$1$2"),
    (r"checks/[\w.-]+\.log", "checks/<name>.log"),
    // What follows depends on how far the deletion in the background has come.
    (r"reverses this[ -~]*", "reverses this<disk space>"),
    (r#""(pid|seconds|total_seconds|bytes|trash_bytes|freed_bytes)": \d+"#, r#""$1": <number>"#),
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", "<timestamp>"),
    (r"\d{4}-\d\d-\d\d \d\d:\d\d", "<date and time>"),
    (r"\d{4}-\d\d-\d\d", "<date>"),
    (r"([ (])(\d+m)?\d+s\b", "$1<duration>"),
    (r"[\d.]+ [KMG]iB", "<size>"),
    (r"version \d+\.\d+", "version <version>"),
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "<uuid>"),
];

static COMPILED_RULES: LazyLock<Vec<(Regex, &str)>> =
    LazyLock::new(|| RULES.iter().map(|&(pattern, replacement)| (ascii_regex(pattern), replacement)).collect());
static HEX_ID: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r"\b[0-9a-f]{6,}\b"));
static COLUMN_GAP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([^ \n]) {2,}").unwrap());

fn ascii_regex(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).unwrap()
}

pub(super) struct Placeholders {
    folders: Vec<(String, &'static str)>,
    /// Commits and random ids in the order first seen, so that a snapshot shows which are the same.
    ids: Vec<String>,
}

impl Placeholders {
    pub(super) fn new(world: &World) -> Placeholders {
        let mut folders = vec![
            (world.root.display().to_string(), "<root>"),
            (binaries().display().to_string(), "<binaries>"),
            (binaries().canonicalize().unwrap().display().to_string(), "<binaries>"),
            (world.sh("git --exec-path"), "<git-core>"),
        ];
        // One may be inside another.
        folders.sort_by_key(|(folder, _)| Reverse(folder.len()));
        Placeholders { folders, ids: Vec::new() }
    }

    pub(super) fn apply(&mut self, output: &str) -> String {
        let mut text = output.to_owned();
        for (folder, placeholder) in &self.folders {
            text = text.replace(folder, placeholder);
        }
        for (pattern, replacement) in COMPILED_RULES.iter() {
            text = pattern.replace_all(&text, *replacement).into_owned();
        }
        // Durations and sizes vary in width, and so does the padding of a table that has them.
        if text.contains("  <duration>") || text.contains("<size>") || text.contains("<duration> ago") {
            text = COLUMN_GAP.replace_all(&text, "$1  ").into_owned();
        }
        HEX_ID.replace_all(&text, |found: &Captures| self.label(&found[0])).into_owned()
    }

    /// A commit has the same number in full and abbreviated.
    fn label(&mut self, id: &str) -> String {
        let known = self.ids.iter().position(|known| known.starts_with(id) || id.starts_with(known.as_str()));
        let index = known.unwrap_or_else(|| {
            self.ids.push(id.to_owned());
            self.ids.len() - 1
        });
        let kind = if id.len() >= 40 { "full id" } else { "id" };
        format!("<{kind} {}>", index + 1)
    }
}
