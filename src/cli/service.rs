//! `git boop service`.

use std::path::{Path, PathBuf};

use clap::ArgMatches;

use super::answer::Answer;
use super::common::{self, Common, DryRun};
use crate::error::{Kind, Result, bail};
use crate::setup::service::manager::ServiceManager;
use crate::verbs::service::{self, FleetEngine, ServiceAction, ServiceCommand, ServiceRequest};

const MACHINES: u16 = 3;
/// The largest matrix of GitHub Actions.
const MOST_MACHINES: i64 = 256;

/// Have systemd, launchd, Kubernetes or GitHub Actions run a command
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("engine").args(["systemd", "launchd", "kubernetes", "github_actions"])))]
pub(super) struct Args {
    /// A systemd user unit; the default on Linux
    #[arg(long)]
    systemd: bool,
    /// A launchd property list; the default on macOS
    #[arg(long)]
    launchd: bool,
    /// A Job whose pods clone, join the fleet and run
    #[arg(long, group = "fleet", requires = "image")]
    kubernetes: bool,
    /// A workflow whose jobs clone, join the fleet and run
    #[arg(long, group = "fleet", requires = "image")]
    github_actions: bool,
    /// Save the unit and start it, in place of printing it
    #[arg(long, conflicts_with_all = ["fleet", "uninstall"])]
    install: bool,
    /// Stop and remove the unit of that command, or of that --name
    #[arg(long, conflicts_with = "fleet")]
    uninstall: bool,
    /// Its name; by default made of the repository, the verb and a hash
    #[arg(long)]
    name: Option<String>,
    /// The container image of each machine, with git, git boop and the agent
    #[arg(long, requires = "fleet", conflicts_with_all = ["systemd", "launchd", "install", "uninstall"])]
    image: Option<String>,
    /// How many machines to start; by default 3
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MOST_MACHINES))]
    #[arg(requires = "fleet", conflicts_with_all = ["systemd", "launchd", "install", "uninstall"])]
    machines: Option<u16>,
    #[command(flatten)]
    dry_run: DryRun,
    /// The verb and its arguments, such as: loop --prefix app --run --land --push --poll
    #[arg(last = true, required_unless_present_all = ["uninstall", "name"], value_name = "ARGS")]
    arguments: Vec<String>,
}

pub(super) fn run(args: Args, common: &Common, grammar: clap::Command) -> Result<Answer> {
    let command = (!args.arguments.is_empty()).then(|| read_command(&args, grammar)).transpose()?;
    let (action, dry_run) = (args.action()?, args.dry_run.dry_run);
    let request = ServiceRequest { action, name: common::parse_if_given(args.name)?, command, dry_run };
    let report = service::service(&common.call()?, &request)?;
    let (done, planned) = match request.action {
        ServiceAction::Install(_) => ("installed and started", "would install and start"),
        ServiceAction::Uninstall(_) => ("stopped and removed", "would stop and remove"),
        ServiceAction::Print(_) | ServiceAction::PrintFleet { .. } => return Ok(Answer::new(&report, &report.content)),
    };
    let log = report.log.as_ref().map(|log| format!("  log   {}\n", log.display())).unwrap_or_default();
    let text = format!("{} {}\n  file  {}\n{log}", if dry_run { planned } else { done }, report.name, report.file);
    Ok(Answer::new(&report, text).unless_quiet(common))
}

impl Args {
    fn action(&self) -> Result<ServiceAction> {
        let manager = match (self.systemd, self.launchd) {
            (true, _) => ServiceManager::Systemd,
            (_, true) => ServiceManager::Launchd,
            _ => ServiceManager::NATIVE,
        };
        Ok(match &self.image {
            Some(image) => ServiceAction::PrintFleet {
                engine: if self.kubernetes { FleetEngine::Kubernetes } else { FleetEngine::GithubActions },
                image: image.parse()?,
                machines: self.machines.unwrap_or(MACHINES),
            },
            None if self.install => ServiceAction::Install(manager),
            None if self.uninstall => ServiceAction::Uninstall(manager),
            None => ServiceAction::Print(manager),
        })
    }
}

/// Parses the arguments now. A mistake would otherwise repeat itself for ever, in a log that nobody reads.
fn read_command(args: &Args, grammar: clap::Command) -> Result<ServiceCommand> {
    const HINT: &str = "after `--` comes a verb of git boop, with its flags";
    let parser = grammar
        .allow_external_subcommands(false)
        .external_subcommand_value_parser(clap::builder::Resettable::<clap::builder::ValueParser>::Reset);
    let words = ["git-boop"].into_iter().chain(args.arguments.iter().map(String::as_str));
    let matches = parser.try_get_matches_from(words).map_err(|error| {
        Kind::Usage
            .because(error.render().to_string().lines().next().unwrap_or_default().trim_start_matches("error: "))
            .hint(HINT)
    })?;
    let Some((verb, flags)) = matches.subcommand() else { bail!(Kind::Usage.because("there is no verb").hint(HINT)) };
    if verb == "loop" && !flags.get_flag("run") && !args.uninstall {
        bail!(Kind::Usage.because("this loop would only ever list its issues").hint("add --run"));
    }
    if args.kubernetes || args.github_actions {
        require_shared_run(verb, flags)?;
    }
    // A unit has a -C of its own before the verb, and git boop takes only one there.
    if args.arguments.iter().take_while(|word| *word != verb).any(|word| word.starts_with("-C")) {
        bail!(Kind::Usage.because("this command would never start").hint("put -C before `--`"));
    }
    let mut subject = subject(verb, flags).unwrap_or_else(|| args.arguments.join("\0"));
    subject.extend(flags.get_one::<PathBuf>("directory").map(|directory| format!("\0{}", directory.display())));
    let (base, jobs) = match verb {
        "run" => (flags.get_one("base").cloned(), flags.get_one("jobs").copied()),
        _ => (None, None),
    };
    Ok(ServiceCommand { arguments: args.arguments.clone(), verb: verb.to_owned(), subject, base, jobs })
}

fn require_shared_run(verb: &str, flags: &ArgMatches) -> Result<()> {
    if verb != "run" || !flags.get_flag("shared") {
        let hint = "end the line with `-- run DIR --shared`";
        bail!(Kind::Usage.because("each machine would do the same work again").hint(hint));
    }
    if flags.get_one::<PathBuf>("folder").is_some_and(|folder| folder.is_absolute()) || flags.contains_id("directory") {
        let hint = "name the folder by a relative path, and put -C before `--`";
        bail!(Kind::Usage.because("other machines do not have this one's directories").hint(hint));
    }
    Ok(())
}

fn subject(verb: &str, flags: &ArgMatches) -> Option<String> {
    let ids: &[&str] = match verb {
        "run" => &["folder"],
        "loop" => &["prefix", "label", "work"],
        _ => &[],
    };
    let (id, value) = ids.iter().find_map(|id| Some((id, flags.get_raw(id)?.next()?)))?;
    let value = Path::new(value.to_str()?.trim_start_matches("./")).components().as_path();
    Some(format!("{id}={}", value.display()))
}
