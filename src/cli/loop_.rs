use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::common::{self, Common};
use super::output::Answer;
use super::tasks::{self, ScheduleFlags};
use crate::error::{Context, Kind, Result, bail};
use crate::notice;
use crate::schedule::WorktreeMode;
use crate::schedule::beads::{self, Backlog, Request};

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
    let options = args.schedule.options(args.poll, !args.run)?;
    if !args.land && (options.push || options.fix_rounds > 0 || args.schedule.jobs.is_some_and(|jobs| jobs.get() > 1)) {
        bail!(
            Kind::Usage
                .because("--push, --fix and --jobs need --land")
                .hint("without it, the issues are worked on one by one and left for review")
        );
    }
    let workspace = Arc::new(common.open(args.schedule.as_settings())?);
    let backlog = match args.work.zip(args.flow) {
        Some((work, flow)) => Backlog::WorkAndFlow(work, flow),
        None => Backlog::Prefix(args.prefix.context("there is no prefix")?),
    };
    let chosen = [
        (args.land, WorktreeMode::Fresh),
        (args.per_issue_branch, WorktreeMode::SharedWithBranches),
        (args.no_branch, WorktreeMode::InPlace),
    ];
    let workplace = chosen
        .into_iter()
        .find_map(|(is_chosen, workplace)| is_chosen.then_some(workplace))
        .unwrap_or(WorktreeMode::Shared);
    let request = Request {
        backlog,
        workplace,
        takes_features: args.features,
        resume_limit: args.resume_limit,
        poll_interval: args.poll_interval,
    };
    let mut report = beads::run(&workspace, &request, &options)?;
    if options.dry_run {
        notice::progress(format!(
            "this was a dry run, with {} ready now; --run starts the work",
            crate::text::count(report.lines.len(), "issue")
        ));
        return Ok(tasks::listing(&report.lines));
    }
    if options.max.is_some() && report.failure.is_none() {
        // The tracker keeps the rest of the backlog; stopping as asked needs nobody.
        report.lines.retain(|line| line.state != crate::schedule::TaskState::Pending);
    }
    Ok(tasks::summary(report, tasks::Source::Tracker).unless_quiet(common))
}
