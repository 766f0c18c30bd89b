//! `git boop attach`.

use super::answer::Answer;
use super::common::{Common, DryRun};
use super::worktrees;
use crate::call::Call;
use crate::console::viewer::Parting;
use crate::error::Result;
use crate::store::Name;
use crate::verbs::attach::{self, AttachRequest};
use crate::verbs::workers::{self, WaitRequest};
use crate::worker::wait::Until;
use crate::worker::{AgentOptions, Shown};

/// Talk to a worktree's agent, in its own terminal interface
#[derive(clap::Args)]
pub(super) struct Args {
    /// The worktree. Ctrl-Z leaves it, and the agent goes on
    name: String,
    /// This agent, in place of the one that last ran there
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The model that the agent uses
    #[arg(long)]
    model: Option<String>,
    /// Start on the task again, in a new session
    #[arg(long)]
    fresh: bool,
    /// Give a new session a tmux window
    #[arg(long)]
    tmux: bool,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let (call, agent) =
        (common.call()?, AgentOptions { agent: args.agent, model: args.model, ..AgentOptions::default() });
    let shown = match (args.tmux, common.json) {
        (true, _) => Shown::InTmux,
        (false, true) => Shown::Nowhere,
        (false, false) => Shown::Here,
    };
    let request = AttachRequest { name: args.name, agent, fresh: args.fresh, shown, dry_run: args.dry_run.dry_run };
    let report = attach::prepare(&call, &request, |name| {
        common.ask(&format!("{name} has a worker that runs by itself. End that, and take its session over?"))
    })?;
    match report.worktrees.first() {
        Some(worktree) if !common.json && !request.dry_run => show(&call, &worktree.name),
        _ => Ok(Answer::new(&report, worktrees::places(&call, &report))),
    }
}

/// Shows an interactive worker until it ends or the user leaves.
pub(super) fn show(call: &Call, name: &Name) -> Result<Answer> {
    match attach::show(call, name)? {
        Some(Parting::WorkerEnded) => {
            let request = WaitRequest { names: vec![name.to_string()], until: Until::All, timeout: None };
            return Ok(worktrees::workers_answer(call, &workers::wait(call, &request)?));
        }
        Some(Parting::Left) => {
            call.reporter.progress(format!("{name} goes on; `git boop attach {name}` returns to it"))
        }
        None => {}
    }
    Ok(Answer::nothing())
}
