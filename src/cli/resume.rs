//! `git boop resume`.

use super::answer::Answer;
use super::common::{AgentFlags, Common, DryRun};
use super::worktrees;
use crate::error::Result;
use crate::verbs::workers::{self, ResumeRequest};

/// Continue a worker's session, in the same worktree
#[derive(clap::Args)]
pub(super) struct Args {
    /// A worktree whose worker has ended, in any state
    name: String,
    /// What to tell the agent
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Start a new session on the task, in the worktree as it is
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    agent: AgentFlags,
    /// Wait for the worker to end
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let request = ResumeRequest {
        name: args.name,
        message: args.message.unwrap_or_default(),
        agent: args.agent.options(),
        fresh: args.fresh,
        wait: args.wait,
        dry_run: args.dry_run.dry_run,
    };
    let call = common.call()?;
    Ok(worktrees::workers_answer(&call, &workers::resume(&call, &request)?).unless_quiet(common))
}
