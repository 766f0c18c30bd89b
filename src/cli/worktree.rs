use std::ffi::OsString;
use std::io;
use std::process::Command;

use serde_json::json;

use super::common::{BaseFlags, Common, DryRun};
use super::output::{Answer, Exit};
use super::{cleanup, worktrees};
use crate::cleanup::Request;
use crate::config::{Flags, TrustScope};
use crate::error::{Kind, Result, bail};
use crate::recycle::warm;
use crate::store::Record;
use crate::store::ledger::EntryId;
use crate::workspace::Workspace;
use crate::worktree::environment::Environment;
use crate::worktree::{add, ownership, spare};
use crate::{notice, process, text, worker};

/// Add, list, enter and remove worktrees without workers
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a worktree that is ready to work in, or reuse it, and print its path
    Add {
        /// Letters, digits, '.', '_' and '-'
        name: String,
        /// Use this branch, new or existing, instead of one named by worktree.branch
        #[arg(long, value_name = "BRANCH")]
        branch: Option<String>,
        #[command(flatten)]
        base: BaseFlags,
        /// Start a fresh attempt at exactly this commit
        #[arg(long, value_name = "COMMIT")]
        at: Option<String>,
        /// The offset of its ports; by default the lowest free one
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        offset: Option<String>,
        /// Refuse if the main worktree has uncommitted changes
        #[arg(long)]
        require_clean: bool,
        #[command(flatten)]
        dry_run: DryRun,
    },
    /// List boop's worktrees with their paths, branches and ports
    List,
    /// Print a worktree's path
    Path {
        /// The worktree
        name: String,
    },
    /// Run a command in a worktree, with its ports and variables
    Exec {
        /// The worktree
        #[arg(required_unless_present = "all")]
        name: Option<String>,
        /// Run it in every worktree, one after another
        #[arg(long, conflicts_with = "name")]
        all: bool,
        /// The program and its arguments
        #[arg(last = true, required = true, value_name = "COMMAND")]
        command: Vec<OsString>,
    },
    /// Keep N checked-out, set-up trees ready, so that new worktrees are made at once
    Warm {
        /// How many spares there should be
        #[arg(value_name = "N")]
        count: usize,
        #[command(flatten)]
        base: BaseFlags,
        #[command(flatten)]
        dry_run: DryRun,
    },
    /// Move worktrees and their branches to the trash
    Remove {
        /// Each must be idle and clean, with no unmerged commits
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
        /// Also with uncommitted or unmerged work, which `undo` brings back
        #[arg(short, long)]
        force: bool,
        #[command(flatten)]
        dry_run: DryRun,
    },
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let flags = if let Action::Add { base, .. } | Action::Warm { base, .. } = &args.action {
        base.add_to(Flags::default())
    } else {
        Flags::default()
    };
    let workspace = common.open(flags)?;
    match args.action {
        Action::Add { name, branch, base, at, offset, require_clean, dry_run: DryRun { dry_run } } => {
            let (offset, branch) =
                (offset.as_deref().map(str::parse).transpose()?, branch.as_deref().map(str::parse).transpose()?);
            let request = add::Request {
                name: name.parse()?,
                offset,
                branch,
                at,
                require_clean,
                network: base.network(dry_run),
                dry_run,
            };
            Ok(only_path(add::add(&workspace, &request)?))
        }
        Action::List => {
            let records = worker::observe_all(&workspace, &[])?;
            for broken in records.iter().filter_map(|record| ownership::verify(&workspace.repo, &record.worktree).err())
            {
                notice::warn(broken.to_string());
            }
            Ok(Answer::new(worktrees::all_to_json(&records), worktrees::places(&workspace, &records)))
        }
        Action::Path { name } => {
            let record = workspace.store.get(&name.parse()?)?;
            // A `cd` into a broken one would land in the main checkout.
            ownership::verify(&workspace.repo, &record.worktree)?;
            Ok(only_path(record))
        }
        Action::Exec { name, command, .. } => exec(&workspace, name.as_deref(), &command, common),
        Action::Warm { count, base, dry_run: DryRun { dry_run } } => {
            let made = warm::warm(&workspace, count, base.network(dry_run), dry_run)?;
            let (spares, verb) = (spare::count(&workspace.store)?, if dry_run { "would make" } else { "made" });
            let line = format!("{verb} {}; {spares} ready\n", text::count(made, "spare"));
            Ok(Answer::new(json!({ "made": made, "spares": spares }), line).unless_quiet(common))
        }
        Action::Remove { names, force, dry_run: DryRun { dry_run } } => {
            let request = Request {
                names,
                into: None,
                all_branches: false,
                force,
                takes_unused: true,
                dry_run,
                entry: EntryId::random(),
            };
            let report = crate::cleanup::clean(&workspace, &request)?;
            if !report.kept.is_empty() && !force {
                notice::hint("--force also removes uncommitted and unmerged work, which `git boop undo` brings back");
            }
            let answer = cleanup::answer(&workspace, &report, dry_run)?;
            Ok(answer.exiting(if report.kept.is_empty() { Exit::Done } else { Exit::Failed }).unless_quiet(common))
        }
    }
}

fn only_path(record: Record) -> Answer {
    Answer::new(worktrees::all_to_json(std::slice::from_ref(&record)), format!("{}\n", record.worktree.path.display()))
}

fn exec(workspace: &Workspace, name: Option<&str>, words: &[OsString], common: &Common) -> Result<Answer> {
    workspace.config.require_trust(TrustScope::Worktree)?;
    let command_in = |record: &Record| -> Result<Command> {
        let mut command = process::command(&words[0], &ownership::verify_on_branch(&workspace.repo, record)?.path);
        Environment::of(&workspace.repo, record).apply(&mut command).args(&words[1..]);
        Ok(command)
    };
    let records = workspace.store.select(&Vec::from_iter(name.map(str::parse).transpose()?))?;
    if name.is_some() && !common.json {
        bail!(process::become_program(&mut command_in(&records[0])?));
    }
    let (mut results, mut errors) = (Vec::new(), Vec::new());
    for record in &records {
        notice::progress(format!("in {}:", record.name()));
        let ran = command_in(record).and_then(|mut command| {
            process::run(if common.json { command.stdout(io::stderr()) } else { &mut command })
        });
        let code = ran.map(process::exit_code).map_err(|error| errors.push(error)).ok();
        results.push((record.name(), code));
    }
    let failed: Vec<_> = results
        .iter()
        .filter_map(|(name, code)| code.filter(|&code| code != 0).map(|code| format!("{name} (exit code {code})")))
        .collect();
    errors.extend(
        (!failed.is_empty())
            .then(|| Kind::Failed.because(format!("the command failed in {}", text::list(failed))).into()),
    );
    let results: Vec<_> = results.iter().map(|(name, code)| json!({ "name": name, "exit_code": code })).collect();
    Ok(Answer { errors, ..Answer::new(json!({ "results": results }), "") })
}
