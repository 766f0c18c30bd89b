//! Arguments in, text or JSON out. Each verb is one file, and nothing below this module prints.

mod cleanup;
mod common;
mod complete;
mod config;
mod doctor;
mod ensure_checkout;
mod help;
mod init;
mod install;
mod land;
mod logs;
mod loop_;
mod manual;
mod output;
mod resume;
mod run;
mod service;
mod spawn;
mod status;
mod stop;
mod table;
mod task;
mod tasks;
mod trust;
mod undo;
mod wait;
mod worktree;
mod worktrees;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use common::Common;
use output::{Answer, Exit};

use crate::error::{Error, Kind, Result, bail};
use crate::git::Repo;
use crate::process::{self, watchdog};
use crate::store::Name;
use crate::{text, worker};

/// A worktree and a supervised worker for each task, a checked merge queue, and cleanup that can be undone
#[derive(Parser)]
#[command(name = "git-boop", bin_name = "git boop", version, arg_required_else_help = true, max_term_width = 100)]
struct Cli {
    #[command(flatten)]
    common: Common,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    Spawn(spawn::Args),
    Status(status::Args),
    Logs(logs::Args),
    Wait(wait::Args),
    Stop(stop::Args),
    Resume(resume::Args),
    Worktree(worktree::Args),
    Land(land::Args),
    Cleanup(cleanup::Args),
    Undo(undo::Args),
    Run(run::Args),
    Task(task::Args),
    Loop(loop_::Args),
    Init(init::Args),
    Doctor(doctor::Args),
    Config(config::Args),
    Trust(trust::Args),
    Install(install::Args),
    EnsureCheckout(ensure_checkout::Args),
    Service(service::Args),
    #[command(external_subcommand)]
    External(Vec<OsString>),
}

pub(crate) fn main(verb: Option<&'static str>) -> ExitCode {
    let mut arguments: Vec<_> = env::args_os().collect();
    if arguments.get(1).is_some_and(|first| first == process::HELPER_FLAG) {
        process::close_inherited_files();
        if arguments.get(2).is_some_and(|role| role == watchdog::ROLE) {
            return match watchdog::watch(&arguments[3..]) {
                Ok(code) => ExitCode::from(code as u8),
                Err(error) => output::finish(Err(error), false),
            };
        }
        return output::finish(run_helper(&arguments[2..]), false);
    }
    if arguments.get(1).is_some_and(|first| first == complete::FLAG) {
        return output::finish(Ok(complete::run(&arguments[2..])), false);
    }
    let asks_for_version = arguments.get(1).is_some_and(|first| first == "--version" || first == "-V");
    if let Some(verb) = verb.filter(|_| !asks_for_version) {
        arguments.insert(1.min(arguments.len()), verb.into());
    }
    match help::command().try_get_matches_from(&arguments).and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(Cli { common, verb }) => {
            output::start(&common);
            // The parser leaves the words after an unknown verb alone.
            let wants_json = common.json || matches!(&verb, Verb::External(words) if words.contains(&"--json".into()));
            output::finish(run(verb, &common), wants_json)
        }
        Err(error) => usage_error(&error, &arguments),
    }
}

fn run(verb: Verb, common: &Common) -> Result<Answer> {
    match verb {
        Verb::Spawn(args) => spawn::run(args, common),
        Verb::Status(args) => status::run(args, common),
        Verb::Logs(args) => logs::run(args, common),
        Verb::Wait(args) => wait::run(args, common),
        Verb::Stop(args) => stop::run(args, common),
        Verb::Resume(args) => resume::run(args, common),
        Verb::Worktree(args) => worktree::run(args, common),
        Verb::Land(args) => land::run(args, common),
        Verb::Cleanup(args) => cleanup::run(args, common),
        Verb::Undo(args) => undo::run(args, common),
        Verb::Run(args) => run::run(args, common),
        Verb::Task(args) => task::run(args, common),
        Verb::Loop(args) => loop_::run(args, common),
        Verb::Service(args) => service::run(args, common),
        Verb::Init(args) => init::run(args, common),
        Verb::Doctor(args) => doctor::run(args, common),
        Verb::Config(args) => config::run(args, common),
        Verb::Trust(args) => trust::run(args, common),
        Verb::Install(args) => install::run(args, common),
        Verb::EnsureCheckout(args) => ensure_checkout::run(args, common),
        Verb::External(words) => Err(run_external(&words, common)?),
    }
}

/// Becomes `git-boop-VERB`, or gives the reason why not.
fn run_external(words: &[OsString], common: &Common) -> Result<Error> {
    let verb = words[0].to_string_lossy();
    let Some(program) = which::which(format!("git-boop-{verb}")).ok().filter(|_| !verb.contains('/')) else {
        let command = Cli::command();
        let nearest = text::similar(&verb, command.get_subcommands().map(clap::Command::get_name));
        let guess = nearest.map(|nearest| format!("the nearest is `{nearest}`; ")).unwrap_or_default();
        bail!(
            Kind::Usage
                .because(format!("'{}' is not a verb of git boop", text::printable(&verb)))
                .hint(format!("{guess}`git boop -h` lists the verbs"))
        );
    };
    let flags = [(common.json, "--json"), (common.quiet, "--quiet"), (common.verbose, "--verbose")];
    let passed_on = flags.into_iter().filter_map(|(is_given, flag)| is_given.then_some(flag));
    Ok(process::become_program(process::command(program, &common.directory()?).args(passed_on).args(&words[1..])))
}

/// A background helper starts in the common git directory.
fn run_helper(arguments: &[OsString]) -> Result<Answer> {
    crate::notice::listen(crate::notice::Level::Warning, output::print_notice);
    let repo = Repo::at_common_dir(&env::current_dir()?)?;
    match arguments {
        [role, name] if role == worker::supervisor::ROLE => {
            worker::supervisor::supervise(&repo, &name.to_string_lossy().parse()?)?
        }
        [role] if role == crate::trash::sweeper::ROLE => crate::trash::sweeper::sweep(&repo)?,
        _ => bail!(Kind::Usage.because(format!("{} is for boop's own use", process::HELPER_FLAG))),
    }
    Ok(Answer::nothing())
}

fn usage_error(error: &clap::Error, arguments: &[OsString]) -> ExitCode {
    let words = || arguments.iter().filter_map(|word| word.to_str()).take_while(|word| *word != "--");
    let wants_json = words().any(|word| word == "--json");
    // To the parser, the spec `-x:0:task.md` is a flag.
    let unknown = error
        .get(ContextKind::InvalidArg)
        .filter(|_| error.kind() == ErrorKind::UnknownArgument)
        .map(ToString::to_string);
    let spec = unknown
        .and_then(|flag| words().find(|word| word.starts_with(&flag) && word.contains(':') && !word.starts_with("--")));
    if let Some(Err(invalid)) = spec.and_then(|spec| spec.split(':').next()).map(str::parse::<Name>) {
        return output::finish(Err(invalid), wants_json);
    }
    if !error.use_stderr() || !wants_json {
        let _ = error.print();
        return if error.use_stderr() { Exit::Usage } else { Exit::Done }.into();
    }
    let rendered = error.render().to_string();
    let message = rendered.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    output::finish(Err(Kind::Usage.because(message).hint("-h lists the flags").into()), true)
}
