use serde_json::json;

use super::common::{Common, DryRun};
use super::output::Answer;
use crate::error::Result;
use crate::setup::pre_push_hook;
use crate::text::printable;

/// Install the pre-push hook
#[derive(clap::Args)]
pub(super) struct Args {
    /// Install this repository's pre-push hook, beside one that is there
    #[arg(long, required = true)]
    pre_push: bool,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let dry_run = args.dry_run.dry_run;
    let hook = pre_push_hook::install(&common.repo()?.0, dry_run)?;
    let path = printable(hook.path.display());
    let earlier = hook
        .earlier
        .as_ref()
        .map(|earlier| format!("; the earlier hook runs first, as {}", printable(earlier.display())))
        .unwrap_or_default();
    let text = match (hook.was_there, dry_run) {
        (true, _) => format!("{path} calls boop already\n"),
        (false, true) => format!("would install {path}{earlier}\n"),
        (false, false) => format!("installed {path}{earlier}\n"),
    };
    Ok(Answer::new(json!({ "installed": Vec::from_iter((!hook.was_there).then_some(&hook.path)) }), text)
        .unless_quiet(common))
}
