use std::num::NonZeroUsize;

use super::common::{AgentFlags, BaseFlags, Common, DryRun};
use super::output::{self, Answer};
use super::worktrees;
use crate::config::{self, Flags};
use crate::error::Result;
use crate::store::State;
use crate::worker::wait::{self, Until};
use crate::{notice, spawn};

/// Give each task a worktree, a branch, ports and a worker
#[derive(clap::Args)]
pub(super) struct Args {
    /// NAME:OFFSET:TASK, as in w1:0:task.md; OFFSET may be empty, and a task file alone is named after itself
    #[arg(value_name = "SPEC")]
    specs: Vec<String>,
    /// The task as text, for a spec that is only a name
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    #[command(flatten)]
    agent: AgentFlags,
    #[command(flatten)]
    base: BaseFlags,
    /// Have the agent write a short plan before it starts
    #[arg(long)]
    plan_first: bool,
    /// Run at most N workers at a time; the rest wait as queued
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Wait for the workers to end
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    dry_run: DryRun,
}

/// The value of a variable of `spawn-parallel-worktrees.sh`, which stands for `flag`.
fn from_variable(name: &str, flag: &str) -> Option<String> {
    config::variable(name).inspect(|value| notice::progress(format!("using {name}={value} as {flag}")))
}

pub(super) fn run(mut args: Args, common: &Common) -> Result<Answer> {
    let directory = common.directory.clone().or_else(|| from_variable("TARGET_REPO", "-C").map(Into::into));
    args.agent.model = args.agent.model.or_else(|| from_variable("SPAWN_MODEL", "--model"));
    args.base.base = args.base.base.or_else(|| from_variable("HEADLESSCODE_BASE_BRANCH", "--base"));
    let plan_first = args.plan_first
        || (config::is_switched_on("PLAN_FIRST") && from_variable("PLAN_FIRST", "--plan-first").is_some());
    let workspace =
        Common { directory, ..common.clone() }.open(args.base.add_to(args.agent.add_to(Flags::default())))?;

    let dry_run = args.dry_run.dry_run;
    let network = args.base.network(dry_run);
    let request = spawn::Request {
        specs: &args.specs,
        inline_task: args.message.as_deref(),
        network,
        plan_first,
        jobs: args.jobs,
        dry_run,
    };
    let report = spawn::spawn(&workspace, &request)?;
    let mut answer =
        Answer::new(worktrees::all_to_json(&report.records), worktrees::places(&workspace, &report.records))
            .unless_quiet(common);
    if dry_run {
        notice::progress("this was a dry run: nothing was made");
    } else if args.wait {
        if !common.json {
            output::to_stdout(&answer.text)?;
        }
        let (idle, started): (Vec<_>, Vec<_>) =
            report.records.into_iter().partition(|record| record.worker.state == State::Ready);
        let waited = wait::wait(&workspace, started, Until::All, None)?;
        answer = worktrees::after_waiting(&waited).unless_quiet(common);
        answer.json = Some(worktrees::all_to_json(&[waited.records, idle].concat()));
    }
    Ok(Answer { errors: report.failures, ..answer })
}
