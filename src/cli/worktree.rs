//! `git boop worktree`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroUsize;

use serde_json::Value;

use super::answer::{Answer, Exit};
use super::common::{self, BaseFlags, Common, DryRun, ForkFlag};
use super::{cleanup, shell_function, worktrees};
use crate::branch::base::BaseOptions;
use crate::cleanup::CleanupRequest;
use crate::error::{Kind, Result, bail};
use crate::store::Number;
use crate::verbs;
use crate::verbs::exec::{self, ExecRequest, Stream};
use crate::verbs::worktree::{self, AdoptRequest, WarmRequest};
use crate::verbs::worktree_report::Worktrees;
use crate::worktree::add::AddRequest;
use crate::{files, process, text};

const MAX_HOOK_BYTES: u64 = 1 << 20;

/// Add, adopt, list and remove worktrees without workers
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
        #[arg(required_unless_present_any = ["pr", "stdin_json"])]
        name: Option<String>,
        /// Take the name from the key `name` of JSON on standard input, as an agent's hook passes it
        #[arg(long, conflicts_with_all = ["name", "pr"])]
        stdin_json: bool,
        /// Check out this pull request, by default as pr-N
        #[arg(long, value_name = "N", conflicts_with_all = ["branch", "at", "no_fetch"])]
        pr: Option<Number>,
        #[command(flatten)]
        fork: ForkFlag,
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
        /// With --all, run so many at a time, with the worktree's name before each line
        #[arg(short, long, value_name = "N", conflicts_with = "name")]
        jobs: Option<NonZeroUsize>,
        /// The program and its arguments
        #[arg(last = true, required = true, value_name = "COMMAND")]
        command: Vec<OsString>,
    },
    /// Take over worktrees that git or another tool made, where they are
    Adopt {
        /// By default the one that you are in
        #[arg(value_name = "PATH", default_value = ".", hide_default_value = true)]
        paths: Vec<String>,
        /// Every worktree that boop did not make
        #[arg(long, conflicts_with = "paths")]
        all: bool,
        /// The branch or worktree that their work will land on
        #[arg(long, value_name = "BRANCH")]
        base: Option<String>,
        #[command(flatten)]
        dry_run: DryRun,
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
        #[arg(value_name = "NAME", required_unless_present = "stdin_json")]
        names: Vec<String>,
        /// Remove the one at `worktree_path` in JSON on standard input, as an agent's hook passes it; implies --force
        #[arg(long, conflicts_with = "names")]
        stdin_json: bool,
        /// Also with uncommitted or unmerged work, which `undo` brings back
        #[arg(short, long)]
        force: bool,
        #[command(flatten)]
        dry_run: DryRun,
    },
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let mut call = common.call()?;
    match args.action {
        Action::Add {
            name,
            stdin_json,
            pr,
            fork,
            branch,
            base,
            at,
            offset,
            require_clean,
            dry_run: DryRun { dry_run },
        } => {
            let name = if stdin_json { Some(worktree::name_for_agent(&call, hook_input("name")?)?) } else { name };
            let named = AddRequest::from_word(&name.or(pr.map(|number| format!("pr-{number}"))).unwrap_or_default())?;
            let (offset, branch) =
                (common::parse_if_given(offset)?, common::parse_if_given(branch)?.or(named.branch.clone()));
            let request = AddRequest { offset, branch, at, require_clean, base: base.options(), dry_run, ..named };
            Ok(only_paths(&match pr {
                Some(number) => worktree::add_pull_request(&call, number, &request, &|it| fork.confirm(common, it))?,
                None => worktree::add(&call, &request)?,
            }))
        }
        Action::List => {
            let report = worktree::list(&call)?;
            Ok(Answer::new(&report, worktrees::places(&call, &report)))
        }
        Action::Path { name } => {
            worktree::path(&call, &name).map(|report| Answer::new(&report, format!("{}\n", report.path)))
        }
        Action::Adopt { paths, all, base, dry_run: DryRun { dry_run } } => {
            let (words, base) = (if all { Vec::new() } else { paths }, BaseOptions { branch: base, offline: true });
            let (report, failures) = worktree::adopt(&call, &AdoptRequest { words, base, dry_run })?;
            Ok(Answer::new(&report, worktrees::places(&call, &report)).unless_quiet(common).with_errors(failures))
        }
        Action::Exec { name, mut command, jobs, .. } => {
            let program = command.remove(0);
            let request = ExecRequest { name, program, arguments: command, spares_stdout: common.json, jobs };
            if request.name.is_some() && !common.json {
                let (mut command, _visit) = exec::exec_command(&call, &request)?;
                bail!(process::become_program(&mut command));
            }
            let report = exec::exec(&call, &request, &|name, stream, line| {
                let line = [format!("{name}: ").as_bytes(), line].concat();
                let _ = if stream == Stream::Out && !common.json {
                    io::stdout().write_all(&line)
                } else {
                    io::stderr().write_all(&line)
                };
            })?;
            Ok(Answer::new(&report, "").with_errors(report.failures))
        }
        Action::Warm { count, base, dry_run: DryRun { dry_run } } => {
            let report = worktree::warm(&call, &WarmRequest { count, base: base.options(), dry_run })?;
            let verb = if dry_run { "would make" } else { "made" };
            let line = format!("{verb} {}; {} ready\n", text::count(report.made, "spare"), report.spares);
            Ok(Answer::new(&report, line).unless_quiet(common))
        }
        Action::Remove { mut names, stdin_json, force, dry_run: DryRun { dry_run } } => {
            if stdin_json {
                // The agent may have moved on to another repository since it made the worktree.
                let path = call.directory.join(hook_input("worktree_path")?);
                if path.is_dir() {
                    call = common.call_in(Some(&path))?;
                }
                names = Vec::from_iter(worktree::take_over(&call, &path, dry_run)?.map(|name| name.to_string()));
            }
            if names.is_empty() {
                return Ok(Answer::new(&Worktrees::default(), ""));
            }
            let request = CleanupRequest {
                force: force || stdin_json,
                can_leave: shell_function::is_in_use(),
                takes_unused: true,
                skips_untrusted_hook: stdin_json,
                dry_run,
                ..CleanupRequest::of(names)
            };
            let report = verbs::cleanup::cleanup(&call, &request, cleanup::measure(common))?;
            let kept = &report.cleaned.kept;
            if !request.force && kept.iter().any(|item| item.reason.code.yields_to_force()) {
                call.reporter
                    .hint("--force also removes uncommitted and unmerged work, which `git boop undo` brings back");
            }
            let answer = Answer::new(&report, cleanup::render(&report.cleaned, report.trash, dry_run));
            Ok(answer.exiting(if kept.is_empty() { Exit::Done } else { Exit::Failed }).unless_quiet(common))
        }
    }
}

/// One key of the JSON on standard input. The others are the agent's own.
fn hook_input(key: &str) -> Result<String> {
    let bad =
        |why: String| Kind::InvalidInput.because(why).hint(format!("it takes JSON such as {{\"{key}\": \"...\"}}"));
    let input = files::read_opened(io::stdin(), "standard input".as_ref(), MAX_HOOK_BYTES, Kind::InvalidInput)?;
    let json: Value = serde_json::from_slice(&text::unix_text(&input))
        .map_err(|error| bad(format!("standard input is not JSON: {error}")))?;
    let value = json[key].as_str().filter(|value| !value.is_empty());
    Ok(value.ok_or_else(|| bad(format!("the JSON on standard input has no text under `{key}`")))?.to_owned())
}

fn only_paths(report: &Worktrees) -> Answer {
    Answer::new(report, report.worktrees.iter().map(|worktree| format!("{}\n", worktree.path)).collect::<String>())
}
