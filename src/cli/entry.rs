//! What each of the five programs does with its arguments.

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use clap::{Command, CommandFactory, FromArgMatches, Parser, Subcommand};

use super::answer::{self, Answer, Exit};
use super::common::Common;
use super::{helpers, output};
use crate::error::{Kind, Result};
use crate::process;
use crate::store::Name;

/// A worktree and a supervised worker for each task, a checked merge queue, and cleanup that can be undone
#[derive(Parser)]
#[command(name = "git-boop", bin_name = "git boop", version, arg_required_else_help = true, max_term_width = 100)]
pub(super) struct Cli<V: Subcommand> {
    #[command(flatten)]
    common: Common,
    #[command(subcommand)]
    verb: V,
}

/// The verbs that a program has. Only those are linked into it.
pub(super) trait Verbs: Subcommand {
    fn run(self, common: &Common) -> Result<Answer>;

    /// Changes the grammar that is derived from the type.
    fn adjust(command: Command) -> Command {
        command
    }

    /// Whether `--json` is among words that the parser has left alone.
    fn has_unparsed_json_flag(&self) -> bool {
        false
    }
}

/// Runs the program. With a `verb`, its arguments are that verb's.
pub(super) fn main<V: Verbs>(verb: Option<&str>) -> ExitCode {
    let mut arguments: Vec<_> = env::args_os().collect();
    if arguments.get(1).is_some_and(|first| first == process::HELPER_FLAG) {
        return helpers::main(&arguments[2..]);
    }
    let asks_for_version = arguments.get(1).is_some_and(|first| first == "--version" || first == "-V");
    if let Some(verb) = verb.filter(|_| !asks_for_version) {
        arguments.insert(1.min(arguments.len()), verb.into());
    }
    let parsed = V::adjust(Cli::<V>::command()).try_get_matches_from(&arguments);
    match parsed.and_then(|matches| Cli::<V>::from_arg_matches(&matches)) {
        Ok(Cli { mut common, verb }) => {
            common.json |= verb.has_unparsed_json_flag();
            output::start(common.color, common.verbose);
            let result = verb.run(&common);
            process::end_if_signalled();
            answer::finish(result, common.json.then(|| common.terminal().take_warnings()))
        }
        Err(error) => usage_error(&error, &arguments),
    }
}

fn usage_error(error: &clap::Error, arguments: &[OsString]) -> ExitCode {
    let words = || arguments.iter().filter_map(|word| word.to_str()).take_while(|word| *word != "--");
    let json_warnings = words().any(|word| word == "--json").then(Vec::new);
    // To the parser, the spec `-x:0:task.md` is a flag.
    let unknown = error
        .get(ContextKind::InvalidArg)
        .filter(|_| error.kind() == ErrorKind::UnknownArgument)
        .map(ToString::to_string);
    let spec = unknown
        .and_then(|flag| words().find(|word| word.starts_with(&flag) && word.contains(':') && !word.starts_with("--")));
    if let Some(Err(invalid)) = spec.and_then(|spec| spec.split(':').next()).map(str::parse::<Name>) {
        return answer::finish(Err(invalid), json_warnings);
    }
    if !error.use_stderr() || json_warnings.is_none() {
        let _ = error.print();
        return if error.use_stderr() { Exit::Usage } else { Exit::Done }.into();
    }
    let rendered = error.render().to_string();
    let message = rendered.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    answer::finish(Err(Kind::Usage.because(message).hint("-h lists the flags").into()), json_warnings)
}
