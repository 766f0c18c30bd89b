//! `git boop loop`.

use std::path::PathBuf;
use std::time::Duration;

use super::answer::Answer;
use super::common::{self, Common};
use super::tasks::{self, ScheduleFlags, TaskSource};
use crate::error::{Context, Result};
use crate::schedule::WorktreeMode;
use crate::schedule::beads::{Backlog, LoopRequest};
use crate::{text, verbs};

/// Work through the ready issues of the beads tracker
#[derive(clap::Args)]
pub(super) struct Args {
    /// Issues whose id, or an ancestor's, starts with this
    #[arg(long, value_name = "P", required_unless_present = "work", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    prefix: Option<String>,
    /// First have the agent plan a feature and its children from this specification
    #[arg(long, value_name = "SPEC", requires = "flow", conflicts_with = "prefix")]
    work: Option<PathBuf>,
    /// With --work, a file that says how work is to be split and done
    #[arg(long, value_name = "FLOW", requires = "work")]
    flow: Option<PathBuf>,
    /// Really work; without it, only list what is ready
    #[arg(long)]
    run: bool,
    /// Only list what is ready, as without --run
    #[arg(short = 'n', long, conflicts_with = "run")]
    dry_run: bool,
    /// Give each issue its own worktree, and close it once it has landed
    #[arg(long, group = "workplace")]
    land: bool,
    /// Use a branch for each issue, in the one worktree
    #[arg(long, group = "workplace")]
    per_issue_branch: bool,
    /// Work in the current checkout, on its branch
    #[arg(long, group = "workplace")]
    no_branch: bool,
    /// Also work on features that have no children
    #[arg(long)]
    features: bool,
    /// Wait for more issues instead of ending
    #[arg(long)]
    poll: bool,
    /// How often to ask the tracker
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = interval)]
    poll_interval: Duration,
    /// Resume an unfinished issue this often before blocking it
    #[arg(long, value_name = "N", default_value_t = 3)]
    resume_limit: u32,
    #[command(flatten)]
    schedule: ScheduleFlags,
}

/// A bare number is seconds.
fn interval(text: &str) -> Result<Duration, String> {
    text.parse().map(Duration::from_secs).or_else(|_| common::duration(text))
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let backlog = match args.work.zip(args.flow) {
        Some((work, flow)) => Backlog::WorkAndFlow(work, flow),
        None => Backlog::Prefix(args.prefix.context("there is no prefix")?),
    };
    let worktree_mode = match (args.land, args.per_issue_branch, args.no_branch) {
        (true, ..) => WorktreeMode::Fresh,
        (_, true, _) => WorktreeMode::SharedWithBranches,
        (.., true) => WorktreeMode::InPlace,
        _ => WorktreeMode::Shared,
    };
    let request = LoopRequest {
        options: args.schedule.options(args.poll, !args.run)?,
        backlog,
        worktree_mode,
        takes_features: args.features,
        resume_limit: args.resume_limit,
        poll_interval: args.poll_interval,
    };
    let call = common.call()?;
    let outcome = verbs::tasks::work_through_tracker(&call, &request)?;
    if request.options.dry_run {
        let ready = text::count(outcome.tasks.len(), "issue");
        call.reporter.progress(format!("this was a dry run, with {ready} ready now; --run starts the work"));
        return Ok(tasks::listing(&outcome));
    }
    Ok(tasks::summary(&call, outcome, TaskSource::Tracker, &request.options).unless_quiet(common))
}
