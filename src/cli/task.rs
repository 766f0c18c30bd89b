use std::path::{Path, PathBuf};

use super::common::{Common, DryRun};
use super::output::Answer;
use super::tasks;
use crate::config::Flags;
use crate::error::Result;
use crate::notice;
use crate::schedule::files::TaskFolder;
use crate::schedule::files::edit::{self, Edit};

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
    let workspace = common.open(Flags::default())?;
    let (edit, mut which) = match args.action {
        Action::Cancel(which) => (Edit::Cancel, which),
        Action::Retry(which) => (Edit::Retry, which),
        Action::List { folder } => {
            let folders = folder.map_or_else(
                || edit::known_folders(&workspace),
                |given| Ok(vec![TaskFolder::at(&workspace, &given)?]),
            )?;
            if folders.is_empty() {
                notice::progress("no folder has been run; `git boop task list DIR` shows one");
            }
            return Ok(tasks::listing(
                &folders.iter().map(|folder| folder.list(&workspace)).collect::<Result<Vec<_>>>()?.concat(),
            ));
        }
    };
    // An id may be named like a source directory, so a folder must have the next task in it.
    if let [first, second, ..] = which.ids.as_slice()
        && workspace.find(format!("{first}/{second}.md"), Path::is_file).is_some()
    {
        which.folder = Some(which.ids.remove(0).into());
    }
    let lines = edit::apply(&workspace, edit, which.folder.as_deref(), &which.ids, which.dry_run.dry_run)?;
    if which.dry_run.dry_run {
        notice::progress("this was a dry run: nothing was changed");
    }
    Ok(tasks::listing(&lines).unless_quiet(common))
}
