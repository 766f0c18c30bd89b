//! Keeping the values of `.env` files and of `agent.pass-env` out of the text that boop passes on.

use std::cmp::Reverse;
use std::io::Read;
use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{env_file, seed};
use crate::config::{self, VariableName};
use crate::error::Result;
use crate::git::Repo;
use crate::store::{Name, RecordDir, Store, Worktree, document};
use crate::workspace::Workspace;
use crate::{files, text};

/// A shorter value is too likely to be an ordinary word or number.
const SHORTEST: usize = 8;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// The secrets of one worktree.
#[derive(Default)]
pub(crate) struct Secrets {
    /// Each way in which one may be printed, with the name that stands for it.
    forms: Vec<(String, String)>,
    passed: PassedSecrets,
}

/// `secrets.json`: enough to recognise what workers were passed, for a shell that lacks those variables.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct PassedSecrets {
    fingerprints: Vec<Fingerprint>,
}

impl document::Document for PassedSecrets {
    const VERSION: u64 = 1;
}

/// Finds a value without holding it.
#[derive(PartialEq, Serialize, Deserialize)]
struct Fingerprint {
    name: String,
    /// Its first two letters, so that few places need hashing.
    start: String,
    bytes: usize,
    digest: String,
}

/// Notes the values of `pass_env` that a worker is about to get.
pub(crate) fn remember(store: &Store, name: &Name, pass_env: &[VariableName]) -> Result<()> {
    let forms = forms_of(passed(pass_env));
    if forms.is_empty() {
        return Ok(());
    }
    let file = store.record_dir(name).secrets();
    let mut known: PassedSecrets = document::read_or_report(&file, &store.reporter)?.unwrap_or_default();
    for (form, name) in forms {
        let new =
            Fingerprint { name, start: form.chars().take(2).collect(), bytes: form.len(), digest: text::digest(&form) };
        if !known.fingerprints.contains(&new) {
            known.fingerprints.push(new);
        }
    }
    document::write(&file, &known)
}

impl Secrets {
    pub(crate) fn of(workspace: &Workspace, worktree: &Worktree) -> Secrets {
        Secrets::find(&workspace.repo, worktree, &workspace.config.agent.pass_env)
    }

    pub(crate) fn find(repo: &Repo, worktree: &Worktree, pass_env: &[VariableName]) -> Secrets {
        Secrets::with_record_in(&Store::of(repo).record_dir(&worktree.name), repo, worktree, pass_env)
    }

    /// Like [`Secrets::find`], also for a worktree in the trash.
    pub(crate) fn with_record_in(
        record_dir: &RecordDir,
        repo: &Repo,
        worktree: &Worktree,
        pass_env: &[VariableName],
    ) -> Secrets {
        // The agent may have changed its copy after reading it.
        let copies = worktree.seeded.iter().filter(|path| seed::is_env_file(path));
        let files = copies.flat_map(|path| [worktree.path.join(path), files::resolve(&repo.main_or_root().join(path))]);
        let own = worktree.variables();
        let in_files = files.flat_map(|file| assignments_in(&file)).filter(|(key, _)| !own.contains_key(key));
        let remembered = document::read(&record_dir.secrets());
        Secrets {
            forms: forms_of(in_files.chain(passed(pass_env))),
            passed: remembered.ok().flatten().unwrap_or_default(),
        }
    }

    pub(crate) fn is_any_in(&self, text: &str) -> bool {
        self.mask(text) != text
    }

    /// The text with `[$NAME]` in place of each secret. Call it before the text is shortened.
    pub(crate) fn mask(&self, text: &str) -> String {
        let mut found = Vec::new();
        for (form, name) in &self.forms {
            found.extend(text.match_indices(form).map(|(at, _)| (at, Reverse(at + form.len()), name)));
        }
        for Fingerprint { name, start, bytes, digest } in &self.passed.fingerprints {
            let places = text.char_indices().map(|(at, _)| at).filter(|at| text[*at..].starts_with(start));
            let is_it = |at: &usize| text.get(*at..at + bytes).is_some_and(|form| text::digest(form) == *digest);
            found.extend(places.filter(is_it).map(|at| (at, Reverse(at + bytes), name)));
        }
        found.sort();
        let (mut masked, mut done) = (String::new(), 0);
        for (from, Reverse(to), name) in found {
            if to > done {
                masked += &format!("{}[${name}]", &text[done..from.max(done)]);
                done = to;
            }
        }
        masked + &text[done..]
    }
}

fn passed(pass_env: &[VariableName]) -> impl Iterator<Item = (String, String)> {
    pass_env.iter().filter_map(|name| Some((name.0.clone(), config::variable(&name.0)?)))
}

fn forms_of(variables: impl Iterator<Item = (String, String)>) -> Vec<(String, String)> {
    let mut forms = IndexMap::new();
    for (name, value) in variables {
        let unescaped = value.replace("\\n", "\n").replace("\\\"", "\"").replace("\\\\", "\\");
        // Text is cut into lines on its way, so each line of a key file counts by itself.
        for line in value.lines().chain(unescaped.lines()).map(str::trim) {
            if line.chars().count() >= SHORTEST {
                let in_json = serde_json::Value::from(line).to_string();
                forms.extend([line, &in_json[1..in_json.len() - 1]].map(|form| (form.to_owned(), name.clone())));
            }
        }
    }
    forms.into_iter().collect()
}

fn assignments_in(file: &Path) -> Vec<(String, String)> {
    let mut bytes = Vec::new();
    // Opening a password manager's pipe would make it ask.
    let opened = file.is_file().then(|| files::open_plain(file)).flatten();
    opened.and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok());
    env_file::read(&bytes)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{Secrets, forms_of};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_secret_is_left_however_they_overlap(
            values in prop::collection::vec("[abé]{8,10}", 1..4),
            pieces in prop::collection::vec((0..4_usize, "[abé ]{0,5}"), 0..6),
        ) {
            let forms = forms_of(values.iter().map(|value| ("KEY".to_owned(), value.clone())));
            let secrets = Secrets { forms, ..Secrets::default() };
            let text: String = pieces.iter().map(|(which, gap)| format!("{}{gap}", values[which % values.len()])).collect();
            let masked = secrets.mask(&text);
            prop_assert!(values.iter().all(|value| !masked.contains(value)), "{masked}");
            prop_assert_eq!(masked.matches(' ').count(), text.matches(' ').count());
        }
    }
}
