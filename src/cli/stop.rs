use super::common::{self, Common, DryRun};
use super::output::Answer;
use super::worktrees;
use crate::error::Result;
use crate::{notice, text, worker};

/// End workers, and every process that they started
#[derive(clap::Args)]
pub(super) struct Args {
    /// Each is asked to end, and killed after five seconds
    #[arg(value_name = "NAME", required_unless_present = "all")]
    names: Vec<String>,
    /// Every worker
    #[arg(long, conflicts_with = "names")]
    all: bool,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let workspace = common.open_despite_settings()?;
    let mut records = worker::observe_all(&workspace, &common::names(&args.names)?)?;
    if args.dry_run.dry_run {
        notice::progress("this was a dry run: nothing was stopped");
    } else {
        let leftovers;
        (records, leftovers) = worker::stop::stop(&workspace, records)?;
        if leftovers > 0 {
            notice::progress(format!("ended {} that a worker had left running", text::count(leftovers, "program")));
        }
    }
    Ok(Answer::new(worktrees::all_to_json(&records), worktrees::endings(&records)).unless_quiet(common))
}
