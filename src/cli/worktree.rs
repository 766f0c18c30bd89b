//! `git boop worktree`.

use std::ffi::OsString;

use super::answer::{Answer, Exit};
use super::common::{self, BaseFlags, Common, DryRun};
use super::{cleanup, worktrees};
use crate::cleanup::CleanupRequest;
use crate::error::{Result, bail};
use crate::store::Name;
use crate::verbs;
use crate::verbs::worktree::{self, ExecRequest, WarmRequest};
use crate::verbs::worktree_report::Worktrees;
use crate::worktree::add::AddRequest;
use crate::{process, text};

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
        /// Letters, digits, '.', '_' and '-'; feat/login gives feat-login, on that branch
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
    let call = common.call()?;
    match args.action {
        Action::Add { name, branch, base, at, offset, require_clean, dry_run: DryRun { dry_run } } => {
            let (word, name) = (name.clone(), Name::from_word(&name)?);
            let branch = branch.or(word.contains('/').then_some(word));
            let (offset, branch) = (common::parse_if_given(offset)?, common::parse_if_given(branch)?);
            let request = AddRequest { name, offset, branch, at, require_clean, base: base.options(), dry_run };
            Ok(only_paths(&worktree::add(&call, &request)?))
        }
        Action::List => {
            let report = worktree::list(&call)?;
            Ok(Answer::new(&report, worktrees::places(&call, &report)))
        }
        Action::Path { name } => {
            worktree::path(&call, &name).map(|report| Answer::new(&report, format!("{}\n", report.path)))
        }
        Action::Exec { name, mut command, .. } => {
            let program = command.remove(0);
            let request = ExecRequest { name, program, arguments: command, spares_stdout: common.json };
            if request.name.is_some() && !common.json {
                let (mut command, _visit) = worktree::exec_command(&call, &request)?;
                bail!(process::become_program(&mut command));
            }
            let report = worktree::exec(&call, &request)?;
            Ok(Answer::new(&report, "").with_errors(report.failures))
        }
        Action::Warm { count, base, dry_run: DryRun { dry_run } } => {
            let report = worktree::warm(&call, &WarmRequest { count, base: base.options(), dry_run })?;
            let verb = if dry_run { "would make" } else { "made" };
            let line = format!("{verb} {}; {} ready\n", text::count(report.made, "spare"), report.spares);
            Ok(Answer::new(&report, line).unless_quiet(common))
        }
        Action::Remove { names, force, dry_run: DryRun { dry_run } } => {
            let request = CleanupRequest { force, takes_unused: true, dry_run, ..CleanupRequest::of(names) };
            let report = verbs::cleanup::cleanup(&call, &request, cleanup::measure(common))?;
            let kept = &report.cleaned.kept;
            if !force && kept.iter().any(|item| item.reason.code.yields_to_force()) {
                call.reporter
                    .hint("--force also removes uncommitted and unmerged work, which `git boop undo` brings back");
            }
            let answer = Answer::new(&report, cleanup::render(&report.cleaned, report.trash, dry_run));
            Ok(answer.exiting(if kept.is_empty() { Exit::Done } else { Exit::Failed }).unless_quiet(common))
        }
    }
}

fn only_paths(report: &Worktrees) -> Answer {
    Answer::new(report, report.worktrees.iter().map(|worktree| format!("{}\n", worktree.path)).collect::<String>())
}
