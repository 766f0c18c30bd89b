//! `git boop spawn`.

use std::num::NonZeroUsize;

use super::answer::Answer;
use super::common::{AgentFlags, BaseFlags, Common, DryRun};
use super::{output, worktrees};
use crate::config;
use crate::console::viewer;
use crate::error::Result;
use crate::reporter::{Level, Listener};
use crate::spawn::SpawnRequest;
use crate::store::Number;
use crate::verbs::attach;
use crate::verbs::spawn;
use crate::worker::{AgentOptions, Shown};

/// Give each task a worktree, a branch, ports and a worker
#[derive(clap::Args)]
pub(super) struct Args {
    /// A task file, such as fix-login.md, which names the worktree; or NAME:OFFSET:TASK, as in w1:0:task.md
    #[arg(value_name = "SPEC")]
    specs: Vec<String>,
    /// The task as text, for a spec that is only a name
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Take this issue of the forge as the task, by default as issue-N; its pull request closes it
    #[arg(long, value_name = "N", conflicts_with = "message")]
    issue: Option<Number>,
    #[command(flatten)]
    agent: AgentFlags,
    #[command(flatten)]
    base: BaseFlags,
    /// Start when this worker is done, on top of its work; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "base")]
    after: Vec<String>,
    /// Make N rivals at each task, NAME-1 to NAME-N, for `compare`; --agent A,B makes one for each agent
    #[arg(long, value_name = "N", default_value = "1", hide_default_value = true)]
    count: NonZeroUsize,
    /// Run the agent's own terminal interface, and attach to it if there is one task; Ctrl-Z leaves
    #[arg(short, long)]
    interactive: bool,
    /// Like -i, with a tmux window for each task
    #[arg(long)]
    tmux: bool,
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

pub(super) fn run(mut args: Args, common: &Common) -> Result<Answer> {
    // The variables of `spawn-parallel-worktrees.sh` stand for flags.
    let from_variable = |name: &str, flag: &str| {
        let value = config::variable(name)?;
        common.terminal().notice(Level::Progress, &format!("using {name}={value} as {flag}"));
        Some(value)
    };
    let directory = common.directory.clone().or_else(|| from_variable("TARGET_REPO", "-C").map(Into::into));
    args.agent.model = args.agent.model.or_else(|| from_variable("SPAWN_MODEL", "--model"));
    args.base.base = args.base.base.or_else(|| from_variable("HEADLESSCODE_BASE_BRANCH", "--base"));
    let plan_first = args.plan_first
        || (config::is_switched_on("PLAN_FIRST") && from_variable("PLAN_FIRST", "--plan-first").is_some());
    let is_alone = args.specs.len().max(args.issue.is_some().into()) == 1 && args.count.get() == 1;
    let shown = match (args.tmux, args.interactive) {
        (true, _) => Some(Shown::InTmux),
        (false, true) if is_alone && !common.json && viewer::has_terminal() => Some(Shown::Here),
        (false, is_interactive) => is_interactive.then_some(Shown::Nowhere),
    };
    let request = SpawnRequest {
        specs: args.specs,
        inline_task: args.message,
        issue: args.issue,
        agent: AgentOptions { terminal: shown.map(attach::terminal), ..args.agent.options() },
        base: args.base.options(),
        after: args.after,
        count: args.count,
        plan_first,
        jobs: args.jobs,
        wait: args.wait && shown != Some(Shown::Here),
        dry_run: args.dry_run.dry_run,
    };
    let call = common.call_in(directory.as_deref())?;
    let report = spawn::spawn(&call, &request, |started| {
        if !common.json && !common.quiet {
            output::to_stdout(&worktrees::places(&call, started))?;
        }
        Ok(())
    })?;
    match &report.batch.workers.worktrees[..] {
        [only] if only.interactive && shown == Some(Shown::Here) && !request.dry_run && report.failures.is_empty() => {
            return super::attach::show(&call, &only.name);
        }
        all if let Some(first) = all.iter().find(|worktree| worktree.interactive) => {
            call.reporter.hint(format!("`git boop attach {}` goes there", first.name));
        }
        _ => {}
    }
    Ok(worktrees::workers_answer(&call, &report.batch).unless_quiet(common).with_errors(report.failures))
}
