//! `git boop loop`.

use std::path::PathBuf;
use std::time::Duration;

use super::answer::Answer;
use super::common::{self, Common};
use super::tasks::{self, ScheduleFlags, TaskSource};
use crate::error::{Context, Result};
use crate::schedule::{Backlog, BeadsBacklog, LoopRequest, WorktreeMode};
use crate::{text, verbs};

/// Work through the ready issues of the beads tracker, or the forge's
#[derive(clap::Args)]
pub(super) struct Args {
    /// Issues whose id, or an ancestor's, starts with this
    #[arg(long, value_name = "P", required_unless_present_any = ["work", "label"], value_parser = clap::builder::NonEmptyStringValueParser::new())]
    prefix: Option<String>,
    /// In place of beads, the forge's open issues that have this label
    #[arg(long, value_name = "L", conflicts_with_all = ["prefix", "work", "features"], value_parser = clap::builder::NonEmptyStringValueParser::new())]
    label: Option<String>,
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
    let source = if args.label.is_some() { TaskSource::Forge } else { TaskSource::Tracker };
    let backlog = match (args.label, args.work.zip(args.flow)) {
        (Some(label), _) => Backlog::Label(label),
        (None, Some((work, flow))) => Backlog::Beads(BeadsBacklog::WorkAndFlow(work, flow)),
        (None, None) => Backlog::Beads(BeadsBacklog::Prefix(args.prefix.context("there is no prefix")?)),
    };
    let options = args.schedule.options(args.poll, !args.run)?;
    let worktree_mode = match (args.land, args.per_issue_branch, args.no_branch) {
        (true, ..) => WorktreeMode::Fresh,
        (_, true, _) => WorktreeMode::SharedWithBranches,
        (.., true) => WorktreeMode::InPlace,
        _ if options.land.proposes() => WorktreeMode::Fresh,
        _ => WorktreeMode::Shared,
    };
    let request = LoopRequest {
        options,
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
    Ok(tasks::summary(&call, outcome, source, &request.options).unless_quiet(common))
}
