//! A verb that boop does not have: like git, it runs the program of that name.

use std::ffi::OsString;

use clap::Command;

use super::answer::Answer;
use super::common::Common;
use crate::error::{Kind, Result, bail};
use crate::{process, text};

/// What other tools call it, and what boop does.
const OTHER_WORDS: [(&str, &str); 14] = [
    ("list ls ps", "`git boop status`, or `git boop worktree list`"),
    ("show review changes", "`git boop diff NAME`, or `git boop status NAME`"),
    ("merge finish ship", "`git boop land NAME`"),
    ("rm remove delete drop discard", "`git boop worktree remove NAME`, or `git boop cleanup` for all that has landed"),
    ("prune clean gc", "`git boop cleanup`"),
    ("add new create", "`git boop worktree add NAME`, or `git boop spawn` to give it a task"),
    ("start launch", "`git boop spawn`"),
    ("kill cancel abort", "`git boop stop NAME`"),
    ("tell say message reply answer", "`git boop send NAME TEXT`"),
    ("continue retry restart", "`git boop resume NAME`"),
    ("pull update rebase fetch", "`git boop sync`"),
    ("cd path open go checkout", "`git boop switch NAME`"),
    ("summary history cost", "`git boop report`"),
    ("tail output", "`git boop logs NAME`"),
];

/// Becomes `git-boop-VERB`, and so returns only with the reason why not.
pub(super) fn run(words: &[OsString], common: &Common, grammar: &Command) -> Result<Answer> {
    let verb = words[0].to_string_lossy();
    let Some(program) = which::which(format!("git-boop-{verb}")).ok().filter(|_| !verb.contains('/')) else {
        let nearest = text::similar(&verb, grammar.get_subcommands().map(Command::get_name));
        let meant = OTHER_WORDS.iter().find(|(words, _)| words.split(' ').any(|word| word == verb));
        let guess = meant.map(|(_, meant)| format!("you may mean {meant}; "));
        let guess = guess.or(nearest.map(|nearest| format!("the nearest is `{nearest}`; "))).unwrap_or_default();
        bail!(
            Kind::Usage
                .because(format!("'{}' is not a verb of git boop", text::printable(&verb)))
                .hint(format!("{guess}`git boop -h` lists the verbs"))
        );
    };
    let has_json_before = common.json && !words.contains(&"--json".into());
    let flags = [(has_json_before, "--json"), (common.quiet, "--quiet"), (common.verbose, "--verbose")];
    let passed_on = flags.into_iter().filter_map(|(is_given, flag)| is_given.then_some(flag));
    Err(process::become_program(process::command(program, &common.call()?.directory).args(passed_on).args(&words[1..])))
}
