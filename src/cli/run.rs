use std::path::PathBuf;
use std::sync::Arc;

use super::common::{Common, DryRun};
use super::output::Answer;
use super::tasks::{self, ScheduleFlags};
use crate::error::Result;
use crate::schedule::draft;
use crate::schedule::files::{self, TaskFolder};
use crate::{notice, text};

/// Take a folder of dependent tasks to a checked, landed target
#[derive(clap::Args)]
pub(super) struct Args {
    /// Each *.md file in it but a README is a task
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Pick up new and edited task files, until Ctrl-C
    #[arg(long)]
    watch: bool,
    /// Have the agent write the task files from this specification, and stop for review
    #[arg(long, value_name = "FILE", conflicts_with = "watch")]
    from_spec: Option<PathBuf>,
    #[command(flatten)]
    schedule: ScheduleFlags,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let workspace = Arc::new(common.open(args.schedule.as_settings())?);
    let options = args.schedule.options(args.watch, args.dry_run.dry_run)?;
    let folder = TaskFolder::at(&workspace, &args.folder)?;
    if let Some(spec) = &args.from_spec {
        let lines = draft::from_spec(&workspace, &options, spec, &folder)?;
        let given = text::quote(args.folder.display());
        notice::hint(if options.dry_run {
            format!("would have the agent write task files in {given}")
        } else {
            format!("review the files in {given}, then start them with `git boop run {given}`")
        });
        return Ok(tasks::order(lines));
    }
    let report = files::run(&workspace, &folder, &options)?;
    Ok(if options.dry_run {
        tasks::order(report.lines)
    } else {
        tasks::summary(report, tasks::Source::TaskFolder).unless_quiet(common)
    })
}
