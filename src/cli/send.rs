//! `git boop send`.

use super::answer::Answer;
use super::common::{self, Common, DryRun};
use crate::error::Result;
use crate::verbs::workers::{self, SendRequest};
use crate::worker::send::Delivery;

/// Give a worker a message, whatever its state
#[derive(clap::Args)]
pub(super) struct Args {
    /// The worktree
    name: String,
    /// What to tell its agent; - reads it from standard input
    text: String,
    /// Interrupt the agent, and do not wait for the end of its turn
    #[arg(long)]
    now: bool,
    #[command(flatten)]
    dry_run: DryRun,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let request = SendRequest {
        name: args.name,
        text: common::read_text(args.text)?,
        now: args.now,
        dry_run: args.dry_run.dry_run,
    };
    let report = workers::send(&common.call()?, &request)?;
    let how = match report.delivery {
        Delivery::NextTurn if request.dry_run => "would get your message as its next turn",
        Delivery::Interrupted if request.dry_run => "would be interrupted for your message",
        Delivery::Resumed if request.dry_run => "would be resumed with your message",
        Delivery::NextTurn => "gets your message as its next turn",
        Delivery::Interrupted => "is interrupted, and gets your message now",
        Delivery::Typed if request.dry_run => "would get your message typed into its terminal",
        Delivery::Typed => "gets your message typed into its terminal",
        Delivery::Resumed => "is resumed with your message",
    };
    let text: String = report.workers.worktrees.iter().map(|worktree| format!("{} {how}\n", worktree.name)).collect();
    Ok(Answer::new(&report, text).unless_quiet(common))
}
