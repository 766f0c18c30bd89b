//! The five programs: `git-boop` with every verb, and four that link only one.

use std::env;
use std::process::ExitCode;

use clap::{Command, Subcommand};

use super::answer::{self, Answer};
use super::common::Common;
use super::entry::{self, Verbs};
use super::grammar::{self, Verb};
use super::{
    attach, compare, dashboard, design, diff, fleet, mcp, report, revert, rewind, send, shell_function, switch, sync,
};
use super::{
    cleanup, complete, config, doctor, ensure_checkout, external, help, init, install, land, logs, loop_, resume, run,
    service, spawn, status, stop, task, trust, undo, wait, worktree,
};
use crate::error::Result;

impl Verbs for Verb {
    fn run(self, common: &Common) -> Result<Answer> {
        shell_function::note_main(common);
        match self {
            Verb::Attach(args) => attach::run(args, common),
            Verb::Switch(args) => switch::run(args, common),
            Verb::ShellInit(args) => Ok(shell_function::run(args)),
            Verb::Ui(args) => dashboard::run(args, common),
            Verb::Spawn(args) => spawn::run(args, common),
            Verb::Status(args) => status::run(args, common),
            Verb::Logs(args) => logs::run(args, common),
            Verb::Wait(args) => wait::run(args, common),
            Verb::Stop(args) => stop::run(args, common),
            Verb::Resume(args) => resume::run(args, common),
            Verb::Rewind(args) => rewind::run(args, common),
            Verb::Diff(args) => diff::run(args, common),
            Verb::Send(args) => send::run(args, common),
            Verb::Compare(args) => compare::run(args, common),
            Verb::Sync(args) => sync::run(args, common),
            Verb::Report(args) => report::run(args, common),
            Verb::Worktree(args) => worktree::run(args, common),
            Verb::Land(args) => land::run(args, common),
            Verb::Cleanup(args) => cleanup::run(args, common),
            Verb::Undo(args) => undo::run(args, common),
            Verb::Revert(args) => revert::run(args, common),
            Verb::Run(args) => run::run(args, common),
            Verb::Task(args) => task::run(args, common),
            Verb::Design(args) => design::run(args, common),
            Verb::Fleet(args) => fleet::run(args, common),
            Verb::Mcp(args) => mcp::run(args, common),
            Verb::Loop(args) => loop_::run(args, common),
            Verb::Service(args) => service::run(args, common, grammar::command()),
            Verb::Init(args) => init::run(args, common),
            Verb::Doctor(args) => doctor::run(args, common),
            Verb::Config(args) => config::run(args, common),
            Verb::Trust(args) => trust::run(args, common),
            Verb::Install(args) => install::run(args, common, grammar::command()),
            Verb::EnsureCheckout(args) => ensure_checkout::run(args, common),
            Verb::External(words) => external::run(&words, common, &grammar::command()),
        }
    }

    fn adjust(command: Command) -> Command {
        help::with_overview(command)
    }

    fn has_unparsed_json_flag(&self) -> bool {
        match self {
            Verb::External(words) => words.contains(&"--json".into()),
            Verb::Diff(args) => args.has_json_flag(),
            _ => false,
        }
    }
}

/// Runs `git-boop`. With a `verb`, the arguments are that verb's.
pub(crate) fn main(verb: Option<&str>) -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    match arguments.split_first() {
        Some((first, words)) if first == complete::FLAG => {
            answer::finish(complete::run(words, grammar::command()), None)
        }
        _ => entry::main::<Verb>(verb),
    }
}

/// Defines the `main` of a program that has one verb.
macro_rules! single_verb_program {
    ($main:ident, $variant:ident, $verb:ident) => {
        pub(crate) fn $main() -> ExitCode {
            #[derive(Subcommand)]
            enum Only {
                $variant($verb::Args),
            }

            impl Verbs for Only {
                fn run(self, common: &Common) -> Result<Answer> {
                    let Only::$variant(args) = self;
                    $verb::run(args, common)
                }
            }

            entry::main::<Only>(Some(stringify!($verb)))
        }
    };
}

single_verb_program!(spawn_main, Spawn, spawn);
single_verb_program!(worktree_main, Worktree, worktree);
single_verb_program!(land_main, Land, land);
single_verb_program!(cleanup_main, Cleanup, cleanup);
