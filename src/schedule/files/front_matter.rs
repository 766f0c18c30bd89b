//! A task file: optional YAML front matter, then the body that the agent gets.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::error::{Failure, Kind, Result, bail};
use crate::reporter::Reporter;
use crate::schedule::task::{DEFAULT_PRIORITY, Task, TaskId};
use crate::text;

const MAX_BYTES: usize = 64 * 1024;
const MAX_DEPTH: usize = 16;
const MAX_ALIASES: usize = 100;
const MAX_NODES: usize = 10_000;

pub(super) const NEEDS: [&str; 3] = ["needs", "depends_on", "blocked_by"];
pub(super) const DRAFT: &str = "boop-draft";
pub(super) const RESEARCH: &str = "boop-research";
const OTHER_KEYS: [&str; 7] = ["priority", "agent", "model", "cancelled", "allow_empty", DRAFT, RESEARCH];

/// Other keys are the user's.
#[derive(Deserialize)]
struct Keys<Needs> {
    #[serde(alias = "depends_on", alias = "blocked_by")]
    needs: Option<Needs>,
    priority: Option<Priority>,
    agent: Option<String>,
    model: Option<String>,
    cancelled: Option<bool>,
    allow_empty: Option<bool>,
    #[serde(rename = "boop-draft")]
    draft: Option<bool>,
    #[serde(rename = "boop-research")]
    research: Option<bool>,
}

/// Outside a fleet this key is the user's, so no value is an error.
#[derive(Deserialize)]
struct RoleKey {
    role: Option<String>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Priority(i64);

impl TryFrom<String> for Priority {
    type Error = String;

