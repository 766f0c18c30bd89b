//! `git boop task`.

use std::path::PathBuf;

use super::answer::Answer;
use super::common::{Common, DryRun};
use super::tasks;
use crate::error::Result;
use crate::schedule::files::edit::Edit;
use crate::verbs;
use crate::verbs::tasks::EditRequest;

/// List, cancel and retry the tasks of `run`
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show each task's state
    List {
        /// By default, every folder that has been run
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
    },
    /// Never run these tasks, and let those that need them go on
    Cancel(Which),
    /// Run these tasks again, each in a fresh worktree
    Retry(Which),
}

#[derive(clap::Args)]
struct Which {
    /// Ids or task files, which a folder may precede
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    /// The tasks' folder, if several have been run
    #[arg(long = "dir", value_name = "DIR")]
    folder: Option<PathBuf>,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let call = common.call()?;
    let (edit, which) = match args.action {
        Action::List { folder } => return Ok(tasks::whole_listing(&verbs::tasks::list(&call, folder.as_deref())?)),
        Action::Cancel(which) => (Edit::Cancel, which),
        Action::Retry(which) => (Edit::Retry, which),
    };
    let request = EditRequest { edit, words: which.ids, folder: which.folder, dry_run: which.dry_run.dry_run };
    Ok(tasks::listing(&verbs::tasks::edit(&call, &request)?).unless_quiet(common))
}
