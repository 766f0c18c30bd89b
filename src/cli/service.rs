//! `git boop service`.

use super::answer::Answer;
use super::common::Common;
use crate::error::{Kind, Result, bail};
use crate::verbs::service::{self, ServiceManager, ServiceRequest};

/// Print a systemd or launchd service that keeps a command running
#[derive(clap::Args)]
pub(super) struct Args {
    /// A systemd user unit; the default on Linux
    #[arg(long)]
    systemd: bool,
    /// A launchd property list; the default on macOS
    #[arg(long, conflicts_with = "systemd")]
    launchd: bool,
    /// The verb and its arguments, such as: loop --prefix app --run --land --push --poll
    #[arg(last = true, required = true, value_name = "ARGS")]
    arguments: Vec<String>,
}

pub(super) fn run(args: Args, common: &Common, grammar: clap::Command) -> Result<Answer> {
    check(&args.arguments, grammar)?;
    let manager = match (args.systemd, args.launchd) {
        (true, _) => Some(ServiceManager::Systemd),
        (_, true) => Some(ServiceManager::Launchd),
        _ => None,
    };
    let report = service::service(&common.call()?, &ServiceRequest { manager, arguments: args.arguments })?;
    Ok(Answer::new(&report, &report.content))
}

/// Parses the arguments now. A mistake would otherwise repeat itself for ever, in a log that nobody reads.
fn check(arguments: &[String], grammar: clap::Command) -> Result<()> {
    let parser = grammar
        .allow_external_subcommands(false)
        .external_subcommand_value_parser(clap::builder::Resettable::<clap::builder::ValueParser>::Reset);
    let words = ["git-boop"].into_iter().chain(arguments.iter().map(String::as_str));
    let matches = parser.try_get_matches_from(words).map_err(|error| {
        Kind::Usage
            .because(error.render().to_string().lines().next().unwrap_or_default().trim_start_matches("error: "))
            .hint("after `--` comes a verb of git boop, with its flags")
    })?;
    if matches.subcommand_matches("loop").is_some_and(|flags| !flags.get_flag("run")) {
        bail!(Kind::Usage.because("this loop would only ever list its issues").hint("add --run"));
    }
    Ok(())
}