    fn try_from(word: String) -> Result<Priority, String> {
        let named = ["critical", "high", "medium", "low"]
            .iter()
            .zip(0..)
            .find(|(name, _)| word.eq_ignore_ascii_case(name))
            .map(|(_, number)| number);
        let number = named.or_else(|| word.trim_start_matches(['P', 'p']).parse().ok());
        number
            .map(Priority)
            .ok_or_else(|| format!("the priority '{word}' is not a whole number, nor critical, high, medium or low"))
    }
}

/// `file` is how messages name it.
pub(super) fn parse(id: TaskId, file: &Path, content: &[u8], reporter: &Reporter) -> Result<Task> {
    let bad =
        |line: usize, message: &str| Kind::InvalidInput.because(format!("{}, line {line}: {message}", file.display()));
    let content = text::unix_text(content);
    let lines: Vec<_> = content.split_inclusive(|&byte| byte == b'\n').collect();
    let Some((opening, closing)) = fences(&lines) else { return Ok(Task::new(id, Some(file.to_owned()), content)) };
    let Some(closing) = closing else {
        bail!(bad(opening + 1, "the front matter is never closed").hint("end it with a line of three dashes"));
    };
    let yaml = lines[opening + 1..closing].concat();
    if yaml.len() > MAX_BYTES {
        bail!(bad(opening + 1, &format!("the front matter is larger than the limit of {} KiB", MAX_BYTES / 1024)));
    }
    let yaml = String::from_utf8_lossy(&yaml);
    let explain = |error: serde_saphyr::Error| -> Failure {
        let line = error.location().map_or(1, |location| location.line() as usize);
        let message = error.without_snippet().to_string();
        bad(opening + 1 + line, &format!("bad front matter: {}", message.split(" at line ").next().unwrap_or_default()))
            .hint("it is YAML, such as `needs: [setup, login]`")
    };
    let Some(keys) = read::<Option<Keys<IgnoredAny>>>(&yaml).map_err(explain)? else {
        return Ok(Task::new(id, Some(file.to_owned()), lines[closing + 1..].concat()));
    };
    warn_of_near_misses(file, &yaml, reporter);
    // Read as text in either shape, so that the id 01 does not become the number 1.
    let needs = match read::<Keys<String>>(&yaml) {
        Ok(one) => Vec::from_iter(one.needs),
        Err(_) => read::<Keys<Vec<String>>>(&yaml).map_err(explain)?.needs.unwrap_or_default(),
    };
    Ok(Task {
        needs: needs.into_iter().filter(|needed| !needed.is_empty()).map(TaskId).collect(),
        priority: keys.priority.map_or(DEFAULT_PRIORITY, |priority| priority.0),
        agent: keys.agent,
        model: keys.model,
        cancelled: keys.cancelled.unwrap_or(false),
        is_draft: keys.draft.unwrap_or(false),
        is_research: keys.research.unwrap_or(false),
        allow_empty: keys.allow_empty.unwrap_or(false),
        role: read::<RoleKey>(&yaml).map_or(Some("(no single word)".to_owned()), |key| key.role),
        ..Task::new(id, Some(file.to_owned()), lines[closing + 1..].concat())
    })
}

/// The line that opens the front matter, if there is any, and the one that closes it.
pub(super) fn fences(lines: &[&[u8]]) -> Option<(usize, Option<usize>)> {
    let first = lines.iter().position(|line| !line.trim_ascii().is_empty());
    let opening = first.filter(|&first| lines[first].trim_ascii() == b"---")?;
    Some((opening, (opening + 1..lines.len()).find(|&at| matches!(lines[at].trim_ascii_end(), b"---" | b"..."))))
}

/// A misspelt `needs` would pass for a key of the user's, and start the task too early.
fn warn_of_near_misses(file: &Path, yaml: &str, reporter: &Reporter) {
    for key in read::<BTreeMap<String, IgnoredAny>>(yaml).unwrap_or_default().into_keys() {
        let is_near = |known: &&str| strsim::damerau_levenshtein(&key.to_lowercase(), known) <= 1;
        if let Some(known) = NEEDS.into_iter().chain(OTHER_KEYS).find(is_near).filter(|known| *known != key) {
            reporter.warn_once(format!("{}: boop ignores the key '{key}'; its own is '{known}'", file.display()));
        }
    }
}

pub(super) fn read<T: DeserializeOwned>(yaml: &str) -> Result<T, serde_saphyr::Error> {
    let budget = serde_saphyr::budget! { max_depth: MAX_DEPTH, max_aliases: MAX_ALIASES, max_nodes: MAX_NODES };
    serde_saphyr::from_str_with_options(yaml, serde_saphyr::options! { budget: budget })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parsed(content: &str) -> Result<Task> {
        parse(TaskId("t".to_owned()), Path::new("t.md"), content.as_bytes(), &Reporter::silent())
    }

    #[test]
    fn needs_has_three_spellings_and_two_shapes() {
        for (yaml, expected) in [
            ("needs: [01, b]", &["01", "b"][..]),
            ("depends_on: 1.10", &["1.10"]),
            ("blocked_by:\n  - a\nown: {k: [1]}", &["a"]),
            ("needs:", &[]),
            ("# none", &[]),
            ("", &[]),
        ] {
            let task = parsed(&format!("---\n{yaml}\n---\nbody\n---\nmore")).unwrap();
            assert_eq!(task.needs.iter().map(|id| id.0.as_str()).collect::<Vec<_>>(), expected, "{yaml}");
            assert_eq!(task.body, b"body\n---\nmore");
        }
    }

    #[test]
    fn an_error_has_the_line_of_the_file() {
        let deep = format!("own: {}{}", "[".repeat(40), "]".repeat(40));
        let aliases = format!("own: [&a x{}]", ", *a".repeat(200));
        for yaml in ["priority: soon", "needs: {a: b}", "cancelled: 7", "agent: [", "needs: [a]]", &deep, &aliases] {
            let error = parsed(&format!("\n---\nmodel: m\n{yaml}\n---\nbody")).unwrap_err().to_string();
            assert!(error.starts_with("t.md, line 4: ") || yaml.ends_with('['), "{yaml}: {error}");
        }
    }

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]

        #[test]
        fn how_a_file_was_saved_makes_no_difference(content in "(---\n|---\n|needs: a\n|priority: 1\n|\n|é\n|: \\[\n){0,6}") {
            let summary = |task: Result<Task>| task.map(|task| (task.needs, task.priority, task.identity.digest)).map_err(|error| error.to_string());
            let on_windows = format!("\u{feff}{}", content.replace('\n', "\r\n"));
            prop_assert_eq!(summary(parsed(&on_windows)), summary(parsed(&content)));
        }
    }
}
