//! `git boop run`.

use std::path::PathBuf;

use super::answer::Answer;
use super::common::{Common, DryRun};
use super::tasks::{self, ScheduleFlags, TaskSource};
use crate::error::Result;
use crate::verbs::tasks::RunRequest;
use crate::{text, verbs};

/// Take a folder of dependent tasks to a checked, landed target
#[derive(clap::Args)]
pub(super) struct Args {
    /// Each *.md file in it but a README is a task
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Pick up new and edited task files, until Ctrl-C
    #[arg(long)]
    watch: bool,
    /// Work on the folder as the remote's target has it, together with other machines
    #[arg(long, conflicts_with_all = ["from_spec", "into", "no_fetch"])]
    shared: bool,
    /// Have the agent write the task files from this specification, and stop for review
    #[arg(long, value_name = "FILE", conflicts_with = "watch")]
    from_spec: Option<PathBuf>,
    #[command(flatten)]
    schedule: ScheduleFlags,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let options = args.schedule.options(args.watch, args.dry_run.dry_run)?;
    let request = RunRequest { folder: args.folder, from_spec: args.from_spec, is_shared: args.shared, options };
    let (call, given) = (common.call()?, text::quote(request.folder.display()));
    let outcome = verbs::tasks::run(&call, &request)?;
    match (request.from_spec.is_some(), request.options.dry_run) {
        (false, false) => {
            let source = if request.is_shared { TaskSource::Fleet } else { TaskSource::Folder };
            return Ok(tasks::summary(&call, outcome, source, &request.options).unless_quiet(common));
        }
        (false, true) => {}
        (true, true) => call.reporter.hint(format!("would have the agent write task files in {given}")),
        (true, false) => {
            call.reporter.hint(format!("review the files in {given}, then start them with `git boop run {given}`"))
        }
    }
    Ok(tasks::in_waves(outcome))
}
