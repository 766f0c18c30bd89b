//! `git boop install`.

use std::path::PathBuf;

use super::answer::Answer;
use super::common::{Common, DryRun};
use super::{complete, manual};
use crate::error::Result;
use crate::text::printable;
use crate::verbs::install::{self, HookRequest, InstallRequest};

/// Install the man pages and shell completions, or the pre-push hook
#[derive(clap::Args)]
pub(super) struct Args {
    /// Install this repository's pre-push hook instead, beside one that is there
    #[arg(long)]
    pre_push: bool,
    /// Put everything under DIR/share, as a package would
    #[arg(long, value_name = "DIR", conflicts_with = "pre_push")]
    prefix: Option<PathBuf>,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common, grammar: clap::Command) -> Result<Answer> {
    let (call, dry_run) = (common.call()?, args.dry_run.dry_run);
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
