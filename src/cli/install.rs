//! `git boop install`.

use std::path::PathBuf;

use super::answer::{Answer, Exit};
use super::common::{Common, DryRun};
use super::{complete, manual, output};
use crate::error::Result;
use crate::reporter::{Level, Listener};
use crate::setup::agent_files::{FileAction, FileChange};
use crate::text::{self, printable};
use crate::verbs::install::{self, HookRequest, InstallRequest};

/// Install the man pages and shell completions, the pre-push hook, or an agent's tools
#[derive(clap::Args)]
pub(super) struct Args {
    /// Install this repository's pre-push hook instead, beside one that is there
    #[arg(long)]
    pre_push: bool,
    /// Put everything under DIR/share, as a package would
    #[arg(long, value_name = "DIR", conflicts_with = "pre_push")]
    prefix: Option<PathBuf>,
    /// Instead give this agent boop's MCP server, a skill, and any worktree hooks; it shows the changes, and asks
    #[arg(long, value_name = "NAME", conflicts_with_all = ["pre_push", "prefix"])]
    agent: Option<String>,
    /// With --agent, do not ask
    #[arg(short, long, requires = "agent")]
    yes: bool,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common, grammar: clap::Command) -> Result<Answer> {
    let (call, dry_run) = (common.call()?, args.dry_run.dry_run);
    if let Some(agent) = &args.agent {
        return for_agent(agent, args.yes, dry_run, common);
    }
    let verb = if dry_run { "would install" } else { "installed" };
    if args.pre_push {
        let report = install::install_pre_push_hook(&call, &HookRequest { dry_run })?;
        let path = printable(report.hook.path.display());
        let text = match &report.hook.earlier {
            _ if report.hook.was_there => format!("{path} calls boop already\n"),
            Some(earlier) => {
                format!("{verb} {path}; the earlier hook runs first, as {}\n", printable(earlier.display()))
            }
            None => format!("{verb} {path}\n"),
        };
        return Ok(Answer::new(&report, text).unless_quiet(common));
    }
    let (bash, zsh, fish) = (complete::BASH, complete::ZSH, complete::FISH);
    let request = InstallRequest { pages: manual::pages(grammar)?, bash, zsh, fish, prefix: args.prefix, dry_run };
    let report = install::install(&call, &request)?;
    let text: String = report.places.iter().map(|place| format!("{verb} {}\n", printable(place.display()))).collect();
    Ok(Answer::new(&report, text).unless_quiet(common))
}

fn for_agent(agent: &str, yes: bool, dry_run: bool, common: &Common) -> Result<Answer> {
    let mut was_shown = false;
    let report = install::install_for_agent(agent, |changes| {
        was_shown = !(common.json || (common.quiet && yes));
        if was_shown {
            output::to_stdout(&describe(changes))?;
        }
        Ok(!dry_run && (yes || common.ask("Make these changes?")?))
    })?;
    let mut text = if was_shown { String::new() } else { describe(&report.changes) };
    let is_declined = !dry_run && report.installed.is_empty() && report.changes.iter().any(FileChange::writes);
    if is_declined {
        common.terminal().notice(Level::Hint, "nothing was changed; --yes makes these changes without asking");
    } else if !report.installed.is_empty() {
        text += &format!(
            "wrote {}; {} has them from its next start\n",
            text::count(report.installed.len(), "file"),
            printable(agent)
        );
    }
    let needs_person = is_declined || report.changes.iter().any(|change| change.action == FileAction::Skip);
    Ok(Answer::new(&report, text)
        .exiting(if needs_person { Exit::NeedsPerson } else { Exit::Done })
        .unless_quiet(common))
}

fn describe(changes: &[FileChange]) -> String {
    let describe = |FileChange { file, action, settings, reason, .. }: &FileChange| {
        let (file, reason) = (printable(file), printable(reason.as_deref().unwrap_or_default()));
        let heading = match (action, settings) {
            (FileAction::Unchanged, _) => return format!("{file} is up to date\n"),
            (FileAction::Skip, None) => format!("{file} is left alone, as {reason}"),
            (FileAction::Skip, Some(_)) => {
                format!("{file} is left alone, as {reason}. To use boop, add this yourself:")
            }
            (_, None) => format!("{file} gets a short skill about boop's tools"),
            (_, Some(_)) => format!("{file} gets:"),
        };
        format!("{heading}\n{}", settings.as_ref().map(|settings| output::indented(settings, "  ")).unwrap_or_default())
    };
    changes.iter().map(describe).collect()
}
