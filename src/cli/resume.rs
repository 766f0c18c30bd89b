use super::common::{AgentFlags, Common, DryRun};
use super::output::Answer;
use super::worktrees;
use crate::config::Flags;
use crate::error::Result;
use crate::notice;
use crate::worker::resume;
use crate::worker::wait::{self, Until};

/// Continue a worker's session, in the same worktree
#[derive(clap::Args)]
pub(super) struct Args {
    /// A worktree whose worker has ended, in any state
    name: String,
    /// What to tell the agent
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    #[command(flatten)]
    agent: AgentFlags,
    /// Wait for the worker to end
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let workspace = common.open(args.agent.add_to(Flags::default()))?;
    let records = vec![resume::resume(
        &workspace,
        &args.name.parse()?,
        args.message.as_deref().unwrap_or_default(),
        args.dry_run.dry_run,
    )?];
    if args.dry_run.dry_run {
        notice::progress("this was a dry run: nothing was started");
    } else if args.wait {
        return Ok(worktrees::after_waiting(&wait::wait(&workspace, records, Until::All, None)?).unless_quiet(common));
    }
    Ok(Answer::new(worktrees::all_to_json(&records), worktrees::places(&workspace, &records)).unless_quiet(common))
}
