//! Completion for every shell. A small script passes the words so far, and `clap_complete` says what may follow.
//!
//! The scripts are boop's own, since those of `clap_complete` know `git-boop` but not `git boop`.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use clap::{Arg, Command, ValueHint};
use clap_complete::engine::{self, ArgValueCandidates, CompletionCandidate};

use super::answer::Answer;
use super::output::Terminal;
use crate::error::Result;
use crate::git::Repo;
use crate::process::Cancel;
use crate::reporter::Reporter;
use crate::store::Store;

pub(super) const FLAG: &str = "--boop-complete";
pub(super) const BASH: &str = include_str!("completions/git-boop.bash");
pub(super) const ZSH: &str = include_str!("completions/git-boop.zsh");
pub(super) const FISH: &str = include_str!("completions/git-boop.fish");

/// The last of `words` is the one being typed. With no answer, the shell offers files.
pub(super) fn run(words: &[OsString], grammar: Command) -> Result<Answer> {
    let Some((typed, before)) = words.split_last().filter(|(_, before)| !before.contains(&"--".into())) else {
        return Ok(Answer::nothing());
    };
    // Bash splits `--flag=value` into three words.
    let typed = if typed == "=" { OsString::new() } else { typed.clone() };
    let mut line = vec![OsString::from("git-boop")];
    line.extend(before.iter().filter(|word| *word != "=").cloned());
    let directory = line.windows(2).rfind(|pair| pair[0] == "-C").map_or(Path::new("."), |pair| Path::new(&pair[1]));
    let mut grammar = with_candidates(grammar, &std::path::absolute(directory)?);
    let (wants_flags, position) = (typed.as_encoded_bytes().starts_with(b"-"), line.len());
    line.push(typed);
    let candidates = engine::complete(&mut grammar, line, position, None).unwrap_or_default();
    let values = candidates.iter().map(|candidate| candidate.get_value().to_string_lossy());
    Ok(Answer::only_text(
        values
            .filter(|value| wants_flags || !value.starts_with('-'))
            .map(|value| format!("{value}\n"))
            .collect::<String>(),
    ))
}

/// Has the arguments called NAME and BRANCH offer the worktrees and the branches of the repository at `directory`.
fn with_candidates(command: Command, directory: &Path) -> Command {
    // What `undo` names is in the trash.
    let takes_worktrees = command.get_name() != "undo";
    let offering = |argument: Arg, list: fn(&Repo) -> Result<Vec<String>>| {
        let directory = directory.to_owned();
        argument.add(ArgValueCandidates::new(move || {
            let reporter = Reporter::new(Arc::new(Terminal::only_warnings()));
            let listed = Repo::discover(&directory, false, &reporter, &Cancel::default()).and_then(|repo| list(&repo));
            listed.unwrap_or_default().into_iter().map(CompletionCandidate::new).collect()
        }))
    };
    let add = |argument: Arg| {
        let value_name = argument.get_value_names().and_then(<[_]>::first).map(ToString::to_string);
        match value_name.as_deref() {
            Some("NAME") if argument.is_positional() && takes_worktrees => offering(argument, worktree_names),
            Some("BRANCH") => offering(argument, branch_names),
            // The shell completes paths better by itself.
            _ if argument.get_value_hint() == ValueHint::AnyPath => argument.value_hint(ValueHint::Other),
            _ => argument,
        }
    };
    command.mut_args(add).mut_subcommands(|verb| with_candidates(verb, directory))
}

fn worktree_names(repo: &Repo) -> Result<Vec<String>> {
    Ok(Store::of(repo).names()?.iter().map(ToString::to_string).collect())
}

fn branch_names(repo: &Repo) -> Result<Vec<String>> {
    Ok(repo.branches()?.keys().map(ToString::to_string).collect())
}
