use clap::CommandFactory;
use serde_json::json;

use super::common::Common;
use super::output::Answer;
use crate::error::{Kind, Result, bail};
use crate::notice;
use crate::setup::service::Service;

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

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    check(&args.arguments)?;
    let (repo, directory) = common.repo()?;
    let directory = directory.display().to_string();
    let name: String =
        format!("git-boop-{}", repo.name()).chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    let words = [std::env::current_exe()?.display().to_string(), "-C".to_owned(), directory.clone()]
        .into_iter()
        .chain(args.arguments)
        .collect();
    let service = Service { name, directory, words, path_variable: std::env::var("PATH").unwrap_or_default() };
    let name = &service.name;
    let (content, file, start) = if args.launchd || (cfg!(target_os = "macos") && !args.systemd) {
        let file = format!("~/Library/LaunchAgents/{name}.plist");
        (service.launchd_plist()?, file.clone(), format!("launchctl load {file}"))
    } else {
        (
            service.systemd_unit(),
            format!("~/.config/systemd/user/{name}.service"),
            format!("systemctl --user enable --now {name}"),
        )
    };
    notice::hint(format!("save this as {file}, then run `{start}`"));
    Ok(Answer::new(json!({ "file": file, "content": content }), content))
}

/// A mistake would otherwise repeat itself for ever, in a log that nobody reads.
fn check(arguments: &[String]) -> Result<()> {
    let parser = super::Cli::command()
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
