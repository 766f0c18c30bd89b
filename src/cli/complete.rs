//! Completion for every shell: a small script asks the program what may follow the words so far.

use std::ffi::OsString;

use clap::{Arg, Command, CommandFactory};

use super::Cli;
use super::output::Answer;
use crate::git::Repo;
use crate::store::Store;

pub(super) const FLAG: &str = "--boop-complete";

pub(super) const BASH: &str = include_str!("completions/git-boop.bash");
pub(super) const ZSH: &str = include_str!("completions/git-boop.zsh");
pub(super) const FISH: &str = include_str!("completions/git-boop.fish");

/// The last of `words` is the one being typed. With no answer, the shell offers files.
pub(super) fn run(words: &[OsString]) -> Answer {
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let Some((typed, before)) = words.split_last() else { return Answer::nothing() };
    let mut root = Cli::command();
    root.build();
    let (mut command, mut awaiting, mut directory) = (&root, None::<&Arg>, ".");
    // Bash splits `--flag=value` into three words.
    let typed = if typed == "=" { "" } else { typed };
    for word in before.iter().filter(|word| *word != "=") {
        match awaiting.take() {
            Some(flag) if flag.get_short() == Some('C') => directory = word,
            Some(_) => {}
            None if word == "--" => return Answer::nothing(),
            None => {
                awaiting = command
                    .get_arguments()
                    .find(|flag| spellings(flag).any(|spelling| spelling == *word) && needs_value(flag));
                command = command.find_subcommand(word.as_ref()).unwrap_or(command);
            }
        }
    }
    let candidates = match awaiting {
        Some(flag) => values(command, flag, directory),
        None if typed.starts_with('-') => {
            command.get_arguments().filter_map(Arg::get_long).map(|long| format!("--{long}")).collect()
        }
        None if command.has_subcommands() => command.get_subcommands().map(|verb| verb.get_name().to_owned()).collect(),
        None => command.get_positionals().next().map(|operand| values(command, operand, directory)).unwrap_or_default(),
    };
    let lines =
        candidates.into_iter().filter(|candidate| candidate.starts_with(typed)).map(|candidate| candidate + "\n");
    Answer { text: lines.collect(), ..Answer::nothing() }
}

pub(super) fn spellings(flag: &Arg) -> impl Iterator<Item = String> {
    flag.get_short().map(|short| format!("-{short}")).into_iter().chain(flag.get_long().map(|long| format!("--{long}")))
}

fn needs_value(flag: &Arg) -> bool {
    flag.get_action().takes_values() && !flag.is_require_equals_set()
}

fn values(command: &Command, argument: &Arg, directory: &str) -> Vec<String> {
    let repo = || Repo::discover(&std::path::absolute(directory).ok()?, false).ok();
    let from_repo = match argument.get_value_names().and_then(<[_]>::first).map(|name| name.as_str()) {
        Some("NAME") if argument.is_positional() && command.get_name() != "undo" => repo()
            .and_then(|repo| Store::at(repo.common_dir()).names().ok())
            .map(|names| names.iter().map(ToString::to_string).collect()),
        Some("BRANCH") => repo()
            .and_then(|repo| repo.branches().ok())
            .map(|branches| branches.keys().map(ToString::to_string).collect()),
        _ => None,
    };
    from_repo
        .unwrap_or_else(|| argument.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect())
}
