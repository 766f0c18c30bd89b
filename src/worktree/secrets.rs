//! Keeping the values of `.env` files and of `agent.pass-env` out of the text that boop passes on.

use std::cmp::Reverse;
use std::io::Read;
use std::path::Path;

use super::{env_file, seed};
use crate::config::{self, VariableName};
use crate::files;
use crate::git::Repo;
use crate::store::Worktree;
use crate::workspace::Workspace;

/// A shorter value is too likely to be an ordinary word or number.
const SHORTEST: usize = 8;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Each way in which a secret may be printed, the longest first, with the name that stands for it.
#[derive(Default)]
pub(crate) struct Secrets(Vec<(String, String)>);

impl Secrets {
    pub(crate) fn of(workspace: &Workspace, worktree: &Worktree) -> Secrets {
        Secrets::find(&workspace.repo, worktree, &workspace.config.agent.pass_env)
    }

    pub(crate) fn find(repo: &Repo, worktree: &Worktree, pass_env: &[VariableName]) -> Secrets {
        // The agent may have changed its copy after reading it.
        let copies = worktree.seeded.iter().filter(|path| seed::is_env_file(path));
        let files = copies.flat_map(|path| [worktree.path.join(path), files::resolve(&repo.main_or_root().join(path))]);
        let own = worktree.variables();
        let in_files = files.flat_map(|file| assignments_in(&file)).filter(|(key, _)| !own.contains_key(key));
        let passed = pass_env.iter().filter_map(|name| Some((name.0.clone(), config::variable(&name.0)?)));
        Secrets::new(in_files.chain(passed))
    }

    fn new(variables: impl IntoIterator<Item = (String, String)>) -> Secrets {
        let mut forms = Vec::new();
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
        forms.sort_by_key(|(form, _)| (Reverse(form.len()), form.clone()));
        forms.dedup_by(|one, other| one.0 == other.0);
        Secrets(forms)
    }

    /// The text with `[$NAME]` in place of each secret. Call it before the text is shortened.
    pub(crate) fn mask(&self, text: &str) -> String {
        let mut found = Vec::new();
        for (form, name) in &self.0 {
            found.extend(text.match_indices(form).map(|(at, _)| (at, Reverse(at + form.len()), name)));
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

    use super::Secrets;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_secret_is_left_however_they_overlap(
            values in prop::collection::vec("[abé]{8,10}", 1..4),
            pieces in prop::collection::vec((0..4_usize, "[abé ]{0,5}"), 0..6),
        ) {
            let secrets = Secrets::new(values.iter().map(|value| ("KEY".to_owned(), value.clone())));
            let text: String = pieces.iter().map(|(which, gap)| format!("{}{gap}", values[which % values.len()])).collect();
            let masked = secrets.mask(&text);
            prop_assert!(values.iter().all(|value| !masked.contains(value)), "{masked}");
            prop_assert_eq!(masked.matches(' ').count(), text.matches(' ').count());
        }
    }
}
